//! The memory that the CPU's threads add into.
//!
//! A float that takes millions of terms drifts, since each is rounded to the total's last place.
//! Wider cells would double the memory of every gradient for the sake of a few crowded elements.
//!
//! So one of every `BLOCK` items, chosen by a hash, runs a second time and drains the cells that it added to:
//! their values go to a list that is summed in f64, and they start again from zero. The more items add to a
//! cell, the likelier it is to be drained, which comes to about once in `BLOCK` of its terms.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::arguments::Binding;
use super::buffer::{Buffer, Memory};
use super::exec::Exec;
use crate::math::Dtype;

/// The items between two drains. An f32 sum of this many terms is accurate to about 1e-5.
pub const BLOCK: usize = 512;

/// The offsets and values of drained cells. The entries of one cell come in a fixed order.
pub type Drained = Arc<Mutex<Vec<(usize, f64)>>>;

/// Picks the item that drains, of a run of at most [`BLOCK`]. With periodic input, a fixed position
/// in the run would always miss the same cells.
pub fn drained_item(block: Range<usize>) -> usize {
    const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;
    let hash = (block.start as u64).wrapping_mul(MIXER);
    block.start + ((hash ^ hash >> 32).wrapping_mul(MIXER) >> 32) as usize % block.len()
}

/// Zeroed copies of a sum, and the buffer that their total goes to.
pub struct Copies {
    target: Buffer,
    /// Absent if the target itself serves.
    parts: Buffer,
    /// One for each copy.
    drained: Vec<Drained>,
}

impl Copies {
    pub fn new(exec: &Exec, sum: &Binding, copies: usize) -> Self {
        let target = sum.buffer.clone();
        let parts = if copies == 1 && target.dtype == sum.element {
            exec.clear(&target);
            Buffer::default()
        } else {
            Buffer::zeroed_on_host(sum.element, &[copies, target.len()])
        };
        Self { target, parts, drained: (0..copies).map(|_| Drained::default()).collect() }
    }

    /// Points a kernel's sum at a copy, to add to it or else to drain it.
    pub fn bind(&self, sum: &mut Binding, copy: usize, drains: bool) {
        sum.rebind(self.copy(copy));
        if drains {
            (sum.native_writes, sum.drained) = (0, Some(self.drained[copy].clone()));
        }
    }

    fn copy(&self, index: usize) -> Buffer {
        let Memory::Host(mut memory) = self.parts.memory.clone() else {
            return self.target.clone();
        };
        let len = self.target.len();
        memory.start = memory.start.wrapping_add(index * len * self.parts.dtype.size());
        Buffer::dense(Memory::Host(memory), self.parts.dtype, &[len])
    }

    pub fn finish(&self, exec: &Exec) {
        for (copy, drained) in self.drained.iter().enumerate() {
            let mut drained = drained.lock().expect("no thread panicked");
            drained.sort_by_key(|&(offset, _)| offset);
            let cells = self.copy(copy).workspace::<f64>();
            for entries in drained.chunk_by(|a, b| a.0 == b.0) {
                let (offset, total) =
                    (entries[0].0, entries.iter().map(|entry| entry.1).sum::<f64>());
                cells.store(offset, cells.load(offset) + total);
            }
        }
        match self.parts.dtype {
            _ if !self.parts.is_present() => {}
            Dtype::F64 => exec.add_up::<f64>(&self.parts, &self.target),
            _ => exec.add_up::<f32>(&self.parts, &self.target),
        }
    }
}
