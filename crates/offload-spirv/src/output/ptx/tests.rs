//! These tests look at the text. The suites run it on the CUDA rig, where `ptxas` judges it too.

use crate::error::Result;
use crate::ir::parse::parse;
use crate::ir::{Address, Interface, Kernel, Param, Program, Space, Type, Variable};
use crate::{ErrorKind, Options, Output};
use offload_image::{Format, Metadata, ParamKind};

fn translate(
    body: &str,
    interface: Interface,
    variables: Vec<Variable>,
    sm: u32,
) -> Result<String> {
    let kernels = vec![Kernel {
        interface,
        function: parse(body),
    }];
    let options = Options::new(Output::Ptx { sm });
    Ok(crate::output::write(Program { kernels, variables }, &options)?.text)
}

/// The lines of the translation that hold `word`.
fn lines(body: &str, sm: u32, word: &str) -> Vec<String> {
    let text = translate(body, Interface::default(), Vec::new(), sm).unwrap();
    let found = text.lines().filter(|line| line.contains(word));
    found.map(|line| line.trim().into()).collect()
}

fn taking(params: &[(u32, u32, u32, Option<Type>)]) -> Interface {
    let param = |&(offset, size, align, ty): &_| Param {
        offset,
        size,
        align,
        ty,
    };
    Interface {
        params: params.iter().map(param).collect(),
        ..Interface::default()
    }
}

fn variable(space: Space, size: u64) -> Variable {
    Variable::zeroed(space, size, 8)
}

#[test]
fn a_gpu_gets_the_oldest_target_that_has_its_atomics() {
    let body = "b0\n old:I32 = Atomic(Add,Device) Global:64 I32:1";
    for (sm, target, atomic) in [
        (52, "sm_50", "atom.global.add"),
        (61, "sm_60", "atom.gpu.global.add"),
        (500, "sm_70", "atom.relaxed.gpu.global.add"),
    ] {
        assert_eq!(lines(body, sm, ".target"), [format!(".target {target}")]);
        assert_eq!(lines(body, sm, atomic).len(), 1);
    }
    let refusal = translate(body, Interface::default(), Vec::new(), 37).unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::Unsupported);
}

#[test]
fn the_metadata_has_the_layout_of_c_even_behind_a_widely_aligned_parameter() {
    let pointer = Some(Type::Pointer(Space::Global));
    let mut interface = taking(&[
        (0, 1, 1, Some(Type::I8)),
        (8, 8, 8, pointer),
        (16, 4, 4, Some(Type::F32)),
        (64, 64, 64, None),
        (128, 2, 2, Some(Type::I16)),
    ]);
    interface.group_size = Some([8, 4, 2]);
    let variables = vec![variable(Space::Shared, 100), variable(Space::Shared, 24)];
    let text = translate(
        "slot 40 4\n b0\n p:Shared = Variable(1)",
        interface,
        variables,
        90,
    );
    let metadata = Metadata::read(Format::Ptx, text.unwrap().as_bytes()).unwrap();
    let kernel = &metadata.kernels[0];
    let offsets: Vec<u32> = kernel.params.iter().map(|param| param.offset).collect();
    assert_eq!(offsets, [0, 8, 16, 64, 128]);
    assert_eq!(kernel.params[1].kind, ParamKind::Pointer);
    assert_eq!(kernel.required_group_size, Some([8, 4, 2]));
    assert_eq!((kernel.static_shared_bytes, kernel.private_bytes), (24, 40));
}

#[test]
fn what_the_gpu_has_no_room_for_is_refused() {
    let large =
        |bytes: u32, sm: u32| translate("b0", taking(&[(0, bytes, 1, None)]), Vec::new(), sm);
    assert!(large(4096, 61).unwrap().starts_with(".version 6.2"));
    assert!(large(32764, 70).unwrap().starts_with(".version 8.1"));
    let shared = |bytes: u64| {
        let variables = vec![variable(Space::Shared, bytes)];
        translate(
            "b0\n p:Shared = Variable(0)",
            Interface::default(),
            variables,
            90,
        )
    };
    assert!(shared(49152).is_ok());
    for (refused, found) in [
        (large(4097, 61), "4097 bytes"),
        (large(32765, 90), "32765 bytes"),
        (shared(49153), "49153 bytes"),
    ] {
        let error = refused.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::TooLarge);
        assert!(error.to_string().contains(found), "{error}");
    }
}

