use burn::tensor::DType;
use burn_geometry::Queries;
use burn_geometry::bvh::{self, Geometries, Kind, NearestOptions, Part, SegmentBvh};

use crate::support::reference::{self, Point};
use crate::support::*;

fn signed() -> NearestOptions {
    NearestOptions::default().with_signed(true)
}

#[test]
fn a_soup_gives_what_brute_force_does() {
    let mut random = Random::new(10);
    for (segments, reach, shift) in
        [(1, 5.0, 0.0), (3, 5.0, 0.0), (37, 9.0, 0.0), (700, 0.5, 0.0), (3001, 0.1, 3e4)]
    {
        let soup: Vec<[Point; 2]> = (0..segments)
            .map(|_| {
                let start = random.points(1, shift - 10.0, shift + 10.0)[0];
                [start, start.map(|x| random.number(x - reach, x + reach))]
            })
            .collect();
        let queries = random.points(300, shift - 12.0, shift + 12.0);
        let bvh = SegmentBvh::new(&Geometries::new(row(soup.as_flattened()), Kind::Segments));
        let found = bvh::nearest(&bvh, row(&queries), &Default::default());
        let (distances, numbers, points) =
            (read(&found.distances), read(&found.segments), read(&found.points.unwrap()));
        for (index, &query) in queries.iter().enumerate() {
            let expected = reference::boundary_distance(query, &soup);
            let chosen = reference::segment_distance(query, soup[numbers[index] as usize / 2]);
            assert_close(&[distances[index], chosen], &[expected; 2], 1e-5);
            assert_close(
                &[reference::distance(&query, &points[2 * index..][..2])],
                &[expected],
                1e-5 + 2e-7 * shift,
            );
        }
    }
}

#[test]
fn signs_follow_holes_and_islands_in_any_winding() {
    let mut random = Random::new(11);
    for winding in 0..4 {
        let mut rings = vec![
            random.star(90, [0.0; 2], 16.0),
            random.star(31, [0.0; 2], 6.0),
            random.star(8, [0.0; 2], 2.0),
        ];
        (0..2).filter(|ring| winding >> ring & 1 == 1).for_each(|ring| rings[ring].reverse());
        // Queries level with vertices are where crossings get miscounted.
        let level = rings.concat().into_iter().map(|[x, y]| [x - 0.375, y]);
        let queries: Vec<Point> =
            random.points(200, -17.0, 17.0).into_iter().chain(level).collect();
        let padded =
            rings.iter().flat_map(|ring| ring.iter().copied().chain([[NAN; 2]; 100]).take(100));
        let vertices = floats(padded.collect::<Vec<_>>().as_flattened(), [1, 3, 100, 2]);
        let polygon = Geometries::multipart(vertices, Kind::Ring)
            .with_counts(ints(&[90, 31, 8]).unsqueeze::<2>());
        let found = bvh::nearest(&SegmentBvh::new(&polygon), row(&queries), &signed());
        let expected: Vec<f64> =
            queries.iter().map(|&query| reference::signed_distance(query, &rings)).collect();
        assert_values(&found.distances, &expected, 2e-5);
    }
}

#[test]
fn ties_go_to_the_lowest_segment() {
    // A comb, so that the tied segments fall in different leaves.
    let teeth: Vec<Point> =
        (0..40).rev().flat_map(|x| [[f64::from(2 * x), -1.0], [f64::from(2 * x), 1.0]]).collect();
    let between: Vec<Point> = (0..39).rev().map(|x| [f64::from(2 * x + 1), 0.0]).collect();
    let found = bvh::nearest(
        &SegmentBvh::new(&Geometries::new(row(&teeth), Kind::Segments)),
        row(&between),
        &signed(),
    );
    assert_values(
        &found.segments,
        &(0..39).map(|tooth| f64::from(2 * tooth)).collect::<Vec<_>>(),
        0.0,
    );

    let ring = Random::new(12).star(50, [0.3, 0.7], 3.0);
    let found = bvh::nearest(
        &SegmentBvh::new(&Geometries::new(row(&ring), Kind::Ring)),
        row(&ring),
        &signed(),
    );
    assert_values(
        &found.segments,
        &(0..50).map(|vertex| f64::from((vertex - 1).max(0))).collect::<Vec<_>>(),
        0.0,
    );
    assert_values(&found.distances, &[0.0; 50], 0.0);
}

