//! A kernel's parameters, attributes and blocks.

use super::writer::{DYNAMIC_SHARED, Writer, type_name};
use crate::analysis::Graph;
use crate::ir::{Block, End, Interface, Op, Param, Type, Value};

/// The largest group that the hardware runs.
const MOST_ITEMS: u32 = 1024;

/// LLVM finds these only if it optimises. Without them a kernel asks its host for services that it never uses.
const ATTRIBUTES: &str = "convergent nounwind \"uniform-work-group-size\"=\"true\" \
    \"amdgpu-no-hostcall-ptr\" \"amdgpu-no-heap-ptr\" \"amdgpu-no-multigrid-sync-arg\" \
    \"amdgpu-no-default-queue\" \"amdgpu-no-completion-action\"";

impl Writer<'_> {
    pub fn kernel(&mut self, symbol: &str) {
        let (interface, function) = (&self.kernel.interface, &self.kernel.function);
        let params: Vec<_> = interface.params.iter().enumerate().map(param).collect();
        self.text += &format!(
            "\ndefine protected amdgpu_kernel void @{symbol}({}) {ATTRIBUTES} {} {{\nstart:\n",
            params.join(", "),
            group_sizes(interface)
        );
        for (index, slot) in function.slots.iter().enumerate() {
            let (size, align) = (slot.size, slot.align);
            self.line(&format!(
                "%s{index} = alloca [{size} x i8], align {align}, addrspace(5)"
            ));
        }
        self.line(&format!("br label %{}", Block::ENTRY));

        let graph = Graph::new(function);
        for block in function.all_blocks() {
            self.text += &format!("{block}:\n");
            self.phis(block, graph.predecessors(block));
            for &value in &function[block].body {
                self.instruction(value);
            }
            self.line(&match &function[block].end {
                End::Jump(next, _) => format!("br label %{next}"),
                End::Branch(condition, [yes, no]) => {
                    format!("br {}, label %{yes}, label %{no}", self.typed(*condition))
                }
                End::Exit | End::Return(_) | End::Call { .. } => "ret void".into(),
            });
        }
        self.text += "}\n";
    }

    fn phis(&mut self, block: Block, predecessors: &[Block]) {
        let function = &self.kernel.function;
        for (index, &param) in function[block].params.iter().enumerate() {
            let source = |&from: &Block| {
                let value = function[from].end.args()[index];
                format!("[{}, %{from}]", self.operand(value))
            };
            let sources: Vec<_> = predecessors.iter().map(source).collect();
            let (name, ty) = (self.operand(param), type_name(self.ty(param)));
            self.line(&format!("{name} = phi {ty} {}", sources.join(", ")));
        }
    }

    fn instruction(&mut self, value: Value) {
        let instruction = &self.kernel.function[value];
        let (ty, args) = (instruction.ty, &instruction.args[..]);
        if instruction.op == Op::DynamicShared {
            self.needed.insert(format!(
                "{DYNAMIC_SHARED} = external addrspace(3) global [0 x i8], align 64"
            ));
        }
        if self.known(value).is_some() {
            return;
        }
        let last_step = match instruction.op {
            Op::Offset => format!("getelementptr i8, {}", self.all_typed(args).join(", ")),
            Op::Argument { index, offset } => self.load_argument(&format!("%{index}"), offset, ty),
            Op::Load(access) => self.load(access, ty, args[0]),
            Op::Store(access) => self.store(access, args[0], args[1]),
            Op::Atomic(atomic, scope) => self.atomic(atomic, scope, ty, args),
            Op::Fence(scope, is_sequential) => super::atomics::fence(scope, is_sequential),
            Op::Builtin(builtin) => self.builtin(builtin),
            Op::Barrier => self.barrier("workgroup", "amdgcn.s.barrier"),
            Op::SubgroupBarrier(_) => self.barrier("wavefront", "amdgcn.wave.barrier"),
            Op::Ballot(_) => self.ballot(args[0]),
            Op::Shuffle(_) => self.shuffle(args[0], args[1]),
            op => self.compute(op, ty, args),
        };
        match ty {
            Type::Void => self.line(&last_step),
            _ => self.line(&format!("%v{} = {last_step}", value.0)),
        }
    }
}

/// A parameter has a number and no name, since LLVM would record a name in the code object.
fn param((index, param): (usize, &Param)) -> String {
    let Param { size, align, .. } = param;
    match param.ty {
        Some(ty) => format!("{} %{index}", type_name(ty)),
        None => format!("ptr addrspace(4) byref([{size} x i8]) align {align} %{index}"),
    }
}

/// Tells LLVM which groups the kernel is launched with. Smaller ones leave each item more registers.
fn group_sizes(interface: &Interface) -> String {
    let range = |least, most| format!("\"amdgpu-flat-work-group-size\"=\"{least},{most}\"");
    if let Some([x, y, z]) = interface.group_size {
        let items = x.saturating_mul(y).saturating_mul(z);
        // A kernel that needs a larger group can never be launched, but the module's others can.
        if (1..=MOST_ITEMS).contains(&items) {
            let range = range(items, items);
            return format!("{range} !reqd_work_group_size !{{i32 {x}, i32 {y}, i32 {z}}}");
        }
    }
    let most = interface.max_group_items.unwrap_or(MOST_ITEMS);
    range(1, most.clamp(1, MOST_ITEMS))
}
