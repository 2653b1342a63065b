//! How the hierarchies of a set are stored.
//!
//! A geometry of `n` vertices has `n` slots, one for the segment that starts at each, ordered
//! so that neighbours lie close together. Every `LEAF` slots make a leaf of a binary
//! heap: node `k` has children `2k` and `2k + 1`. Sizes alone fix the shape, so a geometry is
//! rebuilt in place, and there are no pointers to store or chase.
//!
//! `nodes` has records of four 32-bit words: a header for each geometry, then each slot's
//! vertices and flags, then the boxes as f32 bits. `ends` has each slot's coordinates and, in a
//! second row if the segments are swept, its radii.

use crate::prelude::*;

pub const LEAF: usize = 8;

/// The edge of an empty box, which is inside out. A box this large the right way out marks a
/// geometry with a non-finite vertex.
pub const HUGE: f32 = f32::MAX;

/// The records that `nodes` needs.
pub fn node_records(geometries: usize, vertices: usize) -> usize {
    geometries + vertices + 2 * leaf_places(geometries, vertices)
}

/// Room for all leaves: the spare place of each geometry covers its rounding.
pub fn leaf_places(geometries: usize, vertices: usize) -> usize {
    vertices / LEAF + geometries
}

/// What a query needs to know of a set besides its buffers.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ForestShape {
    pub geometries: usize,
    /// Geometries of at most this many vertices are searched by brute force.
    pub brute_force: usize,
}

arguments! {
    pub struct Forest<R: Real> {
        pub nodes: View<i32>,
        pub ends: View<R>,
        pub geometries: usize,
        pub vertices: usize,
        brute_force: usize,
        #[cube(comptime)]
        pub swept: bool,
    }
}

impl<R: Real> Forest<R> {
    pub fn new(nodes: &Buffer, ends: &Buffer, shape: ForestShape) -> Self {
        Self {
            nodes: nodes.flattened().input().whole_items(),
            ends: ends.input().whole_items(),
            geometries: shape.geometries,
            vertices: ends.dim(1),
            brute_force: shape.brute_force.min(ends.dim(1)),
            swept: ends.dim(0) == 2,
        }
    }

    pub fn writable(nodes: &Buffer, ends: &Buffer, geometries: usize) -> Self {
        Self {
            nodes: nodes.flattened().workspace().whole_items(),
            ends: ends.workspace().whole_items(),
            ..Self::new(nodes, ends, ForestShape { geometries, brute_force: 0 })
        }
    }
}

/// The hierarchy of one geometry.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Tree {
    /// The first vertex, and the first slot.
    pub start: usize,
    pub size: usize,
    /// The leaves are nodes `leaves..2 * leaves`.
    pub leaves: usize,
    /// The leftmost leaf, which begins the deepest level.
    pub leftmost: usize,
    /// The record of node 0.
    pub boxes: usize,
}

#[derive(CubeType, CubeTypeMut, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Bounds<R: Real> {
    pub low: V2<R>,
    pub high: V2<R>,
}

/// What a slot says of its segment besides coordinates.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Slot {
    /// The vertices, counted through the whole set; -1 in an empty slot.
    pub first: i32,
    pub second: i32,
    /// Those of a link, and the fill rule.
    pub flags: i32,
    /// The first vertex of the next segment that has a length, or -1.
    pub successor: i32,
}

#[cube]
impl Tree {
    /// The first slot under a node, and the end of them.
    #[inline(always)]
    pub fn slots(self, node: usize) -> (usize, usize) {
        let height =
            ((node as u32).leading_zeros() - (self.leftmost as u32).leading_zeros()) as usize;
        (self.slot_below(node << height), self.slot_below((node + 1) << height))
    }

    /// The first slot under a place on the deepest level. Where that level ends early, each leaf
    /// stands above two places.
    #[inline(always)]
    fn slot_below(self, place: usize) -> usize {
        let number = lesser(place - self.leftmost, (place + 2 * self.leaves) / 2 - self.leftmost);
        self.start + lesser(LEAF * number, self.size)
    }
}

#[cube]
impl<R: Real> Forest<R> {
    #[inline(always)]
    pub fn tree(&self, geometry: usize) -> Tree {
        let header = self.nodes.quad(0usize, geometry);
        Tree {
            start: header.x as usize,
            size: header.y as usize,
            leaves: header.z as usize,
            leftmost: header.w as usize,
            boxes: self.first_box(geometry, header.x as usize),
        }
    }

    #[inline(always)]
    pub fn first_box(&self, geometry: usize, start: usize) -> usize {
        self.geometries + self.vertices + 2 * (start / LEAF + geometry)
    }

    pub fn set_tree(&self, geometry: usize, tree: Tree) {
        let header = Quad::<i32>::new(
            tree.start as i32,
            tree.size as i32,
            tree.leaves as i32,
            tree.leftmost as i32,
        );
        self.nodes.set_quad(0usize, geometry, header);
    }

    #[inline(always)]
    pub fn bounds(&self, tree: Tree, node: usize) -> Bounds<R> {
        let bits = self.nodes.quad(0usize, tree.boxes + node);
        Bounds::<R> {
            low: V2::<R> {
                x: R::from_single(single_from_bits(bits.x)),
                y: R::from_single(single_from_bits(bits.y)),
            },
            high: V2::<R> {
                x: R::from_single(single_from_bits(bits.z)),
                y: R::from_single(single_from_bits(bits.w)),
            },
        }
    }

