//! The level set of a grid: triangles in space, or linked vertices in the plane.

use super::cases::{self, COUNT};
use super::crossed::{self, BITS, Cells, Corners, Numbering, Words};
use crate::grid::as_lines;
use crate::prelude::*;

#[derive(Serialize, Deserialize)]
pub struct LevelSet {
    pub level: f64,
    pub zero_padding: bool,
}

slots!(LevelSetInputs {
    /// `[G, 1, ny, nx]` or `[G, 1, nz, ny, nx]`
    values,
    /// `[G, D]` or `[1, D]` each
    origin,
    spacing,
});
slots!(LevelSetOutputs {
    /// `[G, V, D]`
    vertices,
    /// `[G, F, 3]`, or in the plane `[G, V]`: the vertex that each is joined to.
    faces,
    /// `[G]` each: the vertices and faces that there are, whether or not they fit.
    vertex_counts,
    face_counts,
    /// `[G, V, 2]`, for the backward pass. Each vertex has the grid line of its edge, or -1, and
    /// then `4 * x + axis`.
    edges,
});

impl Op for LevelSet {
    const NAME: &'static str = "sdf::level_set";
    type Inputs<T: Default> = LevelSetInputs<T>;
    type Outputs<T: Default> = LevelSetOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &LevelSetInputs<Buffer>,
        outputs: &LevelSetOutputs<Buffer>,
    ) {
        let (grids, dimensions) = (inputs.values.dim(0), inputs.origin.dim(1));
        let (vertex_room, face_room) = (outputs.vertices.dim(1), outputs.faces.dim(1));
        let table = cases::table(exec, dimensions);
        let crossed = crossed::find(exec, &inputs.values, R::from_float(self.level), &table);
        let (words, numbering) = (crossed.words.clone(), crossed.numbering());
        let [vertices, edges, faces] = [&outputs.vertices, &outputs.edges, &outputs.faces];
        let pad = Pad::<R> {
            ends: crossed.ends.input(),
            last: words.count - 1,
            vertex_room,
            face_room,
            vertices: vertices.output().whole_items(),
            edges: edges.output().whole_items(),
            faces: faces.output().whole_items(),
            vertex_counts: outputs.vertex_counts.output(),
            face_counts: outputs.face_counts.output(),
            is_planar: dimensions == 2,
            zero_padding: self.zero_padding,
        };
        exec.each(grids, vertex_room.max(face_room).max(1), pad);
        let place = PlaceVertices {
            field: Samples::<R>::new(self, inputs),
            words: words.clone(),
            numbering: numbering.clone(),
            room: vertex_room,
            vertices: vertices.output().whole_items(),
            edges: edges.output().whole_items(),
        };
        let items = if vertex_room > 0 { words.count } else { 0 };
        exec.each(grids, items, place);
        let join = JoinVertices {
            cells: Cells::new(&words, &crossed.nodes, &table, dimensions),
            numbering,
            vertex_room,
            face_room,
            faces: faces.output().whole_items(),
        };
        exec.each(grids, items, join);
    }

    fn backward<R: Real>(&self, exec: &Exec, pass: &Backward<Self>) {
        let Backward { inputs, outputs, from_outputs, to_inputs } = pass;
        let kernel = LevelSetAdjoint {
            field: Samples::<R>::new(self, inputs),
            edges: outputs.edges.input().whole_items(),
            vertices: from_outputs.vertices.gradient().whole_items(),
            to_values: as_lines(&to_inputs.values).row_sum(true),
            to_origin: to_inputs.origin.flattened().sum(),
            to_spacing: to_inputs.spacing.flattened().sum(),
        };
        exec.each(inputs.values.dim(0), outputs.edges.dim(1), kernel);
    }
}

arguments! {
    struct Samples<R: Real> {
        values: In<R>,
        origin: In<R>,
        spacing: In<R>,
        level: R,
        ny: usize,
    }
}

impl<R: Real> Samples<R> {
    fn new(op: &LevelSet, inputs: &LevelSetInputs<Buffer>) -> Self {
        Self {
            values: as_lines(&inputs.values).input(),
            origin: inputs.origin.flattened().input().whole_items(),
            spacing: inputs.spacing.flattened().input().whole_items(),
            level: R::from_float(op.level),
            ny: inputs.values.dim(inputs.values.shape.len() - 2),
        }
    }
}

/// Where the level set crosses an edge.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
struct Crossing<R: Real> {
    /// The edge's far end.
    line: usize,
    x: usize,
    /// The share of the way there, and its derivative by the level.
    t: R,
    slope: R,
    /// The place, in nodes.
    node: V3<R>,
}

