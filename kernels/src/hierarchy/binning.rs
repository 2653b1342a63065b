//! Orders queries so that neighbouring units ask about neighbouring places.
//!
//! If a plane's queries are scattered, it waits at each step for its slowest unit, and each unit
//! loads a different node. Nearby queries take nearly the same walk, which saves several times what
//! this counting sort costs. Results are written back in the caller's order.

use super::Forest;
use crate::prelude::*;
use crate::primitive::{Box2, Box3, Sight};

/// Below these sizes the sort's launches cost more than they save.
const FEWEST_IN_A_ROW: usize = 1 << 10;
const FEWEST_SHAPES: usize = 64;
/// Poses are also ordered by heading, so that the same beam of neighbouring poses points the same way.
const SECTOR_BITS: u32 = 5;
/// Rays are ordered by their line, and then by where on it they start.
const DEPTH_BITS: u32 = 2;
/// In judging whether to sort, a pose counts as one query for each beam, up to this many. Further
/// beams add nothing to the gain.
const MOST_BEAMS: usize = 8;
const MOST_BITS: u32 = 25;

/// `[B, Q, _]` queries to order.
#[derive(Clone, Copy)]
pub enum Errands<'a> {
    Points(&'a Buffer),
    /// Planar poses with so many beams each.
    Fans(&'a Buffer, usize),
    /// Origins and directions in space.
    Rays(&'a Buffer, &'a Buffer),
}

/// The fewest queries that are worth sorting. Until a GPU is a quarter full, its slowest walk sets the time in
/// any order. A CPU gains from predictable branches, once that outweighs allocating the sort's buffers.
fn fewest_queries(exec: &Exec) -> usize {
    exec.gpu.as_ref().map_or(1 << 16, |gpu| gpu.limits.busy_units / 4)
}

/// `[B, Q]`: the queries of each row in order, or absent if that would not pay.
pub fn coherent_order<R: Real>(
    exec: &Exec,
    forest: &Forest<R>,
    errands: Errands,
    maps: &Maps,
) -> Buffer {
    let none = Buffer::default();
    // A key has `levels` bits for each of its `coordinates`, and then `further` bits for a heading or a depth.
    let (points, directions, beams, per_bin, coordinates, further) = match errands {
        Errands::Points(points) if points.dim(2) == 2 => (points, &none, 1, 16, 2, 0),
        Errands::Points(points) => (points, &none, 1, 2, 3, 0),
        Errands::Fans(poses, beams) => (poses, &none, beams.min(MOST_BEAMS), 2, 2, SECTOR_BITS),
        Errands::Rays(origins, directions) => (origins, directions, 1, 1, 4, DEPTH_BITS),
    };
    let (rows, queries) = (points.dim(0), points.dim(1));
    let large = forest.geometries > 0 && forest.slots >= FEWEST_SHAPES * forest.geometries;
    if !large || queries < FEWEST_IN_A_ROW || rows * queries * beams < fewest_queries(exec) {
        return none;
    }
    let levels = ((queries / per_bin).ilog2().min(MOST_BITS) - further) / coordinates;
    let bins = 1 << (coordinates * levels + further);
    let ends = exec.scratch(Dtype::I32, &[rows, bins]);
    let tickets = exec.scratch(Dtype::I32, &[rows, queries, 2]);
    let order = exec.scratch(Dtype::I32, &[rows, queries]);
    exec.clear(&ends);
    let enter = Enter {
        forest: forest.clone(),
        points: points.input().whole_items(),
        directions: directions.input().whole_items(),
        maps: maps.clone(),
        levels,
        bins,
        sizes: ends.tally(),
        tickets: tickets.output().whole_items(),
        coordinates,
        further,
    };
    exec.each(rows, queries, enter);
    exec.scan::<i32>(&ends, &Buffer::default(), false);
    exec.each(
        rows,
        queries,
        Queue { tickets: tickets.input().whole_items(), ends: ends.input(), order: order.output() },
    );
    order
}

arguments! {
    /// Gives each query its bin, and a ticket that is its place within the bin.
    struct Enter<R: Real> {
        forest: Forest<R>,
        points: In<R>,
        directions: In<R>,
        maps: Maps,
        levels: u32,
        bins: usize,
        sizes: Tally<i32>,
        tickets: Out<i32>,
        #[cube(comptime)]
        coordinates: u32,
        #[cube(comptime)]
        further: u32,
    }
}

// SAFETY: an item writes its own ticket, and counts through the tally.
#[cube]
unsafe impl<R: Real> Item for Enter<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, item: usize) {
        let geometry = args.maps.of(row);
        let tree = args.forest.tree(select(args.maps.has(geometry), geometry, 0usize));
        let (extent, query) =
            (args.forest.bounds(tree.base + 1), point::<R>(&args.points, row, item));
        let bin = if comptime!(args.coordinates == 2) {
            args.planar_bin(extent.plan(), query)
        } else {
            args.spatial_bin(extent, query, point::<R>(&args.directions, row, item))
        };
        let ticket = args.sizes.take_ticket(row * args.bins + bin as usize);
        args.tickets.set_quad(row, item, Quad::<i32>::new(bin as i32, ticket, 0i32, 0i32));
    }
}

