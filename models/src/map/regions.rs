//! The connected regions of a map, and which lies within which.

/// Free cells that share sides, or blocked ones that share sides or corners.
pub(super) struct Region {
    pub is_free: bool,
    /// The region round it, unless it touches the picture's border.
    pub parent: Option<usize>,
    /// The cells of it and of all within it.
    pub area: usize,
    /// Its lowest and highest column and row.
    pub low: [usize; 2],
    pub high: [usize; 2],
}

impl Region {
    pub fn extent(&self) -> usize {
        (self.high[0] - self.low[0]).max(self.high[1] - self.low[1]) + 1
    }
}

/// The cells beside one, or with `corners` all round it. Those beyond the border are `None`.
pub(super) fn neighbours(
    cell: usize,
    [height, width]: [usize; 2],
    corners: bool,
) -> impl Iterator<Item = Option<usize>> {
    const STEPS: [[isize; 2]; 8] =
        [[1, 0], [0, 1], [-1, 0], [0, -1], [1, 1], [-1, 1], [-1, -1], [1, -1]];
    STEPS[..if corners { 8 } else { 4 }].iter().map(move |&[right, up]| {
        let (column, row) =
            ((cell % width).checked_add_signed(right)?, (cell / width).checked_add_signed(up)?);
        (column < width && row < height).then(|| row * width + column)
    })
}

/// The regions, and the number of each cell's.
pub(super) fn regions(cells: &[i8], size @ [_, width]: [usize; 2]) -> (Vec<Region>, Vec<usize>) {
    let (mut regions, mut owners) = (Vec::<Region>::new(), vec![usize::MAX; cells.len()]);
    for first in 0..cells.len() {
        if owners[first] != usize::MAX {
            continue;
        }
        // The cell before a region's first lies in the region round it.
        let (is_free, parent) =
            (cells[first] == 0, first.checked_sub(1).map(|before| owners[before]));
        let mut region = Region { is_free, parent, area: 0, low: [usize::MAX; 2], high: [0; 2] };
        let mut due = vec![first];
        owners[first] = regions.len();
        while let Some(cell) = due.pop() {
            region.area += 1;
            for (axis, place) in [cell % width, cell / width].into_iter().enumerate() {
                (region.low[axis], region.high[axis]) =
                    (region.low[axis].min(place), region.high[axis].max(place));
            }
            for next in neighbours(cell, size, !is_free) {
                match next {
                    None => region.parent = None,
                    Some(next) if owners[next] == usize::MAX && (cells[next] == 0) == is_free => {
                        owners[next] = regions.len();
                        due.push(next);
                    }
                    Some(_) => {}
                }
            }
        }
        regions.push(region);
    }
    for number in (0..regions.len()).rev() {
        if let Some(parent) = regions[number].parent {
            regions[parent].area += regions[number].area;
        }
    }
    (regions, owners)
}
