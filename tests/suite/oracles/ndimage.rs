use std::collections::HashSet;

use burn::prelude::*;
use burn::tensor::kind::Numeric;
use burn::tensor::{DType, FloatDType, IntDType};
use burn_geometry::ndimage::{
    self, Affine, FilterOptions, Mode, Rotation, Spline, SplineOptions, Zoom,
};

use super::{Case, Replay};
use crate::support::spline::{Image, indices};
use crate::support::{Random, agree, device, largest, read};

pub fn replay_of(op: &str) -> Option<Replay> {
    let op = op.trim_end_matches("_grad");
    let ops = ["map_coordinates", "shift", "zoom", "affine_transform", "rotate"];
    (ops.contains(&op) || op.starts_with("spline_filter")).then_some(|case| match rank(case) {
        1 => replay::<3>(case),
        2 => replay::<4>(case),
        3 => replay::<5>(case),
        _ => replay::<6>(case),
    })
}

fn rank(case: &Case) -> usize {
    case.input("input").shape.len()
}

/// A number that cases which compile the same kernels share.
pub fn variant(case: &Case) -> usize {
    let options = options(case);
    options.mode as usize * 6 + usize::from(options.order)
}

/// A seeded choice that has each op with each order, mode and rank, and each pair of those three.
pub fn sample(mut cases: Vec<Case>) -> Vec<Case> {
    let mut random = Random::new(4);
    cases.sort_by_cached_key(|_| random.below(1 << 30));
    let mut seen = HashSet::new();
    cases.retain(|case| {
        let SplineOptions { order, mode, .. } = options(case);
        let (op, rank) = (case.op.trim_end_matches("_grad"), rank(case));
        let traits = [
            format!("{op} order {order}"),
            format!("{op} {mode}"),
            format!("{op} rank {rank}"),
            format!("{} {}", case.op, case.params["output"]),
            format!("order {order} {mode}"),
            format!("order {order} rank {rank}"),
            format!("{mode} rank {rank}"),
        ];
        traits.map(|name| seen.insert(name)).contains(&true)
    });
    println!("ndimage: a seeded sample, which covers each op, order, mode and rank");
    cases
}

fn op(case: &Case) -> &str {
    case.op.trim_end_matches("_grad")
}

fn is_filter(case: &Case) -> bool {
    case.op.starts_with("spline_filter")
}

fn options(case: &Case) -> SplineOptions {
    let options = SplineOptions::default()
        .with_order(case.number("order") as u8)
        .with_mode(case.text("mode").parse::<Mode>().unwrap());
    match is_filter(case) {
        true => options,
        false => options.with_cval(case.number("cval")).with_prefilter(case.flag("prefilter")),
    }
}

fn zoom(case: &Case) -> Zoom {
    Zoom::by(case.numbers("zoom")).with_grid_mode(case.flag("grid_mode"))
}

fn affine(case: &Case) -> Affine {
    let shape: Vec<usize> =
        case.numbers("output_shape").iter().map(|&size| size as usize).collect();
    Affine::matrix(case.input("matrix").floats())
        .with_offset(case.input("offset").floats())
        .with_output_shape(shape)
}

fn rotation(case: &Case) -> Rotation {
    let axes = case.numbers("axes");
    Rotation::degrees(case.number("angle"))
        .with_axes([axes[0] as isize, axes[1] as isize])
        .with_reshape(case.flag("reshape"))
}

/// `[1, rank, .., ..]`
fn coordinates(case: &Case) -> Option<Tensor<4>> {
    let array = case.optional_input("coordinates")?;
    let width = array.shape[array.shape.len() - 1];
    Some(array.floats::<4>().reshape([1, rank(case) as i32, -1, width as i32]).detach())
}

/// The result of a function, flat, after a check of its shape.
fn by_function<const D: usize, K: Numeric>(
    case: &Case,
    input: Tensor<D, K>,
    coordinates: Option<Tensor<4>>,
) -> Tensor<1, K> {
    let options = &options(case);
    let output = match op(case) {
        "shift" => ndimage::shift(input, case.numbers("shift"), options),
        "zoom" => ndimage::zoom(input, zoom(case), options),
        "affine_transform" => ndimage::affine_transform(input, affine(case), options),
        "rotate" => ndimage::rotate(input, rotation(case), options),
        _ => return ndimage::map_coordinates(input, coordinates.unwrap(), options).flatten(0, 3),
    };
    assert_eq!(output.dims(), case.expected("output").dims::<D>(), "{}", case.name);
    output.flatten(0, D - 1)
}

