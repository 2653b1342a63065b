//! Meshes and contours as safetensors.

use burn::prelude::*;
use burn_geometry::bvh::Geometries;
use burn_geometry::mesh::{self, Meshes};
use burn_geometry::{Padding, ndimage, sdf};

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

#[test]
fn options_of_one_name_are_told_apart_by_their_module() {
    let (file, options) = (File::with(b""), mesh::NearestOptions::default().with_max_distance(2.0));
    options.save(&file.path).unwrap();
    assert_eq!(mesh::NearestOptions::load(&file.path).unwrap(), options);
    let error = burn_geometry::bvh::NearestOptions::load(&file.path).unwrap_err().to_string();
    assert!(error.contains("found \"mesh::NearestOptions\""), "{error}");
}

#[test]
fn stored_options_load() {
    macro_rules! assert_stored {
        ($($sample:literal: $options:ty { $($with:ident($value:expr)),* })*) => {$(
            let file = File::with(include_bytes!(concat!("../../stored/1/", $sample, ".json")));
            assert_eq!(<$options>::load(&file.path).unwrap(), <$options>::default()$(.$with($value))*);
        )*};
    }
    assert_stored! {
        "mesh-NearestOptions": mesh::NearestOptions { with_signed(true), with_max_distance(2.0), with_points(false) }
        "mesh-RayOptions": mesh::RayOptions { with_range(0.5), with_barycentrics(false) }
        "mesh-InterpolateOptions": mesh::InterpolateOptions { with_padding(Padding::Zero) }
        "mesh-SampleOptions": mesh::SampleOptions { with_padding(Padding::Zero) }
        "mesh-NormalOptions": mesh::NormalOptions { with_padding(Padding::Zero) }
        "LevelSetOptions": sdf::LevelSetOptions { with_level(0.25) }
        "EdtOptions": ndimage::EdtOptions { with_sampling([1.0, 2.5]), with_return_indices(true) }
    }
}
