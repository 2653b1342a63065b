use burn::tensor::{DType, Device, Int, Tensor, TensorCreationOptions, TensorData};
use burn_geometry_kernels::ForestShape;
use burn_geometry_kernels::mesh::{Build, BuildInputs, BuildOutputs, TRIANGLES};

use crate::backend::{Arg, Launch};
use crate::bvh::SegmentBvh;
use crate::forest::{BRUTE_FORCE, Forest};
use crate::mesh::{MeshBvh, MeshData, Meshes};

/// A scene's library: meshes or planar geometries, each with its hierarchy. A [`MeshBvh`] and a
/// [`SegmentBvh`] convert into this, and share their memory with it.
#[derive(Clone, Debug)]
pub struct Shapes {
    /// The labels, the reals and the vertices.
    pub(super) buffers: [Arg; 3],
    pub(super) forest: ForestShape,
    /// Whether faces or segments are numbered through the whole library.
    pub(super) is_joined: bool,
}

impl Shapes {
    /// Puts meshes on a device without padding, so that small ones take no more room beside a large one,
    /// such as a terrain. `options` is a device, or a pair of one and a dtype. To train the vertices, use
    /// a [`MeshBvh`] instead.
    ///
    /// ```
    /// use burn::prelude::*;
    /// use burn_geometry::mesh::MeshData;
    /// use burn_geometry::scene::Shapes;
    ///
    /// let sail = MeshData::new(vec![[0.0, 0.0, 0.0], [4.0, 0.0, 0.0], [0.0, 0.0, 4.0]], vec![[0, 1, 2]]);
    /// assert_eq!(Shapes::upload(&[sail.clone(), sail], &Device::flex()).len(), 2);
    /// ```
    #[track_caller]
    pub fn upload(meshes: &[MeshData], options: impl Into<TensorCreationOptions>) -> Self {
        let (mut all, mut offsets) = (MeshData::default(), vec![0]);
        for MeshData { vertices, faces } in meshes {
            let first = all.vertices.len() as u32;
            // An index out of range must not reach into the next mesh.
            let moved =
                |index| if (index as usize) < vertices.len() { first + index } else { u32::MAX };
            all.faces.extend(faces.iter().map(|face| face.map(moved)));
            all.vertices.extend(vertices);
            offsets.push(all.faces.len() as i32);
        }
        let forest = ForestShape {
            layout: TRIANGLES,
            geometries: meshes.len(),
            slots: all.faces.len(),
            longest: meshes.iter().map(|mesh| mesh.faces.len()).max().unwrap_or(0),
            brute_force: BRUTE_FORCE,
        };
        let joined = Meshes::upload(&[all], options);
        let launch = Launch::like("Shapes::upload", &joined.vertices());
        let offsets = TensorData::new(offsets, [meshes.len() + 1]);
        let inputs = BuildInputs {
            vertices: joined.vertices().into(),
            faces: joined.faces().into(),
            offsets: Tensor::<1, Int>::from_data(offsets, (&launch.device, DType::I32)).into(),
            active: Arg::default(),
        };
        let (labels, reals) = Forest::default().rewritten(&launch, forest);
        let built = launch.run(Build { forest }, inputs, BuildOutputs { labels, reals });
        Self {
            buffers: [built.labels, built.reals, joined.vertices().into()],
            forest,
            is_joined: true,
        }
    }

    /// The number of shapes.
    pub fn len(&self) -> usize {
        self.forest.geometries
    }

    /// Whether there are no shapes.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// `D`: 2 for planar geometries, and 3 for meshes.
    pub fn dimensions(&self) -> usize {
        self.forest.layout.axes
    }

    pub(super) fn dtype(&self) -> DType {
        self.buffers[2].dtype()
    }

    pub(super) fn device(&self) -> Device {
        self.buffers[2].device()
    }
}

impl From<&MeshBvh> for Shapes {
    fn from(bvh: &MeshBvh) -> Self {
        Self { buffers: bvh.buffers(), forest: bvh.forest(), is_joined: false }
    }
}

impl From<&SegmentBvh> for Shapes {
    fn from(bvh: &SegmentBvh) -> Self {
        Self { buffers: bvh.buffers(), forest: bvh.forest(), is_joined: true }
    }
}

impl From<&Self> for Shapes {
    fn from(shapes: &Self) -> Self {
        shapes.clone()
    }
}
