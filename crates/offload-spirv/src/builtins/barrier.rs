//! Barriers and fences, and the scopes and orders that SPIR-V gives them and atomics.

use super::call::{Call, Expansion};
use crate::error::{Result, bail};
use crate::ir::{Builder, Lanes, Op, Scope, Type};
use rspirv::spirv::{self, MemorySemantics};

/// The items that meet in an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Meeting {
    Group,
    Subgroup,
}

impl Meeting {
    /// Takes the operand that is the scope of execution.
    pub fn take(call: &mut Call) -> Result<Self> {
        match take_scope(call)? {
            Some(spirv::Scope::Workgroup) => Ok(Self::Group),
            Some(spirv::Scope::Subgroup) => Ok(Self::Subgroup),
            found => bail!(
                Unsupported,
                "expected the constant scope Workgroup or Subgroup, and found {}",
                found.map_or("another value".into(), |scope| format!("{scope:?}"))
            ),
        }
    }
}

fn take_scope(call: &mut Call) -> Result<Option<spirv::Scope>> {
    Ok(call
        .take_constant()?
        .and_then(|bits| spirv::Scope::from_u32(bits as u32)))
}

/// How an instruction orders the memory accesses around it, and for whom.
#[derive(Clone, Copy)]
pub(super) struct Order {
    pub scope: Scope,
    semantics: MemorySemantics,
}

impl Order {
    pub const RELAXED: Self = Self {
        scope: Scope::Device,
        semantics: MemorySemantics::empty(),
    };

    /// Takes the operands that are a scope of memory and its semantics. One that is no constant counts as the strongest.
    pub fn take(call: &mut Call) -> Result<Self> {
        let scope = take_scope(call)?;
        Self::take_for(call, scope)
    }

    fn take_for(call: &mut Call, scope: Option<spirv::Scope>) -> Result<Self> {
        use spirv::Scope::*;
        let scope = match scope {
            Some(Workgroup | Subgroup | Invocation) => Scope::Group,
            Some(Device) => Scope::Device,
            _ => Scope::System,
        };
        let mut order = Self {
            scope,
            ..Self::RELAXED
        };
        order.take_semantics(call)?;
        Ok(order)
    }

    /// Takes an operand that is semantics, and adds them to its own.
    pub fn take_semantics(&mut self, call: &mut Call) -> Result<()> {
        let bits = call.take_constant()?.unwrap_or(u64::MAX);
        self.semantics |= MemorySemantics::from_bits_truncate(bits as u32);
        Ok(())
    }

    pub fn is_sequential(self) -> bool {
        self.semantics
            .contains(MemorySemantics::SEQUENTIALLY_CONSISTENT)
    }

    /// Adds the fence that stands before an access, if it needs one.
    pub fn release(self, code: &mut Builder) {
        self.fence_for(code, MemorySemantics::RELEASE, self.is_sequential());
    }

    /// Adds the fence that stands behind an access, if it needs one.
    pub fn acquire(self, code: &mut Builder) {
        self.fence_for(code, MemorySemantics::ACQUIRE, false);
    }

    fn fence_for(self, code: &mut Builder, side: MemorySemantics, is_sequential: bool) {
        if self.is_sequential()
            || self
                .semantics
                .intersects(side | MemorySemantics::ACQUIRE_RELEASE)
        {
            code.push(Op::Fence(self.scope, is_sequential), Type::Void, &[]);
        }
    }
}

/// Expands `op` if it is a barrier or a fence.
pub(super) fn instruction(call: &mut Call, op: spirv::Op) -> Option<Expansion> {
    use spirv::Op::*;
    let done = match op {
        ControlBarrier | ControlBarrierWaitINTEL => barrier(call, true),
        // The whole of a split barrier is done where the items wait.
        ControlBarrierArriveINTEL => barrier(call, false),
        GroupWaitEvents => Meeting::take(call).map(|meeting| wait(call.code(), meeting)),
        MemoryBarrier => fence(call),
        _ => return None,
    };
    Some(done.map(|()| Vec::new()))
}

pub(super) fn wait(code: &mut Builder, meeting: Meeting) {
    let op = match meeting {
        Meeting::Group => Op::Barrier,
        Meeting::Subgroup => Op::SubgroupBarrier(Lanes::Active),
    };
    code.push(op, Type::Void, &[]);
}

/// The fences of OpenCL 1.2 name no order, so even such a fence is kept.
fn fence(call: &mut Call) -> Result<()> {
    let scope = take_scope(call)?;
    let order = Order::take_for(call, scope)?;
    // Such a fence is written for lanes that run in step, which those of the CPU and of NVIDIA need not do.
    if scope == Some(spirv::Scope::Subgroup) {
        wait(call.code(), Meeting::Subgroup);
    }
    let fence = Op::Fence(order.scope, order.is_sequential());
    call.code().push(fence, Type::Void, &[]);
    Ok(())
}

fn barrier(call: &mut Call, waits: bool) -> Result<()> {
    let (meeting, order) = (Meeting::take(call)?, Order::take(call)?);
    // The wait itself orders memory for those who meet.
    let fences = Some(order).filter(|order| order.scope != Scope::Group);
    let code = call.code();
    fences.inspect(|order| order.release(code));
    if waits {
        wait(code, meeting);
        fences.inspect(|order| order.acquire(code));
    }
    Ok(())
}
