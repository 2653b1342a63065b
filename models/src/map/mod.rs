//! Occupancy maps in the format of ROS's `map_server`, and the circuits in them. This needs the feature `maps`.
//!
//! ```
//! use burn::prelude::*;
//! use burn_geometry::sensor::Lidar;
//! use burn_geometry::{Poses, sdf};
//! use burn_geometry_models::map::OccupancyMap;
//!
//! # let (device, folder) = (Device::flex(), tempfile::tempdir()?);
//! # let path = folder.path().join("room.yaml");
//! # std::fs::write(folder.path().join("room.pgm"), "P2 3 1 255 254 254 0\n")?;
//! # std::fs::write(&path, "{image: room.pgm, resolution: 1, origin: [0, 0, 0], negate: 0, occupied_thresh: 0.65, free_thresh: 0.196}")?;
//! let map = OccupancyMap::read(&path)?;
//! let robot = Poses::at(Tensor::from_floats([[[0.5, 0.5]]], &device));
//! let ranges = sdf::lidar(map.obstacles(&device), &map.aligned(&robot), &Lidar::circle(1, &device));
//! assert_eq!(ranges.into_scalar::<f32>(), 1.5);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod circuit;
mod read;
mod regions;

use std::path::PathBuf;

use burn::prelude::*;
use burn_geometry::Poses;
use burn_geometry::sdf::Obstacles;

pub use circuit::Start;

use crate::Error;
use crate::track::Point;

/// A grid of square cells that are free, occupied or unknown, placed in the world.
#[derive(Clone, Debug, PartialEq)]
pub struct OccupancyMap {
    path: PathBuf,
    cells: Vec<i8>,
    size: [usize; 2],
    resolution: f64,
    origin: [f64; 3],
}

impl OccupancyMap {
    /// The cells as ROS gives them, row by row from the bottom: 0 if free, 100 if occupied and -1 if unknown.
    /// The modes `scale` and `raw` also have the numbers between.
    pub fn cells(&self) -> &[i8] {
        &self.cells
    }

    /// `[height, width]`, in cells.
    pub fn size(&self) -> [usize; 2] {
        self.size
    }

    /// The side of a cell, in metres.
    pub fn resolution(&self) -> f64 {
        self.resolution
    }

    /// The x and y of the map's bottom left corner, and the yaw by which it is turned about that corner.
    pub fn origin(&self) -> [f64; 3] {
        self.origin
    }

    /// `[1, 1, height, width]`: the cells that are not free, which includes the unknown ones.
    pub fn mask(&self, device: &Device) -> Tensor<4, Bool> {
        let is_blocked: Vec<bool> = self.cells.iter().map(|&cell| cell != 0).collect();
        Tensor::from_data(TensorData::new(is_blocked, [1, 1, self.size[0], self.size[1]]), device)
    }

    /// The origin and the spacing of the [mask](Self::mask), as `sdf`'s ops take them. A grid cannot be turned, so
    /// they are in the [aligned](Self::aligned) frame, which for a map without yaw is the world.
    pub fn placement(&self, device: &Device) -> [Tensor<2>; 2] {
        let centre = turned(self.to_world([0.5; 2]), -self.origin[2]);
        [centre, [self.resolution; 2]].map(|numbers| Tensor::from_data([numbers], device))
    }

    /// The mask with its placement, for rays and lidars from [aligned](Self::aligned) poses.
    pub fn obstacles(&self, device: &Device) -> Obstacles {
        let [origin, spacing] = self.placement(device);
        Obstacles::from_mask(self.mask(device), origin, spacing)
    }

    /// Takes planar poses from the world into the frame whose axes lie along the map's. It is differentiable.
    #[track_caller]
    pub fn aligned(&self, poses: &Poses) -> Poses {
        let values = poses.values();
        let full = |lanes, value| {
            Tensor::<3>::full([1, 1, lanes], value, (&values.device(), values.dtype()))
        };
        Poses::planar(Tensor::cat(vec![full(2, 0.0), full(1, -self.origin[2])], 2)).compose(poses)
    }

    /// From cells to the right of and above the bottom left corner.
    fn to_world(&self, place: Point) -> Point {
        let [x, y] = turned(place, self.origin[2]);
        [self.origin[0] + x * self.resolution, self.origin[1] + y * self.resolution]
    }

    fn cell_at(&self, [x, y]: Point) -> Option<usize> {
        let offset = turned([x - self.origin[0], y - self.origin[1]], -self.origin[2]);
        let ([column, row], [height, width]) =
            (offset.map(|metres| metres / self.resolution), self.size);
        let is_within =
            (0.0..width as f64).contains(&column) && (0.0..height as f64).contains(&row);
        is_within.then(|| row as usize * width + column as usize)
    }

    fn error(&self, cause: impl Into<String>) -> Error {
        Error::input(&self.path.display().to_string(), None, cause)
    }
}

fn turned([x, y]: Point, angle: f64) -> Point {
    let (sin, cos) = angle.sin_cos();
    [x * cos - y * sin, x * sin + y * cos]
}
