//! The options whose samples are named after their types.

use burn_geometry::{Padding, cloud, contact, mesh, ndimage, scene, sdf};

use super::File;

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
        "scene-NearestOptions": scene::NearestOptions { with_signed(true), with_max_distance(2.0) }
        "scene-RayOptions": scene::RayOptions { with_range(0.5), with_normals(false) }
        "scene-SensorOptions": scene::SensorOptions { with_labels(true) }
        "contact-IouOptions": contact::IouOptions { with_sizes(true) }
        "contact-SeparationOptions": contact::SeparationOptions { with_points(false) }
        "sdf-RayOptions": sdf::RayOptions { with_range(0.5) }
        "cloud-KnnOptions": cloud::KnnOptions { with_max_distance(2.0) }
        "cloud-ChamferOptions": cloud::ChamferOptions { with_direction(cloud::Direction::RightToLeft) }
        "cloud-GatherOptions": cloud::GatherOptions { with_padding(Padding::Zero) }
        "LevelSetOptions": sdf::LevelSetOptions { with_level(0.25) }
        "EdtOptions": ndimage::EdtOptions { with_sampling([1.0, 2.5]), with_return_indices(true) }
    }
}
