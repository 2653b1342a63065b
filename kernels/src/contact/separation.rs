//! The gap or the penetration of each pair, with its normal and witness points.

use super::collider::{Collider, Colliders, CollidersExpand, Kind, Pull};
use super::gap::Gap;
use super::pairs::{PairInputs, Pairing, Pairs};
use crate::prelude::*;
use crate::primitive::{HUGE, foot};

/// A witness, the nearest point on a core, counts as at the end of its face or edge within this
/// many roundings of it.
const AT_END: f32 = 4.0;
/// Directions whose sine or cosine is below this are parallel or perpendicular.
const SLIGHT: f32 = 1e-2;

#[derive(Serialize, Deserialize)]
pub struct Separation(pub Pairing);

slots!(SeparationOutputs {
    /// `[B, N]` or `[B, N, M]`
    distance,
    /// The same with a last axis of `D`.
    normal,
    left_point,
    right_point,
});

impl Op for Separation {
    const NAME: &'static str = "contact::separation";
    type Inputs<T: Default> = PairInputs<T>;
    type Outputs<T: Default> = SeparationOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &PairInputs<Buffer>,
        outputs: &SeparationOutputs<Buffer>,
    ) {
        let [rows, lines, columns] = self.0.shape;
        let kernel = Separate::<R> {
            pairs: Pairs::new(self.0, inputs),
            distance: outputs.distance.output(),
            normal: outputs.normal.in_rows().output().whole_items(),
            left_point: outputs.left_point.in_rows().output().whole_items(),
            right_point: outputs.right_point.in_rows().output().whole_items(),
            zero_padding: self.0.zero_padding,
        };
        exec.each(rows, lines * columns, kernel);
    }

    fn backward<R: Real>(&self, exec: &Exec, pass: &Backward<Self>) {
        let ([rows, lines, columns], from) = (self.0.shape, &pass.from_outputs);
        let kernel = SeparationAdjoint::<R> {
            pairs: Pairs::new(self.0, &pass.inputs),
            distance: from.distance.gradient(),
            normal: from.normal.in_rows().gradient().whole_items(),
            left_point: from.left_point.in_rows().gradient().whole_items(),
            right_point: from.right_point.in_rows().gradient().whole_items(),
            to_left: pass.to_inputs.left.in_rows().sum_for(rows),
            to_right: pass.to_inputs.right.in_rows().sum_for(rows),
        };
        exec.each(rows, lines * columns, kernel);
    }
}

arguments! {
    struct Separate<R: Real> {
        pairs: Pairs<R>,
        distance: Out<R>,
        normal: Out<R>,
        left_point: Out<R>,
        right_point: Out<R>,
        #[cube(comptime)]
        zero_padding: bool,
    }
}

// SAFETY: an item writes the results of its own pair.
#[cube]
unsafe impl<R: Real> Item for Separate<R> {
    fn run(args: &Self, row: usize, item: usize) {
        let (line, column) = args.pairs.columns.div_mod(item);
        let pair = args.pairs.at(row, line, column);
        let blank = V3::<R>::splat(padding::<R>(args.zero_padding.runtime()));
        let length = select(pair.is_proper(), R::infinite(), R::not_a_number());
        let mut gap = Gap::<R> { length, normal: blank, witness: blank };
        if pair.is_proper() && pair.has_points() {
            gap = args.pairs.gap(pair);
        }
        let (exists, distance) =
            (is_finite::<R>(gap.length), gap.length - pair.left.radius - pair.right.radius);
        let left = gap.witness + gap.normal * pair.left.radius;
        let right = left + gap.normal * distance;
        args.distance.set_lane(row, line, column, select(exists, distance, gap.length));
        set_point::<R>(&args.normal, row, item, gap.normal.or(exists, blank));
        set_point::<R>(&args.left_point, row, item, (pair.left.anchor + left).or(exists, blank));
        set_point::<R>(&args.right_point, row, item, (pair.left.anchor + right).or(exists, blank));
    }
}

