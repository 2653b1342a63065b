//! Plain f64 geometry, sharing no code with the kernels.

pub type Point = [f64; 2];

pub fn distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
}

/// 0, then the arc length at the end of each segment.
pub fn arcs(points: &[&[f64]], closed: bool) -> Vec<f64> {
    let segments = if closed { points.len() } else { points.len().saturating_sub(1) };
    let mut arcs = vec![0.0];
    for index in 0..segments {
        arcs.push(arcs[index] + distance(points[index], points[(index + 1) % points.len()]));
    }
    arcs
}

/// The point at arc length `along` of a curve with at least one segment.
pub fn point_at(points: &[&[f64]], arcs: &[f64], along: f64) -> Vec<f64> {
    let index = arcs[1..].partition_point(|&end| end < along).min(arcs.len() - 2);
    let length = arcs[index + 1] - arcs[index];
    let frac = if length > 0.0 { (along - arcs[index]) / length } else { 0.0 };
    let ends = points[index].iter().zip(points[(index + 1) % points.len()]);
    ends.map(|(a, b)| a + frac * (b - a)).collect()
}

pub fn mix(a: Point, b: Point, t: f64) -> Point {
    [a[0] + t * (b[0] - a[0]), a[1] + t * (b[1] - a[1])]
}

/// The least value of a convex function on `0..=1`.
pub fn least(function: impl Fn(f64) -> f64) -> f64 {
    let (mut low, mut high) = (0.0, 1.0);
    for _ in 0..100 {
        let third = (high - low) / 3.0;
        if function(low + third) < function(high - third) {
            high -= third;
        } else {
            low += third;
        }
    }
    function(low)
}

pub fn segment_distance(query: Point, [a, b]: [Point; 2]) -> f64 {
    let (chord, reach) = ([b[0] - a[0], b[1] - a[1]], [query[0] - a[0], query[1] - a[1]]);
    let along = chord[0] * reach[0] + chord[1] * reach[1];
    let length = distance(&a, &b);
    if along > 0.0 && along < length * length {
        (chord[0] * reach[1] - chord[1] * reach[0]).abs() / length
    } else {
        distance(&query, &a).min(distance(&query, &b))
    }
}

pub fn ring_segments(ring: &[Point]) -> Vec<[Point; 2]> {
    (0..ring.len()).map(|index| [ring[index], ring[(index + 1) % ring.len()]]).collect()
}

pub fn boundary_distance(query: Point, segments: &[[Point; 2]]) -> f64 {
    segments.iter().map(|&segment| segment_distance(query, segment)).fold(f64::INFINITY, f64::min)
}

/// By the angle that the ring sweeps around the query.
pub fn ring_contains(ring: &[Point], query: Point) -> bool {
    let swept = ring_segments(ring).into_iter().map(|ends| {
        let [a, b] = ends.map(|end| [end[0] - query[0], end[1] - query[1]]);
        (a[0] * b[1] - a[1] * b[0]).atan2(a[0] * b[0] + a[1] * b[1])
    });
    swept.sum::<f64>().abs() > 3.0
}

pub fn signed_distance(query: Point, rings: &[Vec<Point>]) -> f64 {
    let segments: Vec<_> = rings.iter().flat_map(|ring| ring_segments(ring)).collect();
    let inside = rings.iter().filter(|ring| ring_contains(ring, query)).count() % 2 == 1;
    boundary_distance(query, &segments) * if inside { -1.0 } else { 1.0 }
}

/// How far along `a + t (b - a)` and along `cd` their lines meet, unless they are parallel.
pub fn meeting([a, b]: [Point; 2], [c, d]: [Point; 2]) -> Option<[f64; 2]> {
    let [first, second, between] =
        [(a, b), (c, d), (a, c)].map(|(from, to)| [to[0] - from[0], to[1] - from[1]]);
    let cross = |u: Point, v: Point| u[0] * v[1] - u[1] * v[0];
    let area = cross(first, second);
    (area != 0.0).then(|| [cross(between, second) / area, cross(between, first) / area])
}

pub fn segment_gap(one: [Point; 2], other: [Point; 2]) -> f64 {
    if meeting(one, other)
        .is_some_and(|shares| shares.iter().all(|share| (0.0..=1.0).contains(share)))
    {
        return 0.0;
    }
    let tips = [(one[0], other), (one[1], other), (other[0], one), (other[1], one)];
    tips.into_iter()
        .map(|(tip, segment)| segment_distance(tip, segment))
        .fold(f64::INFINITY, f64::min)
}