#[test]
fn a_variable_is_declared_before_an_initial_value_names_it() {
    let pointing_to = |target: usize, addend: i64| Variable {
        bytes: vec![1, 2],
        addresses: vec![Address {
            offset: 8,
            variable: target,
            addend,
        }],
        ..variable(Space::Global, 24)
    };
    let variables = vec![pointing_to(1, -8), pointing_to(0, 16)];
    let text = translate("b0", Interface::default(), variables, 90).unwrap();
    let expected = "\
        .extern .global .align 8 .u64 offload_v1_[3];\n\
        .global .align 8 .u64 offload_v0_[3] = {513,generic(offload_v1_)+-8};\n\
        .visible .global .align 8 .u64 offload_v1_[3] = {513,generic(offload_v0_)+16};\n";
    assert!(text.contains(expected), "{text}");
}

#[test]
fn parameters_of_a_block_that_swap_keep_both_values() {
    let body = "b0\n jump b1 I32:1 I32:2\n b1 a:I32 b:I32\n jump b1 b a";
    let swap = ["%r2, %r1", "%r3, %r0", "%r0, %r2", "%r1, %r3"];
    assert_eq!(
        lines(body, 90, "mov")[2..],
        swap.map(|it| format!("mov.b32 {it};"))
    );
}

#[test]
fn only_a_barrier_that_all_items_reach_together_is_aligned() {
    let body = "b0
          id:I32 = Builtin(LocalId(0))
          first:Bool = Equal id I32:0
          branch first b1 b2
        b1
          Barrier
          jump b3
        b2
          Barrier
          jump b3
        b3
          Barrier";
    let expected = ["barrier.sync 0;", "barrier.sync 0;", "bar.sync 0;"];
    assert_eq!(lines(body, 90, "sync"), expected);
}

#[test]
fn a_generic_atomic_operation_looks_for_private_memory_only_if_there_is_some() {
    let body = "b0\n old:I32 = Atomic(Add,Device) Generic:64 I32:1";
    assert_eq!(lines(body, 90, "isspacep").len(), 0);
    assert_eq!(lines(&format!("slot 4 4\n{body}"), 90, "isspacep").len(), 1);
}

#[test]
fn neighbours_are_read_together_as_far_as_their_alignment_is_known() {
    let loads = |base: &str, ty: Type, count: u32, align: u32| {
        let mut body = format!("b0\n p:{base}\n v:{ty} = Load({align}) p\n");
        let space = base.split(' ').next().unwrap();
        for offset in (1..count).map(|index| index * ty.bytes()) {
            body += &format!("q:{space} = Offset p I64:{offset}\n v:{ty} = Load(1) q\n");
        }
        let name = |line: &String| line.split(' ').next().unwrap().to_owned();
        lines(&body, 90, "[%")
            .iter()
            .map(name)
            .collect::<Vec<String>>()
    };
    let global = "Global = Argument(0,0)";
    assert_eq!(
        loads(global, Type::F32, 5, 16),
        ["ld.global.v4.u32", "ld.global.u32"]
    );
    assert_eq!(loads(global, Type::F32, 4, 8), ["ld.global.v2.u32"; 2]);
    assert_eq!(loads(global, Type::F64, 2, 8), ["ld.global.u64"; 2]);
    assert_eq!(loads(global, Type::I16, 8, 16), ["ld.global.v4.u32"]);
    assert_eq!(
        loads("Shared = DynamicShared", Type::I8, 8, 1),
        ["ld.shared.v2.u32"]
    );
}