/// Which of `2^bits` equal parts of `0..1` holds a share, or is nearest to it.
#[cube]
#[host_inline]
fn part<R: Real>(share: R, bits: u32) -> u32 {
    let parts = 1usize << (bits as usize);
    index_within::<R>(share * R::from_index(parts), parts - 1) as u32
}

#[cube]
impl<R: Real> Enter<R> {
    /// The place on a Hilbert curve (Kamel and Faloutsos, 1993), and then the heading.
    #[host_inline]
    fn planar_bin(&self, extent: Box2<R>, query: V3<R>) -> u32 {
        let side = (extent.high - extent.low).largest();
        let shares = (query.plan() - extent.low) * reciprocal_or_zero::<R>(side);
        let mut x = part::<R>(shares.x, self.levels);
        let mut y = part::<R>(shares.y, self.levels);
        let mut key = 0u32;
        for level in 0..self.levels {
            let shift = self.levels - 1 - level;
            let (right, upper) = ((x >> shift) & 1, (y >> shift) & 1);
            key = key * 4 + ((3 * right) ^ upper);
            // The lower quadrants hold the curve transposed, the right one about the other diagonal.
            let swap = select(upper == 0, x ^ y ^ (right * 0xffff_ffffu32), 0u32);
            x ^= swap;
            y ^= swap;
        }
        let (turns, bits) = (query.z * (R::new(0.5f32) / R::pi()), self.further.runtime());
        (key << bits) + part::<R>(turns - R::round_down(turns), bits)
    }

    /// The place on Morton's curve. For points, the curve runs through a box with equal sides around the
    /// geometry. For rays, it runs through the four coordinates of the lines that cross that box.
    #[host_inline]
    fn spatial_bin(&self, extent: Box3<R>, query: V3<R>, direction: V3<R>) -> u32 {
        let (half, side) = (
            R::new(0.5f32),
            (extent.high - extent.low).largest()
                * R::new(comptime!(if self.coordinates == 4 { 1.0f32 } else { 1.25f32 })),
        );
        let offset = (query - extent.centre()) * reciprocal_or_zero::<R>(side);
        // A point outside the box is moved in towards the centre, since its bearing decides what it
        // is nearest to.
        let mut centred = offset * (half / greater(offset.absolute().largest(), half));
        let mut fourth = zero::<R>();
        let mut depth = zero::<R>();
        if comptime!(self.coordinates == 4) {
            let sight = Sight::<R>::new(query, direction);
            let (image, bearing) = (sight.image(offset), unfolded::<R>(sight.direction) * half);
            centred = V3::<R>::new(bearing.x, bearing.y, image.x);
            fourth = image.y;
            depth = offset.dot(sight.direction);
        }
        let (x, y) =
            (part::<R>(centred.x + half, self.levels), part::<R>(centred.y + half, self.levels));
        let (z, w) =
            (part::<R>(centred.z + half, self.levels), part::<R>(fourth + half, self.levels));
        let mut key = 0u32;
        for level in 0..self.levels {
            let shift = self.levels - 1 - level;
            key = key * 8 + ((x >> shift) & 1) * 4 + ((y >> shift) & 1) * 2 + ((z >> shift) & 1);
            if comptime!(self.coordinates == 4) {
                key = key * 2 + ((w >> shift) & 1);
            }
        }
        (key << self.further.runtime()) + part::<R>(depth + half, self.further.runtime())
    }
}

/// A direction's place on an octahedron that is unfolded into the square from -1 to 1.
#[cube]
#[host_inline]
fn unfolded<R: Real>(direction: V3<R>) -> V2<R> {
    let size = direction.absolute();
    let upper = direction.plan() * reciprocal_or_zero::<R>(size.x + size.y + size.z);
    let lower = V2::<R> {
        x: (one::<R>() - R::absolute(upper.y)) * sign::<R>(upper.x),
        y: (one::<R>() - R::absolute(upper.x)) * sign::<R>(upper.y),
    };
    upper.or(direction.z >= zero::<R>(), lower)
}

arguments! {
    struct Queue {
        tickets: In<i32>,
        ends: In<i32>,
        order: Out<i32>,
    }
}

// SAFETY: the tickets of a bin are distinct, so each query has a place of its own.
#[cube]
unsafe impl Item for Queue {
    #[host_inline]
    fn run(args: &Self, row: usize, item: usize) {
        let ticket = args.tickets.quad(row, item);
        args.order.set(
            row,
            (args.ends.at(row, ticket.x as usize) - 1 - ticket.y) as usize,
            item as i32,
        );
    }
}
