//! Picks a device by name.

use std::str::FromStr;

use burn::tensor::kind::Basic;
use burn::tensor::{Device, Tensor};

use crate::Error;

/// A device as a user names it: `auto`, `cuda`, `wgpu`, `flex` or `ndarray`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceChoice {
    /// A real GPU if there is one, by CUDA before WGPU; else the CPU.
    #[default]
    Auto,
    /// The first NVIDIA GPU.
    Cuda,
    /// WGPU's default adapter, which may be a software one.
    Wgpu,
    /// The CPU, through Flex.
    Flex,
    /// The CPU, through ndarray.
    Ndarray,
}

const NAMES: [(&str, DeviceChoice); 5] = [
    ("auto", DeviceChoice::Auto),
    ("cuda", DeviceChoice::Cuda),
    ("wgpu", DeviceChoice::Wgpu),
    ("flex", DeviceChoice::Flex),
    ("ndarray", DeviceChoice::Ndarray),
];

impl FromStr for DeviceChoice {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let found = NAMES.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
        let names = NAMES.map(|(name, _)| name).join(", ");
        found
            .map(|(_, choice)| choice)
            .ok_or_else(|| Error::Device(format!("the devices are {names}")))
    }
}

/// A device that is ready for use.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SelectedDevice {
    /// The device, without autodiff.
    pub device: Device,
    /// The backend and the hardware, for people.
    pub description: String,
    /// Whether it is a real GPU.
    pub is_gpu: bool,
}

impl DeviceChoice {
    /// Opens the device, or says which feature or hardware is missing.
    ///
    /// ```
    /// use burn_geometry_models::device::DeviceChoice;
    ///
    /// let selected = "flex".parse::<DeviceChoice>()?.select()?;
    /// assert!(!selected.is_gpu);
    /// # Ok::<(), burn_geometry_models::Error>(())
    /// ```
    pub fn select(self) -> Result<SelectedDevice, Error> {
        #[cfg(any(feature = "cuda", feature = "wgpu"))]
        use burn::tensor::DeviceType;

        match self {
            Self::Auto => {
                let gpus =
                    [Self::Cuda, Self::Wgpu].into_iter().filter_map(|choice| choice.select().ok());
                let cpus = [Self::Flex, Self::Ndarray]
                    .into_iter()
                    .filter_map(|choice| choice.select().ok());
                gpus.filter(|selected| selected.is_gpu)
                    .chain(cpus)
                    .next()
                    .ok_or_else(|| Self::Flex.not_compiled())
            }
            #[cfg(feature = "cuda")]
            Self::Cuda => self.on_card(DeviceType::Cuda, || Device::cuda(0)),
            #[cfg(feature = "wgpu")]
            Self::Wgpu => self.on_card(DeviceType::Wgpu, || Device::wgpu(Default::default())),
            #[cfg(feature = "flex")]
            Self::Flex => Ok(self.on_cpu(Device::flex())),
            #[cfg(feature = "ndarray")]
            #[allow(deprecated)]
            Self::Ndarray => Ok(self.on_cpu(Device::ndarray())),
            #[allow(unreachable_patterns)]
            _ => Err(self.not_compiled()),
        }
    }

    fn name(self) -> &'static str {
        NAMES.into_iter().find(|(_, choice)| *choice == self).expect("every choice is listed").0
    }

    fn not_compiled(self) -> Error {
        let name = self.name();
        Error::Device(format!(
            "this build has no {name} backend; build it with `--features {name}`"
        ))
    }

    #[cfg(any(feature = "flex", feature = "ndarray"))]
    fn on_cpu(self, device: Device) -> SelectedDevice {
        SelectedDevice { device, description: format!("{} (CPU)", self.name()), is_gpu: false }
    }

    #[cfg(any(feature = "cuda", feature = "wgpu"))]
    fn on_card(
        self,
        kind: burn::tensor::DeviceType,
        open: fn() -> Device,
    ) -> Result<SelectedDevice, Error> {
        let missing =
            || Error::Device(format!("found no {} device; is its driver installed?", self.name()));
        if Device::enumerate(kind).into_vec().is_empty() {
            return Err(missing());
        }
        let device = open();
        let identity = device.identity().ok_or_else(missing)?;
        Ok(SelectedDevice {
            device,
            description: format!("{} ({})", self.name(), identity.name),
            is_gpu: identity.physical.is_some(),
        })
    }
}

/// Waits for a tensor's values, which is when a device's failure shows.
pub(crate) fn read<const D: usize, K: Basic>(tensor: Tensor<D, K>) -> Result<Vec<f64>, Error> {
    let data = tensor
        .try_into_data()
        .map_err(|error| Error::Device(format!("the device failed: {error}")))?;
    Ok(data.iter::<f64>().collect())
}
