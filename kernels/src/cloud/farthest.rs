//! Farthest-point samples (Gonzalez, 1985). Each depends on the one before, so a cloud is one job.

use super::BuildInputs;
use super::build::Clouds;
use crate::prelude::*;
use crate::primitive::HUGE;

#[derive(Serialize, Deserialize)]
pub struct Farthest;

slots!(FarthestOutputs {
    /// `[B, count]`
    chosen
});

impl Op for Farthest {
    const NAME: &'static str = "cloud::farthest";
    type Inputs<T: Default> = BuildInputs<T>;
    type Outputs<T: Default> = FarthestOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &BuildInputs<Buffer>,
        outputs: &FarthestOutputs<Buffer>,
    ) {
        let [rows, room] = [0, 1].map(|axis| inputs.points.dim(axis));
        let limits = exec.gpu.as_ref().map(|gpu| gpu.limits);
        let units = limits.map_or(1, |limits| {
            (room / 4).next_power_of_two().clamp(limits.least_units, limits.most_units)
        });
        let kernel = Spread::<R> {
            clouds: Clouds::new(&inputs.points, &inputs.counts),
            gaps: exec.scratch(R::DTYPE, &[rows, room]).workspace(),
            count: outputs.chosen.dim(1),
            chosen: outputs.chosen.output(),
            units,
        };
        match &exec.gpu {
            Some(gpu) => gpu.teams(exec, rows, units, kernel),
            None => exec.each(rows, 1, kernel),
        }
    }
}

arguments! {
    struct Spread<R: Real> {
        clouds: Clouds<R>,
        /// Each point's squared distance from the samples so far, or -1 if it is one.
        gaps: View<R>,
        count: usize,
        chosen: Out<i32>,
        #[cube(comptime)]
        units: usize,
    }
}

#[cube]
impl<R: Real> Spread<R> {
    /// Updates the gaps of a unit's points for the `last` sample. Gives the widest gap, and the
    /// first point that has it. At step 0 all finite points tie, but one that is not finite wins
    /// with the number -1, so its cloud gets no samples.
    #[host_inline]
    fn widest(&self, row: usize, unit: usize, step: usize, last: i32) -> (R, i32) {
        let mut widest = -one::<R>();
        let mut owner = NO_INDEX.runtime();
        let count = select(step == 0 || last >= 0, self.clouds.count(row), 0usize);
        for number in range_stepped(unit, count, self.units.runtime()) {
            let point = self.clouds.at(row, number);
            let mut gap = select(point.is_finite(), R::new(0.5f32 * HUGE), R::new(HUGE));
            if step > 0 {
                let offset = point - self.clouds.at(row, last as usize);
                gap = select(
                    number == last as usize,
                    -one::<R>(),
                    lesser(self.gaps.at(row, number), offset.dot(offset)),
                );
            }
            self.gaps.set(row, number, gap);
            owner =
                select(gap > widest, select(gap == R::new(HUGE), NO_INDEX, number as i32), owner);
            widest = greater(gap, widest);
        }
        (widest, owner)
    }
}

// SAFETY: an item reads and writes only its own row.
#[cube]
unsafe impl<R: Real> Item for Spread<R> {
    fn run(args: &Self, row: usize, _item: usize) {
        let mut last = NO_INDEX.runtime();
        for step in 0..args.count {
            let (_, owner) = args.widest(row, 0usize, step, last);
            args.chosen.set(row, step, owner);
            last = owner;
        }
    }
}

// SAFETY: a unit touches the gaps of the same points at every step, and only unit 0 writes the
// row's samples. Barriers separate the rounds of the reduction in shared memory.
#[cube]
unsafe impl<R: Real> Team for Spread<R> {
    fn run(args: &Self, row: usize, unit: usize) {
        let (bids, owners) =
            (View::<R>::shared(args.units, 1usize), View::<i32>::shared(args.units, 1usize));
        let mut last = NO_INDEX.runtime();
        for step in 0..args.count {
            let (widest, owner) = args.widest(row, unit, step, last);
            bids.set(0usize, unit, widest);
            owners.set(0usize, unit, owner);
            let mut width = args.units.runtime();
            while width > 1 {
                sync_cube();
                width /= 2;
                if unit < width {
                    let (own, bid, rival) = (
                        bids.at(0usize, unit),
                        bids.at(0usize, unit + width),
                        owners.at(0usize, unit + width),
                    );
                    if bid > own || bid == own && rival < owners.at(0usize, unit) {
                        bids.set(0usize, unit, bid);
                        owners.set(0usize, unit, rival);
                    }
                }
            }
            sync_cube();
            last = owners.at(0usize, 0usize);
            sync_cube();
            if unit == 0 {
                args.chosen.set(row, step, last);
            }
        }
    }
}
