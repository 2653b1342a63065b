//! Sizes at which an op takes another schedule, or one of several rounds.

use burn::prelude::*;
use burn_geometry::bvh::{self, Geometries, Kind, Part, SegmentBvh};
use burn_geometry::curve::{self, Curves};
use burn_geometry::ndimage::{self, SplineOptions};
use burn_geometry::sdf::{self, Outside, SampleOptions, SdfGrid};
use burn_geometry::{Queries, with_deterministic_gradients};

use crate::support::reference::{self, Point};
use crate::support::*;

#[test]
fn many_queries_give_what_they_do_in_small_calls() {
    for shape in [[2, 1, 7, 6, 5], [2, 2, 7, 6, 5], [2, 1, 23, 5, 2], [2, 1, 11, 2, 11]] {
        compare_with_small_calls(shape, &[0, 1], Outside::Clamp);
    }
    compare_with_small_calls([2, 1, 2, 19, 13], &[1, 7, 1], Outside::Extend);
}

fn compare_with_small_calls(shape: [usize; 5], index: &[i64], outside: Outside) {
    // The small calls are too small to fill a GPU, so their grids are not repacked.
    let (mut random, rows, queries, few) = (Random::new(90), index.len(), 140_002, 10_000);
    let values = random.tensor(shape, -1.0, 1.0).require_grad();
    let points = random.tensor([rows, queries, 3], -0.5, 6.5);
    let points = points.slice_fill(s![0, 5..7, 1], NAN).detach().require_grad();
    let weights = random.tensor([rows, queries, shape[1]], -1.0, 1.0);
    let spacing = [4, 3, 2].map(|axis| 6.0 / (shape[axis] - 1) as f64);
    let grid = SdfGrid::new(values.clone(), floats(&[0.0; 3], [1, 3]), floats(&spacing, [1, 3]));
    let options = SampleOptions::default().with_outside(outside);
    let results = |size: usize| {
        let parts = points.clone().split(size, 1).into_iter().map(|points| {
            let points = Queries::from(points).with_index(ints(index));
            let sampled = sdf::sample_with_gradient(&grid, points, &options);
            sampled.values + sampled.gradients.square().sum_dim(3).squeeze_dim(3)
        });
        let mixed = Tensor::cat(parts.collect(), 1);
        let gradients = (mixed.clone() * weights.clone()).sum().backward();
        [
            read(&mixed),
            read(&values.grad(&gradients).unwrap()),
            read(&points.grad(&gradients).unwrap()),
        ]
    };
    let expected = results(few);
    for actual in [results(queries), with_deterministic_gradients(|| results(queries))] {
        for (actual, expected) in actual.iter().zip(&expected) {
            assert_close(actual, expected, 1e-5 * largest(expected));
        }
    }
}

#[test]
fn a_large_warp_reaches_every_pixel() {
    let (height, width) = (1201, 1003);
    let ramp = |y: f64, x: f64| 3.0 * y - x;
    let pixels =
        || (0..height * width).map(|pixel| ((pixel / width) as f64, (pixel % width) as f64));
    let image =
        floats(&pixels().map(|(y, x)| ramp(y, x)).collect::<Vec<_>>(), [1, 1, height, width]);
    let shift = floats(&[-0.25, -0.5], [1, 2, 1, 1]).expand([1, 2, height, width]);
    let expected = pixels().map(|(y, x)| if y * x > 0.0 { ramp(y - 0.25, x - 0.5) } else { 0.0 });
    let warped = ndimage::warp(image, shift, &SplineOptions::default().with_order(1));
    assert_values(&warped, &expected.collect::<Vec<_>>(), 1e-3);
}

