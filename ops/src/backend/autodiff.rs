//! Differentiates any call, by a call of the same op's backward pass.
//!
//! A node of Burn's graph has one output. So a call becomes a hub, whose parents are its tracked
//! inputs, and a branch of the hub for each result. Branches leave their gradients in a shared
//! list, and the hub, which Burn reaches after them, runs one backward pass on whatever came.

use std::sync::{Arc, Mutex};

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::CheckpointStrategy;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, NodeGuard, Ops, OpsKind};
use burn::backend::tensor::FloatTensor;
use burn::backend::{Autodiff, AutodiffBackend, Backend, BackendTensor, TensorMetadata};
use burn::tensor::DType;
use burn_geometry_kernels::Descriptor;
use burn_geometry_kernels::flag::CopyRows;

use super::call::{Call, Output, Purpose};
use super::{Geometry, Tensors};

type Slots<B> = Vec<Option<BackendTensor<B>>>;
type Incoming<B> = Arc<Mutex<Slots<B>>>;

impl<B: Geometry, C: CheckpointStrategy> Geometry for Autodiff<B, C> {
    fn execute(tensors: Tensors<Self>, mut call: Call) -> Tensors<Self> {
        let (tensors, parents) = unwrap::<B, C>(tensors);
        let differentiable =
            |output: &Output| output.purpose == Purpose::Result && output.dtype.is_float();
        let branching: Vec<bool> =
            call.outputs.iter().map(|slot| slot.as_ref().is_some_and(differentiable)).collect();
        if parents.is_empty() || !branching.contains(&true) {
            let results = B::execute(Tensors(tensors), call).0.into_iter();
            return Tensors(
                results.map(|slot| slot.map(|tensor| wrap(tensor, Self::from_inner))).collect(),
            );
        }

        let inputs = tensors[..tensors.len() - call.outputs.len()].to_vec();
        let to_save: Vec<bool> = (call.outputs.iter_mut())
            .map(|slot| slot.as_mut().filter(|output| output.purpose == Purpose::Saved))
            .map(|saved| saved.map(|output| output.purpose = Purpose::Constant).is_some())
            .collect();
        let mut results = B::execute(Tensors(tensors), call.clone()).0;
        let saved =
            results.iter_mut().zip(to_save).map(|(slot, save)| slot.take_if(|_| save)).collect();

        let incoming: Incoming<B> = Arc::new(Mutex::new(vec![None; results.len()]));
        let (slots, guards) = parents.into_iter().unzip();
        let state = HubState { call, inputs, saved, parents: slots, incoming: incoming.clone() };
        let any_result =
            branching.iter().position(|&branches| branches).and_then(|slot| results[slot].clone());
        let hub = hub::<B, C>(guards, state, any_result.expect("a result branches").float());
        let results = results.into_iter().enumerate().map(|(slot, result)| {
            let lift = |primitive| match branching[slot] {
                true => {
                    node::<B, C, _, 1>(Branch, [hub.node()], (slot, incoming.clone()), primitive)
                }
                false => Self::from_inner(primitive),
            };
            result.map(|tensor| wrap(tensor, lift))
        });
        Tensors(results.collect())
    }
}

/// The inner tensors, and the slot and node of each tracked one.
fn unwrap<B: Backend, C: CheckpointStrategy>(
    tensors: Tensors<Autodiff<B, C>>,
) -> (Slots<B>, Vec<(usize, NodeGuard)>) {
    let mut parents = Vec::new();
    let inner = tensors.0.into_iter().enumerate().map(|(slot, tensor)| {
        Some(match tensor? {
            BackendTensor::Int(integers) => BackendTensor::Int(integers),
            BackendTensor::Bool(mask) => BackendTensor::Bool(mask),
            floats => {
                let floats = floats.float();
                if floats.is_tracked() {
                    parents.push((slot, floats.node()));
                }
                BackendTensor::Float(floats.into_primitive())
            }
        })
    });
    (inner.collect(), parents)
}

fn wrap<B: Backend, C: CheckpointStrategy>(
    tensor: BackendTensor<B>,
    lift: impl FnOnce(FloatTensor<B>) -> FloatTensor<Autodiff<B, C>>,
) -> BackendTensor<Autodiff<B, C>> {
    match tensor {
        BackendTensor::Int(integers) => BackendTensor::Int(integers),
        BackendTensor::Bool(mask) => BackendTensor::Bool(mask),
        floats => BackendTensor::Float(lift(floats.float())),
    }
}

