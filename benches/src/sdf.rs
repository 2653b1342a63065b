use burn::prelude::*;
use burn_geometry::sdf::{self, SdfGrid};

use crate::data::{Inputs, output, weighted_sum};
use crate::{Run, Workload};

/// Samples `[1, 1, n, n, n]` values at `[1, Q, 3]` points in nodes.
type Sample<T> = Box<dyn Fn(Tensor<5>, Tensor<3>) -> T + Send>;

fn unit_grid(device: &Device) -> impl Fn(Tensor<5>) -> SdfGrid + use<> {
    let (origin, spacing) = (Tensor::zeros([1, 3], device), Tensor::ones([1, 3], device));
    move |values| SdfGrid::new(values, origin.clone(), spacing.clone())
}

/// The value, and its slope along x, y and z.
fn stock(values: Tensor<5>, points: Tensor<3>) -> (Tensor<1>, [Tensor<1>; 3]) {
    let size = values.dims()[4] as i64;
    let values = values.flatten::<1>(0, 4);
    let [x, y, z] = [0, 1, 2].map(|axis| points.clone().narrow(2, axis, 1).flatten::<1>(0, 2));
    let [i, j, k] =
        [&x, &y, &z].map(|position| position.clone().detach().floor().clamp(0, size - 2));
    let first = i.clone().int() + (j.clone().int() + k.clone().int() * size) * size;
    let (x, y, z) = (x - i, y - j, z - k);
    let mix = |a: Tensor<1>, b: Tensor<1>, t: &Tensor<1>| {
        (a.clone() + (b.clone() - a.clone()) * t.clone(), b - a)
    };
    let edge = |offset: i64| {
        mix(
            values.clone().gather(0, first.clone() + offset),
            values.clone().gather(0, first.clone() + (offset + 1)),
            &x,
        )
    };
    let face = |offset: i64| {
        let (front, back) = (edge(offset), edge(offset + size));
        (mix(front.0, back.0, &y), mix(front.1, back.1, &y).0)
    };
    let (near, far) = (face(0), face(size * size));
    let (value, along_z) = mix(near.0.0, far.0.0, &z);
    (value, [mix(near.1, far.1, &z).0, mix(near.0.1, far.0.1, &z).0, along_z])
}

pub fn sample(inputs: &Inputs) -> Workload {
    let run = |sample: Sample<(Tensor<3>, Tensor<4>)>| -> Run {
        let (values, points) = (inputs.tensor("values"), inputs.tensor("points"));
        Box::new(move || {
            let (value, gradient) = sample(values.clone(), points.clone());
            vec![output("value", value), output("gradient", gradient)]
        })
    };
    let grid = unit_grid(&inputs.device);
    let ours = run(Box::new(move |values, points| {
        let sampled = sdf::sample_with_gradient(&grid(values), points, &Default::default());
        (sampled.values, sampled.gradients)
    }));
    let stock = run(Box::new(|values, points| {
        let (value, slopes) = stock(values, points);
        (value.unsqueeze(), Tensor::stack::<2>(slopes.to_vec(), 1).unsqueeze())
    }));
    Workload::new(ours, Some(stock))
}

pub fn sample_train(inputs: &Inputs) -> Workload {
    let run = |sample: Sample<Tensor<3>>| -> Run {
        let (values, points, weights) = (
            inputs.tensor::<5, Float>("values"),
            inputs.tensor::<3, Float>("points"),
            inputs.tensor("weights"),
        );
        Box::new(move || {
            let (values, points) = (
                values.clone().autodiff().require_grad(),
                points.clone().autodiff().require_grad(),
            );
            let loss = weighted_sum(sample(values.clone(), points.clone()), &weights);
            let gradients = loss.backward();
            let (by_values, by_points) =
                values.grad(&gradients).zip(points.grad(&gradients)).expect("both are tracked");
            vec![
                output("by_values", by_values),
                output("by_points", by_points),
                output("loss", loss),
            ]
        })
    };
    let grid = unit_grid(&inputs.device);
    let ours = run(Box::new(move |values, points| {
        sdf::sample(&grid(values), points, &Default::default())
    }));
    Workload::new(ours, Some(run(Box::new(|values, points| stock(values, points).0.unsqueeze()))))
}

pub fn transform<const D: usize>(inputs: &Inputs) -> Workload {
    let occupied = inputs.tensor::<D, Int>("occupied").bool();
    let (origin, spacing) =
        (Tensor::zeros([1, D - 2], &inputs.device), Tensor::ones([1, D - 2], &inputs.device));
    let options = sdf::TransformOptions::default().with_signed(false);
    let ours = move || {
        let grid =
            sdf::distance_transform(occupied.clone(), origin.clone(), spacing.clone(), &options);
        vec![output("distance", grid.values::<D>())]
    };
    Workload::new(Box::new(ours), None)
}
