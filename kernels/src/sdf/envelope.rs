//! The distance transform along y or z.
//!
//! Each node of a line gives a parabola, and each place wants the lowest one there. The index of
//! the lowest parabola never falls as the place moves on (Aggarwal and others, 1987). So a first
//! round finds it at a few places of a line, and each later round at 16 times as many, searching
//! only between the earlier answers on either side. Unlike the usual stack of parabolas, that has
//! no chain of dependent loads, and shares a line among many units.

use super::transform::{Results, TransformOutputs, UNREACHED};
use crate::prelude::*;

/// The places that one item searches for at once. A round with few places, or one that would not
/// fill a GPU, uses `FEW_PLACES`.
const PLACES: usize = 16;
const FEW_PLACES: usize = 4;
/// The terms in one unrolled step: an item's places times the parabolas that it loads together.
const TERMS: usize = 64;

type PerPlace<T> = Local<T, PLACES>;

pub fn search<R: Real>(
    exec: &Exec,
    earlier: &TransformOutputs<Buffer>,
    results: Results<R>,
    signed: bool,
) {
    let place = earlier.distances.shape.len() - 1 - results.axis;
    let squares = earlier.distances.grouped(place, place + 1);
    let [outer, len, inner] = [0, 1, 2].map(|axis| squares.dim(axis));
    let rounds = (len - 1).checked_ilog(PLACES).unwrap_or(0) + 1;
    for set in [false, true].into_iter().take(1 + usize::from(signed)) {
        let mut coarser = Buffer::default();
        for step in (0..rounds).rev().map(|round| PLACES.pow(round)) {
            let wanted = len.div_ceil(step);
            let is_idle = |gpu: &Gpu| outer * wanted * inner < PLACES * gpu.limits.busy_units;
            let has_few = wanted <= FEW_PLACES || exec.gpu.as_ref().is_some_and(is_idle);
            let places = if has_few { FEW_PLACES } else { PLACES };
            let groups = wanted.div_ceil(places);
            let lowest =
                exec.scratch(Dtype::I32, &[outer, if step > 1 { wanted } else { 0 }, inner]);
            let kernel = Round {
                squares: squares.input(),
                earlier_steps: earlier.steps.input().whole_items(),
                coarser: coarser.input(),
                lowest: lowest.output(),
                results: results.clone(),
                groups: Divisor::new(groups),
                len,
                inner,
                step,
                wanted,
                places,
                set,
                signed,
            };
            exec.each_hinted(outer * groups, inner, kernel);
            coarser = lowest;
        }
    }
}

arguments! {
    /// One round of the search for the distances of one class of nodes, set or clear, to the other class.
    struct Round<R: Real> {
        /// `[outer, len, inner]`
        squares: In<R>,
        earlier_steps: In<R>,
        /// The index of the lowest parabola at each place of the previous round, and at each of
        /// this round's. One place of the previous round ends every `PLACES` of this one's.
        coarser: In<i32>,
        lowest: Out<i32>,
        /// Written in the last round.
        results: Results<R>,
        groups: Divisor,
        len: usize,
        inner: usize,
        /// The line is cut into `wanted` stretches of `step` nodes, and this round's places are
        /// their last nodes.
        step: usize,
        wanted: usize,
        #[cube(comptime)]
        places: usize,
        #[cube(comptime)]
        set: bool,
        #[cube(comptime)]
        signed: bool,
    }
}

impl<R: Real> Hints<Self> for Round<R> {
    const CASES: usize = 2;

    /// Both cases have `PLACES` places. Case 0 is the last round when no steps are wanted, and case
    /// 1 is any other.
    #[host_inline]
    fn is_case(kernel: &Self, case: usize) -> bool {
        let is_plain_last = !kernel.lowest.is_present() && kernel.results.steps.has_lanes(0);
        kernel.places == PLACES && (case == 1 || is_plain_last)
    }
}

#[cube]
impl<R: Real> Round<R> {
    #[host_inline]
    fn height(&self, outer: usize, node: usize, lane: usize) -> R {
        self.height_of(self.squares.lane(outer, node, lane))
    }

    #[host_inline]
    fn height_of(&self, square: R) -> R {
        greater(select(self.set, -square, square), zero::<R>())
    }

