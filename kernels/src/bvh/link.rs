//! Turns parts into segments. Each vertex gets a link that says which segment starts there, so
//! that later kernels need not know about parts, kinds or counts.

use crate::prelude::*;

/// What a run of vertices stands for.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Kind {
    Points,
    Segments,
    Line,
    Loop,
    Ring,
    /// A ring that winds against the order of its vertices.
    ReversedRing,
}

const POINTS: i32 = Kind::Points as i32;
const SEGMENTS: i32 = Kind::Segments as i32;
const LOOP: i32 = Kind::Loop as i32;
const RING: i32 = Kind::Ring as i32;
const REVERSED_RING: i32 = Kind::ReversedRing as i32;

/// A link is these flags, plus `STEP` times the distance to the segment's other vertex.
pub const EXISTS: i32 = 1;
/// The segment bounds an area.
pub const FILLED: i32 = 2;
/// The segment is the first of a connected piece.
pub const LEADS: i32 = 4;
/// The segment winds from its second vertex to its first.
pub const REVERSED: i32 = 8;
pub const STEP: i32 = 16;
/// A slot's flags have no step, so they reuse its lowest bit: the geometry is filled by the non-zero rule.
pub const NON_ZERO: i32 = STEP;

/// The flags and the second vertex of the segment that a vertex's link describes.
#[cube]
#[host_inline]
pub fn followed(link: i32, first: usize) -> (i32, usize) {
    let flags = link & (STEP - 1);
    (flags, (first as i32 + (link - flags) / STEP) as usize)
}

#[derive(Serialize, Deserialize)]
pub struct Link {
    pub parts: usize,
    /// The kind of every part, unless there is a tensor of kinds.
    pub kind: Kind,
}

slots!(LinkInputs {
    /// Unread: they only say which device to run on.
    vertices,
    /// `[parts + 1]`
    offsets,
    /// One for each part, in any shape.
    counts,
    /// `[parts]`
    kinds,
    /// `[parts, V / parts]`: the vertex of its part that each is joined to, or -1.
    successors,
});
slots!(LinkOutputs {
    /// `[V]`
    links
});

impl Op for Link {
    const NAME: &'static str = "bvh::link";
    type Inputs<T: Default> = LinkInputs<T>;
    type Outputs<T: Default> = LinkOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &LinkInputs<Buffer>,
        outputs: &LinkOutputs<Buffer>,
    ) {
        let vertices = outputs.links.len();
        let kernel = Connect {
            parts: Ranges::new(&inputs.offsets, self.parts, vertices),
            counts: inputs.counts.input(),
            counts_per_row: inputs.counts.dim(1),
            kinds: inputs.kinds.input(),
            successors: inputs.successors.input(),
            kind: self.kind as i32,
            links: outputs.links.output(),
        };
        exec.each(1, vertices, kernel);
    }
}

arguments! {
    struct Connect {
        parts: Ranges,
        counts: In<i32>,
        counts_per_row: usize,
        kinds: In<i32>,
        successors: In<i32>,
        kind: i32,
        links: Out<i32>,
    }
}

// SAFETY: an item writes the link of its own vertex.
#[cube]
unsafe impl Item for Connect {
    fn run(args: &Self, _row: usize, vertex: usize) {
        let part = args.parts.holding(vertex);
        let index = (vertex - args.parts.start(part)) as i32;
        let mut size = args.parts.size(part) as i32;
        if args.counts.is_present() {
            size = lesser(
                size,
                greater(
                    args.counts.at(part / args.counts_per_row, part % args.counts_per_row),
                    0i32,
                ),
            );
        }
        let kind = if args.kinds.is_present() { args.kinds.of(part) } else { args.kind };
        let is_filled = kind == RING || kind == REVERSED_RING;
        let closed = kind == LOOP || is_filled;
        let last = index + 1 == size;

        let mut exists = closed || !last || size == 1;
        let mut step = select(last, -index, 1i32);
        let mut leads = index == 0;
        if args.successors.is_present() {
            let successor = args.successors.at(part, index as usize);
            exists = successor >= 0 && successor < size;
            step = successor - index;
            leads = true;
        } else if kind == POINTS {
            exists = true;
            step = 0;
            leads = true;
        } else if kind == SEGMENTS {
            exists = index % 2 == 0 && !last;
            leads = true;
        }
        let link = step * STEP
            + EXISTS
            + select(is_filled, FILLED, 0i32)
            + select(leads, LEADS, 0i32)
            + select(kind == REVERSED_RING, REVERSED, 0i32);
        args.links.set_of(vertex, select(exists && index < size, link, 0i32));
    }
}
