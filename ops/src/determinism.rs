//! The switch for repeatable gradients.

use std::cell::Cell;

thread_local! {
    static DETERMINISTIC: Cell<bool> = const { Cell::new(false) };
}

/// Runs `forward`, and makes the ops it calls on this thread give the same gradient bits on every
/// run, whenever their backward pass happens.
///
/// Forward results always repeat. A GPU's backward passes add with float atomics, whose order
/// varies, and whose f32 sums drift over many thousands of terms. With this they add in fixed point,
/// keeping 30 bits (62 in f64) below each element's largest term, and do not drift. The CPU never
/// drifts, and always repeats for a given number of threads. Burn's own ops are not affected.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::curve::{self, Curves};
///
/// # let device = Device::flex().autodiff();
/// let points = Tensor::<3>::from_floats([[[0.0, 0.0], [3.0, 4.0]]], &device).require_grad();
/// let length = burn_geometry::with_deterministic_gradients(|| {
///     curve::arc_length(&Curves::open(points.clone()), &Default::default()).lengths
/// });
/// let gradient = points.grad(&length.backward()).unwrap();
/// assert_eq!(gradient.dims(), [1, 2, 2]);
/// ```
pub fn with_deterministic_gradients<T>(forward: impl FnOnce() -> T) -> T {
    struct Restore(bool);

    impl Drop for Restore {
        fn drop(&mut self) {
            DETERMINISTIC.set(self.0);
        }
    }

    let _restore = Restore(DETERMINISTIC.replace(true));
    forward()
}

pub(crate) fn is_deterministic() -> bool {
    DETERMINISTIC.get()
}
