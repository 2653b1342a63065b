//! Conversion from and to `geo-types`.

use std::ops::Range;

use burn::tensor::{DType, Device, Tensor, TensorData};
use geo_types::{
    Coord, Geometry, GeometryCollection, LineString, MultiLineString, MultiPoint, MultiPolygon,
    Point, Polygon,
};

use super::geometries::Layout;
use super::polygons::{Ring, are_separate, is_anticlockwise, nest, overlap};
use super::{FillRule, Geometries, Kind, Part};
use crate::check::{self, require};

/// Moves `geo-types` geometries to a device and back, keeping the digits of map-scale coordinates.
///
/// Tensors hold world coordinates less an origin, which is subtracted in f64. Upload everything that
/// is to meet in a query through the same frame. Through `geo-types`, the `wkt` and `geojson` crates
/// read and write those formats.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::bvh::{self, GeoFrame, SegmentBvh};
/// use geo_types::{Geometry, coord, line_string};
///
/// # let device = Device::flex();
/// let wall: [Geometry; 1] = [line_string![(x: 4e6, y: 0.0), (x: 4e6, y: 8.0)].into()];
/// let frame = GeoFrame::around(&wall, &device);
/// let points = frame.upload_points(&[coord! { x: 4e6 + 0.1, y: 4.0 }]).unsqueeze::<3>();
/// let found = bvh::nearest(&SegmentBvh::new(&frame.upload(&wall)), points, &Default::default());
/// assert!((found.distances.into_scalar::<f64>() - 0.1).abs() < 1e-6);
/// ```
#[derive(Clone, Debug)]
pub struct GeoFrame {
    origin: Coord,
    dtype: DType,
    device: Device,
}

impl GeoFrame {
    /// A frame with the given origin, for f32 or f64 tensors.
    #[track_caller]
    pub fn new(origin: Coord, dtype: DType, device: &Device) -> Self {
        check::precise("GeoFrame::new", "dtype", dtype);
        require!(
            "GeoFrame::new",
            "dtype",
            device.supports_dtype(dtype),
            "be one that the device has",
            dtype
        );
        Self { origin, dtype, device: device.clone() }
    }

    /// World coordinates in f64 if the device has it, and else [`centred`](Self::centred) in f32.
    ///
    /// Make one frame for all sets that are to meet, and cast other tensors to its
    /// [`dtype`](Self::dtype), since both origin and dtype depend on the device.
    pub fn around(geometries: &[Geometry], device: &Device) -> Self {
        match device.supports_dtype(DType::F64) {
            true => Self::new(Coord::zero(), DType::F64, device),
            false => Self::centred(geometries, device),
        }
    }

    /// f32 about the middle of the geometries, which resolves a centimetre within 100 km of it.
    pub fn centred(geometries: &[Geometry], device: &Device) -> Self {
        let flat = Flat::of(geometries);
        let middle = |axis: fn(&Coord) -> f64| {
            let finite = || flat.vertices.iter().map(axis).filter(|value| value.is_finite());
            finite()
                .reduce(f64::min)
                .zip(finite().reduce(f64::max))
                .map_or(0.0, |(low, high)| low.midpoint(high))
        };
        Self::new(
            Coord { x: middle(|vertex| vertex.x), y: middle(|vertex| vertex.y) },
            DType::F32,
            device,
        )
    }

    /// The world position of the tensors' (0, 0).
    pub fn origin(&self) -> Coord {
        self.origin
    }

    /// The tensors' dtype.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// A [ragged](Geometries::ragged) set. Vertices keep their order, but a ring loses its last if
    /// that repeats its first. To train or move the set, use [`Geometries::vertices`] and
    /// [`Geometries::with_vertices`].
    ///
    /// The polygons of one geometry are a union. So if those of any geometry overlap, the whole set
    /// has [`FillRule::NonZero`]. It then remembers which rings are shells and which are holes,
    /// whichever way they wind.
    #[track_caller]
    pub fn upload(&self, geometries: &[Geometry]) -> Geometries {
        let flat = Flat::of(geometries);
        let rule =
            if geometries.iter().any(is_union) { FillRule::NonZero } else { FillRule::EvenOdd };
        let vertices = self.upload_points(&flat.vertices);
        let parts: Vec<_> = flat.spans.into_iter().map(|span| &flat.parts[span]).collect();
        Geometries::ragged_with_reversed(vertices, &parts, flat.reversed).with_fill_rule(rule)
    }

    /// World positions as a tensor of shape `[Q, 2]`.
    pub fn upload_points(&self, points: &[Coord]) -> Tensor<2> {
        let local = points.iter().flat_map(|&point| <[f64; 2]>::from(point - self.origin));
        Tensor::from_data(
            TensorData::new(local.collect(), [points.len(), 2]),
            (&self.device, self.dtype),
        )
    }

