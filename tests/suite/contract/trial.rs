//! One call of an op from the table, on inputs that are changed in some way.

use burn::prelude::*;
use burn::tensor::kind::Basic;
use burn::tensor::{DType, Gradients};

use crate::support::*;

/// Axes are written as digits, or as these letters. `B` counts rows of queries and `G` their maps.
/// `D` is twice `P`.
const SIZES: [(char, usize); 11] = [
    ('B', 3),
    ('G', 3),
    ('N', 5),
    ('M', 5),
    ('Q', 4),
    ('C', 2),
    ('H', 3),
    ('W', 5),
    ('Y', 2),
    ('K', 3),
    ('P', 2),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Coordinates,
    /// Floats that are interpolated, whose NaN spreads to the gradients of their own row.
    Samples,
    Counts,
    Index,
    Mask,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Layout {
    #[default]
    Dense,
    Transposed,
    Sliced,
    /// The first row for all, as copies.
    Repeated,
    /// The same as a view.
    Broadcast,
}

/// What is done to the inputs.
#[derive(Clone, Copy, Debug, Default)]
pub enum Change {
    #[default]
    None,
    Laid(Layout),
    /// This in the last slot but one of the middle row, or in all of that row.
    Spoiled {
        value: f64,
        whole_row: bool,
    },
    /// An axis made longer by 2.
    Widened(usize),
    Cast(DType),
    OnAnotherDevice,
    /// All rows so many times over.
    Tiled(usize),
    /// Through an op that gradient checkpointing recomputes.
    Checkpointed,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Trial {
    pub change: Change,
    /// The input that is changed, or else all.
    pub only: Option<usize>,
    pub resized: Option<(char, usize)>,
    /// Of the gradients that reach the results.
    pub incoming: Layout,
}

/// A result or gradient on the host. Of tiled rows it has only the first and the last tile.
#[derive(Clone, Debug)]
pub struct Array {
    pub axes: &'static str,
    pub values: Vec<f64>,
}

#[derive(Default)]
pub struct Outcome {
    pub inputs: Vec<(&'static str, Role)>,
    pub results: Vec<Array>,
    /// By each float input.
    pub gradients: Vec<Array>,
}

type ReadGradient = Box<dyn Fn(&Gradients) -> Array>;

/// Gives an op its inputs and takes its results.
pub struct Call {
    trial: Trial,
    outcome: Outcome,
    leaves: Vec<ReadGradient>,
    losses: Vec<Tensor<1>>,
    /// Those of results without elements, which Burn cannot sum.
    empty_passes: Vec<Box<dyn Fn() -> Gradients>>,
}

pub fn has_rows(axes: &str) -> bool {
    axes.starts_with(['B', 'G'])
}

impl Trial {
    pub fn of(change: Change) -> Self {
        Self { change, ..Default::default() }
    }

    pub fn on(self, input: usize) -> Self {
        Self { only: Some(input), ..self }
    }

    pub fn run(self, op: fn(&mut Call)) -> Outcome {
        let mut call = Call {
            trial: self,
            outcome: Outcome::default(),
            leaves: Vec::new(),
            losses: Vec::new(),
            empty_passes: Vec::new(),
        };
        op(&mut call);
        let total = call.losses.into_iter().reduce(|total, loss| total + loss);
        let emptily = || call.empty_passes.first().map(|pass| pass());
        if let Some(gradients) = total.map(|total| total.backward()).or_else(emptily) {
            call.outcome.gradients = call.leaves.iter().map(|leaf| leaf(&gradients)).collect();
        }
        call.outcome
    }

    fn tiles(self, axes: &str) -> usize {
        match self.change {
            Change::Tiled(tiles) if has_rows(axes) => tiles,
            _ => 1,
        }
    }

    pub fn shape(self, axes: &str) -> Vec<usize> {
        let size = |axis: char| {
            let listed = self.resized.into_iter().chain(SIZES).find(|(letter, _)| *letter == axis);
            listed.map_or_else(|| axis.to_digit(10).unwrap() as usize, |(_, size)| size)
        };
        axes.chars().map(|axis| if axis == 'D' { 2 * size('P') } else { size(axis) }).collect()
    }

    fn read<const D: usize, K: Basic>(self, axes: &'static str, tensor: Tensor<D, K>) -> Array {
        let (mut shape, tiles) = (self.shape(axes), self.tiles(axes));
        let rows = shape[0];
        shape[0] *= tiles;
        assert_eq!(tensor.dims()[..], shape, "the shape of {axes}");
        let tile = |number| read(&tensor.clone().narrow(0, number * rows, rows));
        Array {
            axes,
            values: if tiles > 1 { [tile(0), tile(tiles - 1)].concat() } else { read(&tensor) },
        }
    }
}

fn laid<const D: usize, K: Basic>(tensor: Tensor<D, K>, layout: Layout) -> Tensor<D, K> {
    let dims = tensor.dims();
    match layout {
        Layout::Dense => tensor,
        Layout::Transposed => {
            let (device, dtype) = (tensor.device(), tensor.dtype());
            Tensor::<D, K>::from_data(tensor.swap_dims(0, D - 1).into_data(), (&device, dtype))
                .swap_dims(0, D - 1)
        }
        Layout::Sliced => [0, D - 1].into_iter().fold(tensor, |tensor, axis| {
            Tensor::cat(vec![tensor.clone().roll_dim(1, 0), tensor], axis)
                .narrow(axis, dims[axis], dims[axis])
        }),
        Layout::Repeated => Tensor::cat(vec![tensor.narrow(0, 0, 1); dims[0]], 0),
        Layout::Broadcast => tensor.narrow(0, 0, 1).expand(dims),
    }
}

impl Call {
    fn input<const D: usize, K: Basic>(
        &mut self,
        axes: &'static str,
        role: Role,
        mut value: impl FnMut(&mut Random, usize) -> f64,
    ) -> Tensor<D, K> {
        let (trial, number) = (self.trial, self.outcome.inputs.len());
        self.outcome.inputs.push((axes, role));
        let change =
            if trial.only.is_none_or(|only| only == number) { trial.change } else { Change::None };
        let (mut shape, mut random) = (trial.shape(axes), Random::new(number as u64));
        if let Change::Widened(axis) = change {
            shape[axis] += 2;
        }
        // An index must count on through the tiles.
        let (tiles, copies) =
            if role == Role::Index { (trial.tiles(axes), 1) } else { (1, trial.tiles(axes)) };
        shape[0] *= tiles;
        let mut values: Vec<f64> =
            (0..shape.iter().product()).map(|place| value(&mut random, place)).collect();
        if let Change::Spoiled { value, whole_row } = change {
            let row = values.len() / shape[0];
            let slot = row + row.saturating_sub(2);
            values[if whole_row { row..2 * row } else { slot..slot + 1 }].fill(value);
        }

        let device = match change {
            Change::OnAnotherDevice => another_device().autodiff(),
            Change::Checkpointed => device().gradient_checkpointing(),
            _ => device(),
        };
        let is_float = matches!(role, Role::Coordinates | Role::Samples);
        let dtype = match change {
            Change::Cast(dtype) if dtype.is_float() == is_float => dtype,
            Change::Spoiled { value, .. } if !is_float && f64::from(value as i32) != value => {
                DType::I64
            }
            _ if is_float => DType::F32,
            _ => DType::I32,
        };
        let tensor = Tensor::from_data(TensorData::new(values, shape), (&device, dtype));
        match change {
            Change::Laid(layout) => laid(tensor, layout),
            _ if copies > 1 => {
                let dims = tensor.dims();
                let mut tiled = dims;
                tiled[0] *= copies;
                let row = tensor.reshape([1, -1]);
                row.clone().expand([copies, row.dims()[1]]).reshape(tiled)
            }
            _ => tensor,
        }
    }

    /// The numbers are exact in f16.
    fn floats<const D: usize>(
        &mut self,
        axes: &'static str,
        role: Role,
        [low, high]: [f64; 2],
    ) -> Tensor<D> {
        let tensor: Tensor<D> =
            self.input(axes, role, |random, _| (random.number(low, high) * 256.0).round() / 256.0);
        let (trial, leaf) = (self.trial, tensor.detach().require_grad());
        let kept = leaf.clone();
        self.leaves.push(Box::new(move |gradients| {
            trial.read(axes, kept.grad(gradients).unwrap_or_else(|| kept.zeros_like()))
        }));
        if matches!(trial.change, Change::Checkpointed) { leaf * 2.0 * 0.5 } else { leaf }
    }

    pub fn coordinates<const D: usize>(
        &mut self,
        axes: &'static str,
        low: f64,
        high: f64,
    ) -> Tensor<D> {
        self.floats(axes, Role::Coordinates, [low, high])
    }

    pub fn samples<const D: usize>(&mut self, axes: &'static str) -> Tensor<D> {
        self.floats(axes, Role::Samples, [-1.0, 1.0])
    }

    /// For an axis `N`.
    pub fn counts<const D: usize>(&mut self, axes: &'static str) -> Tensor<D, Int> {
        self.input(axes, Role::Counts, |_, place| [5.0, 4.0, 3.0][place % 3])
    }

    /// Each row of queries uses the map of its own number.
    pub fn index(&mut self) -> Tensor<1, Int> {
        self.input("B", Role::Index, |_, row| row as f64)
    }

    pub fn mask<const D: usize>(&mut self, axes: &'static str) -> Tensor<D, Int> {
        self.input(axes, Role::Mask, |_, place| f64::from(place % 4 < 2))
    }

    pub fn labels<const D: usize, K: Basic>(&mut self, axes: &'static str, result: Tensor<D, K>) {
        self.outcome.results.push(self.trial.read(axes, result));
    }

    /// A float result, which joins the loss.
    pub fn result<const D: usize>(&mut self, axes: &'static str, result: Tensor<D>) {
        self.labels(axes, result.clone().detach());
        let mut dims = result.dims();
        if dims.contains(&0) {
            return self.empty_passes.push(Box::new(move || result.backward()));
        }
        let rows = std::mem::replace(&mut dims[0], 1);
        let numbers: Vec<f64> =
            (0..dims.iter().product()).map(|place: usize| (place as f64).cos()).collect();
        let weights = Tensor::<D>::from_data(
            TensorData::new(numbers, dims),
            (&result.device(), result.dtype()),
        );
        let weighed = match self.trial.incoming {
            Layout::Dense => (result * weights).sum(),
            Layout::Transposed => {
                let weights = laid(weights.expand(result.dims()), Layout::Transposed);
                (result.swap_dims(0, D - 1) * weights.swap_dims(0, D - 1)).sum()
            }
            Layout::Sliced => {
                let weights = weights.expand(result.dims());
                let twice = Tensor::cat(vec![result.clone().detach(), result], D - 1);
                (twice * Tensor::cat(vec![-weights.clone(), weights], D - 1)).sum()
            }
            Layout::Repeated => (result * Tensor::cat(vec![weights; rows], 0)).sum(),
            Layout::Broadcast => (result.sum_dim(0) * weights).sum(),
        };
        self.losses.push(weighed.cast(DType::F32));
    }
}
