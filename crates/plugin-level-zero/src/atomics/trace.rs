//! Following the address of each atomic in a SPIR-V module back to where it comes from.
//!
//! The order of instructions is ignored, so the result may name more sources than a launch uses.

use offload_image::spirv_framing::{Instruction, instructions};
use rspirv::grammar::OperandKind;
use rspirv::spirv::{Op, StorageClass};
use std::collections::{BTreeSet, HashMap, HashSet};

type Id = u32;

/// Where the atomics of one kernel can get their addresses. Variables are left out, since they are
/// never in the host's memory.
#[derive(Default)]
pub struct Sources {
    /// The kernel's parameters, by index.
    pub params: BTreeSet<usize>,
    /// Some address could not be followed, as when it is loaded from a buffer or a struct.
    pub is_open: bool,
}

#[derive(Default)]
struct Function<'a> {
    params: Vec<Id>,
    body: Vec<Instruction<'a>>,
}

#[derive(Default)]
struct Module<'a> {
    /// The instruction that defines each id.
    definitions: HashMap<Id, Instruction<'a>>,
    functions: HashMap<Id, Function<'a>>,
    kernels: Vec<(String, Id)>,
    has_atomics: bool,
}

pub fn sources_by_kernel(bytes: &[u8]) -> HashMap<String, Sources> {
    let module = Module::read(bytes);
    let trace = |(name, kernel): &(String, Id)| match module.has_atomics {
        true => (name.clone(), Flows::of(&module, *kernel).sources()),
        false => (name.clone(), Sources::default()),
    };
    module.kernels.iter().map(trace).collect()
}

/// The address that `instruction` works on, if it is an atomic.
fn address_of_atomic(instruction: &Instruction<'_>) -> Option<Id> {
    let grammar = instruction.grammar?;
    let index = match grammar.opcode {
        Op::AtomicStore | Op::AtomicFlagClear => 0,
        _ => 2,
    };
    (grammar.opname.starts_with("Atomic")).then(|| instruction.word(index))
}

fn is_cast(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        Bitcast | CopyObject | PtrCastToGeneric | GenericCastToPtr | GenericCastToPtrExplicit
    )
}

impl<'a> Module<'a> {
    fn read(bytes: &'a [u8]) -> Self {
        let (mut module, mut current) = (Self::default(), None);
        for instruction in instructions(bytes).map_while(Result::ok) {
            let Some(grammar) = instruction.grammar else {
                continue;
            };
            let mut operands = grammar.operands.iter().take(2);
            if let Some(index) = operands.position(|it| it.kind == OperandKind::IdResult) {
                (module.definitions).insert(instruction.word(index), instruction);
            }
            module.has_atomics |= address_of_atomic(&instruction).is_some();
            match (grammar.opcode, current) {
                (Op::EntryPoint, _) => {
                    let name = String::from_utf8_lossy(instruction.text(2)).into_owned();
                    module.kernels.push((name, instruction.word(1)));
                }
                (Op::Function, _) => current = Some(instruction.word(1)),
                (Op::FunctionEnd, _) => current = None,
                (op, Some(id)) => {
                    let function = module.functions.entry(id).or_default();
                    match op {
                        Op::FunctionParameter => function.params.push(instruction.word(1)),
                        _ => function.body.push(instruction),
                    }
                }
                _ => {}
            }
        }
        module
    }

    /// The storage class of the value `pointer`.
    fn class_of(&self, pointer: Id) -> Option<StorageClass> {
        let of = (self.definitions).get(&self.definitions.get(&pointer)?.word(0))?;
        let is_pointer = matches!(of.op()?, Op::TypePointer | Op::TypeUntypedPointerKHR);
        StorageClass::from_u32(of.word(1)).filter(|_| is_pointer)
    }

    /// The function's own variable of which `pointer` is a cast.
    fn local_variable(&self, mut pointer: Id) -> Option<Id> {
        // The limit ends a circle of casts in a damaged module.
        for _ in 0..16 {
            let definition = self.definitions.get(&pointer)?;
            match definition.op()? {
                Op::Variable if definition.word(2) == StorageClass::Function as u32 => {
                    return Some(pointer);
                }
                op if is_cast(op) => pointer = definition.word(2),
                _ => break,
            }
        }
        None
    }
}

/// How values move through the functions that one kernel calls.
struct Flows<'a> {
    module: &'a Module<'a>,
    kernel: Id,
    /// The addresses of the atomics.
    addresses: Vec<Id>,
    /// What each parameter is given, each function returns, and each local variable is assigned.
    inputs: HashMap<Id, Vec<Id>>,
    /// The local variables that something else than a plain store may change.
    escaped: HashSet<Id>,
    has_indirect_calls: bool,
}

