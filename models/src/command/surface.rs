use std::path::PathBuf;

use burn::prelude::*;
use burn::tensor::DType;
use burn_geometry::mesh::MeshData;
use burn_geometry::sdf::{self, SdfGrid};
use burn_geometry_models::device::DeviceChoice;

use super::{Meter, Outcome, check_output, host};

/// The nodes of one slab. At three vertices and five faces for each, any device can hold its surface.
const SLAB_NODES: usize = 1 << 21;

#[derive(clap::Parser)]
pub struct Arguments {
    /// One 3-D grid of one channel, such as `bake` writes.
    #[arg(value_name = "GRID.safetensors")]
    grid: PathBuf,
    /// The PLY, OBJ or STL file to write.
    #[arg(long, value_name = "MESH.ply")]
    out: PathBuf,
    /// The value at which the surface lies. Lower values are inside.
    #[arg(long, value_name = "L", default_value_t = 0.0, allow_hyphen_values = true)]
    level: f64,
    /// auto, cuda[:N], wgpu[:N], flex, ndarray or ws://HOST:PORT[#N].
    #[arg(long, default_value = "auto")]
    device: DeviceChoice,
}

pub fn run(arguments: &Arguments) -> Outcome<String> {
    let (name, level) = (arguments.grid.display(), arguments.level);
    if !level.is_finite() {
        return Err(format!("--level must be finite, got {level}").into());
    }
    check_output(&arguments.out, &arguments.grid, &["ply", "obj", "stl"])?;
    let grid = SdfGrid::load(&arguments.grid, &host()?.device)?;
    let [1, 1, nz, ny, nx] = grid.shape()[..] else {
        return Err(format!(
            "{name}: expected one 3-D grid of one channel, found the shape {:?}",
            &grid.shape()[..]
        )
        .into());
    };
    let [origin, spacing] =
        [grid.origin(), grid.spacing()].map(|row| row.into_data().iter().collect::<Vec<f64>>());
    if !origin.iter().chain(&spacing).all(|x| x.is_finite())
        || spacing.iter().any(|&step| step <= 0.0)
    {
        return Err(format!("{name}: the origin must be finite and the spacing positive, got {origin:?} and {spacing:?}").into());
    }

    let selected = arguments.device.select()?;
    eprintln!("Finding the surface in {nx} x {ny} x {nz} nodes on {}", selected.description);
    let (mut mesh, mut meter) = (MeshData::default(), Meter::new());
    // A layer of outside all round closes the surface where it meets the border.
    let values = grid.values::<5>().reshape([nz, ny, nx]);
    let layers = (SLAB_NODES / (nx * ny)).max(1);
    for bottom in (0..=nz).step_by(layers) {
        let top = (bottom + layers).min(nz + 1);
        let (first, end) = (bottom.max(1) - 1, top.min(nz));
        let own = values.clone().slice(s![first..end]).into_data();
        // NaN counts as outside too, or it would leave a hole.
        let own = TensorData::new(
            own.iter::<f64>().map(|value| ((value - level) as f32).min(f32::INFINITY)).collect(),
            [end - first, ny, nx],
        );
        let slab = Tensor::full(
            [top + 1 - bottom, ny + 2, nx + 2],
            f32::INFINITY,
            (&selected.device, DType::F32),
        )
        .slice_assign(
            s![first + 1 - bottom..end + 1 - bottom, 1..=ny, 1..=nx],
            Tensor::from_data(own, &selected.device),
        );
        let (part, before) = (extract(slab), mesh.vertices.len() as u32);
        let nodes =
            part.vertices.into_iter().map(|[x, y, z]| [x - 1.0, y - 1.0, z + bottom as f64 - 1.0]);
        mesh.vertices.extend(
            nodes.map(|node| [0, 1, 2].map(|axis| placed(node[axis], origin[axis], spacing[axis]))),
        );
        mesh.faces.extend(part.faces.into_iter().map(|face| face.map(|index| before + index)));
        meter.show(top, nz + 1, "layers".into());
    }
    if mesh.faces.is_empty() {
        let least: f32 = values.min().into_scalar();
        return Err(format!("{name}: no node is below the level {level}, since the least is {least}; try a higher --level").into());
    }
    let mut mesh = mesh.welded();
    mesh.faces.retain(|&[a, b, c]| a != b && b != c && c != a);
    mesh.write(&arguments.out)?;
    Ok(format!("{} triangles: {}\n", mesh.faces.len(), arguments.out.display()))
}

/// The surface at 0, measured in nodes. A first pass counts it.
fn extract(values: Tensor<3>) -> MeshData {
    let origin = Tensor::zeros([1, 3], &values.device());
    let grid = SdfGrid::new(values.unsqueeze::<5>(), origin.clone(), origin + 1.0);
    let counted = sdf::surface(&grid, [0, 0], &Default::default());
    let capacity = [counted.real_vertex_counts, counted.real_face_counts]
        .map(|count| count.into_scalar::<i64>() as usize);
    sdf::surface(&grid, capacity, &Default::default()).meshes.download().remove(0)
}

/// A coordinate, rounded to f32 where that loses nothing that matters.
fn placed(node: f64, origin: f64, spacing: f64) -> f64 {
    let exact = origin + node * spacing;
    if origin.abs() < 1e4 * spacing { f64::from(exact as f32) } else { exact }
}
