use std::path::PathBuf;

use burn::tensor::{DType, Tensor, TensorData};
use burn_geometry::mesh::{MeshBvh, MeshData};
use burn_geometry::sdf::{self, GridLayout, Region, SdfGrid};
use burn_geometry_models::device::DeviceChoice;

use super::{Meter, Outcome, check_output, host, mesh};

/// The spacings between the mesh's box and the grid's border. The half keeps flat sides off the nodes.
const MARGIN: f64 = 2.5;
/// The nodes that are baked between two reports of progress.
const SLAB_NODES: usize = 1 << 19;

#[derive(clap::Parser)]
pub struct Arguments {
    /// An OBJ, STL, PLY or GLB file.
    mesh: PathBuf,
    /// The nodes on the longest axis, from 8 to 1024.
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(8..=1024))]
    nodes: u16,
    /// The grid to write, in the mesh's own coordinates.
    #[arg(long, value_name = "GRID.safetensors")]
    out: PathBuf,
    /// auto, cuda[:N], wgpu[:N], flex, ndarray or ws://HOST:PORT[#N].
    #[arg(long, default_value = "auto")]
    device: DeviceChoice,
}

pub fn run(arguments: &Arguments) -> Outcome<String> {
    check_output(&arguments.out, &arguments.mesh, &["safetensors"])?;
    let data = MeshData::read(&arguments.mesh)?;
    let [low, high] = data.bounds().expect("a file has faces");
    let sides = [0, 1, 2].map(|axis| high[axis] - low[axis]);
    let spacing =
        sides.into_iter().fold(0.0, f64::max) / (f64::from(arguments.nodes) - 1.0 - 2.0 * MARGIN);
    if !(1e-30..1e30).contains(&spacing) {
        return Err(format!(
            "{}: the mesh measures {sides:?}, which no grid can fit",
            arguments.mesh.display()
        )
        .into());
    }
    let nodes = sides.map(|side| (side / spacing + 2.0 * MARGIN - 1e-6).ceil() as usize + 1);
    let exact =
        [0, 1, 2].map(|axis| (low[axis] + high[axis] - (nodes[axis] - 1) as f64 * spacing) / 2.0);
    // Every device has f32, so the origin is f64 only where a mesh lies too far out for that.
    let rounded = exact.map(|x| f64::from(x as f32));
    let is_near = (0..3).all(|axis| (rounded[axis] - exact[axis]).abs() < 0.01 * spacing);
    let (origin, origin_dtype) = if is_near { (rounded, DType::F32) } else { (exact, DType::F64) };
    let ([nx, ny, nz], spacing) = (nodes, spacing as f32);

    let selected = arguments.device.select()?;
    let device = &selected.device;
    eprintln!(
        "Baking {} triangles into {nx} x {ny} x {nz} nodes on {}",
        data.faces.len(),
        selected.description
    );
    let region = Region::meshes(&MeshBvh::new(&mesh::upload(
        data,
        origin,
        spacing.into(),
        device,
        DType::F32,
    )));
    let (mut values, mut meter) = (Vec::with_capacity(nx * ny * nz), Meter::new());
    let layers = (SLAB_NODES / (nx * ny)).max(1).next_multiple_of(4);
    for bottom in (0..nz).step_by(layers) {
        let (top, corner) =
            (nz.min(bottom + layers), Tensor::from_floats([[0.0, 0.0, bottom as f32]], device));
        let slab = GridLayout::new_3d([top - bottom, ny, nx], corner, Tensor::ones([1, 3], device));
        let distances = sdf::bake(&region, &slab).values::<5>().try_into_data()?;
        values.extend(distances.iter::<f32>().map(|distance| distance * spacing));
        meter.show(top, nz, "layers".into());
    }

    let host = host()?.device;
    let values = Tensor::<5>::from_data(TensorData::new(values, [1, 1, nz, ny, nx]), &host);
    let origin = Tensor::from_data([origin], (&host, origin_dtype));
    SdfGrid::new(values, origin, Tensor::full([1, 3], spacing, &host)).save(&arguments.out)?;
    Ok(format!("{nx} x {ny} x {nz} nodes, {spacing} apart: {}\n", arguments.out.display()))
}
