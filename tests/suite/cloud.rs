//! Clouds, against trying every point.

use burn::prelude::*;
use burn_geometry::cloud::{self, ChamferOptions, CloudBvh, Clouds, Direction, GatherOptions};
use burn_geometry::{Padding, mesh};

use crate::support::finite_differences::{check_gradients, flat};
use crate::support::solid::{Solid, Vector, cloud as spatial, length, minus, triples};
use crate::support::*;

/// All points by their distance, and then their number.
fn ranked(points: &[Vector], query: Vector) -> Vec<(f64, f64)> {
    let mut all: Vec<_> = points
        .iter()
        .zip(0..)
        .map(|(&point, n)| (length(minus(point, query)), f64::from(n)))
        .collect();
    all.sort_by(|a, b| a.0.total_cmp(&b.0));
    all
}

/// Whole coordinates make many ties and copies, and there are enough queries to be put in order.
#[test]
fn neighbours_come_by_distance_and_then_by_number() {
    let mut random = Random::new(170);
    let mut lattice = |len: usize| {
        triples(&random.numbers(3 * len, -6.0, 6.0).iter().map(|x| x.round()).collect::<Vec<_>>())
    };
    let (points, queries) = (lattice(3000), lattice(70_000));
    let bvh = CloudBvh::new(&Clouds::new(spatial(&points)));
    for (k, count) in [(5, queries.len()), (128, 20)] {
        let found = cloud::knn(&bvh, spatial(&queries[..count]), k, &Default::default());
        let (distances, indices) = (read(&found.distances), read(&found.indices));
        for query in (0..count).step_by(count / 20) {
            let (lengths, numbers): (Vec<_>, Vec<_>) =
                ranked(&points, queries[query])[..k].iter().copied().unzip();
            assert_close(&distances[query * k..][..k], &lengths, 1e-6);
            assert_eq!(indices[query * k..][..k], numbers);
        }
    }
    assert_panics("`k` must not exceed 128, got 2050", || {
        cloud::knn(&bvh, spatial(&queries[..1]), 2050, &Default::default())
    });
}

/// Such queries are taken in the order of the tree. Those in the padding are answered too.
#[test]
fn a_cloud_may_be_asked_about_its_own_points() {
    let (room, counts) = (2500, [2500, 1203, 3]);
    let numbers = Random::new(174).numbers(3 * room * counts.len(), -9.0, 9.0);
    let numbers: Vec<f64> = numbers.iter().map(|x| x.round()).collect();
    let clouds = Clouds::new(floats(&numbers, [3, room, 3])).with_counts(ints(&counts));
    let found = cloud::knn(&CloudBvh::new(&clouds), clouds.points(), 12, &Default::default());
    let (points, indices) = (triples(&numbers), read(&found.indices));
    let copies = floats(&numbers, [3, room, 3]);
    let apart = cloud::knn(&CloudBvh::new(&clouds), copies, 12, &Default::default());
    assert_values(&apart.indices, &indices, 0.0);
    for query in (0..points.len()).step_by(97) {
        let own = &points[query / room * room..][..counts[query / room] as usize];
        let nearest = ranked(own, points[query]).into_iter().map(|(_, number)| number);
        let expected: Vec<f64> = nearest.chain([-1.0; 12]).take(12).collect();
        assert_eq!(indices[query * 12..][..12], expected);
    }
}

/// Seen from its centre, every part of a shell may hold a neighbour. The padding lies at the centre.
#[test]
fn any_number_of_neighbours_is_found_in_a_padded_shell() {
    let mut random = Random::new(173);
    let directions = triples(&random.numbers(3 * 2001, -1.0, 1.0));
    let radii = random.numbers(directions.len(), 1.0, 1.1);
    let on_shell = |(&way, radius): (&Vector, f64)| way.map(|x| x * radius / length(way));
    let shell: Vec<Vector> = directions.iter().zip(radii).map(on_shell).collect();
    let padded = spatial(&[&shell[..], &[[0.0; 3]; 50]].concat());
    let bvh = CloudBvh::new(&Clouds::new(padded).with_counts(ints(&[2001])));
    let queries = [[0.0; 3], [0.01, 0.0, -0.02], shell[7]];
    for k in [1, 6, 16, 36] {
        let found = cloud::knn(&bvh, spatial(&queries), k, &Default::default());
        let expected = queries.iter().flat_map(|&query| ranked(&shell, query).into_iter().take(k));
        let (lengths, numbers): (Vec<_>, Vec<_>) = expected.unzip();
        assert_values(&found.distances, &lengths, 1e-6);
        assert_values(&found.indices, &numbers, 0.0);
    }
}

#[test]
fn a_point_or_a_face_at_the_largest_distance_is_found() {
    let origin = spatial(&[[0.0; 3]]);
    for reach in [0.1, 0.3, 0.8, 2.7] {
        let dot = Solid::new(&[[reach, 0.0, 0.0]], &[[0; 3]]);
        let bvh = CloudBvh::new(&Clouds::new(spatial(&dot.vertices)));
        let found = cloud::knn(
            &bvh,
            origin.clone(),
            5,
            &cloud::KnnOptions::default().with_max_distance(reach),
        );
        assert_values(&found.distances, &[reach, INF, INF, INF, INF], 1e-6);
        let options = mesh::NearestOptions::default().with_max_distance(reach);
        assert_values(
            &mesh::nearest(&dot.bvh(), origin.clone(), &options).distances,
            &[reach],
            1e-6,
        );
    }
}

