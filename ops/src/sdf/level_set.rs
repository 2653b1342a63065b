use burn::tensor::{Bool, DType, Int, Tensor};
use burn_geometry_kernels::sdf::{LevelSet, LevelSetInputs, LevelSetOutputs};

use super::SdfGrid;
use crate::Padding;
use crate::backend::{Arg, Launch, Want};
use crate::bvh::Geometries;
use crate::check::require;
use crate::mesh::Meshes;
use crate::options::{checked, options};

/// With three vertices and five faces for each node, counts then fit 32 bits.
const MOST_NODES: usize = 1 << 29;

options! {
    /// The options of [`surface`] and [`contours`].
    LevelSetOptions {
        /// A node is inside if its value is below this, which must be finite.
        #[serde(deserialize_with = "level")]
        level, with_level: f64 = 0.0;
        /// What stands for the vertices beyond a grid's count.
        padding, with_padding: Padding = Padding::Nan;
    }
}

fn level<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    checked(deserializer, "`level` must be finite", |level: &f64| level.is_finite())
}

/// The result of [`surface`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Surface {
    /// A mesh for each grid, with its counts.
    pub meshes: Meshes,
    /// `[G]`: the vertices that each whole surface has, whether or not they fit.
    pub real_vertex_counts: Tensor<1, Int>,
    /// `[G]`: the same of its faces.
    pub real_face_counts: Tensor<1, Int>,
    /// `[G]`: whether the capacity was too small. A face that lacks a vertex is then padding.
    pub truncated: Tensor<1, Bool>,
}

/// The surface at which each 3-D grid of one channel crosses a level, by marching cubes. `capacity`
/// is the room for each mesh's vertices and faces. With `[0, 0]`, the call only counts them.
///
/// There is one vertex on each edge with one end inside, placed linearly whatever the grid's
/// interpolation. Faces share them and face outwards. The surface is closed, unless the inside
/// reaches the grid's border or a NaN, whose cells have no faces. A grid has at most 2²⁹ nodes.
///
/// The vertices are differentiable by the values, origin and spacing, and have the spacing's dtype,
/// or f64 if the values or the origin do. An improper origin or spacing makes them NaN.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::sdf::{self, SdfGrid};
///
/// # let device = Device::flex();
/// // One node inside gives an octahedron.
/// let values = Tensor::<5>::ones([1, 1, 3, 3, 3], &device).slice_fill(s![.., .., 1, 1, 1], -1.0);
/// let grid = SdfGrid::new(values, Tensor::zeros([1, 3], &device), Tensor::ones([1, 3], &device));
/// let surface = sdf::surface(&grid, [16, 32], &Default::default());
/// assert_eq!(surface.real_face_counts.into_scalar::<i32>(), 8);
/// assert!(!surface.truncated.into_scalar::<bool>());
/// ```
#[track_caller]
pub fn surface(grid: &SdfGrid, capacity: [usize; 2], options: &LevelSetOptions) -> Surface {
    let [vertex_room, face_room] = capacity;
    let results = extract("sdf::surface", grid, 3, vertex_room, &[face_room, 3], options);
    let (real_vertex_counts, real_face_counts): (Tensor<1, Int>, Tensor<1, Int>) =
        (results.vertex_counts.tensor(), results.face_counts.tensor());
    let (vertices, lacks_vertices) = fitted(&real_vertex_counts, vertex_room);
    let (faces, lacks_faces) = fitted(&real_face_counts, face_room);
    Surface {
        meshes: Meshes::new(results.vertices.tensor(), results.faces.tensor())
            .already_trimmed(vertices, faces),
        real_vertex_counts,
        real_face_counts,
        truncated: lacks_vertices.bool_or(lacks_faces),
    }
}

