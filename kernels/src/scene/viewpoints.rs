//! Which world a query asks about, and which body it ignores.
//!
//! Two hierarchies and the rays take all the buffers that a browser lets a kernel read. So if worlds or ignored
//! bodies come as tensors, an extra launch first appends them to a copy of each query, as two more lanes.

use super::{QueryInputs, SceneShape};
use crate::prelude::*;

arguments! {
    pub struct Viewpoints {
        worlds: usize,
        /// If a row's queries ignore consecutive bodies, the first of them, and else -1.
        first_own: i32,
        /// The lane of a tagged query that holds its world. The next lane holds the ignored body.
        lane: usize,
        #[cube(comptime)]
        is_tagged: bool,
    }
}

impl Viewpoints {
    /// Also gives the queries to read.
    pub fn new<R: Real>(
        exec: &Exec,
        scene: SceneShape,
        inputs: &QueryInputs<Buffer>,
    ) -> (Self, Buffer) {
        let (starts, worlds) = (&inputs.starts, scene.bodies.geometries);
        let [rows, queries, lane] = [0, 1, 2].map(|axis| starts.dim(axis));
        let first_own = scene.first_own.map_or(NO_INDEX, |first| first as i32);
        let is_tagged = inputs.index.is_present() || inputs.ignored.is_present();
        let viewpoints = Self { worlds, first_own, lane, is_tagged };
        if !is_tagged {
            return (viewpoints, starts.clone());
        }
        let tagged = exec.scratch(R::DTYPE, &[rows, queries, lane + 2]);
        let kernel = Tag::<R> {
            viewpoints: viewpoints.clone(),
            starts: starts.input(),
            maps: Maps::new(&inputs.index, worlds),
            ignored: inputs.ignored.input(),
            bodies: scene.bodies.longest as i32,
            tagged: tagged.output(),
        };
        exec.each(rows, queries, kernel);
        (viewpoints, tagged)
    }
}

#[cube]
impl Viewpoints {
    #[host_inline]
    fn own(&self, query: usize) -> i32 {
        select(self.first_own < 0, NO_INDEX, self.first_own + query as i32)
    }

    /// A query's world, which may not exist, and the body that it ignores.
    #[host_inline]
    pub fn of<R: Real>(&self, starts: &In<R>, row: usize, query: usize) -> (usize, i32) {
        if comptime!(self.is_tagged) {
            let world = R::to_index(starts.lane(row, query, self.lane));
            (world, R::to_signed(starts.lane(row, query, self.lane + 1)))
        } else {
            (select(self.worlds == 1, 0usize, row), self.own(query))
        }
    }
}

arguments! {
    struct Tag<R: Real> {
        viewpoints: Viewpoints,
        starts: In<R>,
        maps: Maps,
        ignored: In<i32>,
        bodies: i32,
        tagged: Out<R>,
    }
}

// SAFETY: an item writes its own query.
#[cube]
unsafe impl<R: Real> Item for Tag<R> {
    fn run(args: &Self, row: usize, query: usize) {
        let lanes = args.viewpoints.lane;
        for lane in 0..lanes {
            args.tagged.set_lane(row, query, lane, args.starts.lane(row, query, lane));
        }
        let ignored = select(
            args.ignored.is_present(),
            args.ignored.at(row, query),
            args.viewpoints.own(query),
        );
        let world = lesser(args.maps.of(row), args.maps.count);
        let body = select(ignored < 0, args.bodies, lesser(ignored, args.bodies));
        args.tagged.set_lane(row, query, lanes, R::from_index(world));
        args.tagged.set_lane(row, query, lanes + 1, R::from_index(body as usize));
    }
}
