use burn::prelude::*;
use burn_geometry::bvh::{self, Geometries, Kind, SegmentBvh};

use crate::Workload;
use crate::data::{Inputs, output};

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
    Workload { ours: Box::new(ours), stock: Some(Box::new(stock)) }
}
