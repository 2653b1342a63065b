//! The rays of an op: given ones, a lidar's beams or a camera's pixels. Only given rays are stored,
//! and the others are computed from poses.

use crate::prelude::*;
use crate::primitive::HUGE;

/// Neighbouring units take a tile of pixels, whose rays walk more alike than those of a line.
const TILE: [usize; 2] = [4, 8];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Pattern {
    /// Origins and directions, `[B, Q, D]` each.
    Given,
    /// Poses, and `N` directions in a sensor's frame.
    Beams,
    /// Poses, and `[B, 4]` intrinsics.
    Pixels {
        /// Whether readings are along the optical axis, and not along the ray.
        is_depth: bool,
        /// Whether that axis is x with z up, and not z with y down.
        is_upright: bool,
    },
}

constant_fields!(Pattern);

impl Pattern {
    fn is_camera(self) -> bool {
        matches!(self, Self::Pixels { .. })
    }

    fn is_depth(self) -> bool {
        matches!(self, Self::Pixels { is_depth: true, .. })
    }

    fn is_upright(self) -> bool {
        matches!(self, Self::Pixels { is_upright: true, .. })
    }

    fn tile(self) -> [usize; 2] {
        if self.is_camera() { TILE } else { [1, 1] }
    }
}

/// Everything about an op's rays except their two tensors: the starts, which are origins or poses,
/// and the aims, which are directions or intrinsics.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Sweep {
    pub pattern: Pattern,
    pub dimensions: usize,
    /// The lines and columns of rays that each query has.
    pub size: [usize; 2],
    pub near: f64,
    pub far: f64,
    pub miss: f64,
}

impl Sweep {
    /// The aims, or the gradient by them, as rows of items.
    pub(crate) fn aims(self, aims: &Buffer) -> Buffer {
        match self.pattern {
            Pattern::Given => aims.clone(),
            Pattern::Beams => aims.flattened(),
            Pattern::Pixels { .. } => aims.grouped(1, 1),
        }
    }

    /// The tiles down and across a query's rays.
    fn tiles(self) -> [usize; 2] {
        [0, 1].map(|axis| self.size[axis].div_ceil(self.pattern.tile()[axis]))
    }

    /// The items of a launch for each query, some of which may have no ray.
    pub(crate) fn units(self) -> usize {
        self.tiles().iter().chain(&self.pattern.tile()).product()
    }
}

arguments! {
    pub struct Rays<R: Real> {
        /// Origins or poses.
        pub starts: In<R>,
        aims: In<R>,
        units: Divisor,
        tiles_across: Divisor,
        height: usize,
        width: usize,
        pub near: R,
        pub far: R,
        pub miss: R,
        #[cube(comptime)]
        pattern: Pattern,
        #[cube(comptime)]
        pub dimensions: usize,
    }
}

impl<R: Real> Rays<R> {
    pub fn new(sweep: Sweep, starts: &Buffer, aims: &Buffer) -> Self {
        Self {
            starts: starts.input(),
            aims: sweep.aims(aims).input().whole_items(),
            units: Divisor::new(sweep.units()),
            tiles_across: Divisor::new(sweep.tiles()[1]),
            height: sweep.size[0],
            width: sweep.size[1],
            near: R::from_float(sweep.near.min(HUGE.into())),
            far: R::from_float(sweep.far.min(HUGE.into())),
            miss: R::from_float(sweep.miss),
            pattern: sweep.pattern,
            dimensions: sweep.dimensions,
        }
    }
}

/// Which ray of its row an item has.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Shot {
    pub exists: bool,
    pub query: usize,
    y: usize,
    /// Its place in results that are [in rows](Buffer::in_rows). A scalar result is indexed by
    /// `line` and `column`, and a vector result by `item`.
    pub line: usize,
    pub column: usize,
    pub item: usize,
}

#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Aim<R: Real> {
    pub pose: Pose<R>,
    /// The direction in the sensor's frame, as given.
    given: V3<R>,
    /// A reading of `t` is a hit at `pose.position + vector * t`.
    pub vector: V3<R>,
    /// The length of `vector`.
    pub stretch: R,
    pub is_proper: bool,
}

