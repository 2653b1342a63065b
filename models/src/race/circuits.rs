//! Circuits on the device, in the forms that a step asks about.

use burn::prelude::*;
use burn_geometry::Padding;
use burn_geometry::bvh::{Geometries, Kind, SegmentBvh};
use burn_geometry::curve::{
    self, Curves, FrameOptions, InterpolateOptions, Policy, ReferencePaths, ResampleOptions,
    Resampled,
};
use burn_geometry::sdf::{self, GridLayout, Region, SdfGrid};

use super::Simulation;
use super::cells::Cells;
use crate::Error;
use crate::device::read;
use crate::track::batch::{curves_of, padded, zero_padded};
use crate::track::{Point, Track};

/// These metres are for the default car, and scale with its size: those between the points of a centreline, and between the nodes of a grid.
pub(super) const SPACING: f64 = 4.0;
const NODE_SPACING: f64 = 2.5;
/// The metres of grid around the middle of the road.
const BORDER: f64 = 40.0;
/// A wall that is deeper than this inside the road bounds nothing.
const BURIED: f64 = 1.0;
/// Beyond these, in metres, a track is in another unit or would not fit in memory.
const WIDTHS: [f64; 2] = [3.0, 100.0];
const LENGTHS: [f64; 2] = [50.0, 30_000.0];
const MOST_NODES: usize = 1 << 28;

/// `T` circuits: the middle of each road, its widths, its walls and its distance field.
#[derive(Clone, Debug)]
pub struct Circuits {
    pub(super) paths: ReferencePaths,
    /// `[T, N]`, at each point of the paths.
    pub(super) half_widths: Tensor<2>,
    headings: Tensor<2>,
    pub(super) bvh: SegmentBvh,
    pub(super) cells: Option<Cells>,
    grid: SdfGrid,
    /// The size of the car that they are for, and the grid in a world where that car has the default size.
    pub(super) scale: f64,
    pub(super) full_size_grid: SdfGrid,
}

/// What lies at `[T, Q]` places along the roads.
pub(super) struct Road {
    pub points: Tensor<3>,
    pub headings: Tensor<2>,
    pub half_widths: Tensor<2>,
}

/// Evenly spaced points, with the table that carries channels to them.
pub(super) fn spaced(curves: &Curves, capacity: usize) -> Resampled {
    let options = ResampleOptions::default().with_table(true).with_padding(Padding::Zero);
    curve::resample_constant_spacing(curves, SPACING, capacity, &options)
}

pub(super) fn carried(values: Tensor<2>, to: &Resampled) -> Tensor<2> {
    curve::resample_channels(values, to.table.as_ref().expect("it was asked for"), Policy::Linear)
}

fn sides(middle: &Curves, half_widths: &Tensor<2>, options: &FrameOptions) -> [Curves; 2] {
    [1.0, -1.0].map(|sign| curve::offset(middle, half_widths.clone() * sign, options))
}

/// The left and right walls, `[T, 2, N, 2]`, padded with zeros.
pub(super) fn walls(middle: &Curves, half_widths: &Tensor<2>) -> Tensor<4> {
    Tensor::stack(sides(middle, half_widths, &zero_padded()).map(|side| side.points()).into(), 1)
}

impl Circuits {
    /// Uploads `tracks`, each moved so that its [`origin`](Self::origin) is at 0.
    ///
    /// # Errors
    /// If there is none, a track is not 50 m to 30 km long and on average 3 to 100 m wide, or their
    /// grids would have over 2²⁸ nodes.
    pub fn from_tracks(tracks: &[Track], device: &Device) -> Result<Self, Error> {
        Self::from_tracks_for(tracks, &Simulation::default(), device)
    }

