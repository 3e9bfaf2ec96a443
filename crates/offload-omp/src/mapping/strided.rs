//! Array sections with gaps, which only `target update` takes.
//!
//! Such an entry's beginning points to a list of [`Dimension`]s, and its size is their number. The
//! last is the element. For `int a[4][8]`, the section `a[1:2:2][3:2]` has these:
//!
//! | Compiler | Rows | Columns | Element |
//! |---|---|---|---|
//! | clang 19 to 22 | 1, 2, 64 | 3, 2, 4 | 0, 1, 4 |
//! | clang 23 | 32, 2, 64 | 12, 2, 4 | 0, 4, 1 |
//!
//! So the older offsets are indices, and the size of what they count is missing where the step is
//! not 1. All versions also leave out where a member lies in its struct, and the subscripts in
//! front of the first section, such as the `1` of `a[1][0:4:2]`. Nothing here can tell of those.

use super::item::Item;
use crate::abi::MapType;
use crate::compiler;
use crate::shape::{Axis, Shape};

/// No program has more, so a larger size is not a number of dimensions.
const MOST_DIMENSIONS: usize = 32;

#[derive(Clone, Copy)]
#[repr(C)]
struct Dimension {
    offset: usize,
    count: usize,
    /// The step times the size of what the dimension counts.
    pitch: usize,
}

/// The host address at which the section of `item` starts, and its shape. An error completes a
/// sentence about the item.
///
/// # Safety
/// `item` is a non-contiguous entry of `items`, as a compiler wrote it.
pub unsafe fn read(item: &Item, items: &[Item]) -> Result<(usize, Shape), &'static str> {
    let first = item.begin as *const Dimension;
    // SAFETY: the caller's promise. The list is a local variable of the program's, so what lies behind
    // it is more of the stack. Only where clang 19 to 21 pass a member in its place can this read
    // beyond that member, and the process then ends in an error anyway.
    let dimension = |index: usize| unsafe { first.add(index).read_volatile() };
    let count = count_dimensions(item.bytes, dimension).ok_or("has gaps, and clang 19 to 21 do not describe such a section of a struct's member, or behind one in the directive; update it alone through a pointer to the array, or use clang 22")?;
    // SAFETY: the list has that many.
    let list = unsafe { std::slice::from_raw_parts(first, count) };
    let (dimensions, element) = (&list[..count - 1], list[count - 1]);
    let element_bytes = element.count.saturating_mul(element.pitch);
    let shape = (dimensions.iter().rev())
        .try_fold(Shape::row(element_bytes), |shape, it| {
            shape.repeat(Axis {
                count: it.count,
                pitches: [it.pitch; 2],
            })
        })
        .ok_or("has a negative length, or a step that is not positive, or leaves its array; check its bounds")?;
    let has_byte_offsets = element.count > 1 || element.pitch == 1 && compiler::is_llvm_23();
    let start = match item.kind.parent().filter(|_| item.pointer_at == 0) {
        Some(parent) => start_in_struct(parent, items, element_bytes)?,
        None if has_byte_offsets => {
            (dimensions.iter()).fold(item.base, |start, it| start.saturating_add(it.offset))
        }
        None => start_from_indices(item, dimensions, element_bytes)?,
    };
    Ok((start, shape))
}

/// How many dimensions an entry of `size` has. Where the innermost length is not a constant, clang
/// before 23 gives the bytes of that many elements as the size, so the list's end must be looked for.
fn count_dimensions(size: usize, dimension: impl Fn(usize) -> Dimension) -> Option<usize> {
    let stated = Some(size).filter(|size| (2..=MOST_DIMENSIONS).contains(size));
    if compiler::is_llvm_23() {
        return stated;
    }
    let is_element = |it: Dimension| it.offset == 0 && it.count == 1 && it.pitch > 0;
    // The section `[0:1]` looks like an element too, but dimensions that fit into it follow.
    let goes_on_from = |count: usize| {
        let fits =
            |index: usize| (1..=dimension(index - 1).pitch).contains(&dimension(index).pitch);
        stated.is_some_and(|stated| {
            stated > count && (count..stated).all(fits) && is_element(dimension(stated - 1))
        })
    };
    let older = (2..=MOST_DIMENSIONS).find(|&count| {
        let (innermost, element) = (dimension(count - 2), dimension(count - 1));
        let has_the_bytes = innermost.count.wrapping_mul(element.pitch) == size;
        is_element(element) && (count == size || has_the_bytes && !goes_on_from(count))
    });
    // A program of clang 23 that was linked against this very library is not known as one yet.
    older.or(stated.filter(|&count| {
        matches!(
            dimension(count - 1),
            Dimension {
                offset: 0,
                count: 2..,
                pitch: 1
            }
        )
    }))
}