    /// Stores a box in f32, rounded outward.
    pub fn set_bounds(&self, tree: Tree, node: usize, bounds: Bounds<R>) {
        let bits = Quad::<i32>::new(
            single_bits(-rounded_up::<R>(-bounds.low.x)),
            single_bits(-rounded_up::<R>(-bounds.low.y)),
            single_bits(rounded_up::<R>(bounds.high.x)),
            single_bits(rounded_up::<R>(bounds.high.y)),
        );
        self.nodes.set_quad(0usize, tree.boxes + node, bits);
    }

    /// Whether the geometry is large enough for its boxes to be worth testing.
    #[inline(always)]
    pub fn prunes(&self, tree: Tree) -> bool {
        tree.size > self.brute_force
    }

    /// Whether every vertex of the geometry is finite.
    #[inline(always)]
    pub fn is_sound(&self, tree: Tree) -> bool {
        self.bounds(tree, 1usize).high.x < R::new(HUGE)
    }

    #[inline(always)]
    pub fn slot(&self, index: usize) -> Slot {
        let record = self.nodes.quad(0usize, self.geometries + index);
        Slot { first: record.x, second: record.y, flags: record.z, successor: record.w }
    }

    pub fn set_slot(&self, index: usize, slot: Slot) {
        let record = Quad::<i32>::new(slot.first, slot.second, slot.flags, slot.successor);
        self.nodes.set_quad(0usize, self.geometries + index, record);
    }

    #[inline(always)]
    pub fn segment(&self, index: usize) -> (V2<R>, V2<R>) {
        let ends = self.ends.quad(0usize, index);
        (V2::<R> { x: ends.x, y: ends.y }, V2::<R> { x: ends.z, y: ends.w })
    }

    /// The radii at a swept segment's ends.
    #[inline(always)]
    pub fn radii(&self, index: usize) -> (R, R) {
        let radii = self.ends.quad(1usize, index);
        (radii.x, radii.y)
    }
}

/// An f32 that is at least `x`.
#[cube]
pub fn rounded_up<R: Real>(x: R) -> f32 {
    let nearest = R::to_single(x);
    let above = nearest + (nearest.abs() * f32::EPSILON + f32::MIN_POSITIVE);
    select(R::from_single(nearest) < x, above, nearest)
}

#[cube]
impl<R: Real> Bounds<R> {
    #[inline(always)]
    pub fn empty() -> Bounds<R> {
        Bounds::<R> { low: V2::<R>::splat(R::new(HUGE)), high: V2::<R>::splat(R::new(-HUGE)) }
    }

    #[inline(always)]
    pub fn around(centre: V2<R>, radius: R) -> Bounds<R> {
        Bounds::<R> { low: centre - V2::<R>::splat(radius), high: centre + V2::<R>::splat(radius) }
    }

    #[inline(always)]
    pub fn between(a: V2<R>, b: V2<R>) -> Bounds<R> {
        Bounds::<R> { low: a, high: a }.union(Bounds::<R> { low: b, high: b })
    }

    #[inline(always)]
    pub fn union(self, other: Bounds<R>) -> Bounds<R> {
        Bounds::<R> {
            low: V2::<R> { x: lesser(self.low.x, other.low.x), y: lesser(self.low.y, other.low.y) },
            high: V2::<R> {
                x: greater(self.high.x, other.high.x),
                y: greater(self.high.y, other.high.y),
            },
        }
    }

    #[inline(always)]
    pub fn clamp(self, point: V2<R>) -> V2<R> {
        V2::<R> {
            x: lesser(greater(point.x, self.low.x), self.high.x),
            y: lesser(greater(point.y, self.low.y), self.high.y),
        }
    }

    /// The cell that holds a point, or is nearest to it, when the box is grown into a square of
    /// `2^levels` cells a side.
    #[inline(always)]
    pub fn cell(self, point: V2<R>, levels: u32) -> (u32, u32) {
        let cells = 1usize << (levels as usize);
        let side = greater(self.high.x - self.low.x, self.high.y - self.low.y);
        let cell = (point - self.low) * (R::from_index(cells) * reciprocal_or_zero::<R>(side));
        (index_within::<R>(cell.x, cells - 1) as u32, index_within::<R>(cell.y, cells - 1) as u32)
    }

    /// How far apart two boxes are on each axis; negative where they overlap.
    #[inline(always)]
    pub fn gaps(self, other: Bounds<R>) -> V2<R> {
        let (before, after) = (self.low - other.high, other.low - self.high);
        V2::<R> { x: greater(before.x, after.x), y: greater(before.y, after.y) }
    }

    /// A squared distance that no two points of the boxes undercut, however a compiler rounds.
    #[inline(always)]
    pub fn separation_squared(self, other: Bounds<R>) -> R {
        let gaps = self.gaps(other);
        let apart = V2::<R> { x: greater(gaps.x, zero::<R>()), y: greater(gaps.y, zero::<R>()) };
        apart.dot(apart) * (one::<R>() - R::new(4.0f32) * R::spacing_at_one())
    }
}
