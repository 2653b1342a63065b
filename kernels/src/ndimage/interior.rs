//! A shorter way to the sites of `map_coordinates` at order 1, for points that lie among the nodes of a picture or
//! a volume. It works out only once what a line's points share, and skips the rules of the boundary.

use super::positions::Source;
use super::sampler::{Line, Sampler, SamplerExpand, Site};
use crate::grid::{Interior, PerAxis, Stencil};
use crate::prelude::*;

/// The nodes of the image that a line samples.
#[derive(CubeType)]
pub struct Nodes<R: Real> {
    strides: PerAxis<usize>,
    ends: PerAxis<R>,
}

/// A point's cell, if it lies among the nodes.
#[derive(CubeType, Clone, Copy)]
pub struct Placed<R: Real> {
    pub is_within: bool,
    /// Of the cell's lowest corner, in a channel.
    offset: usize,
    fractions: PerAxis<R>,
}

impl<R: Real> Sampler<R> {
    /// Whether the shorter way is open to a call that samples so many axes.
    #[host_inline]
    pub fn has_interior(&self, rank: usize) -> bool {
        let Self { positions, basis, carried, .. } = self;
        let has_coordinates = positions.source == Source::Coordinates && positions.rank == rank;
        basis.is_multilinear(rank) && has_coordinates && carried.is_empty()
    }
}

#[cube]
impl<R: Real> Sampler<R> {
    /// The image's last axis must have a stride of 1.
    #[host_inline]
    pub fn nodes(&self, start: Line) -> Nodes<R> {
        let mut nodes = Nodes::<R> { strides: PerAxis::<usize>::new(), ends: PerAxis::<R>::new() };
        #[unroll]
        for axis in 0..self.basis.rank {
            let along = &self.basis.axes[axis];
            let size = select(start.is_real, along.ends.size as usize, 0usize);
            nodes.ends[axis] = Interior::<R>::new(size).end;
            nodes.strides[axis] = select(axis + 1 < self.basis.rank, along.stride, 1usize);
        }
        nodes
    }

    #[host_inline]
    pub fn place_among(&self, nodes: &Nodes<R>, position: &PerAxis<R>) -> Placed<R> {
        let mut is_within = true;
        let mut offset = 0usize;
        let mut fractions = PerAxis::<R>::new();
        #[unroll]
        for axis in 0..self.basis.rank {
            let (index, fraction) = Interior::<R>::split(position[axis]);
            is_within &= Interior::<R> { end: nodes.ends[axis] }.holds(position[axis]);
            // Outside, the index means nothing and the product could overflow.
            offset += foreseen(is_within, index, 0usize) * nodes.strides[axis];
            fractions[axis] = fraction;
        }
        Placed::<R> { is_within, offset, fractions }
    }

    /// The site of a point that lies among the nodes.
    #[host_inline]
    pub fn inner_site(
        &self,
        nodes: &Nodes<R>,
        start: Line,
        x: usize,
        placed: &Placed<R>,
    ) -> Site<R> {
        let mut stencil = Stencil::<R>::new();
        #[unroll]
        for axis in 0..self.basis.rank {
            self.basis.place_within::<R>(
                &mut stencil,
                axis,
                nodes.strides[axis],
                placed.fractions[axis],
            );
        }
        Site::<R> {
            point: self.positions.point(start.row, start.line, x),
            stencil,
            base: start.base + placed.offset,
            channel_row: start.channel_row,
            is_real: true.runtime(),
            is_outside: false.runtime(),
        }
    }
}
