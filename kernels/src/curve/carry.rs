//! Carries per-point channels to the samples of a table.

use crate::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Policy {
    Linear,
    Nearest,
    Previous,
    Angle,
}
constant_fields!(Policy);

#[derive(Serialize, Deserialize)]
pub struct Carry {
    pub policy: Policy,
    pub zero_padding: bool,
}

slots!(CarryInputs {
    /// `[C, N]` or `[C, N, K]`, floats or integers.
    values,
    /// `[B, M]`
    i0,
    i1,
    frac,
    /// `[B]`
    index,
});
slots!(CarryOutputs {
    /// `[B, M]` or `[B, M, K]`
    values
});

impl Op for Carry {
    const NAME: &'static str = "curve::carry";
    type Inputs<T: Default> = CarryInputs<T>;
    type Outputs<T: Default> = CarryOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &CarryInputs<Buffer>,
        outputs: &CarryOutputs<Buffer>,
    ) {
        match inputs.values.dtype {
            dtype if dtype.is_float() => {
                let table = Table::<R>::new(self, inputs);
                let items = inputs.i0.dim(1) * table.channels;
                let blend = Blend {
                    table,
                    values: inputs.values.input(),
                    carried: outputs.values.output(),
                    zero_padding: self.zero_padding,
                };
                exec.each(inputs.i0.dim(0), items, blend);
            }
            Dtype::I64 => self.pick::<R, i64>(exec, inputs, outputs, -1),
            Dtype::U64 => self.pick::<R, u64>(exec, inputs, outputs, u64::MAX),
            Dtype::U32 => self.pick::<R, u32>(exec, inputs, outputs, u32::MAX),
            _ => self.pick::<R, i32>(exec, inputs, outputs, -1),
        }
    }

    fn backward<R: Real>(&self, exec: &Exec, pass: &Backward<Self>) {
        let (rows, slots) = (pass.inputs.i0.dim(0), pass.inputs.i0.dim(1));
        let table = Table::<R>::new(self, &pass.inputs);
        let kernel = CarryAdjoint {
            to_values: pass.to_inputs.values.row_sum(table.maps.are_disjoint(rows)),
            table,
            values: pass.inputs.values.input(),
            carried: pass.from_outputs.values.gradient(),
            to_frac: pass.to_inputs.frac.output(),
        };
        exec.each(rows, slots, kernel);
    }
}

impl Carry {
    fn pick<R: Real, T: Label>(
        &self,
        exec: &Exec,
        inputs: &CarryInputs<Buffer>,
        outputs: &CarryOutputs<Buffer>,
        all_ones: T,
    ) {
        let table = Table::<R>::new(self, inputs);
        let items = inputs.i0.dim(1) * table.channels;
        let pad = if self.zero_padding { T::from_int(0) } else { all_ones };
        exec.each(
            inputs.i0.dim(0),
            items,
            Pick { table, labels: inputs.values.input(), picked: outputs.values.output(), pad },
        );
    }
}

arguments! {
    struct Table<R: Real> {
        i0: In<i32>,
        i1: In<i32>,
        frac: In<R>,
        maps: Maps,
        capacity: usize,
        channels: usize,
        #[cube(comptime)]
        policy: Policy,
    }
}

impl<R: Real> Table<R> {
    fn new(op: &Carry, inputs: &CarryInputs<Buffer>) -> Self {
        Self {
            i0: inputs.i0.input(),
            i1: inputs.i1.input(),
            frac: inputs.frac.input(),
            maps: Maps::new(&inputs.index, inputs.values.dim(0)),
            capacity: inputs.values.dim(1),
            channels: inputs.values.dim(2),
            policy: op.policy,
        }
    }
}

/// The points that a sample draws on. A policy that picks one names it as `first`.
#[derive(CubeType)]
struct Entry<R: Real> {
    real: bool,
    curve: usize,
    first: usize,
    second: usize,
    frac: R,
}