    /// The same for any `car`, with whose wheelbase the spacings and those limits scale.
    ///
    /// # Errors
    /// As [`from_tracks`](Self::from_tracks), or if `car` has a field out of range.
    pub fn from_tracks_for(
        tracks: &[Track],
        car: &Simulation,
        device: &Device,
    ) -> Result<Self, Error> {
        let (scale, mut capacity) = (scale_of(car)?, 0);
        let [lengths, widths] = [LENGTHS, WIDTHS]
            .map(|limits| limits.map(|limit| (limit * scale * 100.0).round() / 100.0));
        for track in tracks {
            if !track.is_closed() {
                return Err(
                    track.error("racing needs a circuit, and this road has two ends".into())
                );
            }
            let (length, width) = (track.length(), track.mean_width());
            if !(lengths[0]..=lengths[1]).contains(&length)
                || !(widths[0]..=widths[1]).contains(&width)
            {
                return Err(track.error(format!(
                    "the circuit is {length:.1} m long and {width:.1} m wide, but racing needs {} to {} m and {} to {} m; are all columns in metres, and is the car of the right size?",
                    lengths[0], lengths[1], widths[0], widths[1]
                )));
            }
            // The middle of a lopsided road can be longer than its centreline.
            capacity = capacity.max(((1.25 * length + 8.0 * width) / scale / SPACING) as usize);
        }
        if tracks.is_empty() {
            return Err(Error::input("tracks", None, "there is none"));
        }
        let local = |track: &Track| -> (Vec<_>, Vec<_>) {
            let [east, north] = Self::origin(track);
            let discs = track.middle().into_iter().map(|(_, [x, y, radius])| {
                ([(x - east) / scale, (y - north) / scale], [radius / scale])
            });
            // The last repeats the first.
            discs.rev().skip(1).rev().unzip()
        };
        let (points, half_widths): (Vec<_>, Vec<_>) = tracks.iter().map(local).unzip();
        let half_widths = padded(&half_widths, device).squeeze_dim(2);
        let middle = spaced(&curves_of(&points, true, device), capacity);
        if let Some(row) = read(middle.truncated.clone().int())?.iter().position(|&cut| cut > 0.0) {
            return Err(tracks[row]
                .error("the widths vary too wildly for the road to have a middle".into()));
        }
        let smooth = Self::new(middle.curves(), carried(half_widths, &middle), None, scale)?;
        Ok(Self { cells: Cells::of(tracks, device), ..smooth })
    }

    /// The point of a track that is at 0 on the device, so that f32 suffices: its first.
    pub fn origin(track: &Track) -> Point {
        track.points()[0].position
    }

    /// From circuits for the default car, which are then shrunk by `scale`. `openings`, `[T, 2 * N]`, are
    /// segments of the walls to leave out.
    pub(super) fn new(
        middle: Curves,
        half_widths: Tensor<2>,
        openings: Option<Tensor<2, Bool>>,
        scale: f64,
    ) -> Result<Self, Error> {
        let full_size_grid = bake(&middle, &half_widths)?;
        let walls = exposed_walls(&middle, &half_widths, &full_size_grid, openings);
        let bvh = SegmentBvh::new(&walls.clone().with_vertices(walls.vertices::<4>() * scale));
        let mut grid = full_size_grid.clone();
        if scale != 1.0 {
            grid = SdfGrid::new(
                grid.values::<4>() * scale,
                grid.origin() * scale,
                grid.spacing() * scale,
            );
        }
        let headings = curve::frames(&middle, &zero_padded()).headings;
        Ok(Self {
            paths: ReferencePaths::new(&nan_padded(&middle, scale)),
            half_widths: half_widths * scale,
            scale,
            full_size_grid,
            headings,
            bvh,
            cells: None,
            grid,
        })
    }

    /// `T`.
    pub fn len(&self) -> usize {
        self.half_widths.dims()[0]
    }

    /// Always false.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The middle of each road, with a point every 4 m for the default car. Padding is NaN.
    pub fn centrelines(&self) -> &Curves {
        self.paths.curves()
    }

    /// Their lengths in metres, `[T]`.
    pub fn lengths(&self) -> Tensor<1> {
        self.paths.lengths()
    }

    /// The left and right walls, with a point for each of the centrelines'. Padding is NaN.
    pub fn walls(&self) -> [Curves; 2] {
        sides(self.centrelines(), &self.half_widths, &FrameOptions::default())
    }

