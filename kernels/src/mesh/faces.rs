//! Faces, as indices into their mesh's vertices. One whose indices are all -1 is padding.

use crate::prelude::*;
use crate::primitive::Triangle;

/// Stands for any index that is out of range.
const STRAY: i32 = -2;

arguments! {
    pub struct Faces {
        /// `[G, F, 3]`, or `[1, F, 3]` for all meshes.
        indices: In<i32>,
        pub count: usize,
        vertices: usize,
    }
}

impl Faces {
    /// `values` have a row for each mesh and an item for each vertex.
    pub fn new(indices: &Buffer, values: &Buffer) -> Self {
        Self { indices: indices.input(), count: indices.dim(1), vertices: values.dim(1) }
    }
}

/// A face's vertices. They are all -1 in padding, and all `STRAY` if any is out of range.
#[derive(CubeType, CubeTypeMut, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Face {
    pub a: i32,
    pub b: i32,
    pub c: i32,
}

#[cube]
impl Faces {
    #[host_inline]
    pub fn at(&self, mesh: usize, face: usize) -> Face {
        let given = Face {
            a: self.indices.lane(mesh, face, 0usize),
            b: self.indices.lane(mesh, face, 1usize),
            c: self.indices.lane(mesh, face, 2usize),
        };
        given.within(self.vertices)
    }
}

#[cube]
impl Face {
    #[host_inline]
    fn within(self, vertices: usize) -> Face {
        let lowest = lesser(lesser(self.a, self.b), self.c);
        let highest = greater(greater(self.a, self.b), self.c);
        let keeps = (lowest >= 0 && highest < vertices as i32) || (lowest == -1 && highest == -1);
        Face {
            a: select(keeps, self.a, STRAY),
            b: select(keeps, self.b, STRAY),
            c: select(keeps, self.c, STRAY),
        }
    }

    #[host_inline]
    pub fn is_padding(self) -> bool {
        self.a == NO_INDEX
    }

    #[host_inline]
    pub fn has_vertices(self) -> bool {
        self.a >= 0
    }

    /// The corners, which are zero in padding and NaN if an index is out of range.
    #[host_inline]
    pub fn triangle<R: Real>(self, vertices: &In<R>, mesh: usize) -> Triangle<R> {
        let unknown = V3::<R>::splat(padding::<R>(self.is_padding()));
        let mut triangle = Triangle::<R> { a: unknown, b: unknown, c: unknown };
        if self.has_vertices() {
            triangle = Triangle::<R> {
                a: point::<R>(vertices, mesh, self.a as usize),
                b: point::<R>(vertices, mesh, self.b as usize),
                c: point::<R>(vertices, mesh, self.c as usize),
            };
        }
        triangle
    }

    /// Adds a term for each corner to its vertex.
    #[host_inline]
    pub fn add_to<R: Real>(self, vertices: &Sum<R>, mesh: usize, terms: Triangle<R>) {
        add_point::<R>(vertices, mesh, self.a as usize, terms.a, 3usize);
        add_point::<R>(vertices, mesh, self.b as usize, terms.b, 3usize);
        add_point::<R>(vertices, mesh, self.c as usize, terms.c, 3usize);
    }
}

/// Writes counts into the faces themselves, so that later kernels need not bind them.
#[derive(Serialize, Deserialize)]
pub struct Trim {
    pub vertices: usize,
}

slots!(TrimInputs {
    faces,
    /// `[G]` each
    vertex_counts,
    face_counts,
});
slots!(TrimOutputs {
    /// `[G, F, 3]`
    faces
});

impl Op for Trim {
    const NAME: &'static str = "mesh::trim";
    type Inputs<T: Default> = TrimInputs<T>;
    type Outputs<T: Default> = TrimOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &TrimInputs<Buffer>,
        outputs: &TrimOutputs<Buffer>,
    ) {
        let kernel = TrimFaces {
            faces: Faces { vertices: self.vertices, ..Faces::new(&inputs.faces, &inputs.faces) },
            vertex_counts: inputs.vertex_counts.input(),
            face_counts: inputs.face_counts.input(),
            trimmed: outputs.faces.output().whole_items(),
        };
        exec.each(outputs.faces.dim(0), outputs.faces.dim(1), kernel);
    }
}

arguments! {
    struct TrimFaces {
        faces: Faces,
        vertex_counts: In<i32>,
        face_counts: In<i32>,
        trimmed: Out<i32>,
    }
}

// SAFETY: an item writes its own face.
#[cube]
unsafe impl Item for TrimFaces {
    fn run(args: &Self, mesh: usize, item: usize) {
        let vertices = counted(&args.vertex_counts, mesh, args.faces.vertices);
        let face = args.faces.at(mesh, item).within(vertices);
        let mask =
            select(item < counted(&args.face_counts, mesh, args.faces.count), 0i32, NO_INDEX);
        args.trimmed.set_quad(
            mesh,
            item,
            Quad::<i32>::new(face.a | mask, face.b | mask, face.c | mask, 0i32),
        );
    }
}