    /// The world positions in a tensor whose last axis is (x, y). This waits for the device.
    #[track_caller]
    pub fn download_points<const D: usize>(&self, points: Tensor<D>) -> Vec<Coord> {
        check::coordinates("GeoFrame::download_points", "points", &points, &[2]);
        let local: Vec<f64> = if points.shape().num_elements() == 0 {
            Vec::new()
        } else {
            points.into_data().iter().collect()
        };
        local
            .as_chunks()
            .0
            .iter()
            .map(|&point: &[f64; 2]| Coord::from(point) + self.origin)
            .collect()
    }

    /// The geometries of a set, each as the simplest type that holds its parts. Rings become
    /// polygons and holes by how they nest and by the fill rule. Under [`FillRule::NonZero`],
    /// polygons that overlap or share an edge make a collection. This waits for the device.
    pub fn download(&self, geometries: &Geometries) -> Vec<Geometry> {
        let (shape, rule) = (geometries.vertices.shape(), geometries.fill_rule());
        let vertices = match (shape.len(), geometries.vertices.clone()) {
            (2, vertices) => self.download_points::<2>(vertices.tensor()),
            (3, vertices) => self.download_points::<3>(vertices.tensor()),
            (_, vertices) => self.download_points::<4>(vertices.tensor()),
        };
        match &geometries.layout {
            Layout::Ragged(ragged) => {
                let (mut rest, mut numbers) = (&vertices[..], 0..);
                let mut take = |part: &Part| Run {
                    kind: part.kind,
                    vertices: rest.split_off(..part.vertices).expect("the parts fit"),
                    is_reversed: numbers
                        .next()
                        .is_some_and(|part| ragged.reversed.binary_search(&part).is_ok()),
                };
                ragged
                    .parts
                    .iter()
                    .map(|parts| assemble(parts.iter().map(&mut take), rule))
                    .collect()
            }
            Layout::Padded { kind, counts, .. } => {
                let (room, parts) =
                    (shape[shape.len() - 2], if shape.len() == 4 { shape[1] } else { 1 });
                let counts: Option<Vec<i64>> = match shape.len() {
                    _ if vertices.is_empty() => None,
                    3 => counts
                        .clone()
                        .optional::<1, burn::tensor::Int>()
                        .map(|counts| counts.into_data().iter().collect()),
                    _ => counts
                        .clone()
                        .optional::<2, burn::tensor::Int>()
                        .map(|counts| counts.into_data().iter().collect()),
                };
                let count = |part: usize| {
                    counts
                        .as_ref()
                        .map_or(room, |counts| counts[part].clamp(0, room as i64) as usize)
                };
                let part = |part: usize| Run {
                    kind: *kind,
                    vertices: &vertices[part * room..][..count(part)],
                    is_reversed: false,
                };
                let successors = geometries.successors().filter(|_| !vertices.is_empty());
                let successors: Option<Vec<i64>> =
                    successors.map(|successors| successors.into_data().iter().collect());
                (0..shape[0])
                    .map(|geometry| {
                        let Some(successors) = &successors else {
                            return assemble(
                                (geometry * parts..(geometry + 1) * parts).map(part),
                                rule,
                            );
                        };
                        let chains =
                            chains(part(geometry).vertices, &successors[geometry * room..]);
                        let runs = chains.iter().map(|(kind, vertices)| Run {
                            kind: *kind,
                            vertices,
                            is_reversed: false,
                        });
                        assemble(runs, rule)
                    })
                    .collect()
            }
        }
    }
}

/// Whether a geometry may have polygons that overlap, which the even-odd rule would cancel.
fn is_union(geometry: &Geometry) -> bool {
    fn polygons(geometry: &Geometry) -> Vec<Polygon> {
        match geometry {
            Geometry::Polygon(polygon) => vec![polygon.clone()],
            Geometry::Rect(rectangle) => vec![rectangle.to_polygon()],
            Geometry::Triangle(triangle) => vec![triangle.to_polygon()],
            Geometry::MultiPolygon(members) => members.0.clone(),
            Geometry::GeometryCollection(members) => members.iter().flat_map(polygons).collect(),
            _ => Vec::new(),
        }
    }
    match geometry {
        Geometry::MultiPolygon(members) => overlap(&members.0),
        Geometry::GeometryCollection(_) => overlap(&polygons(geometry)),
        _ => false,
    }
}

#[derive(Default)]
struct Flat {
    vertices: Vec<Coord>,
    parts: Vec<Part>,
    /// The parts of each geometry.
    spans: Vec<Range<usize>>,
    /// The parts that are clockwise shells or anticlockwise holes.
    reversed: Vec<usize>,
}

impl Flat {
    fn of(geometries: &[Geometry]) -> Self {
        let mut flat = Self::default();
        for geometry in geometries {
            let first = flat.parts.len();
            flat.add(geometry);
            flat.spans.push(first..flat.parts.len());
        }
        flat
    }

