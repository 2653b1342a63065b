//! Made-up curves, solids, images and deformations, for examples and notebooks.
//!
//! ```
//! use burn::prelude::*;
//! use burn_geometry_layers::shapes;
//!
//! let device = Device::flex();
//! assert_eq!(shapes::lobes(24, [0.0, 0.0], 1.0, &device).dims(), [1, 24, 2]);
//! assert_eq!(shapes::swirl(32, 2.0, &device).dims(), [1, 2, 32, 32]);
//! ```

use std::f64::consts::{PI, TAU};

use burn::prelude::*;
use burn_geometry::mesh::MeshData;
use burn_geometry::sdf::{self, SdfGrid};

fn steps(count: usize, device: &Device) -> Tensor<1> {
    Tensor::arange(0..count as i64, device).float()
}

/// `[count]`: angles evenly spread round a circle, from 0.
pub fn angles(count: usize, device: &Device) -> Tensor<1> {
    steps(count, device) * (TAU / count as f64)
}

/// `[1, N, 2]`: the unit vectors at `N` angles.
pub fn directions(angles: Tensor<1>) -> Tensor<3> {
    Tensor::stack::<2>(vec![angles.clone().cos(), angles.sin()], 1).unsqueeze()
}

/// `[1, count, 2]`: a three-lobed loop, about `radius` tall on each side of `centre` and 1.7 times
/// as wide. Its points are bunched on the left.
pub fn lobes(count: usize, centre: [f64; 2], radius: f64, device: &Device) -> Tensor<3> {
    let even = angles(count, device);
    let angles = even.clone() + even.sin() * 0.6;
    let reach = ((angles.clone() * 3.0).sin() * 0.25 + 1.0) * radius;
    let axes = vec![
        reach.clone() * angles.clone().cos() * 1.7 + centre[0],
        reach * angles.sin() + centre[1],
    ];
    Tensor::stack::<2>(axes, 1).unsqueeze()
}

/// The surface within `reach` of the origin where a `field` of x, y and z is zero. The field is negative inside, and
/// is taken at `nodes` along each axis.
pub fn solid(
    reach: f64,
    nodes: usize,
    field: impl Fn([Tensor<3>; 3]) -> Tensor<3>,
    device: &Device,
) -> MeshData {
    assert!(nodes > 1, "shapes::solid: `nodes` must be at least 2, got {nodes}");
    let spacing = 2.0 * reach / (nodes - 1) as f64;
    let along = steps(nodes, device) * spacing - reach;
    let values = field(
        [[1, 1, nodes], [1, nodes, 1], [nodes, 1, 1]].map(|shape| along.clone().reshape(shape)),
    );
    let [origin, spacing] = [-reach, spacing].map(|value| Tensor::full([1, 3], value, device));
    let grid = SdfGrid::new(values.expand([1, 1, nodes, nodes, nodes]), origin, spacing);
    sdf::surface(&grid, [3, 5].map(|each| each * nodes.pow(3)), &Default::default())
        .meshes
        .download()
        .remove(0)
}

/// The y and x of each pixel, from 0 to 1, as `[1, 1, size, size]`.
fn pixels(size: usize, device: &Device) -> [Tensor<4>; 2] {
    let shares = steps(size, device) / (size.max(2) - 1) as f64;
    [[1, 1, size, 1], [1, 1, 1, size]]
        .map(|shape| shares.clone().reshape(shape).expand([1, 1, size, size]))
}

/// `[1, 1, size, size]`: soft checks, from 0 to 1. They have edges in every direction, so that any
/// small deformation shows.
pub fn checks(size: usize, device: &Device) -> Tensor<4> {
    let [y, x] = pixels(size, device).map(|share| (share * (3.0 * TAU)).sin());
    (y * x * 2.0).tanh() * 0.5 + 0.5
}

/// `[1, 2, size, size]`: a smooth displacement field of at most `reach` pixels, which turns the
/// middle of an image and leaves its edges in place.
pub fn swirl(size: usize, reach: f64, device: &Device) -> Tensor<4> {
    let [y, x] = pixels(size, device).map(|share| share * PI);
    let along =
        |across: Tensor<4>, own: Tensor<4>| (across * 2.0).sin() * own.sin().square() * reach;
    Tensor::cat(vec![along(x.clone(), y.clone()), -along(y, x)], 1)
}
