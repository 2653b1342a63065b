//! What every op promises, whatever its input. Each test puts the whole table through one kind of trial.

mod bodies;
mod clouds;
mod meshes;
mod table;
mod trial;

use std::panic::{AssertUnwindSafe, catch_unwind};

use burn::tensor::DType;
use burn_geometry::with_deterministic_gradients;

use crate::support::*;
use trial::{Array, Call, Change, Layout, Outcome, Role, Trial, has_rows};

/// An op, and what it gives on plain inputs.
struct Subject {
    op: fn(&mut Call),
    plain: Outcome,
}

fn all_ops() -> Vec<table::Op> {
    [
        table::CURVE,
        table::BVH,
        meshes::MESH,
        bodies::BODIES,
        clouds::CLOUD,
        table::SDF,
        table::NDIMAGE,
        table::FLAG,
    ]
    .concat()
}

fn for_every_op(check: impl Fn(&Subject)) {
    for_ops(&all_ops(), check);
}

/// The same for a long trial, which under `CONTRACT_SEED` takes a quarter of the ops. Trials with
/// different numbers take different ones.
fn for_every_op_or_a_share(number: u64, check: impl Fn(&Subject)) {
    let mut ops = all_ops();
    if let Ok(seed) = std::env::var("CONTRACT_SEED") {
        let seed: u64 = seed.parse().expect("CONTRACT_SEED is a whole number");
        let (mut random, all) = (Random::new(seed ^ number << 32), ops.len());
        ops = (0..all.div_ceil(4)).map(|_| ops.swap_remove(random.below(ops.len()))).collect();
        skip(&format!("{} of {all} ops in a long trial, by CONTRACT_SEED", all - ops.len()));
    }
    for_ops(&ops, check);
}

/// Runs `check` on each op, and reports all that fail.
fn for_ops(ops: &[table::Op], check: impl Fn(&Subject)) {
    let failure = |&(name, op): &table::Op| {
        let outcome = attempt(|| check(&Subject { op, plain: Trial::default().run(op) }));
        outcome.err().map(|message| format!("{name}: {message}"))
    };
    let failures: Vec<String> = ops.iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

fn attempt<T>(call: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(call)).map_err(|panic| panic_message(&*panic).into())
}

/// Whether a panic is one of our checks, which name the op, the argument and what came.
fn is_refusal(message: &str) -> bool {
    message.contains("::") && message.contains("` must ") && message.contains(", got ")
}

impl Subject {
    fn inputs(&self, roles: &[Role]) -> Vec<usize> {
        (0..self.plain.inputs.len())
            .filter(|&input| roles.contains(&self.plain.inputs[input].1))
            .collect()
    }

    /// Runs a trial and checks its outcome, naming the trial if either fails.
    fn check(&self, trial: Trial, check: impl FnOnce(Outcome)) {
        attempt(|| check(trial.run(self.op)))
            .unwrap_or_else(|message| panic!("{trial:?}: {message}"));
    }

    /// The same, but the op may refuse the trial.
    fn check_unless_refused(&self, trial: Trial, check: impl FnOnce(Outcome)) {
        if let Err(message) = attempt(|| self.check(trial, check)) {
            assert!(is_refusal(&message), "{message}");
        }
    }

    /// The same, but a trial that is too large for the device is reported as skipped.
    fn check_if_it_fits(&self, trial: Trial, check: impl FnOnce(Outcome)) {
        if let Err(message) = attempt(|| self.check(trial, check)) {
            assert!(message.contains("must fit this device's largest buffer"), "{message}");
            skip(&message);
        }
    }

    fn check_refused(&self, trial: Trial) {
        self.check_unless_refused(trial, |_| panic!("it was accepted"));
    }
}

fn assert_alike(actual: &[Array], expected: &[Array], share: f64) {
    assert_eq!(actual.len(), expected.len());
    for (actual, expected) in actual.iter().zip(expected) {
        assert_close(&actual.values, &expected.values, share * largest(&expected.values).max(1.0));
    }
}

impl Outcome {
    fn assert_like(&self, other: &Self, share: f64) {
        assert_alike(&self.results, &other.results, share);
        assert_alike(&self.gradients, &other.gradients, share);
    }

    fn assert_finite_gradients(&self) {
        for Array { axes, values } in &self.gradients {
            assert!(
                values.iter().all(|value| value.is_finite()),
                "a gradient by {axes} is {values:?}"
            );
        }
    }

