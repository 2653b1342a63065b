mod gradients;
mod queries;
mod sensors;

use burn::prelude::*;
use burn_geometry::scene::{Bodies, NearestOptions, Scene, Shapes};

use crate::pose::poses;
use crate::support::solid::{Solid, placed};
use crate::support::*;

fn signed() -> NearestOptions {
    NearestOptions::default().with_signed(true)
}

/// A body's shape, pose and scale.
type Body = (i64, [f64; 7], f64);

fn library() -> [Solid; 3] {
    [
        Solid::cube().mapped(|corner| corner.map(|x| x - 0.5)),
        Solid::torus(8, 5),
        Solid::octahedron(1.0),
    ]
}

fn bodies(worlds: &[Vec<Body>]) -> Bodies {
    let (all, shape @ [rows, count]) = (worlds.concat(), [worlds.len(), worlds[0].len()]);
    let shapes = ints(&all.iter().map(|body| body.0).collect::<Vec<_>>()).reshape(shape);
    let poses =
        poses(floats(&all.iter().flat_map(|body| body.1).collect::<Vec<_>>(), [rows, count, 7]));
    Bodies::new(shapes, poses)
        .with_scales(floats(&all.iter().map(|body| body.2).collect::<Vec<_>>(), shape))
}

fn scene_of(worlds: &[Vec<Body>]) -> Scene {
    Scene::new(Shapes::upload(&library().map(|solid| solid.data()), &device()), &bodies(worlds))
}

/// Bodies within `reach` of the origin, of which a quarter are absent.
fn scattered(random: &mut Random, count: usize, reach: f64) -> Vec<Body> {
    let body = |_| {
        (
            random.below(4) as i64 - 1,
            [(); 7].map(|()| random.number(-reach, reach)),
            random.number(0.3, 1.5),
        )
    };
    (0..count).map(body).collect()
}

/// The least `measure` of a world's bodies as meshes, and the body that has it.
fn least(world: &[Body], ignored: i64, measure: impl Fn(&Solid) -> f64) -> [f64; 2] {
    let library = library();
    let present = (0..).zip(world).filter(|(number, body)| body.0 >= 0 && *number != ignored);
    present.fold([INF, -1.0], |best, (number, (shape, pose, scale))| {
        let value = measure(
            &library[*shape as usize].mapped(|corner| placed(corner.map(|x| x * scale), pose)),
        );
        if value < best[0] { [value, number as f64] } else { best }
    })
}

#[track_caller]
fn assert_found<const D: usize>(
    distances: &Tensor<D>,
    bodies: &Tensor<D, Int>,
    expected: &[[f64; 2]],
) {
    assert_values(distances, &expected.iter().map(|found| found[0]).collect::<Vec<_>>(), 1e-4);
    assert_values(bodies, &expected.iter().map(|found| found[1]).collect::<Vec<_>>(), 0.0);
}
