//! Finite differences of every differentiable result, by every float input.

use burn::prelude::*;
use burn_geometry::Queries;
use burn_geometry::bvh::{
    self, Geometries, Kind, NearestOptions, Pairs, Part, RayOptions, SegmentBvh,
};
use burn_geometry::curve::{
    self, Curves, InterpolateOptions, Policy, ReferencePaths, ResampleOptions,
};
use burn_geometry::sdf::{self, GridLayout, Outside, Region, SampleOptions, SdfGrid};

use crate::support::finite_differences::{check_gradients, flat};
use crate::support::*;

fn ints_beside(tensor: &Tensor<1>, values: &[i32]) -> Tensor<1, Int> {
    Tensor::from_ints(values, &tensor.device())
}

/// Two rows of seven slots, the second with five points.
fn ragged(points: &Tensor<1>, closed: bool) -> Curves {
    let shaped = points.clone().reshape([2, 7, -1]);
    let curves = if closed { Curves::closed(shaped) } else { Curves::open(shaped) };
    curves.with_counts(ints_beside(points, &[7, 5]))
}

/// Each way to be closed and each dimension, with points for [`ragged`].
fn shapes(random: &mut Random) -> [(bool, Vec<f64>); 2] {
    [(true, random.numbers(28, -2.0, 2.0)), (false, random.numbers(42, -2.0, 2.0))]
}

#[test]
fn arc_length() {
    for (closed, points) in shapes(&mut Random::new(30)) {
        check_gradients(&[points], |inputs| {
            let measured = curve::arc_length(&ragged(&inputs[0], closed), &Default::default());
            vec![flat(measured.cumulative), measured.lengths]
        });
    }
}

#[test]
fn resampling_and_carrying() {
    let mut random = Random::new(31);
    let options = ResampleOptions::default().with_table(true);
    for (closed, points) in shapes(&mut random) {
        for (rule, policy) in
            [Policy::Linear, Policy::Angle, Policy::Nearest].into_iter().enumerate()
        {
            check_gradients(&[points.clone(), random.numbers(28, -3.0, 3.0)], |inputs| {
                let curves = ragged(&inputs[0], closed);
                let result = match rule {
                    0 => curve::arc_resample(&curves, 11, &options),
                    1 => curve::resample_uniform(&curves, &options),
                    _ => curve::resample_constant_spacing(&curves, 1.3, 10, &options),
                };
                let carried = curve::resample_channels(
                    inputs[1].clone().reshape([2, 7, 2]),
                    &result.table.unwrap(),
                    policy,
                );
                vec![flat(result.points), result.lengths, flat(carried)]
            });
        }
    }
}

#[test]
fn interpolation() {
    let mut random = Random::new(32);
    for (closed, points) in shapes(&mut random) {
        check_gradients(&[points, random.numbers(24, -8.0, 25.0)], |inputs| {
            let queries = Queries::new(inputs[1].clone().reshape([4, 6]))
                .with_index(ints_beside(&inputs[1], &[1, 0, 1, 9]));
            let found = curve::interpolate(
                &ragged(&inputs[0], closed),
                queries,
                &InterpolateOptions::default().with_table(true),
            );
            vec![
                flat(found.points),
                flat(found.tangents.unwrap()),
                found.lengths,
                flat(found.table.unwrap().frac),
            ]
        });
    }
}

#[test]
fn frames_and_offsets() {
    let mut random = Random::new(33);
    for (closed, points) in shapes(&mut random) {
        check_gradients(&[points, random.numbers(14, -1.0, 1.0)], |inputs| {
            let curves = ragged(&inputs[0], closed);
            let frames = curve::frames(&curves, &Default::default());
            let offset =
                curve::offset(&curves, inputs[1].clone().reshape([2, 7]), &Default::default());
            vec![
                flat(frames.tangents),
                flat(frames.normals),
                flat(frames.headings),
                flat(frames.curvatures),
                flat(offset.points()),
            ]
        });
    }
}

#[test]
fn updates_reach_old_and_new_rows() {
    let mut random = Random::new(34);
    check_gradients(&[random.numbers(28, -2.0, 2.0), random.numbers(28, -2.0, 2.0)], |inputs| {
        let (old, new) = (ragged(&inputs[0], true), ragged(&inputs[1], true));
        let active = ints_beside(&inputs[0], &[0, 1]);
        let resampled =
            curve::arc_resample(&old, 6, &Default::default()).update(&new, active.clone());
        let set = |vertices: &Tensor<1>| {
            Geometries::ragged(
                vertices.clone().reshape([14, 2]),
                &[[Part::new(Kind::Line, 9)], [Part::new(Kind::Loop, 5)]],
            )
        };
        let bvh = SegmentBvh::new(&set(&inputs[0])).update(&set(&inputs[1]), active);
        let found = bvh::nearest(&bvh, resampled.points.clone() + 0.3, &Default::default());
        vec![flat(resampled.points), resampled.lengths, flat(found.distances)]
    });
}

