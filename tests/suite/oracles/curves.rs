use std::f64::consts::{PI, TAU};

use burn::prelude::*;
use burn::tensor::DType;
use burn_geometry::curve::{
    self, Curves, Policy, ReferencePaths, ResampleOptions, Resampled, Table,
};

use super::{Case, Replay};
use crate::support::{NAN, gradient, largest, read, reference};

pub fn replay_of(op: &str) -> Option<Replay> {
    Some(match op {
        "arc_resample" => arc_resample,
        "resample_uniform" | "resample_constant_spacing" => resample_with_table,
        "resample_open" => resample_open,
        "resample_channels" => resample_channels,
        "interpolate" => interpolate,
        "project" => project,
        "arc_resample_grad"
        | "resample_uniform_grad"
        | "resample_constant_spacing_grad"
        | "resample_open_grad" => resample_grad,
        _ => return None,
    })
}

fn is_closed(case: &Case) -> bool {
    case.params["closed"].as_bool().unwrap_or(!case.op.starts_with("resample_open"))
}

fn curves(case: &Case, points: Tensor<3>) -> Curves {
    let curves = if is_closed(case) { Curves::closed(points) } else { Curves::open(points) };
    match case.optional_input("counts") {
        Some(counts) => curves.with_counts(counts.ints()),
        None => curves,
    }
}

fn resample(case: &Case, curves: &Curves) -> Resampled {
    let options = ResampleOptions::default().with_table(true);
    match case.op.trim_end_matches("_grad") {
        "resample_uniform" => curve::resample_uniform(curves, &options),
        "resample_constant_spacing" => curve::resample_constant_spacing(
            curves,
            case.number("spacing"),
            case.number("capacity") as usize,
            &options,
        ),
        _ => curve::arc_resample(curves, case.number("num") as usize, &options),
    }
}

/// The counted points of each row.
fn rows(case: &Case) -> Vec<Vec<&[f64]>> {
    let points = case.input("points");
    let [rows, capacity, dimensions] = points.dims();
    let count = |row: usize| {
        case.optional_input("counts").map_or(capacity, |counts| counts.values[row] as usize)
    };
    let row = |row: usize| {
        points.values[row * capacity * dimensions..]
            .chunks(dimensions)
            .take(count(row).min(capacity))
            .collect()
    };
    (0..rows).map(row).collect()
}

/// The tolerance of lengths in each row.
fn tolerances(case: &Case) -> Vec<f64> {
    let rows = rows(case);
    let queries = case.optional_input("queries").map_or(&[][..], |queries| &queries.values);
    let share = queries.len() / rows.len();
    let tolerance = |(index, mut row): (usize, Vec<&[f64]>)| {
        row.retain(|point| point.iter().all(|x| x.is_finite()));
        let coordinate = largest(&row.concat()).max(largest(&queries[index * share..][..share]));
        1e-6 * (reference::arcs(&row, is_closed(case)).pop().unwrap() + coordinate)
    };
    rows.into_iter().enumerate().map(tolerance).collect()
}

fn check_rows(case: &Case, name: &str, actual: &[f64], expected: &[f64]) {
    let tolerances = tolerances(case);
    case.compare(name, actual, expected, |index| {
        Some(tolerances[index / (actual.len() / tolerances.len())])
    });
}

fn check_lengths(case: &Case, name: &str, actual: &[f64]) {
    check_rows(case, name, actual, &case.expected(name).values);
}

fn arc_resample(case: &Case) {
    let curves = curves(case, case.input("points").floats());
    let mut result = resample(case, &curves);
    if let Some(active) = case.optional_input("active") {
        result.points = case.input("previous").floats();
        (result.counts, result.real_counts) =
            (result.counts.zeros_like(), result.counts.zeros_like());
        result = result.update(&curves, active.ints());
    }
    check_lengths(case, "points", &read(&result.points));
    case.check("counts", &read(&result.counts), 0.0);
    case.check("real_counts", &read(&result.real_counts), 0.0);
}

fn resample_open(case: &Case) {
    let result = resample(case, &curves(case, case.input("points").floats()));
    check_lengths(case, "points", &read(&result.points));
    check_lengths(case, "length", &read(&result.lengths));
}

