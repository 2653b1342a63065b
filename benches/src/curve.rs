use burn::prelude::*;
use burn_geometry::curve::{self, Curves};

use crate::data::{Inputs, output};
use crate::{Run, Workload};

type Resample = fn(Tensor<3>) -> Tensor<3>;

fn ours(loops: Tensor<3>) -> Tensor<3> {
    let num = loops.dims()[1];
    curve::arc_resample(&Curves::closed(loops), num, &Default::default()).points
}

/// Burn has no `searchsorted`, so this bisects with `gather`.
fn stock(loops: Tensor<3>) -> Tensor<3> {
    let ([rows, size, _], device) = (loops.dims(), loops.device());
    let chords = loops.clone().roll_dim(-1, 1) - loops.clone();
    let lengths = chords.clone().square().sum_dim(2).sqrt().squeeze_dim::<2>(2);
    let ends = lengths.clone().cumsum(1);
    let shares = Tensor::arange(0..size as i64, &device).float().unsqueeze::<2>() / size as f32;
    let targets = ends.clone().narrow(1, size - 1, 1) * shares;
    let starts = ends - lengths.clone();
    let mut index = Tensor::<2, Int>::zeros([rows, size], &device);
    for level in (0..size.next_power_of_two().ilog2()).rev() {
        let trial = (index.clone() + (1 << level)).clamp_max(size as i64 - 1);
        let before =
            starts.clone().detach().gather(1, trial.clone()).lower(targets.clone().detach());
        index = index.mask_where(before, trial);
    }
    let frac = (targets - starts.gather(1, index.clone())) / lengths.gather(1, index.clone());
    let index = index.unsqueeze_dim::<3>(2).expand([rows, size, 2]);
    loops.gather(1, index.clone()) + chords.gather(1, index) * frac.unsqueeze_dim(2)
}

pub fn resample(inputs: &Inputs) -> Workload {
    let run = |resample: Resample| -> Run {
        let loops = inputs.tensor::<3, Float>("loops");
        Box::new(move || vec![output("points", resample(loops.clone()))])
    };
    Workload::new(run(ours), Some(run(stock)))
}

pub fn resample_ragged(inputs: &Inputs) -> Workload {
    let loops = Curves::closed(inputs.tensor("loops")).with_counts(inputs.tensor("counts"));
    let num = loops.points().dims()[1];
    let ours = move || {
        vec![output("points", curve::arc_resample(&loops, num, &Default::default()).points)]
    };
    Workload::new(Box::new(ours), None)
}

pub fn resample_train(inputs: &Inputs) -> Workload {
    let run = |resample: Resample| -> Run {
        let [loops, weights] = ["loops", "weights"].map(|name| inputs.tensor::<3, Float>(name));
        Box::new(move || {
            let loops = loops.clone().autodiff().require_grad();
            let loss = crate::data::weighted_sum(resample(loops.clone()), &weights);
            let gradient = loops.grad(&loss.backward()).expect("the loops are tracked");
            vec![output("by_loops", gradient), output("loss", loss)]
        })
    };
    Workload::new(run(ours), Some(run(stock)))
}
