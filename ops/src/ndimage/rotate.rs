use burn::tensor::kind::Numeric;
use burn::tensor::{DType, Tensor};
use burn_geometry_kernels::ndimage::{MOST_AXES, Mapping, Turn};
use serde::{Deserialize, Deserializer, Serialize};

use super::filter::{check_images, spatial_axis};
use super::spline::Request;
use super::{Spline, SplineOptions};
use crate::check::require;
use crate::file::json::stored_as_json;
use crate::options::checked;

/// A rotation about an image's centre. An angle in degrees converts into this.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rotation {
    #[serde(deserialize_with = "degrees")]
    degrees: f64,
    #[serde(deserialize_with = "axes")]
    axes: [isize; 2],
    reshape: bool,
}

fn degrees<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    checked(deserializer, "`degrees` must be finite", |degrees: &f64| degrees.is_finite())
}

/// Two axes that differ in images of some rank.
fn axes<'de, D: Deserializer<'de>>(deserializer: D) -> Result<[isize; 2], D::Error> {
    let rule = format_args!("`axes` must be two of at most {MOST_AXES} spatial axes");
    checked(deserializer, rule, |&[a, b]: &[isize; 2]| {
        (2..=MOST_AXES as isize).any(|rank| {
            [a, b].iter().all(|axis| (-rank..rank).contains(axis)) && (a - b) % rank != 0
        })
    })
}

impl Rotation {
    /// In the plane of the first two spatial axes, anticlockwise as a picture is shown, into a
    /// result that holds all of the input.
    pub fn degrees(degrees: f64) -> Self {
        Self { degrees, axes: [0, 1], reshape: true }
    }

    /// Sets the plane's two spatial axes, in either order. A negative one counts from the last.
    #[must_use]
    pub fn with_axes(mut self, axes: [isize; 2]) -> Self {
        self.axes = axes;
        self
    }

    /// Sets whether the result is sized to hold all of the input, or keeps its shape.
    #[must_use]
    pub fn with_reshape(mut self, reshape: bool) -> Self {
        self.reshape = reshape;
        self
    }

    /// The plane's axes, ascending.
    #[track_caller]
    fn plane(&self, op: &str, rank: usize) -> [usize; 2] {
        let a = spatial_axis(op, "axes", self.axes[0], rank);
        let b = spatial_axis(op, "axes", self.axes[1], rank);
        require!(op, "axes", a != b, "differ", self.axes);
        [a.min(b), a.max(b)]
    }

    #[track_caller]
    fn request(&self, op: &'static str, spatial: &[usize]) -> Request {
        require!(op, "angle", self.degrees.is_finite(), "be finite", self.degrees);
        let [first, second] = self.plane(op, spatial.len());
        let (sin, cos) = sin_cos_degrees(self.degrees);
        let sides = [(first, second, sin), (second, first, -sin)];
        let mut shape = spatial.to_vec();
        if self.reshape {
            for (axis, partner, _) in sides {
                let extent = cos.abs() * spatial[axis] as f64 + sin.abs() * spatial[partner] as f64;
                shape[axis] = (extent + 0.5) as usize;
            }
        }
        let centre = |size: usize| (size as f64 - 1.0) / 2.0;
        let mut turns =
            vec![Turn { slope: 1.0, shear: 0.0, partner: first, intercept: 0.0 }; shape.len()];
        for (axis, partner, shear) in sides {
            let intercept =
                centre(spatial[axis]) - cos * centre(shape[axis]) - shear * centre(shape[partner]);
            turns[axis] = Turn { slope: cos, shear, partner, intercept };
        }
        Request::new(op, Mapping::Turns(turns), shape)
    }
}

stored_as_json!(Rotation);

impl From<f64> for Rotation {
    fn from(degrees: f64) -> Self {
        Self::degrees(degrees)
    }
}

/// Exact at multiples of 90 degrees.
fn sin_cos_degrees(degrees: f64) -> (f64, f64) {
    let degrees = degrees % 360.0;
    let quarters = (degrees / 90.0).round();
    let (sin, cos) = (degrees - 90.0 * quarters).to_radians().sin_cos();
    [(sin, cos), (cos, -sin), (-sin, -cos), (-cos, sin)][quarters.rem_euclid(4.0) as usize]
}

/// Rotates the images `input`, `[B, C, *spatial]` with two or more spatial axes, plane by plane.
///
/// Multiples of 90 degrees land exactly on the samples. It is differentiable by the images; for an
/// angle that is learned, or differs from row to row, use [`affine_transform`](super::affine_transform).
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::ndimage::{self, SplineOptions};
///
/// # let device = Device::flex();
/// let image = Tensor::<4>::from_floats([[[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]]], &device);
/// let turned = ndimage::rotate(image, 90.0, &SplineOptions::default().with_order(1));
/// assert_eq!(turned.into_data(), TensorData::from([[[[3.0f32, 6.0], [2.0, 5.0], [1.0, 4.0]]]]));
/// ```
#[track_caller]
pub fn rotate<const D: usize, K: Numeric>(
    input: Tensor<D, K>,
    rotation: impl Into<Rotation>,
    options: &SplineOptions,
) -> Tensor<D, K> {
    const OP: &str = "ndimage::rotate";
    let (dims, rotation) = (input.dims(), rotation.into());
    check_images(OP, &dims, options.order);
    let (plane, request) = (rotation.plane(OP, D - 2), rotation.request(OP, &dims[2..]));
    Spline::along(OP, input, options, DType::F32, |axis| plane.contains(&axis))
        .sample(request)
        .value
        .tensor()
}

impl<const D: usize, K: Numeric> Spline<D, K> {
    /// See [`rotate`]. The spline is evaluated along the other axes too, which without the
    /// prefilter smooths along them.
    #[track_caller]
    pub fn rotate(&self, rotation: impl Into<Rotation>) -> Tensor<D, K> {
        self.sample(rotation.into().request("Spline::rotate", &self.dims()[2..])).value.tensor()
    }
}
