//! Queues a call in Burn's Fusion stream.

use std::marker::PhantomData;

use burn_fusion::custom::{CustomOpIr, HandleContainer, Operation, OperationIr, StreamId};
use burn_fusion::{ExecutionError, Fusion, FusionBackend, FusionRuntime};

use super::call::Call;
use super::tensors::{tagged, untagged};
use super::{Geometry, Tensors, ir};

#[derive(Debug)]
struct Queued<B>(CustomOpIr, PhantomData<B>);

impl<B: FusionBackend + Geometry> Operation<B::FusionRuntime> for Queued<B> {
    fn execute(
        &self,
        handles: &mut HandleContainer<<B::FusionRuntime as FusionRuntime>::FusionHandle>,
    ) -> Result<(), ExecutionError> {
        ir::execute::<B>(handles, &self.0);
        Ok(())
    }
}

impl<B: FusionBackend + Geometry> Geometry for Fusion<B> {
    fn execute(tensors: Tensors<Self>, call: Call) -> Tensors<Self> {
        let tensors: Vec<_> = tensors.0.into_iter().map(|slot| slot.map(untagged)).collect();
        let client = tensors.iter().flatten().next().expect("every op has an input").client.clone();
        let inputs = tensors.into_iter().map(|slot| slot.map(|tensor| tensor.into_ir())).collect();
        let register = |op: CustomOpIr| {
            let queued = Queued::<B>(op.clone(), PhantomData);
            client.register(StreamId::current(), OperationIr::Custom(op), queued)
        };
        let results = ir::submit(inputs, call, || client.create_empty_handle(), register);
        Tensors(results.into_iter().map(|slot| slot.map(tagged)).collect())
    }
}
