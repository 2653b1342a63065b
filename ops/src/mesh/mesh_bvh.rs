use burn::tensor::Tensor;
use burn_geometry_kernels::ForestShape;
use burn_geometry_kernels::mesh::{Build, BuildInputs, BuildOutputs, TRIANGLES};

use super::Meshes;
use crate::backend::{Arg, Launch};
use crate::flag::{active_rows, replace_rows};
use crate::forest::{BRUTE_FORCE, Forest};
use crate::{Mask, Queries, check};

/// A hierarchy of boxes over the faces of each mesh, built on the device.
///
/// Distances and rays give what trying every face would, and are differentiable by the vertices it
/// was built from. Faces need be in no spatial order. Cloning shares the memory.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::mesh::{MeshBvh, Meshes};
///
/// # let device = Device::flex();
/// let corners = Tensor::from_floats([[[0.0, 0.0, 0.0], [4.0, 0.0, 0.0], [0.0, 4.0, 0.0]]], &device);
/// let triangle = Meshes::new(corners, Tensor::from_ints([[[0, 1, 2]]], &device));
/// assert_eq!(MeshBvh::new(&triangle).len(), 1);
/// ```
#[derive(Clone, Debug)]
pub struct MeshBvh {
    vertices: Tensor<3>,
    face_room: usize,
    forest: Forest,
}

impl MeshBvh {
    /// Builds a hierarchy for each mesh.
    #[track_caller]
    pub fn new(meshes: &Meshes) -> Self {
        Self {
            vertices: meshes.vertices(),
            face_room: meshes.face_room(),
            forest: Forest::default(),
        }
        .fit("MeshBvh::new", meshes.trimmed_faces(), Arg::default())
    }

    /// Follows `vertices` that have moved, of the same shape and dtype as before. This is several
    /// times faster than building anew. Queries get slower as faces that were neighbours move apart.
    ///
    /// Memory that nothing else holds is written in place. Gradients go to the new vertices alone.
    ///
    /// ```
    /// use burn::prelude::*;
    /// use burn_geometry::mesh::{self, MeshBvh, Meshes};
    ///
    /// # let device = Device::flex();
    /// let corners = Tensor::from_floats([[[0.0, 0.0, 0.0], [4.0, 0.0, 0.0], [0.0, 4.0, 0.0]]], &device);
    /// let triangle = Meshes::new(corners, Tensor::from_ints([[[0, 1, 2]]], &device));
    /// let bvh = MeshBvh::new(&triangle).refit(triangle.vertices() + 1.0);
    /// let point = Tensor::<3>::from_floats([[[2.0, 2.0, 0.0]]], &device);
    /// assert_eq!(mesh::nearest(&bvh, point, &Default::default()).distances.into_scalar::<f32>(), 1.0);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn refit(self, vertices: Tensor<3>) -> Self {
        const OP: &str = "MeshBvh::refit";
        self.check_vertices(OP, "vertices", &vertices);
        Self { vertices, ..self }.fit(OP, Arg::default(), Arg::default())
    }

    /// Rebuilds the `active` meshes from those of `meshes`, and keeps the others. `active` has shape
    /// `[G]`, or `[1]` for all. The meshes must have the same room as before; their faces and counts
    /// may differ.
    ///
    /// Memory that nothing else holds is written in place. Gradients go to the new vertices in the
    /// active meshes and to the old ones in the others.
    ///
    /// The result's graph holds that of `self`, so it grows with every update. In a training loop,
    /// [detach](Tensor::detach) the vertices, or [refit](Self::refit) instead.
    ///
    /// ```
    /// use burn::prelude::*;
    /// use burn_geometry::mesh::{self, MeshBvh, Meshes};
    ///
    /// # let device = Device::flex();
    /// let corners = Tensor::from_floats([[[0.0, 0.0, 0.0], [4.0, 0.0, 0.0], [0.0, 4.0, 0.0]]], &device);
    /// let triangle = Meshes::new(corners, Tensor::from_ints([[[0, 1, 2]]], &device));
    /// let moved = triangle.clone().with_vertices(triangle.vertices() + 1.0);
    /// let bvh = MeshBvh::new(&triangle).update(&moved, Tensor::<1, Bool>::from_bool([false], &device));
    /// let point = Tensor::<3>::from_floats([[[1.0, 1.0, 3.0]]], &device);
    /// assert_eq!(mesh::nearest(&bvh, point, &Default::default()).distances.into_scalar::<f32>(), 3.0);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn update<K: Mask>(mut self, meshes: &Meshes, active: Tensor<1, K>) -> Self {
        const OP: &str = "MeshBvh::update";
        self.check_vertices(OP, "meshes", &meshes.vertices);
        check::shape(OP, "meshes.faces()", &[meshes.face_room(), 3], &[self.face_room, 3]);
        let active = active_rows(OP, active, self.len());
        let old = std::mem::replace(&mut self.vertices, meshes.vertices());
        let bvh = self.fit(OP, meshes.trimmed_faces(), active.clone());
        let vertices = replace_rows(&bvh.launch(OP), old.into(), meshes.vertices().into(), active);
        Self { vertices: vertices.tensor(), ..bvh }
    }

    /// `G`, the number of meshes.
    pub fn len(&self) -> usize {
        self.vertices.dims()[0]
    }

    /// Whether there are no meshes.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[track_caller]
    fn check_vertices(&self, op: &str, argument: &str, vertices: &Tensor<3>) {
        check::shape(op, argument, &vertices.dims(), &self.vertices.dims());
        check::same_dtype(op, argument, vertices.dtype(), self.vertices.dtype());
        check::same_device(op, argument, &vertices.device(), &self.vertices.device());
    }

    /// Fits the active rows to the vertices. With `faces`, it first orders those anew.
    #[track_caller]
    fn fit(self, op: &'static str, faces: Arg, active: Arg) -> Self {
        let (launch, shape) = (self.launch(op), self.forest());
        let (labels, reals) = self.forest.rewritten(&launch, shape);
        let BuildOutputs { labels, reals } = launch.run(
            Build { forest: shape },
            BuildInputs { vertices: (&self.vertices).into(), faces, active, ..Default::default() },
            BuildOutputs { labels, reals },
        );
        Self { forest: Forest { labels, reals }, ..self }
    }

    pub(crate) fn launch(&self, op: &'static str) -> Launch {
        Launch::like(op, &self.vertices)
    }

    pub(crate) fn forest(&self) -> ForestShape {
        ForestShape {
            layout: TRIANGLES,
            geometries: self.len(),
            slots: self.len() * self.face_room,
            longest: self.face_room,
            brute_force: BRUTE_FORCE,
        }
    }

    /// The labels, the reals and the vertices.
    pub(crate) fn buffers(&self) -> [Arg; 3] {
        [self.forest.labels.clone(), self.forest.reals.clone(), (&self.vertices).into()]
    }

    #[track_caller]
    pub(super) fn checked(&self, op: &str, argument: &str, queries: Queries<3>) -> Queries<3> {
        queries.checked(op, argument, 3, self.vertices.dtype(), self.len())
    }
}
