//! Lists the marked items of each row, in order.

use cubecl::prelude::*;

use super::rows::is_active;
use super::{Buffer, Exec, In, Item, Out, arguments};
use crate::math::Dtype;

impl Exec {
    /// Takes `[B, N]` marks of 0 or 1, and gives `[B, N]` lists of the marked items, with arbitrary
    /// contents after them. Each mark becomes a rank: the number of marks up to and including it.
    /// `sizes`, `[B]`, gets the length of each list.
    pub(crate) fn compact(&self, marks: &Buffer, active: &Buffer, sizes: &Buffer) -> Buffer {
        let (rows, len) = (marks.dim(0), marks.dim(1));
        let list = self.scratch(Dtype::I32, &[rows, len]);
        self.scan::<i32>(marks, active, false);
        let kernel = Compact {
            ranks: marks.input(),
            active: active.input(),
            list: list.output(),
            sizes: sizes.output(),
            len,
        };
        self.each(rows, len, kernel);
        list
    }
}

arguments! {
    struct Compact {
        ranks: In<i32>,
        active: In<i32>,
        list: Out<i32>,
        sizes: Out<i32>,
        len: usize,
    }
}

// SAFETY: the marked items of a row have distinct ranks, and only its last item writes its size.
#[cube]
unsafe impl Item for Compact {
    #[host_inline]
    fn run(args: &Self, row: usize, item: usize) {
        if is_active(&args.active, row) {
            let rank = args.ranks.at(row, item);
            let earlier = if item > 0 { args.ranks.at(row, item - 1) } else { 0i32.runtime() };
            if rank > earlier {
                args.list.set(row, earlier as usize, item as i32);
            }
            if item + 1 == args.len {
                args.sizes.set_of(row, rank);
            }
        }
    }
}
