//! Training one module on several devices, local or remote.

use std::collections::HashMap;

use burn::module::{ModuleVisitor, Param, ParamId};
use burn::optim::{GradientsParams, MultiGradientsParams};
use burn::prelude::*;

use crate::Error;
use crate::device::fetch;

/// Differentiates the sum of one loss from each of `devices` by the parameters of `module`.
///
/// `loss` is given each device's number and a copy of the module on it, with autodiff. For a mean
/// over the whole batch, it must weigh its result by that device's share. All devices are set to
/// work before any is waited for. The gradients come back to the module's device, where the
/// optimiser's `step_multi` adds them up. Detach any tensor that `loss` keeps for the next step, or
/// its graph grows with every step.
///
/// # Errors
/// If a remote device fails or its server is lost.
///
/// ```
/// use burn::module::Param;
/// use burn::optim::SgdConfig;
/// use burn::prelude::*;
/// use burn_geometry_models::parallel;
///
/// let (devices, targets) = ([Device::flex(), Device::flex()], [1.0, 5.0]);
/// let guess = Param::from_tensor(Tensor::<1>::zeros([1], &devices[0].clone().autodiff()));
/// let gradients = parallel::gradients(&guess, &devices, |number, guess| {
///     (guess.val() - targets[number]).square() / 2.0
/// })?;
/// let guess = SgdConfig::new().init().step_multi(0.5, guess, gradients);
/// assert_eq!(guess.val().into_scalar::<f32>(), 3.0);
/// # Ok::<(), burn_geometry_models::Error>(())
/// ```
pub fn gradients<M: Module>(
    module: &M,
    devices: &[Device],
    mut loss: impl FnMut(usize, &M) -> Tensor<1>,
) -> Result<MultiGradientsParams, Error> {
    let Some(home) = module.devices().pop().map(Device::without_autodiff) else {
        return Ok(MultiGradientsParams::default());
    };
    let differentiate = |(number, device): (usize, &Device)| {
        let copy = module.clone().fork(&device.clone().autodiff());
        let gradients = GradientsParams::from_grads(loss(number, &copy).backward(), &copy);
        if *device != home {
            // A failure here fails the next read too, which reports it.
            drop(device.flush());
        }
        gradients
    };
    let queued: Vec<_> = devices.iter().enumerate().map(differentiate).collect();
    let gather = |(gradients, device): (GradientsParams, &Device)| match *device == home {
        true => Ok((gradients, home.clone())),
        false => Ok((bring_home(module, gradients, &home)?, home.clone())),
    };
    let grads = queued.into_iter().zip(devices).map(gather).collect::<Result<_, Error>>()?;
    Ok(MultiGradientsParams { grads })
}

/// `GradientsParams::to_device`, but with an error where that panics, and without a round trip for
/// each parameter.
fn bring_home(
    module: &impl Module,
    gradients: GradientsParams,
    home: &Device,
) -> Result<GradientsParams, Error> {
    let mut packed = Pack { gradients, flat: Vec::new() };
    module.visit(&mut packed);
    let mut unpacked = Unpack { flat: HashMap::new(), gradients: GradientsParams::new() };
    for alike in packed.flat.chunk_by(|(_, one), (_, next)| one.dtype() == next.dtype()) {
        let (ids, parts): (Vec<ParamId>, Vec<Tensor<1>>) = alike.iter().cloned().unzip();
        let sizes = parts.iter().map(|part| part.dims()[0]).collect();
        let joined = fetch(Tensor::cat(parts, 0), home)?;
        unpacked.flat.extend(ids.into_iter().zip(joined.split_with_sizes(sizes, 0)));
    }
    module.visit(&mut unpacked);
    Ok(unpacked.gradients)
}

struct Pack {
    gradients: GradientsParams,
    flat: Vec<(ParamId, Tensor<1>)>,
}

impl ModuleVisitor for Pack {
    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
        let gradient = self
            .gradients
            .remove::<D>(param.id)
            .filter(|gradient| gradient.shape().num_elements() > 0);
        self.flat.extend(gradient.map(|gradient| (param.id, gradient.flatten(0, D - 1))));
    }
}

struct Unpack {
    flat: HashMap<ParamId, Tensor<1>>,
    gradients: GradientsParams,
}

impl ModuleVisitor for Unpack {
    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
        if let Some(flat) = self.flat.remove(&param.id) {
            self.gradients.register::<D>(param.id, flat.reshape(param.dims()));
        }
    }
}