fn node<B: Backend, C: CheckpointStrategy, Step: Backward<B, N>, const N: usize>(
    step: Step,
    parents: [NodeGuard; N],
    state: Step::State,
    output: FloatTensor<B>,
) -> FloatTensor<Autodiff<B, C>> {
    match step.prepare::<C>(parents).compute_bound().stateful() {
        OpsKind::Tracked(prepared) => prepared.finish(state, output),
        OpsKind::UnTracked(prepared) => prepared.finish(output),
    }
}

/// Burn wants the number of parents at compile time.
fn hub<B: Geometry, C: CheckpointStrategy>(
    parents: Vec<NodeGuard>,
    state: HubState<B>,
    output: FloatTensor<B>,
) -> FloatTensor<Autodiff<B, C>> {
    macro_rules! with_parents {
        ($($count:literal),*) => {
            match parents.len() {
                $($count => node::<B, C, _, $count>(Hub, parents.try_into().expect("counted"), state, output),)*
                count => unreachable!("no op has {count} float inputs"),
            }
        };
    }
    with_parents!(1, 2, 3, 4, 5, 6, 7, 8)
}

#[derive(Debug)]
struct Branch;

impl<B: Backend> Backward<B, 1> for Branch {
    type State = (usize, Incoming<B>);

    fn backward(self, ops: Ops<Self::State, 1>, grads: &mut Gradients, _: &mut Checkpointer) {
        let (slot, incoming) = ops.state;
        let gradient = grads.consume::<B>(&ops.node);
        let mut incoming = incoming.lock().expect("no branch panics");
        // Burn expects every node to get a gradient. The hub discards its own.
        if let [Some(hub)] = &ops.parents
            && incoming.iter().all(Option::is_none)
        {
            grads.register::<B>(hub.id, gradient.clone());
        }
        incoming[slot] = Some(BackendTensor::Float(gradient));
    }
}

#[derive(Debug)]
struct Hub;

#[derive(Clone, Debug)]
struct HubState<B: Backend> {
    call: Call,
    inputs: Slots<B>,
    saved: Slots<B>,
    /// The slot of each parent: an input, or after those a previous result.
    parents: Vec<usize>,
    incoming: Incoming<B>,
}

impl<B: Geometry, const N: usize> Backward<B, N> for Hub {
    type State = HubState<B>;

    fn backward(self, ops: Ops<Self::State, N>, grads: &mut Gradients, _: &mut Checkpointer) {
        drop(grads.consume::<B>(&ops.node));
        let state = ops.state;
        let incoming = std::mem::take(&mut *state.incoming.lock().expect("no branch panics"));
        let mut gradients = state.by_inputs(&incoming);
        for (parent, &slot) in ops.parents.into_iter().flatten().zip(&state.parents) {
            let gradient = match slot.checked_sub(state.inputs.len()) {
                None => gradients[slot].take().expect("a parent's gradient is computed").float(),
                Some(output) => state.by_previous(output, incoming[output].clone()),
            };
            grads.register::<B>(parent.id, gradient);
        }
    }
}

fn shaped_like<B: Backend>(tensor: &BackendTensor<B>) -> Output {
    Output { shape: tensor.shape(), dtype: tensor.dtype(), purpose: Purpose::Constant }
}

fn run<B: Geometry>(
    descriptor: Descriptor,
    mut tensors: Slots<B>,
    outputs: Vec<Option<Output>>,
) -> Slots<B> {
    tensors.extend(outputs.iter().map(|_| None));
    B::execute(Tensors(tensors), Call { descriptor, outputs, active: None }).0
}

impl<B: Geometry> HubState<B> {
    fn by_inputs(&self, incoming: &Slots<B>) -> Slots<B> {
        let wanted: Vec<_> = (self.inputs.iter().enumerate())
            .map(|(slot, input)| {
                input.as_ref().filter(|_| self.parents.contains(&slot)).map(shaped_like)
            })
            .collect();
        if wanted.iter().all(Option::is_none) {
            return Vec::new();
        }
        let mut descriptor = self.call.descriptor.clone();
        descriptor.backward = true;
        run(descriptor, [&self.inputs[..], &self.saved, incoming].concat(), wanted)
    }

    /// A previous result gets the gradient of the rows that were skipped.
    fn by_previous(&self, slot: usize, incoming: Option<BackendTensor<B>>) -> FloatTensor<B> {
        let active = self.call.active.and_then(|active| self.inputs[active].clone());
        let output = self.call.outputs[slot].clone();
        let double = output.as_ref().is_some_and(|output| output.dtype == DType::F64);
        let descriptor = Descriptor::new(&CopyRows { skipped: true }, double);
        run(descriptor, vec![incoming, active], vec![output])
            .remove(0)
            .expect("it was asked for")
            .float()
    }
}
