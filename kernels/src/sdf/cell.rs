//! The cell of a grid that a point falls in, and the multilinear function on it.

use super::bricks::Packing;
use crate::grid::Basis;
use crate::prelude::*;

/// Distances beyond the grid's box are clamped to this, so that they and their reciprocals stay
/// finite and normal.
const FARTHEST: f32 = 1e37;

/// Grids up to this size stay in a CPU's own cache.
const CACHED_NODES: usize = 1 << 16;

arguments! {
    /// Where a batch of grids lies in the world, and the points that are asked about.
    pub struct Placement<R: Real> {
        pub origin: In<R>,
        pub spacing: In<R>,
        pub points: In<R>,
        pub maps: Maps,
        pub channels: usize,
        pub nx: usize,
        pub ny: usize,
        pub nz: usize,
        /// The spline that the values are coefficients of if `cubic`, and otherwise none.
        pub spline: Sequence<Basis>,
        #[cube(comptime)]
        pub cubic: bool,
        #[cube(comptime)]
        pub extend: bool,
        #[cube(comptime)]
        pub packing: Packing,
    }
}

/// A point's place along one axis.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
struct Axis<R: Real> {
    low: usize,
    /// 1, or 0 on an axis of one node.
    step: usize,
    node: R,
    t: R,
    /// How far the point lies beyond the grid, in world units.
    excess: R,
    inverse: R,
    real: bool,
}

#[cube]
#[host_inline]
fn axis<R: Real>(position: R, origin: R, spacing: R, nodes: usize) -> Axis<R> {
    let unclamped = (position - origin) / spacing;
    let node = within::<R>(unclamped, zero::<R>(), R::from_index(nodes - 1));
    let step = select(nodes > 1, 1usize, 0usize);
    let low = lesser(R::to_index(node), nodes - 1 - step);
    let beyond =
        within::<R>(position - origin - node * spacing, R::new(-FARTHEST), R::new(FARTHEST));
    Axis::<R> {
        low,
        step,
        node,
        t: node - R::from_index(low),
        excess: select(node == unclamped, zero::<R>(), beyond),
        inverse: one::<R>() / spacing,
        real: !is_nan::<R>(position) && is_placed::<R>(origin, spacing),
    }
}

/// Whether a grid has a proper place along an axis.
#[cube]
#[host_inline]
pub fn is_placed<R: Real>(origin: R, spacing: R) -> bool {
    is_finite::<R>(origin) && is_finite::<R>(spacing) && spacing > zero::<R>()
}

#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Cell<R: Real> {
    /// False for a NaN point, or a grid that does not exist or has no proper place.
    pub real: bool,
    pub grid: usize,
    /// The lowest corner.
    pub x: usize,
    pub y: usize,
    pub z: usize,
    /// From there to the far side.
    pub x_step: usize,
    pub y_step: usize,
    pub z_step: usize,
    /// The clamped position in nodes, and within the cell.
    pub node: V3<R>,
    pub t: V3<R>,
    pub excess: V3<R>,
    pub inverse_spacing: V3<R>,
}

#[cube]
impl<R: Real> Placement<R> {
    #[host_inline]
    pub fn cell(&self, row: usize, item: usize) -> Cell<R> {
        let map = self.maps.of(row);
        let grid = select(self.maps.has(map), map, 0usize);
        let position = point::<R>(&self.points, row, item);
        let (origin, spacing) =
            (point::<R>(&self.origin, 0usize, grid), point::<R>(&self.spacing, 0usize, grid));
        let flat = self.points.width() == 2;
        let x = axis::<R>(position.x, origin.x, spacing.x, self.nx);
        let y = axis::<R>(position.y, origin.y, spacing.y, self.ny);
        let z = axis::<R>(
            position.z,
            origin.z,
            select(flat, one::<R>(), spacing.z),
            select(flat, 1usize, self.nz),
        );
        Cell::<R> {
            real: self.maps.has(map) && x.real && y.real && z.real,
            grid,
            x: x.low,
            y: y.low,
            z: z.low,
            x_step: x.step,
            y_step: y.step,
            z_step: z.step,
            node: V3::<R> { x: x.node, y: y.node, z: z.node },
            t: V3::<R> { x: x.t, y: y.t, z: z.t },
            excess: V3::<R> { x: x.excess, y: y.excess, z: z.excess },
            inverse_spacing: V3::<R> { x: x.inverse, y: y.inverse, z: z.inverse },
        }
    }

