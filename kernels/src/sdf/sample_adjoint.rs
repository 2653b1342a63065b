//! The gradients of both outputs of sampling.

use super::bricks::{self, Packing, pair_at};
use super::cell::{Cell, Placement, sampling_hints};
use super::sample::Sample;
use crate::grid::as_lines;
use crate::prelude::*;

pub fn backward<R: Real>(op: &Sample, exec: &Exec, pass: &Backward<Sample>) {
    let Backward { inputs, from_outputs, to_inputs, .. } = pass;
    let (rows, queries) = (inputs.points.dim(0), inputs.points.dim(1));
    let derivatives = usize::from(from_outputs.gradient.is_present());
    let incoming = Incoming::<R> {
        value: from_outputs.value.gradient(),
        gradient: from_outputs.gradient.grouped(1, 3).gradient().whole_items(),
    };

    if to_inputs.values.is_present() {
        let in_bricks = op.repacks(exec, inputs);
        let packing = if in_bricks { Packing::Bricks } else { Packing::Plain };
        let placement =
            Placement { packing, ..op.placement::<R>(inputs, &to_inputs.values, derivatives) };
        // On a GPU, neighbouring units share a query and take corners in one memory sector, so that
        // their atomics coalesce.
        let (sums, units) = match exec.gpu {
            _ if in_bricks => (bricks::allocate::<R>(exec, &to_inputs.values), 4),
            Some(_) if !op.cubic => (as_lines(&to_inputs.values), 2),
            _ => (as_lines(&to_inputs.values), 1),
        };
        let values = sums.row_sum(placement.maps.are_disjoint(rows));
        exec.each_hinted(
            rows,
            queries * units,
            SampleAdjointByGrid { placement, incoming: incoming.clone(), values, units },
        );
        if in_bricks {
            bricks::unpack::<R>(exec, &sums, &to_inputs.values);
        }
    }
    let moves_grid = to_inputs.origin.is_present() || to_inputs.spacing.is_present();
    if pass.outputs.derivative.is_present() && !moves_grid {
        let kernel = SampleAdjointFromSaved::<R> {
            derivative: pass.outputs.derivative.input(),
            value: from_outputs.value.input(),
            points: to_inputs.points.output(),
            dimensions: inputs.points.dim(2),
        };
        exec.each_in_turns(rows, queries * kernel.dimensions, 4, kernel);
    } else if moves_grid || to_inputs.points.is_present() {
        let (placement, values) = op.readable(exec, inputs, derivatives + 1);
        let kernel = SampleAdjointByPoints {
            placement,
            incoming,
            values,
            points: to_inputs.points.output().whole_items(),
            origin: to_inputs.origin.flattened().sum(),
            spacing: to_inputs.spacing.flattened().sum(),
        };
        exec.each_hinted(rows, queries, kernel);
    }
}

arguments! {
    struct Incoming<R: Real> {
        value: In<R>,
        gradient: In<R>,
    }
}

#[cube]
impl<R: Real> Incoming<R> {
    #[host_inline]
    fn by_gradient(
        &self,
        placement: &Placement<R>,
        row: usize,
        item: usize,
        channel: usize,
    ) -> V3<R> {
        point::<R>(&self.gradient, row, item * placement.channels + channel)
    }
}

/// Takes a gradient by the gradient output back to the slope within the cell.
#[cube]
#[host_inline]
fn by_slope<R: Real>(placement: &Placement<R>, cell: Cell<R>, by_gradient: V3<R>) -> V3<R> {
    placement.sloped(cell, by_gradient.times(cell.inverse_spacing))
}

arguments! {
    /// The gradient by the grid.
    struct SampleAdjointByGrid<R: Real> {
        placement: Placement<R>,
        incoming: Incoming<R>,
        values: Sum<R>,
        /// The units that share a query.
        #[cube(comptime)]
        units: usize,
    }
}

/// The weight of the near or far node along an axis, and its derivative.
#[cube]
#[host_inline]
fn node_weight<R: Real>(t: R, far: usize, step: usize) -> (R, R) {
    let derivative = select(far == 1, one::<R>(), -one::<R>());
    (select(far == 1, t, one::<R>() - t), select(step == 0, zero::<R>(), derivative))
}

impl<R: Real> Hints<Self> for SampleAdjointByGrid<R> {
    const CASES: usize = 1;

    #[host_inline]
    fn is_case(kernel: &Self, _: usize) -> bool {
        kernel.placement.is_usual() && kernel.units == 1 && kernel.incoming.gradient.has_lanes(0)
    }

    #[host_inline]
    fn prefetch(kernel: &Self, row: usize, item: usize) {
        kernel.placement.prefetch(kernel.values.cells(), row, item);
    }

    // SAFETY: an item adds only to the layers that its taps reach, which lie in its own slab and in
    // parts of the two beside it that no item of the slabs beyond reaches.
    const ZONING: Option<Zoning<Self>> = Some(unsafe { Zoning::new(Self::slab) });
}

impl<R: Real> SampleAdjointByGrid<R> {
    /// An item's zone. Zones are slabs along the slowest axis, each at least as thick as a cubic
    /// spline's taps reach.
    #[host_inline]
    fn slab(&self, row: usize, item: usize) -> usize {
        let (placement, cell) = (&self.placement, self.placement.cell(row, item));
        let (layer, layers) =
            if placement.nz > 1 { (cell.z, placement.nz) } else { (cell.y, placement.ny) };
        let thickness = (placement.maps.count * layers).div_ceil(ZONES).max(4);
        (cell.grid * layers + layer) / thickness
    }
}