#[test]
fn nearest() {
    let mut random = Random::new(35);
    let rings = [random.star(9, [0.0; 2], 3.0), random.star(9, [1.0, 0.0], 2.0)].concat();
    check_gradients(&[rings.as_flattened().to_vec(), random.numbers(60, -3.0, 3.0)], |inputs| {
        let bvh =
            SegmentBvh::new(&Geometries::new(inputs[0].clone().reshape([2, 9, 2]), Kind::Ring));
        let queries = Queries::new(inputs[1].clone().reshape([3, 10, 2]))
            .with_index(ints_beside(&inputs[1], &[1, 1, 0]));
        let found = bvh::nearest(&bvh, queries, &NearestOptions::default().with_signed(true));
        vec![flat(found.distances), flat(found.points.unwrap())]
    });
}

#[test]
fn grid_sampling() {
    let mut random = Random::new(36);
    for (dimensions, outside) in
        [(2, Outside::Clamp), (2, Outside::Extend), (3, Outside::Clamp), (3, Outside::Extend)]
    {
        let values = random.numbers(2 * 2 * 12, -1.0, 1.0);
        let (origin, spacing) =
            (random.numbers(2 * dimensions, -0.3, 0.3), random.numbers(dimensions, 0.7, 1.3));
        check_gradients(
            &[values, origin, spacing, random.numbers(24 * dimensions, -0.8, 2.5)],
            |inputs| {
                let (origin, spacing) =
                    (inputs[1].clone().reshape([2, -1]), inputs[2].clone().reshape([1, -1]));
                let grid = match dimensions {
                    2 => SdfGrid::new(inputs[0].clone().reshape([2, 2, 4, 3]), origin, spacing),
                    _ => SdfGrid::new(inputs[0].clone().reshape([2, 2, 2, 2, 3]), origin, spacing),
                };
                let options = SampleOptions::default().with_outside(outside);
                let sampled = sdf::sample_with_gradient(
                    &grid,
                    inputs[3].clone().reshape([2, 12, -1]),
                    &options,
                );
                vec![flat(sampled.values), flat(sampled.gradients)]
            },
        );
    }
}

#[test]
fn grid_values_alone() {
    let mut random = Random::new(39);
    for outside in [Outside::Clamp, Outside::Extend] {
        check_gradients(
            &[random.numbers(12, -1.0, 1.0), random.numbers(36, -0.8, 2.5)],
            |inputs| {
                let origin =
                    inputs[1].clone().detach().narrow(0, 0, 3).zeros_like().unsqueeze::<2>();
                let grid = SdfGrid::new(
                    inputs[0].clone().reshape([1, 1, 2, 2, 3]),
                    origin.clone(),
                    origin + 0.9,
                );
                let options = SampleOptions::default().with_outside(outside);
                vec![flat(sdf::sample(&grid, inputs[1].clone().reshape([2, 6, 3]), &options))]
            },
        );
    }
}

#[test]
fn baking() {
    let mut random = Random::new(37);
    let rings = [random.star(7, [0.0; 2], 3.0), random.star(7, [1.0, 0.0], 2.0)].concat();
    let inputs = [
        rings.as_flattened().to_vec(),
        random.numbers(14, 0.5, 1.5),
        random.numbers(4, -3.0, -2.0),
        vec![1.1, 1.3],
    ];
    check_gradients(&inputs, |inputs| {
        let vertices = inputs[0].clone().reshape([2, 7, 2]);
        let layout = GridLayout::new(
            [4, 5],
            inputs[2].clone().reshape([2, 2]),
            inputs[3].clone().reshape([1, 2]),
        );
        let roads =
            Region::roads(&Curves::open(vertices.clone()), inputs[1].clone().reshape([2, 7]));
        let polygons = Region::polygons(&SegmentBvh::new(&Geometries::new(vertices, Kind::Ring)));
        let mixed =
            sdf::bake(&polygons, &layout).update(&roads, &layout, ints_beside(&inputs[0], &[0, 1]));
        vec![
            flat(sdf::bake(&roads, &layout).values::<4>()),
            flat(mixed.values::<4>()),
            flat(mixed.spacing()),
        ]
    });
}

#[test]
fn checkpointing_and_untracked_inputs_change_nothing() {
    let points = Random::new(38).numbers(20, -1.0, 1.0);
    let [plain, checkpointed] = [device(), device().gradient_checkpointing()].map(|device| {
        let source = Tensor::<3>::from_data(TensorData::new(points.clone(), [1, 10, 2]), &device)
            .require_grad();
        let resampled =
            curve::arc_resample(&Curves::closed(source.clone().exp()), 7, &Default::default());
        let widths = Tensor::ones([1, 7], &device.without_autodiff());
        let offset = curve::offset(&resampled.curves(), widths, &Default::default());
        gradient(offset.points().sin().square().sum(), &source)
    });
    assert!(largest(&plain) > 0.1);
    assert_close(&checkpointed, &plain, 1e-5);
}

