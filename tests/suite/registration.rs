//! Similarity, Jacobians, flows and millimetres.

use burn::module::{ModuleMapper, Param};
use burn::prelude::*;
use burn_geometry_models::layers::*;

use crate::support::finite_differences::{check_gradients, flat};
use crate::support::*;

/// The field `matrix * (x - centre)` on a cube of `side` voxels.
fn linear(matrix: [[f64; 3]; 3], side: usize) -> Tensor<5> {
    let value = |n: usize| {
        let place =
            [2, 1, 0].map(|axis| (n / side.pow(axis) % side) as f64 - (side - 1) as f64 / 2.0);
        solid::dot(matrix[n / side.pow(3)], place)
    };
    floats(&(0..3 * side.pow(3)).map(value).collect::<Vec<_>>(), [1, 3, side, side, side])
}

#[test]
fn the_determinant_of_a_linear_map_is_its_matrixs() {
    let field = linear([[1.0, 2.0, 0.5], [-1.0, 0.0, 3.0], [4.0, 1.0, -2.0]], 3);
    assert_values(&jacobian_determinant(field), &[11.5; 27], 1e-5);
    assert_values(
        &jacobian_determinant(floats(&[0.0, -3.0, -4.0], [1, 1, 3])),
        &[-2.0, -1.0, 0.0],
        0.0,
    );
}

#[test]
fn the_flow_of_a_spin_is_a_rotation() {
    let (sin, cos) = 0.5f64.sin_cos();
    let flow = integrate_velocity(linear([[0.0; 3], [0.0, 0.0, -0.5], [0.0, 0.5, 0.0]], 13), 10);
    let turn = linear([[0.0; 3], [0.0, cos - 1.0, -sin], [0.0, sin, cos - 1.0]], 13);
    let [flow, turn] = [flow, turn].map(|field| read(&field.slice(s![.., .., .., 5..8, 5..8])));
    assert_close(&flow, &turn, 1e-3);
}

#[test]
fn the_correlation_is_that_of_each_window() {
    let mut random = Random::new(190);
    let [a, b] = [(); 2].map(|()| random.numbers(20, 0.0, 1.0));
    let covariance = |a: &[f64], b: &[f64]| {
        let mean = |values: Vec<f64>| values.iter().sum::<f64>() / values.len() as f64;
        mean(a.iter().zip(b).map(|(a, b)| a * b).collect()) - mean(a.into()) * mean(b.into())
    };
    let square = |at: usize| {
        let near =
            (0..20usize).filter(|n| (n / 5).abs_diff(at / 5) <= 1 && (n % 5).abs_diff(at % 5) <= 2);
        let (x, y): (Vec<f64>, Vec<f64>) = near.map(|n| (a[n], b[n])).unzip();
        let variance = |own: &[f64], all: &[f64]| {
            let deviation =
                all.iter().map(|x| (x - all.iter().sum::<f64>() / 20.0).abs()).sum::<f64>() / 20.0;
            covariance(own, own) + 1e-3 * deviation * deviation
        };
        covariance(&x, &y).powi(2) / (variance(&x, &a) * variance(&y, &b))
    };
    let expected = 1.0 - (0..20).map(square).sum::<f64>() / 20.0;
    let [a, b] = [a, b].map(|values| floats(&values, [1, 1, 4, 5]));
    let others = Tensor::cat(vec![b.clone(), 1000.0 - b.clone() * 300.0, b.zeros_like()], 0);
    assert_values(&correlation_loss(a, others, &[3, 5]), &[expected, expected, 1.0], 1e-5);
}

#[test]
fn bright_voxels_and_blank_images_do_not_upset_the_correlation() {
    let mut tissue = Random::new(192).numbers(48 * 48, -10.0, 90.0);
    tissue[..4].fill(30_000.0);
    let scan = floats(&tissue, [1, 1, 48, 48]);
    assert_values(&correlation_loss(scan.clone(), scan.clone(), &[7, 7]), &[0.0], 0.05);
    let blank = scan.full_like(0.001).require_grad();
    assert_eq!(largest(&gradient(correlation_loss(blank.clone(), scan, &[7, 7]), &blank)), 0.0);
}

/// Control point `(i, j)` moves by `j²` millimetres along both axes.
struct Parabola;

impl ModuleMapper for Parabola {
    fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
        let squares =
            (0..param.shape().num_elements()).map(|n| (n % param.dims()[D - 1]).pow(2) as f64);
        let values = floats(&squares.collect::<Vec<_>>(), param.dims());
        param.map(|_| values)
    }
}

#[test]
fn a_deformation_in_millimetres_does_not_depend_on_its_voxels() {
    let deformation = |shape: [usize; 2], sizes: [f64; 2]| {
        let config = FreeFormConfig::new(shape.into(), 5.0).with_voxel_sizes(Some(sizes.into()));
        config.init::<4>(&device()).map(&mut Parabola)
    };
    let (coarse, fine) = (deformation([3, 5], [1.0, 2.5]), deformation([3, 21], [1.0, 0.5]));
    let millimetres = read(&fine.physical_displacements().slice(s![.., .., .., 0..21;5]));
    assert_values(&coarse.physical_displacements(), &millimetres, 1e-5);
    assert_values(&coarse.displacements().slice(s![0, .., 0, 2]), &[13.0 / 3.0, 13.0 / 7.5], 1e-5);
    assert_values(&coarse.smoothness_loss(), &[(2.0f64 / 25.0).powi(2)], 1e-7);
    assert_panics("a spacing of at least 1 voxel", || deformation([3, 5], [1.0, 6.0]));
}

#[test]
fn gradients() {
    let mut random = Random::new(191);
    check_gradients(&[random.numbers(24, -0.8, 0.8), random.numbers(24, -1.0, 1.0)], |inputs| {
        let [a, b] = [0, 1].map(|side| inputs[side].clone().reshape([1, 2, 3, 4]));
        let flow = integrate_velocity(a.clone(), 2);
        vec![
            flat(jacobian_determinant(flow)),
            correlation_loss(a, b.clone(), &[3, 3]),
            bending_energy(b, &[1.0, 2.5]),
        ]
    });
}
