//! The middle of a road, from a centreline that may be lopsided, noisy or unevenly spaced.

use super::edge::{distance, mixed};
use super::{Point, Track};

/// The road at one point of its centreline.
#[derive(Clone, Copy)]
pub(super) struct Section {
    /// The metres along the centreline.
    pub along: f64,
    /// The unit vector to the left.
    pub normal: Point,
    /// The middle's x and y, and the half width.
    disc: [f64; 3],
}

impl Section {
    /// How far another's middle is ahead of this one's.
    fn lead_of(&self, other: &Self) -> f64 {
        (other.disc[0] - self.disc[0]) * self.normal[1]
            - (other.disc[1] - self.disc[1]) * self.normal[0]
    }
}

impl Track {
    /// One for each point. A circuit ends with its first point again.
    ///
    /// The road's direction is taken over a whole width of it, since neighbouring points may be mostly noise.
    pub(super) fn sections(&self) -> Vec<Section> {
        let ends = self.steps().scan(0.0, |along, (_, length)| {
            *along += length;
            Some(*along)
        });
        let positions = (0..).map(|index| self.at(index).position);
        let centreline: Vec<_> = std::iter::once(0.0).chain(ends).zip(positions).collect();
        let length = self.length();
        let reach = (self.mean_width() / 2.0).clamp(length * 1e-9, length / 8.0);
        let place = |along: f64| {
            look_up(&centreline, if self.is_closed { along.rem_euclid(length) } else { along })
        };
        let section = |(index, &(along, [x, y])): (isize, &(f64, Point))| {
            let (point, [before, after]) =
                (self.at(index), [along - reach, along + reach].map(place));
            let chord = distance(&before, &after).max(f64::MIN_POSITIVE);
            let normal = [(before[1] - after[1]) / chord, (after[0] - before[0]) / chord];
            let shift = (point.left - point.right) / 2.0;
            let disc = [x + normal[0] * shift, y + normal[1] * shift, point.width() / 2.0];
            Section { along, normal, disc }
        };
        (0..).zip(&centreline).map(section).collect()
    }

    /// The metres along the centreline, with the middle of the road there and its half width. A circuit ends with
    /// its first again. Points that step back are left out, since their left and right would be swapped.
    pub(crate) fn middle(&self) -> Vec<(f64, [f64; 3])> {
        let (sections, width) = (self.sections(), self.mean_width());
        let (last, mut kept) = (sections[sections.len() - 1], vec![sections[0]]);
        for own in &sections[1..sections.len() - 1] {
            let is_past_the_end = last.along - own.along < width && own.lead_of(&last) <= 0.0;
            if own.lead_of(&kept[kept.len() - 1]) < 0.0 && !is_past_the_end {
                kept.push(*own);
            }
        }
        kept.into_iter().chain([last]).map(|section| (section.along, section.disc)).collect()
    }
}

/// Interpolates in a table of at least two rows whose keys rise, and stops at its ends.
pub(crate) fn look_up<const N: usize>(table: &[(f64, [f64; N])], key: f64) -> [f64; N] {
    let after = table.partition_point(|row| row.0 <= key).clamp(1, table.len() - 1);
    let ((low, from), (high, to)) = (table[after - 1], table[after]);
    mixed(from, to, ((key - low) / (high - low).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0))
}
