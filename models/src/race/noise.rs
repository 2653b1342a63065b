use burn::prelude::*;
use burn_geometry::flag;

/// Words have 31 bits, so that they behave alike in 32 and 64-bit tensors.
const WORD: i32 = i32::MAX;

/// Random numbers whose counter lives on the device.
///
/// A replayed graph repeats `Tensor::random`, whose seed is a scalar of the launch. Here each number
/// is a hash of its place and of the counter, which a draw advances in place. Every backend gives
/// the same numbers.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry_models::race::Noise;
///
/// let mut noise = Noise::new([2, 3], 7, &Device::flex());
/// assert_ne!(noise.uniform().into_data(), noise.uniform().into_data());
/// ```
#[derive(Debug)]
pub struct Noise<const D: usize> {
    places: Tensor<D, Int>,
    counter: Tensor<1, Int>,
}

/// A bijection of words, with the multipliers of Wellons's hash prospector.
fn mixed<const D: usize>(words: Tensor<D, Int>) -> Tensor<D, Int> {
    let folded =
        |words: Tensor<D, Int>| words.clone().bitwise_xor(words.bitwise_right_shift_scalar(15));
    let multiply = |words, factor: i32| folded(words).mul_scalar(factor).bitwise_and_scalar(WORD);
    folded([0x21f0_aaad, 0x735a_2d97].into_iter().fold(words, multiply))
}

impl<const D: usize> Noise<D> {
    /// A generator of tensors of `shape`, which has fewer than 2³¹ elements.
    pub fn new(shape: [usize; D], seed: u64, device: &Device) -> Self {
        let places = Tensor::arange(0..shape.iter().product::<usize>() as i64, device);
        let [low, middle, high] = [0, 31, 62].map(|shift| (seed >> shift) as i32 & WORD);
        let keyed = |words: Tensor<1, Int>, key: i32| mixed(words.bitwise_xor_scalar(key));
        let places = [0x1234_5678, low, middle, high].into_iter().fold(places, keyed);
        Self { places: places.reshape(shape), counter: Tensor::from_ints([0], device) }
    }

    /// The generator of only some of the numbers along an axis.
    pub(super) fn narrow(self, axis: usize, range: std::ops::Range<usize>) -> Self {
        Self { places: self.places.narrow(axis, range.start, range.len()), ..self }
    }

    /// The next numbers, uniform between 0 and 1 and never either.
    pub fn uniform(&mut self) -> Tensor<D> {
        let next = (self.counter.clone() + 1).bitwise_and_scalar(WORD);
        let words = mixed(self.places.clone().bitwise_xor(mixed(next.clone()).unsqueeze()));
        self.counter.inplace(|counter| flag::overwrite(counter, next));
        (words.bitwise_right_shift_scalar(8).float() + 0.5) / f64::from(1 << 23)
    }

    /// The next standard normal numbers, by Box and Muller's method.
    pub fn normal(&mut self) -> Tensor<D> {
        (self.uniform().log() * -2.0).sqrt() * (self.uniform() * std::f64::consts::TAU).cos()
    }
}

impl Noise<3> {
    /// The next uniform numbers, split along a first axis of `N`.
    pub(super) fn planes<const N: usize>(&mut self) -> [Tensor<2>; N] {
        let numbers = self.uniform();
        std::array::from_fn(|plane| numbers.clone().narrow(0, plane, 1).squeeze_dim(0))
    }
}

/// Maps uniform numbers to a range.
pub(super) fn between(uniform: Tensor<2>, low: f64, high: f64) -> Tensor<2> {
    uniform * (high - low) + low
}
