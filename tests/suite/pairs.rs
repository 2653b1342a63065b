use burn::prelude::*;
use burn::tensor::DType;
use burn_geometry::bvh::{self, Geometries, Kind, PairDistances, Pairs, Part, SegmentBvh};

use crate::pitfalls::square;
use crate::support::reference::{self, Point};
use crate::support::*;

fn set(geometries: &[&[(Kind, &[Point])]]) -> (SegmentBvh, Tensor<2>) {
    let vertices: Vec<Point> =
        geometries.iter().flat_map(|parts| parts.iter().flat_map(|part| part.1.to_vec())).collect();
    let parts = |parts: &&[(Kind, &[Point])]| {
        parts.iter().map(|(kind, vertices)| Part::new(*kind, vertices.len())).collect()
    };
    let parts: Vec<Vec<Part>> = geometries.iter().map(parts).collect();
    let vertices = floats(vertices.as_flattened(), [vertices.len(), 2]).require_grad();
    (SegmentBvh::new(&Geometries::ragged(vertices.clone(), &parts)), vertices)
}

fn between(bvh: &SegmentBvh, pairs: &[[i64; 2]]) -> PairDistances {
    let [left, right] =
        [0, 1].map(|side| ints(&pairs.iter().map(|pair| pair[side]).collect::<Vec<_>>()));
    bvh::distance(bvh, bvh, &Pairs::new(left, right), &Default::default())
}

fn everything(found: &PairDistances) -> Vec<f64> {
    let points =
        [&found.left_points, &found.right_points].map(|points| read(points.as_ref().unwrap()));
    [
        read(&found.distances),
        read(&found.left_segments),
        read(&found.right_segments),
        points.concat(),
    ]
    .concat()
}

/// Slivers, bundles of nearly parallel segments and soups, side by side.
fn awkward(random: &mut Random, geometry: usize, shift: f64) -> Vec<Point> {
    let centre = [shift + 3.0 * (geometry % 4) as f64, 3.0 * (geometry / 4) as f64 - shift];
    let segment = |random: &mut Random| {
        let (along, across) = (random.number(-1.4, 1.4), random.number(-1.4, 1.4));
        match geometry % 3 {
            0 => [[along, along + 1e-6 * across], [across, across]],
            1 => [[-1.4, across], [1.4, across + 1e-5 * along]],
            _ => [
                [along, across],
                [along + random.number(-0.3, 0.3), across + random.number(-0.3, 0.3)],
            ],
        }
    };
    (0..1 + random.below(70))
        .flat_map(|_| segment(random))
        .map(|[x, y]| [centre[0] + x, centre[1] + y])
        .collect()
}

#[test]
fn pruning_never_changes_a_result() {
    let mut random = Random::new(50);
    let pairs: Vec<[i64; 2]> = (0..144).map(|pair| [pair / 12, pair % 12]).collect();
    for (dtype, shift, tolerance) in
        [(DType::F32, 0.0, 5e-6), (DType::F32, 1e5, 5e-6), (DType::F64, 3e9, 1e-12)]
    {
        if !has_dtype(dtype, "pruning") {
            continue;
        }
        let soups: Vec<Vec<Point>> =
            (0..12).map(|geometry| awkward(&mut random, geometry, shift)).collect();
        let parts: Vec<_> =
            soups.iter().map(|soup| [Part::new(Kind::Segments, soup.len())]).collect();
        let vertices = floats_as(soups.concat().as_flattened(), [soups.concat().len(), 2], dtype);
        let bvh = SegmentBvh::new(&Geometries::ragged(vertices.clone(), &parts));
        let [pruned, brute] = [0, usize::MAX]
            .map(|limit| between(&bvh.clone().with_brute_force_up_to(limit), &pairs));
        assert_close(&everything(&pruned), &everything(&brute), 0.0);

        let stored = read(&vertices);
        let mut rest = stored.as_chunks::<2>().0;
        let soups: Vec<&[[Point; 2]]> =
            soups.iter().map(|soup| rest.split_off(..soup.len()).unwrap().as_chunks().0).collect();
        let expected = |&[left, right]: &[i64; 2]| {
            let gaps = soups[left as usize].iter().flat_map(|&a| {
                soups[right as usize].iter().map(move |&b| reference::segment_gap(a, b))
            });
            gaps.fold(INF, f64::min)
        };
        assert_values(
            &pruned.distances,
            &pairs.iter().map(expected).collect::<Vec<_>>(),
            tolerance,
        );
    }
}