/// The directions in which the witnesses can slide over their faces and edges: at most two that differ.
#[derive(CubeType)]
struct Slides<R: Real> {
    first: V3<R>,
    second: V3<R>,
    /// For each: -1 if it is the left collider's, 1 if the right's, and 0 if there is none.
    owners: V2<R>,
}

#[cube]
impl<R: Real> Slides<R> {
    #[host_inline]
    fn offer(&mut self, direction: V3<R>, owner: R, is_inner: bool, normal: V3<R>) {
        if is_inner && R::absolute(direction.dot(normal)) < R::new(SLIGHT) {
            if self.owners.x == zero::<R>() {
                self.first = direction;
                self.owners.x = owner;
            } else if self.owners.y == zero::<R>()
                && direction.cross(self.first).length() > R::new(SLIGHT)
            {
                self.second = direction;
                self.owners.y = owner;
            }
        }
    }

    /// The weights of the combination of the two directions whose dot products with them are `products`.
    #[host_inline]
    fn solve(&self, products: V2<R>) -> V2<R> {
        let cosine = self.first.dot(self.second);
        let swapped = V2::<R> { x: products.y, y: products.x };
        (products - swapped * cosine) * (one::<R>() / (one::<R>() - cosine * cosine))
    }

    #[host_inline]
    fn products(&self, first: V3<R>, second: V3<R>) -> V2<R> {
        V2::<R> { x: self.first.dot(first), y: self.second.dot(second) }
    }

    #[host_inline]
    fn combined(&self, weights: V2<R>) -> V3<R> {
        self.first * weights.x + self.second * weights.y
    }

    /// The combination of only those directions that belong to `owner`.
    #[host_inline]
    fn owned(&self, weights: V2<R>, owner: R) -> V3<R> {
        let (first, second) = (self.owners.x == owner, self.owners.y == owner);
        self.combined(V2::<R> {
            x: select(first, weights.x, zero::<R>()),
            y: select(second, weights.y, zero::<R>()),
        })
    }
}

/// A witness, with the edge that it lies on if its collider is a polygon.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
struct Witness<R: Real> {
    point: V3<R>,
    outward: V3<R>,
    edge: usize,
    share: R,
}

#[cube]
impl<R: Real> Colliders<R> {
    /// Finds where a witness lies, and offers the directions in which it can slide.
    #[host_inline]
    fn witness(
        &self,
        collider: Collider<R>,
        point: V3<R>,
        normal: V3<R>,
        owner: R,
        slack: R,
        slides: &mut Slides<R>,
    ) -> Witness<R> {
        let mut edge = 0usize;
        let mut share = zero::<R>();
        if comptime!(self.kind == Kind::Polygon) {
            let mut least = R::new(HUGE);
            for number in 0..collider.corners {
                let (a, b) = self.edge(collider, number);
                let found = foot::<R>(a, b, point.plan());
                if found.offset.length() < least {
                    least = found.offset.length();
                    edge = number;
                    share = found.t;
                }
            }
            let (a, b) = self.edge(collider, edge);
            let is_inner = lesser(share, one::<R>() - share) * (b - a).length() > slack;
            slides.offer((b - a).unit().lifted(), owner, is_inner, normal);
        } else {
            let core = collider.core;
            let room = core.half - core.local(point - core.centre).absolute();
            #[unroll]
            for axis in 0..comptime!(self.dimensions) {
                slides.offer(core.axis(axis), owner, room.along(axis) > slack, normal);
            }
        }
        Witness::<R> { point, outward: normal * -owner, edge, share }
    }

    /// Adds the gradients by a witness as a point of its core, by the turning of the face or edge under
    /// it, and by the radius.
    #[host_inline]
    fn add_at(
        &self,
        sums: &Sum<R>,
        collider: Collider<R>,
        witness: Witness<R>,
        by: Wrench<R>,
        by_radius: R,
    ) {
        let mut pull = Pull::<R>::none();
        if comptime!(self.kind == Kind::Polygon) {
            let (a, b) = self.edge(collider, witness.edge);
            let couple =
                (b - a).left() * (by.torque.z * reciprocal_or_zero::<R>((b - a).dot(b - a)));
            let by_end = by.force.plan() * witness.share + couple;
            self.press_edge(
                sums,
                &mut pull,
                collider,
                witness.edge,
                by.force.plan() - by_end,
                by_end,
            );
        } else {
            pull.press(collider.core, witness.point, by.force, witness.outward);
            pull.wrench.torque += by.torque;
            pull.radius = by_radius;
            self.add_to(sums, collider, &pull);
        }
    }
}

