use std::path::Path;

use burn::tensor::{Device, Int, Tensor, TensorData};

use super::geometries::{Layout, MOST_VERTICES, offsets};
use super::{FillRule, Geometries, Kind, Part};
use crate::file::arrays::{Arrays, download, integers, upload};
use crate::file::{self, FIRST_VERSION, Fault, FileError, ensure};

const TYPE: &str = "Geometries";
/// The version that has a fill rule. Other sets do without it, so that earlier releases read them.
const RULED_VERSION: u32 = 2;
/// The version that has successors, which only contours need.
const LINKED_VERSION: u32 = 3;

/// A file numbers the kinds in this order.
const KINDS: [Kind; 5] = [Kind::Points, Kind::Segments, Kind::Line, Kind::Loop, Kind::Ring];

impl Geometries {
    /// Replaces the file at `path`, atomically, with this set as safetensors: its `vertices`, bit for
    /// bit, its counts or parts, and its fill rule. This waits for the device.
    ///
    /// # Errors
    /// If the device fails or the file cannot be written.
    ///
    /// ```
    /// use burn::prelude::*;
    /// use burn_geometry::bvh::{Geometries, Kind};
    ///
    /// # let (device, folder) = (Device::flex(), tempfile::tempdir()?);
    /// # let path = folder.path().join("walls.safetensors");
    /// Geometries::new(Tensor::zeros([3, 10, 2], &device), Kind::Loop).save(&path)?;
    /// assert_eq!(Geometries::load(&path, &device)?.len(), 3);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), FileError> {
        file::save(path.as_ref(), self.to_bytes())
    }

    /// The set that [`save`](Self::save) wrote, in the same dtype, on `device`.
    ///
    /// # Errors
    /// If the file cannot be read, is cut or corrupt, is of another type or a later version, or has
    /// a dtype or a size that the device cannot hold.
    pub fn load(path: impl AsRef<Path>, device: &Device) -> Result<Self, FileError> {
        file::load(path.as_ref(), |bytes| Self::from_bytes(bytes, device))
    }

    fn to_bytes(&self) -> Result<Vec<u8>, Fault> {
        let (mut file, rank) = (Arrays::default(), self.vertices.shape().len());
        let vertices = match rank {
            2 => download(self.vertices::<2>()),
            3 => download(self.vertices::<3>()),
            _ => download(self.vertices::<4>()),
        };
        file.put("vertices", vertices?);
        let version = if let Some(successors) = self.successors() {
            file.put("successors", download(successors)?);
            LINKED_VERSION
        } else if self.fill_rule() != FillRule::EvenOdd {
            RULED_VERSION
        } else {
            FIRST_VERSION
        };
        let is_ruled = version >= RULED_VERSION;
        if is_ruled {
            file.put_choice("fill_rule", self.fill_rule());
        }
        match &self.layout {
            Layout::Padded { kind, counts, .. } => {
                file.put_choice("kind", kind);
                if counts.is_present() {
                    let counts = match rank {
                        3 => download(counts.clone().tensor::<1, Int>()),
                        _ => download(counts.clone().tensor::<2, Int>()),
                    }?;
                    file.put("counts", TensorData::new(integers(&counts), counts.shape().clone()));
                }
            }
            Layout::Ragged(ragged) => {
                let parts = || ragged.parts.iter().flatten();
                let number = |part: &Part| KINDS.iter().position(|&kind| kind == part.kind);
                let kinds = parts().map(|part| number(part).expect("all are listed") as i32);
                let reversed = ragged.reversed.iter().map(|&ring| ring as i32).collect();
                let lists = [
                    ("geometry_offsets", offsets(ragged.parts.iter().map(Vec::len))),
                    ("part_offsets", offsets(parts().map(|part| part.vertices))),
                    ("part_kinds", kinds.collect()),
                ];
                let has_reversed = is_ruled && !ragged.reversed.is_empty();
                let reversed = has_reversed.then_some(("reversed_parts", reversed));
                for (name, list) in lists.into_iter().chain(reversed) {
                    let len = list.len();
                    file.put(name, TensorData::new(list, [len]));
                }
            }
        }
        Ok(file.into_bytes(TYPE, version))
    }

    fn from_bytes(bytes: &[u8], device: &Device) -> Result<Self, Fault> {
        let (mut file, version) = Arrays::from_bytes(TYPE, LINKED_VERSION, bytes)?;
        let is_ruled = version >= RULED_VERSION;
        let fill_rule = if is_ruled { file.choice("fill_rule")? } else { FillRule::EvenOdd };
        let vertices = file.take_precise("vertices")?;
        let shape = vertices.shape().to_vec();
        ensure!(
            matches!(shape[..], [_, 2] | [_, _, 2] | [_, _, _, 2])
                && vertices.num_elements() <= 2 * MOST_VERTICES,
            "`vertices` must have 2 to 4 axes, the last of 2, and number at most {MOST_VERTICES}, got {shape:?}"
        );
        let set = match shape.len() {
            2 => {
                let parts = parts(&mut file, shape[0])?;
                let reversed = if is_ruled { reversed(&mut file, &parts)? } else { Vec::new() };
                Self::ragged_with_reversed(upload("vertices", vertices, device)?, &parts, reversed)
            }
            3 if version >= LINKED_VERSION => {
                ensure!(file.choice::<Kind>("kind")? == Kind::Ring, "`kind` must be \"ring\"");
                let successors = upload("successors", successors(&mut file, &shape[..2])?, device)?;
                Self::linked("Geometries::load", upload("vertices", vertices, device)?, successors)
                    .with_stored_counts::<1>(&mut file)?
            }
            3 => Self::new(upload("vertices", vertices, device)?, file.choice("kind")?)
                .with_stored_counts::<1>(&mut file)?,
            _ => Self::multipart(upload("vertices", vertices, device)?, file.choice("kind")?)
                .with_stored_counts::<2>(&mut file)?,
        };
        file.finish()?;
        Ok(set.with_fill_rule(fill_rule))
    }

    fn with_stored_counts<const D: usize>(self, file: &mut Arrays) -> Result<Self, Fault> {
        if !file.has("counts") {
            return Ok(self);
        }
        let ((shape, counts), vertices) = (file.take_integers("counts")?, self.vertices.shape());
        ensure!(
            shape == vertices[..D],
            "`counts` must have shape {:?}, got {shape:?}",
            &vertices[..D]
        );
        let clamped = counts.into_iter().map(|count| count.clamp(0, vertices[D] as i64) as i32);
        let counts =
            Tensor::<D, Int>::from_data(TensorData::new(clamped.collect(), shape), &self.device);
        Ok(self.with_counts(counts))
    }
}

