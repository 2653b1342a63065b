//! The CPU's schedule: the items of a kernel in a rayon loop.

use std::ops::Range;

use rayon::prelude::*;

use super::arguments::{Binding, Field, Item, Role};
use super::buffer::{Buffer, Dtype, Memory};
use super::exec::Exec;

/// Fewer items than this are not worth handing to another thread.
const TASK_ITEMS: usize = 2048;

pub const ZONES: usize = 64;

/// How far ahead memory is asked for: enough items to cover a trip to main memory.
const LOOKAHEAD: usize = 12;

/// What the CPU can be told about a kernel to run it faster. No hint changes a result, beyond the
/// order in which sums are rounded.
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

    /// Whether the kernel has [`Hints::zone`].
    const HAS_ZONES: bool = false;

    /// An item's zone, below [`ZONES`]. Items whose zones are two or more apart must add to
    /// distinct elements, so that threads can share sums that are too large to copy.
    fn zone(_kernel: &K, _row: usize, _item: usize) -> usize {
        0
    }
}

impl<K> Hints<K> for () {}

pub fn each<K: Item + Field, H: Hints<K>>(exec: &Exec, rows: usize, items: usize, mut kernel: K) {
    let total = rows * items;
    let mut bindings = kernel.bindings();
    bindings.retain(|binding| binding.is_sum() && binding.buffer.is_present());
    if bindings.is_empty() {
        return in_tasks::<K, H>(&kernel, items, total, TASK_ITEMS);
    }

    let sharing = Sharing::of::<K, H>(&bindings, rows, total);
    let copies = if let Sharing::Copies(copies) = sharing { copies } else { 1 };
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
    match sharing {
        Sharing::Rows => {
            let task = TASK_ITEMS.next_multiple_of(items.max(1));
            in_tasks::<K, H>(&bound_to_copy(0), items, total, task);
        }
        Sharing::Zones => in_zones::<K, H>(&bound_to_copy(0), items, total),
        Sharing::Copies(_) => (0..copies).into_par_iter().for_each(|copy| {
            let share = total * copy / copies..total * (copy + 1) / copies;
            run::<K, H>(&bound_to_copy(copy), items, Positions::Run(share));
        }),
    }
    sums.iter().for_each(|sum| sum.finish(exec));
}

/// How threads keep out of each other's sums.
#[derive(Clone, Copy)]
enum Sharing {
    /// Each takes whole rows, which have sums of their own.
    Rows,
    /// Each takes whole [zones](Hints::zone).
    Zones,
    /// So many each add into a copy.
    Copies(usize),
}

impl Sharing {
    /// The cheapest way that keeps at least half as many threads busy as any other.
    fn of<K, H: Hints<K>>(sums: &[&mut Binding], rows: usize, total: usize) -> Self {
        let threads = rayon::current_num_threads().min(total / TASK_ITEMS).max(1);
        let cells: usize = sums.iter().map(|sum| sum.buffer.len()).sum();
        let copies = (4 * total / cells).clamp(1, threads);
        let busiest = if H::HAS_ZONES { threads } else { copies };
        if sums.iter().all(|sum| sum.role == Role::RowSum) && 2 * rows > busiest {
            Self::Rows
        } else if 2 * copies > busiest {
            Self::Copies(copies)
        } else {
            Self::Zones
        }
    }
}

/// Some of a launch's items, numbered row by row.
enum Positions<'a> {
    Run(Range<usize>),
    Listed(&'a [usize]),
}

pub fn in_tasks<K: Item, H: Hints<K>>(kernel: &K, items: usize, total: usize, task: usize) {
    if total <= task {
        return run::<K, H>(kernel, items, Positions::Run(0..total));
    }
    (0..total.div_ceil(task)).into_par_iter().for_each(|index| {
        run::<K, H>(kernel, items, Positions::Run(index * task..total.min((index + 1) * task)))
    });
}

/// Runs the even zones side by side, and then the odd ones.
fn in_zones<K: Item, H: Hints<K>>(kernel: &K, items: usize, total: usize) {
    let share = total.div_ceil(rayon::current_num_threads());
    let sort = |first: usize| {
        let mut zones = vec![Vec::new(); ZONES];
        for position in first..total.min(first + share) {
            zones[H::zone(kernel, position / items, position % items)].push(position);
        }
        zones
    };
    let shares: Vec<_> = (0..total).into_par_iter().step_by(share).map(sort).collect();
    for parity in 0..2 {
        (parity..ZONES).into_par_iter().step_by(2).for_each(|zone| {
            for list in shares.iter().map(|zones| &zones[zone]) {
                run::<K, H>(kernel, items, Positions::Listed(list));
            }
        });
    }
}

fn run<K: Item, H: Hints<K>>(kernel: &K, items: usize, positions: Positions) {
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
    if items > 0 {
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
    positions: Positions,
) {
    assert!(H::is_case(kernel, CASE));
    in_order::<K, H>(kernel, items, positions);
}

/// Not inlined, so that the compiler knows that no store changes `kernel`.
#[inline(never)]
fn run_any<K: Item, H: Hints<K>>(kernel: &K, items: usize, positions: Positions) {
    in_order::<K, H>(kernel, items, positions);
}

#[inline(always)]
fn in_order<K: Item, H: Hints<K>>(kernel: &K, items: usize, positions: Positions) {
    match positions {
        Positions::Run(run) => {
            for row in run.start / items..run.end.div_ceil(items) {
                let span = run.start.saturating_sub(row * items)..items.min(run.end - row * items);
                for item in span.clone() {
                    H::prefetch(kernel, row, (item + LOOKAHEAD).min(span.end - 1));
                    K::run(kernel, row, item);
                }
            }
        }
        Positions::Listed(list) if H::HAS_ZONES => {
            for (index, position) in list.iter().enumerate() {
                let ahead = list[(index + LOOKAHEAD).min(list.len() - 1)];
                H::prefetch(kernel, ahead / items, ahead % items);
                K::run(kernel, position / items, position % items);
            }
        }
        Positions::Listed(_) => unreachable!("only zones are listed"),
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
