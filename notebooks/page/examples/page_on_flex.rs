//! Prints as JSON what the page shows once it has trained: `page_on_flex SHAPE_OR_FILE Z YAW PITCH`.

use burn::prelude::*;
use burn_geometry::mesh::MeshData;
use burn_geometry_page::{STEPS, Study, shapes};

fn numbers<const D: usize>(tensor: Tensor<D>) -> Vec<f32> {
    tensor.into_data().iter().collect()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, name, z, yaw, pitch] = &arguments[..] else {
        return Err(
            "give a shape or a mesh file, the slice's z, and the camera's yaw and pitch".into()
        );
    };
    let mesh = shapes::named(name).map_or_else(|| MeshData::read(name), Ok)?;
    let mut study = Study::new(mesh, &Device::flex())?;
    let losses = numbers(Tensor::cat((0..STEPS).map(|_| study.train()).collect(), 0));
    let slices = numbers(study.slices(z.parse()?));
    let depths = numbers(study.depths(yaw.parse()?, pitch.parse()?));
    println!("{}", serde_json::json!({ "losses": losses, "slices": slices, "depths": depths }));
    Ok(())
}
