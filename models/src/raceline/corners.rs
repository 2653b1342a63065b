//! The vertices of the walls, as seen from the line.
//!
//! A grid rounds off a wall's corner, and misses a thin spike altogether. The lateral offset of
//! each vertex from the line misses neither.

use burn::prelude::*;
use burn_geometry::Padding;
use burn_geometry::curve::{self, Curves, FrenetOptions, Policy, ReferencePaths, Table};

use super::road::{Road, table_of};

/// The stations either side of a vertex's own in which the line may come nearest to it.
const WINDOW: f64 = 6.0;

pub struct Corners {
    /// `[B, 2 V, 2]`: the left wall, then the right. Padding is NaN.
    vertices: Tensor<3>,
    /// `[B, 2 V]`: 1 on the left, -1 on the right and 0 in padding.
    sides: Tensor<2>,
    /// The station beside each vertex.
    stations: Table,
}

impl Corners {
    pub fn new(road: &Road) -> Self {
        let mask = road.walls[0].mask();
        let [rows, room] = mask.dims();
        let padding = mask.clone().bool_not().unsqueeze_dim::<3>(2).expand([rows, room, 2]);
        let walls =
            road.walls.iter().map(|wall| wall.points().mask_fill(padding.clone(), f32::NAN));
        let entries = road.frames.iter().flat_map(|frame| {
            let station =
                move |vertex| frame.vertex_stations.get(vertex % room).copied().unwrap_or(0);
            (0..2 * room).map(move |vertex| frame.between(station(vertex), 1, 0.0))
        });
        Self {
            vertices: Tensor::cat(walls.collect(), 1),
            sides: Tensor::cat(vec![mask.clone().float(), -mask.float()], 1),
            stations: table_of(entries.collect(), rows, &road.device()),
        }
    }

    /// How far each vertex is on the wrong side of the line: negative where all is well, and very
    /// negative in padding.
    pub fn distances(&self, line: &Curves) -> Tensor<2> {
        let paths = ReferencePaths::new(line);
        let along = curve::arc_length(line, &Default::default()).cumulative.without_autodiff();
        let beside = curve::resample_channels(along, &self.stations, Policy::Previous);
        let options = FrenetOptions::default().with_padding(Padding::Zero);
        let offsets =
            curve::project_near(&paths, self.vertices.clone(), beside, WINDOW, &options).offsets;
        (self.sides.clone().abs() - 1.0) * 1e3 - offsets * self.sides.clone()
    }
}
