use std::path::Path;

use burn::tensor::{DType, Device};
use burn_geometry_kernels::ndimage::MARGIN;

use super::{Interpolation, SdfGrid};
use crate::check::MOST_POSITIONS;
use crate::file::arrays::{Arrays, check_room, download, upload};
use crate::file::{self, FIRST_VERSION, Fault, FileError, ensure};

const TYPE: &str = "SdfGrid";

impl SdfGrid {
    /// Replaces the file at `path`, atomically, with these grids as safetensors: the arrays `values`,
    /// `origin` and `spacing`, bit for bit, and the interpolation. This waits for the device.
    ///
    /// # Errors
    /// If the device fails or the file cannot be written.
    ///
    /// ```
    /// use burn::prelude::*;
    /// use burn_geometry::sdf::SdfGrid;
    ///
    /// # let (device, folder) = (Device::flex(), tempfile::tempdir()?);
    /// # let path = folder.path().join("grid.safetensors");
    /// let values = Tensor::<4>::ones([1, 1, 2, 3], &device);
    /// SdfGrid::new(values, Tensor::zeros([1, 2], &device), Tensor::ones([1, 2], &device)).save(&path)?;
    /// assert_eq!(SdfGrid::load(&path, &device)?.values::<4>().dims(), [1, 1, 2, 3]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), FileError> {
        file::save(path.as_ref(), self.to_bytes())
    }

    /// The grids that [`save`](Self::save) wrote, in the same dtypes, on `device`.
    ///
    /// # Errors
    /// If the file cannot be read, is cut or corrupt, is of another type or a later version, or has
    /// a dtype or a size that the device cannot hold.
    pub fn load(path: impl AsRef<Path>, device: &Device) -> Result<Self, FileError> {
        file::load(path.as_ref(), |bytes| Self::from_bytes(bytes, device))
    }

    fn to_bytes(&self) -> Result<Vec<u8>, Fault> {
        let mut file = Arrays::default();
        let values = match self.dimensions() {
            2 => download(self.values::<4>()),
            _ => download(self.values::<5>()),
        };
        file.put("values", values?);
        file.put("origin", download(self.origin())?);
        file.put("spacing", download(self.spacing())?);
        file.put_choice("interpolation", self.interpolation());
        Ok(file.into_bytes(TYPE, FIRST_VERSION))
    }

    fn from_bytes(bytes: &[u8], device: &Device) -> Result<Self, Fault> {
        let (mut file, _) = Arrays::from_bytes(TYPE, FIRST_VERSION, bytes)?;
        let (values, interpolation) = (file.take("values")?, file.choice("interpolation")?);
        let (shape, dtype) = (values.shape().to_vec(), values.dtype());
        ensure!(dtype.is_float(), "`values` must hold floats, got {dtype:?}");
        ensure!(
            matches!(shape.len(), 4 | 5)
                && shape[2..].iter().all(|nodes| (1..=MOST_POSITIONS).contains(nodes)),
            "`values` must have 2 or 3 axes of 1 to {MOST_POSITIONS} nodes after two others, got {shape:?}"
        );
        let expected = [shape[0], shape.len() - 2];
        let [origin, spacing] = ["origin", "spacing"].map(|name| {
            let array = file.take_precise(name)?;
            let got = &array.shape()[..];
            let fits = got == expected || got == [1, expected[1]];
            ensure!(fits, "`{name}` must have shape {expected:?}, or one row for all, got {got:?}");
            upload(name, array, device)
        });
        let (origin, spacing) = (origin?, spacing?);
        file.finish()?;
        if interpolation == Interpolation::Cubic {
            let padded = shape[2..].iter().map(|nodes| nodes + 2 * MARGIN);
            let elements = padded.fold(shape[0] * shape[1], usize::saturating_mul);
            let float = if dtype == DType::F64 { dtype } else { DType::F32 };
            check_room("values", elements, float, device)?;
        }
        let grid = match shape.len() {
            4 => Self::new(upload::<4, _>("values", values, device)?, origin, spacing),
            _ => Self::new(upload::<5, _>("values", values, device)?, origin, spacing),
        };
        Ok(grid.with_interpolation(interpolation))
    }
}
