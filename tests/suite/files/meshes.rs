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
fn a_face_beyond_its_count_is_masked() {
    assert_values(&cubes().face_mask(), &[&[1.0; 22][..], &[0.0; 2]].concat(), 0.0);
    assert_values(
        &Solid::new(&[[0.0; 3]], &[[-1; 3], [0; 3]]).meshes().face_mask(),
        &[0.0, 1.0],
        0.0,
    );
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