impl<'a> Flows<'a> {
    fn of(module: &'a Module<'a>, kernel: Id) -> Self {
        let mut flows = Self {
            module,
            kernel,
            addresses: Vec::new(),
            inputs: HashMap::new(),
            escaped: HashSet::new(),
            has_indirect_calls: false,
        };
        let (mut seen, mut pending) = (HashSet::from([kernel]), vec![kernel]);
        while let Some(id) = pending.pop() {
            for instruction in module.functions.get(&id).iter().flat_map(|it| &it.body) {
                flows.note(id, instruction);
                if instruction.op() == Some(Op::FunctionCall) && seen.insert(instruction.word(2)) {
                    pending.push(instruction.word(2));
                }
            }
        }
        flows
    }

    fn note(&mut self, function: Id, instruction: &Instruction<'_>) {
        let module = self.module;
        self.addresses.extend(address_of_atomic(instruction));
        let mut give = |to: Id, value: Id| self.inputs.entry(to).or_default().push(value);
        // The operands from this one on may pass the address of a local variable on.
        let first_escaping = match instruction.op() {
            Some(Op::Store) => {
                if let Some(variable) = module.local_variable(instruction.word(0)) {
                    give(variable, instruction.word(1));
                }
                return (self.escaped).extend(module.local_variable(instruction.word(1)));
            }
            Some(Op::Variable) if instruction.word(3) != 0 => {
                return give(instruction.word(1), instruction.word(3));
            }
            Some(Op::ReturnValue) => {
                give(function, instruction.word(0));
                0
            }
            Some(Op::FunctionCall) => {
                let params = module.functions.get(&instruction.word(2));
                let params = params.iter().flat_map(|callee| &callee.params);
                (params.zip(instruction.words_from(3))).for_each(|(to, value)| give(*to, value));
                3
            }
            Some(Op::FunctionPointerCallINTEL) => {
                self.has_indirect_calls = true;
                3
            }
            Some(Op::Load | Op::Variable | Op::LifetimeStart | Op::LifetimeStop | Op::Line) => {
                return;
            }
            // These are maths, and notes for a debugger.
            Some(Op::ExtInst) => return,
            Some(op) if is_cast(op) => return,
            _ => 0,
        };
        let operands = instruction.words_from(first_escaping);
        (self.escaped).extend(operands.filter_map(|id| module.local_variable(id)));
    }

    fn sources(&self) -> Sources {
        let mut sources = Sources {
            is_open: self.has_indirect_calls,
            ..Sources::default()
        };
        let kernel = self.module.functions.get(&self.kernel);
        let params = kernel.map_or(&[][..], |kernel| &kernel.params);
        let (mut seen, mut pending) = (HashSet::new(), self.addresses.clone());
        while let Some(id) = pending.pop() {
            let is_on_chip = matches!(
                self.module.class_of(id),
                Some(StorageClass::Workgroup | StorageClass::Function)
            );
            if is_on_chip || !seen.insert(id) {
                continue;
            }
            match params.iter().position(|&param| param == id) {
                Some(index) => _ = sources.params.insert(index),
                None => match self.origins(id) {
                    Some(origins) => pending.extend(origins),
                    None => sources.is_open = true,
                },
            }
        }
        sources
    }

    /// The values from which `id` can take an address, or `None` if that cannot be told.
    fn origins(&self, id: Id) -> Option<Vec<Id>> {
        use Op::*;
        let definition = self.module.definitions.get(&id)?;
        let words = |indices: &[usize]| indices.iter().map(|&it| definition.word(it)).collect();
        let inputs = |id: Id| self.inputs.get(&id).cloned();
        Some(match definition.op()? {
            op if is_cast(op) => words(&[2]),
            AccessChain
            | InBoundsAccessChain
            | PtrAccessChain
            | InBoundsPtrAccessChain
            | ConvertPtrToU
            | ConvertUToPtr
            | ISub
            | CompositeExtract => words(&[2]),
            UntypedAccessChainKHR
            | UntypedInBoundsAccessChainKHR
            | UntypedPtrAccessChainKHR
            | UntypedInBoundsPtrAccessChainKHR => words(&[3]),
            IAdd | BitwiseAnd | BitwiseOr | BitwiseXor | CompositeInsert => words(&[2, 3]),
            Select => words(&[3, 4]),
            Phi => definition.words_from(2).step_by(2).collect(),
            FunctionParameter => inputs(id)?,
            FunctionCall => inputs(definition.word(2))?,
            Load if self.module.class_of(definition.word(2)) == Some(StorageClass::Input) => vec![],
            Load => {
                let variable = self.module.local_variable(definition.word(2));
                inputs(variable.filter(|variable| !self.escaped.contains(variable))?)?
            }
            // A constant expression can hold the address of nothing but a variable.
            Variable | UntypedVariableKHR | Constant | ConstantNull | ConstantComposite
            | SpecConstant | SpecConstantOp | Undef => vec![],
            // These make offsets.
            IMul | ShiftLeftLogical | UConvert | SConvert | UDiv | SDiv | UMod | SRem | SNegate
            | Not => vec![],
            _ => return None,
        })
    }
}
