//! Validation of every index into a GPU's global and shared memory.
//!
//! CubeCL's own validation prints overruns, which WGSL cannot do, and leaves shared memory out. So a validated
//! launch also binds an alarm word. An overrun sets it, and the host reads it after the launch.

use std::cell::Cell;

use cubecl::ir::{ExpandValue, Scope};
use cubecl::prelude::*;
use cubecl::server::Handle;

thread_local! {
    /// The alarm word of the kernel that this CPU thread is compiling. Keeping it here spares every
    /// view a field.
    static WORD: Cell<Option<ExpandValue>> = const { Cell::new(None) };
}

/// The kernel argument for the alarm word, which is bound only under validation.
#[derive(CubeType)]
pub struct Alarm {}

impl LaunchArg for Alarm {
    type RuntimeArg = Option<Handle>;
    type CompilationArg = bool;

    fn register(word: Option<Handle>, launcher: &mut KernelLauncher) -> bool {
        let Some(word) = word else { return false };
        // SAFETY: `Launch` allocates the handle with one `u32`.
        launcher.register_buffer(unsafe { BufferArg::from_raw_parts(word, 1) }, size_of::<u32>());
        true
    }

    fn expand(is_armed: &bool, builder: &mut KernelBuilder) -> AlarmExpand {
        let plain = BufferCompilationArg { inplace: None };
        WORD.set(is_armed.then(|| <[Atomic<u32>] as LaunchArg>::expand(&plain, builder).expand));
        AlarmExpand {}
    }
}

/// `index`, which under validation is checked against the length of `list`.
pub fn checked<E: CubePrimitive>(_list: &[E], index: usize) -> usize {
    index
}

pub mod checked {
    use super::*;

    pub fn expand<E: CubePrimitive>(
        scope: &Scope,
        list: &NativeExpand<[E]>,
        index: NativeExpand<usize>,
    ) -> NativeExpand<usize> {
        if let Some(word) = WORD.get() {
            validate::expand::<E>(scope, list, index, &word.into());
        }
        index
    }
}

/// Under validation, checks that an offset stays within one part of a shared view. The part has
/// `len` items, and the view's lanes lie `stride` apart.
pub fn check_part(
    scope: &Scope,
    offset: NativeExpand<usize>,
    stride: NativeExpand<usize>,
    len: usize,
) {
    if let Some(word) = WORD.get() {
        validate_part::expand(scope, offset, stride, &word.into(), len);
    }
}

#[cube]
fn validate<E: CubePrimitive>(list: &[E], index: usize, word: &[Atomic<u32>]) {
    if index >= list.len() {
        word[0].store(1u32);
    }
}

#[cube]
fn validate_part(offset: usize, stride: usize, word: &[Atomic<u32>], #[comptime] len: usize) {
    if offset % stride >= len {
        word[0].store(1u32);
    }
}
