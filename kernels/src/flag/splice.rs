//! Lays runs of up to three tensors end to end, along their second or third axis.

use crate::prelude::*;

#[derive(Serialize, Deserialize)]
pub struct Splice {
    pub axis: usize,
    /// Where each input's run starts, and its length. An absent input gives zeros.
    pub runs: [[usize; 2]; 3],
}

slots!(SpliceInputs {
    /// Axes of size 1 broadcast.
    first,
    second,
    third,
});

slots!(SpliceOutputs { joined });

impl Op for Splice {
    const NAME: &'static str = "flag::splice";
    type Inputs<T: Default> = SpliceInputs<T>;
    type Outputs<T: Default> = SpliceOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &SpliceInputs<Buffer>,
        outputs: &SpliceOutputs<Buffer>,
    ) {
        let joined = &outputs.joined;
        let [first, second, third] =
            [&inputs.first, &inputs.second, &inputs.third].map(Buffer::input::<R>);
        let kernel =
            Lay { runs: Runs::new(self, joined), first, second, third, joined: joined.output() };
        exec.each(joined.dim(0), joined.dim(1) * joined.dim(2), kernel);
    }

    fn backward<R: Real>(&self, exec: &Exec, pass: &Backward<Self>) {
        let (joined, to) = (&pass.from_outputs.joined, &pass.to_inputs);
        let [first, second, third] =
            [&to.first, &to.second, &to.third].map(|sum| sum.sum_for::<R>(joined.dim(0)));
        let kernel = SpliceAdjoint {
            runs: Runs::new(self, joined),
            first,
            second,
            third,
            joined: joined.gradient(),
        };
        exec.each(joined.dim(0), joined.dim(1) * joined.dim(2), kernel);
    }
}

arguments! {
    struct Runs {
        axis: usize,
        lanes: Divisor,
        /// Where the second and third runs begin in the result.
        second: usize,
        third: usize,
        /// Where each begins in its input.
        first_start: usize,
        second_start: usize,
        third_start: usize,
    }
}

impl Runs {
    fn new(op: &Splice, joined: &Buffer) -> Self {
        let [[first_start, second], [second_start, len], [third_start, _]] = op.runs;
        let lanes = Divisor::new(joined.dim(2));
        Self {
            axis: op.axis,
            lanes,
            second,
            third: second + len,
            first_start,
            second_start,
            third_start,
        }
    }
}

#[cube]
impl Runs {
    /// The input that an element of the result comes from, and its item and lane there.
    #[host_inline]
    fn source(&self, item: usize, lane: usize) -> (usize, usize, usize) {
        let place = select(self.axis == 1, item, lane);
        let input = (place >= self.second) as usize + (place >= self.third) as usize;
        let begins = select(input == 0, 0usize, select(input == 1, self.second, self.third));
        let start = select(
            input == 0,
            self.first_start,
            select(input == 1, self.second_start, self.third_start),
        );
        let own = place - begins + start;
        (input, select(self.axis == 1, own, item), select(self.axis == 1, lane, own))
    }
}

arguments! {
    struct Lay<R: Real> {
        runs: Runs,
        first: In<R>,
        second: In<R>,
        third: In<R>,
        joined: Out<R>,
    }
}

// SAFETY: an item writes its own element.
#[cube]
unsafe impl<R: Real> Item for Lay<R> {
    fn run(args: &Self, row: usize, element: usize) {
        let (item, lane) = args.runs.lanes.div_mod(element);
        let (input, own_item, own_lane) = args.runs.source(item, lane);
        let value = if input == 0 {
            args.first.lane(row, own_item, own_lane)
        } else if input == 1 {
            args.second.lane(row, own_item, own_lane)
        } else {
            args.third.lane(row, own_item, own_lane)
        };
        args.joined.set_lane(row, item, lane, value);
    }
}

arguments! {
    struct SpliceAdjoint<R: Real> {
        runs: Runs,
        joined: In<R>,
        first: Sum<R>,
        second: Sum<R>,
        third: Sum<R>,
    }
}

// SAFETY: an item writes only through sums, which are row sums only if each row has its own.
#[cube]
unsafe impl<R: Real> Item for SpliceAdjoint<R> {
    fn run(args: &Self, row: usize, element: usize) {
        let (item, lane) = args.runs.lanes.div_mod(element);
        let ((input, own_item, own_lane), term) =
            (args.runs.source(item, lane), args.joined.lane(row, item, lane));
        if input == 0 {
            args.first.add(row, own_item, own_lane, term);
        } else if input == 1 {
            args.second.add(row, own_item, own_lane, term);
        } else {
            args.third.add(row, own_item, own_lane, term);
        }
    }
}
