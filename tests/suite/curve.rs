use std::f64::consts::{PI, TAU};

use burn::prelude::*;
use burn::tensor::DType;
use burn_geometry::curve::{
    self, Curves, FrameOptions, InterpolateOptions, Policy, ResampleOptions, Resampled, Table,
};
use burn_geometry::{Padding, Queries};

use crate::support::*;

fn with_table() -> ResampleOptions {
    ResampleOptions::default().with_table(true)
}

fn curves(points: Tensor<3>, closed: bool) -> Curves {
    if closed { Curves::closed(points) } else { Curves::open(points) }
}

/// Sizes on both sides of each change of schedule on a GPU.
const SIZES: [usize; 7] = [2, 79, 80, 320, 2303, 2304, 5000];

#[test]
fn resampling_matches_a_reference_on_ragged_rows_with_holes() {
    let mut random = Random::new(2);
    for (index, capacity) in SIZES.into_iter().enumerate() {
        let (closed, dimensions, num) = (index % 2 == 0, 2 + index / 2 % 2, 2 + random.below(300));
        let counts = [capacity as i64 + 5, 1 + random.below(capacity) as i64, capacity as i64, -3];
        let mut values = random.numbers(4 * capacity * dimensions, -5.0, 5.0);
        for _ in 0..capacity / 3 {
            values[capacity * dimensions + random.below(2 * capacity * dimensions)] =
                [NAN, INF][random.below(2)];
        }
        let source =
            curves(floats(&values, [4, capacity, dimensions]), closed).with_counts(ints(&counts));
        let result = curve::arc_resample(&source, num, &with_table());
        let (points, real_counts, lengths) =
            (read(&result.points), read(&result.real_counts), read(&result.lengths));

        for (row, values) in values.chunks(capacity * dimensions).enumerate() {
            let counted = values.chunks(dimensions).take(counts[row].max(0) as usize);
            let kept: Vec<&[f64]> =
                counted.filter(|point| point.iter().all(|x| x.is_finite())).collect();
            let arcs = reference::arcs(&kept, closed);
            let length = arcs[arcs.len() - 1];
            let step = length / if closed { num } else { num - 1 } as f64;
            let sample = |slot| match kept.len() {
                0 | 1 => vec![NAN; dimensions],
                _ => reference::point_at(&kept, &arcs, slot as f64 * step),
            };
            let expected: Vec<f64> = (0..num).flat_map(sample).collect();
            assert_close(
                &points[row * num * dimensions..][..num * dimensions],
                &expected,
                1e-6 * (length + 5.0),
            );
            assert_close(&[lengths[row]], &[length], 1e-6 * length);
            assert_eq!(real_counts[row], kept.len() as f64);
        }
        let carried =
            curve::resample_channels(source.points(), &result.table.unwrap(), Policy::Linear);
        assert_eq!(bits(&carried), bits(&result.points));
    }
}

/// Padding changes which schedule a GPU takes, and must change nothing else.
#[test]
fn gradients_do_not_depend_on_the_room_in_a_row() {
    let mut random = Random::new(3);
    for (size, closed) in [(60, true), (200, false), (700, true)] {
        let mut points = random.star(size, [0.0; 2], 10.0);
        points[7] = [NAN, 0.0];
        let weights = random.tensor([1, 150, 2], -1.0, 1.0);
        let [short, long] = [size, 4000].map(|capacity| {
            let mut padded = points.clone();
            padded.resize(capacity, [NAN; 2]);
            let padded = row(&padded).require_grad();
            let result =
                curve::arc_resample(&curves(padded.clone(), closed), 150, &Default::default());
            gradient((result.points * weights.clone()).sum() + result.lengths, &padded)
        });
        assert_close(&long[..2 * size], &short, 1e-3 * largest(&short));
        assert!(long[2 * size..].iter().all(|&gradient| gradient == 0.0));
    }
}

