//! Meshes on the host, and answers by brute force that share nothing with the kernels.

use std::collections::HashSet;
use std::f64::consts::TAU;

use burn::prelude::*;
use burn_geometry::mesh::{MeshBvh, MeshData, Meshes};

use super::{INF, floats, ints, read};

pub type Vector = [f64; 3];

pub fn minus(a: Vector, b: Vector) -> Vector {
    [0, 1, 2].map(|axis| a[axis] - b[axis])
}

pub fn dot(a: Vector, b: Vector) -> f64 {
    (0..3).map(|axis| a[axis] * b[axis]).sum()
}

pub fn cross(a: Vector, b: Vector) -> Vector {
    [(1, 2), (2, 0), (0, 1)].map(|(i, j)| a[i] * b[j] - a[j] * b[i])
}

pub fn length(a: Vector) -> f64 {
    dot(a, a).sqrt()
}

/// A vector turned by an xyzw quaternion of any length, through Rodrigues' formula.
pub fn turned(vector: Vector, quaternion: &[f64]) -> Vector {
    let axis = triples(quaternion)[0];
    let (sin, cos) = (2.0 * length(axis).atan2(quaternion[3])).sin_cos();
    let axis = axis.map(|x| x / length(axis).max(1e-300));
    let (aside, along) = (cross(axis, vector), dot(axis, vector) * (1.0 - cos));
    [0, 1, 2].map(|i| vector[i] * cos + aside[i] * sin + axis[i] * along)
}

/// A point moved by a position and an xyzw quaternion.
pub fn placed(point: Vector, pose: &[f64]) -> Vector {
    minus(turned(point, &pose[3..]), [0, 1, 2].map(|axis| -pose[axis]))
}

pub fn triples(values: &[f64]) -> Vec<Vector> {
    values.as_chunks().0.to_vec()
}

/// One row of points.
pub fn cloud(points: &[Vector]) -> Tensor<3> {
    floats(points.as_flattened(), [1, points.len(), 3])
}

#[derive(Clone, Debug)]
pub struct Solid {
    pub vertices: Vec<Vector>,
    pub faces: Vec<[i64; 3]>,
}

impl Solid {
    pub fn new(vertices: &[Vector], faces: &[[i64; 3]]) -> Self {
        Self { vertices: vertices.into(), faces: faces.into() }
    }

    /// The cube from 0 to 1. Its top is the last two faces.
    pub fn cube() -> Self {
        let corner = |number: usize| [0, 1, 2].map(|axis| (number >> axis & 1) as f64);
        let sides =
            [[0, 4, 6, 2], [1, 3, 7, 5], [0, 1, 5, 4], [2, 6, 7, 3], [0, 2, 3, 1], [4, 5, 7, 6]];
        let faces = sides.into_iter().flat_map(|[a, b, c, d]| [[a, b, c], [a, c, d]]);
        Self { vertices: (0..8).map(corner).collect(), faces: faces.collect() }
    }

    pub fn octahedron(reach: f64) -> Self {
        let corner = |number: usize| {
            [0, 1, 2].map(|axis| if axis == number / 2 { [reach, -reach][number % 2] } else { 0.0 })
        };
        let face = |octant: i64| {
            let [x, y, z] = [0, 1, 2].map(|axis| 2 * axis + (octant >> axis & 1));
            if octant.count_ones().is_multiple_of(2) { [x, y, z] } else { [x, z, y] }
        };
        Self { vertices: (0..6).map(corner).collect(), faces: (0..8).map(face).collect() }
    }

    /// A ring of radius 2 round the z axis, 0.7 thick, with its faces in no spatial order.
    pub fn torus(along: usize, around: usize) -> Self {
        let vertex = |number: usize| {
            let (u, v) =
                ((number / around) as f64 / along as f64, (number % around) as f64 / around as f64);
            let reach = 2.0 + 0.7 * (TAU * v).cos();
            [reach * (TAU * u).cos(), reach * (TAU * u).sin(), 0.7 * (TAU * v).sin()]
                .map(|x| f64::from(x as f32))
        };
        let face = |number: usize| {
            let number = number * 7919 % (2 * along * around);
            let at = |i, j| {
                ((number / 2 / around + i) % along * around + (number / 2 + j) % around) as i64
            };
            if number.is_multiple_of(2) {
                [at(0, 0), at(1, 0), at(1, 1)]
            } else {
                [at(0, 0), at(1, 1), at(0, 1)]
            }
        };
        Self {
            vertices: (0..along * around).map(vertex).collect(),
            faces: (0..2 * along * around).map(face).collect(),
        }
    }

