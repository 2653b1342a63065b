//! The CPU's schedule: the items of a kernel in a rayon loop.

use std::ops::Range;

use rayon::prelude::*;

use super::arguments::{Field, Item, Role};
use super::buffer::{Buffer, Dtype, Memory};
use super::exec::Exec;

/// Fewer items than this are not worth handing to another thread.
const TASK_ITEMS: usize = 2048;

/// How far ahead memory is asked for: enough items to cover a trip to main memory.
const LOOKAHEAD: usize = 12;

/// What the CPU can be told about a kernel to run it faster. Neither hint changes a result.
pub trait Hints<K> {
    /// The common cases, for each of which the loop is compiled once more, on x86-64 with AVX2. At
    /// most five.
    const CASES: usize = 0;

    /// Whether the arguments are of this case. In its loop the compiler knows whatever this tests,
    /// as a GPU's compiler does.
    fn is_case(_kernel: &K, _case: usize) -> bool {
        false
    }

    /// Asks for the scattered memory that an item will need, so that cache misses overlap.
    fn prefetch(_kernel: &K, _row: usize, _item: usize) {}
}

impl<K> Hints<K> for () {}

pub fn each<K: Item + Field, H: Hints<K>>(exec: &Exec, rows: usize, items: usize, mut kernel: K) {
    let total = rows * items;
    let mut bindings = kernel.bindings();
    bindings.retain(|binding| binding.is_sum() && binding.buffer.is_present());
    if bindings.is_empty() {
        return in_tasks::<K, H>(&kernel, items, total, TASK_ITEMS);
    }

    // Each thread adds into its own copy of the sums, unless rows keep them apart.
    let disjoint = bindings.iter().all(|binding| binding.role == Role::RowSum);
    let cells: usize = bindings.iter().map(|binding| binding.buffer.len()).sum();
    let worthwhile = (total / TASK_ITEMS).min(4 * total / cells);
    let copies = if disjoint { 1 } else { worthwhile.clamp(1, rayon::current_num_threads()) };
    let sums: Vec<Copies> = bindings
        .iter()
        .map(|binding| Copies::new(exec, &binding.buffer, binding.element, copies))
        .collect();

    let bound_to_copy = |copy| {
        let mut kernel = kernel.clone();
        let bindings = kernel.bindings().into_iter();
        let targets = bindings.filter(|binding| binding.is_sum() && binding.buffer.is_present());
        targets.zip(&sums).for_each(|(binding, sum)| binding.rebind(sum.copy(copy)));
        kernel
    };
    if disjoint {
        in_tasks::<K, H>(
            &bound_to_copy(0),
            items,
            total,
            TASK_ITEMS.next_multiple_of(items.max(1)),
        );
    } else {
        (0..copies).into_par_iter().for_each(|copy| {
            let share = total * copy / copies..total * (copy + 1) / copies;
            run::<K, H>(&bound_to_copy(copy), items, share);
        });
    }
    sums.iter().for_each(|sum| sum.finish(exec));
}

pub fn in_tasks<K: Item, H: Hints<K>>(kernel: &K, items: usize, total: usize, task: usize) {
    if total <= task {
        return run::<K, H>(kernel, items, 0..total);
    }
    (0..total.div_ceil(task))
        .into_par_iter()
        .for_each(|index| run::<K, H>(kernel, items, index * task..total.min((index + 1) * task)));
}

fn run<K: Item, H: Hints<K>>(kernel: &K, items: usize, positions: Range<usize>) {
    macro_rules! cases {
        ($($case:literal),*) => {$(
            if const { $case < H::CASES } {
                if has_wide_vectors() && H::is_case(kernel, $case) {
                    // SAFETY: the CPU has the features that the loop is compiled for.
                    return unsafe { run_case::<K, H, $case>(kernel, items, positions) };
                }
            }
        )*};
    }
    if !positions.is_empty() {
        cases!(0, 1, 2, 3, 4);
        run_any::<K, H>(kernel, items, positions);
    }
}

fn has_wide_vectors() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("lzcnt");
    #[cfg(not(target_arch = "x86_64"))]
    true
}

/// Rust never fuses a multiplication with an addition, so these features change no result.
///
/// # Safety
/// The CPU [has wide vectors](has_wide_vectors).
#[inline(never)]
#[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,bmi1,lzcnt"))]
unsafe fn run_case<K: Item, H: Hints<K>, const CASE: usize>(
    kernel: &K,
    items: usize,
    positions: Range<usize>,
) {
    assert!(H::is_case(kernel, CASE));
    in_order::<K, H>(kernel, items, positions);
}

/// Not inlined, so that the compiler knows that no store changes `kernel`.
#[inline(never)]
fn run_any<K: Item, H: Hints<K>>(kernel: &K, items: usize, positions: Range<usize>) {
    in_order::<K, H>(kernel, items, positions);
}

#[inline(always)]
fn in_order<K: Item, H: Hints<K>>(kernel: &K, items: usize, positions: Range<usize>) {
    for row in positions.start / items..positions.end.div_ceil(items) {
        let span =
            positions.start.saturating_sub(row * items)..items.min(positions.end - row * items);
        for item in span.clone() {
            H::prefetch(kernel, row, (item + LOOKAHEAD).min(span.end - 1));
            K::run(kernel, row, item);
        }
    }
}

/// The zeroed memory that the threads add into, and the buffer their total goes to.
struct Copies {
    target: Buffer,
    /// Absent if the target itself serves.
    parts: Buffer,
}

impl Copies {
    fn new(exec: &Exec, target: &Buffer, element: Dtype, copies: usize) -> Self {
        let parts = if copies == 1 && target.dtype == element {
            exec.clear(target);
            Buffer::default()
        } else {
            Buffer::zeroed_on_host(element, &[copies, target.len()])
        };
        Self { target: target.clone(), parts }
    }

    fn copy(&self, index: usize) -> Buffer {
        let Memory::Host(mut memory) = self.parts.memory.clone() else {
            return self.target.clone();
        };
        let len = self.target.len();
        memory.start = memory.start.wrapping_add(index * len * self.parts.dtype.size());
        Buffer::dense(Memory::Host(memory), self.parts.dtype, &[len])
    }

    fn finish(&self, exec: &Exec) {
        match self.parts.dtype {
            _ if !self.parts.is_present() => {}
            Dtype::F64 => exec.add_up::<f64>(&self.parts, &self.target),
            _ => exec.add_up::<f32>(&self.parts, &self.target),
        }
    }
}
