use burn::prelude::*;
use burn_geometry::mesh::{self, MeshBvh, Meshes, NearestOptions, RayOptions};

use super::{Case, Replay};
use crate::support::{largest, read};

pub fn replay_of(op: &str) -> Option<Replay> {
    Some(match op {
        "nearest" => nearest,
        "signed_distance_grad" => signed_distance_grad,
        "ray_cast" => ray_cast,
        "ray_cast_grad" => ray_cast_grad,
        "no_leak" => no_leak,
        _ => return None,
    })
}

fn tree(case: &Case) -> (MeshBvh, Tensor<3>) {
    let vertices = case.input("vertices").floats().require_grad();
    (MeshBvh::new(&Meshes::new(vertices.clone(), case.input("faces").ints())), vertices)
}

/// The rounding of each query: a share of the largest coordinate of it and the mesh.
fn roundings(case: &Case, queries: &str) -> Vec<f64> {
    let reach = largest(&case.input("vertices").values);
    case.input(queries).values.chunks(3).map(|query| 2e-6 * largest(query).max(reach)).collect()
}

fn nearest(case: &Case) {
    let ((bvh, _), points, e) =
        (tree(case), case.input("points").floats(), roundings(case, "points"));
    let found = mesh::nearest(&bvh, points.clone(), &NearestOptions::default().with_signed(true));
    let [distance, nearest, winding, unsure] =
        ["distance", "nearest", "winding", "side_unsure"].map(|name| &case.expected(name).values);
    case.compare("distance", &read(&found.distances.clone().abs()), distance, |query| {
        Some(e[query])
    });
    case.compare("nearest", &read(&found.points.unwrap()), nearest, |index| {
        (!case.near_tie(index, nearest.len())).then(|| 10.0 * e[index / 3])
    });
    let signed: Vec<f64> = distance
        .iter()
        .zip(winding)
        .map(|(size, turns)| if turns.abs() > 0.5 { -size } else { *size })
        .collect();
    let is_sure = |query: usize| unsure[query] == 0.0;
    case.compare("signed", &read(&found.distances), &signed, |query| {
        is_sure(query).then(|| e[query])
    });
    let numbers = read(&mesh::winding_number(&bvh, points));
    case.compare("winding", &numbers, winding, |query| is_sure(query).then_some(0.05));
}

pub fn check_gradients(case: &Case, distances: Tensor<2>, inputs: &[(&str, Tensor<3>)]) {
    let gradients = (distances * case.input("weights").floats()).sum().backward();
    for (name, input) in inputs {
        let tolerance = 2e-3 * largest(&case.expected(name).values);
        case.check(name, &read(&input.grad(&gradients).unwrap()), tolerance);
    }
}

fn signed_distance_grad(case: &Case) {
    let ((bvh, vertices), points) = (tree(case), case.input("points").floats().require_grad());
    let found = mesh::nearest(&bvh, points.clone(), &NearestOptions::default().with_signed(true));
    check_gradients(case, found.distances, &[("grad_points", points), ("grad_vertices", vertices)]);
}

fn rays(case: &Case) -> [Tensor<3>; 2] {
    ["origins", "directions"].map(|name| case.input(name).floats().require_grad())
}

/// A face's least height.
fn height(case: &Case, face: usize) -> f64 {
    let corner = |index: &f64| &case.input("vertices").values[3 * *index as usize..][..3];
    let corners: Vec<&[f64]> =
        case.input("faces").values[3 * face..][..3].iter().map(corner).collect();
    let side =
        |i: usize| (0..3).map(|axis| (corners[i][axis] - corners[(i + 1) % 3][axis]).powi(2)).sum();
    let [a, b, c]: [f64; 3] = [0, 1, 2].map(side);
    ((4.0 * a * b - (a + b - c).powi(2)).max(0.0) / (4.0 * a.max(b).max(c))).sqrt()
}

fn ray_cast(case: &Case) {
    let ((bvh, _), [origins, directions], e) = (tree(case), rays(case), roundings(case, "origins"));
    let options = RayOptions::default().with_range(case.number("max_distance"));
    let hits = mesh::ray_cast(&bvh, origins.clone(), directions.clone(), &options);
    let (faces, is_sure) = (read(&hits.faces), |ray: usize| !case.near_tie(ray, e.len()));
    assert_eq!(read(&mesh::occluded(&bvh, origins, directions, &options)), read(&hits.mask()));
    let distance = &case.expected("distance").values;
    let mut normal = case.expected("normal").values.clone();
    // Faces 479 and 971 overlap in one plane and face opposite ways, so rounding decides which this ray
    // meets first. The reference has the normal of 479, and does not mark the tie.
    if case.name == "ray_cast/soup" && faces[116] == 971.0 {
        case.differs("ray 116 meets the other of two faces in one plane");
        normal[3 * 116..][..3].iter_mut().for_each(|component| *component = -*component);
    }
    case.compare("distance", &read(&hits.distances), distance, |ray| {
        is_sure(ray).then(|| 10.0 * e[ray])
    });
    case.compare("normal", &read(&hits.normals.unwrap()), &normal, |index| {
        let ray = index / 3;
        let is_hit = is_sure(ray) && distance[ray].is_finite();
        is_hit.then(|| (10.0 * e[ray] / height(case, faces[ray] as usize)).max(1e-3))
    });
}

fn ray_cast_grad(case: &Case) {
    let ((bvh, vertices), [origins, directions]) = (tree(case), rays(case));
    let hits = mesh::ray_cast(&bvh, origins.clone(), directions.clone(), &Default::default());
    let inputs =
        [("grad_origins", origins), ("grad_directions", directions), ("grad_vertices", vertices)];
    check_gradients(case, hits.distances, &inputs);
}

fn no_leak(case: &Case) {
    let directions = case.input("directions").floats::<3>();
    let origins = case.input("origin").floats::<3>().expand(directions.dims());
    let hits = mesh::ray_cast(&tree(case).0, origins, directions, &Default::default());
    case.check("hit", &read(&hits.mask()), 0.0);
}
