use burn_geometry::flag::{self, all_set, any_set};

use crate::support::*;

#[test]
fn one_element_decides_wherever_it_is() {
    for place in [0, 1234, 69_999] {
        let mut mask = vec![false; 70_000];
        assert_values(&any_set(bools(&mask)), &[0.0], 0.0);
        assert_values(&all_set(bools(&mask).bool_not()), &[1.0], 0.0);
        mask[place] = true;
        let mask = bools(&mask).reshape([700, 100]);
        assert_values(&any_set(mask.clone()), &[1.0], 0.0);
        assert_values(&all_set(mask.bool_not()), &[0.0], 0.0);
    }
}

#[test]
fn integers_are_set_if_positive() {
    assert_values(&any_set(ints(&[0, -1])), &[0.0], 0.0);
    assert_values(&any_set(ints(&[-2, 2])), &[1.0], 0.0);
    assert_values(&all_set(ints(&[1, 256])), &[1.0], 0.0);
    assert_values(&all_set(ints(&[1, -1])), &[0.0], 0.0);
}

#[test]
fn an_update_replaces_the_active_rows_of_any_kind() {
    let active = || bools(&[true, false, true]);
    let labels = flag::update(ints(&[1, 2, 3]), ints(&[2_000_000_001, 5, -7]), active());
    assert_eq!(read(&labels), [2_000_000_001.0, 2.0, -7.0]);
    assert_eq!(
        read(&flag::update(bools(&[true; 3]), bools(&[false; 3]), active())),
        [0.0, 1.0, 0.0]
    );

    let [old, new] = [1.0, 5.0].map(|value| floats(&[value; 9], [3, 3]).require_grad());
    let gradients = flag::update(old.clone(), new.clone(), active()).square().sum().backward();
    assert_eq!(read(&old.grad(&gradients).unwrap()), [[0.0; 3], [2.0; 3], [0.0; 3]].concat());
    assert_eq!(read(&new.grad(&gradients).unwrap()), [[10.0; 3], [0.0; 3], [10.0; 3]].concat());
    assert_eq!(read(&flag::overwrite(old.clone(), new)), [5.0; 9]);
    assert_eq!(read(&old), [1.0; 9]);
}
