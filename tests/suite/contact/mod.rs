//! Contact, against support functions and sampled overlaps.

mod pitfalls;

use burn::prelude::*;
use burn_geometry::Poses;
use burn_geometry::contact::{self, Colliders, IouOptions};

use crate::support::finite_differences::{check_gradients, flat};
use crate::support::solid::{Vector, dot, length, minus, placed};
use crate::support::*;

/// Boxes from their centres, sizes and rotations, in the plane or in space.
pub fn boxes(values: Tensor<3>) -> Colliders {
    let part = |first, len| values.clone().narrow(2, first, len);
    match values.dims()[2] {
        5 => Colliders::rectangles(values),
        _ => Colliders::boxes(&Poses::xyzw(part(0, 3), part(6, 4)), part(3, 3)),
    }
}

/// With their dimensions.
#[derive(Clone, Copy, Debug)]
enum Kind {
    Box(usize),
    Sphere(usize),
    Capsule(usize),
    Triangle,
}

impl Kind {
    fn dimensions(self) -> usize {
        match self {
            Self::Box(dimensions) | Self::Sphere(dimensions) | Self::Capsule(dimensions) => {
                dimensions
            }
            Self::Triangle => 2,
        }
    }

    /// The numbers of a collider. Whole ones make it touch others, lie flat on them or have no size.
    fn draw(self, random: &mut Random, is_whole: bool) -> Vec<f64> {
        let (places, sizes, turns) = match self {
            Self::Box(d) => (d, d, 3 * d - 5),
            Self::Sphere(d) => (d, 1, 0),
            Self::Capsule(d) => (2 * d, 1, 0),
            Self::Triangle => (6, 0, 0),
        };
        let most = if turns > 0 { 3.0 } else { 0.9 };
        let parts = [
            random.numbers(places, -1.6, 1.6),
            random.numbers(sizes, 0.3, most),
            random.numbers(turns, 0.0, 0.7),
        ];
        let mut numbers: Vec<f64> =
            parts.concat().into_iter().map(|x| if is_whole { x.round() } else { x }).collect();
        if turns == 4 {
            numbers[9] = 1.0;
        }
        numbers
    }

    fn colliders(self, values: &Tensor<1>, count: usize) -> Colliders {
        let values: Tensor<3> = values.clone().reshape([1, count as i32, -1]);
        let part = |first, len| values.clone().narrow(2, first, len);
        match self {
            Self::Box(_) => boxes(values),
            Self::Sphere(d) => Colliders::spheres(part(0, d), part(d, 1).squeeze_dim(2)),
            Self::Capsule(d) => {
                Colliders::capsules(part(0, d), part(d, d), part(2 * d, 1).squeeze_dim(2))
            }
            Self::Triangle => Colliders::polygons(values.reshape([1, count, 3, 2])),
        }
    }

    /// How far a collider reaches along a unit vector.
    fn support(self, numbers: &[f64]) -> impl Fn(Vector) -> f64 {
        let (corners, radius): (Vec<Vector>, f64) = match self {
            Self::Box(d) => {
                let (sin, cos) = (numbers[4] / 2.0).sin_cos();
                let turn = if d == 2 { &[0.0, 0.0, sin, cos] } else { &numbers[6..] };
                let (pose, sizes) =
                    ([&lifted(&numbers[..d]), turn].concat(), lifted(&numbers[d..2 * d]));
                let corner = |n: usize| {
                    placed([0, 1, 2].map(|i| sizes[i] * ((n >> i & 1) as f64 - 0.5)), &pose)
                };
                ((0..8).map(corner).collect(), 0.0)
            }
            Self::Triangle => (numbers.chunks(2).map(lifted).collect(), 0.0),
            _ => (
                numbers.chunks_exact(self.dimensions()).map(lifted).collect(),
                numbers[numbers.len() - 1],
            ),
        };
        move |direction| {
            corners.iter().map(|&corner| dot(corner, direction)).fold(-INF, f64::max) + radius
        }
    }
}

fn lifted(coordinates: &[f64]) -> Vector {
    [0, 1, 2].map(|axis| coordinates.get(axis).copied().unwrap_or(0.0))
}

const PAIRS: [[Kind; 2]; 9] = [
    [Kind::Box(2), Kind::Box(2)],
    [Kind::Triangle, Kind::Box(2)],
    [Kind::Box(3), Kind::Box(3)],
    [Kind::Capsule(2), Kind::Triangle],
    [Kind::Sphere(2), Kind::Capsule(2)],
    [Kind::Box(3), Kind::Capsule(3)],
    [Kind::Sphere(3), Kind::Box(3)],
    [Kind::Capsule(3), Kind::Capsule(3)],
    [Kind::Sphere(3), Kind::Sphere(3)],
];

