use burn::tensor::{Bool, Int, Tensor};
use burn_geometry_kernels::mesh::{
    Interpolate, InterpolateInputs, InterpolateOutputs, Pick, PickInputs, PickOutputs,
};

use super::Meshes;
use crate::backend::Want;
use crate::options::options;
use crate::{Padding, Queries, check};

options! {
    /// The options of [`interpolate`].
    InterpolateOptions in mesh {
        /// What stands for the values at the face -1.
        padding, with_padding: Padding = Padding::Nan;
    }
}

/// Blends the vertices' `channels`, `[G, V, C]` of any float dtype, at places on the meshes, and
/// gives `[B, Q, C]` in that dtype. A place is one of `faces`, `[B, Q]`, and its `barycentrics`,
/// `[B, Q, 3]`, as the other ops give them.
///
/// The result is differentiable by the channels and the coordinates. The face -1 gives padding. Any
/// other face that does not exist, or coordinates that are not finite, give NaN.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::mesh::{self, MeshBvh, Meshes};
///
/// # let device = Device::flex();
/// let corners = Tensor::from_floats([[[0.0, 0.0, 0.0], [4.0, 0.0, 0.0], [0.0, 4.0, 0.0]]], &device);
/// let triangle = Meshes::new(corners, Tensor::from_ints([[[0, 1, 2]]], &device));
/// let points = Tensor::<3>::from_floats([[[2.0, 0.0, 1.0]]], &device);
/// let found = mesh::nearest(&MeshBvh::new(&triangle), points, &Default::default());
/// let heat = Tensor::from_floats([[[10.0], [20.0], [90.0]]], &device);
/// let felt = mesh::interpolate(&triangle, heat, found.faces, found.barycentrics.unwrap(), &Default::default());
/// assert_eq!(felt.into_scalar::<f32>(), 15.0);
/// ```
#[track_caller]
pub fn interpolate(
    meshes: &Meshes,
    channels: Tensor<3>,
    faces: Tensor<2, Int>,
    barycentrics: impl Into<Queries<3>>,
    options: &InterpolateOptions,
) -> Tensor<3> {
    let launch = meshes.launch("mesh::interpolate");
    let places =
        barycentrics.into().checked(launch.name, "barycentrics", 3, launch.float, meshes.len());
    let ([rows, count, _], [_, room, _]) = (places.values.dims(), meshes.vertices.dims());
    let width = channels.dims()[2];
    check::shape(launch.name, "channels", &channels.dims(), &[meshes.len(), room, width]);
    check::shape(launch.name, "faces", &faces.dims(), &[rows, count]);
    let outputs = InterpolateOutputs { values: Want::new([rows, count, width], channels.dtype()) };
    let inputs = InterpolateInputs {
        channels: channels.into(),
        faces: meshes.trimmed_faces(),
        chosen: faces.into(),
        weights: places.values.into(),
        index: places.index.into(),
    };
    launch
        .run(Interpolate { zero_padding: options.padding.is_zero() }, inputs, outputs)
        .values
        .tensor()
}

options! {
    /// The options of [`sample_surface`].
    SampleOptions in mesh {
        /// What stands for a sample that does not exist.
        padding, with_padding: Padding = Padding::Nan;
    }
}

/// The result of [`sample_surface`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Samples {
    /// `[B, Q, 3]`: the points.
    pub points: Tensor<3>,
    /// `[B, Q]`: the face that each lies on, or -1.
    pub faces: Tensor<2, Int>,
    /// `[B, Q, 3]`: the weights of that face's corners in it.
    pub barycentrics: Tensor<3>,
}

impl Samples {
    /// Which samples exist, `[B, Q]`.
    pub fn mask(&self) -> Tensor<2, Bool> {
        self.faces.clone().greater_equal_elem(0)
    }
}

/// Spreads points evenly over the area of the meshes. Each takes three of `uniforms`, `[B, Q, 3]`,
/// which are clamped to lie from 0 to 1. The first picks the face, and the others the place on it.
///
/// The points are differentiable by the vertices, as if each kept its face and its coordinates.
/// A mesh without area, an [improper](super) one and a number that is not finite give padding.
///
/// ```
/// use burn::prelude::*;
/// use burn::tensor::Distribution;
/// use burn_geometry::mesh::{self, Meshes};
///
/// # let device = Device::flex();
/// let corners = Tensor::from_floats([[[0.0, 0.0, 0.0], [4.0, 0.0, 0.0], [0.0, 4.0, 0.0]]], &device);
/// let triangle = Meshes::new(corners, Tensor::from_ints([[[0, 1, 2]]], &device));
/// let uniforms = Tensor::<3>::random([1, 1000, 3], Distribution::Uniform(0.0, 1.0), &device);
/// let samples = mesh::sample_surface(&triangle, uniforms, &Default::default());
/// assert_eq!(samples.points.dims(), [1, 1000, 3]);
/// ```
#[track_caller]
pub fn sample_surface(
    meshes: &Meshes,
    uniforms: impl Into<Queries<3>>,
    options: &SampleOptions,
) -> Samples {
    let launch = meshes.launch("mesh::sample_surface");
    let Queries { values, index, .. } =
        uniforms.into().checked(launch.name, "uniforms", 3, launch.float, meshes.len());
    let [rows, count, _] = values.dims();
    let picked = launch.run(
        Pick { zero_padding: options.padding.is_zero() },
        PickInputs {
            vertices: meshes.vertices().into(),
            faces: meshes.trimmed_faces(),
            uniforms: values.into(),
            index: index.clone().into(),
        },
        PickOutputs {
            chosen: launch.ints([rows, count]),
            weights: launch.floats([rows, count, 3]).constant(),
        },
    );
    let (faces, barycentrics): (Tensor<2, Int>, Tensor<3>) =
        (picked.chosen.tensor(), picked.weights.tensor());
    let places = Queries { values: barycentrics.clone(), index, posed: None };
    let blend = InterpolateOptions::default().with_padding(options.padding);
    let points = interpolate(meshes, meshes.vertices(), faces.clone(), places, &blend);
    Samples { points, faces, barycentrics }
}
