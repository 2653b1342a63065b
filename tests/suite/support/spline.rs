//! Splines from their definition, in f64: truncated powers for the basis, and a linear system for
//! the coefficients. It does not model SciPy's ties, nor a non-finite `cval`.

use burn_geometry::ndimage::{Mode, SplineOptions};

/// A dense array with its shape.
#[derive(Clone)]
pub struct Image {
    pub shape: Vec<usize>,
    pub values: Vec<f64>,
}

/// Every index of `shape`, in storage order.
pub fn indices(shape: &[usize]) -> Vec<Vec<f64>> {
    shape.iter().fold(vec![Vec::new()], |heads, &size| {
        let extend = |head: &Vec<f64>, index: usize| [&head[..], &[index as f64]].concat();
        heads.iter().flat_map(|head| (0..size).map(move |index| extend(head, index))).collect()
    })
}

fn basis(order: u8, x: f64) -> f64 {
    let n = i32::from(order);
    let (mut sum, mut binomial) = (0.0, 1.0);
    for k in 0..=n + 1 {
        let beyond = x + f64::from(n + 1) / 2.0 - f64::from(k);
        sum += if beyond >= 0.0 { binomial * beyond.powi(n) } else { 0.0 };
        binomial *= -f64::from(n + 1 - k) / f64::from(k + 1);
    }
    sum / (1..=n).map(f64::from).product::<f64>()
}

fn folded(mut index: i64, size: usize, mode: Mode) -> usize {
    let last = size as i64 - 1;
    while !(0..=last).contains(&index) {
        index = match mode {
            _ if last == 0 => 0,
            Mode::GridWrap => index.rem_euclid(last + 1),
            Mode::Reflect if index < 0 => -1 - index,
            Mode::Reflect => 2 * last + 1 - index,
            _ if index < 0 => -index,
            _ => 2 * last - index,
        };
    }
    index as usize
}

impl Image {
    fn map_lines(&self, axis: usize, size: usize, map: impl Fn(Vec<f64>) -> Vec<f64>) -> Self {
        let (old, inner) = (self.shape[axis], self.shape[axis + 1..].iter().product::<usize>());
        let mut shape = self.shape.clone();
        shape[axis] = size;
        let mut values = vec![0.0; shape.iter().product()];
        for line in 0..self.values.len() / old {
            let at =
                |size: usize, index: usize| (line / inner * size + index) * inner + line % inner;
            let mapped = map((0..old).map(|index| self.values[at(old, index)]).collect());
            (0..size).for_each(|index| values[at(size, index)] = mapped[index]);
        }
        Self { shape, values }
    }

    /// The coefficients along `axis`, by Gauss-Seidel: the system is diagonally dominant.
    pub fn filtered(&self, axis: usize, order: u8, mode: Mode) -> Self {
        let size = self.shape[axis];
        let mode = if mode == Mode::Nearest { Mode::Reflect } else { mode };
        let taps = [-2, -1, 0, 1, 2].map(|step| (step, basis(order, step as f64)));
        self.map_lines(axis, size, |samples| {
            let mut coefficients = samples.clone();
            let mut worst = f64::INFINITY;
            let enough = 1e-13 * super::largest(&samples);
            while worst > enough {
                worst = 0.0;
                for (index, sample) in samples.iter().enumerate() {
                    let (mut miss, mut own) = (*sample, 0.0);
                    for (step, weight) in taps {
                        let tap = folded(index as i64 + step, size, mode);
                        miss -= weight * coefficients[tap];
                        own += if tap == index { weight } else { 0.0 };
                    }
                    coefficients[index] += miss / own;
                    worst = worst.max(miss.abs());
                }
            }
            coefficients
        })
    }

    /// The spline at each of `positions`.
    pub fn sample(&self, positions: &[Vec<f64>], options: &SplineOptions) -> Vec<f64> {
        let SplineOptions { order, mode, cval, .. } = *options;
        let filters = options.prefilter && order > 1;
        let margin =
            if filters && matches!(mode, Mode::Nearest | Mode::GridConstant) { 12 } else { 0 };
        let mut spline = self.clone();
        for (axis, &size) in self.shape.iter().enumerate().filter(|_| filters) {
            let padded = spline.map_lines(axis, size + 2 * margin, |line| {
                let end = |edge: f64| vec![if mode == Mode::Nearest { edge } else { cval }; margin];
                [end(line[0]), line.clone(), end(line[size - 1])].concat()
            });
            spline = padded.filtered(axis, order, mode);
        }
        let value = |position: &Vec<f64>| {
            let is_outside = |(&x, &size): (&f64, &usize)| x < 0.0 || x > size as f64 - 1.0;
            match mode {
                Mode::Constant if position.iter().zip(&self.shape).any(is_outside) => cval,
                _ => spline.sum(0, 0, position, margin as f64, options),
            }
        };
        positions.iter().map(value).collect()
    }

    fn sum(
        &self,
        axis: usize,
        at: usize,
        position: &[f64],
        margin: f64,
        options: &SplineOptions,
    ) -> f64 {
        let Some(&size) = self.shape.get(axis) else { return self.values[at] };
        let (last, mut x) = (size as i64 - 1, position[axis] + margin);
        if options.mode == Mode::Wrap && !(0.0..=last as f64).contains(&x) {
            x = x.rem_euclid(last.max(1) as f64);
        }
        let first = (x - (f64::from(options.order) - 1.0) / 2.0).floor() as i64;
        let term = |tap: i64| {
            let inner =
                |index: usize| self.sum(axis + 1, at * size + index, position, margin, options);
            basis(options.order, x - tap as f64)
                * match options.mode {
                    Mode::GridConstant if !(0..=last).contains(&tap) => options.cval,
                    Mode::Nearest => inner(tap.clamp(0, last) as usize),
                    mode => inner(folded(tap, size, mode)),
                }
        };
        (first..=first + i64::from(options.order)).map(term).sum()
    }
}