#[test]
fn a_million_points_are_measured_to_a_millionth() {
    let size = 1_000_000;
    let mut random = Random::new(4);
    // Equal steps make rounding errors pile up, and repeated points must stay level.
    let zigzag = (0..size).map(|index| [f64::from(index as f32 % 2.0 * 0.1), 0.0]);
    let mut points: Vec<[f64; 2]> = zigzag.chain(random.points(size, -1.0, 1.0)).collect();
    let repeated: Vec<usize> = (1..size).step_by(96).collect();
    repeated.iter().for_each(|&index| points[size + index] = points[size + index - 1]);
    let source = Curves::closed(floats(points.as_flattened(), [2, size, 2]));
    let measured = curve::arc_length(&source, &Default::default());
    let (cumulative, lengths) = (read(&measured.cumulative), read(&measured.lengths));
    let resampled = read(&curve::arc_resample(&source, 64, &Default::default()).points);

    for (row, points) in points.chunks(size).enumerate() {
        let points: Vec<&[f64]> = points.iter().map(|point| &point[..]).collect();
        let (arcs, cumulative) =
            (reference::arcs(&points, true), &cumulative[row * size..][..size]);
        let tolerance = 1e-6 * arcs[size];
        assert_close(&[lengths[row]], &[arcs[size]], tolerance);
        assert_close(cumulative, &arcs[..size], tolerance);
        assert!(cumulative.is_sorted());
        let expected: Vec<f64> = (0..64)
            .flat_map(|slot| reference::point_at(&points, &arcs, slot as f64 / 64.0 * arcs[size]))
            .collect();
        assert_close(&resampled[row * 128..][..128], &expected, tolerance);
    }
    assert!(repeated.iter().all(|&index| cumulative[size + index] == cumulative[size + index - 1]));
}

#[test]
fn open_curves_keep_both_ends_exactly() {
    let points = Random::new(5).points(50, -1.0, 1.0);
    let source = Curves::open(row(&points));
    for result in [
        curve::arc_resample(&source, 37, &with_table()),
        curve::resample_uniform(&source, &with_table()),
    ] {
        let samples = read(&result.points);
        assert_eq!([&samples[..2], &samples[samples.len() - 2..]], [points[0], points[49]]);
    }
    let two = Curves::open(row(&[[0.0, 0.0], [1.0, 0.0]]));
    let many = curve::arc_resample(&two, 4097, &Default::default()).points.narrow(2, 0, 1);
    assert_values(&many, &(0..4097).map(|slot| f64::from(slot) / 4096.0).collect::<Vec<_>>(), 1e-7);
}

#[test]
fn constant_spacing_reaches_an_open_end_and_reports_truncation() {
    let source = Curves::open(floats(
        &[0.0, 0.0, 4.0, 0.0, 0.0, 0.0, 6.0, 0.0, 1.0, 1.0, 1.0, 1.0],
        [3, 2, 2],
    ));
    let result = curve::resample_constant_spacing(
        &source,
        2.0,
        3,
        &with_table().with_padding(Padding::Zero),
    );
    assert_values(&result.counts, &[3.0, 3.0, 0.0], 0.0);
    assert_values(&result.truncated, &[0.0, 1.0, 0.0], 0.0);
    assert_values(&result.mask(), &[1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 0.0, 0.0, 0.0], 0.0);
    assert_values(
        &result.points.narrow(2, 0, 1),
        &[0.0, 2.0, 4.0, 0.0, 2.0, 4.0, 0.0, 0.0, 0.0],
        1e-6,
    );
    assert_values(&result.table.unwrap().i0.narrow(0, 2, 1), &[-1.0; 3], 0.0);
}

#[test]
fn interpolation_wraps_clamps_and_gives_tangents() {
    let corner = row(&[[0.0, 0.0], [0.0, 0.0], [4.0, 0.0], [4.0, 3.0]]);
    let along = floats(&[-2.5, 0.0, 5.0, 26.0, INF, NAN], [1, 6]);
    let open =
        curve::interpolate(&Curves::open(corner.clone()), along.clone(), &Default::default());
    assert_values(
        &open.points,
        &[0.0, 0.0, 0.0, 0.0, 4.0, 1.0, 4.0, 3.0, 4.0, 3.0, NAN, NAN],
        1e-5,
    );
    assert_values(
        &open.tangents.unwrap(),
        &[1.0, 0.0, 1.0, 0.0, 0.0, 1.0, 0.0, 1.0, 0.0, 1.0, NAN, NAN],
        1e-6,
    );
    let closed = curve::interpolate(&Curves::closed(corner), along, &Default::default());
    assert_values(
        &closed.points,
        &[2.0, 1.5, 0.0, 0.0, 4.0, 1.0, 2.0, 0.0, NAN, NAN, NAN, NAN],
        1e-5,
    );
    assert_values(&closed.mask(), &[1.0, 1.0, 1.0, 1.0, 0.0, 0.0], 0.0);
}