arguments! {
    struct SeparationAdjoint<R: Real> {
        pairs: Pairs<R>,
        distance: In<R>,
        normal: In<R>,
        left_point: In<R>,
        right_point: In<R>,
        to_left: Sum<R>,
        to_right: Sum<R>,
    }
}

// SAFETY: an item writes only through sums, which are row sums only if each row has its own.
#[cube]
unsafe impl<R: Real> Item for SeparationAdjoint<R> {
    /// As the colliders move, the witnesses slide so that the gap between them stays perpendicular
    /// to each direction of sliding. The distance is a minimum over those slides, so they add
    /// nothing to its gradient. They do change the normal and the points.
    fn run(args: &Self, row: usize, item: usize) {
        let (pairs, (line, column)) = (&args.pairs, args.pairs.columns.div_mod(item));
        let (pair, by_distance) =
            (pairs.at(row, line, column), args.distance.lane(row, line, column));
        let (by_left, by_right) =
            (point::<R>(&args.left_point, row, item), point::<R>(&args.right_point, row, item));
        let by_normal = point::<R>(&args.normal, row, item) + by_left * pair.left.radius
            - by_right * pair.right.radius;
        let nothing = V3::<R>::zero();
        let is_idle = by_distance == zero::<R>()
            && by_normal.equals(nothing)
            && by_left.equals(nothing)
            && by_right.equals(nothing);
        if !is_idle && pair.is_proper() && pair.has_points() {
            let gap = pairs.gap(pair);
            if is_finite::<R>(gap.length) {
                let (normal, slack) = (gap.normal, pair.size() * rounding::<R>() * R::new(AT_END));
                let mut slides =
                    Slides::<R> { first: nothing, second: nothing, owners: nothing.plan() };
                let far = gap.witness + normal * gap.length;
                let left = pairs.left.witness(
                    pair.left,
                    gap.witness,
                    normal,
                    -one::<R>(),
                    slack,
                    &mut slides,
                );
                let right =
                    pairs.right.witness(pair.right, far, normal, one::<R>(), slack, &mut slides);

                let (first, second) =
                    (slides.owners.x > zero::<R>(), slides.owners.y > zero::<R>());
                let by_slides =
                    slides.products(by_right.or(first, by_left), by_right.or(second, by_left));
                let sliding = slides.solve(by_slides.times(slides.owners));
                let tilting = slides.solve(slides.products(by_normal, by_normal));
                let slide_count = slides.owners.dot(slides.owners);
                let swings = slide_count
                    < R::from_index(comptime!(pairs.left.dimensions - 1).runtime())
                    && R::absolute(gap.length) > pair.size() * rounding::<R>();
                let swing = (by_normal.across(normal) - slides.combined(tilting))
                    * reciprocal_or_zero::<R>(gap.length);
                let apart =
                    normal * by_distance + swing.or(swings, nothing) - slides.combined(sliding);
                let turning = sliding * gap.length + tilting;

                let by = Wrench::<R> {
                    force: by_left - apart,
                    torque: normal.cross(slides.owned(turning, -one::<R>())),
                };
                pairs.left.add_at(
                    &args.to_left,
                    pair.left,
                    left,
                    by,
                    by_left.dot(normal) - by_distance,
                );
                let by = Wrench::<R> {
                    force: by_right + apart,
                    torque: normal.cross(slides.owned(turning, one::<R>())),
                };
                pairs.right.add_at(
                    &args.to_right,
                    pair.right,
                    right,
                    by,
                    -by_right.dot(normal) - by_distance,
                );
            }
        }
    }
}
