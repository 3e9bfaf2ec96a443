//! Checking copies and fills of boxes, and the commands that make them. Queues and graphs share this.

use super::box_overlap::boxes_overlap;
use super::copy::comparable_addresses;
use super::fill::{check_pattern, period};
use crate::device::Started;
use crate::memory::{AXES, BoxRegion, Route};
use plugin_core::backend::{self, BoxCopy, BoxFill, Command, Pitched};
use plugin_core::{Result, error};

/// Checks that `from` can be copied to `to`. It returns the two with their rows joined as far as
/// they can be, or `None` if there is nothing to do.
#[inline]
pub(crate) fn check_box_copy<'a>(
    to: BoxRegion<'a>,
    from: BoxRegion<'a>,
) -> Result<Option<[BoxRegion<'a>; 2]>> {
    if let Some(axis) = (0..3).find(|axis| to.size[*axis] != from.size[*axis]) {
        let unit = if axis == 0 { to.element_bytes } else { 1 };
        return Err(error!(
            InvalidArgument,
            "along {}, a copy's source has {} elements and its destination {}; take a part of the larger box",
            AXES[axis],
            from.size[axis] / unit,
            to.size[axis] / unit
        ));
    }
    to.span.check_process().and(from.span.check_process())?;
    if to.bytes() == 0 {
        return Ok(None);
    }
    let [to, from] = BoxRegion::join([to, from]);
    if let Some([target, source]) = comparable_addresses(&to.span, &from.span) {
        let (target, source) = (to.at(target), from.at(source));
        if target == source {
            return Ok(None);
        }
        if boxes_overlap(target, source, to.size) {
            return Err(error!(
                InvalidArgument,
                "the copy's two boxes overlap; copy through another buffer"
            ));
        }
    }
    Ok(Some([to, from]))
}

/// The copy in the form that a back end takes, if `device` reaches both of the joined boxes.
#[inline]
pub(crate) fn direct_box_copy(
    device: &Started,
    to: &BoxRegion<'_>,
    from: &BoxRegion<'_>,
) -> Option<BoxCopy> {
    let routes = Route::of_copy(&to.span, &from.span, device);
    let (target, source, kind) = Route::direct_ends(routes.0, routes.1)?;
    Some(BoxCopy::new(to.at(target), from.at(source), to.size, kind))
}

/// Passes to `add` the commands that make `copy`: one for the box if the back end takes it, or else
/// one for each plane, or else one for each row.
pub(crate) fn add_box_commands(
    backend: &dyn backend::Device,
    copy: &BoxCopy,
    add: &mut impl FnMut(&Command<'_>) -> Result<()>,
) -> Result<()> {
    let [width, rows, planes] = copy.size;
    if backend.can_copy_box(copy) {
        return add(&Command::CopyBox(*copy));
    }
    if planes > 1 {
        return (0..planes).try_for_each(|plane| {
            let [to, from] = [copy.to, copy.from]
                .map(|end| Pitched::new(end.row(0, plane), end.row_pitch, rows * end.row_pitch));
            let plane = BoxCopy::new(to, from, [width, rows, 1], copy.kind);
            add_box_commands(backend, &plane, add)
        });
    }
    (0..rows).try_for_each(|row| {
        add(&Command::Copy {
            to: copy.to.row(row, 0),
            from: copy.from.row(row, 0),
            bytes: width,
            kind: copy.kind,
        })
    })
}

pub(crate) enum BoxFillPlan<'a, 'b> {
    Nothing,
    /// The back end can do it with this command.
    Native(Command<'b>),
    /// The first row of this joined box is filled as a range, and [spread](Self::doublings) from there.
    Doubling(BoxRegion<'a>),
}

impl<'a, 'b> BoxFillPlan<'a, 'b> {
    pub(crate) fn new(device: &Started, to: BoxRegion<'a>, pattern: &'b [u8]) -> Result<Self> {
        device.driver().check()?;
        if to.bytes() == 0 {
            return Ok(Self::Nothing);
        }
        check_pattern(to.size[0], pattern)?;
        let [to] = BoxRegion::join([to]);
        if let (false, Route::Local(address)) = (to.is_packed(), Route::of(&to.span, device)) {
            let fills =
                [pattern, period(pattern)].map(|it| BoxFill::new(to.at(address), to.size, it));
            let backend = device.driver().backend();
            if let Some(fill) = fills.into_iter().find(|fill| backend.can_fill_box(fill)) {
                return Ok(Self::Native(Command::FillBox(fill)));
            }
        }
        Ok(Self::Doubling(to))
    }

    /// Calls `copy` with the destinations and sources that spread the first row of `to` over its
    /// first plane, and that plane over the others.
    pub(crate) fn doublings(
        to: BoxRegion<'a>,
        mut copy: impl FnMut(BoxRegion<'a>, BoxRegion<'a>) -> Result<()>,
    ) -> Result<()> {
        for (whole, axis) in [(to.cut(2, 0, 1)?, 1), (to, 2)] {
            let mut filled = 1;
            while let count @ 1.. = filled.min(whole.size[axis] - filled) {
                copy(whole.cut(axis, filled, count)?, whole.cut(axis, 0, count)?)?;
                filled += count;
            }
        }
        Ok(())
    }
}
