//! What all queries of a scene share, forward and backward.
//!
//! Once a walk has found it, a segment is a triangle whose third corner repeats its first. So one
//! formula serves both kinds of shape from there on.

use super::body::Body;
use crate::hierarchy::{Best, Forest, ForestShape};
use crate::mesh::Face;
use crate::prelude::*;
use crate::primitive::Triangle;

/// Everything about a scene and its queries except their tensors.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct SceneShape {
    pub shapes: ForestShape,
    /// Whether the shapes' parts are numbered through the whole library.
    pub is_joined: bool,
    pub bodies: ForestShape,
    /// If a row's queries ignore consecutive bodies, the first of them.
    pub first_own: Option<usize>,
}

slots!(QueryInputs {
    shape_labels,
    shape_reals,
    body_labels,
    body_reals,
    /// What the hierarchies were built from. Only gradients need them.
    vertices,
    poses,
    scales,
    /// `[B, Q, _]`: points, origins or poses.
    starts,
    /// What else rays need.
    aims,
    /// `[B]`
    index,
    /// `[B, Q]`
    ignored,
});

arguments! {
    pub struct Worlds<R: Real> {
        pub shapes: Forest<R>,
        pub bodies: Forest<R>,
        #[cube(comptime)]
        is_joined: bool,
    }
}

impl<R: Real> Worlds<R> {
    pub fn new(scene: SceneShape, inputs: &QueryInputs<Buffer>) -> Self {
        Self {
            shapes: Forest::new(&inputs.shape_labels, &inputs.shape_reals, scene.shapes),
            bodies: Forest::new(&inputs.body_labels, &inputs.body_reals, scene.bodies),
            is_joined: scene.is_joined,
        }
    }
}

/// The best body that a walk found, and the slot of its shape's best part.
#[derive(CubeType)]
pub struct Found<R: Real> {
    pub body: Best<R>,
    pub part: usize,
}

#[cube]
impl<R: Real> Found<R> {
    /// Takes a body, if its shape has a `part` with a better `score`.
    #[host_inline]
    pub fn consider(&mut self, bodies: &Forest<R>, slot: usize, part: &Best<R>, score: R) {
        if part.exists() {
            let is_better = self.body.consider(bodies, slot, score);
            self.part = select(is_better, part.slot, self.part);
        }
    }
}

#[cube]
impl<R: Real> Worlds<R> {
    /// Whether a world exists, and all its bodies are proper.
    #[host_inline]
    pub fn answers(&self, world: usize) -> bool {
        world < self.bodies.geometries && self.bodies.is_sound(self.bodies.tree(world))
    }

    /// A part's vertices, and where they are in its shape's frame.
    #[host_inline]
    pub fn corners(&self, slot: usize) -> (Face, Triangle<R>) {
        if comptime!(self.shapes.layout.has_heights()) {
            (self.shapes.face(slot), self.shapes.triangle(slot))
        } else {
            let (label, (a, b)) = (self.shapes.label(slot), self.shapes.segment(slot));
            let triangle = Triangle::<R> { a: a.lifted(), b: b.lifted(), c: a.lifted() };
            (Face { a: label.x, b: label.y, c: label.x }, triangle)
        }
    }

    /// A part's number within its shape.
    #[host_inline]
    pub fn part_number(&self, body: Body<R>, slot: usize) -> i32 {
        let start = self.shapes.tree(body.shape).start as i32;
        self.shapes.label(slot).x - select(self.is_joined.runtime(), start, 0i32)
    }
}

arguments! {
    /// The backward pass's view of a scene. A hit is a body's slot or -1, and then a part's vertices.
    pub struct WorldsAdjoint<R: Real> {
        /// The bodies' forest without its labels, since only the slots' records are read.
        pub bodies: Forest<R>,
        vertices: In<R>,
        room: Divisor,
        to_vertices: Sum<R>,
        to_poses: Sum<R>,
        to_scales: Sum<R>,
    }
}

impl<R: Real> WorldsAdjoint<R> {
    pub fn new(
        scene: SceneShape,
        inputs: &QueryInputs<Buffer>,
        to_inputs: &QueryInputs<Buffer>,
    ) -> Self {
        let maps = Maps::new(&inputs.index, scene.bodies.geometries);
        let disjoint = maps.are_disjoint(inputs.starts.dim(0));
        let by_shape = |vertices: &Buffer| match scene.is_joined {
            true => vertices.flattened(),
            false => vertices.clone(),
        };
        Self {
            bodies: Forest::new(&Buffer::default(), &inputs.body_reals, scene.bodies),
            vertices: by_shape(&inputs.vertices).input().whole_items(),
            room: Divisor::new(scene.bodies.longest),
            to_vertices: by_shape(&to_inputs.vertices).sum(),
            to_poses: to_inputs.poses.row_sum(disjoint),
            to_scales: to_inputs.scales.row_sum(disjoint),
        }
    }
}

#[cube]
impl<R: Real> WorldsAdjoint<R> {
    #[host_inline]
    pub fn triangle(&self, body: Body<R>, hit: Quad<i32>) -> Triangle<R> {
        Face { a: hit.y, b: hit.z, c: hit.w }.triangle::<R>(&self.vertices, body.shape)
    }

    /// Adds the gradients by a part's corners, in its shape's frame, and by its body's pose and scale.
    #[host_inline]
    pub fn add(
        &self,
        slot: usize,
        hit: Quad<i32>,
        by_corners: Triangle<R>,
        by: Wrench<R>,
        by_scale: R,
    ) {
        let (body, dimensions) = (self.bodies.body(slot), comptime!(self.bodies.layout.axes));
        let (world, _) = self.room.div_mod(slot);
        let sums = &self.to_vertices;
        add_vector::<R>(sums, body.shape, hit.y as usize, 0usize, by_corners.a, dimensions);
        add_vector::<R>(sums, body.shape, hit.z as usize, 0usize, by_corners.b, dimensions);
        add_vector::<R>(sums, body.shape, hit.w as usize, 0usize, by_corners.c, dimensions);
        body.pose.add_to(&self.to_poses, world, body.number, dimensions.runtime(), by, dimensions);
        self.to_scales.add(world, body.number, 0usize, by_scale);
    }
}
