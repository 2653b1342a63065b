use std::cell::RefCell;
use std::rc::Rc;

use burn::prelude::*;
use burn::tensor::Graph;
use burn_geometry::flag;

use super::{Cars, Observation, Outcome, Race};

/// It gives the tensors of its outcome as one, so that they take one copy.
type Step = Box<dyn FnMut() -> (Tensor<3>, Observation)>;

/// A [`Race`] whose step and observation are one graph, which a GPU replays without the host's
/// launches. It stays on the thread that made it.
pub struct CapturedRace {
    graph: Graph<(Tensor<3>, Observation), Step>,
    /// The race, and the actions that its step reads.
    state: Rc<RefCell<(Race, Tensor<3>)>>,
}

impl Race {
    /// Captures a step. That takes five steps with no steering or throttle.
    ///
    /// On CUDA no other thread may use the GPU meanwhile.
    pub fn capture(self) -> CapturedRace {
        let (device, [rows, count]) = (self.circuits.device(), self.cars().x.dims());
        let actions = Tensor::<1>::zeros([rows * count * 2], &device).reshape([rows, count, 2]);
        let actions = flag::overwrite(actions.clone(), actions);
        let state = Rc::new(RefCell::new((self, actions)));
        let shared = state.clone();
        let mut step: Step = Box::new(move || {
            let (race, actions) = &mut *shared.borrow_mut();
            let Outcome { progress, crashed, laps, cars, clearance, contacts } =
                race.step(actions.clone());
            let all = cars.fields().into_iter().chain([
                progress,
                crashed.float(),
                laps,
                clearance,
                contacts,
            ]);
            let results = (Tensor::stack(all.collect(), 0), race.observe());
            // A failure here fails the next read too, which reports it.
            drop(actions.device().flush());
            results
        });
        // The first step gives the state memory of its own.
        step();
        let mut captured = CapturedRace { graph: burn::tensor::capture(&device, step), state };
        if captured.is_hardware() {
            // Recording runs nothing, so the graph's outputs are not yet written.
            captured.step(Tensor::zeros([rows, count, 2], &device));
        }
        captured
    }
}

impl CapturedRace {
    /// Whether the device replays a graph. If not, each step is run anew.
    pub fn is_hardware(&self) -> bool {
        self.graph.is_hardware()
    }

    /// What the cars see now.
    pub fn observe(&self) -> Observation {
        let Observation { features, poses } = &self.graph.output().1;
        Observation { features: copy(features), poses: copy(poses) }
    }

    /// As [`Race::step`].
    #[track_caller]
    pub fn step(&mut self, actions: Tensor<3>) -> Outcome {
        let (expected, got) = (self.state.borrow().1.dims(), actions.dims());
        assert!(
            got == expected,
            "CapturedRace::step: `actions` must have shape {expected:?}, got {got:?}"
        );
        self.state.borrow_mut().1.inplace(|old| flag::overwrite(old, actions.without_autodiff()));
        // SAFETY: `state` holds every tensor that the step reads or keeps, and is written in place
        // only. The `Rc` keeps it on this thread, and only copies of the outputs are given out.
        let all = copy(unsafe { &self.graph.replay().0 });
        let plane = |number| all.clone().narrow(0, number, 1).squeeze_dim(0);
        let [progress, crashed, laps, clearance, contacts] = [7, 8, 9, 10, 11].map(plane);
        let cars = Cars::of_fields(std::array::from_fn(plane));
        Outcome { progress, crashed: crashed.greater_elem(0.5), laps, cars, clearance, contacts }
    }
}

/// The next replay overwrites the graph's own outputs.
fn copy<const D: usize>(tensor: &Tensor<D>) -> Tensor<D> {
    flag::overwrite(Tensor::empty(tensor.dims(), &tensor.device()), tensor.clone())
}
