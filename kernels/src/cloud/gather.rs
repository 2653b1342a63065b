//! The channels of points, by their numbers.

use crate::prelude::*;

#[derive(Serialize, Deserialize)]
pub struct Gather {
    pub is_float: bool,
    pub zero_padding: bool,
}

slots!(GatherInputs {
    /// `[B, N, C]`, or one row for all.
    channels,
    /// `[B, Q]` or `[B, Q, k]`
    numbers,
});
slots!(GatherOutputs {
    /// The numbers' shape, with a last axis of `C`.
    values
});

impl Op for Gather {
    const NAME: &'static str = "cloud::gather";
    type Inputs<T: Default> = GatherInputs<T>;
    type Outputs<T: Default> = GatherOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &GatherInputs<Buffer>,
        outputs: &GatherOutputs<Buffer>,
    ) {
        let (values, none) = (outputs.values.in_rows(), Buffer::default());
        let only_if = |wanted, buffer| if wanted { buffer } else { &none };
        let kernel = Fetch::<R> {
            places: Places::new(inputs),
            floats: only_if(self.is_float, &inputs.channels).input(),
            labels: only_if(!self.is_float, &inputs.channels).input(),
            to_floats: only_if(self.is_float, &values).output(),
            to_labels: only_if(!self.is_float, &values).output(),
            zero_padding: self.zero_padding,
        };
        exec.each(values.dim(0), values.dim(1) * values.dim(2), kernel);
    }

    fn backward<R: Real>(&self, exec: &Exec, pass: &Backward<Self>) {
        let values = pass.from_outputs.values.in_rows();
        let kernel = GatherAdjoint::<R> {
            places: Places::new(&pass.inputs),
            values: values.gradient(),
            to_channels: pass.to_inputs.channels.sum_for(values.dim(0)),
        };
        exec.each(values.dim(0), values.dim(1) * values.dim(2), kernel);
    }
}

arguments! {
    struct Places {
        numbers: In<i32>,
        per_query: Divisor,
        channels: Divisor,
        room: usize,
    }
}

impl Places {
    fn new(GatherInputs { channels, numbers }: &GatherInputs<Buffer>) -> Self {
        let [per_query, width] = [numbers.dim(2), channels.dim(2)].map(Divisor::new);
        Self { numbers: numbers.input(), per_query, channels: width, room: channels.dim(1) }
    }
}

#[cube]
impl Places {
    /// The item and channel of an element of the result, and the number of its point.
    #[host_inline]
    fn at(&self, row: usize, element: usize) -> (usize, usize, i32) {
        let (item, channel) = self.channels.div_mod(element);
        let (query, place) = self.per_query.div_mod(item);
        (item, channel, self.numbers.lane(row, query, place))
    }

    #[host_inline]
    fn has(&self, number: i32) -> bool {
        number >= 0 && (number as usize) < self.room
    }
}

arguments! {
    struct Fetch<R: Real> {
        places: Places,
        floats: In<R>,
        labels: In<i32>,
        to_floats: Out<R>,
        to_labels: Out<i32>,
        #[cube(comptime)]
        zero_padding: bool,
    }
}

// SAFETY: an item writes its own element.
#[cube]
unsafe impl<R: Real> Item for Fetch<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, element: usize) {
        let (item, channel, number) = args.places.at(row, element);
        let is_zero = args.zero_padding.runtime() && number == NO_INDEX;
        let mut value = padding::<R>(is_zero);
        let mut label = select(is_zero, 0i32, NO_INDEX);
        if args.places.has(number) {
            value = args.floats.lane(row, number as usize, channel);
            label = args.labels.lane(row, number as usize, channel);
        }
        args.to_floats.set_lane(row, item, channel, value);
        args.to_labels.set_lane(row, item, channel, label);
    }
}

arguments! {
    struct GatherAdjoint<R: Real> {
        places: Places,
        values: In<R>,
        to_channels: Sum<R>,
    }
}

// SAFETY: an item writes only through a sum, which is a row sum only if each row has its own.
#[cube]
unsafe impl<R: Real> Item for GatherAdjoint<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, element: usize) {
        let (item, channel, number) = args.places.at(row, element);
        if args.places.has(number) {
            args.to_channels.add(
                row,
                number as usize,
                channel,
                args.values.lane(row, item, channel),
            );
        }
    }
}
