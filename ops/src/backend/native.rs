//! Runs a call on a backend that owns its memory.

use burn::backend::{Backend, TensorMetadata};
use burn::tensor::{BoolStore, DType};
use burn_geometry_kernels::{Buffer, Dtype, Exec};

use super::call::{Call, Output, Purpose};
use super::tensors::{Tensors, tagged, untagged};

/// A backend's tensor, as memory for kernels.
pub trait Storage: TensorMetadata {
    fn exec(&self) -> Exec;

    /// A dense tensor on the same device.
    fn allocate(&self, output: &Output) -> Self;

    /// Memory that kernels can read. It stays valid until `self` is dropped or used again.
    fn lend(&mut self) -> Buffer;

    /// The same, but dense and shared with no other tensor.
    fn lend_mut(&mut self) -> Buffer;
}

pub fn execute<B, S>(tensors: Tensors<B>, call: Call) -> Tensors<B>
where
    B: Backend<FloatTensorPrimitive = S, IntTensorPrimitive = S, BoolTensorPrimitive = S>,
    S: Storage,
{
    let mut inputs: Vec<Option<S>> = tensors.0.into_iter().map(|slot| slot.map(untagged)).collect();
    let previous = inputs.split_off(inputs.len() - call.outputs.len());
    let first = inputs.iter().flatten().next().expect("every op has an input");
    let exec = first.exec();
    let are_fresh: Vec<bool> = previous.iter().map(Option::is_none).collect();
    let mut outputs: Vec<Option<S>> = (call.outputs.iter().zip(previous))
        .map(|(output, previous)| {
            let output = output.as_ref().filter(|output| output.purpose != Purpose::Saved)?;
            Some(previous.unwrap_or_else(|| first.allocate(output)))
        })
        .collect();

    let readable = inputs.iter_mut().map(|slot| slot.as_mut().map(S::lend));
    let writable = outputs.iter_mut().zip(are_fresh).map(|(slot, is_fresh)| {
        slot.as_mut().map(S::lend_mut).inspect(|buffer| {
            if is_fresh {
                exec.poison(buffer);
            }
        })
    });
    let buffers = readable.chain(writable).map(Option::unwrap_or_default).collect();
    call.descriptor.execute(exec, buffers);
    Tensors(outputs.into_iter().map(|slot| slot.map(tagged)).collect())
}

pub fn stored_as(dtype: DType) -> Dtype {
    match dtype {
        DType::F64 => Dtype::F64,
        DType::F32 | DType::Flex32 => Dtype::F32,
        DType::F16 => Dtype::F16,
        DType::BF16 => Dtype::BF16,
        DType::I64 => Dtype::I64,
        DType::I32 => Dtype::I32,
        DType::I16 => Dtype::I16,
        DType::I8 => Dtype::I8,
        DType::U64 => Dtype::U64,
        DType::U32 | DType::Bool(BoolStore::U32) => Dtype::U32,
        DType::U16 => Dtype::U16,
        DType::U8 | DType::Bool(_) => Dtype::U8,
        DType::QFloat(_) => unreachable!("quantised tensors are refused before the launch"),
    }
}
