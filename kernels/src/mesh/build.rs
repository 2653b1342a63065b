//! Builds or refits the hierarchies of meshes.

use super::faces::Faces;
use super::slots::TRIANGLES;
use super::summary::Facet;
use crate::hierarchy::{
    Effort, FitBundle, Forest, ForestExpand, ForestShape, Leaves, Order, Site, Tree, arrange, fit,
};
use crate::prelude::*;

#[derive(Serialize, Deserialize)]
pub struct Build {
    pub forest: ForestShape,
}

slots!(BuildInputs {
    /// `[G, V, 3]`
    vertices,
    /// Without them, the slots keep their faces, and only follow the vertices.
    faces,
    /// `[G + 1]`, if the meshes are runs of the faces of one row. Faces are then numbered through it.
    offsets,
    active,
});
slots!(BuildOutputs { labels, reals });

impl Op for Build {
    const NAME: &'static str = "mesh::build";
    type Inputs<T: Default> = BuildInputs<T>;
    type Outputs<T: Default> = BuildOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &BuildInputs<Buffer>,
        outputs: &BuildOutputs<Buffer>,
    ) {
        let site = Site::new(self.forest, &inputs.offsets, &inputs.active);
        let forest = Forest::<R>::writable(&outputs.labels, &outputs.reals, self.forest);
        let meshes = inputs.vertices.dim(0);
        let room = self.forest.slots / meshes.max(1);
        let source = Source {
            vertices: inputs.vertices.input().whole_items(),
            faces: Faces::new(&inputs.faces, &inputs.vertices),
            active: inputs.active.input(),
            room,
        };
        let locate = |spots| exec.each(meshes, room, Locate { source: source.clone(), spots });
        let labels = inputs.faces.is_present();
        let order = if labels {
            arrange::<R>(exec, &site, 3, Effort::Thorough, locate)
        } else {
            Order::default()
        };
        // A CPU fetches a leaf's corners as it fits the leaf, while they are in its cache.
        let leaves_fetch = exec.gpu.is_none();
        let vertices = if leaves_fetch { source.vertices.clone() } else { In::default() };
        let store = Store { source, order, forest: forest.clone(), labels, fetches: !leaves_fetch };
        if store.labels || store.fetches {
            exec.each(meshes, room, store);
        }
        fit(exec, &site, Triangles { forest, vertices, fetches: leaves_fetch });
    }
}

arguments! {
    struct Source<R: Real> {
        vertices: In<R>,
        faces: Faces,
        active: In<i32>,
        /// The slots of a mesh.
        room: usize,
    }
}

arguments! {
    struct Locate<R: Real> {
        source: Source<R>,
        spots: Out<R>,
    }
}

// SAFETY: an item writes its own spot.
#[cube]
unsafe impl<R: Real> Item for Locate<R> {
    #[host_inline]
    fn run(args: &Self, mesh: usize, item: usize) {
        let source = &args.source;
        if is_active(&source.active, mesh) {
            let face = source.faces.at(mesh, item);
            let weights =
                V3::<R>::new(R::new(0.3125f32), R::new(0.328_125f32), R::new(0.359_375f32));
            let triangle = face.triangle::<R>(&source.vertices, mesh);
            // The two halves of a quadrilateral have about the same box, so this keeps them together.
            let spot = triangle.bounds().centre().lerp(triangle.at(weights), R::new(0.125f32));
            let spot = spot.or(face.has_vertices(), V3::<R>::splat(R::not_a_number()));
            set_point::<R>(&args.spots, 0usize, mesh * source.room + item, spot);
        }
    }
}

arguments! {
    /// Gives the slots their `labels`, and their corners if it `fetches` those.
    struct Store<R: Real> {
        source: Source<R>,
        order: Order,
        forest: Forest<R>,
        #[cube(comptime)]
        labels: bool,
        #[cube(comptime)]
        fetches: bool,
    }
}

// SAFETY: an item reads and writes only its own slot.
#[cube]
unsafe impl<R: Real> Item for Store<R> {
    #[host_inline]
    fn run(args: &Self, mesh: usize, item: usize) {
        let (forest, source) = (&args.forest, &args.source);
        let slot = mesh * source.room + item;
        if is_active(&source.active, mesh) {
            if args.labels {
                let number = args.order.shape_in(slot) - mesh * source.room;
                let face = source.faces.at(mesh, number);
                let number = select(face.is_padding(), NO_INDEX, number as i32);
                forest.set_label(slot, Quad::<i32>::new(number, face.a, face.b, face.c));
            }
            if args.fetches {
                forest.fetch(&source.vertices, mesh, slot);
            }
        }
    }
}

#[cube]
impl<R: Real> Forest<R> {
    /// Copies the corners of a slot's face into the slot.
    #[host_inline]
    fn fetch(&self, vertices: &In<R>, mesh: usize, slot: usize) -> Facet<R> {
        let (number, corners) = (self.label(slot).x, self.face(slot).triangle::<R>(vertices, mesh));
        self.set_triangle(slot, corners);
        Facet::<R> { corners, number }
    }
}

arguments! {
    struct Triangles<R: Real> {
        forest: Forest<R>,
        /// A row for each mesh, or one that all of them share.
        vertices: In<R>,
        /// Whether the slots are still to be filled from the `vertices`. On the CPU they always are.
        #[cube(comptime)]
        fetches: bool,
    }
}

// SAFETY: a call writes the node and a leaf's own slots, and reads those or its children.
#[cube]
unsafe impl<R: Real> Leaves for Triangles<R> {
    const IN_BUNDLES: Option<FitBundle<Self>> = Some(Self::fit_bundle);

    fn fit(leaves: &Self, mesh: usize, tree: Tree, node: usize) {
        if leaves.fetches {
            let (first, end) = tree.own_slots(node);
            for slot in first..end {
                leaves.forest.fetch(&leaves.vertices, mesh, slot);
            }
        }
        leaves.forest.fit_patch(mesh, tree, node);
    }
}

impl<R: Real> Triangles<R> {
    #[host_inline]
    fn fit_bundle(&self, mesh: usize, tree: Tree, first: usize) -> bool {
        // The compiler treats what is tested here as constant.
        self.forest.layout == TRIANGLES
            && self.forest.is_plain()
            && self.vertices.has_lanes(3)
            && self.vertices.reads_plainly()
            && self.forest.fit_patches(
                mesh,
                tree,
                first,
                inlined!(|slot| self.forest.fetch(&self.vertices, mesh, slot)),
            )
    }
}