/// The parts of each geometry of a ragged set.
fn parts(file: &mut Arrays, vertices: usize) -> Result<Vec<Vec<Part>>, Fault> {
    let (sizes, (shape, kinds)) =
        (runs(file, "part_offsets", vertices)?, file.take_integers("part_kinds")?);
    ensure!(
        shape == [sizes.len()],
        "`part_kinds` must have shape [{}], got {shape:?}",
        sizes.len()
    );
    let most = KINDS.len() as i64 - 1;
    ensure!(kinds.iter().all(|kind| (0..=most).contains(kind)), "`part_kinds` must be 0 to {most}");
    let geometries = runs(file, "geometry_offsets", sizes.len())?;
    let mut parts =
        kinds.into_iter().zip(sizes).map(|(kind, size)| Part::new(KINDS[kind as usize], size));
    Ok(geometries.into_iter().map(|count| parts.by_ref().take(count).collect()).collect())
}

/// The vertex that each is joined to. If two had the same, a walk along them might not end.
fn successors(file: &mut Arrays, expected: &[usize]) -> Result<TensorData, Fault> {
    let ((shape, successors), room) = (file.take_integers("successors")?, expected[1]);
    ensure!(shape == expected, "`successors` must have shape {expected:?}, got {shape:?}");
    for row in successors.chunks(room.max(1)) {
        let mut is_free = vec![true; room];
        let mut takes = |&next: &i64| is_free.get_mut(next as usize).is_some_and(std::mem::take);
        ensure!(
            row.iter().all(|next| *next == -1 || takes(next)),
            "`successors` must be -1 or a vertex, and name no vertex twice"
        );
    }
    Ok(TensorData::new(successors.into_iter().map(|next| next as i32).collect(), shape))
}

/// The rings that wind against the order of their vertices.
fn reversed(file: &mut Arrays, geometries: &[Vec<Part>]) -> Result<Vec<usize>, Fault> {
    if !file.has("reversed_parts") {
        return Ok(Vec::new());
    }
    let ((shape, rings), parts) = (file.take_integers("reversed_parts")?, geometries.concat());
    let rings: Vec<usize> =
        rings.into_iter().map(|ring| ring.try_into().unwrap_or(usize::MAX)).collect();
    let is_ring = |&ring: &usize| parts.get(ring).is_some_and(|part| part.kind == Kind::Ring);
    ensure!(
        shape.len() == 1 && rings.is_sorted() && rings.iter().all(is_ring),
        "`reversed_parts` must be a rising list of parts that are rings"
    );
    Ok(rings)
}

/// The lengths of the runs that a list of offsets cuts `total` items into.
fn runs(file: &mut Arrays, name: &str, total: usize) -> Result<Vec<usize>, Fault> {
    let (shape, offsets) = file.take_integers(name)?;
    let has_ends = offsets.first() == Some(&0) && offsets.last() == Some(&(total as i64));
    ensure!(
        shape.len() == 1 && has_ends && offsets.is_sorted(),
        "`{name}` must be a list that rises from 0 to {total}"
    );
    Ok(offsets.windows(2).map(|run| (run[1] - run[0]) as usize).collect())
}
