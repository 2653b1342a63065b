//! Orders shapes as a k-d tree does (Bentley, 1975). Each shape is represented by one of its
//! points, its spot. A node's shapes are divided between its children along the axis on which their
//! spots spread most, or else that leaves the smallest boxes, so sibling boxes hardly overlap.
//!
//! A spot is best a little off centre. Shapes that share a centre, such as a shape and its mirror image, then
//! sort apart, and true copies come together. The order decides how fast a query is. It changes no result, but
//! for the error of a winding number, which takes distant nodes whole.

use super::bulk::{SAMPLES, Sampling, bulk};
use super::tree::{LEAF, Site, Tree};
use super::{slabs, split};
use crate::prelude::*;
use crate::primitive::Box3;

/// Fewer shapes than this are not worth handing to another thread.
const TASK_SHAPES: usize = 4096;

arguments! {
    /// The shape that each slot takes, counted through the whole set.
    #[derive(Default)]
    pub struct Order {
        /// It is absent if every slot takes the shape of its own number.
        pub shapes: In<i32>,
    }
}

#[cube]
impl Order {
    #[host_inline]
    pub fn shape_in(&self, slot: usize) -> usize {
        if self.shapes.is_present() { self.shapes.of(slot) as usize } else { slot }
    }
}

/// How much a build does to make queries quick.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effort {
    /// Each node tries all axes, and takes the one that leaves the least [bulk](super::bulk). That suits a
    /// surface, which a cut across its slant makes thinner as well as shorter.
    Thorough,
    /// Each node is halved across its widest axis.
    Careful,
    /// A GPU cuts nodes that are too large for a cube into eight slabs at once, which takes fewer rounds.
    /// A ray would cross many such slabs, but a search for nearest points hardly slows.
    Quick,
}
constant_fields!(Effort);

/// Orders the shapes of the site's active geometries. `locate` fills a view with the spot of each,
/// or with NaN where there is none.
pub fn arrange<R: Real>(
    exec: &Exec,
    site: &Site,
    axes: usize,
    effort: Effort,
    locate: impl FnOnce(Out<R>),
) -> Order {
    if site.longest <= LEAF {
        return Order::default();
    }
    let spots = exec.scratch(R::DTYPE, &[1, site.slots, axes.next_power_of_two()]);
    locate(spots.output().whole_items());
    let order = exec.scratch(Dtype::I32, &[site.slots]);
    let mut spots =
        Spots { points: spots.input::<R>().whole_items(), order: Order::default(), axes, effort };
    match &exec.gpu {
        None => on_host(site, &spots, &order),
        Some(gpu) => {
            let shape = split::team(gpu, site.longest, axes);
            if site.longest > shape.capacity() {
                spots.order = slabs::down_to(exec, gpu, site, spots.clone(), shape);
            }
            split::within_cubes(exec, gpu, site, spots, shape, &order);
        }
    }
    Order { shapes: order.input() }
}

arguments! {
    /// The shapes' spots, in the order so far.
    pub struct Spots<R: Real> {
        points: In<R>,
        pub order: Order,
        #[cube(comptime)]
        pub axes: usize,
        #[cube(comptime)]
        pub effort: Effort,
    }
}

#[cube]
impl<R: Real> Spots<R> {
    #[host_inline]
    pub fn at(&self, slot: usize) -> V3<R> {
        point::<R>(&self.points, 0usize, self.order.shape_in(slot))
    }

    /// A point near the spots of the `len` slots from `first`. Sort keys are f32 offsets from it,
    /// which stay precise however far from the origin the shapes lie. It is the median of three
    /// spots, so one outlier cannot move it away.
    #[host_inline]
    pub fn anchor(&self, first: usize, len: usize) -> V3<R> {
        let a = self.at(first);
        let (b, c) =
            (self.at(first + lesser(14usize, len - 1)), self.at(first + lesser(62usize, len - 1)));
        let a = a.or(a.is_finite(), V3::<R>::zero());
        Box3::<R>::between(a, b.or(b.is_finite(), a)).clamp(c.or(c.is_finite(), a))
    }
}

const SIGN: u32 = 1 << 31;

/// Turns the bits of an f32 into an integer that sorts as it does, and back.
#[cube]
fn sortable(bits: i32) -> i32 {
    select(bits < 0, bits ^ i32::MAX, bits)
}

