//! A list of optional tensors of any kind, which `#[derive(ExtensionType)]` cannot express.

use burn::backend::{
    Backend, BackendTensor, DispatchAutodiffContext, DispatchTensor, DispatchTensorKind,
    ExtensionType, TensorMetadata,
};
use burn::tensor::DType;

/// The tensors of a call, slot by slot.
pub struct Tensors<B: Backend>(pub Vec<Option<BackendTensor<B>>>);

type Dispatched = Tensors<burn::backend::Dispatch>;

/// Tags a primitive with its kind, on a backend that has one type for all kinds.
pub fn tagged<B, P>(primitive: P) -> BackendTensor<B>
where
    B: Backend<FloatTensorPrimitive = P, IntTensorPrimitive = P, BoolTensorPrimitive = P>,
    P: TensorMetadata,
{
    match primitive.dtype() {
        DType::Bool(_) => BackendTensor::Bool(primitive),
        dtype if dtype.is_float() => BackendTensor::Float(primitive),
        _ => BackendTensor::Int(primitive),
    }
}

/// The inverse of [`tagged`].
pub fn untagged<B, P>(tensor: BackendTensor<B>) -> P
where
    B: Backend<FloatTensorPrimitive = P, IntTensorPrimitive = P, BoolTensorPrimitive = P>,
{
    match tensor {
        BackendTensor::Int(primitive) | BackendTensor::Bool(primitive) => primitive,
        float => float.float(),
    }
}

fn dispatched(tensors: &Dispatched) -> impl Iterator<Item = &DispatchTensor> {
    tensors.0.iter().flatten().filter_map(|tensor| match tensor {
        BackendTensor::Float(inner) | BackendTensor::Int(inner) | BackendTensor::Bool(inner) => {
            Some(inner)
        }
        _ => None,
    })
}

impl<B: Backend> ExtensionType<B> for Tensors<B> {
    type Target = Dispatched;

    fn map_to_dispatch<F>(self, map_kind: F, autodiff: DispatchAutodiffContext) -> Dispatched
    where
        F: Fn(BackendTensor<B>) -> DispatchTensorKind,
    {
        let wrap = |tensor| tagged(DispatchTensor { kind: map_kind(tensor), autodiff });
        Tensors(self.0.into_iter().map(|slot| slot.map(wrap)).collect())
    }

    fn map_from_dispatch<F>(target: Dispatched, unwrap_kind: F) -> Self
    where
        F: Fn(DispatchTensor) -> BackendTensor<B>,
    {
        Self(target.0.into_iter().map(|slot| slot.map(untagged).map(&unwrap_kind)).collect())
    }

    fn routing_tensor(target: &Dispatched) -> Option<&DispatchTensor> {
        dispatched(target).next()
    }

    fn routing_float_tensor(target: &Dispatched) -> Option<&DispatchTensor> {
        dispatched(target).find(|tensor| tensor.dtype().is_float())
    }

    fn autodiff_context(target: &Dispatched) -> DispatchAutodiffContext {
        dispatched(target).fold(DispatchAutodiffContext::Disabled, |context, tensor| {
            context.merge(tensor.autodiff)
        })
    }
}
