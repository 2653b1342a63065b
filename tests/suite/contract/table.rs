//! Every public op, with the axes of its inputs and results.

use burn::prelude::*;
use burn_geometry::bvh::{
    self, Geometries, Hits, Kind, NearestOptions, PairDistances, Pairs, Part, SegmentBvh,
};
use burn_geometry::curve::{
    self, Curves, InterpolateOptions, Policy, Projected, ReferencePaths, ResampleOptions, Resampled,
};
use burn_geometry::ndimage::{self, Affine, Mode, Rotation, Spline, SplineOptions, Zoom};
use burn_geometry::sdf::{
    self, GridLayout, Interpolation, Outside, Region, SampleOptions, SdfGrid,
};
use burn_geometry::{Queries, flag};

use super::trial::Call;

pub type Op = (&'static str, fn(&mut Call));

fn curves(call: &mut Call) -> Curves {
    Curves::closed(call.coordinates("GN2", -4.0, 4.0)).with_counts(call.counts("G"))
}

fn paths(call: &mut Call) -> ReferencePaths {
    ReferencePaths::new(&curves(call))
}

pub fn queries<const D: usize>(call: &mut Call, axes: &'static str) -> Queries<D> {
    Queries::new(call.coordinates(axes, -1.0, 4.0)).with_index(call.index())
}

fn resampled(call: &mut Call, [points, table]: [&'static str; 2], resampled: Resampled) {
    call.labels(table, resampled.mask());
    call.result(points, resampled.points);
    call.result("G", resampled.lengths);
    call.labels("G", resampled.counts);
}

fn projected(call: &mut Call, place: Projected) {
    call.result("BQ", place.arc_lengths);
    call.result("BQ", place.offsets);
    call.result("BQ2", place.points);
    call.result("BQ2", place.tangents);
}

pub const CURVE: &[Op] = &[
    ("arc_length", |call| {
        let measured = curve::arc_length(&curves(call), &Default::default());
        call.result("GN", measured.cumulative);
        call.result("G", measured.lengths);
    }),
    ("arc_resample", |call| {
        let result = curve::arc_resample(&curves(call), 7, &Default::default());
        resampled(call, ["G72", "G7"], result);
    }),
    ("resample_uniform", |call| {
        let open = Curves::open(call.coordinates("GN3", -4.0, 4.0));
        resampled(call, ["GN3", "GN"], curve::resample_uniform(&open, &Default::default()));
    }),
    ("resample_constant_spacing", |call| {
        let result = curve::resample_constant_spacing(&curves(call), 2.5, 7, &Default::default());
        resampled(call, ["G72", "G7"], result);
    }),
    ("Resampled::update", |call| {
        let old = curve::arc_resample(
            &Curves::closed(call.coordinates("GM2", 0.0, 4.0)),
            7,
            &Default::default(),
        );
        let new = old.update(&curves(call), call.mask("G"));
        resampled(call, ["G72", "G7"], new);
    }),
    ("resample_channels", |call| {
        let table =
            curve::arc_resample(&curves(call), 7, &ResampleOptions::default().with_table(true))
                .table;
        let carried =
            curve::resample_channels::<3, _>(call.samples("GMC"), &table.unwrap(), Policy::Linear);
        call.result("G7C", carried);
    }),
    ("interpolate", |call| {
        let options = InterpolateOptions::default().with_table(true);
        let found = curve::interpolate(&curves(call), queries(call, "BQ"), &options);
        let mask = found.mask();
        call.result("BQ2", found.points);
        call.result("BQ2", found.tangents.unwrap());
        call.result("BQ", found.table.unwrap().frac);
        call.labels("BQ", mask);
    }),
    ("frames", |call| {
        let frames = curve::frames(&curves(call), &Default::default());
        call.result("GN2", frames.tangents);
        call.result("GN2", frames.normals);
        call.result("GN", frames.headings);
        call.result("GN", frames.curvatures);
    }),
    ("offset", |call| {
        let moved =
            curve::offset(&curves(call), call.coordinates("GN", -1.0, 1.0), &Default::default());
        call.result("GN2", moved.points());
    }),
    ("project", |call| {
        let place = curve::project(&paths(call), queries(call, "BQ2"), &Default::default());
        projected(call, place);
    }),
    ("project_near", |call| {
        let (paths, points, previous) =
            (paths(call), queries(call, "BQ2"), call.coordinates("BQ", 0.0, 7.0));
        projected(call, curve::project_near(&paths, points, previous, 3.0, &Default::default()));
    }),
    ("unproject", |call| {
        let (paths, along, across) =
            (paths(call), queries(call, "BQ"), call.coordinates("BQ", -1.0, 1.0));
        call.result("BQ2", curve::unproject(&paths, along, across, &Default::default()));
    }),
    ("progress", |call| {
        let gained = curve::progress(
            &paths(call),
            queries(call, "BQ"),
            call.coordinates("BQ", 0.0, 7.0),
            &Default::default(),
        );
        call.result("BQ", gained);
    }),
];

fn rings(call: &mut Call) -> Geometries {
    Geometries::new(call.coordinates("GN2", -4.0, 4.0), Kind::Ring)
        .with_counts(call.counts::<1>("G"))
}

fn tree(call: &mut Call) -> SegmentBvh {
    SegmentBvh::new(&rings(call))
}

fn nearest(call: &mut Call, bvh: &SegmentBvh) {
    let found =
        bvh::nearest(bvh, queries(call, "BQ2"), &NearestOptions::default().with_signed(true));
    call.result("BQ", found.distances);
    call.result("BQ2", found.points.unwrap());
    call.labels("BQ", found.segments);
}

fn hits<const D: usize, const N: usize>(
    call: &mut Call,
    [rays, normals]: [&'static str; 2],
    hits: Hits<D, N>,
) {
    call.result(rays, hits.distances);
    call.result(normals, hits.normals.unwrap());
    call.labels(rays, hits.segments);
}

/// Lines that lie clear of the rings, and the pairs of the two.
fn apart(call: &mut Call) -> (SegmentBvh, Pairs) {
    let lines = Geometries::new(call.coordinates("GM2", 4.5, 7.5), Kind::Line);
    (SegmentBvh::new(&lines), Pairs::new(call.index(), call.index()))
}

fn gaps(call: &mut Call, found: PairDistances) {
    call.result("B", found.distances);
    call.result("B2", found.left_points.unwrap());
    call.result("B2", found.right_points.unwrap());
    call.labels("B", found.left_segments);
}

pub const BVH: &[Op] = &[
    ("nearest", |call| {
        let bvh = tree(call).with_brute_force_up_to(0);
        nearest(call, &bvh);
    }),
    ("Geometries::multipart", |call| {
        let set = Geometries::multipart(call.coordinates("GPN2", -4.0, 4.0), Kind::Ring);
        let bvh = SegmentBvh::new(&set.with_counts(call.counts::<2>("GP")));
        nearest(call, &bvh);
    }),
    ("Geometries::ragged", |call| {
        let vertices: Tensor<3> = call.coordinates("GN2", -4.0, 4.0);
        let [rows, size, lanes] = vertices.dims();
        let parts =
            vec![[Part::new(Kind::Points, size / 3), Part::new(Kind::Ring, size - size / 3)]; rows];
        let flat = if rows * size == 0 {
            Tensor::zeros([0, lanes], &vertices.device())
        } else {
            vertices.flatten(0, 1)
        };
        let set = Geometries::ragged(flat, &parts);
        let bvh = SegmentBvh::new(&set).update(&set, call.mask("G"));
        nearest(call, &bvh);
    }),
    ("SegmentBvh::update", |call| {
        let bvh = tree(call).update(&rings(call), call.mask("G"));
        nearest(call, &bvh);
    }),
    ("SegmentBvh::refit", |call| {
        let bvh = tree(call).refit::<3>(call.coordinates("GN2", -4.0, 4.0));
        nearest(call, &bvh);
    }),
    ("ray_cast", |call| {
        let (bvh, origins, directions) =
            (tree(call), queries(call, "BQ2"), call.coordinates("BQ2", -1.0, 0.5));
        hits(call, ["BQ", "BQ2"], bvh::ray_cast(&bvh, origins, directions, &Default::default()));
    }),
    ("lidar", |call| {
        let (bvh, poses, angles) =
            (tree(call), queries(call, "BQ3"), call.coordinates("K", -3.0, 3.0));
        hits(call, ["BQK", "BQK2"], bvh::lidar(&bvh, poses, angles, &Default::default()));
    }),
    ("distance", |call| {
        let (left, (right, pairs)) = (tree(call), apart(call));
        gaps(call, bvh::distance(&left, &right, &pairs, &Default::default()));
    }),
    ("PairDistances::update", |call| {
        let (left, (right, pairs)) = (tree(call), apart(call));
        let old = bvh::distance(&right, &left, &pairs, &Default::default());
        let new = old.update(&left, &right, &pairs, call.mask("B"));
        gaps(call, new);
    }),
    ("self_intersects", |call| {
        let crossed = bvh::self_intersects(&tree(call));
        call.labels("G", crossed);
    }),
];

pub fn placement(call: &mut Call, axes: &'static str) -> (Tensor<2>, Tensor<2>) {
    (call.coordinates(axes, -0.5, 0.5), call.coordinates(axes, 0.75, 1.5))
}

fn grids(call: &mut Call) -> SdfGrid {
    let (values, (origin, spacing)) = (call.samples::<4>("GCHW"), placement(call, "G2"));
    SdfGrid::new(values, origin, spacing)
}

fn layout(call: &mut Call) -> GridLayout {
    let (origin, spacing) = placement(call, "G2");
    GridLayout::new([3, 4], origin, spacing)
}

fn roads(call: &mut Call) -> Region {
    Region::roads(&curves(call), call.coordinates("GN", 0.5, 1.0))
}

fn with_gradient(call: &mut Call, grid: &SdfGrid, [points, gradients]: [&'static str; 2]) {
    let options = SampleOptions::default().with_outside(Outside::Extend);
    let sampled = sdf::sample_with_gradient(grid, queries(call, points), &options);
    call.result("BQC", sampled.values);
    call.result(gradients, sampled.gradients);
}

pub const SDF: &[Op] = &[
    ("sample", |call| {
        let values = sdf::sample(&grids(call), queries(call, "BQ2"), &Default::default());
        call.result("BQC", values);
    }),
    ("sample_with_gradient", |call| {
        let (values, (origin, spacing)) = (call.samples::<5>("GCYHW"), placement(call, "G3"));
        with_gradient(call, &SdfGrid::new(values, origin, spacing), ["BQ3", "BQC3"]);
    }),
    ("SdfGrid::with_interpolation", |call| {
        let grid = grids(call).with_interpolation(Interpolation::Cubic);
        with_gradient(call, &grid, ["BQ2", "BQC2"]);
    }),
    ("bake", |call| {
        let grid = sdf::bake(&Region::polygons(&tree(call)), &layout(call));
        call.result("G134", grid.values::<4>());
    }),
    ("SdfGrid::update", |call| {
        let layout = layout(call);
        let grid = sdf::bake(&roads(call), &layout).update(&roads(call), &layout, call.mask("G"));
        call.result("G134", grid.values::<4>());
    }),
    ("distance_transform", |call| {
        let (mask, (origin, spacing)) = (call.mask::<4>("GCHW"), placement(call, "G2"));
        let grid = sdf::distance_transform(mask, origin, spacing, &Default::default());
        call.result("GCHW", grid.values::<4>());
    }),
    ("distance_transform_with_nearest", |call| {
        let (mask, (origin, spacing)) = (call.mask::<4>("GCHW"), placement(call, "G2"));
        let found =
            sdf::distance_transform_with_nearest(mask, origin, spacing, &Default::default());
        call.result("GCHW", found.grid.values::<4>());
        call.labels("GCHW", found.indices);
    }),
    ("contours", |call| {
        let (values, (origin, spacing)) = (call.samples::<4>("G1HW"), placement(call, "G2"));
        let found = sdf::contours(&SdfGrid::new(values, origin, spacing), 9, &Default::default());
        call.result("G92", found.geometries.vertices::<3>());
        call.labels("G9", found.geometries.successors().unwrap());
        call.labels("G", found.real_counts);
    }),
    ("surface", |call| {
        let (values, (origin, spacing)) = (call.samples::<5>("G1YHW"), placement(call, "G3"));
        let found =
            sdf::surface(&SdfGrid::new(values, origin, spacing), [9, 7], &Default::default());
        call.result("G93", found.meshes.vertices());
        call.labels("G73", found.meshes.faces());
        call.labels("G", found.real_face_counts);
    }),
];

fn images(call: &mut Call) -> Tensor<4> {
    call.samples("GCHW")
}

fn spline(order: u8, mode: Mode) -> SplineOptions {
    SplineOptions::default().with_order(order).with_mode(mode)
}

pub const NDIMAGE: &[Op] = &[
    ("map_coordinates", |call| {
        let values = ndimage::map_coordinates(
            images(call),
            queries::<3>(call, "B2Q"),
            &spline(1, Mode::Constant),
        );
        call.result("BCQ", values);
    }),
    ("warp", |call| {
        let warped =
            ndimage::warp(images(call), queries::<4>(call, "B2YQ"), &spline(0, Mode::GridWrap));
        call.result("BCYQ", warped);
    }),
    ("Spline::map_coordinates_with_gradient", |call| {
        let spline = Spline::<4>::new(call.samples("GPHW"), &spline(2, Mode::Mirror));
        let sampled = spline.map_coordinates_with_gradient(queries::<3>(call, "B2Q"));
        call.result("BPQ", sampled.values);
        call.result("BDQ", sampled.gradients);
    }),
    ("Spline::warp_with_gradient", |call| {
        let spline = Spline::<3>::new(call.samples("GCW"), &spline(3, Mode::GridConstant));
        let sampled = spline.warp_with_gradient(queries::<3>(call, "B1Q"));
        call.result("BCQ", sampled.values);
        call.result("BCQ", sampled.gradients);
    }),
    ("affine_transform", |call| {
        let (images, matrix) = (images(call), Affine::matrix(call.coordinates("B22", -1.0, 1.0)));
        let affine = matrix.with_offset(call.coordinates("B2", 0.0, 2.0)).with_index(call.index());
        call.result("BCHW", ndimage::affine_transform(images, affine, &spline(1, Mode::Reflect)));
    }),
    ("Affine::diagonal", |call| {
        let (images, affine) = (images(call), Affine::diagonal(call.coordinates("G2", 0.5, 1.0)));
        let moved = ndimage::affine_transform(
            images,
            affine.with_output_shape([6, 7]),
            &spline(2, Mode::Wrap),
        );
        call.result("GC67", moved);
    }),
    ("rotate", |call| {
        let rotation = Rotation::degrees(30.0).with_reshape(false);
        let turned = ndimage::rotate(images(call), rotation, &spline(1, Mode::Nearest));
        call.result("GCHW", turned);
    }),
    ("shift", |call| {
        let moved = ndimage::shift(images(call), [0.0, 0.75], &spline(2, Mode::Mirror));
        call.result("GCHW", moved);
    }),
    ("zoom", |call| {
        let zoomed = ndimage::zoom(images(call), Zoom::to([7, 4]), &spline(2, Mode::Mirror));
        call.result("GC74", zoomed);
    }),
    ("zoom_shift", |call| {
        let moved =
            ndimage::zoom_shift(images(call), Zoom::to([2, 6]), 0.5, &spline(1, Mode::Nearest));
        call.result("GC26", moved);
    }),
    ("distance_transform_edt", |call| {
        let options = ndimage::EdtOptions::default().with_return_indices(true);
        let found = ndimage::distance_transform_edt(call.mask::<4>("GPHW"), &options);
        call.labels("GPHW", found.distances);
        call.labels("GDHW", found.indices.unwrap());
    }),
    ("spline_filter", |call| {
        let coefficients = ndimage::spline_filter(images(call), &Default::default());
        call.result("GCHW", coefficients);
    }),
    ("spline_filter1d", |call| {
        let coefficients = ndimage::spline_filter1d(images(call), -1, &Default::default());
        call.result("GCHW", coefficients);
    }),
];

pub const FLAG: &[Op] = &[
    ("any_set", |call| {
        let any = flag::any_set(call.mask::<2>("GN"));
        call.labels("1", any);
    }),
    ("all_set", |call| {
        let all = flag::all_set(call.mask::<2>("GN"));
        call.labels("1", all);
    }),
    ("update", |call| {
        let new = flag::update::<3, _, _>(call.samples("GNC"), call.samples("GNC"), call.mask("G"));
        call.result("GNC", new);
    }),
    ("overwrite", |call| {
        let new = flag::overwrite::<2, _>(call.samples("GN"), call.samples("GN"));
        call.result("GN", new);
    }),
];
