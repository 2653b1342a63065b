//! Fits the nodes of hierarchies to the shapes in their slots, from the leaves up.

use super::tree::{LEAF, Site, Tree};
use crate::prelude::*;

/// The most nodes on the lowest level of one job's subtree. They are leaves, or were fitted by an
/// earlier launch.
const WIDEST: usize = 256;
/// A tree with at most this many leaves is fitted by one unit, and not by a team.
const FEW_LEAVES: usize = 8;

/// A quicker way for the CPU to fit a [`Bundle`] of nodes of one level. It takes the geometry, its tree and the
/// first node, and says whether it did.
pub type FitBundle<L> = fn(&L, usize, Tree, usize) -> bool;

/// How a family of ops fits one node of a forest to its kind of shape.
///
/// # Safety
/// A call writes only that node's records, a leaf's own slots, and for the root the geometry's header. It reads only
/// the node's children, the slots under the node, and slots that no call writes. `IN_BUNDLES` keeps to that for
/// each of its nodes.
#[cube]
pub unsafe trait Leaves:
    LaunchArg + Field<Launch = <Self as LaunchArg>::RuntimeArg> + Sized + Send + Sync
{
    const IN_BUNDLES: Option<FitBundle<Self>> = None;

    fn fit(leaves: &Self, geometry: usize, tree: Tree, node: usize);
}

/// Fits some nodes of `node..end`, and gives the number of them. On a GPU that is 1.
#[host_inline]
fn fit_some<L: Leaves>(leaves: &L, geometry: usize, tree: Tree, node: usize, end: usize) -> usize {
    if let Some(fit) = L::IN_BUNDLES
        && node + BUNDLE <= end
        && fit(leaves, geometry, tree, node)
    {
        return BUNDLE;
    }
    L::fit(leaves, geometry, tree, node);
    1
}

/// The twin of `fit_some` for a GPU.
mod fit_some {
    pub use super::fit_one::expand;
}

#[cube]
fn fit_one<L: Leaves>(leaves: &L, geometry: usize, tree: Tree, node: usize, _end: usize) -> usize {
    L::fit(leaves, geometry, tree, node);
    1usize.runtime()
}

/// Fits every node of the site's active geometries.
pub fn fit<L: Leaves>(exec: &Exec, site: &Site, leaves: L) {
    let leftmost = site.longest.div_ceil(LEAF).next_power_of_two();
    let mut below = 1;
    while below <= leftmost {
        let width = (leftmost / below).min(WIDEST);
        let capacity = LEAF * below * width;
        let kernel = Fit { leaves: leaves.clone(), site: site.clone(), below, capacity };
        match &exec.gpu {
            Some(gpu) if leftmost > FEW_LEAVES => {
                let units = width.clamp(gpu.limits.least_units, gpu.limits.units);
                gpu.teams(exec, site.jobs(capacity), units, kernel);
            }
            _ => exec.each_costly::<_, Fit<L>>(site.jobs(capacity), 2 * WIDEST / width, kernel),
        }
        below *= 2 * width;
    }
}

arguments! {
    /// Fits the subtrees of `capacity` slots, from the level whose nodes have `below` leaves each.
    struct Fit<L: Leaves> {
        leaves: L,
        site: Site,
        below: usize,
        capacity: usize,
    }
}

#[cube]
impl<L: Leaves> Fit<L> {
    #[host_inline]
    fn solve(&self, job: usize, unit: usize, units: usize, #[comptime] is_team: bool) {
        let (geometry, tree, root) = self.site.job(job, self.capacity);
        let lowest = tree.leftmost / self.below / tree.subtrees(self.capacity);
        let due = select(root > 0, lowest, 0usize);
        let mut width = if is_team { agreed(due) } else { due };
        while width > 0 {
            let end = lesser((root + 1) * width, 2 * tree.leaves);
            let mut node = root * width + unit;
            while node < end {
                node += units * fit_some::<L>(&self.leaves, geometry, tree, node, end);
            }
            if is_team {
                sync_storage();
            }
            width /= 2;
        }
    }
}

impl<L: Leaves> Hints<Self> for Fit<L> {
    const CASES: usize = L::IN_BUNDLES.is_some() as usize;

    fn is_case(_: &Self, _: usize) -> bool {
        true
    }
}

// SAFETY: an item fits the nodes of its own subtree, each after its children.
#[cube]
unsafe impl<L: Leaves> Item for Fit<L> {
    #[host_inline]
    fn run(args: &Self, _row: usize, job: usize) {
        args.solve(job, 0usize, 1usize, false);
    }
}

// SAFETY: a job fits the nodes of its own subtree, with a barrier after each level.
#[cube]
unsafe impl<L: Leaves> Team for Fit<L> {
    fn run(args: &Self, job: usize, unit: usize) {
        args.solve(job, unit, CUBE_DIM as usize, true);
    }
}