#[cube]
impl<R: Real> Rays<R> {
    #[host_inline]
    pub fn shot(&self, unit: usize) -> Shot {
        let (tall, wide) = (comptime!(self.pattern.tile()[0]), comptime!(self.pattern.tile()[1]));
        let (query, own) = self.units.div_mod(unit);
        let (down, across) = self.tiles_across.div_mod(own / comptime!(tall * wide));
        let (y, column) = (down * tall + own / wide % tall, across * wide + own % wide);
        let (exists, line) = (y < self.height && column < self.width, query * self.height + y);
        Shot { exists, query, y, line, column, item: line * self.width + column }
    }

    /// Which item of `aims` a ray reads.
    #[host_inline]
    fn source(&self, shot: Shot) -> usize {
        if comptime!(self.pattern == Pattern::Beams) { shot.column } else { shot.query }
    }

    #[host_inline]
    pub fn aim(&self, row: usize, shot: Shot) -> Aim<R> {
        let dimensions = comptime!(self.dimensions);
        let pose = if comptime!(self.pattern == Pattern::Given) {
            Pose::<R>::at(vector_at::<R>(&self.starts, row, shot.query, 0usize, dimensions))
        } else {
            Pose::<R>::read(&self.starts, row, shot.query, dimensions.runtime(), dimensions)
        };
        let numbers = self.aims.quad(row, self.source(shot));
        let mut given = V3::<R>::of(numbers);
        let mut is_proper = pose.is_finite() && given.is_finite();
        if comptime!(self.pattern.is_camera()) {
            let right = (R::from_index(shot.column) - numbers.z) / numbers.x;
            let down = (R::from_index(shot.y) - numbers.w) / numbers.y;
            given = if comptime!(self.pattern.is_upright()) {
                V3::<R>::new(one::<R>(), -right, -down)
            } else {
                V3::<R>::new(right, down, one::<R>())
            };
            is_proper = is_proper && given.is_finite();
        }
        let (direction, length) = given.polar();
        let is_depth = comptime!(self.pattern.is_depth()).runtime();
        Aim::<R> {
            pose,
            given,
            vector: pose.turn.apply(given.or(is_depth, direction)),
            stretch: select(is_depth, length, one::<R>()),
            is_proper: is_proper && length > zero::<R>(),
        }
    }

    /// Takes a gradient by the point that lies at `reading` on a ray back to its start and aim.
    #[host_inline]
    #[allow(clippy::too_many_arguments)]
    pub fn add_to(
        &self,
        starts: &Sum<R>,
        aims: &Sum<R>,
        row: usize,
        shot: Shot,
        aim: Aim<R>,
        reading: R,
        force: V3<R>,
    ) {
        let dimensions = comptime!(self.dimensions);
        if comptime!(self.pattern == Pattern::Given) {
            add_vector::<R>(starts, row, shot.query, 0usize, force, dimensions);
        } else {
            let by = Wrench::<R> { force, torque: aim.vector.cross(force * reading) };
            aim.pose.add_to(starts, row, shot.query, dimensions.runtime(), by, dimensions);
        }
        let mut by_given = aim.pose.turn.undo(force * reading);
        if comptime!(!self.pattern.is_depth()) {
            by_given = aim.given.polar_adjoint(by_given);
        }
        let item = self.source(shot);
        if comptime!(self.pattern.is_camera()) {
            let numbers = self.aims.quad(row, item);
            #[unroll]
            for axis in 0..2usize {
                let own = axis + comptime!(usize::from(self.pattern.is_upright()));
                let sense = select(own == axis, -one::<R>(), one::<R>());
                let by = by_given.along(own) / V3::<R>::of(numbers).along(axis);
                aims.add(row, item, axis, -by * aim.given.along(own));
                aims.add(row, item, axis + 2, by * sense);
            }
        } else {
            add_point::<R>(aims, row, item, by_given, self.aims.width());
        }
    }
}
