//! Works out what a node holds, from its children or from its triangles.

use super::patch::Patch;
use super::rim::rim;
use crate::hierarchy::{Forest, ForestExpand, LEAF, Tree};
use crate::math::wrapping_mul_add;
use crate::prelude::*;
use crate::primitive::{Box3, Triangle};

/// A slab is at least this thick, so that the reciprocal is finite.
const THINNEST: f32 = 1e-30;

/// A slot's triangle, and its face's number, which is -1 in an empty slot.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Facet<R: Real> {
    pub corners: Triangle<R>,
    pub number: i32,
}

/// What adds up over a node's triangles.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Sums<R: Real> {
    bounds: Box3<R>,
    centre: V3<R>,
    flux: V3<R>,
    area: R,
    rims: i32,
}

/// All that a node holds. Its note is the sum of its triangles' [rims](super::rim).
#[derive(CubeType, CubeTypeMut, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Summary<R: Real> {
    bounds: Box3<R>,
    patch: Patch<R>,
    rims: i32,
}

/// A node's cylinder with room for rounding, and the linear function that runs from -1 to 1 across its slab.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Margins<R: Real> {
    radius: R,
    depth: R,
    normal: V3<R>,
    offset: R,
}

#[cube]
impl<R: Real> Sums<R> {
    #[host_inline]
    pub fn none() -> Sums<R> {
        let (bounds, nothing) = (Box3::<R>::empty(), V3::<R>::zero());
        Sums::<R> { bounds, centre: nothing, flux: nothing, area: zero::<R>(), rims: 0i32 }
    }

    #[host_inline]
    fn add(&mut self, bounds: Box3<R>, centre: V3<R>, flux: V3<R>, area: R, rims: i32) {
        self.bounds = self.bounds.union(bounds);
        self.rims = wrapping_mul_add(self.rims, 1i32, rims);
        if area > zero::<R>() {
            self.area += area;
            self.centre = self.centre.lerp(centre, area / self.area);
            self.flux += flux;
        }
    }

    #[host_inline]
    pub fn add_facet(&mut self, facet: Facet<R>) {
        let corners = facet.corners;
        let (bounds, flux) = (corners.bounds().loosened(corners.is_finite()), corners.flux());
        let centre = corners.at(V3::<R>::splat(one::<R>() / R::new(3.0f32)));
        let (_, area) = flux.polar();
        if facet.number >= 0 {
            self.add(bounds, centre, flux, area, rim::<R>(corners));
        }
    }

    #[host_inline]
    fn add_child(&mut self, child: Summary<R>) {
        let patch = child.patch;
        self.add(child.bounds, patch.centre, patch.axis * patch.flux, patch.area, child.rims);
    }

    /// A summary with these sums, whose cylinder has no size yet.
    #[host_inline]
    pub fn summary(self) -> Summary<R> {
        let (axis, flux) = self.flux.polar();
        let middle = V3::<R>::zero().or(self.bounds.is_empty(), self.bounds.centre());
        let patch = Patch::<R> {
            centre: self.centre.or(self.area > zero::<R>() && self.centre.is_finite(), middle),
            axis: axis
                .or(flux > zero::<R>() && axis.is_finite(), V3::<R>::on_axis(2usize, one::<R>())),
            flux,
            area: self.area,
            radius: zero::<R>(),
            depth: zero::<R>(),
        };
        Summary::<R> { bounds: self.bounds, patch, rims: self.rims }
    }
}

#[cube]
impl<R: Real> Summary<R> {
    #[host_inline]
    pub fn of_children(left: Summary<R>, right: Summary<R>) -> Summary<R> {
        let mut sums = Sums::<R>::none();
        sums.add_child(left);
        sums.add_child(right);
        let mut summary = sums.summary();
        if !left.bounds.is_empty() {
            summary.patch.cover(left.patch);
        }
        if !right.bounds.is_empty() {
            summary.patch.cover(right.patch);
        }
        summary
    }

    /// Widens a `reach` to hold a facet. Its `x` is the cylinder's squared radius, and its `y` the depth.
    #[host_inline]
    pub fn reaching(self, facet: Facet<R>, reach: V2<R>) -> V2<R> {
        let (seen, axis) = (facet.corners.seen_from(self.patch.centre), self.patch.axis);
        let (a, b, c) = (seen.a.across(axis), seen.b.across(axis), seen.c.across(axis));
        let own = V2::<R> {
            x: V3::<R>::new(a.dot(a), b.dot(b), c.dot(c)).largest(),
            y: seen.along(axis).absolute().largest(),
        };
        reach.most(own).or(facet.number >= 0, reach)
    }

    #[host_inline]
    pub fn with_reach(self, reach: V2<R>) -> Summary<R> {
        let mut summary = self;
        summary.patch.radius = R::root(reach.x);
        summary.patch.depth = reach.y;
        summary
    }

