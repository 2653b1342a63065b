//! The volume that two boxes share.
//!
//! By the divergence theorem it is a sum over the faces of one box, each clipped by the planes of the
//! other (Sutherland and Hodgman, 1974), of the other's depth beneath them. That depth is continuous,
//! and a face within a side plane has none to count, so coplanar faces need no care.

use super::collider::Pull;
use crate::prelude::*;
use crate::primitive::{Cuboid, side_of};

/// The corners that a clipped face has room for. It needs ten, and more only by rounding.
const ROOM: usize = 14;

/// Two outlines, of which each clip reads one and writes the other.
type Outlines<R> = Local<R, { 4 * ROOM }>;

/// A face, as the square from -1 to 1, within a box that lies along the axes.
#[derive(CubeType)]
struct Clipped<R: Real> {
    centre: V3<R>,
    across: V3<R>,
    up: V3<R>,
    normal: V3<R>,
    /// The face's area for each unit of the square's.
    scale: R,
    /// The integrals of the square's two coordinates, and of 1, over the part within the box.
    moments: V3<R>,
    /// The same of 1 over the part that is within the box or above it.
    over_floor: R,
    /// Whether the face lies in one of the box's planes.
    is_coplanar: bool,
}

#[cube]
#[inline(always)]
fn corner<R: Real>(outlines: &Outlines<R>, outline: usize, number: usize) -> V3<R> {
    let first = 2 * (outline * ROOM + number);
    V3::<R>::new(outlines[first], outlines[first + 1], one::<R>())
}

/// Appends a corner to an outline that has `count`, and gives the new count.
#[cube]
#[inline(always)]
fn append<R: Real>(
    outlines: &mut Outlines<R>,
    outline: usize,
    count: usize,
    point: V3<R>,
) -> usize {
    let first = 2 * (outline * ROOM + lesser(count, ROOM - 1));
    outlines[first] = point.x;
    outlines[first + 1] = point.y;
    lesser(count + 1, ROOM)
}

/// Clips face `number` of a box, which is seen from one whose size is twice `half`.
#[cube]
#[inline]
fn clipped<R: Real>(seen: Cuboid<R>, number: usize, half: V3<R>, slack: R) -> Clipped<R> {
    let (axis, side) = (number / 2, side_of::<R>(number));
    let (centre, across, up) =
        (seen.centre + seen.arm(axis) * side, seen.arm(axis + 1), seen.arm(axis + 2));
    let mut outlines = Outlines::<R>::new();
    let mut count = 0usize;
    #[unroll]
    for own in 0..4usize {
        let point = V3::<R>::new(side_of::<R>(own + own / 2), side_of::<R>(own / 2), one::<R>());
        count = append::<R>(&mut outlines, 0usize, count, point);
    }
    let mut moments = V3::<R>::zero();
    let mut over_floor = zero::<R>();
    let mut is_coplanar = false;
    for wall in 0..6usize {
        // The depth within this plane, as a function on the square. The floor and the top come last.
        let outward = V3::<R>::on_axis(wall / 2, side_of::<R>(wall));
        let depth = V3::<R>::new(
            -across.dot(outward),
            -up.dot(outward),
            half.along(wall / 2) - centre.dot(outward),
        );
        let lies_in = depth.absolute().largest() <= slack;
        let (source, target) = (wall & 1, 1 - (wall & 1));
        let mut kept = 0usize;
        for own in 0..count {
            let a = corner::<R>(&outlines, source, own);
            let b = corner::<R>(&outlines, source, select(own + 1 == count, 0usize, own + 1));
            let (start, end) = (a.dot(depth), b.dot(depth));
            if lies_in || start >= zero::<R>() {
                kept = append::<R>(&mut outlines, target, kept, a);
            }
            if !lies_in && lesser(start, end) < zero::<R>() && greater(start, end) > zero::<R>() {
                kept = append::<R>(&mut outlines, target, kept, a.lerp(b, start / (start - end)));
            }
        }
        count = kept;
        is_coplanar = is_coplanar || lies_in;
        if wall >= 4 {
            over_floor = moments.z;
            moments = V3::<R>::zero();
            let first = corner::<R>(&outlines, target, 0usize);
            for own in 2..greater(count, 2usize) {
                let (a, b) =
                    (corner::<R>(&outlines, target, own - 1), corner::<R>(&outlines, target, own));
                moments += (first + a + b)
                    * ((a - first).plan().cross((b - first).plan()) / R::new(6.0f32));
            }
        }
    }
    let (normal, scale) =
        (seen.axis(axis) * side, seen.half.along((axis + 1) % 3) * seen.half.along((axis + 2) % 3));
    Clipped::<R> { centre, across, up, normal, scale, moments, over_floor, is_coplanar }
}

/// It is zero if rounding alone could have made it.
#[cube]
#[inline(always)]
pub fn shared_volume<R: Real>(left: Cuboid<R>, right: Cuboid<R>) -> R {
    // A face is clipped to a share of its own size, so the smaller box's faces keep more digits.
    let mut own = left;
    let mut other = right;
    if left.half.largest() > right.half.largest() {
        own = right;
        other = left;
    }
    let (seen, top) = (own.seen_from(other), other.half.z);
    let mut total = zero::<R>();
    let mut doubt = zero::<R>();
    for number in 0..6usize {
        if seen.axis(number / 2).z != zero::<R>() {
            let face = clipped::<R>(seen, number, other.half, zero::<R>());
            let inner =
                V3::<R>::new(face.across.z, face.up.z, face.centre.z + top).dot(face.moments);
            let beneath = (inner + (top + top) * (face.over_floor - face.moments.z)) * face.scale;
            total += beneath * face.normal.z;
            doubt += R::absolute(beneath * face.normal.z);
        }
    }
    select(total > doubt * R::spacing_at_one() * R::new(4.0f32), total, zero::<R>())
}

/// The gradient by a box, from those by the overlap, `by.x`, and by its own volume, `by.y`. Faces that
/// coincide share the credit, so equal boxes have none.
#[cube]
#[inline(always)]
pub fn volume_adjoint<R: Real>(own: Cuboid<R>, other: Cuboid<R>, by: V2<R>, slack: R) -> Pull<R> {
    let (seen, half) = (own.seen_from(other), own.half);
    let mut pull = Pull::<R>::none();
    pull.half =
        V3::<R>::new(half.y * half.z, half.z * half.x, half.x * half.y) * (R::new(8.0f32) * by.y);
    for number in 0..6usize {
        let face = clipped::<R>(seen, number, other.half, slack);
        if face.moments.z > zero::<R>() {
            let aside = face.across * face.moments.x + face.up * face.moments.y;
            let centroid = other.point(face.centre + aside * (one::<R>() / face.moments.z));
            let area =
                face.moments.z * face.scale * select(face.is_coplanar, R::new(0.5f32), one::<R>());
            pull.press(own, centroid, other.world(face.normal) * (area * by.x), V3::<R>::zero());
        }
    }
    pull
}
