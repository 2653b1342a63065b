use std::path::PathBuf;

use burn::tensor::{DType, Device};
use burn_geometry::mesh::{self, MeshData, Meshes};

use super::{Outcome, host};

#[derive(clap::Parser)]
pub struct Arguments {
    /// An OBJ, STL, PLY or GLB file.
    file: PathBuf,
    /// Prints one JSON object with triangles, area, volume, closed, min and max.
    #[arg(long)]
    json: bool,
}

#[derive(serde::Serialize)]
struct Summary {
    triangles: usize,
    area: f64,
    volume: f64,
    closed: bool,
    min: [f64; 3],
    max: [f64; 3],
}

/// The mesh on a device, with `origin` as its origin and `unit` as its unit, so that f32 is enough.
pub fn upload(
    mut mesh: MeshData,
    origin: [f64; 3],
    unit: f64,
    device: &Device,
    dtype: DType,
) -> Meshes {
    for vertex in &mut mesh.vertices {
        *vertex = [0, 1, 2].map(|axis| (vertex[axis] - origin[axis]) / unit);
    }
    Meshes::upload(&[mesh], (device, dtype))
}

pub fn run(arguments: &Arguments) -> Outcome<String> {
    let (data, device) = (MeshData::read(&arguments.file)?, host()?.device);
    let [min, max] = data.bounds().expect("a file has faces");
    let (triangles, closed) = (data.faces.len(), data.is_closed());
    let dtype = if device.supports_dtype(DType::F64) { DType::F64 } else { DType::F32 };
    let meshes = upload(data, min, 1.0, &device, dtype);
    let [area, volume] = [mesh::area, mesh::volume].map(|measure| measure(&meshes).into_scalar());
    if arguments.json {
        return Ok(
            serde_json::to_string(&Summary { triangles, area, volume, closed, min, max })? + "\n"
        );
    }
    let [area, volume] = [area, volume].map(|number: f64| number as f32);
    let [min, max] = [min, max].map(|corner| corner.map(|x| format!("{x:.6}")).join(", "));
    let closed = if closed { "yes" } else { "no, so the volume means little" };
    Ok(format!(
        "triangles: {triangles}\narea: {area}\nvolume: {volume}\nclosed: {closed}\nmin: {min}\nmax: {max}\n"
    ))
}
