//! Grids with cubic interpolation.

use burn::prelude::*;
use burn_geometry::curve::Curves;
use burn_geometry::sdf::{
    self, GridLayout, Interpolation, Outside, Region, SampleOptions, SdfGrid,
};

use crate::support::finite_differences::{check_gradients, flat};
use crate::support::spline::indices;
use crate::support::*;

#[test]
fn a_plane_is_exact_up_to_the_faces() {
    let (origin, spacing, normal) = ([1.0, -2.0, 0.5], [0.5, 0.25, 2.0], [0.48, -0.6, 0.64]);
    let height = |point: &[f64]| (0..3).map(|axis| point[axis] * normal[axis]).sum::<f64>();
    let node = |index: &Vec<f64>| {
        height(&[0, 1, 2].map(|axis| origin[axis] + spacing[axis] * index[2 - axis]))
    };
    let values: Vec<f64> = indices(&[3, 9, 40]).iter().map(node).collect();
    let grid = SdfGrid::new(
        floats(&values, [1, 1, 3, 9, 40]),
        floats(&origin, [1, 3]),
        floats(&spacing, [1, 3]),
    )
    .with_interpolation(Interpolation::Cubic);
    let points = [1.0, -2.0, 0.5, 20.5, 0.0, 4.5, 1.1, -1.9, 4.0, 7.3, -0.7, 1.2];
    let sampled = sdf::sample_with_gradient(&grid, floats(&points, [1, 4, 3]), &Default::default());
    assert_values(&sampled.values, &points.chunks(3).map(height).collect::<Vec<_>>(), 2e-5);
    assert_values(&sampled.gradients, &normal.repeat(4), 1e-4);
}

#[test]
fn it_passes_through_the_nodes_and_its_normals_are_continuous() {
    let values = Random::new(50).tensor([1, 1, 5, 6], -1.0, 1.0);
    let linear = SdfGrid::new(values.clone(), floats(&[0.0; 2], [1, 2]), floats(&[1.0; 2], [1, 2]));
    let cubic = linear.clone().with_interpolation(Interpolation::Cubic);
    let nodes: Vec<[f64; 2]> = indices(&[5, 6]).iter().map(|index| [index[1], index[0]]).collect();
    assert_values(&sdf::sample(&cubic, row(&nodes), &Default::default()), &read(&values), 1e-5);

    let jump = |grid: &SdfGrid| {
        let across = row(&[[1.9999, 2.3], [2.0001, 2.3]]);
        let slopes = read(&sdf::sample_with_gradient(grid, across, &Default::default()).gradients);
        (slopes[2] - slopes[0]).abs()
    };
    assert!(jump(&cubic) < 2e-3 && jump(&linear) > 0.1, "{} and {}", jump(&cubic), jump(&linear));
}

#[test]
fn gradients() {
    let mut random = Random::new(51);
    let inputs = [
        random.numbers(24, -1.0, 1.0),
        random.numbers(16, -0.5, 3.0),
        vec![0.1, -0.2],
        vec![0.7, 1.1],
    ];
    check_gradients(&inputs, |inputs| {
        let [origin, spacing] = [2, 3].map(|input| inputs[input].clone().reshape([1, 2]));
        let grid = SdfGrid::new(inputs[0].clone().reshape([2, 1, 3, 4]), origin, spacing)
            .with_interpolation(Interpolation::Cubic);
        let (points, options) = (
            inputs[1].clone().reshape([2, 4, 2]),
            SampleOptions::default().with_outside(Outside::Extend),
        );
        let sampled = sdf::sample_with_gradient(&grid, points.clone(), &options);
        vec![
            flat(sampled.values),
            flat(sampled.gradients),
            flat(sdf::sample(&grid, points, &options)),
        ]
    });
}

#[test]
fn an_update_keeps_the_spline_current() {
    let posts = Curves::open(floats(&[0.0; 4], [2, 1, 2]));
    let discs = |width| Region::roads(&posts, floats(&[width; 2], [2, 1]));
    let layout = GridLayout::new([9, 9], floats(&[-4.0; 2], [1, 2]), floats(&[1.0; 2], [1, 2]));
    let grid = sdf::bake(&discs(2.0), &layout).with_interpolation(Interpolation::Cubic);
    let grid = grid.update(&discs(6.0), &layout, bools(&[false, true]));
    assert_eq!(grid.interpolation(), Interpolation::Cubic);
    let points = floats(&[1.5, 2.0, 1.5, 2.0], [2, 1, 2]);
    assert_values(&sdf::sample(&grid, points, &Default::default()), &[1.5, -0.5], 1e-2);
}

#[test]
fn an_update_gives_each_grid_the_spline_and_gradient_of_its_own_bake() {
    let (mut random, active) = (Random::new(52), [true, false, false, true, false]);
    let posts = Curves::open(random.tensor([5, 2, 2], -4.0, 4.0));
    let layout = GridLayout::new([11, 70], floats(&[-4.0; 2], [1, 2]), floats(&[0.1, 0.8], [1, 2]));
    let [old, new] = [(); 2].map(|()| random.tensor([5, 2], 1.0, 3.0).require_grad());
    let roads = |widths: &Tensor<2>| Region::roads(&posts, widths.clone());
    let bake = |widths: &Tensor<2>| {
        sdf::bake(&roads(widths), &layout).with_interpolation(Interpolation::Cubic)
    };
    let points = random.tensor([5, 30, 2], -4.0, 3.0);
    let outcome = |grid: SdfGrid| {
        let sampled = sdf::sample(&grid, points.clone(), &Default::default());
        let gradients = sampled.clone().square().sum().backward();
        (
            bits(&sampled),
            [&old, &new].map(|widths| read(&widths.grad(&gradients).unwrap())).concat(),
        )
    };
    let actual = outcome(bake(&old).update(&roads(&new), &layout, bools(&active)));
    let mixed =
        old.clone().mask_where(bools(&active).unsqueeze_dim::<2>(1).expand([5, 2]), new.clone());
    let expected = outcome(bake(&mixed));
    assert_eq!(actual.0, expected.0);
    assert_close(&actual.1, &expected.1, 1e-5 * largest(&expected.1));
}