/// A long geometry on the left makes a GPU search the pair the other way round.
#[test]
fn long_geometries_are_as_far_apart_in_either_order() {
    let mut random = Random::new(52);
    let rings =
        [(2100, 0.0), (1100, 11.0), (40, -11.0)].map(|(len, x)| random.star(len, [x, 0.0], 5.0));
    let (bvh, _) =
        set(&[&[(Kind::Ring, &rings[0])], &[(Kind::Ring, &rings[1])], &[(Kind::Ring, &rings[2])]]);
    let [forth, back] = [[[0, 1], [0, 2]], [[1, 0], [2, 0]]].map(|pairs| between(&bvh, &pairs));
    let segments = rings.each_ref().map(|ring| reference::ring_segments(ring));
    let expected = [1, 2].map(|other| {
        let gaps = |&a| segments[other].iter().map(move |&b| reference::segment_gap(a, b));
        segments[0].iter().flat_map(gaps).fold(INF, f64::min)
    });
    assert_values(&forth.distances, &expected, 5e-6);
    assert_values(&back.distances, &expected, 5e-6);
    assert_eq!(read(&forth.left_segments), read(&back.right_segments));
}

#[test]
fn the_one_near_segment_is_found_in_every_lane_and_ties_go_to_the_lowest() {
    let comb = |near: usize, sign: f64| {
        (0..130).flat_map(move |index| {
            [-1.0, 1.0].map(|x| [x, sign * if index == near { 1.0 } else { 8.0 }])
        })
    };
    let [left, right] = [1.0, -1.0].map(|sign| {
        let combs: Vec<Point> = (0..131).flat_map(|near| comb(near, sign)).collect();
        SegmentBvh::new(&Geometries::new(
            floats(combs.as_flattened(), [131, 260, 2]),
            Kind::Segments,
        ))
    });
    let (forward, backward): (Vec<i64>, Vec<i64>) =
        (0..130).map(|near| (near, 129 - near)).chain([(130, 130)]).unzip();
    let found = bvh::distance(
        &left,
        &right,
        &Pairs::new(ints(&forward), ints(&backward)),
        &Default::default(),
    );
    let segments =
        |combs: &[i64]| combs.iter().map(|near| (2 * (near % 130)) as f64).collect::<Vec<_>>();
    assert_values(&found.distances, &[&[2.0; 130][..], &[16.0]].concat(), 1e-6);
    assert_values(&found.left_segments, &segments(&forward), 0.0);
    assert_values(&found.right_segments, &segments(&backward), 0.0);
}

/// The lines face each other in their middles, and come nearer still at one vertex elsewhere.
#[test]
fn the_nearest_place_of_long_lines_is_found_wherever_it_lies() {
    let line = |sign: f64, spike: usize| {
        (0..2500).map(move |index| {
            let x = (index as f64 - 1250.0) / 128.0;
            [x, if index == spike { -2.0 - x * x / 64.0 } else { sign * (3.0 + x * x / 64.0) }]
        })
    };
    let spikes = [3, 700, 1300, 2490];
    let upper: Vec<Point> = spikes.iter().flat_map(|&spike| line(1.0, spike)).collect();
    let lower: Vec<Point> = line(-1.0, usize::MAX).collect();
    let [left, right] = [&upper, &lower].map(|lines| {
        let vertices = floats(lines.as_flattened(), [lines.len() / 2500, 2500, 2]);
        SegmentBvh::new(&Geometries::new(vertices, Kind::Line))
    });
    let pairs = Pairs::new(ints(&[0, 1, 2, 3]), ints(&[0; 4]));
    let found = bvh::distance(&left, &right, &pairs, &Default::default());
    let expected = [0, 1, 2, 3].map(|row| {
        let tip = upper[row * 2500 + spikes[row]];
        let gaps =
            lower.windows(2).map(|ends| reference::segment_gap([tip, tip], [ends[0], ends[1]]));
        gaps.fold(INF, f64::min)
    });
    assert_values(&found.distances, &expected, 1e-5);
}