#[test]
fn each_kind_has_its_own_segments_and_bad_rows_stay_apart() {
    let corner = [[0.0, 0.0], [4.0, 0.0], [4.0, 4.0]];
    let kinds = [Kind::Points, Kind::Segments, Kind::Line, Kind::Loop, Kind::Ring, Kind::Line];
    let mut vertices = corner.repeat(6);
    vertices[16] = [INF, 0.0];
    let set = Geometries::ragged(
        floats(vertices.as_flattened(), [18, 2]),
        &kinds.map(|kind| [Part::new(kind, 3)]),
    );
    let queries = Queries::new(floats(&[2.5, 2.0].repeat(8), [8, 1, 2]))
        .with_index(ints(&[0, 1, 2, 3, 4, 5, 6, -1]));
    let found = bvh::nearest(&SegmentBvh::new(&set), queries, &signed());
    let diagonal = 0.125f64.sqrt();
    assert_values(&found.distances, &[2.5, 2.0, 1.5, diagonal, -diagonal, NAN, NAN, NAN], 1e-6);
    assert_values(&found.segments, &[1.0, 0.0, 1.0, 2.0, 2.0, -1.0, -1.0, -1.0], 0.0);
}

#[test]
fn an_update_rebuilds_only_active_geometries() {
    let mut random = Random::new(13);
    let parts = [40, 7, 90].map(|vertices| [Part::new(Kind::Line, vertices)]);
    let padded = [[50, 3, 20], [9, 50, 0]].map(|counts| {
        Geometries::new(random.tensor([3, 50, 2], -5.0, 5.0), Kind::Loop).with_counts(ints(&counts))
    });
    let ragged = [(); 2].map(|()| Geometries::ragged(random.tensor([137, 2], -5.0, 5.0), &parts));
    for [old, new] in [padded, ragged] {
        let queries = random.tensor([3, 64, 2], -6.0, 6.0);
        let measure = |bvh: &SegmentBvh| {
            bits(&bvh::nearest(bvh, queries.clone(), &Default::default()).distances)
        };
        let (before, fresh) = (SegmentBvh::new(&old), measure(&SegmentBvh::new(&new)));
        let kept = measure(&before);
        let mixed = before.clone().update(&new, bools(&[true, false, true]));
        assert_eq!(measure(&mixed), [&fresh[..64], &kept[64..128], &fresh[128..]].concat());
        assert_eq!(measure(&before), kept, "a shared hierarchy was overwritten");
        assert_eq!(measure(&before.update(&new, ints(&[1]))), fresh);
    }
}

#[test]
fn f32_boxes_lose_nothing_of_f64_vertices() {
    if !has_dtype(DType::F64, "f64 vertices") {
        return;
    }
    let mut random = Random::new(14);
    // The whole ring spans a few steps of f32.
    let far = |points: Vec<Point>| -> Vec<Point> {
        points.iter().map(|[x, y]| [x + 4e6, y - 7e6]).collect()
    };
    let (ring, queries) =
        (far(random.star(200, [0.0; 2], 1.0)), far(random.points(200, -1.0, 1.0)));
    let tensor = |points: &[Point]| floats_as(points.as_flattened(), [1, 200, 2], DType::F64);
    let found = bvh::nearest(
        &SegmentBvh::new(&Geometries::new(tensor(&ring), Kind::Ring)),
        tensor(&queries),
        &signed(),
    );
    let expected: Vec<f64> = queries
        .iter()
        .map(|&query| reference::signed_distance(query, std::slice::from_ref(&ring)))
        .collect();
    assert_values(&found.distances, &expected, 1e-12);
}

#[test]
fn many_queries_give_what_few_do() {
    let mut random = Random::new(15);
    let bvh = SegmentBvh::new(&Geometries::new(row(&random.star(100, [0.0; 2], 5.0)), Kind::Ring));
    let mut queries = random.points(2 * 40_000, -7.0, 7.0);
    (queries[17], queries[50_000]) = ([NAN, 0.0], [1e15, 0.0]);
    // Long rows are reordered on the way, and short ones are not.
    let [long, short] = [2, 800].map(|rows| {
        let found =
            bvh::nearest(&bvh, floats(queries.as_flattened(), [rows, 80_000 / rows, 2]), &signed());
        [read(&found.distances), read(&found.segments), read(&found.points.unwrap())].concat()
    });
    assert_close(&long, &short, 0.0);
}
