//! The volume that two boxes share.
//!
//! By the divergence theorem, it is an integral over the faces of one box, each clipped by the
//! planes of the other (Sutherland and Hodgman, 1974). The integrand is how much of the other box's
//! height lies beneath the point. That is continuous, and a face within a side plane is vertical
//! and adds nothing, so coplanar faces need no special case.

use super::collider::Pull;
use crate::prelude::*;
use crate::primitive::{Cuboid, side_of};

/// The corners that a clipped face has room for. It needs ten, and more only by rounding.
const ROOM: usize = 14;

/// Two outlines, of which each clip reads one and writes the other.
type Outlines<R> = Local<R, { 4 * ROOM }>;

/// A face of one box, clipped by another that lies along the axes. The face's own coordinates span
/// the square from -1 to 1.
#[derive(CubeType)]
struct Clipped<R: Real> {
    centre: V3<R>,
    across: V3<R>,
    up: V3<R>,
    normal: V3<R>,
    /// The face's area divided by the square's.
    scale: R,
    /// The integrals of the square's two coordinates, and of 1, over the part within the box.
    moments: V3<R>,
    /// The integral of 1 over the part that is within the box or above it.
    over_floor: R,
    /// Whether the face lies in one of the box's planes.
    is_coplanar: bool,
}

#[cube]
#[host_inline]
fn corner<R: Real>(outlines: &Outlines<R>, outline: usize, number: usize) -> V3<R> {
    let first = 2 * (outline * ROOM + number);
    V3::<R>::new(outlines[first], outlines[first + 1], one::<R>())
}

/// Appends a corner to an outline that has `count`, and gives the new count.
#[cube]
#[host_inline]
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

/// Clips face `number` of the box `seen`, which is given in the frame of another box with half sizes `half`.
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

/// The volume that two boxes share. It is zero if rounding alone could have made it.
#[cube]
#[host_inline]
pub fn shared_volume<R: Real>(left: Cuboid<R>, right: Cuboid<R>) -> R {
    // The error of a clip grows with the size of the face, so the faces are taken from the smaller box.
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

/// The gradient by a box, from those by the overlap, `by.x`, and by its own volume, `by.y`. Faces
/// that coincide each take half of the gradient, so that for equal boxes it cancels.
#[cube]
#[host_inline]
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