    /// The signed distance to each road, negative on it.
    pub fn grid(&self) -> &SdfGrid {
        &self.grid
    }

    /// The device that they are on.
    pub fn device(&self) -> Device {
        self.half_widths.device()
    }

    pub(super) fn road(&self, along: Tensor<2>) -> Road {
        let options = InterpolateOptions::default().with_tangents(false).with_table(true);
        let found = curve::interpolate(self.centrelines(), along, &options);
        let table = found.table.expect("it was asked for");
        Road {
            points: found.points,
            headings: curve::resample_channels(self.headings.clone(), &table, Policy::Angle),
            half_widths: curve::resample_channels(self.half_widths.clone(), &table, Policy::Linear),
        }
    }
}

pub(super) fn scale_of(car: &Simulation) -> Result<f64, Error> {
    car.check().map(|()| car.scale()).map_err(|cause| Error::input("simulation", None, cause))
}

fn nan_padded(loops: &Curves, scale: f64) -> Curves {
    let points = loops.points() * scale;
    let is_padding = loops.mask().bool_not().unsqueeze_dim::<3>(2).expand(points.dims());
    let padded = Curves::closed(points.mask_fill(is_padding, f32::NAN));
    loops.counts().into_iter().fold(padded, Curves::with_counts)
}

fn bake(middle: &Curves, half_widths: &Tensor<2>) -> Result<SdfGrid, Error> {
    let points = middle.points();
    let is_padding = middle.mask().bool_not().unsqueeze_dim::<3>(2).expand(points.dims());
    let low = points.clone().mask_fill(is_padding.clone(), f32::MAX).min_dim(1).squeeze_dim::<2>(1)
        - BORDER;
    let high = points.mask_fill(is_padding, f32::MIN).max_dim(1).squeeze_dim::<2>(1) + BORDER;
    let extent = read((high - low.clone()).max_dim(0))?;
    let [nx, ny] = [0, 1].map(|axis| (extent[axis] / NODE_SPACING) as usize + 2);
    let circuits = low.dims()[0];
    if circuits * nx * ny > MOST_NODES {
        let cause = format!(
            "{circuits} grids of {nx} by {ny} nodes are more than {MOST_NODES}; take fewer at once"
        );
        return Err(Error::input("tracks", None, cause));
    }
    let spacing = Tensor::full([1, 2], NODE_SPACING, &low.device());
    Ok(sdf::bake(
        &Region::roads(middle, half_widths.clone() * 2.0),
        &GridLayout::new([ny, nx], low, spacing),
    ))
}

/// The walls, segment by segment, less those on the road: where a circuit crosses itself, or the
/// inside of a hairpin loops over.
fn exposed_walls(
    middle: &Curves,
    half_widths: &Tensor<2>,
    grid: &SdfGrid,
    openings: Option<Tensor<2, Bool>>,
) -> Geometries {
    let [circuits, capacity] = half_widths.dims();
    let starts = walls(middle, half_widths);
    let is_real = middle.mask().unsqueeze_dim::<3>(1).repeat_dim(1, 2);
    let next = |tensor: Tensor<4>| tensor.roll_dim(-1, 2);
    let is_last =
        next(is_real.clone().unsqueeze_dim::<4>(3).float()).equal_elem(0.0).expand(starts.dims());
    let ends = next(starts.clone())
        .mask_where(is_last, starts.clone().narrow(2, 0, 1).expand(starts.dims()));

    let [starts, ends] = [starts, ends].map(|points| points.reshape([circuits, 2 * capacity, 2]));
    let depths = sdf::sample(grid, (starts.clone() + ends.clone()) / 2.0, &Default::default());
    let is_kept = depths
        .squeeze_dim::<2>(2)
        .greater_elem(-BURIED)
        .bool_and(is_real.reshape([circuits, 2 * capacity]));
    let is_kept = openings.into_iter().fold(is_kept, |kept, open| kept.bool_and(open.bool_not()));
    Geometries::multipart(Tensor::stack(vec![starts, ends], 2), Kind::Line)
        .with_counts(is_kept.int() * 2)
}