/// The result of [`contours`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Contours {
    /// The rings of each grid. Their vertices, `[G, capacity, 2]`, are in no order: each is joined to
    /// its [successor](Geometries::successors), with the inside on the left.
    pub geometries: Geometries,
    /// `[G]`: the vertices that are stored.
    pub counts: Tensor<1, Int>,
    /// `[G]`: the vertices that there are, whether or not they fit.
    pub real_counts: Tensor<1, Int>,
    /// `[G]`: whether the capacity was too small.
    pub truncated: Tensor<1, Bool>,
}

/// The curves at which each 2-D grid of one channel crosses a level, with room for `capacity`
/// vertices in each grid. The rules and gradients are those of [`surface`].
///
/// A contour ends where it reaches the grid's border or a NaN, or where the capacity cuts it short. The grid's
/// geometry then has no interior, not even within its closed rings, so its signed distances are never negative.
/// Padding the grid with values above the level closes the contours at its border.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::bvh::{self, NearestOptions, SegmentBvh};
/// use burn_geometry::sdf::{self, SdfGrid};
///
/// # let device = Device::flex();
/// let values = Tensor::<4>::ones([1, 1, 4, 4], &device).slice_fill(s![.., .., 1..3, 1..3], -1.0);
/// let grid = SdfGrid::new(values, Tensor::zeros([1, 2], &device), Tensor::ones([1, 2], &device));
/// let outline = SegmentBvh::new(&sdf::contours(&grid, 16, &Default::default()).geometries);
/// let point = Tensor::<3>::from_floats([[[1.5, 0.75]]], &device);
/// let found = bvh::nearest(&outline, point, &NearestOptions::default().with_signed(true));
/// assert_eq!(found.distances.into_scalar::<f32>(), -0.25);
/// ```
#[track_caller]
pub fn contours(grid: &SdfGrid, capacity: usize, options: &LevelSetOptions) -> Contours {
    const OP: &str = "sdf::contours";
    let results = extract(OP, grid, 2, capacity, &[capacity], options);
    let real_counts = results.vertex_counts.tensor();
    let (counts, truncated) = fitted(&real_counts, capacity);
    let geometries = Geometries::linked(OP, results.vertices.tensor(), results.faces.tensor());
    Contours { geometries: geometries.with_counts(counts.clone()), counts, real_counts, truncated }
}

/// How many items fit the room, and whether any are left.
fn fitted(counts: &Tensor<1, Int>, room: usize) -> (Tensor<1, Int>, Tensor<1, Bool>) {
    (counts.clone().clamp_max(room as i64), counts.clone().greater_elem(room as i64))
}

/// `joints` is the shape of one grid's faces or successors.
#[track_caller]
fn extract(
    op: &'static str,
    grid: &SdfGrid,
    dimensions: usize,
    room: usize,
    joints: &[usize],
    options: &LevelSetOptions,
) -> LevelSetOutputs<Arg> {
    let (shape, level) = (grid.shape(), options.level);
    let is_scalar = grid.dimensions() == dimensions && shape[1] == 1;
    require!(op, "grid", is_scalar, "have {dimensions} dimensions and one channel", shape);
    let nodes: usize = shape[2..].iter().product();
    require!(op, "grid", nodes <= MOST_NODES, "have at most {MOST_NODES} nodes", shape);
    require!(op, "options.level", level.is_finite(), "be finite", level);
    let (mut launch, grids) = (Launch::like(op, &grid.spacing), shape[0]);
    if [grid.values.dtype(), grid.origin.dtype()].contains(&DType::F64) {
        launch.float = DType::F64;
    }
    launch.run(
        LevelSet { level, zero_padding: options.padding.is_zero() },
        LevelSetInputs {
            values: grid.values.clone(),
            origin: grid.origin().into(),
            spacing: grid.spacing().into(),
        },
        LevelSetOutputs {
            vertices: launch.floats([grids, room, dimensions]),
            faces: launch.ints([&[grids], joints].concat()),
            vertex_counts: launch.ints([grids]),
            face_counts: launch.ints([grids]).only_if(dimensions == 3),
            edges: Want::new([grids, room, 2], DType::I32).saved(),
        },
    )
}
