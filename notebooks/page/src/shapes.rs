//! The built-in shapes.

use std::f64::consts::TAU;

use burn_geometry::mesh::MeshData;

/// The shape that is called `knot`, `ring` or `star`.
pub fn named(name: &str) -> Option<MeshData> {
    // A circle of `radius` that lies `out` from the z axis, at a `bearing` and a `height`.
    let tube = |bearing: f64, out: f64, height: f64, radius: f64, round: f64| {
        let out = out + radius * round.cos();
        [out * bearing.cos(), out * bearing.sin(), height + radius * round.sin()]
    };
    Some(match name {
        "knot" => sheet(|u, v| tube(2.0 * u, 2.0 + (3.0 * u).cos(), (3.0 * u).sin(), 0.6, v)),
        "ring" => sheet(|u, v| tube(u, 2.0, 0.0, 0.8, v)),
        "star" => sheet(|u, v| {
            let (across, along) = (v / 2.0).sin_cos();
            let out = across * (1.0 + 0.35 * across * (5.0 * u).sin());
            [out * u.cos(), out * u.sin(), 0.45 * along]
        }),
        _ => return None,
    })
}

/// The surface of the places at two angles, each of which makes a whole turn.
fn sheet(place: impl Fn(f64, f64) -> [f64; 3]) -> MeshData {
    const ALONG: u32 = 160;
    const ROUND: u32 = 24;
    let corners =
        |last: u32| (0..ALONG + last).flat_map(move |u| (0..ROUND + last).map(move |v| (u, v)));
    let angle = |step: u32, steps: u32| TAU * f64::from(step) / f64::from(steps);
    let vertices = corners(1).map(|(u, v)| place(angle(u, ALONG), angle(v, ROUND)));
    let faces = corners(0).flat_map(|(u, v)| {
        let [near, far] = [u, u + 1].map(|u| u * (ROUND + 1) + v);
        [[near, far, far + 1], [near, far + 1, near + 1]]
    });
    MeshData::new(vertices.collect(), faces.collect())
}
