use burn::prelude::*;
use burn_geometry::bvh::{self, NearestOptions, SegmentBvh};
use burn_geometry::curve::{self, ArcLengthOptions, Curves, InterpolateOptions};
use burn_geometry::mesh::{self, MeshBvh, Meshes};
use burn_geometry::{Padding, Queries};

/// Gauss-Legendre's two nodes on a segment, which integrate a cubic exactly.
const NODES: [f64; 2] = [0.211_324_865_405_187_1, 0.788_675_134_594_812_9];

/// How far apart two batches of `B` curves lie, in the plane or in space, as `[B]`: the mean squared distance from a
/// point of one to the other, by arc length, averaged over both ways round.
///
/// Each segment is measured at two fixed places, so the loss does not depend on which vertex a loop
/// starts at, nor on its direction. Resample a curve whose segments are long beside the other's
/// detail. It is differentiable by both.
///
/// A curve of no length is a point, whose gradient leads to the other curve. In one that is thousands
/// of times shorter than its distance, each segment's share counts as a constant. A row gives NaN if
/// either curve counts a non-finite point. Otherwise it gives +inf if either is empty, or if their
/// distance overflows. Both have gradient zero, and leave the other rows alone.
///
/// It does not see a curve double back along the other. A small loss on the length prevents that.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::curve::Curves;
/// use burn_geometry_layers::curve_loss;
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
        shapes.iter().all(|shape| shape[0] == shapes[0][0] && shape[2] == shapes[0][2]),
        "curve_loss: `a` and `b` must have shapes [B, N, D] and [B, M, D], got {shapes:?}"
    );
    if shapes[0][0] == 0 {
        return curve::arc_length(a, &ArcLengthOptions::default()).lengths;
    }
    losses([a, b], None)
}

/// The [`curve_loss`] of each of `P` predicted curves against each of `T` true ones, in each of `batch` samples,
/// as `[batch, P, T]`. This is the cost by which map and lane models match their curves.
///
/// `predicted` has `batch * P` rows and `truths` has `batch * T`, sample by sample. Either may be open or closed. To
/// mix the two on one side, make all open and let each loop repeat its first point. A truth with a count of 0 is
/// padding, and costs +inf. Each segment is measured at two places, so resample curves of few points first.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::curve::Curves;
/// use burn_geometry_layers::curve_loss_all_pairs;
///
/// # let device = Device::flex();
/// let guesses = Tensor::from_floats([[[0.0, 0.0], [9.0, 0.0]], [[0.0, 3.0], [9.0, 3.0]]], &device);
/// let lane = Tensor::from_floats([[[9.0, 1.0], [0.0, 1.0]]], &device);
/// let costs = curve_loss_all_pairs(&Curves::open(guesses), &Curves::open(lane), 1);
/// assert!((costs - Tensor::from_floats([[[1.0], [4.0]]], &device)).abs().max().into_scalar::<f32>() < 1e-5);
/// ```
#[track_caller]
pub fn curve_loss_all_pairs(predicted: &Curves, truths: &Curves, batch: usize) -> Tensor<3> {
    let (points, shapes) =
        (predicted.points(), [predicted, truths].map(|curves| curves.points().dims()));
    assert!(
        shapes.iter().all(|shape| shape[0].is_multiple_of(batch) && shape[2] == shapes[0][2]),
        "curve_loss_all_pairs: the curves must have shapes [{batch} * P, N, D] and [{batch} * T, M, D], got {shapes:?}"
    );
    let [guesses, targets] = shapes.map(|shape| shape[0] / batch.max(1));
    let shape = [batch, guesses, targets];
    if shape.contains(&0) {
        return Tensor::empty(shape, (&points.device(), points.dtype()));
    }
    let rows = |own: [usize; 3]| {
        numbers(own.iter().product(), &points.device()).reshape(own).expand(shape).reshape([-1])
    };
    losses([predicted, truths], Some([&rows([batch, guesses, 1]), &rows([batch, 1, targets])]))
        .reshape(shape)
}

/// Burn's `arange` would upload, which cannot be captured.
fn numbers(count: usize, device: &Device) -> Tensor<1, Int> {
    Tensor::<1, Int>::ones([count], device).cumsum(0) - 1
}

/// For each pair, the row of its curve on each side. Without them, the rows are matched.
type Rows<'a> = Option<[&'a Tensor<1, Int>; 2]>;