fn by_method<const D: usize, K: Numeric>(case: &Case, spline: Spline<D, K>) -> Vec<f64> {
    match op(case) {
        "shift" => read(&spline.shift(case.numbers("shift"))),
        "zoom" => read(&spline.zoom(zoom(case))),
        "affine_transform" => read(&spline.affine_transform(affine(case))),
        "rotate" => read(&spline.rotate(rotation(case))),
        _ => read(&spline.map_coordinates(coordinates(case).unwrap())),
    }
}

fn filtered<const D: usize, K: Numeric>(case: &Case, input: Tensor<D, K>) -> Tensor<1> {
    let SplineOptions { order, mode, .. } = options(case);
    let options = FilterOptions::default().with_order(order).with_mode(mode);
    let output = match op(case) {
        "spline_filter" => ndimage::spline_filter(input, &options),
        _ => ndimage::spline_filter1d(input, case.number("axis") as isize, &options),
    };
    output.flatten(0, D - 1)
}

fn replay<const D: usize>(case: &Case) {
    let stored = case.input("input");
    if stored.dtype != DType::F32 {
        return check(case, "output", &of_integers::<D>(case));
    }
    let is_tracked = case.op.ends_with("_grad");
    let input = stored.floats::<D>().set_require_grad(is_tracked);
    let coordinates = coordinates(case).map(|tensor| tensor.set_require_grad(is_tracked));
    let output = match is_filter(case) {
        true => filtered(case, input.clone()),
        false => by_function(case, input.clone(), coordinates.clone()),
    };
    check(case, "output", &read(&output));
    if is_tracked {
        let weights = case.input("weights").floats::<D>().flatten(0, D - 1);
        let gradients = (output * weights).sum().backward();
        check(case, "grad_input", &read(&input.grad(&gradients).unwrap()));
        if let Some(coordinates) = coordinates {
            check(case, "grad_coordinates", &read(&coordinates.grad(&gradients).unwrap()));
        }
    }
}

fn of_integers<const D: usize>(case: &Case) -> Vec<f64> {
    let (from, to) = (case.input("input").dtype, case.expected("output").dtype);
    let has_bytes = device().supports_dtype(DType::U8);
    let held = |dtype| if dtype == DType::U8 && has_bytes { IntDType::U8 } else { IntDType::I32 };
    // A server cannot cast one integer type to another.
    let stored = case.input("input").ints::<D>().into_data();
    let input = Tensor::<D, Int>::from_data(stored, (&device(), DType::from(held(from))));
    let mut output = match to {
        _ if is_filter(case) => read(&filtered(case, input)),
        _ if to == from => read(&by_function(case, input, coordinates(case))),
        DType::F64 => {
            by_method(case, Spline::new(input, &options(case)).with_float_output(FloatDType::F32))
        }
        _ => by_method(case, Spline::new(input, &options(case)).with_int_output(held(to))),
    };
    if to == DType::U8 && !has_bytes {
        println!("{}: the device has no u8, so this ran in i32 and the test clamped it", case.name);
        output.iter_mut().for_each(|value| *value = value.clamp(0.0, 255.0));
    }
    output
}

