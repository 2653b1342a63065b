//! Orders queries so that neighbouring units ask about neighbouring places.
//!
//! A plane of scattered queries waits at each step for its slowest lane and loads a different
//! node for each. Nearby queries take nearly the same walk, which is several times faster than
//! this counting sort costs. Results are written back in the caller's order.

use super::order::hilbert_key;
use super::tree::Forest;
use crate::prelude::*;

/// Below these sizes the sort's launches cost more than they save.
const FEWEST_IN_A_ROW: usize = 1 << 10;
const FEWEST_VERTICES: usize = 64;
const QUERIES_PER_BIN: usize = 16;
const MOST_LEVELS: u32 = 10;
/// Poses are also ordered by heading, so that their beams of one number point the same way.
const SECTORS: usize = 32;
const POSES_PER_BIN: usize = 2;
/// A pose counts as a query for each of its beams, up to these. More gain no more from the order.
const MOST_BEAMS: usize = 8;

/// Until a GPU is a quarter full, its slowest walk sets the time in any order. A CPU gains from
/// foreseeable branches once the sort's own buffers are paid for.
fn fewest_queries(exec: &Exec) -> usize {
    exec.gpu.as_ref().map_or(1 << 16, |gpu| gpu.limits.busy_units / 4)
}

/// `[B, Q]`: the queries of each row in order, or absent if that would not pay. They are points, or
/// poses with so many `beams` each.
pub fn coherent_order<R: Real>(
    exec: &Exec,
    forest: &Forest<R>,
    points: &Buffer,
    beams: usize,
    maps: &Maps,
) -> Buffer {
    let (rows, queries) = (points.dim(0), points.dim(1));
    let large = forest.geometries > 0 && forest.vertices >= FEWEST_VERTICES * forest.geometries;
    if !large
        || queries < FEWEST_IN_A_ROW
        || rows * queries * beams.min(MOST_BEAMS) < fewest_queries(exec)
    {
        return Buffer::default();
    }
    let (sectors, per_bin) =
        if points.dim(2) == 3 { (SECTORS, POSES_PER_BIN) } else { (1, QUERIES_PER_BIN) };
    let levels = ((queries / per_bin / sectors).ilog2() / 2).min(MOST_LEVELS);
    let bins = sectors << (2 * levels);
    let ends = exec.scratch(Dtype::I32, &[rows, bins]);
    let tickets = exec.scratch(Dtype::I32, &[rows, queries, 2]);
    let order = exec.scratch(Dtype::I32, &[rows, queries]);
    exec.clear(&ends);
    let enter = Enter {
        forest: forest.clone(),
        points: points.input().whole_items(),
        maps: maps.clone(),
        levels,
        sectors,
        sizes: ends.tally(),
        tickets: tickets.output().whole_items(),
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
    /// Gives each query its bin and a place in it.
    struct Enter<R: Real> {
        forest: Forest<R>,
        points: In<R>,
        maps: Maps,
        levels: u32,
        sizes: Tally<i32>,
        tickets: Out<i32>,
        #[cube(comptime)]
        sectors: usize,
    }
}

// SAFETY: an item writes its own ticket, and counts through the tally.
#[cube]
unsafe impl<R: Real> Item for Enter<R> {
    #[inline(always)]
    fn run(args: &Self, row: usize, item: usize) {
        let geometry = args.maps.of(row);
        let extent = args
            .forest
            .bounds(args.forest.tree(select(args.maps.has(geometry), geometry, 0usize)), 1usize);
        let query = point::<R>(&args.points, row, item);
        let (x, y) = extent.cell(query.plan(), args.levels);
        let (_, key) = hilbert_key(x, y, args.levels);
        let turns = query.z * (R::new(0.5f32) / R::pi());
        let sector = (turns - R::round_down(turns)) * R::from_index(args.sectors);
        let bin = key as usize * args.sectors + index_within::<R>(sector, args.sectors - 1);
        let ticket =
            args.sizes.take_ticket((row << (2 * args.levels as usize)) * args.sectors + bin);
        args.tickets.set_quad(row, item, Quad::<i32>::new(bin as i32, ticket, 0i32, 0i32));
    }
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
    #[inline(always)]
    fn run(args: &Self, row: usize, item: usize) {
        let ticket = args.tickets.quad(row, item);
        args.order.set(
            row,
            (args.ends.at(row, ticket.x as usize) - 1 - ticket.y) as usize,
            item as i32,
        );
    }
}
