//! A call as a custom op of Burn's IR, from which alone it is rebuilt. So the same IR serves
//! Fusion's queue and a server in another process.

use burn::backend::BackendTensor;
use burn::backend::ir::{BackendIr, CustomOpIr, HandleContainer, ScalarIr, TensorId, TensorIr};
use burn::tensor::DType;

use super::call::{Call, Purpose};
use super::{Geometry, Tensors};

/// It has the version, since a server of another would misread the scalars.
pub const OP_ID: &str = concat!("burn-geometry ", env!("CARGO_PKG_VERSION"));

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

/// Hands a call to `register`, which queues it and gives its outputs, and puts those in their slots.
pub fn submit<T>(
    inputs: Vec<Option<TensorIr>>,
    mut call: Call,
    new_id: impl Fn() -> TensorId,
    register: impl FnOnce(CustomOpIr) -> Vec<T>,
) -> Vec<Option<T>> {
    for slot in &mut call.outputs {
        slot.take_if(|output| output.purpose == Purpose::Saved);
    }
    let outputs: Vec<TensorIr> = (call.outputs.iter().flatten())
        .map(|output| TensorIr::uninit(new_id(), output.shape.clone(), output.dtype))
        .collect();
    let scalars = (call, inputs.iter().map(Option::is_some).collect());
    let inputs: Vec<TensorIr> = inputs.into_iter().flatten().collect();
    let ir = CustomOpIr::with_scalars(OP_ID, &inputs, &outputs, encode(&scalars));
    let mut results = register(ir).into_iter();
    scalars.0.outputs.iter().map(|slot| slot.as_ref().and_then(|_| results.next())).collect()
}

pub fn execute<B: BackendIr + Geometry>(handles: &mut HandleContainer<B::Handle>, ir: &CustomOpIr) {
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