    /// All rows but the middle one must be as in `other`: results bit for bit.
    fn assert_outer_rows_like(&self, other: &Self) {
        let outer = |arrays: &[Array]| -> Vec<Array> {
            let cut = |Array { axes, values }: &Array| {
                let row = values.len() / 3;
                Array { axes, values: [&values[..row], &values[2 * row..]].concat() }
            };
            arrays.iter().filter(|array| has_rows(array.axes)).map(cut).collect()
        };
        assert_alike(&outer(&self.results), &outer(&other.results), 0.0);
        assert_alike(&outer(&self.gradients), &outer(&other.gradients), ROUNDING);
    }
}

const ROUNDING: f64 = 1e-5;
const FLOATS: &[Role] = &[Role::Coordinates, Role::Samples];

#[test]
fn plain_inputs_give_results_and_gradients_to_compare() {
    for_every_op(|Subject { plain, .. }| {
        plain.assert_finite_gradients();
        let is_telling = |arrays: &[Array]| arrays.iter().any(|array| largest(&array.values) > 0.0);
        assert!(
            plain.gradients.is_empty()
                || is_telling(&plain.results) && is_telling(&plain.gradients)
        );
    });
}

#[test]
fn any_axis_may_be_empty() {
    for_every_op(|subject| {
        let axes = subject.plain.inputs.iter().flat_map(|(axes, _)| axes.chars());
        for axis in axes.filter(char::is_ascii_uppercase).collect::<std::collections::BTreeSet<_>>()
        {
            let trial = Trial { resized: Some((axis, 0)), ..Default::default() };
            let is_spatial =
                |(axes, _): &(&str, Role)| axes.ends_with('W') && axes[2..].contains(axis);
            match subject.plain.inputs.iter().any(is_spatial) {
                true => {
                    subject.check_unless_refused(trial, |outcome| outcome.assert_finite_gradients())
                }
                false => subject.check(trial, |outcome| outcome.assert_finite_gradients()),
            }
        }
    });
}

#[test]
fn inputs_and_gradients_may_have_any_strides() {
    for_every_op_or_a_share(0, |subject| {
        let laid = |layout| Trial { incoming: layout, ..Trial::of(Change::Laid(layout)) };
        for layout in [Layout::Transposed, Layout::Sliced] {
            subject.check(laid(layout), |outcome| outcome.assert_like(&subject.plain, ROUNDING));
        }
        let repeated = laid(Layout::Repeated).run(subject.op);
        subject.check(laid(Layout::Broadcast), |outcome| outcome.assert_like(&repeated, ROUNDING));
    });
}

#[test]
fn a_bad_number_stays_in_its_row() {
    let spoils =
        [(NAN, false), (NAN, true), (INF, false), (-INF, true), (1e30, false), (-3e38, true)];
    for_every_op_or_a_share(1, |subject| {
        for (input, (value, whole_row)) in
            subject.inputs(FLOATS).into_iter().flat_map(|input| spoils.map(|spoil| (input, spoil)))
        {
            let (axes, role) = subject.plain.inputs[input];
            subject.check(Trial::of(Change::Spoiled { value, whole_row }).on(input), |outcome| {
                if has_rows(axes) {
                    outcome.assert_outer_rows_like(&subject.plain);
                }
                if role == Role::Coordinates && !value.is_finite() {
                    outcome.assert_finite_gradients();
                }
            });
        }
    });
}

#[test]
fn counts_are_clamped_and_indices_out_of_range_give_nan() {
    let (mut low, mut high) = (vec![-1.0, f64::from(i32::MIN)], vec![6.0, f64::from(i32::MAX)]);
    if has_dtype(DType::I64, "counts and indices that would wrap in 32 bits") {
        low.push(1.0 - 2f64.powi(32));
        high.push(1.0 + 2f64.powi(32));
    }
    for_every_op_or_a_share(5, |subject| {
        let with = |input, value| Trial::of(Change::Spoiled { value, whole_row: true }).on(input);
        for input in subject.inputs(&[Role::Counts]) {
            for (end, beyond) in [(0.0, &low), (5.0, &high)] {
                let clamped = with(input, end).run(subject.op);
                clamped.assert_outer_rows_like(&subject.plain);
                for &count in beyond {
                    subject.check(with(input, count), |outcome| {
                        outcome.assert_like(&clamped, ROUNDING)
                    });
                }
            }
        }
        for input in subject.inputs(&[Role::Index]) {
            for &index in low.iter().chain(&high).chain(&[3.0]) {
                subject.check(with(input, index), |outcome| {
                    outcome.assert_outer_rows_like(&subject.plain);
                    outcome.assert_finite_gradients();
                    let values = &outcome.results[0].values;
                    let middle = values.chunks(values.len() / 3).nth(1).unwrap();
                    assert!(middle.iter().all(|value| value.is_nan()), "its row is {middle:?}");
                });
            }
        }
    });
}

