//! The CPU's counterpart of a plane: several items whose values vector instructions take together.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use super::inlined;

/// The items of a bundle.
pub const BUNDLE: usize = 8;
/// The largest value, in words.
const MOST_WORDS: usize = 17;

/// `EACH` values of type `T` for each item. They are cut into words of the size of `W`, and the same word of all
/// items lies together. So the compiler can turn the loops over items into vector instructions, provided that their
/// closure is inlined and has no side effects.
pub struct Bundle<W, T, const EACH: usize = 1> {
    words: [[[MaybeUninit<W>; BUNDLE]; MOST_WORDS]; EACH],
    value: PhantomData<T>,
}

union Cut<W: Copy, T: Copy> {
    value: T,
    words: [MaybeUninit<W>; MOST_WORDS],
}

impl<W: Copy, T: Copy, const EACH: usize> Bundle<W, T, EACH> {
    const WORDS: usize = size_of::<T>().div_ceil(size_of::<W>());

    #[host_inline]
    pub fn of_each(value: impl Fn(usize, usize) -> T) -> Self {
        const { assert!(Self::WORDS <= MOST_WORDS) };
        let words = const { [[[MaybeUninit::uninit(); BUNDLE]; MOST_WORDS]; EACH] };
        let mut bundle = Self { words, value: PhantomData };
        for item in 0..BUNDLE {
            for index in 0..EACH {
                bundle.set(item, index, value(item, index));
            }
        }
        bundle
    }

    #[host_inline]
    pub fn nth(&self, item: usize, index: usize) -> T {
        let mut words = [MaybeUninit::uninit(); MOST_WORDS];
        for (word, items) in words.iter_mut().zip(&self.words[index][..Self::WORDS]) {
            *word = items[item];
        }
        // SAFETY: `of_each` has set every value, so these words hold all the bytes of a `T`.
        unsafe { Cut { words }.value }
    }

    #[host_inline]
    fn set(&mut self, item: usize, index: usize, value: T) {
        // SAFETY: any bytes are a `MaybeUninit`.
        let words = unsafe { Cut { value }.words };
        for (word, items) in words.iter().zip(&mut self.words[index][..Self::WORDS]) {
            items[item] = *word;
        }
    }
}

impl<W: Copy, T: Copy> Bundle<W, T> {
    #[host_inline]
    pub fn of(value: impl Fn(usize) -> T) -> Self {
        Self::of_each(inlined!(|item, _| value(item)))
    }

    #[host_inline]
    pub fn at(&self, item: usize) -> T {
        self.nth(item, 0)
    }

    #[host_inline]
    pub fn update(&mut self, change: impl Fn(usize, &mut T)) {
        for item in 0..BUNDLE {
            let mut value = self.at(item);
            change(item, &mut value);
            self.set(item, 0, value);
        }
    }
}
