//! Giving specialisation constants their values.

use super::source::damaged;
use crate::error::{Error, bail};
use offload_image::spirv_framing;
use rspirv::spirv::{Decoration, Op};
use std::collections::{BTreeSet, HashMap};

/// A copy of `module` whose specialisation constants have new defaults, which every device then uses.
///
/// Each of `values` is a constant's `SpecId` and its bits. A negative number may be given with its sign extended
/// to 64 bits, and a boolean is 0 or 1.
pub fn specialize(module: &[u8], values: &[(u32, u64)]) -> Result<Vec<u8>, Error> {
    spirv_framing::validate(module).map_err(damaged)?;
    let wanted: HashMap<u32, u64> = values.iter().copied().collect();
    let (mut spec_ids, mut widths): (HashMap<u32, u32>, HashMap<u32, (u32, bool)>) =
        Default::default();
    let (mut changed, mut found) = (module.to_vec(), BTreeSet::new());
    for it in spirv_framing::instructions(module) {
        let it = it.map_err(damaged)?;
        let (width, is_signed) = match it.op() {
            Some(Op::Decorate) if it.word(1) == Decoration::SpecId as u32 => {
                spec_ids.insert(it.word(0), it.word(2));
                continue;
            }
            Some(op @ (Op::TypeInt | Op::TypeFloat)) => {
                widths.insert(
                    it.word(0),
                    (
                        it.word(1).clamp(1, 64),
                        op == Op::TypeInt && it.word(2) == 1,
                    ),
                );
                continue;
            }
            Some(Op::SpecConstantTrue | Op::SpecConstantFalse) => (1, false),
            Some(Op::SpecConstant) => widths.get(&it.word(0)).copied().unwrap_or((64, false)),
            _ => continue,
        };
        let Some(&id) = spec_ids.get(&it.word(1)) else {
            continue;
        };
        found.insert(id);
        let Some(&bits) = wanted.get(&id) else {
            continue;
        };
        let unused = 64 - width;
        let (unsigned, signed) = (
            bits << unused >> unused,
            ((bits << unused).cast_signed() >> unused).cast_unsigned(),
        );
        if bits != unsigned && (bits != signed || width == 1) {
            bail!(
                Invalid,
                "specialisation constant {id} has {width} bits, which cannot hold {bits:#x}"
            );
        }
        if it.op() == Some(Op::SpecConstant) {
            let literal = if is_signed { signed } else { unsigned }.to_le_bytes();
            let length = it.bytes_from(2).len().min(8);
            changed[it.offset + 12..][..length].copy_from_slice(&literal[..length]);
        } else {
            let op = if bits == 1 {
                Op::SpecConstantTrue
            } else {
                Op::SpecConstantFalse
            };
            changed[it.offset..][..2].copy_from_slice(&(op as u16).to_le_bytes());
        }
    }
    if let Some((id, _)) = values.iter().find(|(id, _)| !found.contains(id)) {
        let known: Vec<&u32> = found.iter().take(20).collect();
        bail!(
            Invalid,
            "the module has no specialisation constant {id}; its first ones are {known:?}"
        );
    }
    Ok(changed)
}