    /// One channel of `values`, which are `[grids * channels, lines, x]`.
    #[host_inline]
    pub fn jet(&self, values: &In<R>, cell: Cell<R>, channel: usize) -> Jet<R> {
        if comptime!(self.cubic) {
            let level = V3::<R>::splat(zero::<R>());
            let (value, slope) = self.gather(values, cell, channel, one::<R>(), level);
            Jet::<R> { value, slope, twist: level }
        } else {
            self.multilinear(values, cell, channel)
        }
    }

    /// The derivative of a channel's slope along `direction`.
    #[host_inline]
    pub fn bend(
        &self,
        values: &In<R>,
        cell: Cell<R>,
        channel: usize,
        jet: Jet<R>,
        direction: V3<R>,
    ) -> V3<R> {
        if comptime!(self.cubic) {
            self.gather(values, cell, channel, zero::<R>(), direction).1
        } else {
            V3::<R> {
                x: direction.y * jet.twist.z + direction.z * jet.twist.y,
                y: direction.x * jet.twist.z + direction.z * jet.twist.x,
                z: direction.x * jet.twist.y + direction.y * jet.twist.x,
            }
        }
    }

    /// The corners of a cell's lower and upper layer: along x in front, then along x behind. In 2-D the two are one.
    #[host_inline]
    fn corners(&self, values: &In<R>, cell: Cell<R>, channel: usize) -> (Quad<R>, Quad<R>) {
        let (row, line) = (cell.grid * self.channels + channel, cell.z * self.ny + cell.y);
        if comptime!(self.packing.is_plain()) {
            let lower = square::<R>(values, cell, row, line);
            let mut upper = lower;
            if self.origin.width() == 3 {
                upper = square::<R>(values, cell, row, line + cell.z_step * self.ny);
            }
            (lower, upper)
        } else {
            self.corners_in_bricks(values, row, cell)
        }
    }

    #[host_inline]
    fn multilinear(&self, values: &In<R>, cell: Cell<R>, channel: usize) -> Jet<R> {
        let (lower, upper) = self.corners(values, cell, channel);
        let (near, corner) = (layer::<R>(lower, cell), lower.x);
        let mut jet = near;
        if self.origin.width() == 3 {
            let far = layer::<R>(upper, cell);
            let (rise, tilt) = (far.value - near.value, far.slope - near.slope);
            jet.value = near.value + rise * cell.t.z;
            jet.slope = V3::<R> {
                x: near.slope.x + tilt.x * cell.t.z,
                y: near.slope.y + tilt.y * cell.t.z,
                z: rise,
            };
            jet.twist = V3::<R> {
                x: tilt.y,
                y: tilt.x,
                z: near.twist.z + (far.twist.z - near.twist.z) * cell.t.z,
            };
        }
        // A field with no surface is infinite everywhere and has no slope. Differences would turn
        // that into NaN.
        if !is_finite::<R>(corner) {
            jet.value = corner;
            jet.slope = V3::<R>::splat(zero::<R>());
        }
        jet
    }

    /// With `extend`, zeroes the axes on which the point was clamped. There the gradient output
    /// points away from the grid's box, and is not the cell's slope.
    #[host_inline]
    pub fn sloped(&self, cell: Cell<R>, vector: V3<R>) -> V3<R> {
        if self.extend { cell.on_free_axes(vector) } else { vector }
    }
}

/// A value and its derivatives by the position within the cell.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Jet<R: Real> {
    pub value: R,
    pub slope: V3<R>,
    /// A multilinear function's mixed second derivatives, each under the axis that it leaves out.
    twist: V3<R>,
}

/// A cell's corners on a line of a plain grid, and on the next.
#[cube]
#[host_inline]
fn square<R: Real>(values: &In<R>, cell: Cell<R>, row: usize, line: usize) -> Quad<R> {
    let first = values.offset(row, line, cell.x);
    let step = cell.x_step * values.stride(2usize);
    let (a, b) = values.pair(first, step);
    let (c, d) = values.pair(first + cell.y_step * values.stride(1usize), step);
    Quad::<R>::new(a, b, c, d)
}

