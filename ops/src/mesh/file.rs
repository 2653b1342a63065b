use std::path::Path;

use burn::tensor::{Device, Int, Tensor, TensorData};

use super::Meshes;
use super::meshes::MOST_ITEMS;
use crate::file::arrays::{Arrays, download, integers, upload};
use crate::file::{self, FIRST_VERSION, Fault, FileError, ensure};

const TYPE: &str = "Meshes";
const COUNTS: [&str; 2] = ["vertex_counts", "face_counts"];

impl Meshes {
    /// Replaces the file at `path`, atomically, with these meshes as safetensors: their `vertices`,
    /// bit for bit, their `faces` and any counts. This waits for the device.
    ///
    /// # Errors
    /// If the device fails or the file cannot be written.
    ///
    /// ```
    /// use burn::prelude::*;
    /// use burn_geometry::mesh::Meshes;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("triangle.safetensors");
    /// # let device = Device::flex();
    /// let corners = Tensor::from_floats([[[0.0, 0.0, 0.0], [4.0, 0.0, 0.0], [0.0, 4.0, 0.0]]], &device);
    /// let triangle = Meshes::new(corners, Tensor::from_ints([[[0, 1, 2]]], &device));
    /// triangle.save(&path)?;
    /// assert_eq!(Meshes::load(&path, &device)?.faces().dims(), [1, 1, 3]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), FileError> {
        file::save(path.as_ref(), self.to_bytes())
    }

    /// The meshes that [`save`](Self::save) wrote, in the same dtype, on `device`.
    ///
    /// # Errors
    /// If the file cannot be read, is cut or corrupt, is of another type or a later version, or has
    /// a dtype or a size that the device cannot hold.
    pub fn load(path: impl AsRef<Path>, device: &Device) -> Result<Self, FileError> {
        file::load(path.as_ref(), |bytes| Self::from_bytes(bytes, device))
    }

    fn to_bytes(&self) -> Result<Vec<u8>, Fault> {
        let mut file = Arrays::default();
        file.put("vertices", download(self.vertices())?);
        file.put("faces", narrowed(&download(self.faces())?));
        for (name, counts) in COUNTS.into_iter().zip([self.vertex_counts(), self.face_counts()]) {
            if let Some(counts) = counts {
                file.put(name, narrowed(&download(counts)?));
            }
        }
        Ok(file.into_bytes(TYPE, FIRST_VERSION))
    }

    fn from_bytes(bytes: &[u8], device: &Device) -> Result<Self, Fault> {
        let (mut file, _) = Arrays::from_bytes(TYPE, FIRST_VERSION, bytes)?;
        let (vertices, faces) =
            (file.take_precise("vertices")?, take_narrowed(&mut file, "faces")?);
        let shape = vertices.shape().to_vec();
        ensure!(
            matches!(shape[..], [_, room, 3] if room <= MOST_ITEMS),
            "`vertices` must have shape [G, V, 3] with V at most {MOST_ITEMS}, got {shape:?}"
        );
        let (len, got) = (shape[0], faces.shape().to_vec());
        ensure!(
            matches!(got[..], [rows, room, 3] if [1, len].contains(&rows) && room.saturating_mul(len) <= MOST_ITEMS),
            "`faces` must have shape [{len}, F, 3] or [1, F, 3], and number at most {MOST_ITEMS}, got {got:?}"
        );
        let mut meshes =
            Self::new(upload("vertices", vertices, device)?, upload("faces", faces, device)?);
        if COUNTS.iter().any(|name| file.has(name)) {
            let [vertices, faces] = COUNTS.map(|name| -> Result<Tensor<1, Int>, Fault> {
                let counts = take_narrowed(&mut file, name)?;
                let got = counts.shape().to_vec();
                ensure!(got == [len], "`{name}` must have shape [{len}], got {got:?}");
                upload(name, counts, device)
            });
            meshes = meshes.with_counts(vertices?, faces?);
        }
        file.finish()?;
        Ok(meshes)
    }
}

/// Integers as I32, which every device has. One beyond it stays out of range.
fn narrowed(array: &TensorData) -> TensorData {
    let narrow = |value: i64| value.clamp(i32::MIN.into(), i32::MAX.into()) as i32;
    TensorData::new(integers(array).into_iter().map(narrow).collect(), array.shape().clone())
}

fn take_narrowed(file: &mut Arrays, name: &str) -> Result<TensorData, Fault> {
    let array = file.take(name)?;
    ensure!(!array.dtype().is_float(), "`{name}` must hold integers, got {:?}", array.dtype());
    Ok(narrowed(&array))
}