#[cube]
impl<R: Real> Samples<R> {
    #[host_inline]
    fn crossing(&self, grid: usize, line: usize, x: usize, axis: usize) -> Crossing<R> {
        let far_line = line + select(axis == 2, self.ny, (axis == 1) as usize);
        let far_x = x + (axis == 0) as usize;
        let (near, far) =
            (self.values.lane(grid, line, x), self.values.lane(grid, far_line, far_x));
        // An infinite end pushes the crossing to the other.
        let (has_near, has_far) = (is_finite::<R>(near), is_finite::<R>(far));
        let pushed = select(has_near, zero::<R>(), select(has_far, one::<R>(), R::new(0.5f32)));
        let share = within::<R>((self.level - near) / (far - near), zero::<R>(), one::<R>());
        let (t, slope) = (select(has_near && has_far, share, pushed), one::<R>() / (far - near));
        let (y, z) = (R::from_index(line % self.ny), R::from_index(line / self.ny));
        Crossing::<R> {
            line: far_line,
            x: far_x,
            t,
            slope: select(has_near && has_far && is_finite::<R>(slope), slope, zero::<R>()),
            node: V3::<R>::new(R::from_index(x), y, z) + V3::<R>::on_axis(axis, t),
        }
    }

    /// Whether a grid has a proper origin and spacing.
    #[host_inline]
    fn is_placed(&self, grid: usize) -> bool {
        let spacing = point::<R>(&self.spacing, 0usize, grid);
        let least = lesser(
            lesser(spacing.x, spacing.y),
            select(self.spacing.width() == 3, spacing.z, spacing.x),
        );
        point::<R>(&self.origin, 0usize, grid).is_finite()
            && spacing.is_finite()
            && least > zero::<R>()
    }
}

arguments! {
    /// Writes the counts, and pads what the later passes leave alone.
    struct Pad<R: Real> {
        ends: In<u32>,
        last: usize,
        vertex_room: usize,
        face_room: usize,
        vertices: Out<R>,
        edges: Out<i32>,
        faces: Out<i32>,
        vertex_counts: Out<u32>,
        face_counts: Out<u32>,
        #[cube(comptime)]
        is_planar: bool,
        #[cube(comptime)]
        zero_padding: bool,
    }
}

// SAFETY: an item writes its own vertex and face, and the first of a grid its counts.
#[cube]
unsafe impl<R: Real> Item for Pad<R> {
    #[host_inline]
    fn run(args: &Self, grid: usize, item: usize) {
        let (vertices, faces) =
            (args.ends.at(2 * grid, args.last), args.ends.at(2 * grid + 1, args.last));
        let none =
            Quad::<i32>::new(NO_INDEX.runtime(), NO_INDEX.runtime(), NO_INDEX.runtime(), 0i32);
        if item >= vertices as usize && item < args.vertex_room {
            set_point::<R>(
                &args.vertices,
                grid,
                item,
                V3::<R>::splat(padding::<R>(args.zero_padding.runtime())),
            );
            args.edges.set_quad(grid, item, none);
        }
        // In the plane, the last vertex of an open contour is joined to nothing.
        let is_unused = args.is_planar.runtime() || args.vertex_room == 0 || item >= faces as usize;
        if is_unused && item < args.face_room {
            args.faces.set_quad(grid, item, none);
        }
        if item == 0 {
            args.vertex_counts.set_of(grid, vertices);
            args.face_counts.set_of(grid, lesser(faces, i32::MAX as u32));
        }
    }
}

arguments! {
    struct PlaceVertices<R: Real> {
        field: Samples<R>,
        words: Words,
        numbering: Numbering,
        room: usize,
        vertices: Out<R>,
        edges: Out<i32>,
    }
}

// SAFETY: an item writes the vertices of its own word, which no other word's numbers reach.
#[cube]
unsafe impl<R: Real> Item for PlaceVertices<R> {
    #[host_inline]
    fn run(args: &Self, grid: usize, word: usize) {
        let (field, edges) = (&args.field, args.numbering.edges.quad(grid, word));
        let (line, first) = (word / args.words.per_line, word % args.words.per_line * BITS);
        let mut vertex = args.numbering.vertex(grid, word, 0u32, 0usize);
        for axis in 0..3usize {
            let mut due = select(axis == 0, edges.x, select(axis == 1, edges.y, edges.z));
            while due != 0 && vertex < args.room {
                let x = first + due.trailing_zeros() as usize;
                let steps = field.crossing(grid, line, x, axis).node.times(point::<R>(
                    &field.spacing,
                    0usize,
                    grid,
                ));
                let place = point::<R>(&field.origin, 0usize, grid) + steps;
                let is_placed = field.is_placed(grid);
                set_point::<R>(
                    &args.vertices,
                    grid,
                    vertex,
                    place.or(is_placed, V3::<R>::splat(R::not_a_number())),
                );
                let edge = Quad::<i32>::new(
                    select(is_placed, line as i32, NO_INDEX),
                    (4 * x + axis) as i32,
                    0i32,
                    0i32,
                );
                args.edges.set_quad(grid, vertex, edge);
                vertex += 1;
                due &= due - 1;
            }
        }
    }
}

