//! Splits polygons into triangles that turn as they do.

use super::MeshData;
use crate::file::{Fault, ensure};

const MOST_CORNERS: usize = 1 << 16;

/// The faces of a file, which may come before their vertices.
#[derive(Default)]
pub struct Polygons {
    pub vertices: Vec<[f64; 3]>,
    pub corners: Vec<u32>,
    sizes: Vec<usize>,
    ended: usize,
}

impl Polygons {
    /// Makes a polygon of the corners since the last one.
    pub fn end(&mut self) -> Result<(), Fault> {
        let size = self.corners.len() - std::mem::replace(&mut self.ended, self.corners.len());
        ensure!(size <= MOST_CORNERS, "a polygon has {size} corners, and may have {MOST_CORNERS}");
        self.sizes.push(size);
        Ok(())
    }

    pub fn split(self) -> MeshData {
        let (mut faces, mut rest) = (Vec::new(), &self.corners[..]);
        for size in self.sizes {
            let corners = rest.split_off(..size).expect("the sizes add up");
            // A corner that does not exist is refused later.
            let place =
                |&index: &u32| self.vertices.get(index as usize).copied().unwrap_or_default();
            match *corners {
                [] | [_] | [_, _] => {}
                [a, b, c] => faces.push([a, b, c]),
                _ => {
                    let outline = flattened(&corners.iter().map(place).collect::<Vec<_>>());
                    faces.extend(
                        triangles(&outline)
                            .into_iter()
                            .map(|face| face.map(|corner| corners[corner])),
                    );
                }
            }
        }
        MeshData::new(self.vertices, faces)
    }
}

/// The view along the axis from which a polygon looks largest.
fn flattened(corners: &[[f64; 3]]) -> Vec<[f64; 2]> {
    let view = |[u, v]: [usize; 2]| -> Vec<[f64; 2]> {
        corners
            .iter()
            .map(|corner| [corner[u] - corners[0][u], corner[v] - corners[0][v]])
            .collect()
    };
    let area = |view: &[[f64; 2]]| {
        view.windows(2).map(|edge| turn([0.0; 2], edge[0], edge[1])).sum::<f64>().abs()
    };
    let views = [[0, 1], [1, 2], [2, 0]].map(view).into_iter();
    views.max_by(|a, b| area(a).total_cmp(&area(b))).expect("there are three")
}

fn turn(a: [f64; 2], b: [f64; 2], c: [f64; 2]) -> f64 {
    (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
}

fn triangles(outline: &[[f64; 2]]) -> Vec<[usize; 3]> {
    let len = outline.len();
    let ribs = || (1..len - 1).map(|corner| turn(outline[0], outline[corner], outline[corner + 1]));
    let is_fan = ribs().all(|turn| turn >= 0.0) || ribs().all(|turn| turn <= 0.0);
    let mut corners: Vec<usize> = Vec::new();
    if !is_fan && outline.as_flattened().iter().all(|x| x.is_finite()) {
        earcut::Earcut::new().earcut(outline.iter().copied(), &[], &mut corners);
    }
    let mut triangles = corners.as_chunks().0.to_vec();
    triangles.iter_mut().for_each(|triangle| triangle.sort_unstable());

    // A fan takes in the corners that are left, such as those on a straight side, so that no gap opens.
    let mut is_used = vec![false; len];
    corners.iter().for_each(|&corner| is_used[corner] = true);
    let first = corners.first().copied().unwrap_or(0);
    let mut hub = first;
    for corner in (1..len).map(|step| (first + step) % len) {
        if is_used[corner] {
            hub = corner;
        } else if (corner + 1) % len != hub {
            triangles.push([hub, corner, (corner + 1) % len]);
        }
    }
    triangles
}
