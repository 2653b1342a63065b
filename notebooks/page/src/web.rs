//! What `page.js` calls. A browser cannot wait for the GPU, so each result is a promise of its numbers.

use burn::prelude::*;
use burn_geometry::mesh::MeshData;
use js_sys::{Float32Array, Promise};
use wasm_bindgen::prelude::*;

use crate::{STEPS, Study, shapes};

#[wasm_bindgen]
pub struct Gpu(Device);

#[wasm_bindgen]
impl Gpu {
    pub async fn open() -> Result<Gpu, JsError> {
        // A panic would otherwise reach the page as a trap, without its message.
        std::panic::set_hook(Box::new(|panic| wasm_bindgen::throw_str(&panic.to_string())));
        Ok(Self(Device::wgpu_options().init_async().await?))
    }

    pub fn shape(&self, name: &str) -> Result<OnGpu, JsError> {
        self.study(name, shapes::named(name).ok_or_else(|| JsError::new("there is no such shape"))?)
    }

    pub fn file(&self, name: &str, bytes: &[u8]) -> Result<OnGpu, JsError> {
        self.study(name, MeshData::from_bytes(name, bytes)?)
    }

    fn study(&self, name: &str, mesh: MeshData) -> Result<OnGpu, JsError> {
        let triangles = mesh.faces.len();
        match Study::new(mesh, &self.0) {
            Ok(study) => Ok(OnGpu { study, triangles, steps: STEPS }),
            Err(cause) => Err(JsError::new(&format!("{name}: {cause}"))),
        }
    }
}

#[wasm_bindgen]
pub struct OnGpu {
    study: Study,
    #[wasm_bindgen(readonly)]
    pub triangles: usize,
    #[wasm_bindgen(readonly)]
    pub steps: usize,
}

#[wasm_bindgen]
impl OnGpu {
    pub fn slices(&self, z: f64) -> Promise {
        numbers(self.study.slices(z))
    }

    pub fn depths(&self, yaw: f64, pitch: f64) -> Promise {
        numbers(self.study.depths(yaw, pitch))
    }

    /// The loss before each of so many steps.
    pub fn train(&mut self, steps: usize) -> Promise {
        numbers(Tensor::cat((0..steps).map(|_| self.study.train()).collect(), 0))
    }
}

fn numbers<const D: usize>(tensor: Tensor<D>) -> Promise {
    wasm_bindgen_futures::future_to_promise(async {
        let data = tensor.into_data_async().await.map_err(JsError::from)?;
        Ok(Float32Array::from(&data.iter().collect::<Vec<f32>>()[..]).into())
    })
}
