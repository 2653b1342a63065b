//! Picks devices by name.

use std::fmt;
use std::str::FromStr;

use burn::tensor::kind::Basic;
use burn::tensor::{Device, Tensor, TensorData};

use crate::Error;

/// The environment variable with the secret that a server asks of its clients.
pub const TOKEN_VARIABLE: &str = "BURN_GEOMETRY_TOKEN";

/// A device as a user names it: `auto`, `cuda`, `cuda:N`, `wgpu`, `wgpu:N`, `flex`, `ndarray`, or
/// `ws://HOST:PORT` for a server's first device and `ws://HOST:PORT#N` for another.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceChoice {
    /// A real GPU if there is one, by CUDA before WGPU; else the CPU.
    #[default]
    Auto,
    /// An NVIDIA GPU, counted from 0.
    Cuda(usize),
    /// One of WGPU's adapters, or else its default, which may be a software one.
    Wgpu(Option<usize>),
    /// The CPU, through Flex.
    Flex,
    /// The CPU, through ndarray.
    Ndarray,
    /// A websocket server's device. The server is given the [token](TOKEN_VARIABLE), if one is set.
    #[non_exhaustive]
    Remote {
        /// `ws://HOST:PORT`
        url: String,
        /// Which of its devices, counted from 0.
        number: usize,
    },
}

impl FromStr for DeviceChoice {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let unknown = || {
            let names = "auto, cuda, cuda:N, wgpu, wgpu:N, flex, ndarray, ws://HOST:PORT and ws://HOST:PORT#N";
            Error::device(format!("the devices are {names}"))
        };
        let text = text.trim().to_ascii_lowercase();
        let is_remote = text.starts_with("ws://");
        let (name, number) = match text.split_once(if is_remote { '#' } else { ':' }) {
            Some((name, number)) => (name, Some(number.parse().map_err(|_| unknown())?)),
            None => (&*text, None),
        };
        match (name, number) {
            ("auto", None) => Ok(Self::Auto),
            ("cuda", _) => Ok(Self::Cuda(number.unwrap_or(0))),
            ("wgpu", _) => Ok(Self::Wgpu(number)),
            ("flex", None) => Ok(Self::Flex),
            ("ndarray", None) => Ok(Self::Ndarray),
            (url, _) if is_remote => {
                Ok(Self::Remote { url: url.into(), number: number.unwrap_or(0) })
            }
            _ => Err(unknown()),
        }
    }
}

impl fmt::Display for DeviceChoice {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cuda(number @ 1..) | Self::Wgpu(Some(number)) => {
                write!(formatter, "{}:{number}", self.backend())
            }
            Self::Remote { url, number: 0 } => write!(formatter, "{url}"),
            Self::Remote { url, number } => write!(formatter, "{url}#{number}"),
            _ => write!(formatter, "{}", self.backend()),
        }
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
    /// Whether it is a real GPU. A remote device is taken for one.
    pub is_gpu: bool,
}

impl DeviceChoice {
    /// Opens the device, or says which feature, hardware or server is missing.
    ///
    /// ```
    /// use burn_geometry_models::device::DeviceChoice;
    ///
    /// let selected = "flex".parse::<DeviceChoice>()?.select()?;
    /// assert!(!selected.is_gpu);
    /// # Ok::<(), burn_geometry_models::Error>(())
    /// ```
    pub fn select(&self) -> Result<SelectedDevice, Error> {
        #[cfg(any(feature = "cuda", feature = "wgpu"))]
        use burn::tensor::DeviceType;

        match *self {
            Self::Auto => {
                let gpus = [Self::Cuda(0), Self::Wgpu(None)].into_iter();
                let mut gpus = gpus.filter_map(|choice| choice.select().ok());
                gpus.find(|selected| selected.is_gpu).map_or_else(select_cpu, Ok)
            }
            #[cfg(feature = "cuda")]
            Self::Cuda(number) => self.on_card(DeviceType::Cuda, number, |listed| listed),
            #[cfg(feature = "wgpu")]
            Self::Wgpu(Some(number)) => self.on_card(DeviceType::Wgpu, number, |listed| listed),
            #[cfg(feature = "wgpu")]
            Self::Wgpu(None) => {
                self.on_card(DeviceType::Wgpu, 0, |_| Device::wgpu(Default::default()))
            }
            #[cfg(feature = "flex")]
            Self::Flex => Ok(self.on_cpu(Device::flex())),
            #[cfg(feature = "ndarray")]
            #[allow(deprecated)]
            Self::Ndarray => Ok(self.on_cpu(Device::ndarray())),
            #[cfg(feature = "remote")]
            Self::Remote { ref url, number } => self.on_server(url, number),
            #[allow(unreachable_patterns)]
            _ => Err(not_compiled(self.backend())),
        }
    }

