//! The vertices' channels at places on faces.

use super::faces::{Face, Faces};
use crate::prelude::*;

#[derive(Serialize, Deserialize)]
pub struct Interpolate {
    pub zero_padding: bool,
}

slots!(InterpolateInputs {
    /// `[G, V, C]`
    channels,
    faces,
    /// `[B, Q]`
    chosen,
    /// `[B, Q, 3]`
    weights,
    /// `[B]`
    index,
});
slots!(InterpolateOutputs {
    /// `[B, Q, C]`
    values
});

impl Op for Interpolate {
    const NAME: &'static str = "mesh::interpolate";
    type Inputs<T: Default> = InterpolateInputs<T>;
    type Outputs<T: Default> = InterpolateOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &InterpolateInputs<Buffer>,
        outputs: &InterpolateOutputs<Buffer>,
    ) {
        let kernel = Blend {
            places: Places::<R>::new(inputs),
            values: outputs.values.output(),
            zero_padding: self.zero_padding,
        };
        exec.each(inputs.chosen.dim(0), inputs.chosen.dim(1), kernel);
    }

    fn backward<R: Real>(&self, exec: &Exec, pass: &Backward<Self>) {
        let (places, rows) = (Places::<R>::new(&pass.inputs), pass.inputs.chosen.dim(0));
        let kernel = InterpolateAdjoint {
            values: pass.from_outputs.values.gradient(),
            to_channels: pass.to_inputs.channels.row_sum(places.maps.are_disjoint(rows)),
            to_weights: pass.to_inputs.weights.output().whole_items(),
            places,
        };
        exec.each(rows, pass.inputs.chosen.dim(1), kernel);
    }
}

arguments! {
    struct Places<R: Real> {
        channels: In<R>,
        count: usize,
        faces: Faces,
        chosen: In<i32>,
        weights: In<R>,
        maps: Maps,
    }
}

impl<R: Real> Places<R> {
    fn new(inputs: &InterpolateInputs<Buffer>) -> Self {
        Self {
            channels: inputs.channels.input(),
            count: inputs.channels.dim(2),
            faces: Faces::new(&inputs.faces, &inputs.channels),
            chosen: inputs.chosen.input(),
            weights: inputs.weights.input().whole_items(),
            maps: Maps::new(&inputs.index, inputs.channels.dim(0)),
        }
    }
}

#[cube]
impl<R: Real> Places<R> {
    /// A place's face, which has no vertices unless the place is a proper one.
    #[host_inline]
    fn face(&self, row: usize, item: usize) -> Face {
        let (mesh, chosen) = (self.maps.of(row), self.chosen.at(row, item));
        let mut face = Face { a: NO_INDEX.runtime(), b: 0i32, c: 0i32 };
        let exists = self.maps.has(mesh) && chosen >= 0 && (chosen as usize) < self.faces.count;
        if exists && point::<R>(&self.weights, row, item).is_finite() {
            face = self.faces.at(mesh, chosen as usize);
        }
        face
    }

    #[host_inline]
    fn corners(&self, mesh: usize, face: Face, channel: usize) -> V3<R> {
        V3::<R>::new(
            self.channels.lane(mesh, face.a as usize, channel),
            self.channels.lane(mesh, face.b as usize, channel),
            self.channels.lane(mesh, face.c as usize, channel),
        )
    }
}

arguments! {
    struct Blend<R: Real> {
        places: Places<R>,
        values: Out<R>,
        #[cube(comptime)]
        zero_padding: bool,
    }
}

// SAFETY: an item writes its own values.
#[cube]
unsafe impl<R: Real> Item for Blend<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, item: usize) {
        let places = &args.places;
        let (face, weights) = (places.face(row, item), point::<R>(&places.weights, row, item));
        let is_zero = args.zero_padding.runtime() && places.chosen.at(row, item) == NO_INDEX;
        for channel in 0..places.count {
            let mut value = padding::<R>(is_zero);
            if face.has_vertices() {
                value = places.corners(places.maps.of(row), face, channel).dot(weights);
            }
            args.values.set_lane(row, item, channel, value);
        }
    }
}

arguments! {
    struct InterpolateAdjoint<R: Real> {
        places: Places<R>,
        values: In<R>,
        to_channels: Sum<R>,
        to_weights: Out<R>,
    }
}

// SAFETY: an item writes only at its own place, and adds to the channels through a sum. That is a row
// sum only where each row has a mesh to itself.
#[cube]
unsafe impl<R: Real> Item for InterpolateAdjoint<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, item: usize) {
        let (places, mesh) = (&args.places, args.places.maps.of(row));
        let (face, weights) = (places.face(row, item), point::<R>(&places.weights, row, item));
        let mut by_weights = V3::<R>::zero();
        if face.has_vertices() {
            for channel in 0..places.count {
                let by_value = args.values.lane(row, item, channel);
                by_weights += places.corners(mesh, face, channel) * by_value;
                args.to_channels.add(mesh, face.a as usize, channel, by_value * weights.x);
                args.to_channels.add(mesh, face.b as usize, channel, by_value * weights.y);
                args.to_channels.add(mesh, face.c as usize, channel, by_value * weights.z);
            }
        }
        set_point::<R>(&args.to_weights, row, item, by_weights);
    }
}
