//! A ray's walk through the cells of a grid (Amanatides and Woo, 1987).
//!
//! Cell `i` reaches from `i` to `i + 1`. Each crossing is computed from its own plane, so rounding
//! does not build up along the ray.

use crate::prelude::*;
use crate::primitive::HUGE;

/// A ray that is slower than this along an axis never crosses its planes.
const SLOWEST: f32 = 1e-30;

/// A ray and the cell that it is in. A set of axes is stored with a bit for each.
#[derive(CubeType)]
pub struct March<R: Real> {
    start: V3<R>,
    pub velocity: V3<R>,
    last: V3<R>,
    pub cell: V3<R>,
    /// When the ray enters the cell.
    pub now: R,
    end: R,
    pub is_inside: bool,
    /// The axes whose planes the ray crosses at `now`. There are none where it begins within the grid.
    pub crossed: u32,
    /// The axes along which the ray, at `now`, also touches the cell behind this one.
    pub touching: u32,
}

#[cube]
#[host_inline]
fn axes_where(x: bool, y: bool, z: bool) -> u32 {
    x as u32 + 2 * y as u32 + 4 * z as u32
}

/// 1 on each of a set of axes.
#[cube]
#[host_inline]
pub fn on_axes<R: Real>(axes: u32) -> V3<R> {
    let (x, y, z) = ((axes & 1) as usize, (axes >> 1 & 1) as usize, (axes >> 2) as usize);
    V3::<R>::new(R::from_index(x), R::from_index(y), R::from_index(z))
}

#[cube]
#[host_inline]
fn crossing<R: Real>(plane: R, start: R, velocity: R) -> R {
    select(velocity == zero::<R>(), R::new(HUGE), (plane - start) / velocity)
}

/// When a ray enters and leaves `0..=extent`.
#[cube]
#[host_inline]
fn span<R: Real>(start: R, velocity: R, extent: R) -> (R, R) {
    let (low, high) =
        (crossing::<R>(zero::<R>(), start, velocity), crossing::<R>(extent, start, velocity));
    let stays = velocity == zero::<R>() && start >= zero::<R>() && start <= extent;
    (select(stays, R::new(-HUGE), lesser(low, high)), greater(low, high))
}

#[cube]
#[host_inline]
fn steadied<R: Real>(velocity: R) -> R {
    select(R::absolute(velocity) < R::new(SLOWEST), zero::<R>(), velocity)
}

#[cube]
impl<R: Real> March<R> {
    /// A finite ray from time `near` to `far`, in a grid that reaches from 0 to `extent`.
    #[host_inline]
    pub fn new(start: V3<R>, given: V3<R>, extent: V3<R>, near: R, far: R) -> March<R> {
        let velocity =
            V3::<R>::new(steadied::<R>(given.x), steadied::<R>(given.y), steadied::<R>(given.z));
        let (enters_x, leaves_x) = span::<R>(start.x, velocity.x, extent.x);
        let (enters_y, leaves_y) = span::<R>(start.y, velocity.y, extent.y);
        let (enters_z, leaves_z) = span::<R>(start.z, velocity.z, extent.z);
        let now = greater(greater(enters_x, enters_y), greater(enters_z, near));
        let end = lesser(
            lesser(leaves_x, leaves_y),
            lesser(leaves_z, lesser(far, R::new(0.5f32 * HUGE))),
        );
        let (place, last) =
            (start + velocity * now, (extent - V3::<R>::splat(one::<R>())).most(V3::<R>::zero()));
        let cell = V3::<R>::new(
            R::from_index(index_within::<R>(place.x, R::to_index(last.x))),
            R::from_index(index_within::<R>(place.y, R::to_index(last.y))),
            R::from_index(index_within::<R>(place.z, R::to_index(last.z))),
        );
        let arrives = axes_where(enters_x == now, enters_y == now, enters_z == now);
        // A ray that heads down from a plane reaches the lower cell by a step of no length.
        let touching = axes_where(
            place.x == cell.x && velocity.x >= zero::<R>(),
            place.y == cell.y && velocity.y >= zero::<R>(),
            place.z == cell.z && velocity.z >= zero::<R>(),
        );
        let crossed = select(now > near, arrives, 0u32);
        March::<R> {
            start,
            velocity,
            last,
            cell,
            now,
            end,
            is_inside: now <= end,
            crossed,
            touching,
        }
    }

    #[host_inline]
    pub fn at(&self, time: R) -> V3<R> {
        self.start + self.velocity * time
    }

    #[host_inline]
    pub fn holds(&self, cell: V3<R>) -> bool {
        cell.most(V3::<R>::zero()).least(self.last).equals(cell)
    }

    /// Whether the ray has come to its end by some time, but for rounding.
    #[host_inline]
    pub fn has_ended(&self, time: R) -> bool {
        time >= self.end * (one::<R>() - rounding::<R>())
    }

    #[host_inline]
    fn falling(&self) -> V3<R> {
        let (velocity, level) = (self.velocity, zero::<R>());
        on_axes::<R>(axes_where(velocity.x < level, velocity.y < level, velocity.z < level))
    }

    /// The step to the next cell along each axis, which is upwards where the ray stands still.
    #[host_inline]
    pub fn heading(&self) -> V3<R> {
        V3::<R>::splat(one::<R>()) - self.falling() * R::new(2.0f32)
    }

    #[host_inline]
    fn exits(&self) -> V3<R> {
        let planes = self.cell + V3::<R>::splat(one::<R>()) - self.falling();
        V3::<R>::new(
            crossing::<R>(planes.x, self.start.x, self.velocity.x),
            crossing::<R>(planes.y, self.start.y, self.velocity.y),
            crossing::<R>(planes.z, self.start.z, self.velocity.z),
        )
    }

    /// When the ray leaves the cell, or ends.
    #[host_inline]
    pub fn leaving(&self) -> R {
        let exits = self.exits();
        greater(lesser(lesser(exits.x, exits.y), lesser(exits.z, self.end)), self.now)
    }

    /// Goes on to the next cell. After an exit through an edge or a corner, that may lie outside the
    /// grid while some that it [touches](Self::touching) do not.
    #[host_inline]
    pub fn advance(&mut self) {
        let (exits, next, velocity) = (self.exits(), self.leaving(), self.velocity);
        let level = zero::<R>();
        let still = axes_where(velocity.x == level, velocity.y == level, velocity.z == level);
        self.crossed = axes_where(exits.x <= next, exits.y <= next, exits.z <= next);
        self.is_inside = self.crossed != 0 && self.holds(self.cell);
        let is_single = self.crossed.count_ones() < 2;
        self.touching = self.touching & still | select(is_single, 0u32, self.crossed);
        self.cell += on_axes::<R>(self.crossed).times(self.heading());
        self.now = next;
    }
}
