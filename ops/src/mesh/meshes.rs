use burn::tensor::{Bool, DType, Int, Tensor};
use burn_geometry_kernels::mesh::{Trim, TrimInputs, TrimOutputs};

use crate::backend::{Arg, Launch, Want};
use crate::check::{self, require};
use crate::flag::count_mask;

/// The faces of all meshes, and the vertices of one. Their numbers share 32 bits with a sign and more.
pub(crate) const MOST_ITEMS: usize = 1 << 27;

/// `G` indexed triangle meshes, each with room for `V` vertices and `F` faces.
///
/// A face's corners run anticlockwise as seen from outside. A face whose indices are all -1 is
/// padding. Vertices are f32 or f64. Neither `V` nor `G * F` may exceed 2²⁷.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::mesh::Meshes;
///
/// # let device = Device::flex();
/// let corners = Tensor::from_floats([[[0.0, 0.0, 0.0], [4.0, 0.0, 0.0], [0.0, 4.0, 0.0]]], &device);
/// let triangle = Meshes::new(corners, Tensor::from_ints([[[0, 1, 2]]], &device));
/// assert_eq!(triangle.len(), 1);
/// ```
#[derive(Clone, Debug)]
pub struct Meshes {
    pub(super) vertices: Tensor<3>,
    faces: Tensor<3, Int>,
    counts: Option<Counts>,
}

#[derive(Clone, Debug)]
struct Counts {
    vertices: Tensor<1, Int>,
    faces: Tensor<1, Int>,
    /// The faces with the counts written into them, which is how kernels take them.
    trimmed: Arg,
}

impl Meshes {
    /// Meshes from `vertices` of shape `[G, V, 3]`, and `faces` of shape `[G, F, 3]`, or `[1, F, 3]`
    /// for all. A face holds the numbers of three vertices of its own mesh.
    #[track_caller]
    pub fn new(vertices: Tensor<3>, faces: Tensor<3, Int>) -> Self {
        const OP: &str = "Meshes::new";
        let ([meshes, room, _], count) = (vertices.dims(), faces.dims()[1]);
        check::coordinates(OP, "vertices", &vertices, &[3]);
        check::shared_shape(OP, "faces", &faces.dims(), &[meshes, count, 3]);
        check::same_device(OP, "faces", &faces.device(), &vertices.device());
        for (argument, items) in [("vertices", room), ("faces", meshes.saturating_mul(count))] {
            require!(OP, argument, items <= MOST_ITEMS, "number at most {MOST_ITEMS}", items);
        }
        Self { vertices, faces, counts: None }
    }

    /// Says how many vertices and faces of each mesh are real. Both have shape `[G]`, and are clamped
    /// to the room. A counted face with a vertex that is not counted makes its mesh improper.
    ///
    /// ```
    /// use burn::prelude::*;
    /// use burn_geometry::mesh::{self, Meshes};
    ///
    /// # let device = Device::flex();
    /// let corners = Tensor::from_floats([[[0.0, 0.0, 0.0], [4.0, 0.0, 0.0], [0.0, 4.0, 0.0]]], &device);
    /// let triangle = Meshes::new(corners, Tensor::from_ints([[[0, 1, 2]]], &device));
    /// let bare = triangle.with_counts(Tensor::from_ints([3], &device), Tensor::from_ints([0], &device));
    /// assert_eq!(mesh::area(&bare).into_scalar::<f32>(), 0.0);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn with_counts(self, vertex_counts: Tensor<1, Int>, face_counts: Tensor<1, Int>) -> Self {
        let launch = self.launch("Meshes::with_counts");
        check::shape(launch.name, "vertex_counts", &vertex_counts.dims(), &[self.len()]);
        check::shape(launch.name, "face_counts", &face_counts.dims(), &[self.len()]);
        let trimmed = launch.run(
            Trim { vertices: self.vertices.dims()[1] },
            TrimInputs {
                faces: (&self.faces).into(),
                vertex_counts: (&vertex_counts).into(),
                face_counts: (&face_counts).into(),
            },
            TrimOutputs { faces: Want::new([self.len(), self.face_room(), 3], DType::I32) },
        );
        let counts = Counts { vertices: vertex_counts, faces: face_counts, trimmed: trimmed.faces };
        Self { counts: Some(counts), ..self }
    }

    /// The same for faces that are padding beyond their count, and use only counted vertices.
    pub(crate) fn already_trimmed(self, vertices: Tensor<1, Int>, faces: Tensor<1, Int>) -> Self {
        Self { counts: Some(Counts { vertices, faces, trimmed: (&self.faces).into() }), ..self }
    }

    /// The same faces and counts on other `vertices` of the same shape.
    #[must_use]
    #[track_caller]
    pub fn with_vertices(self, vertices: Tensor<3>) -> Self {
        const OP: &str = "Meshes::with_vertices";
        check::shape(OP, "vertices", &vertices.dims(), &self.vertices.dims());
        check::precise(OP, "vertices", vertices.dtype());
        check::same_device(OP, "vertices", &vertices.device(), &self.vertices.device());
        Self { vertices, ..self }
    }

    /// The vertices, `[G, V, 3]`.
    pub fn vertices(&self) -> Tensor<3> {
        self.vertices.clone()
    }

    /// The faces, `[G, F, 3]` or `[1, F, 3]`.
    pub fn faces(&self) -> Tensor<3, Int> {
        self.faces.clone()
    }

    /// The number of real vertices of each mesh, `[G]`, unless all are.
    pub fn vertex_counts(&self) -> Option<Tensor<1, Int>> {
        self.counts.as_ref().map(|counts| counts.vertices.clone())
    }

    /// The number of faces of each mesh, `[G]`, unless all count.
    pub fn face_counts(&self) -> Option<Tensor<1, Int>> {
        self.counts.as_ref().map(|counts| counts.faces.clone())
    }

    /// Which vertices are real, `[G, V]`.
    pub fn vertex_mask(&self) -> Tensor<2, Bool> {
        count_mask(&self.vertices, self.vertex_counts())
    }

    /// Which faces are not padding, `[G, F]`.
    pub fn face_mask(&self) -> Tensor<2, Bool> {
        let faces: Tensor<3, Int> = self.trimmed_faces().tensor();
        let is_real = faces.not_equal_elem(-1).any_dim(2).squeeze_dim::<2>(2);
        is_real.expand([self.len(), self.face_room()])
    }

    /// `G`, the number of meshes.
    pub fn len(&self) -> usize {
        self.vertices.dims()[0]
    }

    /// Whether there are no meshes.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// `F`.
    pub(super) fn face_room(&self) -> usize {
        self.faces.dims()[1]
    }

    pub(super) fn trimmed_faces(&self) -> Arg {
        self.counts.as_ref().map_or_else(|| (&self.faces).into(), |counts| counts.trimmed.clone())
    }

    pub(super) fn launch(&self, op: &'static str) -> Launch {
        Launch::like(op, &self.vertices)
    }
}
