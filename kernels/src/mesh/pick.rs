//! Places on a mesh that are spread evenly by area.

use super::measure::Surfaces;
use crate::prelude::*;

#[derive(Serialize, Deserialize)]
pub struct Pick {
    pub zero_padding: bool,
}

slots!(PickInputs {
    vertices,
    faces,
    /// `[B, Q, 3]`, from 0 to 1.
    uniforms,
    /// `[B]`
    index,
});
slots!(PickOutputs {
    /// `[B, Q]`
    chosen,
    /// `[B, Q, 3]`
    weights,
});

impl Op for Pick {
    const NAME: &'static str = "mesh::pick";
    type Inputs<T: Default> = PickInputs<T>;
    type Outputs<T: Default> = PickOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &PickInputs<Buffer>,
        outputs: &PickOutputs<Buffer>,
    ) {
        let (meshes, faces) = (inputs.vertices.dim(0), inputs.faces.dim(1));
        let areas = exec.scratch(R::DTYPE, &[meshes, faces]);
        Surfaces::<R>::new(&inputs.vertices, &inputs.faces).write_areas(exec, &areas);
        exec.scan::<R>(&areas, &Buffer::default(), true);
        let kernel = Choose::<R> {
            ends: areas.input(),
            faces,
            uniforms: inputs.uniforms.input().whole_items(),
            maps: Maps::new(&inputs.index, meshes),
            chosen: outputs.chosen.output(),
            weights: outputs.weights.output().whole_items(),
            zero_padding: self.zero_padding,
        };
        exec.each(inputs.uniforms.dim(0), inputs.uniforms.dim(1), kernel);
    }
}

arguments! {
    struct Choose<R: Real> {
        /// The area up to and including each face.
        ends: In<R>,
        faces: usize,
        uniforms: In<R>,
        maps: Maps,
        chosen: Out<i32>,
        weights: Out<R>,
        #[cube(comptime)]
        zero_padding: bool,
    }
}

// SAFETY: an item writes its own place.
#[cube]
unsafe impl<R: Real> Item for Choose<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, item: usize) {
        let (mesh, given) = (args.maps.of(row), point::<R>(&args.uniforms, row, item));
        let shares = given.most(V3::<R>::zero()).least(V3::<R>::splat(one::<R>()));
        let mut chosen = NO_INDEX.runtime();
        let mut weights = V3::<R>::splat(padding::<R>(args.zero_padding.runtime()));
        if args.maps.has(mesh) && args.faces > 0 && given.is_finite() {
            let total = args.ends.at(mesh, args.faces - 1);
            if is_finite::<R>(total) && total > zero::<R>() {
                // Counts the faces whose running area is at most the drawn share, but never passes
                // the last face with an area.
                let mut before = 0usize;
                let mut candidates = args.faces;
                while candidates > 1 {
                    let half = candidates / 2;
                    let end = args.ends.at(mesh, before + half - 1);
                    before += select(end <= shares.x * total && end < total, half, 0usize);
                    candidates -= half;
                }
                let reach = R::root(shares.y);
                chosen = before as i32;
                weights = V3::<R>::new(
                    one::<R>() - reach,
                    reach * (one::<R>() - shares.z),
                    reach * shares.z,
                );
            }
        }
        args.chosen.set(row, item, chosen);
        set_point::<R>(&args.weights, row, item, weights);
    }
}
