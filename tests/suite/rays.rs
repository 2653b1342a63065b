use burn::tensor::DType;
use burn_geometry::bvh::{self, Geometries, Kind, RayOptions, SegmentBvh};
use burn_geometry::{Padding, Queries};

use crate::pitfalls::square;
use crate::support::reference::{self, Point};
use crate::support::*;

#[test]
fn no_ray_slips_between_segments() {
    let mut random = Random::new(60);
    for (shift, origin) in [(0.0, [0.37, -0.21]), (3000.0, [3000.5, 2999.75])] {
        let ring = random.star(2000, [shift; 2], 50.0);
        let bvh = SegmentBvh::new(&Geometries::new(row(&ring), Kind::Loop));
        // Straight at each vertex, and a rounding error to either side.
        let aims = ring.iter().flat_map(|vertex| {
            [-2e-7, 0.0, 2e-7]
                .map(|miss| [(vertex[0] - origin[0]) * (1.0 + miss), vertex[1] - origin[1]])
        });
        let aims: Vec<Point> = aims.collect();
        let cast = |limit| {
            bvh::ray_cast(
                &bvh.clone().with_brute_force_up_to(limit),
                row(&vec![origin; aims.len()]),
                row(&aims),
                &Default::default(),
            )
        };
        let (pruned, brute) = (cast(0), cast(usize::MAX));
        assert!(read(&pruned.distances).iter().all(|distance| (20.0..52.0).contains(distance)));
        assert_eq!(
            [bits(&pruned.distances), bits(&pruned.segments)],
            [bits(&brute.distances), bits(&brute.segments)]
        );
    }
}

#[test]
fn lidar_matches_a_reference_at_any_heading() {
    let mut random = Random::new(61);
    for (dtype, tolerance) in [(DType::F32, 1e-3), (DType::F64, 1e-11)] {
        if !has_dtype(dtype, "lidar") {
            continue;
        }
        let ring = random.star(40, [0.0; 2], 10.0);
        let poses: Vec<[f64; 3]> = (0..20)
            .map(|_| [random.number(-9.0, 9.0), random.number(-9.0, 9.0), random.number(-9.0, 9.0)])
            .collect();
        let angles = random.numbers(9, -3.0, 3.0);
        let bvh = SegmentBvh::new(&Geometries::new(
            floats_as(ring.as_flattened(), [1, 40, 2], dtype),
            Kind::Ring,
        ));
        let options = RayOptions::default().with_range(8.0);
        let hits = bvh::lidar(
            &bvh,
            floats_as(poses.as_flattened(), [4, 5, 3], dtype),
            floats_as(&angles, [9], dtype),
            &options,
        );
        let beam = |[x, y, heading]: [f64; 3], angle: f64| {
            let ray = [[x, y], [x + (heading + angle).cos(), y + (heading + angle).sin()]];
            let meetings = reference::ring_segments(&ring)
                .into_iter()
                .filter_map(|segment| reference::meeting(ray, segment));
            meetings
                .filter(|[along, t]| (0.0..=8.0).contains(along) && (0.0..=1.0).contains(t))
                .map(|[along, _]| along)
                .fold(INF, f64::min)
        };
        let expected: Vec<f64> = poses
            .iter()
            .flat_map(|&pose| angles.iter().map(move |&angle| beam(pose, angle)))
            .collect();
        assert!(expected.contains(&INF));
        assert_values(&hits.distances, &expected, tolerance);
    }
}

#[test]
fn normals_face_the_ray_and_odd_rays_stay_apart() {
    let vertices = row(&square(0.0, 4.0)).require_grad();
    let bvh = SegmentBvh::new(&Geometries::new(vertices.clone(), Kind::Ring));
    let rays = [
        ([1.0, 1.0], [5.0, 0.0]),
        ([6.0, 1.0], [-1.0, 0.0]),
        ([-3.0, 0.0], [1.0, 0.0]),
        ([4.0, 1.0], [0.6, 0.8]),
        ([6.0, 1.0], [1.0, 0.0]),
        ([1.0, 1.0], [0.0, 0.0]),
        ([NAN, 1.0], [1.0, 0.0]),
    ];
    let (origins, directions): (Vec<Point>, Vec<Point>) = rays.into_iter().unzip();
    let hits = bvh::ray_cast(
        &bvh,
        row(&origins),
        row(&directions),
        &RayOptions::default().with_padding(Padding::Zero),
    );
    assert_values(&hits.distances, &[3.0, 2.0, 3.0, 0.0, INF, NAN, NAN], 1e-6);
    assert_values(&hits.segments, &[1.0, 1.0, 0.0, 1.0, -1.0, -1.0, -1.0], 0.0);
    assert_values(
        &hits.normals.unwrap(),
        &[&[-1.0, 0.0, 1.0, 0.0, -1.0, 0.0, -1.0, 0.0][..], &[0.0; 6]].concat(),
        1e-6,
    );
    assert_close(
        &gradient(hits.distances.sum(), &vertices),
        &[1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0],
        1e-6,
    );

    let lost = Queries::new(floats(&[1.0, 1.0, 0.0], [1, 1, 3])).with_index(ints(&[1]));
    assert_values(
        &bvh::lidar(&bvh, lost.clone(), floats(&[0.0], [1]), &Default::default()).distances,
        &[NAN],
        0.0,
    );
    assert_eq!(
        bvh::lidar(&bvh, lost, floats(&[], [0]), &Default::default()).distances.dims(),
        [1, 1, 0]
    );
}

#[test]
fn a_level_ray_hits_far_from_the_origin() {
    let wall = Geometries::new(row(&[[1e18, 0.999e21], [1e18, 1.001e21]]), Kind::Line);
    let hits = bvh::ray_cast(
        &SegmentBvh::new(&wall),
        row(&[[0.0, 1e21]]),
        row(&[[1.0, 0.0]]),
        &Default::default(),
    );
    assert_values(&hits.distances, &[1e18], 1e12);
}
