use burn::module::{
    Content, Devices, ModuleDisplay, ModuleDisplayDefault, ModuleMapper, ModuleVisitor, Param,
    ParamId,
};
use burn::prelude::*;

/// A tensor that is recorded and moved as a parameter is, but that nothing makes trainable.
///
/// Burn's `RunningState` does that too, but its clones share one value, so loading a record into one
/// layer would change its copies.
#[derive(Clone, Debug)]
pub(super) struct Fixed<const D: usize>(Param<Tensor<D>>);

impl<const D: usize> Fixed<D> {
    pub fn new(value: Tensor<D>) -> Self {
        Self(Param::initialized(ParamId::new(), value.detach().set_require_grad(false)))
    }

    pub fn val(&self) -> Tensor<D> {
        self.0.val()
    }
}

impl<const D: usize> Module for Fixed<D> {
    /// Every way of unfreezing, and of attaching an adapter, comes through here.
    fn map<M: ModuleMapper>(self, mapper: &mut M) -> Self {
        let (id, value, _) = Module::map(self.0, mapper).consume();
        Self(Param::initialized(id, value.detach().set_require_grad(false)))
    }

    fn visit<V: ModuleVisitor>(&self, visitor: &mut V) {
        self.0.visit(visitor);
    }

    fn collect_devices(&self, devices: Devices) -> Devices {
        self.0.collect_devices(devices)
    }

    fn fork(self, device: &Device) -> Self {
        Self(self.0.fork(device))
    }

    fn to_device(self, device: &Device) -> Self {
        Self(self.0.to_device(device))
    }

    fn train(self) -> Self {
        Self(self.0.train())
    }

    fn valid(&self) -> Self {
        Self(self.0.valid())
    }

    fn materialize(self) -> Self {
        self
    }
}

impl<const D: usize> ModuleDisplayDefault for Fixed<D> {
    fn content(&self, content: Content) -> Option<Content> {
        self.0.content(content)
    }
}

impl<const D: usize> ModuleDisplay for Fixed<D> {}