/// The entry of a struct runs from the first element of its lowest item to that of its highest. So it
/// gives the start of a section that is one of those two.
fn start_in_struct(
    parent: u32,
    items: &[Item],
    element_bytes: usize,
) -> Result<usize, &'static str> {
    let unknown = "has gaps, and the compiler does not say where it lies among the other members that the directive names; update it in a directive of its own";
    let whole = items.iter().find(|it| it.entry == Some(parent));
    let whole = whole.ok_or(unknown)?.range();
    let (sections, others): (Vec<&Item>, Vec<&Item>) = (items.iter())
        .filter(|it| it.entry.is_some() && it.kind.parent() == Some(parent))
        .partition(|it| it.kind.has(MapType::NON_CONTIGUOUS));
    let others = || (others.iter()).map(|it| it.pointer_range().unwrap_or(it.range()));
    match sections.len() {
        1 if others().all(|it| it.start != whole.start) => Ok(whole.start),
        1 if others().all(|it| it.end != whole.end) => Ok(whole.end.saturating_sub(element_bytes)),
        _ => Err(unknown),
    }
}

/// The innermost index counts elements. What an outer one counts follows from its step, which only
/// the item's name has. Without debug information that step is taken to be 1.
fn start_from_indices(
    item: &Item,
    dimensions: &[Dimension],
    element_bytes: usize,
) -> Result<usize, &'static str> {
    let is_needed = dimensions.iter().rev().skip(1).any(|it| it.offset > 0);
    let name = is_needed.then(|| item.name.text()).flatten();
    let mut steps = steps(name.as_deref().unwrap_or_default());
    let mut start = item.base;
    for (depth, dimension) in dimensions.iter().rev().enumerate() {
        let step = steps.pop().unwrap_or(Some(1));
        let bytes = match depth == 0 || dimension.offset == 0 {
            true => Some(element_bytes),
            false => step.and_then(|step| dimension.pitch.checked_div(step)),
        };
        let bytes = bytes.ok_or("has a lower bound and a computed step in an outer dimension, and clang before 23 does not say where that starts; write the step as a number, or add the lower bound to a pointer")?;
        start = start.saturating_add(dimension.offset.saturating_mul(bytes));
    }
    Ok(start)
}

/// The step in each pair of brackets of an item's name, or `None` for one that is no plain number.
fn steps(name: &str) -> Vec<Option<usize>> {
    let (mut steps, mut depth, mut colons, mut step_start) = (Vec::new(), 0, 0, 0);
    for (index, character) in name.replace("::", "  ").char_indices() {
        match (character, depth) {
            ('[', 0) => (colons, step_start) = (0, 0),
            // The colon of a conditional operator separates no fields.
            ('?', 1) => colons -= 1,
            (':', 1) => {
                colons += 1;
                if colons == 2 && step_start == 0 {
                    step_start = index + 1;
                }
            }
            (']', 1) if colons < 2 => steps.push(Some(1)),
            (']', 1) => {
                let step = name[step_start..index].trim_matches(['(', ')', ' ', 'U', 'L']);
                steps.push(step.parse().ok());
            }
            _ => {}
        }
        depth += i32::from("[(".contains(character)) - i32::from("])".contains(character));
    }
    steps
}

#[cfg(test)]
mod tests {
    #[test]
    fn steps_are_read_from_the_outermost_brackets() {
        for (name, expected) in [
            ("a[1:2:3][4:5]", &[Some(3), Some(1)][..]),
            ("a[b[0:1:7]:n:(2UL)][i]", &[Some(2), Some(1)]),
            ("a[x ? 1 : 2:n][0:N::m:4]", &[Some(1), Some(4)]),
            ("a[1:2:k][1:2:x ? 2 : 3]", &[None, None]),
            ("", &[]),
        ] {
            assert_eq!(super::steps(name), expected, "{name}");
        }
    }
}
