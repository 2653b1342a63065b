use burn::prelude::*;
use burn_geometry::sdf::{self, Sampled, SdfGrid};

use super::{Case, Replay};
use crate::support::{floats, largest, read};

pub fn replay_of(op: &str) -> Option<Replay> {
    Some(match op {
        "sample" => sample,
        "signed_distance_transform" => transform,
        "sample_grad" => sample_grad,
        _ => return None,
    })
}

/// The samples, then the grid's values and the points that they are differentiable by.
fn sampled(case: &Case) -> (Sampled, Tensor<5>, Tensor<3>) {
    let dimensions = case.input("grid").shape.len();
    let [origin, spacing] =
        ["origin", "spacing"].map(|name| floats(&case.numbers(name), [1, dimensions]));
    let values = case.input("grid").floats::<5>().require_grad();
    let points = case.input("points").floats::<3>().require_grad();
    let grid = match dimensions {
        2 => SdfGrid::new(values.clone().squeeze_dim::<4>(0), origin, spacing),
        _ => SdfGrid::new(values.clone(), origin, spacing),
    };
    (sdf::sample_with_gradient(&grid, points.clone(), &Default::default()), values, points)
}

fn sample(case: &Case) {
    let (sampled, ..) = sampled(case);
    let tolerance = 1e-5 * largest(&case.input("grid").values);
    case.check("value", &read(&sampled.values), tolerance);
    let finest = case.numbers("spacing").into_iter().fold(f64::INFINITY, f64::min);
    case.check_untied("gradient", &read(&sampled.gradients), tolerance / finest);
}

fn sample_grad(case: &Case) {
    for output in ["value", "gradient"] {
        let (sampled, values, points) = sampled(case);
        let loss = match output {
            "value" => (sampled.values.squeeze_dim::<2>(2) * case.input("w").floats()).sum(),
            _ => (sampled.gradients.squeeze_dim::<3>(2) * case.input("v").floats()).sum(),
        };
        let gradients = loss.backward();
        let tolerance = |name: &str| 2e-5 * largest(&case.expected(name).values).max(1.0);
        let (by_grid, by_points) = (format!("{output}_grad_grid"), format!("{output}_grad_points"));
        case.check(&by_grid, &read(&values.grad(&gradients).unwrap()), tolerance(&by_grid));
        case.check_untied(
            &by_points,
            &read(&points.grad(&gradients).unwrap()),
            tolerance(&by_points),
        );
    }
}

fn transform(case: &Case) {
    let (mask, spacing) = (case.input("mask"), case.numbers("spacing"));
    let spacing = floats(&spacing, [1, spacing.len()]);
    let (origin, options) = (spacing.zeros_like(), Default::default());
    let distances = match mask.shape.len() {
        2 => read(
            &sdf::distance_transform(mask.ints::<4>(), origin, spacing, &options).values::<4>(),
        ),
        _ => read(
            &sdf::distance_transform(mask.ints::<5>(), origin, spacing, &options).values::<5>(),
        ),
    };
    case.check(
        "signed_distance",
        &distances,
        1e-6 * largest(&case.expected("signed_distance").values),
    );
}