    fn add(&mut self, geometry: &Geometry) {
        match geometry {
            Geometry::Point(point) => self.add_part(Kind::Points, &[point.0]),
            Geometry::MultiPoint(points) => {
                self.add_part(Kind::Points, &points.iter().map(|point| point.0).collect::<Vec<_>>())
            }
            Geometry::Line(line) => self.add_part(Kind::Line, &[line.start, line.end]),
            Geometry::LineString(line) => self.add_line(line),
            Geometry::MultiLineString(lines) => lines.iter().for_each(|line| self.add_line(line)),
            Geometry::Polygon(polygon) => self.add_polygon(polygon),
            Geometry::MultiPolygon(polygons) => {
                polygons.iter().for_each(|polygon| self.add_polygon(polygon))
            }
            Geometry::Rect(rectangle) => self.add_polygon(&rectangle.to_polygon()),
            Geometry::Triangle(triangle) => self.add_polygon(&triangle.to_polygon()),
            Geometry::GeometryCollection(members) => {
                members.iter().for_each(|member| self.add(member))
            }
        }
    }

    fn add_line(&mut self, line: &LineString) {
        match &line.0[..] {
            [open @ .., _] if open.len() > 2 && line.is_closed() => self.add_part(Kind::Loop, open),
            vertices => self.add_part(Kind::Line, vertices),
        }
    }

    fn add_polygon(&mut self, polygon: &Polygon) {
        let rings = std::iter::once(polygon.exterior()).chain(polygon.interiors());
        for (place, ring) in rings.enumerate() {
            if is_anticlockwise(ring) != (place == 0) {
                self.reversed.push(self.parts.len());
            }
            let repeats = ring.0.len() > 1 && ring.is_closed();
            self.add_part(Kind::Ring, &ring.0[..ring.0.len() - usize::from(repeats)]);
        }
    }

    fn add_part(&mut self, kind: Kind, vertices: &[Coord]) {
        self.vertices.extend(vertices);
        self.parts.push(Part::new(kind, vertices.len()));
    }
}

/// A part that has been downloaded.
struct Run<'a> {
    kind: Kind,
    vertices: &'a [Coord],
    is_reversed: bool,
}

/// The lines and rings that vertices make with their successors.
fn chains(vertices: &[Coord], successors: &[i64]) -> Vec<(Kind, Vec<Coord>)> {
    let within = |&next: &i64| usize::try_from(next).ok().filter(|&next| next < vertices.len());
    let mut next: Vec<Option<usize>> = successors[..vertices.len()].iter().map(within).collect();
    let mut starts_line = vec![true; vertices.len()];
    next.iter().flatten().for_each(|&vertex| starts_line[vertex] = false);
    // Once the lines are taken, only rings are left.
    let lines =
        (0..vertices.len()).filter(|&vertex| starts_line[vertex]).map(|first| (Kind::Line, first));
    let starts = lines.chain((0..vertices.len()).map(|first| (Kind::Ring, first)));
    let follow = |(kind, first): (Kind, usize)| {
        next[first]?;
        let chain = std::iter::successors(Some(first), |&vertex| {
            next[vertex].take().filter(|&next| next != first)
        });
        Some((kind, chain.map(|vertex| vertices[vertex]).collect()))
    };
    starts.filter_map(follow).collect()
}

fn assemble<'a>(parts: impl Iterator<Item = Run<'a>>, rule: FillRule) -> Geometry {
    let (mut points, mut lines, mut rings) = (Vec::new(), Vec::new(), Vec::new());
    for Run { kind, vertices, is_reversed } in parts.filter(|run| !run.vertices.is_empty()) {
        let closed = || vertices.iter().chain(&vertices[..1]).copied().collect::<LineString>();
        match kind {
            Kind::Points => points.extend(vertices.iter().copied().map(Point)),
            Kind::Segments => {
                lines.extend(vertices.chunks_exact(2).map(|ends| LineString(ends.to_vec())))
            }
            Kind::Line => lines.push(LineString(vertices.to_vec())),
            Kind::Loop => lines.push(closed()),
            Kind::Ring => rings.push(Ring::new(closed(), is_reversed)),
        }
    }
    let polygons = nest(&rings, rule);
    let areas = match rule == FillRule::EvenOdd || are_separate(&polygons) {
        true => Vec::from_iter(simplest(polygons, MultiPolygon)),
        false => polygons.into_iter().map(Geometry::Polygon).collect(),
    };
    let others = [simplest(points, MultiPoint), simplest(lines, MultiLineString)];
    let members: Vec<Geometry> = others.into_iter().flatten().chain(areas).collect();
    let collect = |members| Geometry::GeometryCollection(GeometryCollection(members));
    simplest(members, collect).unwrap_or_else(|| collect(Vec::new()))
}

fn simplest<One: Into<Geometry>, Many: Into<Geometry>>(
    mut members: Vec<One>,
    many: impl Fn(Vec<One>) -> Many,
) -> Option<Geometry> {
    if members.len() > 1 { Some(many(members).into()) } else { members.pop().map(Into::into) }
}
