//! Copies that never make the caller wait for the stream.
//!
//! If both ends are pinned, registered or managed memory, HIP waits for the stream and copies on the
//! calling thread. Behind work that waits for that thread, this never ends. So such a copy goes to
//! device memory and back. A host callback could make it too, but HIP runs only one of those at a time.

use super::api::Api;
use super::stages::STAGE_BYTES;
use super::streams::Stream;
use super::sys::*;
use super::{HipDevice, boxes};
use offload_support::call;
use plugin_core::Result;
use plugin_core::backend::{BoxCopy, CopyKind, Pitched};

/// HIP copies a box row by row, unless its pitches are multiples of this.
const PITCH_UNIT: usize = 4;

impl HipDevice {
    /// Adds `copy`, which may be a single row, to `stream`.
    ///
    /// # Safety
    /// It is one row or [`boxes::can_copy`] agreed, and both ends stay valid until it has finished.
    pub(super) unsafe fn add_copy(&self, stream: &Stream, copy: &BoxCopy) -> Result<()> {
        // SAFETY: the caller's promise. The stage is this stream's, and holds each piece.
        self.enter(|api| unsafe {
            // A captured copy does not wait, and its graph could outlive the stage.
            if !is_within_host(api, copy)? || stream.is_captured(api) {
                return add_all(api, stream, boxes::pieces(copy, boxes::LARGEST_PIECE));
            }
            // The lock keeps two queues of one stream from mixing their halves.
            let mut stage = stream.stage.lock();
            let stage = match &mut *stage {
                Some(stage) => stage,
                none => none.insert(self.stages.take()?),
            };
            let pieces = boxes::pieces(copy, staged_piece(copy.size));
            let halves = pieces.flat_map(|piece| halves(&piece, stage.address));
            add_all(api, stream, halves)
        })
    }
}

/// Whether HIP takes both ends for the host's memory. The engine counts managed memory as the device's.
fn is_within_host(api: &Api, copy: &BoxCopy) -> Result<bool> {
    let is_host = |end: Pitched| {
        let (which, mut kind) = (HIP_POINTER_ATTRIBUTE_MEMORY_TYPE, hipMemoryTypeDevice);
        // SAFETY: the call writes one integer, and only looks the address up.
        let status = unsafe {
            (api.hipPointerGetAttribute)((&raw mut kind).cast(), which, end.address as _)
        };
        let is_known = api.answer("hipPointerGetAttribute", status, hipErrorInvalidValue)?;
        Ok(is_known && kind != hipMemoryTypeDevice)
    };
    match copy.kind {
        CopyKind::HostToHost => Ok(true),
        CopyKind::HostToDevice => is_host(copy.to),
        CopyKind::DeviceToHost => is_host(copy.from),
        CopyKind::DeviceToDevice => Ok(is_host(copy.to)? && is_host(copy.from)?),
        _ => Ok(false),
    }
}

/// The largest piece of a box of this size that a stage holds.
fn staged_piece([width, rows, _]: [usize; 3]) -> [usize; 3] {
    let pitch = width.min(STAGE_BYTES).next_multiple_of(PITCH_UNIT);
    let [_, most_rows, most_planes] = boxes::LARGEST_PIECE;
    let rows = rows.min(STAGE_BYTES / pitch).min(most_rows);
    [pitch, rows, most_planes.min(STAGE_BYTES / (pitch * rows))]
}

/// The copies of `piece` to the stage at `address`, and on from there.
fn halves(piece: &BoxCopy, address: usize) -> [BoxCopy; 2] {
    let pitch = piece.size[0].next_multiple_of(PITCH_UNIT);
    let stage = Pitched::new(address, pitch, pitch * piece.size[1]);
    [
        BoxCopy::new(stage, piece.from, piece.size, CopyKind::HostToDevice),
        BoxCopy::new(piece.to, stage, piece.size, CopyKind::DeviceToHost),
    ]
}

/// # Safety
/// HIP takes each of the `pieces` in one call, and they stay valid until they have been copied.
unsafe fn add_all(api: &Api, stream: &Stream, pieces: impl Iterator<Item = BoxCopy>) -> Result<()> {
    let stream = stream.raw();
    // SAFETY: the stream is live, and the caller vouches for the pieces.
    pieces.enumerate().try_for_each(|(index, piece)| unsafe {
        let (to, from) = (piece.to.address as _, piece.from.address as _);
        let outcome = match piece.size {
            [bytes, 1, 1] => call!(
                api,
                hipMemcpyAsync(to, from, bytes, hipMemcpyDefault, stream)
            ),
            _ => call!(api, hipDrvMemcpy3DAsync(&boxes::describe(&piece), stream)),
        };
        // The caller may free the memory of a copy that has failed, so its first pieces must be over.
        if outcome.is_err() && index > 0 {
            _ = call!(api, hipStreamSynchronize(stream));
        }
        outcome
    })
}
