//! Checking arguments against a kernel's signature, and placing them where it expects them.

use crate::device::Started;
use crate::memory::{Region, Route};
use crate::timeline::{Access, Mode};
use offload_image::{Param, ParamKind};
use plugin_core::{Error, Result, error};
use smallvec::SmallVec;

/// Room on the stack for the largest argument block that every GPU takes.
pub(crate) type ArgumentBlock = SmallVec<[u8; USUAL_BLOCK]>;
const USUAL_BLOCK: usize = 4096;

/// Adds zeros up to `bytes`. `resize` would push them one by one.
#[inline]
fn pad(block: &mut ArgumentBlock, bytes: usize) {
    static ZEROS: [u8; USUAL_BLOCK] = [0; USUAL_BLOCK];
    match ZEROS.get(block.len()..bytes) {
        Some(zeros) => block.extend_from_slice(zeros),
        None => block.resize(bytes, 0),
    }
}

/// No device takes a larger block, so an image that claims one is damaged.
const LARGEST_BLOCK: usize = 1 << 20;

/// One argument of a launch.
#[derive(Clone, Copy)]
pub enum Argument<'a> {
    /// A scalar, vector or struct.
    Value(&'a [u8]),
    /// Memory that the kernel only reads.
    Read(Region<'a>),
    /// Memory that the kernel may write.
    Write(Region<'a>),
    /// An address that the runtime knows nothing of.
    Pointer(usize),
}

/// All arguments of a launch.
#[derive(Clone, Copy)]
pub enum Arguments<'a> {
    /// One for each parameter.
    List(&'a [Argument<'a>]),
    /// One for each parameter, where the runtime has supplied the first. Errors number the others
    /// from 0, as the application does.
    SuppliedFirst(&'a [Argument<'a>]),
    /// A block that the caller has laid out. It may have padding at its end.
    Block(&'a [u8]),
}

impl<'a> Argument<'a> {
    #[inline]
    pub(crate) fn region(&self) -> Option<(Region<'a>, Mode)> {
        match *self {
            Self::Read(region) => Some((region, Mode::Read)),
            Self::Write(region) => Some((region, Mode::ReadWrite)),
            Self::Value(_) | Self::Pointer(_) => None,
        }
    }

    #[inline]
    pub(crate) fn access(&self) -> Option<Access<'a>> {
        let (region, mode) = self.region()?;
        region.access(mode)
    }

    /// Writes it into `block` as parameter `index`.
    #[inline(always)]
    pub(crate) fn place(
        &self,
        index: usize,
        param: &Param,
        device: &Started,
        block: &mut [u8],
    ) -> Result<()> {
        let address = match self {
            Self::Value(_) => 0,
            Self::Pointer(address) => *address,
            Self::Read(region) | Self::Write(region) => {
                let route = Route::of(region, device);
                if let Route::Pinned(_) = route {
                    warn_of_dropped_atomics(device);
                }
                (route.for_kernel(region, device))
                    .map_err(|error| error.context(format_args!("argument {index}")))?
            }
        };
        let (bytes, wrong_kind): (&[u8], ParamKind) = match self {
            Self::Value(bytes) => (bytes, ParamKind::Pointer),
            _ => (&address.to_ne_bytes(), ParamKind::Value),
        };
        if param.kind == wrong_kind || bytes.len() != param.size as usize {
            return Err(self.mismatch(index, param));
        }
        let place = &mut block[param.offset as usize..][..bytes.len()];
        // With a length that it knows, the compiler moves a word instead of calling `memcpy`.
        match bytes.len() {
            4 => place[..4].copy_from_slice(&bytes[..4]),
            8 => place[..8].copy_from_slice(&bytes[..8]),
            _ => place.copy_from_slice(bytes),
        }
        Ok(())
    }

    #[cold]
    fn mismatch(&self, index: usize, param: &Param) -> Error {
        let found = match self {
            Self::Value(bytes) => format!("a value of {} bytes", bytes.len()),
            Self::Pointer(_) => "a pointer".into(),
            Self::Read(_) | Self::Write(_) => "a buffer".into(),
        };
        let expected = describe(param);
        error!(
            InvalidArgument,
            "argument {index} (from 0) is {found}, but the kernel takes {expected} there; match the kernel's own types"
        )
    }
}

