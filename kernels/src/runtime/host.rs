//! The CPU's schedule: the items of a kernel in a rayon loop.

use std::ops::Range;

use rayon::prelude::*;

use super::arguments::{Binding, Field, Item, Role};
use super::exec::Exec;
use super::host_sums::{BLOCK, Copies, drained_item};

/// Without a CPU backend, no kernel is instantiated for one.
pub const IS_COMPILED: bool = cfg!(feature = "cpu");

/// Fewer items than this are not worth handing to another thread.
const TASK_ITEMS: usize = 2048;

pub const ZONES: usize = 64;

/// How many items ahead the CPU prefetches: enough to cover a trip to main memory.
const LOOKAHEAD: usize = 12;

/// Marks a closure that is passed to a function as [`host_inline`] marks a function.
macro_rules! inlined {
    ($closure:expr) => {
        #[inline(always)]
        $closure
    };
}
pub(crate) use inlined;

/// What the CPU can be told about a kernel to run it faster. No hint changes a result, beyond the
/// order in which sums are rounded.
pub trait Hints<K> {
    /// The number of common cases, at most six. The loop over items is compiled once more for
    /// each, with AVX2 on x86-64.
    const CASES: usize = 0;

    /// Whether the arguments fall under this case. The case's loop asserts it, so the compiler
    /// treats whatever it tests as constant, as a GPU's compiler does with compile-time options.
    fn is_case(_kernel: &K, _case: usize) -> bool {
        false
    }

    /// The first so many cases take the [shortcut](Self::shortcut).
    const SHORTCUTS: usize = 0;

    /// A further test for those cases. It is asserted on its own, since the compiler learns only so much from one.
    fn suits_shortcut(_kernel: &K) -> bool {
        true
    }

    /// Runs some `items` of a row. It leaves those that it has no quicker way for to `usual`.
    fn shortcut(_kernel: &K, _row: usize, items: Range<usize>, usual: impl Fn(usize)) {
        items.for_each(usual);
    }

    /// Asks for the scattered memory that an item will need, so that cache misses overlap.
    fn prefetch(_kernel: &K, _row: usize, _item: usize) {}

    /// The channels that an item adds to, which multiply what a further copy of the sums may cost.
    fn channels(_kernel: &K) -> usize {
        1
    }

    /// Lets threads share sums that are too large to copy.
    const ZONING: Option<Zoning<K>> = None;
}

impl<K> Hints<K> for () {}

/// Gives each item of a kernel a zone, below [`ZONES`]. Zones that are not neighbours can run side
/// by side and add into one sum, with no copies and no atomics.
pub struct Zoning<K>(fn(&K, usize, usize) -> usize);

impl<K> Zoning<K> {
    /// # Safety
    /// Items whose zones are two or more apart add to no common element.
    pub const unsafe fn new(zone_of_row_and_item: fn(&K, usize, usize) -> usize) -> Self {
        Self(zone_of_row_and_item)
    }
}

/// Calls `work` on each of `rows` rows, of which a thread takes at least `least`.
///
/// # Safety
/// No call reads or writes an element of a view that another call writes.
pub unsafe fn each_row(rows: usize, least: usize, work: impl Fn(usize) + Send + Sync) {
    (0..rows).into_par_iter().with_min_len(least.max(1)).for_each(work);
}

