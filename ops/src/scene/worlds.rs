use std::ops::Range;

use burn::tensor::{Int, Tensor};
use burn_geometry_kernels::ForestShape;
use burn_geometry_kernels::scene::{
    Build, BuildInputs, BuildOutputs, QueryInputs, SceneShape, body_layout,
};

use super::{Shapes, Viewpoints};
use crate::backend::{Arg, Launch};
use crate::check::{self, require};
use crate::flag::{active_rows, replace_rows};
use crate::forest::Forest;
use crate::mesh::MOST_ITEMS;
use crate::splice::{Run, splice};
use crate::{Mask, Poses};

/// `B` worlds of `K` bodies. A body is a shape that is scaled, then turned, then moved.
#[derive(Clone, Debug)]
pub struct Bodies {
    shapes: Tensor<2, Int>,
    poses: Poses,
    scales: Tensor<2>,
}

impl Bodies {
    /// Bodies at `[B, K]` `poses`. `shapes` holds each one's number in the library, or -1 for a body that
    /// is absent. It has shape `[B, K]`, and either axis may be 1 to serve all.
    #[track_caller]
    pub fn new(shapes: Tensor<2, Int>, poses: Poses) -> Self {
        const OP: &str = "Bodies::new";
        let dims = poses.dims();
        check::shared_axes(OP, "shapes", shapes.dims(), dims);
        check::same_device(OP, "shapes", &shapes.device(), &poses.values.device());
        dims.iter().for_each(|&count| check::positions(OP, "poses", count));
        require!(OP, "poses", dims[0] * dims[1] <= MOST_ITEMS, "number at most {MOST_ITEMS}", dims);
        let launch = Launch::like(OP, &poses.values);
        let shapes = match dims.contains(&0) {
            true => Tensor::empty(dims, (&launch.device, shapes.dtype())),
            false => shapes.expand(dims),
        };
        Self { shapes, scales: splice(&launch, dims, 1, [Run::ones(&launch, dims[1])]), poses }
    }

    /// Gives each body a size, as a multiple of its shape's. `scales` has shape `[B, K]`, and either axis
    /// may be 1 to serve all.
    #[must_use]
    #[track_caller]
    pub fn with_scales(self, scales: Tensor<2>) -> Self {
        let (launch, dims) =
            (Launch::like("Bodies::with_scales", &self.poses.values), self.poses.dims());
        check::shared_axes(launch.name, "scales", scales.dims(), dims);
        check::alike(launch.name, "scales", &scales, &self.poses.values);
        Self { scales: splice(&launch, dims, 1, [Run(scales.into(), 0, dims[1])]), ..self }
    }

    /// Each body's shape, `[B, K]`.
    pub fn shapes(&self) -> Tensor<2, Int> {
        self.shapes.clone()
    }

    /// The poses, `[B, K]`.
    pub fn poses(&self) -> &Poses {
        &self.poses
    }

    /// The scales, `[B, K]`.
    pub fn scales(&self) -> Tensor<2> {
        self.scales.clone()
    }
}

/// A library of shapes, and a hierarchy over the bodies of each of `B` worlds. Cloning shares the memory.
/// The [module](super) has an example.
///
/// The methods that change a scene write in place where nothing else holds its memory, so a step that
/// moves bodies and reads sensors can be captured as one graph.
#[derive(Clone, Debug)]
pub struct Scene {
    shapes: Shapes,
    bodies: Bodies,
    forest: Forest,
}

impl Scene {
    /// Places bodies, whose poses have the dimensions and the dtype of the `shapes`.
    #[track_caller]
    pub fn new(shapes: impl Into<Shapes>, bodies: &Bodies) -> Self {
        const OP: &str = "Scene::new";
        let scene =
            Self { shapes: shapes.into(), bodies: bodies.clone(), forest: Forest::default() };
        check::positions(OP, "shapes", scene.shapes.len());
        scene.check_poses(OP, "bodies", &bodies.poses);
        scene.built(OP, Arg::default())
    }