/// Interpolation at order 1 keeps a ramp, and no band of lines divides these shapes.
#[test]
fn a_large_map_of_a_ramp_is_right_inside_and_outside() {
    fn check<const D: usize>(shape: [usize; D]) {
        let (mut random, rank, count) =
            (Random::new(94), D - 2, shape[2..].iter().product::<usize>());
        let node = |point: usize, axis: usize| {
            (point / shape[axis + 3..].iter().product::<usize>() % shape[axis + 2]) as f64
        };
        let ramp = |plane: usize, along: &dyn Fn(usize) -> f64| {
            (0..rank).map(|axis| (plane + axis + 1) as f64 * along(axis)).sum::<f64>()
        };
        let elements = 0..shape[0] * shape[1] * count;
        let image = elements.clone().map(|at| ramp(at / count, &|axis| node(at % count, axis)));
        // Quarters are exact, and some land on the first or the last node.
        let place = |at: usize| match at % 10_007 {
            0 => f64::NAN,
            _ => node(at % count, at / count % rank) + random.below(9) as f64 / 4.0 - 1.0,
        };
        let places: Vec<_> = (0..shape[0] * rank * count).map(place).collect();
        let expected = elements.map(|at| {
            let along =
                |axis: usize| places[(at / count / shape[1] * rank + axis) * count + at % count];
            let is_outside =
                |axis: usize| along(axis) < 0.0 || along(axis) > shape[axis + 2] as f64 - 1.0;
            let value = ramp(at / count, &along);
            if (0..rank).any(is_outside) && !value.is_nan() { 0.0 } else { value }
        });
        let mut sides = shape;
        sides[1] = rank;
        let (image, options) =
            (floats(&image.collect::<Vec<_>>(), shape), SplineOptions::default().with_order(1));
        let mapped = ndimage::map_coordinates(image, floats(&places, sides), &options);
        assert_values(&mapped, &expected.collect::<Vec<_>>(), 0.0);
    }
    check([2, 3, 515, 521]);
    check([1, 1, 101, 103, 102]);
}

/// With its points in one line, a warp takes no tiles.
#[test]
fn tiles_give_a_warp_the_gradient_that_its_points_do() {
    fn check<const D: usize>(shape: [usize; D], options: SplineOptions) {
        let (mut random, rank) = (Random::new(93), D - 2);
        let (count, mut sides) = (shape[2..].iter().product::<usize>(), shape);
        sides[1] = rank;
        let images = random.tensor(shape, -1.0, 1.0).require_grad();
        let place = |element: usize| {
            let (axis, point) = (element / count % rank, element % count);
            let index = point / shape[axis + 3..].iter().product::<usize>() % shape[axis + 2];
            // A few points stray, so that their tiles' taps are too far apart.
            if point % 9001 == 0 { 3.3 } else { index as f64 + random.number(-1.0, 1.0) }
        };
        let places: Vec<_> = (0..shape[0] * rank * count).map(place).collect();
        let coordinates = floats(&places, sides);
        // Faint gradients lie right beside strong ones, and must keep their digits.
        let weight = |element: usize| {
            random.number(1.0, 2.0) * [1.0, 1e-4, 1e-12, 0.0, 1e20][element % shape[D - 1] / 13 % 5]
        };
        let weights: Vec<_> = (0..shape[0] * shape[1] * count).map(weight).collect();
        let by_images = |coordinates: Tensor<D>| {
            let warped = ndimage::map_coordinates(images.clone(), coordinates, &options);
            gradient((warped.clone() * floats(&weights, warped.dims())).sum(), &images)
        };
        let mut in_a_line = [1; D];
        (in_a_line[0], in_a_line[1], in_a_line[D - 1]) = (shape[0], rank, count);
        let expected =
            with_deterministic_gradients(|| by_images(coordinates.clone().reshape(in_a_line)));
        let misses = |actual: &[f64], share: f64| {
            let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= share * b;
            actual.iter().zip(&expected).filter(|&pair| !is_close(pair)).count()
        };
        let actual = by_images(coordinates.clone());
        assert!(misses(&actual, 1e-3) < count / 1000);
        assert_close(&actual, &expected, 1e-6 * largest(&expected));
        // This mode also keeps the digits of an element that only the tails of strong points reach.
        let repeatable = || with_deterministic_gradients(|| by_images(coordinates.clone()));
        assert_eq!(misses(&repeatable(), 1e-6), 0);
        assert_eq!(repeatable(), repeatable());
    }
    let options = SplineOptions::default().with_prefilter(false);
    check([2, 3, 181, 190], options.clone().with_order(1));
    check([1, 1, 261, 255], options.clone().with_order(3).with_mode(ndimage::Mode::Mirror));
    check([1, 1, 35, 31, 62], options.with_order(1));
}