#[test]
fn pair_distances() {
    let mut random = Random::new(41);
    let shapes = |random: &mut Random, centres: [[f64; 2]; 3]| {
        centres.map(|centre| random.star(6, centre, 1.5)).concat().concat()
    };
    let inputs = [
        shapes(&mut random, [[0.0, 0.0], [5.0, 1.0], [1.0, 6.0]]),
        shapes(&mut random, [[0.3, 0.0], [-4.0, 3.0], [4.0, -4.0]]),
    ];
    check_gradients(&inputs, |inputs| {
        let [left, right] = [0, 1].map(|side| {
            SegmentBvh::new(&Geometries::new(inputs[side].clone().reshape([3, 6, 2]), Kind::Ring))
        });
        let pairs = Pairs::new(
            ints_beside(&inputs[0], &[0, 0, 0, 1, 1, 1, 2, 2, 2]),
            ints_beside(&inputs[0], &[0, 1, 2, 0, 1, 2, 0, 1, 2]),
        );
        let active = ints_beside(&inputs[0], &[1, 1, 0, 1, 1, 0, 1, 1, 1]);
        let found = bvh::distance(&left, &left, &pairs, &Default::default())
            .update(&left, &right, &pairs, active);
        vec![found.distances, flat(found.left_points.unwrap()), flat(found.right_points.unwrap())]
    });
}

#[test]
fn rays_and_lidar() {
    let mut random = Random::new(42);
    let ring = random.star(9, [0.0; 2], 6.0).concat();
    check_gradients(
        &[
            ring,
            random.numbers(18, -1.5, 1.5),
            random.numbers(12, -2.0, 2.0),
            random.numbers(5, -3.0, 3.0),
        ],
        |inputs| {
            let bvh =
                SegmentBvh::new(&Geometries::new(inputs[0].clone().reshape([1, 9, 2]), Kind::Loop));
            let (poses, options) =
                (inputs[1].clone().reshape([2, 3, 3]), RayOptions::default().with_range(4.5));
            let rays = bvh::ray_cast(
                &bvh,
                poses.clone().narrow(2, 0, 2),
                inputs[2].clone().reshape([2, 3, 2]),
                &options,
            );
            let fans = bvh::lidar(&bvh, poses, inputs[3].clone(), &options);
            vec![
                flat(rays.distances),
                flat(rays.normals.unwrap()),
                flat(fans.distances),
                flat(fans.normals.unwrap()),
            ]
        },
    );
}

#[test]
fn frenet_coordinates() {
    let mut random = Random::new(43);
    for closed in [true, false] {
        let curves =
            [random.star(7, [0.0; 2], 3.0), random.star(7, [0.0; 2], 3.0)].concat().concat();
        check_gradients(
            &[
                curves,
                random.numbers(32, -3.0, 3.0),
                random.numbers(16, -5.0, 20.0),
                random.numbers(16, -1.0, 1.0),
            ],
            |inputs| {
                let paths = ReferencePaths::new(&ragged(&inputs[0], closed));
                let (points, options) = (inputs[1].clone().reshape([2, 8, 2]), Default::default());
                let [along, across] = [2, 3].map(|input| inputs[input].clone().reshape([2, 8]));
                let found = curve::project(&paths, points.clone(), &options);
                let near = curve::project_near(&paths, points, along.clone(), 2.0, &options);
                let progress =
                    curve::progress(&paths, along.clone(), across.clone(), &Default::default());
                let back = curve::unproject(&paths, along, across, &options);
                let scalars =
                    [found.arc_lengths, found.offsets, near.arc_lengths, near.offsets, progress]
                        .map(flat);
                [&scalars[..], &[found.points, found.tangents, back].map(flat)].concat()
            },
        );
    }
}

#[test]
fn distance_transforms() {
    let mut random = Random::new(44);
    let mask: Vec<i32> = (0..120).map(|_| i32::from(random.below(6) == 0)).collect();
    check_gradients(&[random.numbers(6, 0.5, 1.5)], |inputs| {
        let (mask, spacing) = (ints_beside(&inputs[0], &mask), inputs[0].clone().reshape([2, 3]));
        let flat_spacing = spacing.clone().narrow(0, 0, 1).narrow(1, 0, 2);
        let solid = sdf::distance_transform(
            mask.clone().reshape([2, 1, 3, 4, 5]),
            spacing.clone(),
            spacing,
            &Default::default(),
        );
        let unsigned = sdf::TransformOptions::default().with_signed(false);
        let plane = sdf::distance_transform(
            mask.reshape([2, 2, 6, 5]),
            flat_spacing.clone(),
            flat_spacing,
            &unsigned,
        );
        vec![flat(solid.values::<5>()), flat(plane.values::<4>())]
    });
}
