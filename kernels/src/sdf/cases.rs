//! Derives the case tables of marching squares and marching cubes (Lorensen and Cline, 1987).
//!
//! Bit `x + 2y + 4z` of a case says whether that corner is inside. An edge is its lower corner plus 8
//! times its axis. In a square, a segment cuts off each run of inside corners. That depends on the
//! square alone, so two cells agree on the face that they share. A cell's segments join into loops.

use crate::prelude::*;

/// A row of the table: the corners of up to five triangles or two segments, and last their number.
pub const ROW: usize = 16;
pub const COUNT: usize = ROW - 1;
const EDGES: usize = 24;

type PerEdge = Local<i32, EDGES>;

/// `[cases, ROW]`. Deriving it takes one short launch, and spares every op an upload.
pub fn table(exec: &Exec, dimensions: usize) -> Buffer {
    let cases = 1 << (1 << dimensions);
    let table = exec.scratch(Dtype::I32, &[cases, ROW]);
    exec.each(1, cases, Derive { table: table.output(), is_planar: dimensions == 2 });
    table
}

/// A corner of the face at `side` of `axis`, counted anticlockwise as seen from outside.
#[cube]
fn corner(axis: usize, side: usize, turn: usize) -> usize {
    let (first, second) = (((turn + 1) >> 1) & 1, (turn >> 1) & 1);
    let (u, v) = (select(side == 1, first, second), select(side == 1, second, first));
    (side << axis) | (u << ((axis + 1) % 3)) | (v << ((axis + 2) % 3))
}

#[cube]
fn edge_between(a: usize, b: usize) -> usize {
    (a & b) + 8 * ((a ^ b) >> 1)
}

/// A bit for each of the two faces that an edge lies in.
#[cube]
fn faces_of(edge: usize) -> usize {
    let (u, v) = ((edge / 8 + 1) % 3, (edge / 8 + 2) % 3);
    (1usize << (2 * u + ((edge >> u) & 1))) | (1usize << (2 * v + ((edge >> v) & 1)))
}

arguments! {
    struct Derive {
        table: Out<i32>,
        #[cube(comptime)]
        is_planar: bool,
    }
}

// SAFETY: an item writes its own row.
#[cube]
unsafe impl Item for Derive {
    fn run(args: &Self, _row: usize, case: usize) {
        // For each edge where a segment starts, 1 plus the edge where it ends, and else 0. The
        // inside is on the segment's left.
        let mut next = PerEdge::new();
        // A 2-D cell is treated as the top face of a 3-D one.
        let inside = if args.is_planar { case << 4 } else { case };
        for face in select(args.is_planar.runtime(), 5usize, 0usize)..6usize {
            let (axis, side) = (face / 2, face % 2);
            for turn in 4usize..8usize {
                let (here, ahead) = (corner(axis, side, turn), corner(axis, side, turn + 1));
                if (inside >> here) & 1 == 1 && (inside >> ahead) & 1 == 0 {
                    let mut first = turn;
                    while (inside >> corner(axis, side, first - 1)) & 1 == 1 {
                        first -= 1;
                    }
                    let end =
                        edge_between(corner(axis, side, first - 1), corner(axis, side, first));
                    next[edge_between(here, ahead)] = end as i32 + 1;
                }
            }
        }

        let mut count = 0usize;
        for start in 0..EDGES {
            if next[start] > 0 {
                let second = next[start] as usize - 1;
                if args.is_planar {
                    args.table.set(case, 3 * count, start as i32 - 4);
                    args.table.set(case, 3 * count + 1, second as i32 - 4);
                    count += 1;
                } else {
                    // A loop becomes a fan of triangles round `start`. No inner edge of the fan may lie in a
                    // face of the cell, since the neighbouring cell could have that edge too.
                    let mut in_faces = 0usize;
                    let mut edge = second;
                    while edge != start {
                        in_faces += (faces_of(edge) & faces_of(start) != 0) as usize;
                        edge = next[edge] as usize - 1;
                    }
                    if in_faces == 2 {
                        edge = second;
                        while next[edge] as usize - 1 != start {
                            let ahead = next[edge] as usize - 1;
                            args.table.set(case, 3 * count, start as i32);
                            args.table.set(case, 3 * count + 1, ahead as i32);
                            args.table.set(case, 3 * count + 2, edge as i32);
                            count += 1;
                            next[edge] = 0;
                            edge = ahead;
                        }
                        next[edge] = 0;
                        next[start] = 0;
                    }
                }
            }
        }
        args.table.set(case, COUNT, count as i32);
    }
}