fn resample_with_table(case: &Case) {
    let result = resample(case, &curves(case, case.input("points").floats()));
    let [_, slots, dimensions] = result.points.dims();
    let (rows, tolerances) = (rows(case), tolerances(case));
    let [mut points, mut i0, mut i1, mut frac] =
        ["points", "i0", "i1", "frac"].map(|name| case.expected(name).values.clone());
    let mut voided = vec![false; rows.len()];
    if case.op == "resample_uniform" {
        for row in (0..rows.len()).filter(|&row| rows[row].concat().iter().any(|x| x.is_nan())) {
            case.differs("a row with a NaN is padding");
            assert_eq!(read(&result.counts)[row], 0.0);
            voided[row] = true;
            for (values, width, pad) in [
                (&mut points, dimensions, NAN),
                (&mut i0, 1, -1.0),
                (&mut i1, 1, -1.0),
                (&mut frac, 1, NAN),
            ] {
                values[row * slots * width..][..slots * width].fill(pad);
            }
        }
    } else {
        case.check("counts", &read(&result.counts), 0.0);
        case.check("truncated", &read(&result.truncated), 0.0);
    }
    check_rows(case, "points", &read(&result.points), &points);

    let table = result.table.unwrap();
    let decided = |slot: usize| voided[slot / slots] || !case.near_tie(slot, i0.len());
    case.compare("i0", &read(&table.i0), &i0, |slot| decided(slot).then_some(0.0));
    case.compare("i1", &read(&table.i1), &i1, |slot| decided(slot).then_some(0.0));
    case.compare("frac", &read(&table.frac), &frac, |slot| {
        let row = slot / slots;
        let length = (i0[slot] >= 0.0).then(|| {
            reference::distance(rows[row][i0[slot] as usize], rows[row][i1[slot] as usize])
        });
        decided(slot).then(|| {
            length.filter(|&length| length > 0.0).map_or(0.0, |length| tolerances[row] / length)
        })
    });
}

/// Moves each angle by whole turns to lie nearest to its counterpart.
fn unwound(angles: &[f64], towards: &[f64]) -> Vec<f64> {
    assert!(largest(angles) <= f64::from(PI as f32), "an angle is not wrapped");
    let unwind = |(&angle, &target): (&f64, &f64)| {
        if target.is_nan() { angle } else { angle + ((target - angle) / TAU).round() * TAU }
    };
    angles.iter().zip(towards).map(unwind).collect()
}

fn resample_channels(case: &Case) {
    let table =
        Table::new(case.input("i0").ints(), case.input("i1").ints(), case.input("frac").floats());
    let policy: Policy = serde_json::from_value(case.params["policy"].clone()).unwrap();
    let values = case.input("values");
    let carried = match (values.dtype, values.shape.len()) {
        (DType::I32, _) => read(&curve::resample_channels(values.ints::<2>(), &table, policy)),
        (_, 2) => read(&curve::resample_channels(values.floats::<2>(), &table, policy)),
        _ => read(&curve::resample_channels(values.floats::<3>(), &table, policy)),
    };
    match policy {
        Policy::Angle => {
            case.check("values", &unwound(&carried, &case.expected("values").values), 1e-5)
        }
        _ if values.dtype == DType::I32 => case.check("values", &carried, 0.0),
        _ => case.check("values", &carried, 2e-6 * largest(&values.values)),
    }
}

fn interpolate(case: &Case) {
    let curves = curves(case, case.input("points").floats());
    let result = curve::interpolate(&curves, case.input("s").floats::<2>(), &Default::default());
    check_lengths(case, "points", &read(&result.points));
    check_lengths(case, "length", &read(&result.lengths));
}

fn resample_grad(case: &Case) {
    let check = |name: &str, actual: &[f64]| {
        case.check(name, actual, 5e-4 * largest(&case.expected(name).values))
    };
    let start = || {
        let points = case.input("points").floats::<3>().require_grad();
        (resample(case, &curves(case, points.clone())), points)
    };
    let (result, points) = start();
    check_lengths(case, "points", &read(&result.points));
    check(
        "grad_points",
        &gradient((result.points * case.input("w_points").floats()).sum(), &points),
    );

    for (name, policy) in [("channels", Policy::Linear), ("angles", Policy::Angle)] {
        let Some(values) = case.optional_input(name) else { continue };
        let with_channel_axis = |array: &super::case::Array| {
            array.floats::<3>().reshape([array.shape[0] as i64, array.shape[1] as i64, -1])
        };
        let (result, points) = start();
        let values = with_channel_axis(values).require_grad();
        let carried = curve::resample_channels(values.clone(), &result.table.unwrap(), policy);
        match policy {
            Policy::Angle => check(name, &unwound(&read(&carried), &case.expected(name).values)),
            _ => check(name, &read(&carried)),
        }
        let gradients =
            (carried * with_channel_axis(case.input(&format!("w_{name}")))).sum().backward();
        check(&format!("grad_{name}"), &read(&values.grad(&gradients).unwrap()));
        check(&format!("grad_points_via_{name}"), &read(&points.grad(&gradients).unwrap()));
    }
}

fn project(case: &Case) {
    let paths = ReferencePaths::new(&curves(case, case.input("points").floats()));
    let found = curve::project(&paths, case.input("queries").floats::<3>(), &Default::default());
    let (lengths, tolerances) = (read(&paths.lengths()), tolerances(case));
    check_lengths(case, "length", &lengths);
    check_lengths(case, "distance", &read(&found.offsets.abs()));
    let [rows, queries] = found.arc_lengths.dims();
    let mut along = read(&found.arc_lengths);
    for (index, along) in along.iter_mut().enumerate().filter(|_| is_closed(case)) {
        let length = lengths[index / queries];
        *along += ((case.expected("s").values[index] - *along) / length).round() * length;
    }
    for (name, actual) in [("s", along), ("nearest", read(&found.points))] {
        let untied = |index| {
            (!case.near_tie(index, actual.len())).then(|| tolerances[index / (actual.len() / rows)])
        };
        case.compare(name, &actual, &case.expected(name).values, untied);
    }
}