    /// The first and last parabola that can be lowest at a group's places.
    #[host_inline]
    fn bracket(&self, outer: usize, group: usize, lane: usize) -> (usize, usize) {
        if self.coarser.is_present() {
            let stretch = group * self.places / PLACES;
            let previous = self.coarser.lane(outer, greater(stretch, 1usize) - 1, lane) as usize;
            let before = select(stretch > 0, previous, 0usize);
            let after = self.coarser.lane(outer, stretch, lane) as usize;
            // Rounding can swap two answers that nearly tie.
            (lesser(before, after), greater(before, after))
        } else {
            // No parabola from farther back is lower than the first place's own, there or at later places.
            let place = lesser((group * self.places + 1) * self.step, self.len) - 1;
            let reach = R::root(self.height(outer, place, lane)) * (one::<R>() + rounding::<R>());
            (place - index_within::<R>(reach, place), self.len - 1)
        }
    }

    #[host_inline]
    fn finish(&self, outer: usize, place: usize, lane: usize, square: R, nearest: usize, scale: R) {
        let start = outer * self.len * self.inner + lane;
        let is_set = self.signed.runtime() && self.squares.lane(outer, place, lane) < zero::<R>();
        if !differ(is_set, self.set.runtime()) {
            let mut steps = V3::<R>::splat(zero::<R>());
            if self.results.steps.is_present() {
                let inherited =
                    point::<R>(&self.earlier_steps, 0usize, start + nearest * self.inner);
                steps = inherited.or(self.height(outer, nearest, lane) > zero::<R>(), steps);
                let along = R::from_index(nearest) - R::from_index(place);
                if comptime!(self.results.axis == 1) {
                    steps.y = along;
                } else {
                    steps.z = along;
                }
            }
            self.results.write(start + place * self.inner, is_set, square, scale, steps);
        }
    }
}

// SAFETY: an item writes the places of its own group, from the buffers of earlier launches.
#[cube]
unsafe impl<R: Real> Item for Round<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, lane: usize) {
        let (outer, group) = args.groups.div_mod(row);
        let (first, last) = args.bracket(outer, group, lane);
        let mut places = PerPlace::<R>::new();
        let mut least = PerPlace::<R>::new();
        let mut lowest = PerPlace::<i32>::new();
        #[unroll]
        for index in 0..args.places {
            let end = (lesser(group * args.places + index, args.wanted - 1) + 1) * args.step;
            places[index] = R::from_index(lesser(end, args.len) - 1);
            least[index] = R::new(UNREACHED);
            lowest[index] = first as i32;
        }

        let is_asked_which = args.lowest.is_present() || args.results.steps.is_present();
        let together = comptime!(TERMS / args.places);
        let mut next = first;
        let mut loaded = PerPlace::<R>::new();
        #[unroll]
        for ahead in 0..together {
            loaded[ahead] = args.squares.lane(outer, lesser(first + ahead, last), lane);
        }
        while next <= last {
            #[unroll]
            for ahead in 0..together {
                let node = lesser(next + ahead, last);
                let (vertex, height) = (R::from_index(node), args.height_of(loaded[ahead]));
                // Each step loads for the next, or else a GPU would wait for one parabola at a time.
                loaded[ahead] = args.squares.lane(outer, lesser(node + together, last), lane);
                #[unroll]
                for index in 0..args.places {
                    let gap = places[index] - vertex;
                    let square = gap * gap + height;
                    if is_asked_which {
                        lowest[index] = select(square < least[index], node as i32, lowest[index]);
                    }
                    least[index] = lesser(square, least[index]);
                }
            }
            next += together;
            // The first round ends where no later parabola can be lowest at the last place, and so at any.
            if !args.coarser.is_present() {
                let beyond = R::from_index(next) - places[comptime!(args.places - 1)];
                let is_past =
                    beyond > zero::<R>() && beyond * beyond > least[comptime!(args.places - 1)];
                next = select(is_past, args.len, next);
            }
        }

        let scale = args.results.scale(outer);
        #[unroll]
        for index in 0..args.places {
            let place = group * args.places + index;
            if place < args.wanted {
                if args.lowest.is_present() {
                    args.lowest.set_lane(outer, place, lane, lowest[index]);
                } else {
                    args.finish(outer, place, lane, least[index], lowest[index] as usize, scale);
                }
            }
        }
    }
}
