//! Surfaces and contours.

use burn::prelude::*;
use burn::tensor::DType;
use burn_geometry::bvh::{self, GeoFrame, Geometries, Kind, NearestOptions, Pairs, SegmentBvh};
use burn_geometry::mesh;
use burn_geometry::sdf::{self, LevelSetOptions, SdfGrid};
use geo::{Area, Geometry};

use crate::support::finite_differences::{check_gradients, flat};
use crate::support::solid::Solid;
use crate::support::*;

fn grid<const RANK: usize>(values: Tensor<RANK>) -> SdfGrid {
    SdfGrid::new(
        values,
        floats(&[0.0; 3][5 - RANK..], [1, RANK - 2]),
        floats(&[1.0; 3][5 - RANK..], [1, RANK - 2]),
    )
}

/// Values within one layer of `fill`.
fn walled(values: &[f64], [grids, nz, ny, nx]: [usize; 4], fill: f64) -> SdfGrid {
    let walls = Tensor::full([grids, 1, nz + 2, ny + 2, nx + 2], fill, &device());
    grid(
        walls.slice_assign(s![.., .., 1..-1, 1..-1, 1..-1], floats(values, [grids, 1, nz, ny, nx])),
    )
}

/// The whole surfaces, by counting first.
fn solids(grid: &SdfGrid) -> Vec<Solid> {
    let counted = sdf::surface(grid, [0, 0], &Default::default());
    let room = [counted.real_vertex_counts, counted.real_face_counts]
        .map(|counts| largest(&read(&counts)) as usize);
    let surface = sdf::surface(grid, room, &Default::default());
    assert_eq!(largest(&read(&surface.truncated)), 0.0);
    let (vertices, faces) = (read(&surface.meshes.vertices()), read(&surface.meshes.faces()));
    let counts = [surface.real_vertex_counts, surface.real_face_counts].map(|counts| read(&counts));
    let solid = |row: usize| {
        let items = |all: &[f64], kind: usize| {
            solid::triples(&all[3 * row * room[kind]..][..3 * counts[kind][row] as usize])
        };
        let faces = items(&faces, 1).into_iter().map(|face| face.map(|index| index as i64));
        Solid { vertices: items(&vertices, 0), faces: faces.collect() }
    };
    (0..surface.meshes.len()).map(solid).collect()
}

/// Every pair of cells that share a face, along each axis, has all 256 cases on both sides.
#[test]
fn every_case_is_closed_and_parts_the_inside_from_the_outside() {
    let value = |place: usize| if (place / 12) >> (place % 12) & 1 == 1 { -1.0 } else { 1.0 };
    let values: Vec<f64> = (0..12 << 12).map(value).collect();
    for [nz, ny, nx] in [[3, 2, 2], [2, 3, 2], [2, 2, 3]] {
        for (case, solid) in solids(&walled(&values, [1 << 12, nz, ny, nx], 1.0)).iter().enumerate()
        {
            solid.assert_closed();
            for node in (0..12).filter(|_| nz == 3 && case < 256) {
                let place =
                    [node % nx, node / nx % ny, node / nx / ny].map(|index| index as f64 + 1.0);
                assert_close(&[solid.winding(place)], &[(case >> node & 1) as f64], 1e-9);
            }
        }
    }
}

#[test]
fn noise_is_closed_across_the_words_of_a_line() {
    for nx in [29, 30, 31, 62, 75] {
        let values = Random::new(nx as u64).numbers(2 * 12 * nx, -1.0, 1.0);
        solids(&walled(&values, [2, 3, 4, nx], 1.0)).iter().for_each(Solid::assert_closed);
    }
}

#[test]
fn a_node_on_the_level_is_outside() {
    let solid = &solids(&walled(&[0.0, 1.0, 1.0, 1.0, 1.0, -1.0, 1.0, 1.0], [1, 2, 2, 2], 1.0))[0];
    solid.assert_closed();
    assert_eq!((solid.vertices.len(), solid.faces.len()), (6, 8));
    assert_close(&[solid.volume()], &[1.0 / 6.0], 1e-9);
}

#[test]
fn a_tied_saddle_repeats_no_face() {
    let values = [-4.0, -1.0, -4.0, 4.0, -1.0, 1.0, 1.0, -1.0, -4.0, -8.0, -8.0, 8.0];
    solids(&walled(&values, [1, 3, 2, 2], 9.0))[0].assert_closed();
}

#[test]
fn vertices_stay_apart_beyond_the_integers_of_f32() {
    let values = Tensor::<5>::ones([1, 1, 260, 260, 260], &device())
        .slice_fill(s![.., .., 258, 258, 258], -1.0);
    let solid = &solids(&grid(values))[0];
    solid.assert_closed();
    assert_eq!((solid.vertices.len(), solid.faces.len()), (6, 8));
    assert_close(&[solid.volume()], &[1.0 / 6.0], 1e-6);
}

