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

use rayon::prelude::*;

use super::arguments::Binding;
use super::buffer::Buffer;
use super::exec::Exec;
use crate::math::{Dtype, Real};

/// The elements of the copies that are added up at a time.
const STRETCH: usize = 1 << 13;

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

/// Copies of a sum, and the buffer that their total goes to. That buffer is itself the first copy, if
/// it has the sum's type.
pub struct Copies {
    target: Buffer,
    parts: Vec<Buffer>,
    /// One for each copy.
    drained: Vec<Drained>,
}

impl Copies {
    /// Each copy is zeroed by a thread of its own.
    pub fn new(exec: &Exec, sum: &Binding, copies: usize) -> Self {
        let target = sum.buffer.clone();
        let zeroed = |copy| {
            if copy > 0 || target.dtype != sum.element {
                return Buffer::zeroed_on_host(sum.element, &[target.len()]);
            }
            exec.clear(&target);
            target.clone()
        };
        let parts = (0..copies).into_par_iter().map(zeroed).collect();
        Self { target, parts, drained: (0..copies).map(|_| Drained::default()).collect() }
    }

    /// Points a kernel's sum at a copy, to add to it or else to drain it.
    pub fn bind(&self, sum: &mut Binding, copy: usize, drains: bool) {
        sum.rebind(self.parts[copy].clone());
        if drains {
            (sum.native_writes, sum.drained) = (0, Some(self.drained[copy].clone()));
        }
    }

    pub fn finish(&self, exec: &Exec) {
        for (part, drained) in self.parts.iter().zip(&self.drained) {
            let mut drained = drained.lock().expect("no thread panicked");
            drained.sort_by_key(|&(offset, _)| offset);
            let cells = part.workspace::<f64>();
            for entries in drained.chunk_by(|a, b| a.0 == b.0) {
                let (offset, total) =
                    (entries[0].0, entries.iter().map(|entry| entry.1).sum::<f64>());
                cells.store(offset, cells.load(offset) + total);
            }
        }
        match self.parts[0].dtype {
            Dtype::F64 => self.add_up::<f64>(exec),
            _ => self.add_up::<f32>(exec),
        }
    }

    fn add_up<R: Real>(&self, exec: &Exec) {
        // SAFETY: the parts are distinct, their launch has ended, and each is borrowed once.
        let mut parts = self.parts.iter().map(|part| unsafe { &mut *part.host_elements::<R>() });
        let total = parts.next().expect("there is a copy");
        let others: Vec<_> = parts.collect();
        if !others.is_empty() {
            total.par_chunks_mut(STRETCH).enumerate().for_each(|(stretch, sums)| {
                for other in &others {
                    sums.iter_mut()
                        .zip(&other[stretch * STRETCH..])
                        .for_each(|(sum, &term)| *sum += term);
                }
            });
        }
        if self.target.dtype != R::DTYPE {
            exec.convert::<R>(&self.parts[0], &self.target);
        }
    }
}
