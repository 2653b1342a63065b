use burn::prelude::*;
use burn::tensor::activation::relu;
use burn_geometry::Padding;
use burn_geometry::bvh::{self, NearestOptions, SegmentBvh};
use burn_geometry::curve::{self, ArcLengthOptions, Curves, InterpolateOptions};

/// Gauss-Legendre's two nodes on a segment, which integrate a cubic exactly.
const NODES: [f64; 2] = [0.211_324_865_405_187_1, 0.788_675_134_594_812_9];

/// The mean of `(|g| - 1)²` over a field's `gradients`, whose last axis holds their components. It is
/// zero for a true distance field. Its own gradient is finite where `g` is zero.
///
/// ```
/// use burn::prelude::*;
///
/// let gradients = Tensor::<2>::from_floats([[3.0, 4.0], [0.0, 1.0]], &Device::flex());
/// assert_eq!(burn_geometry_models::layers::eikonal_loss(gradients).into_scalar::<f32>(), 8.0);
/// ```
pub fn eikonal_loss<const D: usize>(gradients: Tensor<D>) -> Tensor<1> {
    ((gradients.square().sum_dim(D - 1) + 1e-12).sqrt() - 1.0).square().mean()
}

/// The mean squared amount by which signed `distances`, positive in free space, fall short of
/// `margin`. A NaN distance, such as padding, counts as clear and gets no gradient.
///
/// ```
/// use burn::prelude::*;
///
/// let distances = Tensor::<1>::from_floats([-1.0, 5.0], &Device::flex());
/// assert_eq!(burn_geometry_models::layers::clearance_loss(distances, 1.0).into_scalar::<f32>(), 2.0);
/// ```
pub fn clearance_loss<const D: usize>(distances: Tensor<D>, margin: f64) -> Tensor<1> {
    let distances = distances.clone().mask_fill(distances.is_nan(), margin);
    relu(margin - distances).square().mean()
}

/// How far apart two batches of `B` planar curves lie, as `[B]`: the mean squared distance from a
/// point of one to the other, by arc length, averaged over both ways round.
///
/// Each segment is measured at two fixed places, so the loss does not depend on which vertex a loop
/// starts at, nor on its direction. Resample a curve whose segments are long beside the other's
/// detail. It is differentiable by both. A row in which either curve has no length, or a non-finite
/// point, gives 0 and no gradient.
///
/// It does not see a curve double back along the other. A small loss on the length prevents that.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::curve::Curves;
/// use burn_geometry_models::layers::curve_loss;
///
/// # let device = Device::flex();
/// let square = Tensor::<3>::from_floats([[[0.0, 0.0], [2.0, 0.0], [2.0, 2.0], [0.0, 2.0]]], &device);
/// let rolled = Curves::closed(square.clone().roll_dim(1, 1));
/// assert!(curve_loss(&Curves::closed(square), &rolled).into_scalar::<f32>() < 1e-10);
/// ```
#[track_caller]
pub fn curve_loss(a: &Curves, b: &Curves) -> Tensor<1> {
    let shapes = [a, b].map(|curves| curves.points().dims());
    assert!(
        shapes.iter().all(|shape| shape[0] == shapes[0][0] && shape[1] > 1 && shape[2] == 2),
        "curve_loss: `a` and `b` must have shapes [B, N, 2] and [B, M, 2] with room for a segment, got {shapes:?}"
    );
    let ((there, a_length), (back, b_length)) = (squared_distances(a, b), squared_distances(b, a));
    let is_void = a_length.clone().equal_elem(0.0).bool_or(b_length.clone().equal_elem(0.0));
    let mean = |sum: Tensor<1>, length: Tensor<1>| sum / length.mask_fill(is_void.clone(), 1.0);
    (mean(there, a_length) + mean(back, b_length)).mask_fill(is_void.clone(), 0.0) / 2.0
}

/// The integral along `from` of the squared distance to `to`, and the length of `from`.
fn squared_distances(from: &Curves, to: &Curves) -> (Tensor<1>, Tensor<1>) {
    let measured =
        curve::arc_length(from, &ArcLengthOptions::default().with_padding(Padding::Zero));
    let total = measured.lengths.clone().unsqueeze_dim::<2>(1);
    let starts = measured.cumulative.clone();
    let starts =
        starts.clone().mask_where(from.mask().bool_not(), total.clone().expand(starts.dims()));
    let steps = Tensor::cat(vec![starts.clone().slice(s![.., 1..]), total], 1) - starts.clone();
    let places = Tensor::cat(NODES.map(|node| starts.clone() + steps.clone() * node).into(), 1);

    let options = InterpolateOptions::default().with_tangents(false);
    let points = curve::interpolate(from, places, &options).points;
    let nearest = bvh::nearest(
        &SegmentBvh::new(&to.into()),
        points,
        &NearestOptions::default().with_points(false),
    );
    let distances = nearest.distances.clone().mask_fill(nearest.mask().bool_not(), 0.0);
    let sums = (distances.square() * steps.repeat_dim(1, NODES.len())).sum_dim(1).squeeze_dim(1);
    (sums / NODES.len() as f64, measured.lengths)
}
