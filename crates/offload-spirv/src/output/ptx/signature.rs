//! The head of a kernel: its parameters and the size of its groups.

use super::Target;
use super::writer::{put, type_name};
use crate::error::{Result, bail};
use crate::ir::{Interface, Sign, Type};

/// The bytes of arguments that every GPU takes, and those that sm_70 and later take with PTX 8.1.
const ARGUMENT_BYTES: u32 = 4096;
const LARGE_ARGUMENT_BYTES: u32 = 32764;
/// The block of arguments itself is aligned to only this, so PTX and C place a parameter differently if it
/// asks for more.
const MOST_ALIGNMENT: u32 = 16;
const GROUP_ITEMS: u32 = 1024;

fn argument_bytes(interface: &Interface) -> u32 {
    (interface.params.last()).map_or(0, |last| last.offset + last.size)
}

pub(super) fn has_large_arguments(interface: &Interface) -> bool {
    argument_bytes(interface) > ARGUMENT_BYTES
}

pub(super) fn write(
    text: &mut String,
    interface: &Interface,
    symbol: &str,
    target: Target,
) -> Result<()> {
    let most = match target {
        Target::Sm70 => LARGE_ARGUMENT_BYTES,
        _ => ARGUMENT_BYTES,
    };
    let bytes = argument_bytes(interface);
    if bytes > most {
        bail!(
            TooLarge,
            "its arguments have {bytes} bytes, but this GPU takes {most}; pass a pointer to the large ones"
        );
    }
    put!(text, "\n.visible .entry {symbol}(");
    for (index, param) in interface.params.iter().enumerate() {
        text.push_str(if index == 0 { "\n\t" } else { ",\n\t" });
        // A parameter takes in the padding that the next one would not get from its own alignment.
        let next = (interface.params.get(index + 1)).filter(|next| next.align > MOST_ALIGNMENT);
        let size = next.map_or(param.size, |next| next.offset - param.offset);
        match param.ty.filter(|_| size == param.size) {
            Some(Type::Pointer(_)) => put!(text, ".param .u64 .ptr .global .align 1 $param{index}"),
            Some(ty) => put!(
                text,
                ".param .{} $param{index}",
                type_name(ty, Sign::Unsigned)
            ),
            None => {
                let align = param.align.min(MOST_ALIGNMENT);
                put!(text, ".param .align {align} .b8 $param{index}[{size}]");
            }
        }
    }
    text.push_str(")\n");
    match (interface.group_size, interface.max_group_items) {
        (Some([x, y, z]), _) => put!(text, ".reqntid {x}, {y}, {z}\n"),
        (None, Some(items)) => put!(text, ".maxntid {}, 1, 1\n", items.clamp(1, GROUP_ITEMS)),
        (None, None) => {}
    }
    Ok(())
}
