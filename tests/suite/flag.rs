use burn_geometry::flag::{all_set, any_set};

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