#[test]
fn containment_counts_for_any_part_but_not_in_a_hole() {
    let (bvh, _) = set(&[
        &[(Kind::Ring, &square(0.0, 10.0)), (Kind::Ring, &square(4.0, 6.0))],
        &[(Kind::Points, &[[5.0, 5.0]])],
        &[(Kind::Points, &[[3.0, 5.0]])],
        &[(Kind::Line, &[[4.5, 5.0], [5.5, 5.0]])],
        &[(Kind::Ring, &square(0.0, 1.0))],
        &[(Kind::Points, &[[7.0, 0.5]])],
        &[(Kind::Points, &[[9.0, 9.0], [0.5, 0.5]])],
        &[(Kind::Loop, &square(-1.0, 2.0))],
    ]);
    let found = between(&bvh, &[[0, 1], [2, 0], [0, 3], [5, 4], [6, 4], [4, 6], [7, 4]]);
    assert_values(&found.distances, &[1.0, 0.0, 0.5, 6.0, 0.0, 0.0, 1.0], 1e-6);
    assert_values(&found.mask(), &[1.0, 0.0, 1.0, 1.0, 0.0, 0.0, 1.0], 0.0);
}

/// All points lie in the triangle's box, and at most one within the triangle.
#[test]
fn one_contained_piece_is_found_among_many() {
    let scatter = |inside: usize| {
        (0..700).flat_map(move |index| {
            let x = 1.0 + f64::from(index as u32) / 100.0;
            [x, if index == inside { 9.0 - x } else { 11.0 - x }]
        })
    };
    let insiders: Vec<usize> = (0..=700).step_by(25).collect();
    let points: Vec<f64> = insiders.iter().flat_map(|&inside| scatter(inside)).collect();
    let points = Geometries::new(floats(&points, [insiders.len(), 700, 2]), Kind::Points);
    let (triangle, _) = set(&[&[(Kind::Ring, &[[0.0, 0.0], [10.0, 0.0], [0.0, 10.0]])]]);
    let rows: Vec<i64> = (0..insiders.len() as i64).collect();
    let pairs = Pairs::new(ints(&rows), ints(&vec![0; rows.len()]));
    let found = bvh::distance(&SegmentBvh::new(&points), &triangle, &pairs, &Default::default());
    assert_values(&found.distances, &[&[0.0; 28][..], &[0.5f64.sqrt()]].concat(), 1e-5);
}

#[test]
fn parallel_and_zero_length_segments_have_finite_gradients() {
    let lines = [
        [[0.0, 0.0], [2.0, 0.0]],
        [[5.0, 4.0], [8.0, 4.0]],
        [[1.0, 3.0], [1.0, 3.0]],
        [[1.0, 1.0], [3.0, 1.0]],
    ];
    let (bvh, vertices) = set(&[0, 1, 2, 3]
        .map(|line| [(Kind::Line, &lines[line][..])])
        .each_ref()
        .map(|parts| &parts[..]));
    let found = between(&bvh, &[[0, 1], [0, 2], [0, 3]]);
    assert_values(&found.distances, &[5.0, 3.0, 1.0], 1e-6);
    let gradient = gradient(found.distances.sum(), &vertices);
    // The first line is pushed back by each of the three.
    assert_close(
        &[gradient[0] + gradient[2], gradient[1] + gradient[3], gradient.iter().sum()],
        &[-0.6, -2.8, 0.0],
        1e-6,
    );
}

#[test]
fn touching_empty_and_bad_pairs_are_padding_with_no_gradient() {
    let (bvh, vertices) = set(&[
        &[(Kind::Line, &[[0.0, 0.0], [2.0, 2.0]])],
        &[(Kind::Line, &[[0.0, 2.0], [2.0, 0.0]])],
        &[(Kind::Ring, &[])],
        &[(Kind::Points, &[[NAN, 0.0]])],
    ]);
    let found = between(&bvh, &[[0, 1], [0, 2], [2, 2], [3, 0], [0, 4], [-1, 0]]);
    assert_close(
        &everything(&found),
        &[&[0.0, INF, INF, NAN, NAN, NAN][..], &[-1.0; 12], &[NAN; 24]].concat(),
        0.0,
    );
    assert_close(
        &gradient(found.distances.sum() + found.left_points.unwrap().sum(), &vertices),
        &[0.0; 10],
        0.0,
    );
    assert_eq!(between(&bvh, &[]).distances.dims(), [0]);
}