arguments! {
    struct JoinVertices {
        cells: Cells,
        numbering: Numbering,
        vertex_room: usize,
        face_room: usize,
        faces: Out<i32>,
    }
}

#[cube]
impl JoinVertices {
    /// The vertex on an edge of a cell, which the table names.
    #[host_inline]
    fn vertex(&self, grid: usize, word: usize, bit: u32, edge: i32) -> usize {
        let (words, edge) = (&self.cells.words, edge as usize);
        let x = bit as usize + (edge & 1);
        let lines = ((edge >> 2) & 1) * words.ny + ((edge >> 1) & 1);
        self.numbering.vertex(
            grid,
            word + lines * words.per_line + x / BITS,
            (x % BITS) as u32,
            edge / 8,
        )
    }
}

// SAFETY: an item writes the faces of its own word. In the plane, a vertex starts at most one segment.
#[cube]
unsafe impl Item for JoinVertices {
    #[host_inline]
    fn run(args: &Self, grid: usize, word: usize) {
        let (cells, ends) = (&args.cells, &args.numbering.ends);
        let mut due = args.numbering.edges.quad(grid, word).w;
        if due != 0 {
            let mut inside = Corners::new();
            let mut known = Corners::new();
            cells.load(grid, word, &mut inside, &mut known);
            let mut face =
                select(word > 0, ends.at(2 * grid + 1, greater(word, 1usize) - 1), 0u32) as usize;
            while due != 0 {
                let bit = due.trailing_zeros();
                let case = cells.case(&inside, bit);
                for piece in 0..cells.table.at(case, COUNT) as usize {
                    let a = args.vertex(grid, word, bit, cells.table.at(case, 3 * piece));
                    let b = args.vertex(grid, word, bit, cells.table.at(case, 3 * piece + 1));
                    if comptime!(cells.dimensions == 2) {
                        if greater(a, b) < args.vertex_room {
                            args.faces.set_quad(
                                grid,
                                a,
                                Quad::<i32>::new(b as i32, 0i32, 0i32, 0i32),
                            );
                        }
                    } else if face < args.face_room {
                        let c = args.vertex(grid, word, bit, cells.table.at(case, 3 * piece + 2));
                        // A face becomes padding if one of its vertices does not fit.
                        let mask =
                            select(greater(greater(a, b), c) < args.vertex_room, 0i32, NO_INDEX);
                        args.faces.set_quad(
                            grid,
                            face,
                            Quad::<i32>::new(
                                a as i32 | mask,
                                b as i32 | mask,
                                c as i32 | mask,
                                0i32,
                            ),
                        );
                    }
                    face += 1;
                }
                due &= due - 1;
            }
        }
    }
}

arguments! {
    struct LevelSetAdjoint<R: Real> {
        field: Samples<R>,
        edges: In<i32>,
        vertices: In<R>,
        to_values: Sum<R>,
        to_origin: Sum<R>,
        to_spacing: Sum<R>,
    }
}

// SAFETY: an item writes only through sums, and adds to the values of its own grid.
#[cube]
unsafe impl<R: Real> Item for LevelSetAdjoint<R> {
    #[host_inline]
    fn run(args: &Self, grid: usize, item: usize) {
        let (field, edge) = (&args.field, args.edges.quad(grid, item));
        if edge.x >= 0 {
            let (line, x, axis) = (edge.x as usize, edge.y as usize / 4, edge.y as usize % 4);
            let (crossing, by_vertex) =
                (field.crossing(grid, line, x, axis), point::<R>(&args.vertices, grid, item));
            let by_level = by_vertex.times(point::<R>(&field.spacing, 0usize, grid)).along(axis)
                * crossing.slope;
            args.to_values.add(grid, line, x, by_level * (crossing.t - one::<R>()));
            args.to_values.add(grid, crossing.line, crossing.x, -by_level * crossing.t);
            add_point::<R>(&args.to_origin, 0usize, grid, by_vertex, field.origin.width());
            add_point::<R>(
                &args.to_spacing,
                0usize,
                grid,
                by_vertex.times(crossing.node),
                field.origin.width(),
            );
        }
    }
}