#[test]
fn a_transform_is_exact_across_words_and_rounds() {
    let (mut random, spacing) = (Random::new(91), [0.7, 1.0, 1.9]);
    for ([nz, ny, nx], is_inverted) in
        [([2, 300, 70], false), ([65, 17, 33], true), ([1, 5, 200], false)]
    {
        let nodes = nz * ny * nx;
        let sites: Vec<usize> = (0..12).map(|_| random.below(nodes)).collect();
        let position = |node: usize| {
            [
                (node % nx) as f64 * spacing[0],
                (node / nx % ny) as f64 * spacing[1],
                (node / nx / ny) as f64 * spacing[2],
            ]
        };
        let nearest = |node: usize, others: &mut dyn Iterator<Item = usize>| {
            others
                .map(|other| reference::distance(&position(node), &position(other)))
                .fold(INF, f64::min)
        };
        let distance = |node: usize| match sites.contains(&node) {
            true => -nearest(node, &mut (0..nodes).filter(|other| !sites.contains(other))),
            false => nearest(node, &mut sites.iter().copied()),
        };
        let expected: Vec<f64> =
            (0..nodes).map(|node| distance(node) * if is_inverted { -1.0 } else { 1.0 }).collect();

        let mask: Vec<bool> = (0..nodes).map(|node| sites.contains(&node) != is_inverted).collect();
        let (mask, steps) =
            (bools(&mask).reshape([1, 1, nz, ny, nx]), floats(&spacing, [1, 3]).require_grad());
        let distances =
            sdf::distance_transform(mask, steps.zeros_like(), steps.clone(), &Default::default())
                .values::<5>();
        for (actual, &expected) in read(&distances).into_iter().zip(&expected) {
            assert_close(&[actual], &[expected], 1e-6 * expected.abs());
        }
        // Distances grow in proportion when all spacings do.
        let growth =
            gradient(distances.sum(), &steps).iter().zip(spacing).map(|(by, step)| by * step).sum();
        let total: f64 = expected.iter().sum();
        assert_close(&[growth], &[total], 1e-4 * total.abs());
    }
}

#[test]
fn rays_find_the_first_hit_in_ragged_soups_of_any_size() {
    let mut random = Random::new(92);
    let soups = [3, 4, 17, 33, 250, 1024, 2500].map(|count| {
        let segment = |_| {
            let start = random.points(1, -10.0, 10.0)[0];
            [start, start.map(|x| random.number(x - 0.6, x + 0.6))]
        };
        (0..count).map(segment).collect::<Vec<[Point; 2]>>()
    });
    let vertices = soups.concat();
    let set = Geometries::ragged(
        floats(vertices.as_flattened().as_flattened(), [2 * vertices.len(), 2]),
        &soups.each_ref().map(|soup| [Part::new(Kind::Segments, 2 * soup.len())]),
    );
    let [origins, directions] = [10.0, 1.0].map(|reach| random.points(7 * 100, -reach, reach));
    let [starts, ways] =
        [&origins, &directions].map(|points| floats(points.as_flattened(), [7, 100, 2]));
    let hits = bvh::ray_cast(&SegmentBvh::new(&set), starts, ways, &Default::default());
    let first_hit = |ray: usize| {
        let ([x, y], [dx, dy]) = (origins[ray], directions[ray]);
        let reach = 40.0 / dx.hypot(dy);
        let beam = [[x, y], [x + reach * dx, y + reach * dy]];
        let meetings =
            soups[ray / 100].iter().filter_map(|&segment| reference::meeting(beam, segment));
        let hits = meetings.filter(|shares| shares.iter().all(|share| (0.0..=1.0).contains(share)));
        hits.map(|[along, _]| 40.0 * along).fold(INF, f64::min)
    };
    assert_values(&hits.distances, &(0..700).map(first_hit).collect::<Vec<_>>(), 1e-3);
}

#[test]
fn many_poses_see_what_they_do_in_small_calls() {
    let mut random = Random::new(93);
    let walls =
        SegmentBvh::new(&Geometries::new(row(&random.star(150, [0.0; 2], 9.0)), Kind::Loop));
    let mut poses = random.numbers(2 * 9001 * 3, -5.0, 5.0);
    poses[5..8].copy_from_slice(&[NAN, 1e30, INF]);
    let (poses, angles) = (floats(&poses, [2, 9001, 3]), random.tensor([9], -3.0, 3.0));
    let [whole, parts] = [9001, 1000].map(|size| {
        let scan = |poses| bvh::lidar(&walls, poses, angles.clone(), &Default::default()).distances;
        read(&Tensor::cat(poses.clone().split(size, 1).into_iter().map(scan).collect(), 1))
    });
    assert_close(&whole, &parts, 1e-5);
}

