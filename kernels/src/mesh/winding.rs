//! The generalised winding number (Jacobson and others, 2013). A distant node counts as one dipole
//! (Barill and others, 2018).

use crate::hierarchy::{Errands, Forest, ForestShape, Probe, Tree, Walk, advance, coherent_order};
use crate::prelude::*;

/// A node counts as distant beyond this many times its radius. `CAREFUL` is for the winding number
/// itself, and `QUICK` for a first try at whether a point is inside.
const CAREFUL: f32 = 5.0;
const QUICK: f32 = 2.0;
/// A first try whose winding number is within this of a half is repeated carefully.
const DOUBT: f32 = 0.25;

#[derive(CubeType)]
struct FarField<R: Real> {
    point: V3<R>,
    ratio_squared: R,
    angle: R,
}

#[cube]
impl<R: Real> Probe<R> for FarField<R> {
    /// Adds a distant node's solid angle as that of a dipole, and returns a bound that makes the
    /// walk skip the node.
    #[host_inline]
    fn bound(probe: &mut Self, forest: &Forest<R>, place: usize) -> R {
        let patch = forest.patch(place);
        let offset = patch.centre - probe.point;
        let squared = offset.dot(offset);
        let is_far = squared > probe.ratio_squared * patch.span_squared();
        if is_far {
            let inverse = one::<R>() / R::root(squared);
            probe.angle += patch.flux * inverse * inverse * (patch.axis.dot(offset) * inverse);
        }
        select(is_far || patch.area == zero::<R>(), one::<R>(), zero::<R>())
    }
}

#[cube]
#[host_inline]
fn winding<R: Real>(forest: &Forest<R>, tree: Tree, point: V3<R>, ratio: R) -> R {
    let mut probe = FarField::<R> { point, ratio_squared: ratio * ratio, angle: zero::<R>() };
    let mut walk = Walk::new::<R>(forest, tree);
    while advance::<R, FarField<R>>(&mut walk, forest, tree, &mut probe, zero::<R>()) {
        let (first, end) = walk.slots(tree);
        for slot in first..end {
            probe.angle += forest.triangle(slot).solid_angle(point);
        }
    }
    probe.angle / (R::new(4.0f32) * R::pi())
}

/// Whether the winding number is above a half, or with `either_way` also below minus a half.
#[cube]
#[host_inline]
pub fn encloses<R: Real>(forest: &Forest<R>, tree: Tree, point: V3<R>, either_way: bool) -> bool {
    let mut excess = zero::<R>();
    let mut looks = 0u32;
    while looks < 2 && R::absolute(excess) < R::new(DOUBT) {
        let ratio = select(looks == 0, R::new(QUICK), R::new(CAREFUL));
        let number = winding::<R>(forest, tree, point, ratio);
        excess = select(either_way, R::absolute(number), number) - R::new(0.5f32);
        looks += 1;
    }
    excess > zero::<R>()
}

#[derive(Serialize, Deserialize)]
pub struct Winding {
    pub forest: ForestShape,
}

slots!(WindingInputs {
    labels,
    reals,
    /// `[B, Q, 3]`
    points,
    /// `[B]`
    index,
});
slots!(WindingOutputs {
    /// `[B, Q]`
    numbers
});

impl Op for Winding {
    const NAME: &'static str = "mesh::winding";
    type Inputs<T: Default> = WindingInputs<T>;
    type Outputs<T: Default> = WindingOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &WindingInputs<Buffer>,
        outputs: &WindingOutputs<Buffer>,
    ) {
        let forest = Forest::<R>::new(&inputs.labels, &inputs.reals, self.forest);
        let maps = Maps::new(&inputs.index, self.forest.geometries);
        let kernel = Wind {
            order: coherent_order(exec, &forest, Errands::Points(&inputs.points), &maps).input(),
            forest,
            points: inputs.points.input().whole_items(),
            maps,
            numbers: outputs.numbers.output(),
        };
        exec.each(inputs.points.dim(0), inputs.points.dim(1), kernel);
    }
}

arguments! {
    struct Wind<R: Real> {
        order: In<i32>,
        forest: Forest<R>,
        points: In<R>,
        maps: Maps,
        numbers: Out<R>,
    }
}

// SAFETY: an item writes the number of one query, and the order is a permutation of them.
#[cube]
unsafe impl<R: Real> Item for Wind<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, launched: usize) {
        let item =
            if args.order.is_present() { args.order.at(row, launched) as usize } else { launched };
        let (forest, query) = (&args.forest, point::<R>(&args.points, row, item));
        let mut number = R::not_a_number();
        if forest.answers(&args.maps, row) && query.is_finite() {
            number = winding::<R>(forest, forest.tree(args.maps.of(row)), query, R::new(CAREFUL));
        }
        args.numbers.set(row, item, number);
    }
}
