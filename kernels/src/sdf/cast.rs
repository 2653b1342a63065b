//! Rays through occupancy masks, and through fields.

use super::cell::Placement;
use super::root::Stop;
use super::sample::{Sample, SampleInputs, SampleOutputs};
use crate::grid::{March, as_lines, on_axes};
use crate::prelude::*;
use crate::sensor::{Rays, Sweep};

#[derive(Serialize, Deserialize)]
pub struct Cast {
    pub sweep: Sweep,
    pub is_mask: bool,
    /// Whether a field's values are the coefficients of a cubic spline.
    pub cubic: bool,
}

slots!(CastInputs {
    /// `[G, 1, ny, nx]` or `[G, 1, nz, ny, nx]`
    values,
    /// `[G, D]` or `[1, D]`
    origin,
    spacing,
    /// The two tensors of the rays.
    starts,
    aims,
    /// `[B]`
    index,
});

slots!(CastOutputs {
    /// `[B, Q, ..]`, with the axes of a query's rays.
    distance,
    /// `[B, 2 * rays, 4]`, for the backward pass. A ray's first item is the slope across the surface, which is
    /// zero if there is no gradient, and then the reading. Its second is the hit's place in nodes.
    hits,
});

impl Cast {
    fn sample(&self) -> Sample {
        Sample { extend: false, cubic: self.cubic }
    }
}

fn grids(inputs: &CastInputs<Buffer>) -> SampleInputs<Buffer> {
    let [values, origin, spacing, index] =
        [&inputs.values, &inputs.origin, &inputs.spacing, &inputs.index].map(Buffer::clone);
    SampleInputs { values, origin, spacing, index, points: Buffer::default() }
}

impl Op for Cast {
    const NAME: &'static str = "sdf::cast";
    type Inputs<T: Default> = CastInputs<T>;
    type Outputs<T: Default> = CastOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &CastInputs<Buffer>,
        outputs: &CastOutputs<Buffer>,
    ) {
        let (nodes, none) = (as_lines(&inputs.values), Buffer::default());
        let kernel = Trace::<R> {
            placement: self.sample().placement(&grids(inputs), &inputs.values, 1),
            mask: if self.is_mask { &nodes } else { &none }.input(),
            values: if self.is_mask { &none } else { &nodes }.input(),
            rays: Rays::new(self.sweep, &inputs.starts, &inputs.aims),
            distance: outputs.distance.in_rows().output(),
            hits: outputs.hits.output().whole_items(),
            is_mask: self.is_mask,
        };
        exec.each(inputs.starts.dim(0), inputs.starts.dim(1) * self.sweep.units(), kernel);
    }

    /// A hit moves along its ray so as to cancel any change of the field there. That turns its gradient into
    /// one by the field's value at the hit, which sampling's backward pass takes on to the grid.
    fn backward<R: Real>(&self, exec: &Exec, pass: &Backward<Self>) {
        let Backward { inputs, outputs, from_outputs, to_inputs } = pass;
        let (rows, rays) = (inputs.starts.dim(0), outputs.hits.dim(1) / 2);
        let [points, by_field] = [self.sweep.dimensions, 1].map(|lanes| {
            exec.scratch(
                R::DTYPE,
                &[rows, if to_inputs.values.is_present() { rays } else { 0 }, lanes],
            )
        });
        let kernel = CastAdjoint::<R> {
            rays: Rays::new(self.sweep, &inputs.starts, &inputs.aims),
            maps: Maps::new(&inputs.index, inputs.values.dim(0)),
            hits: outputs.hits.input().whole_items(),
            distance: from_outputs.distance.in_rows().gradient(),
            to_starts: to_inputs.starts.sum_for(rows),
            to_aims: self.sweep.aims(&to_inputs.aims).sum_for(rows),
            to_origin: to_inputs.origin.flattened().sum(),
            to_spacing: to_inputs.spacing.flattened().sum(),
            points: points.output().whole_items(),
            by_field: by_field.output(),
        };
        exec.each(rows, inputs.starts.dim(1) * self.sweep.units(), kernel);
        let sampling = Backward::<Sample> {
            inputs: SampleInputs { points, ..grids(inputs) },
            outputs: SampleOutputs::default(),
            from_outputs: SampleOutputs { value: by_field, ..Default::default() },
            to_inputs: SampleInputs { values: to_inputs.values.clone(), ..Default::default() },
        };
        self.sample().backward::<R>(exec, &sampling);
    }
}

arguments! {
    struct Trace<R: Real> {
        placement: Placement<R>,
        mask: In<i32>,
        values: In<R>,
        rays: Rays<R>,
        distance: Out<R>,
        hits: Out<R>,
        #[cube(comptime)]
        is_mask: bool,
    }
}