    /// Moves the first bodies of every world to `[B, M]` `poses`. Any others stay, so put the bodies that
    /// never move last. Gradients go to the new poses, and to the old ones of the bodies that stay.
    ///
    /// If some stay, the result's graph holds that of `self`. So in a training loop, [detach](Self::detach) the
    /// scene after each backward pass.
    ///
    /// ```
    /// use burn::prelude::*;
    /// use burn_geometry::Poses;
    /// use burn_geometry::bvh::{Geometries, Kind, SegmentBvh};
    /// use burn_geometry::scene::{self, Bodies, Scene};
    ///
    /// # let device = Device::flex();
    /// let origin = Tensor::<3>::zeros([1, 1, 2], &device);
    /// let post = SegmentBvh::new(&Geometries::new(origin.clone(), Kind::Points));
    /// let scene = Scene::new(&post, &Bodies::new(Tensor::zeros([1, 1], &device), Poses::at(origin.clone())));
    /// let scene = scene.with_poses(&Poses::at(Tensor::from_floats([[[3.0, 4.0]]], &device)));
    /// assert_eq!(scene::nearest(&scene, origin, &Default::default()).distances.into_scalar::<f32>(), 5.0);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn with_poses(mut self, poses: &Poses) -> Self {
        const OP: &str = "Scene::with_poses";
        let all = self.completed(OP, poses);
        // Only the memory of the old poses is needed here, and not their graph.
        let old = self.bodies.poses.values.detach().set_require_grad(false);
        let launch = Launch::like(OP, &old);
        self.bodies.poses.values =
            replace_rows(&launch, old.into(), all.values.into(), Arg::default()).tensor();
        self.built(OP, Arg::default())
    }

    /// [`with_poses`](Self::with_poses) in the `active` worlds alone. `active` has shape `[B]`, or `[1]` for all.
    ///
    /// Gradients go to the new poses in the active worlds and to the old ones in the others.
    ///
    /// ```
    /// # use burn::prelude::*;
    /// # use burn_geometry::Poses;
    /// # use burn_geometry::bvh::{Geometries, Kind, SegmentBvh};
    /// # use burn_geometry::scene::{Bodies, Scene};
    /// # let device = Device::flex();
    /// # let dot = SegmentBvh::new(&Geometries::new(Tensor::zeros([1, 1, 2], &device), Kind::Points));
    /// let at = |place: f64| Poses::at(Tensor::full([2, 1, 2], place, &device));
    /// let scene = Scene::new(&dot, &Bodies::new(Tensor::zeros([2, 1], &device), at(0.0)));
    /// let scene = scene.update_poses(&at(5.0), Tensor::<1, Int>::from_ints([0, 1], &device));
    /// let positions = scene.bodies().poses().positions();
    /// assert_eq!(positions.into_data(), TensorData::from([[[0.0f32, 0.0]], [[5.0, 5.0]]]));
    /// ```
    #[must_use]
    #[track_caller]
    pub fn update_poses<K: Mask>(mut self, poses: &Poses, active: Tensor<1, K>) -> Self {
        const OP: &str = "Scene::update_poses";
        let (launch, all, active) =
            (self.launch(OP), self.completed(OP, poses), active_rows(OP, active, self.len()));
        let old = self.bodies.poses.values.into();
        self.bodies.poses.values =
            replace_rows(&launch, old, all.values.into(), active.clone()).tensor();
        self.built(OP, active)
    }

    /// The same for the shapes, poses and scales of all bodies, as when some worlds start anew.
    #[must_use]
    #[track_caller]
    pub fn update<K: Mask>(mut self, bodies: &Bodies, active: Tensor<1, K>) -> Self {
        const OP: &str = "Scene::update";
        check::shape(OP, "bodies", &bodies.poses.dims(), &self.bodies.poses.dims());
        self.check_poses(OP, "bodies", &bodies.poses);
        let (launch, active) = (self.launch(OP), active_rows(OP, active, self.len()));
        let (old, new) = (self.bodies, bodies.clone());
        let write = |old: Arg, new: Arg| replace_rows(&launch, old, new, active.clone());
        self.bodies = Bodies {
            shapes: write(old.shapes.into(), new.shapes.into()).tensor(),
            poses: Poses {
                values: write(old.poses.values.into(), new.poses.values.into()).tensor(),
            },
            scales: write(old.scales.into(), new.scales.into()).tensor(),
        };
        self.built(OP, active)
    }

    /// The same scene, whose poses and scales pass no gradient on to those that they came from.
    #[must_use]
    pub fn detach(mut self) -> Self {
        self.bodies.poses.values = self.bodies.poses.values.detach();
        self.bodies.scales = self.bodies.scales.detach();
        self
    }

    /// The bodies, as they are now.
    pub fn bodies(&self) -> &Bodies {
        &self.bodies
    }

    /// The poses of a range of bodies in every world, as queries that each ignore their own body.
    #[track_caller]
    pub fn viewpoints(&self, bodies: Range<usize>) -> Viewpoints {
        let all = self.bodies.poses.dims()[1];
        require!(
            "Scene::viewpoints",
            "bodies",
            bodies.start <= bodies.end && bodies.end <= all,
            "lie within 0..{all}",
            bodies
        );
        let poses = self.bodies.poses.narrow(bodies.start, bodies.len());
        Viewpoints { first_own: Some(bodies.start), ..(&poses).into() }
    }

    /// `B`, the number of worlds.
    pub fn len(&self) -> usize {
        self.bodies.poses.dims()[0]
    }

    /// Whether there are no worlds.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// `D`, which is 2 or 3.
    pub fn dimensions(&self) -> usize {
        self.shapes.dimensions()
    }

    #[track_caller]
    fn check_poses(&self, op: &str, argument: &str, poses: &Poses) {
        let (expected, got) = (self.dimensions(), poses.dimensions());
        require!(op, argument, got == expected, "have the shapes' {expected} dimensions", got);
        check::same_dtype(op, argument, poses.values.dtype(), self.shapes.dtype());
        check::same_device(op, argument, &poses.values.device(), &self.shapes.device());
    }

    /// The poses of the first bodies, followed by those that the others have.
    #[track_caller]
    fn completed(&self, op: &'static str, poses: &Poses) -> Poses {
        self.check_poses(op, "poses", poses);
        let ([worlds, all], got @ [rows, given]) = (self.bodies.poses.dims(), poses.dims());
        require!(
            op,
            "poses",
            rows == worlds && given <= all,
            "have {worlds} rows of at most {all}",
            got
        );
        let runs = [
            Run(poses.values().into(), 0, given),
            Run(self.bodies.poses.values().into(), given, all - given),
        ];
        let runs = runs.into_iter().take(if given == all { 1 } else { 2 });
        Poses { values: splice(&self.launch(op), self.bodies.poses.values.dims(), 1, runs) }
    }

    fn shape(&self, first_own: Option<usize>) -> SceneShape {
        let [geometries, longest] = self.bodies.poses.dims();
        let layout = body_layout(self.dimensions());
        let bodies = ForestShape {
            layout,
            geometries,
            slots: geometries * longest,
            longest,
            brute_force: 0,
        };
        SceneShape {
            shapes: self.shapes.forest,
            is_joined: self.shapes.is_joined,
            bodies,
            first_own,
        }
    }

    #[track_caller]
    fn built(self, op: &'static str, active: Arg) -> Self {
        let (launch, scene, bodies) = (self.launch(op), self.shape(None), &self.bodies);
        let [shape_labels, shape_reals, _] = self.shapes.buffers.clone();
        let (shapes, poses, scales) =
            (bodies.shapes().into(), bodies.poses.values().into(), bodies.scales().into());
        let (labels, reals) = self.forest.rewritten(&launch, scene.bodies);
        let BuildOutputs { labels, reals } = launch.run(
            Build { scene },
            BuildInputs { shape_labels, shape_reals, shapes, poses, scales, active },
            BuildOutputs { labels, reals },
        );
        Self { forest: Forest { labels, reals }, ..self }
    }

    pub(super) fn launch(&self, op: &'static str) -> Launch {
        Launch::like(op, &self.bodies.poses.values)
    }

    /// What a kernel takes for some queries, whose last axis the caller has checked.
    #[track_caller]
    pub(super) fn asked(
        &self,
        op: &str,
        argument: &str,
        viewpoints: Viewpoints,
        aims: Arg,
    ) -> (SceneShape, QueryInputs<Arg>) {
        let Viewpoints { queries, ignored, first_own, .. } = viewpoints;
        check::same_dtype(op, argument, queries.values.dtype(), self.shapes.dtype());
        queries.check_maps(op, argument, self.len());
        let [shape_labels, shape_reals, vertices] = self.shapes.buffers.clone();
        let inputs = QueryInputs {
            shape_labels,
            shape_reals,
            body_labels: self.forest.labels.clone(),
            body_reals: self.forest.reals.clone(),
            vertices,
            poses: self.bodies.poses.values().into(),
            scales: self.bodies.scales().into(),
            starts: queries.values.into(),
            aims,
            index: queries.index.into(),
            ignored: ignored.into(),
        };
        (self.shape(first_own), inputs)
    }
}
