//! Queues a call in Burn's Fusion stream. The operation is rebuilt from its IR alone, so the same
//! IR can be sent to another process.

use std::marker::PhantomData;

use burn::backend::BackendTensor;
use burn::backend::fusion::custom::{
    CustomOpIr, HandleContainer, Operation, OperationIr, ScalarIr, StreamId, TensorIr,
};
use burn::backend::fusion::{ExecutionError, Fusion, FusionBackend, FusionRuntime};
use burn::backend::ir::BackendIr;
use burn::tensor::DType;

use super::call::{Call, Purpose};
use super::tensors::{tagged, untagged};
use super::{Geometry, Tensors};

/// The IR lists only the tensors that are present, so its scalars also say which those are.
type Scalars = (Call, Vec<bool>);

fn encode(scalars: &Scalars) -> Vec<ScalarIr> {
    let bytes = postcard::to_allocvec(scalars).expect("a call is plain data");
    let word = |chunk: &[u8]| chunk.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
    bytes.chunks(8).map(|chunk| ScalarIr::UInt(word(chunk))).collect()
}

fn decode(scalars: &[ScalarIr]) -> Scalars {
    let bytes: Vec<u8> =
        scalars.iter().flat_map(|scalar| scalar.elem::<u64>().to_le_bytes()).collect();
    postcard::from_bytes(&bytes).expect("the scalars are those of a burn-geometry call")
}

fn execute_ir<B: BackendIr + Geometry>(handles: &mut HandleContainer<B::Handle>, ir: &CustomOpIr) {
    let (call, present) = decode(&ir.scalars);
    let mut inputs = ir.inputs.iter().map(|tensor| match tensor.dtype {
        DType::Bool(_) => BackendTensor::Bool(handles.get_bool_tensor::<B>(tensor)),
        dtype if dtype.is_float() => BackendTensor::Float(handles.get_float_tensor::<B>(tensor)),
        _ => BackendTensor::Int(handles.get_int_tensor::<B>(tensor)),
    });
    let slots =
        present.into_iter().map(|present| if present { inputs.next() } else { None }).collect();
    for (output, tensor) in
        ir.outputs.iter().zip(B::execute(Tensors(slots), call).0.into_iter().flatten())
    {
        match tensor {
            BackendTensor::Bool(mask) => handles.register_bool_tensor::<B>(&output.id, mask),
            BackendTensor::Int(integers) => handles.register_int_tensor::<B>(&output.id, integers),
            floats => handles.register_float_tensor::<B>(&output.id, floats.float()),
        }
    }
}

#[derive(Debug)]
struct Queued<B>(CustomOpIr, PhantomData<B>);

impl<B: FusionBackend + Geometry> Operation<B::FusionRuntime> for Queued<B> {
    fn execute(
        &self,
        handles: &mut HandleContainer<<B::FusionRuntime as FusionRuntime>::FusionHandle>,
    ) -> Result<(), ExecutionError> {
        execute_ir::<B>(handles, &self.0);
        Ok(())
    }
}

impl<B: FusionBackend + Geometry> Geometry for Fusion<B> {
    fn execute(tensors: Tensors<Self>, mut call: Call) -> Tensors<Self> {
        call.outputs
            .iter_mut()
            .for_each(|slot| drop(slot.take_if(|output| output.purpose == Purpose::Saved)));
        let present = tensors.0.iter().map(Option::is_some).collect();
        let tensors: Vec<_> = tensors.0.into_iter().flatten().map(untagged).collect();
        let client = tensors[0].client.clone();
        let inputs: Vec<TensorIr> = tensors.into_iter().map(|tensor| tensor.into_ir()).collect();
        let outputs: Vec<TensorIr> = (call.outputs.iter().flatten())
            .map(|output| {
                TensorIr::uninit(client.create_empty_handle(), output.shape.clone(), output.dtype)
            })
            .collect();

        let scalars = (call, present);
        let name = format!("burn-geometry::{}", scalars.0.descriptor.name);
        let mut ir = CustomOpIr::with_scalars("", &inputs, &outputs, encode(&scalars));
        ir.id = name;
        let queued = Queued::<B>(ir.clone(), PhantomData);
        let mut results =
            client.register(StreamId::current(), OperationIr::Custom(ir), queued).into_iter();
        Tensors(
            scalars
                .0
                .outputs
                .iter()
                .map(|slot| slot.as_ref().and_then(|_| results.next()).map(tagged))
                .collect(),
        )
    }
}
