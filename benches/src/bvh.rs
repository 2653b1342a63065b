use burn::prelude::*;
use burn_geometry::bvh::{self, Geometries, Kind, NearestOptions, RayOptions, SegmentBvh};

use crate::Workload;
use crate::data::{Inputs, output, weighted_sum};

/// The queries that brute force takes at once, to bound its memory.
const CHUNK: usize = 1 << 13;

/// The x and y of the start and of the chord of every wall segment, each `[1, S]`.
fn segments(walls: &Tensor<4>) -> [[Tensor<2>; 2]; 2] {
    let chords = walls.clone().roll_dim(-1, 2) - walls.clone();
    [walls, &chords]
        .map(|tensor| [0, 1].map(|axis| tensor.clone().narrow(3, axis, 1).reshape([1, -1])))
}

/// The x and y of a chunk of points, each `[Q, 1]`.
fn columns(points: Tensor<3>) -> [Tensor<2>; 2] {
    [0, 1].map(|axis| points.clone().narrow(2, axis, 1).reshape([-1, 1]))
}

pub fn nearest(inputs: &Inputs) -> Workload {
    let load = || (inputs.tensor::<4, Float>("walls"), inputs.tensor::<3, Float>("points"));
    let (walls, points) = load();
    let ours = move || {
        let bvh = SegmentBvh::new(&Geometries::multipart(walls.clone(), Kind::Loop));
        let found = bvh::nearest(&bvh, points.clone(), &Default::default());
        let nearest = found.points.expect("points are on by default");
        vec![
            output("distance", found.distances),
            output("nearest", nearest),
            output("segment", found.segments),
        ]
    };
    let (walls, points) = load();
    let stock = move || {
        let [[ax, ay], [ex, ey]] = segments(&walls);
        let squared = ex.clone().square() + ey.clone().square();
        let distances = points.clone().split(CHUNK, 1).into_iter().map(columns).map(|[x, y]| {
            let (x, y) = (x - ax.clone(), y - ay.clone());
            let t =
                ((x.clone() * ex.clone() + y.clone() * ey.clone()) / squared.clone()).clamp(0, 1);
            ((x - t.clone() * ex.clone()).square() + (y - t * ey.clone()).square())
                .min_dim(1)
                .sqrt()
        });
        vec![output("distance", Tensor::cat(distances.collect(), 0))]
    };
    Workload::new(Box::new(ours), Some(Box::new(stock)))
}

/// Some 500 points send their gradients to each vertex.
pub fn nearest_train(inputs: &Inputs) -> Workload {
    let (walls, points) = (inputs.tensor::<4, Float>("walls"), inputs.tensor::<3, Float>("points"));
    let weights = inputs.tensor::<2, Float>("weights");
    let ours = move || {
        let walls = walls.clone().autodiff().require_grad();
        let bvh = SegmentBvh::new(&Geometries::multipart(walls.clone(), Kind::Loop));
        let found =
            bvh::nearest(&bvh, points.clone(), &NearestOptions::default().with_points(false));
        let loss = weighted_sum(found.distances, &weights);
        let gradient = walls.grad(&loss.backward()).expect("the walls are tracked");
        vec![output("by_walls", gradient), output("loss", loss)]
    };
    Workload::new(Box::new(ours), None)
}

pub fn rays(inputs: &Inputs) -> Workload {
    let load = || {
        (
            inputs.tensor::<4, Float>("walls"),
            inputs.tensor::<3, Float>("poses"),
            inputs.tensor::<1, Float>("angles"),
        )
    };
    let (walls, poses, angles) = load();
    let ours = move || {
        let bvh = SegmentBvh::new(&Geometries::multipart(walls.clone(), Kind::Loop));
        let hits = bvh::lidar(
            &bvh,
            poses.clone(),
            angles.clone(),
            &RayOptions::default().with_normals(false),
        );
        vec![output("distance", hits.distances), output("segment", hits.segments)]
    };
    let (walls, poses, angles) = load();
    let stock = move || {
        let [[ax, ay], [ex, ey]] = segments(&walls);
        let beams = angles.dims()[0];
        let distances = poses.clone().split(CHUNK / beams, 1).into_iter().map(|poses| {
            let headings =
                (poses.clone().narrow(2, 2, 1) + angles.clone().unsqueeze()).reshape([-1, 1]);
            let (dx, dy) = (headings.clone().cos(), headings.sin());
            let [x, y] = columns(poses).map(|column| column.repeat_dim(1, beams).reshape([-1, 1]));
            let (x, y) = (ax.clone() - x, ay.clone() - y);
            let area = dx.clone() * ey.clone() - dy.clone() * ex.clone();
            let along = (x.clone() * ey.clone() - y.clone() * ex.clone()) / area.clone();
            let misses = ((x * dy - y * dx) / area - 0.5)
                .abs()
                .greater_elem(0.5)
                .bool_or(along.clone().lower_elem(0));
            along.mask_fill(misses, f32::MAX).min_dim(1)
        });
        vec![output("distance", Tensor::cat(distances.collect(), 0))]
    };
    // On the CPU, Burn's brute force takes minutes.
    Workload::new(Box::new(ours), inputs.device.identity().map(|_| Box::new(stock) as _))
}

/// Queries on many small loops, with a given limit for brute force.
pub fn small_rows(inputs: &Inputs) -> Workload {
    let (poses, angles) = (inputs.tensor::<3, Float>("poses"), inputs.tensor::<1, Float>("angles"));
    let points = inputs.tensor::<3, Float>("points");
    let bvh = SegmentBvh::new(&Geometries::new(inputs.tensor("loops"), Kind::Loop));
    let bvh = bvh.with_brute_force_up_to(inputs.numbers("limit")[0] as usize);
    let casts = inputs.numbers("casts")[0] != 0.0;
    let ours = move || match casts {
        true => vec![output(
            "distance",
            bvh::lidar(
                &bvh,
                poses.clone(),
                angles.clone(),
                &RayOptions::default().with_normals(false),
            )
            .distances,
        )],
        false => vec![output(
            "distance",
            bvh::nearest(&bvh, points.clone(), &NearestOptions::default().with_points(false))
                .distances,
        )],
    };
    Workload::new(Box::new(ours), None)
}
