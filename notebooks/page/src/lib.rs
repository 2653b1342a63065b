//! What the page computes. It works on any device, so that a browser's numbers can be checked on Flex.

pub mod shapes;
#[cfg(target_family = "wasm")]
mod web;

use std::f64::consts::PI;

use burn::optim::{AdamConfig, GradientsParams, ModuleOptimizer};
use burn::prelude::*;
use burn_geometry::Poses;
use burn_geometry::mesh::{self, MeshBvh, MeshData, Meshes, NearestOptions};
use burn_geometry::scene::{self, Bodies, Scene};
use burn_geometry::sdf::{self, GridLayout, Region};
use burn_geometry::sensor::Camera;
use burn_geometry_layers::{LearnedSdf, LearnedSdfConfig};

/// The pixels along each side of a picture.
pub const PIXELS: usize = 192;
/// The steps for which a field trains.
pub const STEPS: usize = 200;
/// Above this, a mesh's tree may not fit the buffers that WebGPU guarantees.
const MOST_TRIANGLES: usize = 1_000_000;
/// The field spans -1 to 1 on each axis, and the mesh is scaled to fill a ball of this radius.
const REACH: f64 = 0.95;
const NODES: usize = 32;
/// A step takes this many points near the surface, and as many anywhere.
const POINTS: usize = 4096;
const RATE: f64 = 0.04;
const CAMERA_DISTANCE: f64 = 3.0;

/// A mesh, and a field that learns its signed distance.
pub struct Study {
    device: Device,
    meshes: Meshes,
    bvh: MeshBvh,
    field: LearnedSdf,
    optimiser: ModuleOptimizer,
    steps: usize,
}

impl Study {
    /// Starts the field as a ball, or says why the mesh does not suit.
    pub fn new(mut mesh: MeshData, device: &Device) -> Result<Self, String> {
        if mesh.faces.len().max(mesh.vertices.len()) > MOST_TRIANGLES {
            return Err(format!("this page takes at most {MOST_TRIANGLES} triangles and vertices"));
        }
        let [low, high] = mesh.bounds().unwrap_or_default();
        for vertex in &mut mesh.vertices {
            *vertex = [0, 1, 2].map(|axis| vertex[axis] - low[axis] / 2.0 - high[axis] / 2.0);
        }
        let radius =
            mesh.vertices.iter().map(|[x, y, z]| x.hypot(*y).hypot(*z)).fold(0.0, f64::max);
        if !radius.is_normal() {
            return Err(format!("the mesh's radius is {radius}, so it cannot be scaled to fit"));
        }
        for coordinate in mesh.vertices.as_flattened_mut() {
            *coordinate = *coordinate / radius * REACH;
        }
        let device = device.clone().autodiff();
        let meshes = Meshes::upload(&[mesh], &device);
        let field =
            LearnedSdfConfig::new(vec![NODES; 3], vec![-1.0; 3], vec![1.0; 3]).init(&device);
        let (bvh, optimiser) = (MeshBvh::new(&meshes), AdamConfig::new().with_epsilon(1e-7).init());
        Ok(Self { device, meshes, bvh, field, optimiser, steps: 0 })
    }

    /// `[2, PIXELS, PIXELS]`: the mesh's signed distance and then the field, on the plane at `z`,
    /// with y up.
    pub fn slices(&self, z: f64) -> Tensor<3> {
        let pitch = 2.0 / (PIXELS - 1) as f64;
        let origin = Tensor::from_floats([[-1.0, -1.0, z]], &self.device);
        let spacing = Tensor::full([1, 3], pitch, &self.device);
        let plane = GridLayout::new_3d([1, PIXELS, PIXELS], origin, spacing);
        let exact = sdf::bake(&Region::meshes(&self.bvh), &plane).values::<5>();

        let place = |index: usize| index as f64 * pitch - 1.0;
        let nodes = (0..PIXELS * PIXELS).flat_map(|at| [place(at % PIXELS), place(at / PIXELS), z]);
        let learned = sdf::sample(&self.field.grid(), self.points(nodes), &Default::default());
        pair(exact, learned).flip([1])
    }

    /// `[2, PIXELS, PIXELS]`: depth images of the mesh and then of the field, with +inf for a miss.
    /// The camera is turned by `yaw` about the y axis and raised by `pitch`, in radians.
    pub fn depths(&self, yaw: f64, pitch: f64) -> Tensor<3> {
        let [(sy, cy), (sx, cx)] = [yaw, PI - pitch].map(|angle| (angle / 2.0).sin_cos());
        let turn = Tensor::from_floats([[[cy * sx, sy * cx, -sy * sx, cy * cx]]], &self.device);
        let back = Poses::at(self.points([0.0, 0.0, -CAMERA_DISTANCE]));
        let eye = Poses::xyzw(self.points([0.0; 3]), turn).compose(&back);
        let camera = Camera::spanning([PIXELS; 2], 0.68, &self.device);

        let body =
            Bodies::new(Tensor::zeros([1, 1], &self.device), Poses::at(self.points([0.0; 3])));
        let exact = scene::depth(&Scene::new(&self.bvh, &body), &eye, &camera, &Default::default());
        pair(exact.distances, sdf::depth(&self.field.grid(), &eye, &camera))
    }

    /// Takes one of the [`STEPS`] steps, and gives the mean squared error before it.
    pub fn train(&mut self) -> Tensor<1> {
        let uniforms = self.points(evenly_spread(self.steps * POINTS, POINTS));
        let anywhere = uniforms.clone() * 2.0 - 1.0;
        let on_surface = mesh::sample_surface(&self.meshes, uniforms, &Default::default()).points;
        // A mesh with no area has no samples.
        let on_surface = on_surface.clone().mask_fill(on_surface.is_nan(), 0.0);
        let points = Tensor::cat(vec![on_surface + anywhere.clone().flip([1]) * 0.05, anywhere], 1);

        let signed = NearestOptions::default().with_signed(true);
        let truth = mesh::nearest(&self.bvh, points.clone(), &signed).distances;
        let learned = sdf::sample(&self.field.grid(), points, &Default::default());
        let loss = (learned.squeeze_dim::<2>(2) - truth).square().mean();

        let gradients = GradientsParams::from_grads(loss.backward(), &self.field);
        let rate = RATE * STEPS.saturating_sub(self.steps) as f64 / STEPS as f64;
        self.field = self.optimiser.step(rate, self.field.clone(), gradients);
        self.steps += 1;
        loss.detach()
    }

    /// `[1, N, 3]`, from the coordinates of `N` points.
    fn points(&self, coordinates: impl IntoIterator<Item = f64>) -> Tensor<3> {
        let coordinates: Vec<f64> = coordinates.into_iter().collect();
        Tensor::<1>::from_floats(&coordinates[..], &self.device).reshape([1, -1, 3])
    }
}

fn pair<const A: usize, const B: usize>(first: Tensor<A>, second: Tensor<B>) -> Tensor<3> {
    let shape = [1, PIXELS, PIXELS];
    Tensor::cat(vec![first.detach().reshape(shape), second.detach().reshape(shape)], 0)
}

/// The coordinates of `count` points in the unit cube, from number `first` on, in Roberts' R3 sequence.
/// Unlike random numbers, they are the same on every device.
fn evenly_spread(first: usize, count: usize) -> impl Iterator<Item = f64> {
    const ROOT: f64 = 1.220_744_084_605_759_6;
    let point = |number: usize| [1, 2, 3].map(|axis| (number as f64 / ROOT.powi(axis)).fract());
    (first..first + count).flat_map(point)
}
