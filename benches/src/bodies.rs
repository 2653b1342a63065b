use burn::prelude::*;
use burn_geometry::Poses;
use burn_geometry::contact::{self, Colliders};
use burn_geometry::mesh::Meshes;
use burn_geometry::scene::{self, Bodies, Scene, Shapes};
use burn_geometry::sensor::Camera;

use crate::Workload;
use crate::data::{Inputs, output};

/// The peer reads the poses as they are, so placing the bodies is part of our time.
pub fn depth(inputs: &Inputs) -> Workload {
    let mesh = |prefix| {
        let (vertices, faces) = (format!("{prefix}vertices"), format!("{prefix}faces"));
        Meshes::new(inputs.tensor(&vertices), inputs.tensor(&faces)).download()
    };
    let shapes = Shapes::upload(&["", "ground_"].map(mesh).concat(), &inputs.device);
    let poses = Poses::xyzw(inputs.tensor("positions"), inputs.tensor("turns"));
    let (count, ground) =
        (poses.dims()[1] as i64, Poses::at(Tensor::zeros([1, 1, 3], &inputs.device)));
    let kinds = Tensor::<1, Int>::arange(0..count + 1, &inputs.device) / count;
    let bodies = Bodies::new(kinds.unsqueeze(), poses.cat(&ground));
    let eyes = Poses::xyzw(inputs.tensor("eyes"), inputs.tensor("eye_turns"));
    let camera = Camera::spanning([64, 64], std::f64::consts::FRAC_PI_2, &inputs.device);
    let camera = camera.looking_along_x().reading_range().with_limits(0.0, 30.0).with_miss(30.0);
    Workload::alone(move || {
        let image =
            scene::depth(&Scene::new(&shapes, &bodies), &eyes, &camera, &Default::default());
        vec![output("distance", image.distances)]
    })
}

pub fn iou(inputs: &Inputs) -> Workload {
    let boxes = Colliders::rectangles(inputs.tensor("boxes"));
    Workload::alone(move || {
        vec![output("iou", contact::iou_all_pairs(&boxes, &boxes, &Default::default()).iou)]
    })
}