// SAFETY: an item only adds to its grid, in a row sum only where each row has a grid to itself.
#[cube]
unsafe impl<R: Real> Item for SampleAdjointByGrid<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, launched: usize) {
        let placement = &args.placement;
        let item = launched >> comptime!(args.units / 2);
        let cell = placement.cell(row, item);
        if cell.real {
            for channel in 0..placement.channels {
                let value = args.incoming.value.lane(row, item, channel);
                let slope = by_slope::<R>(
                    placement,
                    cell,
                    args.incoming.by_gradient(placement, row, item, channel),
                );
                if comptime!(placement.cubic) {
                    placement.scatter(&args.values, cell, channel, value, slope);
                } else {
                    args.to_corners(cell, channel, launched, value, slope);
                }
            }
        }
    }
}

#[cube]
impl<R: Real> SampleAdjointByGrid<R> {
    /// The far (1) or near (0) side on each axis of the corner that a unit takes in a turn.
    #[host_inline]
    fn corner(&self, unit: usize, turn: usize) -> (usize, usize, usize) {
        let corner = turn * self.units + (unit & (self.units - 1));
        let (first, second, third) = (corner & 1, (corner >> 1) & 1, corner >> 2);
        // Corners are numbered by nearness in memory. In bricks that is z, then y, then x.
        if comptime!(self.placement.packing.is_plain()) {
            (first, second, third)
        } else {
            (third, second, first)
        }
    }

    #[host_inline]
    fn to_corners(&self, cell: Cell<R>, channel: usize, unit: usize, value: R, slope: V3<R>) {
        let placement = &self.placement;
        let channel_row = cell.grid * placement.channels + channel;
        #[unroll]
        for turn in 0..comptime!(8 / self.units) {
            if turn * self.units < 1 << placement.points.width() {
                let (x, y, z) = self.corner(unit, turn);
                let (wx, dx) = node_weight::<R>(cell.t.x, x, cell.x_step);
                let (wy, dy) = node_weight::<R>(cell.t.y, y, cell.y_step);
                let (wz, dz) = node_weight::<R>(cell.t.z, z, cell.z_step);
                let mut term = value * wx * wy * wz;
                if self.incoming.gradient.is_present() {
                    term += (slope.x * dx * wy + slope.y * wx * dy) * wz + slope.z * wx * wy * dz;
                }
                let (column, line) = (cell.x + x * cell.x_step, cell.y + y * cell.y_step);
                if comptime!(placement.packing.is_plain()) {
                    let layer = cell.z + z * cell.z_step;
                    self.values.add(channel_row, layer * placement.ny + line, column, term);
                } else {
                    let pair = pair_at(column, line, cell.z, placement.nx, placement.ny);
                    self.values.add(channel_row, pair, z, term);
                }
            }
        }
    }
}

arguments! {
    /// The gradients by the points and by the grid's place.
    struct SampleAdjointByPoints<R: Real> {
        placement: Placement<R>,
        incoming: Incoming<R>,
        values: In<R>,
        points: Out<R>,
        origin: Sum<R>,
        spacing: Sum<R>,
    }
}

sampling_hints!(SampleAdjointByPoints);

// SAFETY: an item writes its own point, and adds to the grid's place through sums.
#[cube]
unsafe impl<R: Real> Item for SampleAdjointByPoints<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, item: usize) {
        let placement = &args.placement;
        let cell = placement.cell(row, item);
        let mut by_point = V3::<R>::splat(zero::<R>());
        if cell.real {
            let mut by_scale = V3::<R>::splat(zero::<R>());
            for channel in 0..placement.channels {
                let jet = placement.jet(&args.values, cell, channel);
                if is_finite::<R>(jet.value) {
                    let value = args.incoming.value.lane(row, item, channel);
                    let gradient = args.incoming.by_gradient(placement, row, item, channel);
                    let slope = by_slope::<R>(placement, cell, gradient);
                    let mut by_t = jet.slope * value;
                    if args.incoming.gradient.is_present() {
                        by_t += placement.bend(&args.values, cell, channel, jet, slope);
                        by_scale += slope.times(jet.slope);
                    }
                    by_point += cell.on_free_axes(by_t.times(cell.inverse_spacing));
                    if placement.extend {
                        let (direction, distance) = cell.outward();
                        let across = gradient
                            - cell.on_free_axes(gradient)
                            - direction * direction.dot(gradient);
                        by_point += direction * value + across * reciprocal_or_zero::<R>(distance);
                    }
                }
            }
            let dimensions = placement.points.width();
            let by_spacing = by_point.times(cell.node) + by_scale.times(cell.inverse_spacing);
            add_point::<R>(&args.origin, 0usize, cell.grid, by_point * -one::<R>(), dimensions);
            add_point::<R>(&args.spacing, 0usize, cell.grid, by_spacing * -one::<R>(), dimensions);
        }
        set_point::<R>(&args.points, row, item, by_point);
    }
}

arguments! {
    /// The gradient by the points, from a saved derivative.
    struct SampleAdjointFromSaved<R: Real> {
        derivative: In<R>,
        value: In<R>,
        points: Out<R>,
        #[cube(comptime)]
        dimensions: usize,
    }
}

impl<R: Real> Hints<Self> for SampleAdjointFromSaved<R> {}

// SAFETY: an item writes its own element.
#[cube]
unsafe impl<R: Real> Item for SampleAdjointFromSaved<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, element: usize) {
        let item = if args.dimensions.runtime() == 3 { element / 3 } else { element / 2 };
        let axis = element - item * args.dimensions;
        let derivative = args.derivative.lane(row, item, axis);
        let gradient =
            select(is_finite::<R>(derivative), derivative * args.value.at(row, item), zero::<R>());
        args.points.set_lane(row, item, axis, gradient);
    }
}
