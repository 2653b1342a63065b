//! A whole training step, captured once and replayed.

use std::cell::RefCell;

use burn::prelude::*;
use burn_geometry::bvh::{self, Pairs, SegmentBvh};
use burn_geometry::curve::{self, Curves, ReferencePaths, Resampled};
use burn_geometry::sdf::{self, GridLayout, Region, SdfGrid};
use burn_geometry::{flag, ndimage, with_deterministic_gradients};

use crate::support::*;

const SAMPLES: usize = 24;

/// Loops that descend a loss, and what is rebuilt from those that are still long.
struct State {
    loops: Resampled,
    bvh: SegmentBvh,
    grid: SdfGrid,
}

struct Scene {
    layout: GridLayout,
    corner: Tensor<2>,
    widths: Tensor<2>,
    angles: Tensor<1>,
    pairs: Pairs,
}

impl Scene {
    fn new() -> (Self, State) {
        let mut random = Random::new(40);
        let stars = [2.0, 6.0, 9.0].map(|radius| random.star(SAMPLES, [0.0; 2], radius)).concat();
        let loops = curve::arc_resample(
            &Curves::closed(floats(stars.as_flattened(), [3, SAMPLES, 2]).inner()),
            SAMPLES,
            &Default::default(),
        );
        let corner = floats(&[-10.0; 6], [3, 2]).inner();
        let layout = GridLayout::new([21, 21], corner.clone(), corner.ones_like());
        let pairs = Pairs::new(ints(&[0, 1, 2]).inner(), ints(&[2, 0, 1]).inner());
        let scene = Self {
            layout,
            corner,
            pairs,
            angles: floats(&[0.5, 2.0], [2]).inner(),
            widths: random.tensor([3, SAMPLES], 1.0, 2.0).inner(),
        };
        let bvh = SegmentBvh::new(&(&loops.curves()).into());
        let grid = sdf::bake(&Region::roads(&loops.curves(), scene.widths.clone()), &scene.layout);
        (scene, State { loops, bvh, grid })
    }

    fn step(&self, state: State) -> State {
        let active = state.loops.lengths.clone().greater_elem(20.0);
        let moved = {
            let points = state.loops.points.clone().autodiff().require_grad();
            let loss = with_deterministic_gradients(|| {
                let resampled =
                    curve::arc_resample(&Curves::closed(points.clone()), 40, &Default::default());
                let shrunk = resampled.points.clone() * 0.9;
                let distances =
                    bvh::nearest(&state.bvh, shrunk.clone(), &Default::default()).distances;
                let poses = Tensor::cat(vec![shrunk.clone(), shrunk.clone().narrow(2, 0, 1)], 2);
                let ranges =
                    bvh::lidar(&state.bvh, poses, self.angles.clone(), &Default::default())
                        .distances
                        .clamp_max(5.0);
                let paths = ReferencePaths::new(&resampled.curves());
                let place = curve::project(&paths, shrunk.clone(), &Default::default());
                let near = curve::project_near(
                    &paths,
                    shrunk.clone() * 0.9,
                    place.arc_lengths.clone(),
                    3.0,
                    &Default::default(),
                );
                let back =
                    curve::unproject(&paths, near.arc_lengths, near.offsets, &Default::default());
                let moving = SegmentBvh::new(&(&Curves::closed(shrunk.clone() + 30.0)).into());
                let gaps = bvh::distance(&state.bvh, &moving, &self.pairs, &Default::default())
                    .update(&moving, &state.bvh, &self.pairs, active.clone())
                    .distances;
                let occupied = state.grid.values::<4>().lower_elem(0.0);
                let clearance = sdf::distance_transform(
                    occupied,
                    self.corner.clone(),
                    self.corner.ones_like(),
                    &Default::default(),
                );
                let clear = sdf::sample(&clearance, back, &Default::default());
                let picture =
                    ndimage::zoom(state.grid.values::<4>().autodiff(), 1.5, &Default::default());
                let seen = ndimage::map_coordinates(
                    picture,
                    shrunk.clone().transpose() + 15.0,
                    &Default::default(),
                );
                let queries =
                    (seen.sum() + clear.sum() + ranges.sum() + place.offsets.sum() + gaps.sum())
                        * 0.01;
                let bending =
                    curve::frames(&resampled.curves(), &Default::default()).curvatures.square();
                sdf::sample(&state.grid, shrunk, &Default::default()).sum() * 0.1
                    + (distances + bending).sum() * 0.1
                    + resampled.lengths.sum()
                    + queries
            });
            let moved = points.clone().inner() - points.grad(&loss.backward()).unwrap() * 0.1;
            Curves::closed(moved)
        };
        let loops = state.loops.update(&moved, active.clone());
        let bvh = state.bvh.update(&(&moved).into(), active.clone());
        let grid = state.grid.update(
            &Region::roads(&moved, self.widths.clone()),
            &self.layout,
            flag::any_set(active),
        );
        State { loops, bvh, grid }
    }
}

fn snapshot(state: &State) -> [Vec<u64>; 2] {
    [bits(&state.loops.points), bits(&state.grid.values::<4>())]
}

#[test]
fn replays_equal_eager_steps() {
    const REPLAYS: usize = 6;
    if !is_alone("capture::replays_equal_eager_steps") {
        return;
    }
    let device = device().without_autodiff();
    let (scene, state) = Scene::new();
    let state = RefCell::new(Some(state));
    let step = || {
        state.replace(Some(scene.step(state.take().unwrap())));
        device.flush().unwrap();
    };
    // The first step gives the state memory of its own.
    step();
    let mut graph = burn::tensor::capture(&device, step);
    assert!(
        graph.is_hardware() || device_name() != "cuda",
        "CUDA fell back to rerunning the closure"
    );
    let captured = snapshot(state.borrow().as_ref().unwrap());
    for _ in 0..REPLAYS {
        // SAFETY: `state` and `scene` hold every tensor that the step uses, on this thread alone.
        unsafe { graph.replay() };
    }
    let replayed = snapshot(state.borrow().as_ref().unwrap());
    assert_ne!(replayed, captured, "the replays changed nothing");
    assert!(replayed[0].iter().all(|&bits| f64::from_bits(bits).is_finite()));

    // Backends differ in how many steps capturing takes, so the eager run first catches up.
    let (scene, mut eager) = Scene::new();
    let mut steps = 0;
    while snapshot(&eager) != captured {
        assert!(steps < 5, "eager steps never reach the captured state");
        (eager, steps) = (scene.step(eager), steps + 1);
    }
    assert_eq!(snapshot(&(0..REPLAYS).fold(eager, |state, _| scene.step(state))), replayed);
}