/// Holds a result to SciPy's, or to the exact one where SciPy's `reflect` filter is off.
fn check(case: &Case, name: &str, actual: &[f64]) {
    let (stored, options) = (case.expected(name), options(case));
    let scale = largest(&stored.values);
    let tolerance = match name {
        "output" if stored.dtype != DType::F64 => 0.0,
        "output" => 2e-5 * scale.max(largest(&case.input("input").values)),
        _ => 1e-4 * scale.max(1.0),
    };
    let is_untied = |index| name != "output" || !case.near_tie(index, actual.len());
    let reflects =
        options.mode == Mode::Reflect || is_filter(case) && options.mode == Mode::Nearest;
    let is_short = case.input("input").shape.iter().any(|&size| size < 10);
    let mut expected = stored.values.clone();
    if reflects && is_short && options.prefilter && options.order > 1 {
        let exact = exactly(case, name);
        case.compare(name, &exact, &expected, |index| is_untied(index).then_some(5e-2 * scale));
        let is_off =
            |index| is_untied(index) && !agree(exact[index], expected[index], tolerance / 4.0);
        if (0..exact.len()).any(is_off) {
            case.differs(&format!("{name} is exact, where SciPy's filter is not"));
            expected = exact;
        }
    }
    case.compare(name, actual, &expected, |index| is_untied(index).then_some(tolerance));
}

/// A result from the definition of a spline.
fn exactly(case: &Case, name: &str) -> Vec<f64> {
    let SplineOptions { order, mode, .. } = options(case);
    let input = case.input("input");
    let output = |values: &[f64], positions: &[Vec<f64>]| {
        let image = Image { shape: input.shape.clone(), values: values.to_vec() };
        match op(case) {
            "spline_filter" => {
                (0..rank(case)).fold(image, |image, axis| image.filtered(axis, order, mode)).values
            }
            "spline_filter1d" => image.filtered(case.number("axis") as usize, order, mode).values,
            _ => image.sample(positions, &options(case)),
        }
    };
    let positions = if is_filter(case) { Vec::new() } else { positions(case) };
    let weighted = |values: Vec<f64>| {
        values.into_iter().zip(&case.input("weights").values).map(|(a, b)| a * b)
    };
    match (name, case.expected(name).dtype) {
        ("output", DType::F64) => output(&input.values, &positions),
        ("output", dtype) => {
            let (low, high) = if dtype == DType::U8 { (0.0, 255.0) } else { (f64::MIN, f64::MAX) };
            output(&input.values, &positions).iter().map(|x| x.round().clamp(low, high)).collect()
        }
        ("grad_input", _) => {
            let unit = |index| {
                (0..input.values.len()).map(|at| f64::from(at == index)).collect::<Vec<_>>()
            };
            (0..input.values.len())
                .map(|index| weighted(output(&unit(index), &positions)).sum())
                .collect()
        }
        _ => (0..rank(case))
            .flat_map(|axis| {
                let [after, before] = [1e-4, -1e-4].map(|step| {
                    let mut moved = positions.clone();
                    moved.iter_mut().for_each(|position| position[axis] += step);
                    output(&input.values, &moved)
                });
                weighted(after.iter().zip(before).map(|(a, b)| (a - b) / 2e-4).collect())
            })
            .collect(),
    }
}

fn positions(case: &Case) -> Vec<Vec<f64>> {
    let (from, to) = (&case.input("input").shape, &case.expected("output").shape);
    let points = indices(to);
    let along = |point: usize, axis: usize| {
        let (o, n, m) = (&points[point], from[axis] as f64, to[axis.min(to.len() - 1)] as f64);
        match op(case) {
            "shift" => o[axis] - case.numbers("shift")[axis],
            "zoom" if case.flag("grid_mode") => (o[axis] + 0.5) * n / m - 0.5,
            "zoom" => o[axis] * (n - 1.0) / (m - 1.0).max(1.0),
            "affine_transform" => {
                let row = &case.input("matrix").values[axis * o.len()..];
                row.iter().zip(o).map(|(a, b)| a * b).sum::<f64>()
                    + case.input("offset").values[axis]
            }
            "rotate" if case.numbers("axes").contains(&(axis as f64)) => {
                let other = case.numbers("axes").iter().sum::<f64>() as usize - axis;
                let (sin, cos) = case.number("angle").to_radians().sin_cos();
                let centred = |axis: usize| o[axis] - (to[axis] as f64 - 1.0) / 2.0;
                cos * centred(axis)
                    + if axis < other { sin } else { -sin } * centred(other)
                    + (n - 1.0) / 2.0
            }
            "rotate" => o[axis],
            _ => case.input("coordinates").values[axis * points.len() + point],
        }
    };
    (0..points.len())
        .map(|point| (0..from.len()).map(|axis| along(point, axis)).collect())
        .collect()
}