/// An unsigned key that sorts as the offset does. [`offset_of`] is its inverse.
#[cube]
pub fn key_of<R: Real>(offset: R) -> u32 {
    u32::reinterpret(sortable(single_bits(R::to_single(offset)))) ^ SIGN
}

#[cube]
pub fn offset_of(key: u32) -> f32 {
    single_from_bits(sortable(i32::reinterpret(key ^ SIGN)))
}

/// The axis along which the slots `first..end` spread most. Each lane of `keys` is a list sorted
/// along one axis, and only a key's bits in `mask` count.
#[cube]
pub fn widest(
    keys: &View<u32>,
    first: usize,
    end: usize,
    mask: u32,
    #[comptime] axes: usize,
) -> usize {
    let mut widest = 0usize;
    let mut spread = 0i32;
    #[unroll]
    for list in 0..axes {
        let (low, high) = (keys.lane(0usize, first, list), keys.lane(0usize, end - 1, list));
        // Spreads are compared as bits, so that all units choose the same axis even if one is NaN.
        let own = single_bits(offset_of(high & mask) - offset_of(low & mask));
        widest = select(own > spread, list, widest);
        spread = greater(own, spread);
    }
    widest
}

fn on_host<R: Real>(site: &Site, spots: &Spots<R>, order: &Buffer) {
    let order = order.output::<i32>();
    let arrange = |geometry| {
        if !is_active(&site.active, geometry) {
            return;
        }
        let tree = site.tree(geometry);
        let slots = tree.start..tree.start + tree.size;
        let located = slots.clone().map(|shape| (spots.at(shape), shape as i32));
        let (mut real, empty): (Vec<_>, Vec<_>) = located.partition(|(spot, _)| spot.is_finite());
        divide(tree, 1, &mut real, spots.effort);
        slots
            .zip(real.iter().chain(&empty))
            .for_each(|(slot, &(_, shape))| order.set_of(slot, shape));
    };
    // SAFETY: a call writes the slots of its own geometry, and geometries do not overlap.
    unsafe { each_row(site.geometries.count, 1, arrange) }
}

/// Reorders the finite `spots` under a node so that each child's come together, down to the leaves.
fn divide<R: Real>(tree: Tree, node: usize, spots: &mut [(V3<R>, i32)], effort: Effort) {
    let len = spots.len();
    if len <= LEAF {
        return;
    }
    let (first, end) = tree.slots(2 * node);
    let left = len.min(end - first);
    if left < len {
        let axis = match effort {
            Effort::Thorough => least_bulky(spots, left),
            _ => {
                let sides = sides(spots);
                (0..2).find(|&axis| sides.along(axis) == sides.largest()).unwrap_or(2)
            }
        };
        cut(spots, left, axis);
    }
    let (left, right) = spots.split_at_mut(left);
    let (mut left, mut right) =
        (|| divide(tree, 2 * node, left, effort), || divide(tree, 2 * node + 1, right, effort));
    if len > TASK_SHAPES {
        rayon::join(left, right);
    } else {
        left();
        right();
    }
}

/// Moves the `left` spots that are lowest along an axis to the front.
fn cut<R: Real>(spots: &mut [(V3<R>, i32)], left: usize, axis: usize) {
    spots.select_nth_unstable_by(left, |(a, _), (b, _)| {
        a.along(axis).partial_cmp(&b.along(axis)).expect("spots are finite")
    });
}

fn sides<R: Real>(spots: &[(V3<R>, i32)]) -> V3<R> {
    let extent = spots.iter().map(|&(spot, _)| Box3::at(spot)).fold(Box3::empty(), Box3::union);
    extent.high - extent.low
}

/// The axis along which a [cut] leaves the least bulk, judged by samples.
fn least_bulky<R: Real>(spots: &[(V3<R>, i32)], left: usize) -> usize {
    let count = spots.len().min(4 * SAMPLES);
    let sampling = Sampling::new(0, spots.len(), count);
    let mut samples: Vec<_> = (0..count).map(|sample| spots[sampling.slot(sample)]).collect();
    let left = (left * count / spots.len()).max(1);
    let bulk_after = |&axis: &usize| {
        cut(&mut samples, left, axis);
        single_bits(bulk(sides(&samples[..left])) + bulk(sides(&samples[left..])))
    };
    (0..3).min_by_key(bulk_after).expect("there are axes")
}