/// The signed distance is the widest gap along any direction. So a result is right if its normal has
/// that gap, no other direction has more, and its witnesses lie on the colliders.
#[test]
fn no_direction_parts_a_pair_better_than_its_normal() {
    const COUNT: usize = 120;
    let mut random = Random::new(152);
    for kinds in PAIRS {
        let d = kinds[0].dimensions();
        let drawn = kinds
            .map(|kind| (0..COUNT).map(|n| kind.draw(&mut random, n % 2 == 0)).collect::<Vec<_>>());
        let [left, right] = [0, 1].map(|side| {
            let numbers = drawn[side].concat();
            kinds[side].colliders(&floats(&numbers, [numbers.len()]), COUNT)
        });
        let found = contact::separation(&left, &right, &Default::default());
        let vectors = [found.normals, found.left_points, found.right_points]
            .map(|tensor| read(&tensor.unwrap()));
        let nudges: Vec<Vector> = (0..300).map(|_| lifted(&random.numbers(d, -1.0, 1.0))).collect();
        for (pair, distance) in read(&found.distances).into_iter().enumerate() {
            let [normal, on_left, on_right] =
                vectors.each_ref().map(|all| lifted(&all[d * pair..][..d]));
            let [left, right] = [0, 1].map(|side| kinds[side].support(&drawn[side][pair]));
            let gap = |direction: Vector| -left(direction) - right(direction.map(|x| -x));
            let mut errors = [
                gap(normal) - distance,
                length(normal) - 1.0,
                length(minus(minus(on_right, on_left), normal.map(|x| x * distance))),
                0.0,
                0.0,
            ];
            for (nudge, size) in nudges.iter().zip([0.03, 0.3, 30.0].iter().cycle()) {
                let other = minus(normal, nudge.map(|x| x * size));
                let other = other.map(|x| x / length(other));
                let outside =
                    (dot(on_left, other) - left(other)).max(dot(on_right, other) - right(other));
                errors[3] = errors[3].max(gap(other) - distance);
                errors[4] = errors[4].max(outside);
            }
            assert!(
                errors.iter().all(|error| error.abs() < 5e-5),
                "{kinds:?} {:?} {:?}: {errors:?}",
                drawn[0][pair],
                drawn[1][pair]
            );
        }
    }
}

fn inputs(kinds: [Kind; 2], count: usize) -> [Vec<f64>; 2] {
    let mut random = Random::new(153);
    kinds.map(|kind| (0..count).flat_map(|_| kind.draw(&mut random, false)).collect())
}

#[test]
fn gradients_of_separations() {
    for kinds in &PAIRS[1..8] {
        check_gradients(&inputs(*kinds, 3), |inputs| {
            let [left, right] = [0, 1].map(|side| kinds[side].colliders(&inputs[side], 3));
            let found = contact::separation_all_pairs(&left, &right, &Default::default());
            let vectors = [found.normals, found.left_points, found.right_points];
            vectors
                .map(|tensor| flat(tensor.unwrap()))
                .into_iter()
                .chain([flat(found.distances)])
                .collect()
        });
    }
}

#[test]
fn gradients_of_overlaps() {
    for kinds in &PAIRS[1..3] {
        check_gradients(&inputs(*kinds, 4), |inputs| {
            let [left, right] = [0, 1].map(|side| kinds[side].colliders(&inputs[side], 4));
            let found =
                contact::iou_all_pairs(&left, &right, &IouOptions::default().with_sizes(true));
            vec![flat(found.iou), flat(found.sizes.unwrap())]
        });
    }
}

/// Enough pairs for a GPU to sift them in runs.
#[test]
fn all_pairs_are_the_matched_pairs() {
    let (mut random, [lines, columns]) = (Random::new(154), [701, 830]);
    let mut spread = |count| {
        let mut values = read(
            &(random.tensor([count, 5], 0.0, 1.0) * floats(&[30.0, 30.0, 3.0, 3.0, 6.0], [1, 5])),
        );
        values[17] = NAN;
        floats(&values, [1, count, 5])
    };
    let (left, right) = (spread(lines), spread(columns));
    let all = read(
        &contact::iou_all_pairs(&boxes(left.clone()), &boxes(right.clone()), &Default::default())
            .iou,
    );
    for line in [0, 3, 350, lines - 1] {
        let matched = contact::iou(
            &boxes(left.clone().narrow(1, line, 1)),
            &boxes(right.clone()),
            &Default::default(),
        );
        assert_values(&matched.iou, &all[line * columns..][..columns], 1e-6);
    }
    assert!(all.iter().filter(|&&iou| iou > 0.0).count() > 1000);
    assert_eq!(all.iter().filter(|iou| iou.is_nan()).count(), lines + columns - 1);
}