    /// One mesh of a batch, without its padding.
    pub fn of(meshes: &Meshes, row: usize) -> Self {
        let counted = |values: Vec<f64>, counts: Option<Tensor<1, Int>>| {
            let items = triples(
                &values[row * values.len() / meshes.len()..][..values.len() / meshes.len()],
            );
            items[..counts.map_or(items.len(), |counts| read(&counts)[row] as usize)].to_vec()
        };
        let faces = counted(read(&meshes.faces()), meshes.face_counts());
        Self {
            vertices: counted(read(&meshes.vertices()), meshes.vertex_counts()),
            faces: faces.into_iter().map(|face| face.map(|index| index as i64)).collect(),
        }
    }

    pub fn mapped(&self, map: impl Fn(Vector) -> Vector) -> Self {
        Self::new(&self.vertices.iter().copied().map(map).collect::<Vec<_>>(), &self.faces)
    }

    pub fn data(&self) -> MeshData {
        let faces = self.faces.iter().map(|face| face.map(|index| index as u32));
        MeshData::new(self.vertices.clone(), faces.collect())
    }

    pub fn meshes(&self) -> Meshes {
        self.on(cloud(&self.vertices))
    }

    /// These faces on other vertices, of any device.
    pub fn on(&self, vertices: Tensor<3>) -> Meshes {
        let faces = match self.faces.len() {
            0 => Tensor::zeros([1, 0, 3], &vertices.device()),
            len => ints(self.faces.as_flattened()).reshape([1, len, 3]),
        };
        Meshes::new(vertices.clone(), faces.to_device(&vertices.device()))
    }

    pub fn bvh(&self) -> MeshBvh {
        MeshBvh::new(&self.meshes())
    }

    fn triangles(&self, origin: Vector) -> impl Iterator<Item = [Vector; 3]> {
        self.faces
            .iter()
            .map(move |face| face.map(|index| minus(self.vertices[index as usize], origin)))
    }

    pub fn distance(&self, point: Vector) -> f64 {
        let to_triangle = |[a, b, c]: [Vector; 3]| {
            let (normal, edges) = (cross(minus(b, a), minus(c, a)), [(a, b), (b, c), (c, a)]);
            if edges.iter().all(|&(p, q)| dot(cross(p, q), normal) > 0.0) {
                return dot(a, normal).abs() / length(normal);
            }
            let to_edge = |(p, q): (Vector, Vector)| {
                let chord = minus(p, q);
                let t = (dot(p, chord) / dot(chord, chord).max(1e-300)).clamp(0.0, 1.0);
                length(minus(p, chord.map(|x| x * t)))
            };
            edges.map(to_edge).into_iter().fold(INF, f64::min)
        };
        self.triangles(point).map(to_triangle).fold(INF, f64::min)
    }

    pub fn winding(&self, point: Vector) -> f64 {
        let angle = |[a, b, c]: [Vector; 3]| {
            let [p, q, r] = [a, b, c].map(length);
            dot(a, cross(b, c)).atan2(p * q * r + dot(a, b) * r + dot(b, c) * p + dot(c, a) * q)
        };
        self.triangles(point).map(angle).sum::<f64>() / TAU
    }

    pub fn signed_distance(&self, point: Vector) -> f64 {
        self.distance(point) * if self.winding(point).abs() > 0.5 { -1.0 } else { 1.0 }
    }

    /// The distance to the first face on a ray.
    pub fn cast(&self, origin: Vector, direction: Vector) -> f64 {
        let hit = |[a, b, c]: [Vector; 3]| {
            let sides = [(a, b), (b, c), (c, a)].map(|(p, q)| dot(cross(p, q), direction));
            let along = dot(a, cross(b, c)) / sides.iter().sum::<f64>() * length(direction);
            let is_within =
                sides.iter().all(|&side| side >= 0.0) || sides.iter().all(|&side| side <= 0.0);
            if is_within && along >= 0.0 { along } else { INF }
        };
        self.triangles(origin).map(hit).fold(INF, f64::min)
    }

    pub fn area(&self) -> f64 {
        self.triangles([0.0; 3])
            .map(|[a, b, c]| length(cross(minus(b, a), minus(c, a))) / 2.0)
            .sum()
    }

    pub fn volume(&self) -> f64 {
        self.triangles([0.0; 3]).map(|[a, b, c]| dot(a, cross(b, c)) / 6.0).sum()
    }

    /// Each directed edge must occur once, and so must its reverse.
    #[track_caller]
    pub fn assert_closed(&self) {
        let mut edges = HashSet::new();
        for edge in self.faces.iter().flat_map(|&[a, b, c]| [(a, b), (b, c), (c, a)]) {
            assert!(
                edge.0 != edge.1 && edges.insert(edge),
                "the edge {edge:?} is repeated or a point"
            );
        }
        for &(a, b) in &edges {
            assert!(edges.contains(&(b, a)), "the edge {:?} has one face", (a, b));
        }
        let used: HashSet<_> = self.faces.as_flattened().iter().copied().collect();
        assert_eq!(used, (0..self.vertices.len() as i64).collect(), "the vertices in use");
    }
}
