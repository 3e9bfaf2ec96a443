//! A kernel's argument block: the caller's bytes, then what the runtime tells the kernel.

use hsa_sys::amd_queue_t;
use offload_image::{KernelInfo, ParamKind};
use plugin_core::backend::Launch;

/// The size of the hidden parameters in code object v4, and then in v5 and v6.
const IMPLICIT_BYTES_V4: usize = 56;
const IMPLICIT_BYTES_V5: usize = 256;
const DYNAMIC_LDS_SIZE_OFFSET: usize = 120;
/// The widest access to LDS, which is AMD's name for a group's shared memory.
const LDS_ALIGNMENT: u32 = 16;

/// How many of the axes x, y and z a launch uses, from 1 to 3.
pub fn dimensions(launch: &Launch<'_>) -> u16 {
    let is_used = |axis: usize| launch.groups[axis] > 1 || launch.group_size[axis] > 1;
    if is_used(2) {
        3
    } else {
        1 + u16::from(is_used(1))
    }
}

/// What the runtime writes to one field of the block.
#[derive(Clone, Copy, Debug)]
enum Value {
    Groups(usize),
    GroupSize(usize),
    Dimensions,
    DynamicLdsSize,
    PrivateBase,
    SharedBase,
    Queue,
    /// The LDS address of the `__local` pointer parameter with this rank.
    SharedPointer(u32),
}

impl Value {
    /// The value of a hidden parameter, or `None` if it is always 0. Offsets and remainders are 0,
    /// because a grid is whole groups from the origin. So are the buffers of unused services.
    fn of(hidden_kind: &str) -> Option<Self> {
        Some(match hidden_kind.strip_prefix("hidden_")? {
            "block_count_x" => Self::Groups(0),
            "block_count_y" => Self::Groups(1),
            "block_count_z" => Self::Groups(2),
            "group_size_x" => Self::GroupSize(0),
            "group_size_y" => Self::GroupSize(1),
            "group_size_z" => Self::GroupSize(2),
            "grid_dims" => Self::Dimensions,
            "dynamic_lds_size" => Self::DynamicLdsSize,
            "private_base" => Self::PrivateBase,
            "shared_base" => Self::SharedBase,
            "queue_ptr" => Self::Queue,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug)]
struct Field {
    offset: usize,
    size: usize,
    value: Value,
}

/// Where each value goes, worked out once for a kernel.
#[derive(Debug)]
pub struct Layout {
    /// The size of the whole block, which holds every field.
    pub bytes: usize,
    /// The kernel's own LDS, with the padding that its `__local` pointers need.
    pub static_lds_bytes: u32,
    shared_pointers: u32,
    fields: Vec<Field>,
}

impl Layout {
    pub fn new(info: &KernelInfo, version: u8, kernarg_bytes: u32, lds_bytes: u32) -> Self {
        let field = |offset: u32, size: u32, value: Value| Field {
            offset: offset as usize,
            size: size.min(8) as usize,
            value,
        };
        let pointers = info
            .params
            .iter()
            .filter(|param| param.kind == ParamKind::SharedPointer);
        let mut fields: Vec<Field> = (pointers.zip(0..))
            .map(|(param, rank)| field(param.offset, param.size, Value::SharedPointer(rank)))
            .collect();
        let shared_pointers = fields.len() as u32;

        let mut bytes = info.param_bytes().max(kernarg_bytes as usize);
        for hidden in &info.hidden_params {
            bytes = bytes.max(hidden.offset as usize + hidden.size as usize);
            fields.extend(
                Value::of(&hidden.kind).map(|value| field(hidden.offset, hidden.size, value)),
            );
        }
        if let Some(start) = info
            .hidden_params
            .iter()
            .map(|hidden| hidden.offset as usize)
            .min()
        {
            let has_v5_block = version >= 5;
            bytes = bytes.max(
                start
                    + if has_v5_block {
                        IMPLICIT_BYTES_V5
                    } else {
                        IMPLICIT_BYTES_V4
                    },
            );
            // Compilers declare this field only if the kernel also names a dynamic LDS variable.
            if has_v5_block
                && !fields
                    .iter()
                    .any(|field| matches!(field.value, Value::DynamicLdsSize))
            {
                fields.push(Field {
                    offset: start + DYNAMIC_LDS_SIZE_OFFSET,
                    size: 4,
                    value: Value::DynamicLdsSize,
                });
            }
        }
        // Each pointer's share starts aligned, so all but the last may be padded.
        let static_lds_bytes = match shared_pointers {
            0 => lds_bytes,
            _ => (lds_bytes.div_ceil(LDS_ALIGNMENT) + shared_pointers - 1)
                .saturating_mul(LDS_ALIGNMENT),
        };
        Self {
            bytes: bytes.next_multiple_of(16),
            static_lds_bytes,
            shared_pointers,
            fields,
        }
    }

    /// The LDS that one group takes.
    pub fn group_bytes(&self, shared_bytes: u32) -> u32 {
        let dynamic = shared_bytes.saturating_mul(self.shared_pointers.max(1));
        self.static_lds_bytes.saturating_add(dynamic)
    }

    /// Fills `block`, which is [`bytes`](Self::bytes) long, for a launch on `queue`.
    ///
    /// # Safety
    /// `queue` is live.
    pub unsafe fn write(&self, block: &mut [u8], launch: &Launch<'_>, queue: *const amd_queue_t) {
        let (explicit, rest) = block.split_at_mut(launch.arguments.len());
        explicit.copy_from_slice(launch.arguments);
        rest.fill(0);
        for &Field {
            offset,
            size,
            value,
        } in &self.fields
        {
            let value: u64 = match value {
                Value::Groups(axis) => launch.groups[axis].into(),
                Value::GroupSize(axis) => launch.group_size[axis].into(),
                Value::Dimensions => dimensions(launch).into(),
                Value::DynamicLdsSize => launch.shared_bytes.into(),
                // SAFETY: the queue is live, and this field never changes.
                Value::PrivateBase => unsafe { (*queue).private_segment_aperture_base_hi }.into(),
                // SAFETY: as above.
                Value::SharedBase => unsafe { (*queue).group_segment_aperture_base_hi }.into(),
                Value::Queue => queue.addr() as u64,
                Value::SharedPointer(rank) => {
                    let first = self.static_lds_bytes - (self.shared_pointers - 1) * LDS_ALIGNMENT;
                    let stride = launch.shared_bytes.next_multiple_of(LDS_ALIGNMENT);
                    u64::from(first) + u64::from(rank) * u64::from(stride)
                }
            };
            block[offset..offset + size].copy_from_slice(&value.to_le_bytes()[..size]);
        }
    }
}
