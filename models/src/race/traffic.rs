//! How the cars of a circuit see and touch each other.

use burn::prelude::*;
use burn_geometry::Poses;
use burn_geometry::bvh::{Geometries, Kind, SegmentBvh};
use burn_geometry::contact::{self, Colliders, SeparationOptions};
use burn_geometry::scene::{self, Bodies, Scene};
use burn_geometry::sensor::Lidar;

use super::car::lane;
use super::{Cars, Simulation};

/// A car's length and width, in wheelbases. Its middle lies between the axles.
const BODY: [f64; 2] = [1.6, 0.7];

#[derive(Debug)]
pub(super) struct Traffic {
    outline: SegmentBvh,
    lidar: Lidar,
    /// `[1, 1]`: the body's pose on the rear axle, and its sizes.
    middle: Poses,
    sizes: Tensor<3>,
    /// `[1, K, K]`: 0 for a car with itself, and else 1.
    others: Tensor<3>,
}

impl Traffic {
    pub fn new(car: &Simulation, count: usize, angles: Tensor<1>) -> Self {
        let (device, sizes @ [length, width]) =
            (angles.device(), BODY.map(|size| size * car.wheelbase));
        let corners = [[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]]
            .map(|[x, y]| [car.wheelbase / 2.0 + x * length, y * width]);
        let count = if car.cars_touch { count } else { 1 };
        Self {
            outline: SegmentBvh::new(&Geometries::new(
                Tensor::from_data([corners], &device),
                Kind::Ring,
            )),
            lidar: Lidar::fan(angles).with_limits(0.0, car.range()),
            middle: Poses::at(Tensor::from_data([[[car.wheelbase / 2.0, 0.0]]], &device)),
            sizes: Tensor::from_data([[sizes]], &device),
            others: 1.0 - Tensor::<2>::eye(count, &device).unsqueeze::<3>(),
        }
    }

    /// `[T, K, beams]`: the ranges to other cars.
    pub fn ranges(&self, poses: Tensor<3>) -> Tensor<3> {
        let (count, shapes) = (poses.dims()[1], Tensor::zeros([1, 1], &poses.device()));
        let scene = Scene::new(&self.outline, &Bodies::new(shapes, Poses::planar(poses)));
        scene::lidar(&scene, scene.viewpoints(0..count), &self.lidar, &Default::default()).distances
    }

    /// The cars after each pair that overlaps has parted halfway each, and how deep each was in others.
    pub fn part(&self, cars: Cars, car: &Simulation) -> (Cars, Tensor<2>) {
        let boxes = Colliders::boxes(
            &Poses::planar(cars.poses()).compose(&self.middle),
            self.sizes.clone(),
        );
        let found = contact::separation_all_pairs(
            &boxes,
            &boxes,
            &SeparationOptions::default().with_points(false),
        );
        let (depths, normals) = (
            (-found.distances).clamp_min(0.0) * self.others.clone(),
            found.normals.expect("they are on by default"),
        );
        let push =
            (normals.clone() * depths.clone().unsqueeze_dim(3)).sum_dim(2).squeeze_dim::<3>(2)
                * -0.5;

        let ahead =
            Tensor::stack::<3>(vec![cars.heading.clone().cos(), cars.heading.clone().sin()], 2);
        let velocity = ahead.clone() * cars.speed.clone().unsqueeze_dim(2);
        let along_normals =
            |vectors: Tensor<4>| (vectors * normals.clone()).sum_dim(3).squeeze_dim::<3>(3);
        let closing =
            along_normals(velocity.clone().unsqueeze_dim(2) - velocity.unsqueeze_dim::<4>(1));
        let closing = closing.clamp_min(0.0).mask_fill(depths.clone().lower_equal_elem(0.0), 0.0);
        let loss =
            (closing * along_normals(ahead.unsqueeze_dim(2))).sum_dim(2).squeeze_dim::<2>(2) / 2.0;
        let speed = (cars.speed - loss).clamp(car.lowest_speed, car.top_speed);
        (
            Cars { x: cars.x + lane(&push, 0), y: cars.y + lane(&push, 1), speed, ..cars },
            depths.sum_dim(2).squeeze_dim(2),
        )
    }
}