pub fn each<K: Item + Field, H: Hints<K>>(exec: &Exec, rows: usize, items: usize, mut kernel: K) {
    let total = rows * items;
    let channels = H::channels(&kernel);
    let bindings = sums_of(&mut kernel);
    if bindings.is_empty() {
        return in_tasks::<K, H>(&kernel, items, total, TASK_ITEMS);
    }

    let sharing = Sharing::of(&bindings, rows, total, channels, H::ZONING.is_some());
    let is_by_row = bindings.iter().all(|sum| sum.role == Role::RowSum);
    let is_long = if is_by_row { items } else { total } > BLOCK;
    let copies = if let Sharing::Copies(copies) = sharing { copies } else { 1 };
    let sums: Vec<Copies> = bindings.iter().map(|sum| Copies::new(exec, sum, copies)).collect();

    let adder = |copy| {
        let bound = |drains| {
            let mut kernel = kernel.clone();
            let targets = sums_of(&mut kernel).into_iter();
            targets.zip(&sums).for_each(|(binding, sum)| sum.bind(binding, copy, drains));
            kernel
        };
        Adder { adding: bound(false), draining: is_long.then(|| bound(true)), items }
    };
    match sharing {
        Sharing::Rows => {
            let (adder, task) = (adder(0), TASK_ITEMS.next_multiple_of(items.max(1)));
            in_parts(total, task, &|part| adder.run::<H>(None, part));
        }
        Sharing::Zones => in_zones::<K, H>(&adder(0), total),
        Sharing::Copies(_) => in_parts(copies, 1, &|copy| {
            adder(copy.start).run::<H>(None, total * copy.start / copies..total * copy.end / copies)
        }),
    }
    sums.iter().for_each(|sum| sum.finish(exec));
}

fn sums_of(kernel: &mut impl Field) -> Vec<&mut Binding> {
    let mut bindings = kernel.bindings();
    bindings.retain(|binding| binding.is_sum() && binding.buffer.is_present());
    bindings
}

/// How many copies of a sum of `cells` cost little beside so many items' additions to it.
pub fn affordable_copies(additions: usize, cells: usize) -> usize {
    (4 * additions / cells.max(1)).max(1)
}

/// How threads keep out of each other's sums.
#[derive(Clone, Copy)]
enum Sharing {
    /// Each thread takes whole rows, and no two rows add to the same element.
    Rows,
    /// Each thread takes whole [zones](Zoning).
    Zones,
    /// This many threads each add into a copy of their own.
    Copies(usize),
}

impl Sharing {
    /// The cheapest way that keeps at least half as many threads busy as any other.
    fn of(
        sums: &[&mut Binding],
        rows: usize,
        total: usize,
        channels: usize,
        has_zones: bool,
    ) -> Self {
        let threads = rayon::current_num_threads().min(total / TASK_ITEMS).max(1);
        let cells: usize = sums.iter().map(|sum| sum.buffer.len()).sum();
        let copies = affordable_copies(total * channels, cells).min(threads);
        let busiest = if has_zones { threads } else { copies };
        if sums.iter().all(|sum| sum.role == Role::RowSum) && 2 * rows > busiest {
            Self::Rows
        } else if 2 * copies > busiest {
            Self::Copies(copies)
        } else {
            Self::Zones
        }
    }
}

/// A kernel that is bound to one copy of its sums.
struct Adder<K> {
    adding: K,
    /// The same kernel, bound to [drain](super::host_sums) its sums. It is absent if too few items
    /// add to them to need that.
    draining: Option<K>,
    items: usize,
}

impl<K: Item> Adder<K> {
    fn run<H: Hints<K>>(&self, list: Option<&[usize]>, span: Range<usize>) {
        let Some(draining) = &self.draining else {
            return run::<K, H>(&self.adding, self.items, Positions { list, span });
        };
        for start in span.clone().step_by(BLOCK) {
            let block = start..span.end.min(start + BLOCK);
            let chosen = drained_item(block.clone());
            run::<K, H>(&self.adding, self.items, Positions { list, span: block });
            run_any::<K, H>(draining, self.items, Positions { list, span: chosen..chosen + 1 });
        }
    }
}

/// Some of a launch's items, numbered row by row: the `span` itself, or that part of a `list`.
struct Positions<'a> {
    list: Option<&'a [usize]>,
    span: Range<usize>,
}

pub fn in_tasks<K: Item, H: Hints<K>>(kernel: &K, items: usize, total: usize, task: usize) {
    in_parts(total, task, &|span| run::<K, H>(kernel, items, Positions { list: None, span }));
}

