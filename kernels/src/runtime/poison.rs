//! Under validation, fresh buffers hold a value that no kernel writes.
//!
//! The CPU panics when a kernel reads it. On a GPU it is a NaN that spoils the result, or an index
//! far out of bounds.

use super::buffer::{Buffer, Memory};
use super::exec::Exec;
use super::limits::is_validating;
use crate::math::Dtype;

/// A NaN in every float type, when repeated or halved to fit.
const POISON: [u8; 4] = 0x7ff9_7ffbu32.to_le_bytes();

/// Whether these are the bytes of a poisoned element. Narrower ones could be so by chance.
pub fn is_poison(element: &[u8]) -> bool {
    matches!(element.as_chunks().0, [POISON] | [POISON, POISON])
}

impl Exec {
    /// Poisons a dense output or scratch, if validation is on.
    pub fn poison(&self, buffer: &Buffer) {
        if !is_validating() {
            return;
        }
        // A byte may be one of Rust's `bool`, which has no spare value.
        let pattern: &[u8] = if buffer.dtype == Dtype::U8 { &[1] } else { &POISON };
        let len = buffer.len() * buffer.dtype.size();
        let mut bytes = pattern.repeat(len.div_ceil(pattern.len()));
        bytes.truncate(len);
        match (&buffer.memory, &self.gpu) {
            // SAFETY: the buffer is writable and holds `len` bytes, and no launch is running on it.
            (Memory::Host(host), _) => unsafe { host.start.copy_from(bytes.as_ptr(), len) },
            (Memory::Device(handle), Some(gpu)) => gpu.write(handle, bytes),
            _ => {}
        }
    }
}
