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

/// The view along a polygon's mean normal, drawn on the plane of two axes.
fn flattened(corners: &[[f64; 3]]) -> Vec<[f64; 2]> {
    let offsets: Vec<_> = corners
        .iter()
        .map(|corner| [0, 1, 2].map(|axis| corner[axis] - corners[0][axis]))
        .collect();
    let others = |axis: usize| [(axis + 1) % 3, (axis + 2) % 3];
    let normal = [0, 1, 2].map(others).map(|[u, v]| {
        offsets
            .windows(2)
            .map(|edge| edge[0][u] * edge[1][v] - edge[0][v] * edge[1][u])
            .sum::<f64>()
    });
    let steepest = (0..3).max_by(|&a, &b| normal[a].abs().total_cmp(&normal[b].abs())).unwrap_or(2);
    let slide = |offset: &[f64; 3]| {
        others(steepest)
            .map(|axis| offset[axis] - offset[steepest] * normal[axis] / normal[steepest])
    };
    offsets.iter().map(slide).collect()
}

fn turn(a: [f64; 2], b: [f64; 2], c: [f64; 2]) -> f64 {
    (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
}

/// An outline that crosses itself has no proper split, and gets a fan, which leaves no gap.
fn triangles(outline: &[[f64; 2]]) -> Vec<[usize; 3]> {
    let len = outline.len();
    let ribs = || (1..len - 1).map(|corner| turn(outline[0], outline[corner], outline[corner + 1]));
    let is_fan = ribs().all(|turn| turn >= 0.0) || ribs().all(|turn| turn <= 0.0);
    let is_finite = outline.as_flattened().iter().all(|x| x.is_finite());
    (!is_fan && is_finite)
        .then(|| ears(outline))
        .filter(|ears| ears.len() == len - 2)
        .unwrap_or_else(|| (1..len - 1).map(|corner| [0, corner, corner + 1]).collect())
}

fn ears(outline: &[[f64; 2]]) -> Vec<[usize; 3]> {
    let (len, mut corners) = (outline.len(), Vec::<usize>::new());
    earcut::Earcut::new().earcut(outline.iter().copied(), &[], &mut corners);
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
