//! Copies the rows that a mask picks.

use crate::prelude::*;

#[derive(Serialize, Deserialize)]
pub struct CopyRows {
    /// Copies the inactive rows instead, and zeroes the others: the gradient of a previous result.
    pub skipped: bool,
}

slots!(CopyRowsInputs {
    /// A row for each element of `active`.
    source,
    active,
});
slots!(CopyRowsOutputs { target });

impl Op for CopyRows {
    const NAME: &'static str = "flag::copy_rows";
    type Inputs<T: Default> = CopyRowsInputs<T>;
    type Outputs<T: Default> = CopyRowsOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &CopyRowsInputs<Buffer>,
        outputs: &CopyRowsOutputs<Buffer>,
    ) {
        let copy = match outputs.target.dtype {
            dtype if dtype.is_float() => copy::<R>,
            Dtype::I64 => copy::<i64>,
            Dtype::U64 => copy::<u64>,
            Dtype::U32 => copy::<u32>,
            _ => copy::<i32>,
        };
        copy(exec, &inputs.source, &inputs.active, &outputs.target, self.skipped, self.skipped);
    }

    fn backward<R: Real>(&self, exec: &Exec, pass: &Backward<Self>) {
        copy::<R>(
            exec,
            &pass.from_outputs.target,
            &pass.inputs.active,
            &pass.to_inputs.source,
            self.skipped,
            true,
        );
    }
}

fn copy<T: Element>(
    exec: &Exec,
    source: &Buffer,
    active: &Buffer,
    target: &Buffer,
    skipped: bool,
    zeroes: bool,
) {
    let last = target.shape.len().saturating_sub(1).max(1);
    let (source, target) = (source.grouped(1, last), target.grouped(1, last));
    let kernel = CopyPicked::<T> {
        source: source.input(),
        active: active.input(),
        target: target.output(),
        lanes: target.dim(2),
        skipped,
        zeroes,
    };
    exec.each(target.dim(0), target.dim(1) * target.dim(2), kernel);
}

arguments! {
    struct CopyPicked<T: Element> {
        source: In<T>,
        active: In<i32>,
        target: Out<T>,
        lanes: usize,
        #[cube(comptime)]
        skipped: bool,
        #[cube(comptime)]
        zeroes: bool,
    }
}

// SAFETY: an item writes its own element.
#[cube]
unsafe impl<T: Element> Item for CopyPicked<T> {
    fn run(args: &Self, row: usize, element: usize) {
        let (item, lane) = (element / args.lanes, element % args.lanes);
        if differ(is_active(&args.active, row), args.skipped.runtime()) {
            args.target.set_lane(row, item, lane, args.source.lane(row, item, lane));
        } else if args.zeroes {
            args.target.set_lane(row, item, lane, T::from_int(0));
        }
    }
}
