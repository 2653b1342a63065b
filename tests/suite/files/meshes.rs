//! Meshes and contours as safetensors.

use burn::prelude::*;
use burn_geometry::bvh::Geometries;
use burn_geometry::mesh::{self, Meshes};

use super::{File, describe_set};
use crate::level_set::frame;
use crate::support::solid::{Solid, cloud};
use crate::support::*;

pub const MESHES: &[u8] = include_bytes!("../../stored/1/meshes.safetensors");
pub const CONTOURS: &[u8] = include_bytes!("../../stored/3/contours.safetensors");

/// A cube, and one that is twice as large and has no top.
fn cubes() -> Meshes {
    let (cube, vertices) = (Solid::cube(), cloud(&Solid::cube().vertices));
    cube.on(Tensor::cat(vec![vertices.clone(), vertices * 2.0], 0))
        .with_counts(ints(&[8, 8]), ints(&[12, 10]))
}

fn describe(meshes: &Meshes) -> String {
    let counts =
        [meshes.vertex_counts(), meshes.face_counts()].map(|counts| counts.as_ref().map(read));
    format!(
        "{:?}",
        (
            meshes.vertices().dims(),
            bits(&meshes.vertices()),
            read(&meshes.faces()),
            counts,
            read(&mesh::area(meshes))
        )
    )
}

#[test]
fn meshes_come_back() {
    let file = File::with(b"");
    for meshes in [cubes(), Solid::torus(4, 3).meshes(), Solid::new(&[], &[]).meshes()] {
        meshes.save(&file.path).unwrap();
        assert_eq!(describe(&Meshes::load(&file.path, &device()).unwrap()), describe(&meshes));
    }
}

#[test]
fn stored_meshes_and_contours_load() {
    assert_eq!(
        describe(&Meshes::load(&File::with(MESHES).path, &device()).unwrap()),
        describe(&cubes())
    );
    let contours = Geometries::load(&File::with(CONTOURS).path, &device()).unwrap();
    assert_eq!(describe_set(&contours), describe_set(&frame().geometries));
}

#[test]
fn options_of_one_name_are_told_apart_by_their_module() {
    let (file, options) = (File::with(b""), mesh::NearestOptions::default().with_max_distance(2.0));
    options.save(&file.path).unwrap();
    assert_eq!(mesh::NearestOptions::load(&file.path).unwrap(), options);
    let error = burn_geometry::bvh::NearestOptions::load(&file.path).unwrap_err().to_string();
    assert!(error.contains("found \"mesh::NearestOptions\""), "{error}");
}
