//! Conditions around barriers.
//!
//! WGSL lets a barrier depend only on values that its compiler can prove equal in all units of a
//! cube, and a value loaded from a buffer is never one. Browsers enforce that, though naga does not.

use cubecl::ir::Scope;
use cubecl::prelude::*;

use super::In;

/// A key in the kernel's scope. The size registered under it is 1 in WGSL, which wants that proof, and else 0.
struct Sceptical;

/// Says at the start of a kernel whether it is compiled to WGSL.
pub fn declare_wgsl(_is_wgsl: bool) {}

pub mod declare_wgsl {
    use super::*;

    pub fn expand(scope: &Scope, is_wgsl: bool) {
        scope.register_size::<Sceptical>(usize::from(is_wgsl));
    }
}

/// Takes a value below `2^32` that is equal in all units of the cube, and returns it in a form that
/// barriers may depend on. Every unit must make the call, because in WGSL it is a barrier itself.
pub fn agreed(value: usize) -> usize {
    value
}

pub mod agreed {
    use super::*;

    pub fn expand(scope: &Scope, value: NativeExpand<usize>) -> NativeExpand<usize> {
        match scope.resolve_size::<Sceptical>() {
            Some(1) => broadcast::expand(scope, value),
            _ => value,
        }
    }
}

#[cube]
fn broadcast(value: usize) -> usize {
    let mut word = Shared::new_slice(1usize);
    if UNIT_POS == 0 {
        word[0] = value as u32;
    }
    workgroup_uniform_load(&word[0]) as usize
}

/// Whether `row`, which the whole cube shares, is active. The answer is [`agreed`], so it may guard a barrier.
#[cube]
pub fn is_cube_active(active: &In<i32>, row: usize) -> bool {
    if active.is_present() { agreed((active.of(row) > 0) as usize) == 1 } else { true.runtime() }
}
