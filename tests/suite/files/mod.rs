//! What users save: it comes back whole, from this release and from every earlier one.

mod damage;
mod formats;
mod fuzz;
mod layers;
mod meshes;
mod named_options;
mod options;
#[cfg(unix)]
mod paths;
mod samples;

use std::path::PathBuf;

use burn::prelude::*;
use burn::tensor::DType;
use burn_geometry::bvh::{self, Geometries, Kind, SegmentBvh};
use burn_geometry::ndimage::{SplineOptions, Zoom};
use burn_geometry::sdf::{self, Interpolation, SdfGrid};
use tempfile::TempDir;

use crate::support::*;

/// A file in a folder of its own.
struct File {
    folder: TempDir,
    path: PathBuf,
}

impl File {
    fn with(bytes: &[u8]) -> Self {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("saved.bpk");
        std::fs::write(&path, bytes).unwrap();
        Self { folder, path }
    }
}

/// All that can be told of a grid.
fn describe_grid(grid: &SdfGrid) -> String {
    let (values, dtype) = match grid.dimensions() {
        2 => (bits(&grid.values::<4>()), grid.values::<4>().dtype()),
        _ => (bits(&grid.values::<5>()), grid.values::<5>().dtype()),
    };
    let place =
        [grid.origin(), grid.spacing()].map(|rows| (rows.dims(), rows.dtype(), bits(&rows)));
    format!("{:?}", (grid.shape(), dtype, values, place, grid.interpolation()))
}

/// The same of a set, through what its geometries answer.
fn describe_set(set: &Geometries) -> String {
    let points = Random::new(80).tensor([set.len(), 40, 2], -1.0, 6.0);
    let found = bvh::nearest(
        &SegmentBvh::new(set),
        points,
        &bvh::NearestOptions::default().with_signed(true),
    );
    format!(
        "{:?}",
        (set.len(), set.fill_rule(), set.parts(), bits(&found.distances), bits(&found.segments))
    )
}

#[test]
fn grids_come_back_bit_for_bit_in_every_dtype_and_layout() {
    let file = File::with(b"older");
    for dtype in [DType::F32, DType::F64, DType::F16, DType::BF16] {
        if !has_dtype(dtype, "saving a grid") {
            continue;
        }
        let values = floats_as(&[0.1, -0.0, INF, NAN, 3.0, -7.5], [1, 1, 3, 2], dtype).transpose();
        let grid = SdfGrid::new(values, floats(&[0.3, -1.0], [1, 2]), floats(&[0.1, 2.0], [1, 2]));
        grid.save(&file.path).unwrap();
        assert_eq!(
            describe_grid(&SdfGrid::load(&file.path, &device()).unwrap()),
            describe_grid(&grid)
        );
    }
    assert_eq!(std::fs::read_dir(file.folder.path()).unwrap().count(), 1);
}

#[test]
fn a_cubic_grid_samples_as_it_did() {
    let (file, grid) = (File::with(b""), samples::volumes());
    grid.save(&file.path).unwrap();
    let points = Random::new(81).tensor([2, 9, 3], 0.0, 2.0);
    let [before, after] = [grid, SdfGrid::load(&file.path, &device()).unwrap()];
    assert_eq!(after.interpolation(), Interpolation::Cubic);
    let sampled = |grid: &SdfGrid| bits(&sdf::sample(grid, points.clone(), &Default::default()));
    assert_eq!(sampled(&after), sampled(&before));
}

#[test]
fn sets_of_every_layout_come_back() {
    let (file, none) = (File::with(b""), Vec::<[bvh::Part; 0]>::new());
    let plain = Geometries::new(Random::new(82).tensor([2, 4, 2], 0.0, 5.0), Kind::Segments);
    let empty = Geometries::new(Tensor::zeros([2, 0, 2], &device()), Kind::Line);
    let no_geometries = Geometries::ragged(Tensor::zeros([0, 2], &device()), &none);
    let counted = plain.clone().with_counts(ints(&[-3, 99]));
    let ruled = samples::padded().with_fill_rule(bvh::FillRule::NonZero);
    for set in [plain, counted, empty, no_geometries, ruled, samples::padded(), samples::ragged()] {
        set.save(&file.path).unwrap();
        assert_eq!(
            describe_set(&Geometries::load(&file.path, &device()).unwrap()),
            describe_set(&set)
        );
    }
}

#[test]
fn options_come_back_and_unreadable_ones_replace_nothing() {
    let file = File::with(b"");
    let options = SplineOptions::default().with_cval(-INF).with_order(5);
    options.save(&file.path).unwrap();
    let error = Zoom::by(NAN).save(&file.path).unwrap_err().to_string();
    assert!(error.contains("saved.bpk: JSON cannot hold"), "{error}");
    assert_eq!(SplineOptions::load(&file.path).unwrap(), options);
}

#[test]
#[cfg(unix)]
fn saving_follows_a_link_and_keeps_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let file = File::with(b"older");
    let link = file.folder.path().join("latest");
    symlink(&file.path, &link).unwrap();
    std::fs::set_permissions(&file.path, PermissionsExt::from_mode(0o600)).unwrap();
    SplineOptions::default().save(&link).unwrap();
    assert_eq!(SplineOptions::load(&file.path).unwrap(), SplineOptions::default());
    assert!(link.is_symlink() && link.metadata().unwrap().permissions().mode() & 0o777 == 0o600);
}
