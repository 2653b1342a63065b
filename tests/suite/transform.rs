use burn_geometry::sdf::{self, TransformOptions};

use crate::support::*;

#[test]
fn matches_brute_force_for_each_grid_and_channel() {
    let mut random = Random::new(80);
    let (shape, nodes) = ([2, 2, 5, 9, 13], 5 * 9 * 13);
    let spacings = [[1.0, 0.3, 2.5], [0.01, 0.02, 0.015]];
    let mask: Vec<bool> =
        (0..4 * nodes).map(|node| random.below(100) < [1, 50, 97, 10][node / nodes]).collect();
    let position = |node: usize| {
        let [x, y, z] = spacings[node / nodes / 2];
        [(node % 13) as f64 * x, (node / 13 % 9) as f64 * y, (node % nodes / 117) as f64 * z]
    };
    let to_other_class = |node: usize| {
        let others =
            (node / nodes * nodes..).take(nodes).filter(|&other| mask[other] != mask[node]);
        others
            .map(|other| reference::distance(&position(node), &position(other)))
            .fold(INF, f64::min)
    };
    for signed in [true, false] {
        let spacing = floats(spacings.as_flattened(), [2, 3]);
        let grid = sdf::distance_transform(
            bools(&mask).reshape(shape),
            spacing.zeros_like(),
            spacing,
            &TransformOptions::default().with_signed(signed),
        );
        for (node, actual) in read(&grid.values::<5>()).into_iter().enumerate() {
            let expected = to_other_class(node) * if mask[node] { -f64::from(signed) } else { 1.0 };
            assert_close(&[actual], &[expected], 1e-6 * expected.abs());
        }
    }
}

#[test]
fn one_class_is_infinitely_far_and_the_result_samples() {
    let mask = ints(&[0, 0, 0, 1, 1, 1, 1, 0, 0, 1, 0, 0]).reshape([4, 1, 1, 3]);
    let spacing = floats(&[2.0, 1.0, 2.0, 1.0, 2.0, 1.0, 2.0, 0.0], [4, 2]);
    let grid =
        sdf::distance_transform(mask, floats(&[10.0, 0.0], [1, 2]), spacing, &Default::default());
    assert_values(
        &grid.values::<4>(),
        &[INF, INF, INF, -INF, -INF, -INF, -2.0, 2.0, 4.0, NAN, NAN, NAN],
        1e-6,
    );
    assert_values(
        &sdf::sample(&grid, floats(&[11.0, 0.0].repeat(4), [4, 1, 2]), &Default::default()),
        &[INF, -INF, 0.0, NAN],
        1e-6,
    );
}

#[test]
fn long_axes_stay_exact() {
    let (ny, nx) = (3, 20_000);
    let sites = [(0, 17), (2, 9000), (1, 9003), (2, 19_000)];
    let mask: Vec<bool> =
        (0..ny * nx).map(|node| sites.contains(&(node / nx, node % nx))).collect();
    let unit = floats(&[1.0; 2], [1, 2]);
    // Transposed, the long axis is the one that carries the first one's distances.
    let mask = bools(&mask).reshape([1, 1, ny, nx]).swap_dims(2, 3);
    let grid = sdf::distance_transform(
        mask,
        unit.clone(),
        unit,
        &TransformOptions::default().with_signed(false),
    );
    for (node, actual) in read(&grid.values::<4>()).into_iter().enumerate() {
        let to_site = |(y, x): (usize, usize)| {
            (y.abs_diff(node % ny) as f64).hypot(x.abs_diff(node / ny) as f64)
        };
        let expected = sites.map(to_site).into_iter().fold(INF, f64::min);
        assert_close(&[actual], &[expected], 1e-6 * expected);
    }
}

#[test]
fn spacings_of_any_size_work_unless_they_are_too_uneven() {
    let mask = ints(&[1, 0, 0].repeat(4)).reshape([4, 1, 1, 3]);
    let spacing = floats(&[1e4, 1e-5, 1e-30, 1e-21, 1e30, 1e30, 1e10, 1e-10], [4, 2]);
    let grid =
        sdf::distance_transform(mask, spacing.zeros_like(), spacing.clone(), &Default::default());
    let steps = read(&grid.values::<4>())
        .into_iter()
        .enumerate()
        .map(|(node, x)| x / read(&spacing)[node / 3 * 2]);
    assert_close(
        &steps.collect::<Vec<_>>(),
        &[[-1.0, 1.0, 2.0].repeat(3), vec![NAN; 3]].concat(),
        1e-6,
    );
}

#[test]
fn scipys_transform_measures_to_the_zeros_and_names_them() {
    use burn_geometry::ndimage::{EdtOptions, distance_transform_edt};

    let images = ints(&[0, 5, -1, 1, 1, 0, 1, 1, 1, 1, 1, 1]).reshape([1, 2, 2, 3]);
    let options = EdtOptions::default().with_sampling([3.0, 1.0]).with_return_indices(true);
    let found = distance_transform_edt(images, &options);
    assert_values(&found.distances, &[[0.0, 1.0, 2.0, 2.0, 1.0, 0.0], [INF; 6]].concat(), 1e-6);
    let expected =
        [[0.0, 0.0, 0.0, 1.0, 1.0, 1.0], [0.0, 0.0, 0.0, 2.0, 2.0, 2.0], [-1.0; 6], [-1.0; 6]];
    assert_values(&found.indices.unwrap(), expected.as_flattened(), 0.0);

    let line = bools(&[true, true, false, true]).reshape([1, 1, 4]);
    let found = distance_transform_edt(line, &options.with_sampling(0.5));
    assert_values(&found.distances, &[1.0, 0.5, 0.0, 0.5], 1e-6);
    assert_values(&found.indices.unwrap(), &[2.0; 4], 0.0);
}
