//! How an op's public function describes its call.

use burn::backend::{Dispatch, DispatchTensor, TensorMetadata};
use burn::tensor::kind::Basic;
use burn::tensor::{DType, Device, Shape, Tensor};
use burn_geometry_kernels::{Descriptor, Op, Slots};
use serde::{Deserialize, Serialize};

use super::tensors::{Tensors, tagged, untagged};
use super::{Geometry, size_refusal};
use crate::check::{self, require};
use crate::determinism::is_deterministic;

/// Everything about a call but its tensors.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub descriptor: Descriptor,
    pub outputs: Vec<Option<Output>>,
    /// The input that picks the rows to redo, if outputs have previous results.
    pub active: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Output {
    pub shape: Shape,
    pub dtype: DType,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Purpose {
    /// For the caller, and differentiable if it is a float.
    Result,
    /// For the caller, and never differentiable.
    Constant,
    /// For the backward pass alone, so computed only if there may be one.
    Saved,
}

/// A tensor of any rank and kind, or none.
#[derive(Clone, Debug, Default)]
pub struct Arg(Option<DispatchTensor>);

impl<const D: usize, K: Basic> From<Tensor<D, K>> for Arg {
    fn from(tensor: Tensor<D, K>) -> Self {
        Self(Some(tensor.into_dispatch()))
    }
}

impl<const D: usize, K: Basic> From<&Tensor<D, K>> for Arg {
    fn from(tensor: &Tensor<D, K>) -> Self {
        tensor.clone().into()
    }
}

impl<T: Into<Arg>> From<Option<T>> for Arg {
    fn from(tensor: Option<T>) -> Self {
        tensor.map(Into::into).unwrap_or_default()
    }
}

impl Arg {
    /// An output that was asked for.
    pub fn tensor<const D: usize, K: Basic>(self) -> Tensor<D, K> {
        self.optional().expect("the output was asked for")
    }

    pub fn optional<const D: usize, K: Basic>(self) -> Option<Tensor<D, K>> {
        self.0.map(Tensor::from_dispatch)
    }

    pub fn is_present(&self) -> bool {
        self.0.is_some()
    }

    pub fn shape(&self) -> Shape {
        self.present().shape()
    }

    pub fn dtype(&self) -> DType {
        self.present().dtype()
    }

    pub fn device(&self) -> Device {
        Device::new(self.present().device())
    }

    fn present(&self) -> &DispatchTensor {
        self.0.as_ref().expect("the tensor is present")
    }
}

/// An output to compute, or by default none.
#[derive(Default)]
pub struct Want {
    output: Option<Output>,
    previous: Arg,
}

impl Want {
    pub fn new(shape: impl Into<Shape>, dtype: impl Into<DType>) -> Self {
        let output = Output { shape: shape.into(), dtype: dtype.into(), purpose: Purpose::Result };
        Self { output: Some(output), previous: Arg::default() }
    }

    pub fn only_if(self, wanted: bool) -> Self {
        if wanted { self } else { Self::default() }
    }

    pub fn constant(self) -> Self {
        self.with_purpose(Purpose::Constant)
    }

    pub fn saved(self) -> Self {
        self.with_purpose(Purpose::Saved)
    }

    /// Keeps `previous` in the rows that the op's `active` input skips. Its memory is reused if
    /// nothing else holds it.
    pub fn over(mut self, previous: impl Into<Arg>) -> Self {
        self.previous = previous.into();
        self
    }

    fn with_purpose(mut self, purpose: Purpose) -> Self {
        self.output.iter_mut().for_each(|output| output.purpose = purpose);
        self
    }
}

/// A public function's call of a kernel op.
pub struct Launch {
    /// The function, for messages.
    pub name: &'static str,
    pub device: Device,
    /// The type to compute in, and of float results.
    pub float: DType,
}

impl Launch {
    /// A launch in the precision and on the device of `coordinates`.
    pub fn like<const D: usize>(name: &'static str, coordinates: &Tensor<D>) -> Self {
        Self { name, device: coordinates.device(), float: coordinates.dtype() }
    }

    pub fn floats(&self, shape: impl Into<Shape>) -> Want {
        Want::new(shape, self.float)
    }

    pub fn ints(&self, shape: impl Into<Shape>) -> Want {
        Want::new(shape, self.device.settings().int_dtype)
    }

    pub fn bools(&self, shape: impl Into<Shape>) -> Want {
        Want::new(shape, self.device.settings().bool_dtype)
    }

    #[track_caller]
    pub fn run<O: Op>(
        &self,
        op: O,
        inputs: O::Inputs<Arg>,
        outputs: O::Outputs<Want>,
    ) -> O::Outputs<Arg> {
        let input_names = <O::Inputs<Arg> as Slots<Arg>>::NAMES;
        let mut tensors = inputs.into_list();
        for (name, tensor) in input_names.iter().zip(&tensors) {
            self.check_tensor(name, tensor);
        }
        let mut call = Call {
            descriptor: Descriptor::new(&op, self.float == DType::F64),
            outputs: Vec::new(),
            active: input_names.iter().position(|name| *name == "active"),
        };
        call.descriptor.deterministic = is_deterministic();
        for (name, want) in <O::Outputs<Want> as Slots<Want>>::NAMES.iter().zip(outputs.into_list())
        {
            self.check_previous(name, &want);
            if let Some(output) = &want.output {
                self.check_size("the result", &output.shape, output.dtype.size());
            }
            call.outputs.push(want.output);
            tensors.push(want.previous);
        }
        let tensors = Tensors(tensors.into_iter().map(|arg| arg.0.map(tagged)).collect());
        let results = Dispatch::execute(tensors, call).0.into_iter();
        Slots::from_list(&mut results.map(|slot| Arg(slot.map(untagged))))
    }

    #[track_caller]
    fn check_tensor(&self, argument: &str, tensor: &Arg) {
        let Some(tensor) = &tensor.0 else { return };
        check::same_device(self.name, argument, &Device::new(tensor.device()), &self.device);
        let dtype = tensor.dtype();
        require!(
            self.name,
            argument,
            !matches!(dtype, DType::QFloat(_)),
            "not be quantised",
            dtype
        );
        // An input has its memory already, and a broadcast one less than its shape says.
        self.check_size(argument, &tensor.shape(), 0);
    }

    /// Checks a tensor for each of whose elements `bytes` are to be allocated.
    #[track_caller]
    fn check_size(&self, argument: &str, shape: &Shape, bytes: usize) {
        let is_indexed = shape.iter().all(|&size| size < 1 << 31);
        require!(self.name, argument, is_indexed, "have axes below 2^31", shape);
        let elements = shape.iter().fold(1, |count: usize, &size| count.saturating_mul(size));
        require!(
            self.name,
            argument,
            elements as u64 <= 1 << 40,
            "have at most 2^40 elements",
            shape
        );
        if let Some(limit) = size_refusal(&self.device, elements, bytes) {
            require!(self.name, argument, false, "{limit}", shape);
        }
    }

    #[track_caller]
    fn check_previous(&self, field: &str, want: &Want) {
        if let (Some(output), Some(previous)) = (&want.output, &want.previous.0) {
            let argument = format!("self.{field}");
            self.check_tensor(&argument, &want.previous);
            check::shape(self.name, &argument, &previous.shape(), &output.shape);
            check::same_dtype(self.name, &argument, previous.dtype(), output.dtype);
        }
    }
}