#[cube]
impl<R: Real> Trace<R> {
    /// Cells are closed, so a ray also meets those that it only touches.
    #[host_inline]
    fn first_set_cell(&self, grid: usize, march: &mut March<R>, stop: &mut Stop<R>) {
        while !stop.exists && march.is_inside {
            // The cell across a corner comes last, so that a flat wall gives its own normal.
            for number in 0..march.touching + 1 {
                let behind = march.touching - number;
                let cell = march.cell - on_axes::<R>(behind).times(march.heading());
                if behind & march.touching == behind && march.holds(cell) {
                    let line = R::to_index(cell.z) * self.placement.ny + R::to_index(cell.y);
                    if !stop.exists && self.mask.lane(grid, line, R::to_index(cell.x)) > 0 {
                        let faces = march.crossed - (march.crossed & behind);
                        let one_face = faces - (faces & (greater(faces, 1u32) - 1));
                        stop.set(march.now, on_axes::<R>(one_face));
                    }
                }
            }
            march.advance();
        }
    }
}

// SAFETY: an item writes the results of at most one ray, which no other item has.
#[cube]
unsafe impl<R: Real> Item for Trace<R> {
    fn run(args: &Self, row: usize, launched: usize) {
        let (placement, rays) = (&args.placement, &args.rays);
        let (shot, map) = (rays.shot(launched), placement.maps.of(row));
        if shot.exists {
            let (aim, grid) = (rays.aim(row, shot), select(placement.maps.has(map), map, 0usize));
            let flat =
                V3::<R>::on_axis(2usize, R::from_index(comptime!(3 - rays.dimensions).runtime()));
            let spacing = point::<R>(&placement.spacing, 0usize, grid) + flat;
            let offset = aim.pose.position - point::<R>(&placement.origin, 0usize, grid);
            let (start, velocity) = (offset.over(spacing), aim.vector.over(spacing));
            let is_placed = spacing.is_finite() && (spacing * -one::<R>()).largest() < zero::<R>();
            let mut distance = R::not_a_number();
            let mut stop = Stop::<R>::none();
            if aim.is_proper
                && placement.maps.has(map)
                && is_placed
                && start.is_finite()
                && velocity.is_finite()
            {
                // A mask's cells lie round its nodes, and a field's between them.
                let margin =
                    V3::<R>::splat(select(args.is_mask.runtime(), R::new(0.5f32), zero::<R>()));
                let (nx, ny, nz) = (placement.nx - 1, placement.ny - 1, placement.nz - 1);
                let extent = V3::<R>::new(R::from_index(nx), R::from_index(ny), R::from_index(nz));
                let mut march = March::<R>::new(
                    start + margin,
                    velocity,
                    extent + margin + margin,
                    rays.near,
                    rays.far,
                );
                if comptime!(args.is_mask) {
                    args.first_set_cell(grid, &mut march, &mut stop);
                } else {
                    placement.first_root(&args.values, grid, &mut march, &mut stop);
                }
                distance = select(stop.exists, stop.time, rays.miss);
            }
            let (slope, node) = (stop.slope.over(spacing), start + velocity * stop.time);
            let slope = slope.or(stop.exists && slope.is_finite(), V3::<R>::zero());
            args.distance.set_lane(row, shot.line, shot.column, distance);
            args.hits.set_quad(row, 2 * shot.item, slope.with(stop.time));
            set_point::<R>(&args.hits, row, 2 * shot.item + 1, node);
        }
    }
}

arguments! {
    struct CastAdjoint<R: Real> {
        rays: Rays<R>,
        maps: Maps,
        hits: In<R>,
        distance: In<R>,
        to_starts: Sum<R>,
        to_aims: Sum<R>,
        to_origin: Sum<R>,
        to_spacing: Sum<R>,
        /// Each hit, or NaN, and the gradient by the field's value there.
        points: Out<R>,
        by_field: Out<R>,
    }
}

// SAFETY: an item writes only at its own ray, and through sums, which are row sums only if each row
// has its own.
#[cube]
unsafe impl<R: Real> Item for CastAdjoint<R> {
    fn run(args: &Self, row: usize, launched: usize) {
        let (shot, dimensions) = (args.rays.shot(launched), comptime!(args.rays.dimensions));
        if shot.exists {
            let (hit, aim) = (args.hits.quad(row, 2 * shot.item), args.rays.aim(row, shot));
            let approach = V3::<R>::of(hit).dot(aim.vector);
            let mut spot = V3::<R>::splat(R::not_a_number());
            let mut by_field = zero::<R>();
            if aim.is_proper && R::absolute(approach) > R::new(f32::MIN_POSITIVE) {
                spot = aim.pose.position + aim.vector * hit.w;
                by_field = -args.distance.lane(row, shot.line, shot.column) / approach;
                let (pull, grid) = (V3::<R>::of(hit) * by_field, args.maps.of(row));
                args.rays.add_to(&args.to_starts, &args.to_aims, row, shot, aim, hit.w, pull);
                let (push, node) =
                    (pull * -one::<R>(), point::<R>(&args.hits, row, 2 * shot.item + 1));
                add_vector::<R>(&args.to_origin, 0usize, grid, 0usize, push, dimensions);
                add_vector::<R>(
                    &args.to_spacing,
                    0usize,
                    grid,
                    0usize,
                    push.times(node),
                    dimensions,
                );
            }
            set_point::<R>(&args.points, row, shot.item, spot);
            args.by_field.set(row, shot.item, by_field);
        }
    }
}