#[test]
fn rows_share_curves_through_an_index() {
    let source = Curves::open(floats(&[0.0, 0.0, 4.0, 0.0, 0.0, 0.0, 0.0, 8.0], [2, 2, 2]));
    let queries = Queries::new(floats(&[2.0; 4], [4, 1])).with_index(ints(&[1, 0, 2, -1]));
    let found =
        curve::interpolate(&source, queries, &InterpolateOptions::default().with_table(true));
    assert_values(&found.points, &[0.0, 2.0, 2.0, 0.0, NAN, NAN, NAN, NAN], 1e-6);
    let widths = floats(&[10.0, 20.0, 30.0, 70.0], [2, 2]);
    assert_values(
        &curve::resample_channels(widths, &found.table.unwrap(), Policy::Linear),
        &[40.0, 15.0, NAN, NAN],
        1e-5,
    );
}

fn all_bits(result: &Resampled) -> Vec<Vec<u64>> {
    let table = result.table.as_ref().unwrap();
    let floats =
        [bits(&result.points), bits(&result.lengths), bits(&table.frac), bits(&result.truncated)];
    floats
        .into_iter()
        .chain([bits(&result.counts), bits(&result.real_counts), bits(&table.i0), bits(&table.i1)])
        .collect()
}

#[test]
fn an_update_redoes_only_active_rows() {
    let mut random = Random::new(6);
    for capacity in [20, 3000] {
        let [old, new] = [[5, 9, 0], [12, 0, 20]].map(|counts| {
            Curves::closed(random.tensor([3, capacity, 2], -1.0, 1.0)).with_counts(ints(&counts))
        });
        let resample = |curves| curve::resample_constant_spacing(curves, 0.5, 16, &with_table());
        let (before, fresh) = (resample(&old), all_bits(&resample(&new)));
        let kept = all_bits(&before);
        let mixed = all_bits(&before.clone().update(&new, ints(&[-1, 0, 7])));
        for ((mixed, kept), fresh) in mixed.iter().zip(&kept).zip(&fresh) {
            let split = mixed.len() / 3 * 2;
            assert_eq!(*mixed, [&kept[..split], &fresh[split..]].concat());
        }
        assert_eq!(all_bits(&before), kept, "a shared result was overwritten");
        assert_eq!(all_bits(&before.clone().update(&new, bools(&[false]))), kept);
        assert_eq!(all_bits(&before.update(&new, bools(&[true]))), fresh);
    }
}

#[test]
fn labels_are_copied_exactly_in_any_storage() {
    let index = |values: [i64; 3]| ints(&values).unsqueeze::<2>();
    let table = Table::new(index([0, 0, 5]), index([1, 1, 0]), floats(&[0.5, 0.75, 0.0], [1, 3]));
    for (dtype, big, pad) in [
        (DType::I32, i64::from(i32::MAX), -1),
        (DType::I64, i64::MAX - 1, -1),
        (DType::U32, 4_000_000_001, u32::MAX.into()),
        (DType::U8, 200, 255),
    ] {
        if has_dtype(dtype, "labels") {
            let labels = Tensor::<2, Int>::from_data([[7, big]], (&device(), dtype));
            let carried = curve::resample_channels(labels, &table, Policy::Nearest);
            assert_eq!(carried.dtype(), dtype);
            assert_eq!(carried.into_data().iter::<i64>().collect::<Vec<_>>(), [7, big, pad]);
        }
    }
}

#[test]
fn huge_counts_clamp_in_any_storage() {
    for (dtype, count) in
        [(DType::I64, (1i64 << 32) + 1), (DType::U32, 3_000_000_000), (DType::U8, 200)]
    {
        if has_dtype(dtype, "counts") {
            let counts = Tensor::<1, Int>::from_data([count], (&device(), dtype));
            let source =
                Curves::open(row(&[[0.0, 0.0], [1.0, 0.0], [3.0, 0.0]])).with_counts(counts);
            assert_values(&curve::arc_length(&source, &Default::default()).lengths, &[3.0], 1e-6);
        }
    }
}

