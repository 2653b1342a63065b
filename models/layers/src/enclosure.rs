//! Which nodes of a grid some points enclose, from each node's distance to them alone.
//!
//! A node is surely inside if it has much more room than the narrowest place on its best way to the
//! border. The other nodes go to whichever side reaches them by the wider way, which is a watershed
//! (Meyer, 1994). So the two sides meet at the points, and across a hole where it is narrowest.

use std::collections::BinaryHeap;

/// A room is inside if it is this many times as wide as its way out, and a share of a cell more.
const ROOMINESS: f64 = 1.2;
const SLACK: f64 = 0.25;

/// `clearances` are those of the nodes of a grid of this `shape`, whose largest spacing is `cell`.
pub(super) fn enclosed(clearances: &[f64], shape: [usize; 3], cell: f64) -> Vec<bool> {
    let axes = [(shape[1] * shape[2], shape[0]), (shape[2], shape[1]), (1, shape[2])];
    let neighbours = |node: usize| {
        axes.into_iter().filter(|&(_, len)| len > 1).flat_map(move |(stride, len)| {
            let place = node / stride % len;
            [(place > 0).then(|| node - stride), (place + 1 < len).then(|| node + stride)]
        })
    };
    // Spreads some nodes' marks over all, through the roomiest first.
    let flood = |mut marks: Vec<Option<f64>>, passed_on: &dyn Fn(f64, usize) -> f64| {
        // The bits of numbers that are not negative sort as they do.
        let entry = |node: usize| (clearances[node].to_bits(), node);
        let mut due: BinaryHeap<_> =
            (0..marks.len()).filter(|&node| marks[node].is_some()).map(entry).collect();
        while let Some((_, node)) = due.pop() {
            for next in neighbours(node).flatten() {
                if marks[next].is_none() {
                    marks[next] = marks[node].map(|mark| passed_on(mark, next));
                    due.push(entry(next));
                }
            }
        }
        marks.into_iter().flatten().collect::<Vec<f64>>()
    };
    let is_border = |node: usize| neighbours(node).any(|next| next.is_none());
    let border = (0..clearances.len()).map(|node| is_border(node).then_some(f64::INFINITY));
    let exits = flood(border.collect(), &|width, node| width.min(clearances[node]));
    let side = |node: usize| match is_border(node) {
        true => Some(1.0),
        false => (clearances[node] > ROOMINESS * exits[node] + SLACK * cell).then_some(-1.0),
    };
    let sides = flood((0..clearances.len()).map(side).collect(), &|side, _| side);
    sides.into_iter().map(|side| side < 0.0).collect()
}
