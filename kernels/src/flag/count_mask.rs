//! Which slots of a ragged batch are real.

use crate::prelude::*;

#[derive(Serialize, Deserialize)]
pub struct CountMask;

slots!(CountMaskInputs {
    /// `[B]`
    counts
});
slots!(CountMaskOutputs {
    /// `[B, N]`
    mask
});

impl Op for CountMask {
    const NAME: &'static str = "flag::count_mask";
    type Inputs<T: Default> = CountMaskInputs<T>;
    type Outputs<T: Default> = CountMaskOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &CountMaskInputs<Buffer>,
        outputs: &CountMaskOutputs<Buffer>,
    ) {
        let (rows, capacity) = (outputs.mask.dim(0), outputs.mask.dim(1));
        exec.each(
            rows,
            capacity,
            Mark { counts: inputs.counts.input(), capacity, mask: outputs.mask.output() },
        );
    }
}

arguments! {
    struct Mark {
        counts: In<i32>,
        capacity: usize,
        mask: Out<i32>,
    }
}

// SAFETY: an item writes its own element.
#[cube]
unsafe impl Item for Mark {
    fn run(args: &Self, row: usize, item: usize) {
        args.mask.set(row, item, (item < counted(&args.counts, row, args.capacity)) as i32);
    }
}