    /// The name of its feature.
    fn backend(&self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Cuda(_) => "cuda",
            Self::Wgpu(_) => "wgpu",
            Self::Flex => "flex",
            Self::Ndarray => "ndarray",
            Self::Remote { .. } => "remote",
        }
    }

    #[cfg(any(feature = "flex", feature = "ndarray"))]
    fn on_cpu(&self, device: Device) -> SelectedDevice {
        SelectedDevice { device, description: format!("{self} (CPU)"), is_gpu: false }
    }

    #[cfg(any(feature = "cuda", feature = "wgpu"))]
    fn on_card(
        &self,
        kind: burn::tensor::DeviceType,
        number: usize,
        open: fn(Device) -> Device,
    ) -> Result<SelectedDevice, Error> {
        let listed = Device::enumerate(kind).into_vec();
        let missing = || {
            Error::device(match listed.len() {
                count if count > 0 && number >= count => {
                    format!("there is no {self}; found {count}, counted from 0")
                }
                _ => format!("found no {self} device; is its driver installed?"),
            })
        };
        let device = open(listed.get(number).ok_or_else(missing)?.clone());
        let identity = device.identity().ok_or_else(missing)?;
        Ok(SelectedDevice {
            device,
            description: format!("{self} ({})", identity.name),
            is_gpu: identity.physical.is_some(),
        })
    }

    #[cfg(feature = "remote")]
    fn on_server(&self, url: &str, number: usize) -> Result<SelectedDevice, Error> {
        let mut host = burn::remote::RemoteHost::websocket(url);
        if let Ok(token) = std::env::var(TOKEN_VARIABLE) {
            host = host.with_credential(token);
        }
        let device = Device::remote_options(&host).device_index(number).init();
        let device =
            device.map_err(|error| Error::device(format!("cannot use {self}: {error}")))?;
        Ok(SelectedDevice { device, description: self.to_string(), is_gpu: true })
    }
}

fn not_compiled(feature: &str) -> Error {
    Error::device(format!(
        "this build has no {feature} backend; build it with `--features {feature}`"
    ))
}

fn select_cpu() -> Result<SelectedDevice, Error> {
    DeviceChoice::Flex.select().or_else(|error| DeviceChoice::Ndarray.select().map_err(|_| error))
}

fn is_remote(_device: &Device) -> bool {
    #[cfg(feature = "remote")]
    return matches!(
        _device.clone().without_autodiff().as_dispatch(),
        burn::backend::DispatchDevice::Remote(_)
    );
    #[cfg(not(feature = "remote"))]
    false
}

/// Where to keep what must outlive any server: on the first local device, or else on the CPU.
pub(crate) fn home_among(devices: &[Device]) -> Result<Device, Error> {
    match devices.iter().find(|device| !is_remote(device)) {
        Some(local) => Ok(local.clone()),
        None => select_cpu().map(|selected| selected.device),
    }
}

/// Waits for a tensor's values, which is when a device's failure shows.
fn download<const D: usize, K: Basic>(tensor: Tensor<D, K>) -> Result<TensorData, Error> {
    let culprit = match is_remote(&tensor.device()) {
        true => "a server was lost, or its device failed",
        false => "the device failed",
    };
    tensor.try_into_data().map_err(|error| {
        // A backtrace follows the first line.
        Error::device(format!(
            "{culprit}: {}",
            error.to_string().lines().next().unwrap_or_default()
        ))
    })
}

pub(crate) fn read<const D: usize, K: Basic>(tensor: Tensor<D, K>) -> Result<Vec<f64>, Error> {
    Ok(download(tensor)?.iter::<f64>().collect())
}

/// `to_device`, but with an error where that would panic on a lost server.
pub(crate) fn fetch<const D: usize>(tensor: Tensor<D>, home: &Device) -> Result<Tensor<D>, Error> {
    if !is_remote(&tensor.device()) {
        return Ok(tensor.to_device(home));
    }
    let dtype = tensor.dtype();
    Ok(Tensor::from_data(download(tensor)?, (home, dtype)))
}
