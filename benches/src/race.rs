use std::cell::RefCell;

use burn::prelude::*;
use burn_geometry_models::layers::{BodyFrames, SdfFeaturesConfig};
use burn_geometry_models::race::{Circuits, Race, RaceConfig};

use crate::Workload;
use crate::data::{Inputs, output};

/// A step of the cars, their resets, and all three kinds of observation.
pub fn step(inputs: &Inputs) -> Workload {
    let actions: Tensor<3> = inputs.tensor("actions");
    let [tracks, cars, _] = actions.dims();
    let circuits = Circuits::generate(tracks, 0, &inputs.device).expect("the device works");
    let probes = SdfFeaturesConfig::new(2, 8).with_reach(8.0).init(&inputs.device);
    let race = RefCell::new(Race::new(circuits, &RaceConfig::new(cars).with_beams(64)));
    let ours = move || {
        let mut race = race.borrow_mut();
        let (outcome, seen) = (race.step(actions.clone()), race.observe());
        let probed = probes.forward(race.circuits().grid(), BodyFrames::planar(seen.poses));
        vec![
            output("progress", outcome.progress),
            output("features", seen.features),
            output("probed", probed),
        ]
    };
    Workload::new(Box::new(ours), None)
}