    #[host_inline]
    pub fn margins(self) -> Margins<R> {
        let (bounds, patch) = (self.bounds, self.patch);
        let farthest = (bounds.high - patch.centre).most(patch.centre - bounds.low).length();
        let room = (patch.radius + patch.depth) * rounding::<R>();
        let (radius, depth) =
            (lesser(patch.radius, farthest) + room, lesser(patch.depth, farthest) + room);
        let thickness = depth + bounds.reach(patch.centre) * rounding::<R>();
        let normal = patch.axis * (one::<R>() / greater(thickness, R::new(THINNEST)));
        Margins::<R> { radius, depth, normal, offset: normal.dot(patch.centre) }
    }
}

#[cube]
impl<R: Real> Forest<R> {
    #[host_inline]
    pub fn facet(&self, slot: usize) -> Facet<R> {
        Facet::<R> { corners: self.triangle(slot), number: self.label(slot).x }
    }

    #[host_inline]
    pub fn summary(&self, place: usize) -> Summary<R> {
        Summary::<R> {
            bounds: self.bounds(place),
            patch: self.patch(place),
            rims: self.note(place),
        }
    }

    #[host_inline]
    pub fn set_summary(
        &self,
        mesh: usize,
        tree: Tree,
        node: usize,
        summary: Summary<R>,
        margins: Margins<R>,
    ) {
        let (place, patch) = (tree.base + node, summary.patch);
        let spare = V2::<R> { x: patch.flux, y: patch.area };
        self.fit(mesh, tree, node, summary.bounds, spare, summary.rims);
        self.set_node(place, 2usize, patch.centre.with(margins.radius));
        self.set_node(place, 3usize, patch.axis.with(margins.depth));
        self.set_node(place, 4usize, margins.normal.with(margins.offset));
    }

    /// Writes a node from its children or its slots.
    pub fn fit_patch(&self, mesh: usize, tree: Tree, node: usize) {
        let mut sums = Sums::<R>::none();
        #[allow(unused_assignments, reason = "a kernel cannot declare a variable without a value")]
        let mut summary = sums.summary();
        if node < tree.leaves {
            // All loads come first, since their latency is most of a level's time.
            let left = tree.base + 2 * node;
            summary = Summary::<R>::of_children(self.summary(left), self.summary(left + 1));
        } else {
            let (first, end) = tree.slots(node);
            for slot in first..end {
                sums.add_facet(self.facet(slot));
            }
            let centred = sums.summary();
            let mut reach = V2::<R>::splat(zero::<R>());
            for slot in first..end {
                reach = centred.reaching(self.facet(slot), reach);
            }
            summary = centred.with_reach(reach);
        }
        self.set_summary(mesh, tree, node, summary, summary.margins());
    }
}

impl<R: Real> Forest<R> {
    /// Does what [`Forest::fit_patch`] does, for a bundle of nodes from `first` on. It gives false, and does
    /// nothing, unless they are all parents or all full leaves.
    #[host_inline]
    pub fn fit_patches(
        &self,
        mesh: usize,
        tree: Tree,
        first: usize,
        facet: impl Fn(usize) -> Facet<R>,
    ) -> bool {
        let (start, end) = (tree.slots(first).0, tree.slots(first + BUNDLE - 1).1);
        let summaries = if first + BUNDLE <= tree.leaves {
            let left =
                Bundle::<R, _>::of(inlined!(|node| self.summary(tree.base + 2 * (first + node))));
            let right = Bundle::<R, _>::of(inlined!(
                |node| self.summary(tree.base + 2 * (first + node) + 1)
            ));
            Bundle::<R, _>::of(inlined!(|node| Summary::of_children(left.at(node), right.at(node))))
        } else if first >= tree.leaves && end - start == BUNDLE * LEAF {
            let facets = Bundle::<R, _, LEAF>::of_each(inlined!(|leaf, slot| facet(
                start + leaf * LEAF + slot
            )));
            let mut sums = Bundle::<R, _>::of(inlined!(|_| Sums::none()));
            for slot in 0..LEAF {
                sums.update(inlined!(|leaf, sums| sums.add_facet(facets.nth(leaf, slot))));
            }
            let centred = Bundle::<R, _>::of(inlined!(|leaf| sums.at(leaf).summary()));
            let mut reach = Bundle::<R, _>::of(inlined!(|_| V2::splat(zero())));
            for slot in 0..LEAF {
                reach.update(inlined!(|leaf, reach| *reach =
                    centred.at(leaf).reaching(facets.nth(leaf, slot), *reach)));
            }
            Bundle::<R, _>::of(inlined!(|leaf| centred.at(leaf).with_reach(reach.at(leaf))))
        } else {
            return false;
        };
        let margins = Bundle::<R, _>::of(inlined!(|node| summaries.at(node).margins()));
        for node in 0..BUNDLE {
            self.set_summary(mesh, tree, first + node, summaries.at(node), margins.at(node));
        }
        true
    }
}