/// The bilinear function of a layer's corners.
#[cube]
#[host_inline]
fn layer<R: Real>(corners: Quad<R>, cell: Cell<R>) -> Jet<R> {
    let (a, b, c, d) = (corners.x, corners.y, corners.z, corners.w);
    let (front, back) = (a + (b - a) * cell.t.x, c + (d - c) * cell.t.x);
    let twist = (d - c) - (b - a);
    Jet::<R> {
        value: front + (back - front) * cell.t.y,
        slope: V3::<R> { x: b - a + twist * cell.t.y, y: back - front, z: zero::<R>() },
        twist: V3::<R> { x: zero::<R>(), y: zero::<R>(), z: twist },
    }
}

#[cube]
impl<R: Real> Cell<R> {
    /// Zeroes the axes on which the point was clamped.
    #[host_inline]
    pub fn on_free_axes(self, vector: V3<R>) -> V3<R> {
        V3::<R> {
            x: select(self.excess.x == zero::<R>(), vector.x, zero::<R>()),
            y: select(self.excess.y == zero::<R>(), vector.y, zero::<R>()),
            z: select(self.excess.z == zero::<R>(), vector.z, zero::<R>()),
        }
    }

    /// The direction away from the grid's box and the distance to it, or zeros inside.
    #[host_inline]
    pub fn outward(self) -> (V3<R>, R) {
        let excess = self.excess;
        let largest =
            greater(R::absolute(excess.x), greater(R::absolute(excess.y), R::absolute(excess.z)));
        let direction =
            (excess * (one::<R>() / greater(largest, R::new(f32::MIN_POSITIVE)))).unit();
        (direction, direction.dot(excess))
    }
}

/// Gives [`Hints`] to a kernel that reads the `values` of its `placement`.
macro_rules! sampling_hints {
    ($kernel:ident $(, $further:item)*) => {
        impl<R: Real> Hints<Self> for $kernel<R> {
            const CASES: usize = 1;

            #[host_inline]
            fn is_case(kernel: &Self, _: usize) -> bool {
                kernel.placement.is_usual()
            }

            #[host_inline]
            fn prefetch(kernel: &Self, row: usize, item: usize) {
                kernel.placement.prefetch(&kernel.values, row, item);
            }

            $($further)*
        }
    };
}
pub(super) use sampling_hints;

impl<R: Real> Placement<R> {
    /// For [`Hints`]: one channel of a volume, clamped.
    #[host_inline]
    pub fn is_usual(&self) -> bool {
        let solid =
            self.points.has_lanes(3) && self.origin.width() == 3 && self.spacing.width() == 3;
        solid
            && !self.cubic
            && self.packing.is_plain()
            && self.channels == 1
            && !self.extend
            && self.maps.is_implicit()
    }

    /// Starts to fetch the first channel of a query's cell. A rough position is good enough.
    #[host_inline]
    pub fn prefetch(&self, values: &View<R>, row: usize, item: usize) {
        let grid = self.maps.of(row);
        if self.maps.has(grid) && self.nx * self.ny * self.nz > CACHED_NODES {
            let offset = point(&self.points, row, item) - point(&self.origin, 0, grid);
            let spacing = point(&self.spacing, 0, grid);
            let node =
                |offset: R, spacing: R, nodes: usize| R::to_index(offset / spacing).min(nodes - 1);
            let corner = [
                node(offset.x, spacing.x, self.nx),
                node(offset.y, spacing.y, self.ny),
                node(offset.z, spacing.z, self.nz),
            ];
            self.prefetch_cell(values, grid, corner);
        }
    }

    #[host_inline]
    pub fn prefetch_cell(&self, values: &View<R>, grid: usize, [x, y, z]: [usize; 3]) {
        let first = values.offset(grid * self.channels, z * self.ny + y, x);
        for lines in [0, 1, self.ny, self.ny + 1] {
            values.prefetch(first + lines * values.stride(1));
        }
    }
}