#[test]
fn a_capacity_that_is_too_small_leaves_a_proper_mesh() {
    let grid = walled(&[-1.0, 1.0], [2, 1, 1, 1], 1.0);
    for (capacity, faces) in [([6, 8], 8.0), ([6, 3], 3.0), ([5, 8], 4.0), ([0, 8], 0.0)] {
        let surface = sdf::surface(&grid, capacity, &Default::default());
        assert_values(&surface.truncated, &[f64::from(faces < 8.0), 0.0], 0.0);
        assert_values(&surface.real_face_counts, &[8.0, 0.0], 0.0);
        assert_values(&mesh::area(&surface.meshes), &[faces * 3f64.sqrt() / 8.0, 0.0], 1e-6);
    }
}

#[test]
fn cells_that_touch_a_nan_have_no_contour() {
    let grid = grid(floats(&[0.0, 1.0, 1.0, 0.0, 1.0, 1.0, 0.0, NAN, 1.0], [1, 1, 3, 3]));
    let found = sdf::contours(&grid, 4, &LevelSetOptions::default().with_level(0.25));
    assert_values(
        &found.geometries.vertices::<3>(),
        &[0.25, 0.0, 0.25, 1.0, NAN, NAN, NAN, NAN],
        0.0,
    );
    assert_values(&found.geometries.successors().unwrap(), &[1.0, -1.0, -1.0, -1.0], 0.0);
    let line = &GeoFrame::centred(&[], &device()).download(&found.geometries)[0];
    assert_eq!(line, &Geometry::LineString(vec![(0.25, 0.0), (0.25, 1.0)].into()));
}

#[test]
fn an_open_contour_has_no_interior() {
    let values = Tensor::<4>::ones([1, 1, 7, 6], &device()).slice_fill(s![.., .., ..3, 1..5], -1.0);
    let values = values.slice_fill(s![.., .., 4..6, 1..3], -1.0);
    let arch = SegmentBvh::new(&sdf::contours(&grid(values), 24, &Default::default()).geometries);
    // The last lies in the closed ring beside the arch.
    let points = row(&[[0.75, 0.25], [4.25, 0.25], [1.5, 3.75]]);
    let found = bvh::nearest(&arch, points.clone(), &NearestOptions::default().with_signed(true));
    assert_values(&found.distances, &[0.25; 3], 1e-6);
    let posts = SegmentBvh::new(&Geometries::new(points, Kind::Points));
    let apart =
        bvh::distance(&arch, &posts, &Pairs::new(ints(&[0]), ints(&[0])), &Default::default());
    assert_values(&apart.distances, &[0.25], 1e-6);
}

/// A square of nine nodes, of which the middle one is outside.
pub fn frame() -> sdf::Contours {
    let values =
        Tensor::<4>::ones([1, 1, 5, 5], &device()).slice_fill(s![.., .., 1..4, 1..4], -1.0);
    sdf::contours(&grid(values.slice_fill(s![.., .., 2, 2], 1.0)), 20, &Default::default())
}

#[test]
fn contours_are_rings_with_holes() {
    let rings = frame().geometries;
    let (tree, points) = (SegmentBvh::new(&rings), row(&[[2.0, 0.75], [2.0, 2.0], [2.0, 5.0]]));
    let found = bvh::nearest(&tree, points, &NearestOptions::default().with_signed(true));
    assert_values(&found.distances, &[-0.25, 0.125f64.sqrt(), 1.5], 1e-6);
    assert_values(&bvh::self_intersects(&tree), &[0.0], 0.0);
    assert_eq!(GeoFrame::centred(&[], &device()).download(&rings)[0].unsigned_area(), 8.0);
}

#[test]
fn gradients() {
    let mut random = Random::new(20);
    for axes in [2, 3] {
        let inputs = [
            random.numbers(36, -1.0, 1.0),
            random.numbers(2 * axes, -1.0, 1.0),
            random.numbers(axes, 0.5, 1.5),
        ];
        check_gradients(&inputs, |inputs| {
            let [origin, spacing] =
                [1, 2].map(|input| inputs[input].clone().reshape([-1, axes as i32]));
            let (values, options) =
                (inputs[0].clone(), LevelSetOptions::default().with_level(0.125));
            vec![flat(if axes == 2 {
                sdf::contours(
                    &SdfGrid::new(values.reshape([2, 1, 3, 6]), origin, spacing),
                    27,
                    &options,
                )
                .geometries
                .vertices::<3>()
            } else {
                sdf::surface(
                    &SdfGrid::new(values.reshape([2, 1, 3, 2, 3]), origin, spacing),
                    [33, 20],
                    &options,
                )
                .meshes
                .vertices()
            })]
        });
    }
}

#[test]
fn an_origin_in_f64_keeps_its_digits() {
    if !has_dtype(DType::F64, "a far origin") {
        return;
    }
    let values = floats(&[-1.0, 1.0].repeat(4), [1, 1, 2, 2, 2]).require_grad();
    let origin = floats_as(&[4e7 + 0.1; 3], [1, 3], DType::F64);
    let far = SdfGrid::new(values.clone(), origin, floats(&[1.0; 3], [1, 3]));
    let across = sdf::surface(&far, [4, 2], &Default::default()).meshes.vertices().narrow(2, 0, 1);
    assert_values(&(across.clone() - 4e7), &[0.6; 4], 1e-7);
    assert_close(&gradient(across.sum(), &values), &[-0.25; 8], 1e-6);
}
