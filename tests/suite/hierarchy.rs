//! Hierarchies over segments that move, coincide, or lie far from each other or from the origin.

use burn::prelude::*;
use burn::tensor::DType;
use burn_geometry::bvh::{self, Geometries, Kind, NearestOptions, Part, SegmentBvh};

use crate::support::*;

fn answers(tree: &SegmentBvh, points: &Tensor<3>) -> [Vec<u64>; 4] {
    let found = bvh::nearest(tree, points.clone(), &NearestOptions::default().with_signed(true));
    let directions = points.clone() - points.clone().roll_dim(1, 1);
    let hits = bvh::ray_cast(tree, points.clone(), directions, &Default::default());
    [bits(&found.distances), bits(&found.segments), bits(&hits.distances), bits(&hits.segments)]
}

fn assert_like_brute_force(set: &Geometries, points: &Tensor<3>) {
    let tree = SegmentBvh::new(set);
    assert_eq!(
        answers(&tree, points),
        answers(&tree.clone().with_brute_force_up_to(usize::MAX), points)
    );
}

#[test]
fn a_refit_gives_what_a_build_does() {
    let mut random = Random::new(1);
    let [old, new] = [(); 2].map(|()| random.tensor([700, 2], -1.0, 1.0).require_grad());
    let parts = [[Part::new(Kind::Ring, 500)], [Part::new(Kind::Points, 200)]];
    let refitted = SegmentBvh::new(&Geometries::ragged(old.clone(), &parts)).refit(new.clone());
    let (built, points) = (
        SegmentBvh::new(&Geometries::ragged(new.clone(), &parts)),
        random.tensor([2, 50, 2], -1.0, 1.0),
    );
    assert_eq!(answers(&refitted, &points), answers(&built, &points));
    let backward =
        |tree| bvh::nearest(tree, points.clone(), &Default::default()).distances.sum().backward();
    let (gradients, expected) = (backward(&refitted), backward(&built));
    assert_values(&new.grad(&gradients).unwrap(), &read(&new.grad(&expected).unwrap()), 1e-5);
    assert!(old.grad(&gradients).is_none());
}

#[test]
fn large_and_small_geometries_of_one_set_keep_every_shape() {
    let (mut random, sizes) = (Random::new(5), [9000, 3, 2049, 5001]);
    let total = sizes.iter().sum();
    let vertices = random.tensor([total, 2], -1.0, 1.0);
    let set =
        Geometries::ragged(vertices.clone(), &sizes.map(|size| [Part::new(Kind::Points, size)]));
    let queries = vertices.unsqueeze::<3>().expand([sizes.len(), total, 2]);
    let found = read(&bvh::nearest(&SegmentBvh::new(&set), queries, &Default::default()).segments);
    let mut first = 0;
    for (row, size) in sizes.into_iter().enumerate() {
        assert!(
            found[row * total + first..]
                .iter()
                .copied()
                .take(size)
                .eq((0..size).map(|own| own as f64))
        );
        first += size;
    }
}

#[test]
fn an_outlier_changes_no_other_answer() {
    let mut random = Random::new(2);
    let mut star = random.star(3000, [0.0; 2], 1.0);
    star[1234] = [1e9, -3e8];
    assert_like_brute_force(
        &Geometries::new(row(&star), Kind::Ring),
        &random.tensor([1, 200, 2], -1.0, 1.0),
    );
}

#[test]
fn a_small_ring_may_lie_far_from_the_origin_in_f64() {
    if has_dtype(DType::F64, "a ring far from the origin") {
        let mut random = Random::new(3);
        let far = |points: Tensor<3>| points.cast(DType::F64) + 1e9;
        let ring = Geometries::new(far(row(&random.star(3000, [0.0; 2], 1.0))), Kind::Ring);
        assert_like_brute_force(&ring, &far(random.tensor([1, 200, 2], -1.0, 1.0)));
    }
}

#[test]
fn coincident_segments_count_each_and_tie_to_the_lowest() {
    let (square, points) = (
        [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]],
        Random::new(4).tensor([1, 60, 2], -0.5, 1.5),
    );
    let once = answers(&SegmentBvh::new(&Geometries::new(row(&square), Kind::Ring)), &points);
    let copies = |count: usize| Geometries::new(row(&square.repeat(count)), Kind::Ring);
    assert_eq!(answers(&SegmentBvh::new(&copies(301)), &points), once);
    assert_like_brute_force(&copies(300), &points);
}
