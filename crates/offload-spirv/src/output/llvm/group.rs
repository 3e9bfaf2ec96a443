//! An item's place in the grid, and the operations in which items meet. Each function gives the last
//! instruction of its operation. LLVM knows that the intrinsics for those are convergent.

use super::writer::Writer;
use crate::ir::{Builtin, Type, Value};

const AXES: [char; 3] = ['x', 'y', 'z'];

/// Where code objects of versions 5 and 6 have these among the hidden arguments, for the x axis.
const GROUP_COUNT_OFFSET: u32 = 0;
const GROUP_SIZE_OFFSET: u32 = 12;

impl Writer<'_> {
    pub fn builtin(&mut self, builtin: Builtin) -> String {
        let id = |of: &str, axis: u8| format!("amdgcn.{of}.id.{}", AXES[usize::from(axis)]);
        match builtin {
            Builtin::LocalId(axis) => self.intrinsic("i32", &id("workitem", axis), &[]),
            Builtin::GroupId(axis) => self.intrinsic("i32", &id("workgroup", axis), &[]),
            Builtin::GroupCount(axis) => self.hidden_argument(GROUP_COUNT_OFFSET, axis, Type::I32),
            Builtin::GroupSize(axis) => {
                let load = self.hidden_argument(GROUP_SIZE_OFFSET, axis, Type::I16);
                let size = self.step(load + ", !range !{i16 1, i16 1025}");
                format!("zext i16 {size} to i32")
            }
            Builtin::Lane | Builtin::SubgroupId | Builtin::SubgroupSize => self.lane(),
        }
    }

    fn hidden_argument(&mut self, offset: u32, axis: u8, ty: Type) -> String {
        let call = self.intrinsic("ptr addrspace(4)", "amdgcn.implicitarg.ptr", &[]);
        let base = self.step(call);
        self.load_argument(&base, offset + u32::from(axis) * ty.bytes(), ty)
    }

    /// Counts the lanes below this one, in each half of a wave of 64.
    fn lane(&mut self) -> String {
        let args = |start: &str| ["i32 -1".into(), format!("i32 {start}")];
        let in_low_half = self.intrinsic("i32", "amdgcn.mbcnt.lo", &args("0"));
        if self.lanes == 32 {
            return in_low_half;
        }
        let in_low_half = self.step(in_low_half);
        self.intrinsic("i32", "amdgcn.mbcnt.hi", &args(&in_low_half))
    }

    /// The intrinsic only waits, so fences must show the writes.
    pub fn barrier(&mut self, scope: &str, intrinsic: &str) -> String {
        self.line(&format!("fence syncscope(\"{scope}\") release"));
        let wait = self.intrinsic("void", intrinsic, &[]);
        self.line(&wait);
        format!("fence syncscope(\"{scope}\") acquire")
    }

    pub fn ballot(&mut self, condition: Value) -> String {
        let (mask, args) = (format!("i{}", self.lanes), [self.typed(condition)]);
        let call = self.intrinsic(&mask, &format!("amdgcn.ballot.{mask}"), &args);
        match self.lanes {
            64 => call,
            _ => format!("zext {mask} {} to i64", self.step(call)),
        }
    }

    pub fn shuffle(&mut self, value: Value, lane: Value) -> String {
        let byte = self.step(format!("shl {}, 2", self.typed(lane)));
        let args = [format!("i32 {byte}"), self.typed(value)];
        self.intrinsic("i32", "amdgcn.ds.bpermute", &args)
    }
}