#[cube]
impl<R: Real> Table<R> {
    #[host_inline]
    fn entry(&self, row: usize, slot: usize) -> Entry<R> {
        let curve = self.maps.of(row);
        let (i0, i1, frac) =
            (self.i0.at(row, slot), self.i1.at(row, slot), self.frac.at(row, slot));
        let (first, second) = (i0 as usize, i1 as usize);
        let later = comptime!(self.policy == Policy::Nearest).runtime() && frac > R::new(0.5f32);
        Entry::<R> {
            real: self.maps.has(curve)
                && i0 >= 0
                && i1 >= 0
                && first < self.capacity
                && second < self.capacity,
            curve,
            first: select(later, second, first),
            second,
            frac,
        }
    }
}

/// The short way round from one angle to another.
#[cube]
#[host_inline]
fn turn<R: Real>(from: R, to: R) -> R {
    wrap_angle::<R>(unwound::<R>(to) - unwound::<R>(from))
}

arguments! {
    struct Blend<R: Real> {
        table: Table<R>,
        values: In<R>,
        carried: Out<R>,
        #[cube(comptime)]
        zero_padding: bool,
    }
}

// SAFETY: an item writes its own slot and channel.
#[cube]
unsafe impl<R: Real> Item for Blend<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, item: usize) {
        let (slot, channel) = (item / args.table.channels, item % args.table.channels);
        let entry = args.table.entry(row, slot);
        let mut value = padding::<R>(args.zero_padding.runtime());
        if entry.real {
            let a = args.values.lane(entry.curve, entry.first, channel);
            let b = args.values.lane(entry.curve, entry.second, channel);
            if comptime!(args.table.policy == Policy::Linear) {
                value = lerp::<R>(a, b, entry.frac);
            } else if comptime!(args.table.policy == Policy::Angle) {
                value = wrap_angle::<R>(unwound::<R>(a) + entry.frac * turn::<R>(a, b));
            } else {
                value = a;
            }
        }
        args.carried.set_lane(row, slot, channel, value);
    }
}

arguments! {
    struct CarryAdjoint<R: Real> {
        table: Table<R>,
        values: In<R>,
        carried: In<R>,
        to_values: Sum<R>,
        to_frac: Out<R>,
    }
}

// SAFETY: an item writes only at its own place, and adds the rest through sums. Those are row sums
// only where each row has a map to itself.
#[cube]
unsafe impl<R: Real> Item for CarryAdjoint<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, item: usize) {
        let entry = args.table.entry(row, item);
        let mut by_frac = zero::<R>();
        if entry.real {
            for channel in 0..args.table.channels {
                let gradient = args.carried.lane(row, item, channel);
                if comptime!(matches!(args.table.policy, Policy::Nearest | Policy::Previous)) {
                    args.to_values.add(entry.curve, entry.first, channel, gradient);
                } else {
                    args.to_values.add(
                        entry.curve,
                        entry.first,
                        channel,
                        gradient * (one::<R>() - entry.frac),
                    );
                    args.to_values.add(entry.curve, entry.second, channel, gradient * entry.frac);
                    let a = args.values.lane(entry.curve, entry.first, channel);
                    let b = args.values.lane(entry.curve, entry.second, channel);
                    let is_angle = comptime!(args.table.policy == Policy::Angle);
                    let change = if is_angle { turn::<R>(a, b) } else { b - a };
                    by_frac += select(is_finite::<R>(change), gradient * change, zero::<R>());
                }
            }
        }
        args.to_frac.set(row, item, by_frac);
    }
}

arguments! {
    struct Pick<R: Real, T: Label> {
        table: Table<R>,
        labels: In<T>,
        picked: Out<T>,
        pad: T,
    }
}

// SAFETY: an item writes its own slot and channel.
#[cube]
unsafe impl<R: Real, T: Label> Item for Pick<R, T> {
    fn run(args: &Self, row: usize, item: usize) {
        let (slot, channel) = (item / args.table.channels, item % args.table.channels);
        let entry = args.table.entry(row, slot);
        let mut label = args.pad;
        if entry.real {
            label = args.labels.lane(entry.curve, entry.first, channel);
        }
        args.picked.set_lane(row, slot, channel, label);
    }
}