#[test]
fn frames_of_a_circle_are_exact_in_either_direction() {
    for (dtype, tolerance) in [(DType::F32, 1e-5), (DType::F64, 1e-13)] {
        if !has_dtype(dtype, "frames") {
            continue;
        }
        for turn in [1.0, -1.0] {
            let angles: Vec<f64> =
                (0..24).map(|index| turn * (f64::from(index) + 0.3) * TAU / 24.0).collect();
            let around = |radius: f64| -> Vec<f64> {
                angles.iter().flat_map(|a| [radius * a.cos(), radius * a.sin()]).collect()
            };
            let circle = Curves::closed(floats_as(&around(2.0), [1, 24, 2], dtype));
            let frames = curve::frames(&circle, &Default::default());
            let headings: Vec<f64> = angles
                .iter()
                .map(|angle| (angle + turn * PI / 2.0 + PI).rem_euclid(TAU) - PI)
                .collect();
            assert_values(&frames.headings, &headings, tolerance);
            assert_values(
                &frames.tangents,
                &headings.iter().flat_map(|h| [h.cos(), h.sin()]).collect::<Vec<_>>(),
                tolerance,
            );
            assert_values(&frames.normals, &around(-turn), tolerance);
            assert_values(&frames.curvatures, &[turn * 0.5; 24], tolerance);
            let inward = curve::offset(
                &circle,
                floats_as(&[turn * 0.5; 24], [1, 24], dtype),
                &Default::default(),
            );
            assert_values(&inward.points(), &around(1.5), tolerance);
        }
    }
}

#[test]
fn frames_handle_ends_slopes_and_degenerate_rows() {
    let ramp = [0.0, 0.0, 0.0, 3.0, 0.0, 4.0, 3.0, 4.0, 4.0];
    let points = floats(&[ramp, [1.0; 9], ramp].concat(), [3, 3, 3]).require_grad();
    let source = Curves::open(points.clone()).with_counts(ints(&[3, 3, 1]));
    let frames = curve::frames(&source, &FrameOptions::default().with_padding(Padding::Zero));
    assert_values(&frames.curvatures, &[0.4, 0.4, 0.4, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0], 1e-6);
    assert_close(&read(&frames.tangents)[..3], &[0.6, 0.0, 0.8], 1e-6);
    assert_close(
        &read(&frames.normals)[..9],
        &[0.0, 1.0, 0.0, -0.8, 0.6, 0.0, -1.0, 0.0, 0.0],
        1e-6,
    );
    let loss = frames.curvatures.sum()
        + frames.headings.sum()
        + frames.tangents.sum()
        + frames.normals.sum();
    assert_close(&gradient(loss, &points)[9..], &[0.0; 18], 0.0);
}

#[test]
fn options_round_trip_and_default_what_is_missing() {
    let options = with_table().with_padding(Padding::Zero);
    assert_eq!(
        serde_json::from_str::<ResampleOptions>(&serde_json::to_string(&options).unwrap()).unwrap(),
        options
    );
    assert_eq!(
        serde_json::from_str::<ResampleOptions>(r#"{"table": true}"#).unwrap(),
        with_table()
    );
}

#[test]
fn a_nan_channel_or_width_spoils_no_gradient_of_the_points() {
    let points = row(&Random::new(7).star(5, [0.0; 2], 2.0)).require_grad();
    let (source, values) =
        (Curves::closed(points.clone()), floats(&[1.0, 2.0, NAN, 3.0, 5.0], [1, 5]));
    let table = curve::arc_resample(&source, 9, &with_table()).table.unwrap();
    let loss = curve::resample_channels(values.clone(), &table, Policy::Linear).sum()
        + curve::offset(&source, values, &Default::default()).points().sum();
    // Four offset points follow a shift of the curve, and the channel ignores it.
    assert_close(&[gradient(loss, &points).iter().sum()], &[8.0], 1e-4);
}

#[test]
fn points_beyond_the_range_of_f32_are_dropped_beside_any_neighbour() {
    if !has_dtype(DType::F64, "points beyond the range of f32") {
        return;
    }
    for x in [0.0, NAN] {
        let coordinates = [1e39, 0.0, 1e39, 1.0, 1e39, 2.0, x, 0.0, 1.0, 0.0, 2.0, 0.0];
        let curves = Curves::open(floats_as(&coordinates, [2, 3, 2], DType::F64));
        let even = curve::arc_resample(&curves, 4, &Default::default());
        assert_values(&even.points.narrow(0, 0, 1), &[NAN; 8], 0.0);
    }
}