/// Shares out `0..total` in parts of `size`. It is not generic, so rayon's loop is compiled once.
fn in_parts(total: usize, size: usize, work: &(dyn Fn(Range<usize>) + Sync)) {
    if total <= size {
        return work(0..total);
    }
    let parts = (0..total.div_ceil(size)).into_par_iter();
    parts.for_each(|part| work(part * size..total.min((part + 1) * size)));
}

/// Runs the even zones side by side, and then the odd ones.
fn in_zones<K: Item, H: Hints<K>>(adder: &Adder<K>, total: usize) {
    if const { H::ZONING.is_some() } {
        let (share, items) = (total.div_ceil(rayon::current_num_threads()), adder.items);
        let sort = |first: usize| {
            let Zoning(zone) = H::ZONING.expect("it was tested");
            let mut zones = vec![Vec::new(); ZONES];
            for position in first..total.min(first + share) {
                zones[zone(&adder.adding, position / items, position % items)].push(position);
            }
            zones
        };
        let shares: Vec<_> = (0..total).into_par_iter().step_by(share).map(sort).collect();
        for parity in 0..2 {
            in_parts(ZONES / 2, 1, &|pair| {
                for list in shares.iter().map(|zones| &zones[2 * pair.start + parity]) {
                    adder.run::<H>(Some(list), 0..list.len());
                }
            });
        }
    }
}

fn run<K: Item, H: Hints<K>>(kernel: &K, items: usize, positions: Positions) {
    macro_rules! cases {
        ($($case:literal),*) => {$(
            if const { $case < H::CASES } {
                let suits = $case >= H::SHORTCUTS || H::suits_shortcut(kernel);
                if has_wide_vectors() && H::is_case(kernel, $case) && suits {
                    // SAFETY: the CPU has the features that the loop is compiled for.
                    return unsafe { run_case::<K, H, $case>(kernel, items, positions) };
                }
            }
        )*};
    }
    if items > 0 {
        cases!(0, 1, 2, 3, 4, 5);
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
    if const { CASE >= H::SHORTCUTS } {
        in_order::<K, H>(kernel, items, positions);
    } else {
        assert!(H::suits_shortcut(kernel));
        assert!(positions.list.is_none(), "a kernel with shortcuts has no zones");
        for (row, within) in by_row(positions.span, items) {
            let usual = |item| {
                let span = row * items + item..row * items + item + 1;
                run_any::<K, H>(kernel, items, Positions { list: None, span })
            };
            H::shortcut(kernel, row, within, usual);
        }
    }
}

/// Cuts a span of positions into rows of `items`, and gives each row with its items.
#[host_inline]
fn by_row(span: Range<usize>, items: usize) -> impl Iterator<Item = (usize, Range<usize>)> {
    (span.start / items..span.end.div_ceil(items)).map(move |row| {
        (row, span.start.saturating_sub(row * items)..items.min(span.end - row * items))
    })
}

/// Not inlined, so that the compiler knows that no store changes `kernel`.
#[inline(never)]
fn run_any<K: Item, H: Hints<K>>(kernel: &K, items: usize, positions: Positions) {
    in_order::<K, H>(kernel, items, positions);
}

#[host_inline]
fn in_order<K: Item, H: Hints<K>>(kernel: &K, items: usize, positions: Positions) {
    let Positions { list, span } = positions;
    match list {
        None => {
            for (row, within) in by_row(span, items) {
                for item in within {
                    H::prefetch(kernel, row, (item + LOOKAHEAD).min(items - 1));
                    K::run(kernel, row, item);
                }
            }
        }
        Some(list) if const { H::ZONING.is_some() } => {
            for index in span {
                let ahead = list[(index + LOOKAHEAD).min(list.len() - 1)];
                H::prefetch(kernel, ahead / items, ahead % items);
                K::run(kernel, list[index] / items, list[index] % items);
            }
        }
        Some(_) => unreachable!("only zones are listed"),
    }
}
