//! The signed arc length from one place to another, the short way round a loop.

use crate::prelude::*;

#[derive(Serialize, Deserialize)]
pub struct Progress {
    pub closed: bool,
    pub zero_padding: bool,
}

slots!(ProgressInputs {
    /// `[C]`
    lengths,
    /// `[B, Q]`
    from,
    to,
    /// `[B]`
    index,
});
slots!(ProgressOutputs { progress });

impl Progress {
    fn trips<R: Real>(&self, inputs: &ProgressInputs<Buffer>) -> Trips<R> {
        Trips {
            lengths: inputs.lengths.input(),
            from: inputs.from.input(),
            to: inputs.to.input(),
            maps: Maps::new(&inputs.index, inputs.lengths.dim(0)),
            closed: self.closed,
        }
    }
}

impl Op for Progress {
    const NAME: &'static str = "curve::progress";
    type Inputs<T: Default> = ProgressInputs<T>;
    type Outputs<T: Default> = ProgressOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &ProgressInputs<Buffer>,
        outputs: &ProgressOutputs<Buffer>,
    ) {
        let kernel = Travel::<R> {
            trips: self.trips(inputs),
            progress: outputs.progress.output(),
            zero_padding: self.zero_padding,
        };
        exec.each(inputs.from.dim(0), inputs.from.dim(1), kernel);
    }

    fn backward<R: Real>(&self, exec: &Exec, pass: &Backward<Self>) {
        let kernel = ProgressAdjoint::<R> {
            trips: self.trips(&pass.inputs),
            progress: pass.from_outputs.progress.gradient(),
            to_lengths: pass.to_inputs.lengths.sum(),
            to_from: pass.to_inputs.from.output(),
            to_to: pass.to_inputs.to.output(),
        };
        exec.each(pass.inputs.from.dim(0), pass.inputs.from.dim(1), kernel);
    }
}

arguments! {
    struct Trips<R: Real> {
        lengths: In<R>,
        from: In<R>,
        to: In<R>,
        maps: Maps,
        #[cube(comptime)]
        closed: bool,
    }
}

#[cube]
impl<R: Real> Trips<R> {
    /// The progress, which is NaN for a bad trip, and the whole laps that it leaves out.
    #[host_inline]
    fn trip(&self, row: usize, item: usize) -> (R, R) {
        let curve = self.maps.of(row);
        let length = if self.maps.has(curve) { self.lengths.of(curve) } else { R::not_a_number() };
        let change = self.to.at(row, item) - self.from.at(row, item);
        let wraps = self.closed.runtime() && length > zero::<R>();
        let laps = select(wraps, R::round_down(change / length + R::new(0.5f32)), zero::<R>());
        let real = is_finite::<R>(length) && is_finite::<R>(change) && is_finite::<R>(laps);
        (select(real, change - laps * length, R::not_a_number()), laps)
    }
}

arguments! {
    struct Travel<R: Real> {
        trips: Trips<R>,
        progress: Out<R>,
        #[cube(comptime)]
        zero_padding: bool,
    }
}

// SAFETY: an item writes only the results at its own row and place.
#[cube]
unsafe impl<R: Real> Item for Travel<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, item: usize) {
        let (progress, _) = args.trips.trip(row, item);
        let pad = padding::<R>(args.zero_padding.runtime());
        args.progress.set(row, item, select(is_nan::<R>(progress), pad, progress));
    }
}

arguments! {
    struct ProgressAdjoint<R: Real> {
        trips: Trips<R>,
        progress: In<R>,
        to_lengths: Sum<R>,
        to_from: Out<R>,
        to_to: Out<R>,
    }
}

// SAFETY: an item writes at its own place, and adds to the lengths through a sum.
#[cube]
unsafe impl<R: Real> Item for ProgressAdjoint<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, item: usize) {
        let (progress, laps) = args.trips.trip(row, item);
        let real = !is_nan::<R>(progress);
        let gradient = select(real, args.progress.at(row, item), zero::<R>());
        if real && laps != zero::<R>() {
            args.to_lengths.add(args.trips.maps.of(row), 0usize, 0usize, -laps * gradient);
        }
        args.to_from.set(row, item, -gradient);
        args.to_to.set(row, item, gradient);
    }
}