/// Trying all copies would take 10¹⁰ steps.
#[test]
fn a_collapsed_cloud_gives_its_first_points() {
    let dots = Tensor::<3>::ones([1, 100_000, 3], &device());
    let found =
        cloud::knn(&CloudBvh::new(&Clouds::new(dots.clone())), dots * 2.0, 5, &Default::default());
    assert_values(&found.indices, &[0.0, 1.0, 2.0, 3.0, 4.0].repeat(100_000), 0.0);
}

/// The same, where the copies are one unit of rounding farther than the neighbours.
#[test]
fn a_crowd_that_nearly_ties_is_passed_over() {
    let mut points = vec![[1.0 + f64::from(f32::EPSILON), 0.0, 0.0]; 100_000];
    points.extend([[1.0, 0.0, 0.0]; 5]);
    let (bvh, queries) =
        (CloudBvh::new(&Clouds::new(spatial(&points))), Tensor::zeros([1, 20_000, 3], &device()));
    let nearest: Vec<f64> = (100_000..100_005).map(f64::from).collect();
    let found = cloud::knn(&bvh, queries, 5, &Default::default());
    assert_values(&found.indices, &nearest.repeat(20_000), 0.0);
}

#[test]
fn an_empty_or_improper_cloud_never_matches() {
    let pair = [0.0, 0.0, 0.0, 1.0, 0.0, 0.0];
    let points =
        floats(&[pair, pair, [0.0, 2.0, 0.0, NAN, 0.0, 0.0]].concat(), [3, 2, 3]).require_grad();
    let (left, right) = (
        Clouds::new(points.clone()).with_counts(ints(&[9, 0, 2])),
        Clouds::new(spatial(&[[0.0, 2.0, 0.0]])),
    );
    for (direction, loss) in
        [(Direction::Both, 8.5), (Direction::LeftToRight, 4.5), (Direction::RightToLeft, 4.0)]
    {
        let losses =
            cloud::chamfer(&left, &right, &ChamferOptions::default().with_direction(direction));
        assert_values(&losses, &[loss, INF, NAN], 1e-6);
        assert_close(&gradient(losses.sum(), &points)[6..], &[0.0; 12], 0.0);
    }
    let all = cloud::chamfer_all_pairs(&left, &left, &Default::default());
    assert_values(&all, &[0.0, INF, NAN, INF, INF, NAN, NAN, NAN, NAN], 0.0);
    assert_values(&cloud::farthest(&left, 3), &[&[0.0, 1.0][..], &[-1.0; 7]].concat(), 0.0);
}

/// So many that an item takes several points.
#[test]
fn all_pairs_are_the_matched_pairs() {
    let mut random = Random::new(171);
    let [left, right] =
        [[3, 4100, 2], [700, 2, 2]].map(|shape| Clouds::new(random.tensor(shape, -1.0, 1.0)));
    let all = cloud::chamfer_all_pairs(&left, &right, &Default::default());
    let matched =
        cloud::chamfer(&Clouds::new(left.points().narrow(0, 2, 1)), &right, &Default::default());
    assert_values(&all.narrow(0, 2, 1), &read(&matched), 1e-5);
}

#[test]
fn no_point_is_sampled_twice() {
    let line = spatial(&[0.0, 0.0, 3.0, 1.0].map(|x| [x, 0.0, 0.0]));
    assert_values(&cloud::farthest(&Clouds::new(line), 5), &[0.0, 2.0, 3.0, 1.0, -1.0], 0.0);
}

#[test]
fn gathering_pads_floats_and_labels() {
    let (indices, zeros) = (
        ints(&[1, -1, 2, 0]).reshape([2, 2]),
        GatherOptions::default().with_padding(Padding::Zero),
    );
    let (values, labels) = (floats(&[7.0, 9.0], [1, 2, 1]), ints(&[7, 9]).reshape([1, 2, 1]));
    assert_values(
        &cloud::gather(values.clone(), indices.clone(), &Default::default()),
        &[9.0, NAN, NAN, 7.0],
        0.0,
    );
    assert_values(&cloud::gather(values, indices.clone(), &zeros), &[9.0, 0.0, NAN, 7.0], 0.0);
    assert_values(&cloud::gather(labels, indices, &zeros), &[9.0, 0.0, -1.0, 7.0], 0.0);
}

#[test]
fn gradients() {
    let mut random = Random::new(172);
    check_gradients(&[random.numbers(30, -1.0, 1.0), random.numbers(24, -1.0, 1.0)], |inputs| {
        let counts = Tensor::from_ints([5, 3], &inputs[0].device());
        let [left, right] =
            [0, 1].map(|side| Clouds::new(inputs[side].clone().reshape([2, -1, 3])));
        let left = left.with_counts(counts);
        let found = cloud::knn(&CloudBvh::new(&left), right.points(), 4, &Default::default());
        vec![
            flat(found.distances),
            flat(cloud::gather(left.points(), found.indices, &Default::default())),
            cloud::chamfer(&left, &right, &ChamferOptions::default().with_squared(false)),
            flat(cloud::chamfer_all_pairs(&left, &right, &Default::default())),
        ]
    });
}
