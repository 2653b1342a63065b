//! Normals, areas and volumes.

use super::faces::Faces;
use crate::prelude::*;
use crate::primitive::Triangle;

#[derive(Serialize, Deserialize)]
pub struct Measure {
    pub zero_padding: bool,
}

slots!(MeasureInputs {
    /// `[G, V, 3]`
    vertices,
    faces,
    /// `[G]`
    vertex_counts,
});
slots!(MeasureOutputs {
    /// `[G, F, 3]`
    face_normals,
    /// `[G, V, 3]`
    vertex_normals,
    /// `[G]` each
    areas,
    volumes,
    /// `[G, V, 3]`, for the backward pass: the flux of the faces round each vertex.
    fluxes,
});

arguments! {
    pub struct Surfaces<R: Real> {
        vertices: In<R>,
        faces: Faces,
    }
}

impl<R: Real> Surfaces<R> {
    pub fn new(vertices: &Buffer, faces: &Buffer) -> Self {
        Self { vertices: vertices.input().whole_items(), faces: Faces::new(faces, vertices) }
    }

    /// Writes each face's area, which is 0 in padding and NaN if the face is not a proper one.
    pub fn write_areas(self, exec: &Exec, areas: &Buffer) {
        let kernel = Facet {
            surfaces: self,
            normals: Out::default(),
            areas: areas.output(),
            volumes: Out::default(),
            fluxes: Buffer::default().sum(),
            zero_padding: false,
        };
        exec.each(areas.dim(0), areas.dim(1), kernel);
    }
}

#[cube]
impl<R: Real> Surfaces<R> {
    /// The first corner of a mesh's first face. The volume is a sum of tetrahedra with this apex,
    /// which stay precise however far from the origin the mesh lies.
    #[host_inline]
    fn apex(&self, mesh: usize) -> V3<R> {
        self.faces.at(mesh, 0usize).triangle::<R>(&self.vertices, mesh).a
    }
}

impl Op for Measure {
    const NAME: &'static str = "mesh::measure";
    type Inputs<T: Default> = MeasureInputs<T>;
    type Outputs<T: Default> = MeasureOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &MeasureInputs<Buffer>,
        outputs: &MeasureOutputs<Buffer>,
    ) {
        let (meshes, faces) = (inputs.vertices.dim(0), inputs.faces.dim(1));
        let scratch = |result: &Buffer, shape: &[usize]| match result.is_present() {
            true => exec.scratch(R::DTYPE, shape),
            false => Buffer::default(),
        };
        let [areas, volumes] =
            [&outputs.areas, &outputs.volumes].map(|total| scratch(total, &[meshes, faces]));
        let fluxes = match outputs.fluxes.is_present() {
            true => outputs.fluxes.clone(),
            false => scratch(&outputs.vertex_normals, &inputs.vertices.shape),
        };
        let kernel = Facet {
            surfaces: Surfaces::<R>::new(&inputs.vertices, &inputs.faces),
            normals: outputs.face_normals.output().whole_items(),
            areas: areas.output(),
            volumes: volumes.output(),
            fluxes: fluxes.row_sum(true),
            zero_padding: self.zero_padding,
        };
        exec.repeatable().each(meshes, faces, kernel);
        exec.add_items::<R>(&areas, &outputs.areas);
        exec.add_items::<R>(&volumes, &outputs.volumes);
        if fluxes.is_present() {
            let kernel = Normalise::<R> {
                vertices: inputs.vertices.input().whole_items(),
                counts: inputs.vertex_counts.input(),
                room: fluxes.dim(1),
                fluxes: fluxes.input().whole_items(),
                normals: outputs.vertex_normals.output().whole_items(),
                zero_padding: self.zero_padding,
            };
            exec.each(meshes, fluxes.dim(1), kernel);
        }
    }

    fn backward<R: Real>(&self, exec: &Exec, pass: &Backward<Self>) {
        let Backward { inputs, outputs, from_outputs, to_inputs } = pass;
        let kernel = MeasureAdjoint {
            surfaces: Surfaces::<R>::new(&inputs.vertices, &inputs.faces),
            fluxes: outputs.fluxes.input().whole_items(),
            face_normals: from_outputs.face_normals.gradient().whole_items(),
            vertex_normals: from_outputs.vertex_normals.gradient().whole_items(),
            areas: from_outputs.areas.gradient(),
            volumes: from_outputs.volumes.gradient(),
            to_vertices: to_inputs.vertices.row_sum(true),
        };
        exec.each(inputs.vertices.dim(0), inputs.faces.dim(1), kernel);
    }
}