fn describe(param: &Param) -> String {
    match param.kind {
        ParamKind::Pointer => "a pointer".into(),
        ParamKind::PointerOrValue => format!("a pointer or value of {} bytes", param.size),
        _ => format!("a value of {} bytes", param.size),
    }
}

#[cold]
fn wrong_signature(found: String, params: &[Param]) -> Error {
    let signature: Vec<String> = params.iter().map(describe).collect();
    error!(
        InvalidArgument,
        "{found}, but the kernel takes {} arguments: ({})",
        params.len(),
        signature.join(", ")
    )
}

impl<'a> Arguments<'a> {
    #[inline]
    pub(crate) fn list(self) -> &'a [Argument<'a>] {
        match self {
            Self::List(list) | Self::SuppliedFirst(list) => list,
            Self::Block(_) => &[],
        }
    }

    #[inline]
    pub(crate) fn check_count(list: &[Argument<'_>], params: &[Param]) -> Result<()> {
        if list.len() == params.len() {
            return Ok(());
        }
        Err(wrong_signature(
            format!("{} arguments were given", list.len()),
            params,
        ))
    }

    /// Builds a `block` in which each of `params` has the low bytes of one of `words`.
    pub(crate) fn lay_out_words(
        words: &[u64],
        params: &[Param],
        block: &mut ArgumentBlock,
    ) -> Result<()> {
        let is_word = |param: &Param| param.size <= 8 && (param.offset as usize) < LARGEST_BLOCK;
        if words.len() != params.len() || !params.iter().all(is_word) {
            let found = format!("{} arguments of 8 bytes were given", words.len());
            return Err(wrong_signature(found, params));
        }
        for (word, param) in words.iter().zip(params) {
            let (start, bytes) = (param.offset as usize, param.size as usize);
            pad(block, block.len().max(start + bytes));
            block[start..][..bytes].copy_from_slice(&word.to_le_bytes()[..bytes]);
        }
        Ok(())
    }

    /// The `bytes` of the argument block, which are built in `block` if need be.
    #[inline]
    pub(super) fn lay_out<'b>(
        self,
        params: &[Param],
        bytes: usize,
        device: &Started,
        block: &'b mut ArgumentBlock,
    ) -> Result<&'b [u8]>
    where
        'a: 'b,
    {
        if bytes > LARGEST_BLOCK {
            return Err(error!(
                InvalidImage,
                "its arguments take {bytes} bytes, over the limit of {LARGEST_BLOCK}"
            ));
        }
        match self {
            Self::Block(given) if given.len() >= bytes => return Ok(&given[..bytes]),
            Self::Block(given) => {
                std::hint::cold_path();
                // Only parameters that the runtime supplies may be left off.
                let end = |param: &Param| param.offset as usize + param.size as usize;
                if let Some(needed) = params
                    .iter()
                    .map(end)
                    .max()
                    .filter(|needed| *needed > given.len())
                {
                    return Err(wrong_signature(
                        format!("the argument block has {} bytes, not {needed}", given.len()),
                        params,
                    ));
                }
                block.extend_from_slice(given);
                pad(block, bytes);
            }
            Self::SuppliedFirst(list) => {
                std::hint::cold_path();
                Self::check_count(list, params)?;
                pad(block, bytes);
                for (index, (argument, param)) in list.iter().zip(params).enumerate() {
                    argument.place(index.saturating_sub(1), param, device, block)?;
                }
            }
            Self::List(list) => {
                Self::check_count(list, params)?;
                pad(block, bytes);
                for (index, (argument, param)) in list.iter().zip(params).enumerate() {
                    argument.place(index, param, device, block)?;
                }
            }
        }
        Ok(block)
    }
}

/// Says once that atomics on pinned memory do nothing, if that is so. Nothing else would tell the user,
/// and the launch cannot be refused, since machine code does not show where its atomics go.
fn warn_of_dropped_atomics(device: &Started) {
    if let Some(once) = &device.dropped_atomics_warning {
        once.call_once(|| {
            crate::messages::warn(format_args!(
                "a kernel on {} gets pinned or registered memory, but this machine has no PCIe atomics, \
                 so any atomic on that memory does nothing; use device memory for atomics",
                device.device().label()
            ));
        });
    }
}