#[test]
fn rows_may_outnumber_a_dispatch_axis() {
    for_every_op_or_a_share(2, |subject| {
        subject.check_if_it_fits(Trial::of(Change::Tiled(65_541 / 3)), |outcome| {
            let pairs = outcome.results.iter().zip(&subject.plain.results);
            let pairs = pairs.chain(outcome.gradients.iter().zip(&subject.plain.gradients));
            for (tiled, plain) in
                pairs.filter(|(tiled, _)| has_rows(tiled.axes) || tiled.axes == "1")
            {
                let expected = plain.values.repeat(if has_rows(plain.axes) { 2 } else { 1 });
                assert_close(&tiled.values, &expected, ROUNDING * largest(&expected).max(1.0));
            }
        });
    });
}

#[test]
fn wrong_shapes_and_devices_are_refused() {
    for_every_op(|subject| {
        let inputs = &subject.plain.inputs;
        for (input, (axes, _)) in inputs.iter().enumerate() {
            for (axis, size) in axes.chars().enumerate() {
                // With an index, there may be any number of each kind of map.
                let has_index = inputs.iter().any(|(_, role)| *role == Role::Index);
                let is_free = size == 'G' && *axes == "GM2" && has_index;
                let is_shared = inputs.iter().filter(|(axes, _)| axes.contains(size)).count() > 1;
                if size.is_ascii_digit() || is_shared && !is_free {
                    subject.check_refused(Trial::of(Change::Widened(axis)).on(input));
                }
            }
            if inputs.len() > 1 {
                subject.check_refused(Trial::of(Change::OnAnotherDevice).on(input));
            }
        }
    });
}

#[test]
fn another_dtype_is_refused_or_gives_the_same() {
    let dtypes = [
        (DType::F16, FLOATS, 1e-2),
        (DType::F64, FLOATS, 1e-4),
        (DType::I64, &[Role::Counts, Role::Index, Role::Mask], ROUNDING),
    ];
    for (dtype, roles, share) in
        dtypes.into_iter().filter(|(dtype, ..)| has_dtype(*dtype, "the table of ops"))
    {
        for_every_op_or_a_share(3, |subject| {
            let (trial, is_same) = (Trial::of(Change::Cast(dtype)), |outcome: Outcome| {
                outcome.assert_like(&subject.plain, share)
            });
            match dtype {
                DType::F16 => subject
                    .inputs(roles)
                    .into_iter()
                    .for_each(|input| subject.check_unless_refused(trial.on(input), is_same)),
                DType::F64 => {
                    subject.check(trial, is_same);
                    subject
                        .inputs(roles)
                        .last()
                        .into_iter()
                        .for_each(|&input| subject.check_unless_refused(trial.on(input), is_same));
                }
                _ => subject.check(trial, is_same),
            }
        });
    }
}

#[test]
fn gradient_checkpointing_changes_nothing() {
    for_every_op(|subject| {
        subject.check(Trial::of(Change::Checkpointed), |outcome| {
            outcome.assert_like(&subject.plain, ROUNDING)
        });
    });
}

#[test]
fn threads_do_not_disturb_each_other() {
    for_every_op_or_a_share(4, |subject| {
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    (0..3).for_each(|_| {
                        Trial::default().run(subject.op).assert_like(&subject.plain, ROUNDING)
                    })
                });
            }
        });
    });
}

/// Thousands of queries all use one map, so that their terms meet.
#[test]
fn deterministic_gradients_repeat_bit_for_bit() {
    let crowded = Trial { resized: Some(('Q', 1500)), ..Trial::of(Change::Laid(Layout::Repeated)) };
    for_every_op_or_a_share(6, |subject| {
        let run = || with_deterministic_gradients(|| crowded.run(subject.op));
        let first = run();
        first.assert_like(&crowded.run(subject.op), 1e-4);
        (0..3).for_each(|_| run().assert_like(&first, 0.0));
    });
}