#[test]
fn a_gradient_by_a_large_grid_is_the_sum_of_those_of_small_calls() {
    let mut random = Random::new(94);
    let (values, points) = (
        random.tensor([1, 1, 61, 30, 20], -1.0, 1.0).require_grad(),
        random.tensor([3, 3000, 3], -1.0, 61.0),
    );
    let [whole, parts] = [3000, 1000].map(|size| {
        let grid = SdfGrid::new(
            values.clone(),
            floats(&[0.0; 3], [1, 3]),
            floats(&[3.0, 2.0, 1.0], [1, 3]),
        );
        let sample = |points| sdf::sample(&grid, points, &Default::default());
        gradient(
            Tensor::cat(points.clone().split(size, 1).into_iter().map(sample).collect(), 1)
                .square()
                .sum(),
            &values,
        )
    });
    assert_close(&whole, &parts, 1e-5 * largest(&parts));
}

/// With room for thousands of points, each row has a cube or more to itself.
#[test]
fn short_rows_that_share_a_cube_do_not_disturb_each_other() {
    const ROWS: usize = 37;
    let mut random = Random::new(95);
    for size in [23, 79, 159] {
        let mut points: Vec<_> = (0..ROWS).map(|_| random.star(size, [0.0; 2], 5.0)).collect();
        (points[1][4], points[10][0], points[36][2]) = ([NAN, 0.0], [0.0, INF], [NAN; 2]);
        points[18].fill([NAN; 2]);
        let counts =
            ints(&(0..ROWS).map(|row| (size - row * 7 % (size + 1)) as i64).collect::<Vec<_>>());
        let active = bools(&(0..ROWS).map(|row| row % 5 != 2).collect::<Vec<_>>());
        let (old, weights) =
            (random.tensor([ROWS, 3, 2], -1.0, 1.0), random.tensor([ROWS, 11, 2], -1.0, 1.0));
        let [short, long] = [size, 2400].map(|capacity| {
            points.iter_mut().for_each(|row| row.resize(capacity, [0.0; 2]));
            let leaf = floats(points.concat().as_flattened(), [ROWS, capacity, 2]).require_grad();
            let result = curve::arc_resample(&Curves::closed(old.clone()), 11, &Default::default())
                .update(&Curves::closed(leaf.clone()).with_counts(counts.clone()), active.clone());
            let loss = (result.points.clone() * weights.clone()).sum() + result.lengths.sum();
            [read(&result.points), read(&leaf.grad(&loss.backward()).unwrap().narrow(1, 0, size))]
        });
        assert_close(&short[0], &long[0], 1e-4);
        assert_close(&short[1], &long[1], 1e-3 * largest(&long[1]));
    }
}

#[test]
fn a_limit_on_units_need_not_be_a_power_of_two() {
    if is_on_cpu() || device_name() == "remote" {
        return skip("a limit on units: the kernels do not run on a GPU of this process");
    }
    let narrow = [("BURN_GEOMETRY_KERNELS", "narrow")];
    if !is_alone_with("schedules::a_limit_on_units_need_not_be_a_power_of_two", &narrow) {
        return;
    }
    for len in [200, 700, 5000] {
        let points = Random::new(95).points(len, -1.0, 1.0);
        let curves = Curves::open(row(&points));
        let arcs =
            reference::arcs(&points.iter().map(|point| &point[..]).collect::<Vec<_>>(), false);
        let tolerance = 1e-6 * arcs[len - 1];
        assert_values(
            &curve::arc_length(&curves, &Default::default()).cumulative,
            &arcs,
            tolerance,
        );
        assert_values(
            &curve::arc_resample(&curves, 9, &Default::default()).lengths,
            &arcs[len - 1..],
            tolerance,
        );
    }
    let flat = ndimage::spline_filter(floats(&[2.0; 300], [1, 1, 300]), &Default::default());
    assert_values(&flat, &[2.0; 300], 1e-5);
    rays_find_the_first_hit_in_ragged_soups_of_any_size();
}