arguments! {
    struct Facet<R: Real> {
        surfaces: Surfaces<R>,
        normals: Out<R>,
        areas: Out<R>,
        volumes: Out<R>,
        fluxes: Sum<R>,
        #[cube(comptime)]
        zero_padding: bool,
    }
}

// SAFETY: an item writes the results of its own face, and adds only to its own mesh's row.
#[cube]
unsafe impl<R: Real> Item for Facet<R> {
    #[host_inline]
    fn run(args: &Self, mesh: usize, item: usize) {
        let face = args.surfaces.faces.at(mesh, item);
        let triangle = face.triangle::<R>(&args.surfaces.vertices, mesh);
        let (flux, is_proper) = (triangle.flux(), triangle.is_finite());
        let (normal, area) = flux.polar();
        let unknown = padding::<R>(args.zero_padding.runtime() && face.is_padding());
        let has_normal = is_proper && face.has_vertices();
        set_point::<R>(&args.normals, mesh, item, normal.or(has_normal, V3::<R>::splat(unknown)));
        args.areas.set(mesh, item, select(is_proper, area, R::not_a_number()));
        let volume = (triangle.a - args.surfaces.apex(mesh)).dot(flux) / R::new(3.0f32);
        args.volumes.set(mesh, item, select(is_proper, volume, R::not_a_number()));
        if has_normal {
            face.add_to::<R>(&args.fluxes, mesh, Triangle::<R> { a: flux, b: flux, c: flux });
        }
    }
}

arguments! {
    struct Normalise<R: Real> {
        vertices: In<R>,
        counts: In<i32>,
        room: usize,
        fluxes: In<R>,
        normals: Out<R>,
        #[cube(comptime)]
        zero_padding: bool,
    }
}

// SAFETY: an item writes the normal of its own vertex.
#[cube]
unsafe impl<R: Real> Item for Normalise<R> {
    #[host_inline]
    fn run(args: &Self, mesh: usize, item: usize) {
        let (normal, _) = point::<R>(&args.fluxes, mesh, item).polar();
        let is_counted = item < counted(&args.counts, mesh, args.room);
        let unknown = V3::<R>::splat(padding::<R>(args.zero_padding.runtime() && !is_counted));
        let has_normal = is_counted && point::<R>(&args.vertices, mesh, item).is_finite();
        set_point::<R>(&args.normals, mesh, item, normal.or(has_normal, unknown));
    }
}

arguments! {
    struct MeasureAdjoint<R: Real> {
        surfaces: Surfaces<R>,
        fluxes: In<R>,
        face_normals: In<R>,
        vertex_normals: In<R>,
        areas: In<R>,
        volumes: In<R>,
        to_vertices: Sum<R>,
    }
}

#[cube]
impl<R: Real> MeasureAdjoint<R> {
    #[host_inline]
    fn by_fan(&self, mesh: usize, vertex: i32) -> V3<R> {
        let by_normal = point::<R>(&self.vertex_normals, mesh, vertex as usize);
        point::<R>(&self.fluxes, mesh, vertex as usize).polar_adjoint(by_normal)
    }
}

// SAFETY: an item adds only to its own mesh's row.
#[cube]
unsafe impl<R: Real> Item for MeasureAdjoint<R> {
    #[host_inline]
    fn run(args: &Self, mesh: usize, item: usize) {
        let face = args.surfaces.faces.at(mesh, item);
        let triangle = face.triangle::<R>(&args.surfaces.vertices, mesh);
        if face.has_vertices() && triangle.is_finite() {
            let (flux, by_volume) = (triangle.flux(), args.volumes.of(mesh) / R::new(3.0f32));
            let (normal, _) = flux.polar();
            let mut by_flux = normal * args.areas.of(mesh);
            let (first, apex) = (args.surfaces.faces.at(mesh, 0usize), args.surfaces.apex(mesh));
            if args.volumes.is_present() && apex.is_finite() {
                by_flux += (triangle.a - apex) * by_volume;
                if first.has_vertices() {
                    add_point::<R>(
                        &args.to_vertices,
                        mesh,
                        first.a as usize,
                        flux * -by_volume,
                        3usize,
                    );
                }
            }
            by_flux += flux.polar_adjoint(point::<R>(&args.face_normals, mesh, item));
            if args.vertex_normals.is_present() {
                by_flux += args.by_fan(mesh, face.a)
                    + args.by_fan(mesh, face.b)
                    + args.by_fan(mesh, face.c);
            }
            let shares = V3::<R>::on_axis(0usize, by_volume);
            face.add_to::<R>(
                &args.to_vertices,
                mesh,
                triangle.flux_adjoint(by_flux).sharing(flux, shares),
            );
        }
    }
}