#[test]
fn empty_parts_are_ignored_in_either_order() {
    let (empty, origin) = ((Kind::Line, &[][..]), (Kind::Points, &[[0.0, 0.0]][..]));
    let (bvh, _) = set(&[&[empty, origin], &[origin, empty], &[(Kind::Points, &[[3.0, 4.0]])]]);
    assert_values(&between(&bvh, &[[0, 2], [1, 2]]).distances, &[5.0, 5.0], 1e-6);
}

#[test]
fn more_pairs_than_one_dispatch_axis_holds_and_a_mask_over_them() {
    let count = 65_537;
    let posts = |y: f64| {
        SegmentBvh::new(&Geometries::new(floats(&[0.0, y, 0.0, 2.0 * y], [2, 1, 2]), Kind::Points))
    };
    let pairs = Pairs::new(
        ints(&vec![0; count]),
        ints(&(0..count as i64).map(|pair| pair % 2).collect::<Vec<_>>()),
    );
    let active: Vec<bool> = (0..count).map(|pair| pair % 3 == 1).collect();
    let found = bvh::distance(&posts(0.0), &posts(1.0), &pairs, &Default::default()).update(
        &posts(0.0),
        &posts(4.0),
        &pairs,
        bools(&active),
    );
    let expected: Vec<f64> = (0..count)
        .map(|pair| (1 + pair % 2) as f64 * if active[pair] { 4.0 } else { 1.0 })
        .collect();
    assert_values(&found.distances, &expected, 0.0);
}

#[test]
fn self_intersection_ignores_neighbours_and_repeats() {
    let repeats = [
        [0.0, 0.0],
        [0.0, 0.0],
        [2.0, 0.0],
        [2.0, 0.0],
        [2.0, 0.0],
        [2.0, 2.0],
        [1.0, 2.0],
        [0.0, 2.0],
        [0.0, 0.0],
    ];
    let (bvh, _) = set(&[
        &[(Kind::Ring, &repeats)],
        &[(Kind::Line, &repeats[..8])],
        &[(Kind::Ring, &square(0.0, 9.0)), (Kind::Ring, &square(1.0, 2.0))],
        &[],
        &[(Kind::Line, &repeats)],
        &[(Kind::Line, &[[0.0, 0.0], [2.0, 0.0], [1.0, 0.0]])],
        &[(Kind::Line, &[[0.0, 0.0], [4.0, 0.0], [4.0, 1.0], [2.0, 0.0]])],
        &[(Kind::Ring, &square(0.0, 2.0)), (Kind::Ring, &square(1.0, 3.0))],
        &[(Kind::Line, &[[0.0, 0.0], [NAN, 0.0]])],
    ]);
    assert_values(&bvh::self_intersects(&bvh), &[0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0, 1.0], 0.0);
}

#[test]
fn self_intersection_matches_brute_force() {
    let mut random = Random::new(51);
    let mut loops: Vec<Vec<Point>> = (0..40).map(|_| random.star(60, [0.0; 2], 5.0)).collect();
    for ring in &mut loops {
        let vertex = random.below(60);
        ring[vertex] = ring[vertex].map(|x| random.number(x - 1.0, x + 1.0));
    }
    let crosses = |ring: &Vec<Point>| {
        let segments = reference::ring_segments(ring);
        f64::from((0..60).any(|a| {
            (2..59)
                .any(|ahead| reference::segment_gap(segments[a], segments[(a + ahead) % 60]) == 0.0)
        }))
    };
    let expected: Vec<f64> = loops.iter().map(crosses).collect();
    assert!(expected.contains(&0.0) && expected.contains(&1.0));
    let bvh = SegmentBvh::new(&Geometries::new(
        floats(loops.concat().as_flattened(), [40, 60, 2]),
        Kind::Loop,
    ));
    assert_values(&bvh::self_intersects(&bvh), &expected, 0.0);
}
