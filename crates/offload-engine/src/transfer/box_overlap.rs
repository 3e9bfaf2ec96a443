//! Whether two boxes of one size share a byte. Opposite faces of one array do not, although each
//! has rows between those of the other.

use plugin_core::backend::Pitched;

pub(super) fn boxes_overlap(a: Pitched, b: Pitched, size: [usize; 3]) -> bool {
    let [width, rows, planes] = size;
    let end = |it: Pitched| it.row(rows - 1, planes - 1) + width;
    if end(a) <= b.address || end(b) <= a.address {
        return false;
    }
    if (a.row_pitch, a.plane_pitch) != (b.row_pitch, b.plane_pitch) {
        return any_rows_overlap(a, b, size);
    }
    // With equal pitches, they overlap if less than their size along each axis makes up their
    // distance. Only the two nearest numbers of planes, and then of rows, can leave little enough.
    let remainders = |distance: usize, pitch: usize, count: usize| {
        let nearest = [distance / pitch, distance / pitch + 1].into_iter();
        let within = nearest.filter(move |steps| *steps < count);
        within.map(move |steps| distance.abs_diff(steps * pitch))
    };
    remainders(a.address.abs_diff(b.address), a.plane_pitch, planes)
        .flat_map(|distance| remainders(distance, a.row_pitch, rows))
        .any(|distance| distance < width)
}

/// Walks through the rows of both in the order of their addresses.
fn any_rows_overlap(a: Pitched, b: Pitched, [width, rows, planes]: [usize; 3]) -> bool {
    let starts = |it: Pitched| (0..rows * planes).map(move |row| it.row(row % rows, row / rows));
    let mut others = starts(b).peekable();
    starts(a).any(|start| {
        while others.next_if(|other| other + width <= start).is_some() {}
        others.peek().is_some_and(|other| *other < start + width)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashSet;

    fn bytes_of(it: Pitched, [width, rows, planes]: [usize; 3]) -> HashSet<usize> {
        let starts = (0..rows * planes).map(|row| it.row(row % rows, row / rows));
        starts.flat_map(|start| start..start + width).collect()
    }

    #[test]
    fn it_agrees_with_comparing_every_byte() {
        let pitches = [(3, 9), (4, 13), (7, 21), (7, 30), (2, 20)];
        for size in [[2, 3, 1], [2, 3, 3], [1, 2, 2], [2, 1, 1]] {
            for (first, second) in pitches.iter().flat_map(|a| pitches.map(|b| (*a, b))) {
                for address in 0..160 {
                    let a = Pitched::new(80, first.0, first.1);
                    let b = Pitched::new(address, second.0, second.1);
                    let expected = !bytes_of(a, size).is_disjoint(&bytes_of(b, size));
                    assert_eq!(boxes_overlap(a, b, size), expected, "{a:?} {b:?} {size:?}");
                }
            }
        }
    }
}