fn losses(sides: [&Curves; 2], rows: Rows) -> Tensor<1> {
    let sides = sides.map(with_room);
    let ways = [[0, 1], [1, 0]].map(|[own, other]| {
        one_way(&sides[own], &sides[other], rows.map(|rows| [rows[own], rows[other]]))
    });
    let (distances, weights) = ways.into_iter().unzip();
    let (distances, weights) = (Tensor::cat(distances, 1), Tensor::cat(weights, 1) / 2.0);
    let is_counted = weights.clone().greater_elem(0.0);
    let distances = distances.mask_fill(is_counted.clone().bool_not(), 0.0);

    let is_nan = distances.clone().is_nan().any_dim(1);
    // One empty curve is infinitely far from the other, but two have no distances.
    let is_infinite =
        distances.clone().is_inf().any_dim(1).bool_or(is_counted.any_dim(1).bool_not());
    let is_void = is_nan.clone().bool_or(is_infinite.clone()).expand(distances.dims());
    (distances.mask_fill(is_void, 0.0).square() * weights)
        .sum_dim(1)
        .mask_fill(is_infinite, f32::INFINITY)
        .mask_fill(is_nan, f32::NAN)
        .squeeze_dim(1)
}

/// The same curves with at least one slot, since Burn cannot reduce an empty axis.
fn with_room(curves: &Curves) -> Curves {
    let points = curves.points();
    let ([rows, capacity, dimensions], device) = (points.dims(), points.device());
    if capacity > 0 {
        return curves.clone();
    }
    Curves::open(Tensor::zeros([rows, 1, dimensions], (&device, points.dtype())))
        .with_counts(Tensor::zeros([rows], &device))
}

/// Distances to `other` and weights, both `[pairs, 2 * N]`, that average over each curve by arc length.
/// Where there is no length to go by, they average over the counted vertices, finite or not.
fn one_way(curves: &Curves, other: &Curves, rows: Rows) -> (Tensor<2>, Tensor<2>) {
    let (vertices, mask) = (curves.points(), curves.mask());
    let (dims @ [_, capacity], dtype) = (mask.dims(), vertices.dtype());
    let measured =
        curve::arc_length(curves, &ArcLengthOptions::default().with_padding(Padding::Zero));
    let total = measured.lengths.unsqueeze_dim::<2>(1);
    let starts =
        measured.cumulative.mask_where(mask.clone().bool_not(), total.clone().expand(dims));
    let ends = Tensor::cat(vec![starts.clone(), total.clone()], 1).narrow(1, 1, capacity);
    let steps = ends - starts.clone();
    let places = Tensor::cat(NODES.map(|node| starts.clone() + steps.clone() * node).into(), 1);
    let options = InterpolateOptions::default().with_tangents(false);
    let points = curve::interpolate(curves, places, &options).points;

    // The gradient of a division by a shorter length would overflow.
    let limits = dtype.finfo().expect("points are floats");
    let is_point = total.clone().lower_elem(limits.min_positive.sqrt());
    let counted = mask.float().cast(dtype);
    let shares = (steps / total.clone().mask_fill(is_point.clone(), 1.0)).mask_where(
        is_point.clone().expand(dims),
        counted.clone() / counted.sum_dim(1).clamp_min(1.0),
    );
    let is_point = is_point.unsqueeze_dim::<3>(2).expand(points.dims());
    let points = points.mask_where(is_point, vertices.repeat_dim(1, NODES.len()));
    let (queries, [total, shares]) = match rows {
        None => (points.into(), [total, shares]),
        Some([own, others]) => (
            Queries::new(points.select(0, own.clone())).with_index(others.clone()),
            [total, shares].map(|values| values.select(0, own.clone())),
        ),
    };
    let distances = distances_to(other, queries);

    // The shares' gradient is a difference of squared distances over the length. For a speck that is
    // rounding alone, and huge.
    let first = distances.clone().detach().narrow(1, 0, 1);
    let is_speck = total.lower(first * limits.epsilon.sqrt()).expand(shares.dims());
    let shares = shares.clone().mask_where(is_speck, shares.detach());
    (distances, shares.repeat_dim(1, NODES.len()) / NODES.len() as f64)
}

fn distances_to(curves: &Curves, queries: Queries<3>) -> Tensor<2> {
    let vertices = curves.points();
    let [rows, capacity, dimensions] = vertices.dims();
    if dimensions == 2 {
        let options = NearestOptions::default().with_points(false);
        return bvh::nearest(&SegmentBvh::new(&curves.into()), queries, &options).distances;
    }
    // A face without area is a segment, and that of an open curve's last vertex is a point.
    let counts = curves.mask().int().sum_dim(1);
    let own = numbers(capacity, &vertices.device()).expand([rows, capacity]);
    let last = (counts.clone() - 1).expand([rows, capacity]);
    let next = (own.clone() + 1)
        .mask_where(own.clone().equal(last.clone()), last * i64::from(!curves.is_closed()));
    let counts = counts.squeeze_dim::<1>(1);
    let segments = Meshes::new(vertices, Tensor::stack(vec![own.clone(), next, own], 2))
        .with_counts(counts.clone(), counts);
    let options = mesh::NearestOptions::default().with_points(false).with_barycentrics(false);
    mesh::nearest(&MeshBvh::new(&segments), queries, &options).distances
}
