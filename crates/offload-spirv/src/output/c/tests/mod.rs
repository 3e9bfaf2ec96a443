//! Tests that compile the C and run it.

mod numbers;
mod packs;
mod random;

use super::Symbols;
use crate::ir::parse::parse;
use crate::ir::{Address, Function, Interface, Kernel, Param, Program, Space, Type, Variable};
use crate::{Options, Output, passes};
use std::process::Command;

/// What a test's `main` can use. `launch` runs a row of groups of a kernel whose one parameter is `memory`.
const HARNESS: &str = "
int printf(const char *, ...);
static void launch(void (*kernel)(const group_t *), void *memory, u32 groups, u32 x, u32 y, u32 z) {
  group_t group = {1, 0, {0}, {groups, 1, 1}, {x, y, z}, 0, (ptr)&memory};
  for (; group.id[0] < groups; group.id[0]++)
    kernel(&group);
}
";

/// A kernel whose one parameter is a pointer.
fn kernel(name: &str, mut function: Function) -> Kernel {
    passes::simplify(&mut function);
    let interface = Interface {
        name: name.into(),
        params: vec![Param {
            offset: 0,
            size: 8,
            align: 8,
            ty: Some(Type::Pointer(Space::Global)),
        }],
        ..Interface::default()
    };
    Kernel {
        interface,
        function,
    }
}

fn translate(
    kernels: Vec<Kernel>,
    variables: Vec<Variable>,
    is_ahead_of_time: bool,
) -> crate::error::Result<String> {
    let program = Program { kernels, variables };
    let options = Options {
        is_ahead_of_time,
        ..Options::new(Output::C)
    };
    let symbols = Symbols::new(&program, &options)?;
    Ok(super::write(program, &symbols, &options)? + HARNESS)
}

/// Builds `text` with the statements `main`, runs it, and gives what it prints. `OFFLOAD_CC` names the compiler.
fn run(text: &str, main: &str, flags: &[&str]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let (source, program) = (folder.path().join("test.c"), folder.path().join("test"));
    std::fs::write(&source, format!("{text}int main(void) {{ {main} }}")).unwrap();
    let mut compiler = Command::new(std::env::var_os("OFFLOAD_CC").unwrap_or("cc".into()));
    compiler
        .args(crate::C_FLAGS)
        .args(flags)
        .arg(source)
        .args(["-lm", "-o"])
        .arg(&program);
    let [_, printed] = [compiler, Command::new(program)].map(|mut command| {
        let output = command.output().unwrap();
        let log = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.success(),
            "{command:?}: {}\n{log}",
            output.status
        );
        String::from_utf8(output.stdout).unwrap()
    });
    printed
}

fn variable(name: Option<&str>, space: Space, size: u64) -> Variable {
    Variable {
        name: name.map(String::from),
        ..Variable::zeroed(space, size, 8)
    }
}

#[test]
fn names_may_be_keywords_and_variables_may_point_to_later_ones() {
    let follows_pointer = parse(
        "b0
          out:Global = Argument(0,0)
          table:Global = Variable(0)
          field:Global = Offset table I64:8
          pointer:Generic = Load(8) field
          number:I32 = Load(4) pointer
          Store(4) out number",
    );
    let (offset, addend) = (8, 4);
    let table = Variable {
        bytes: b"\"?\\".into(),
        addresses: vec![Address {
            offset,
            variable: 1,
            addend,
        }],
        ..variable(Some("while"), Space::Global, 24)
    };
    let numbers = Variable {
        bytes: vec![0, 0, 0, 0, 7, 1],
        is_constant: true,
        ..variable(None, Space::Global, 8)
    };
    let text = translate(
        vec![kernel("u32", follows_pointer)],
        vec![table, numbers],
        true,
    )
    .unwrap();
    let main = r#"
        extern void function(const group_t *) __asm__("u32");
        extern const u32 descriptor[] __asm__("__offload_kernel_u32");
        extern char bytes[] __asm__("while");
        u32 out;
        launch(function, &out, 1, 1, 1, 1);
        printf("%u %s %d", out, bytes, bytes[23]);
        for (int i = 0; i < 6; i++) printf(" %u", descriptor[i]);"#;
    assert_eq!(run(&text, main, &[]), "263 \"?\\ 0 1 0 1 0 8 1");
}

#[test]
fn a_name_that_the_code_calls_is_refused_only_ahead_of_time() {
    for name in ["fmaf", "offload_c_kernel0_group"] {
        let translated =
            |is_ahead| translate(vec![kernel(name, parse("b0"))], Vec::new(), is_ahead);
        assert!(translated(false).is_ok());
        assert!(translated(true).unwrap_err().to_string().contains(name));
    }
}

/// The private memory of the group is 512 MiB, and the stack has 8.
#[test]
fn the_most_private_and_shared_memory_stays_off_the_stack() {
    let function = parse(
        "slot 524288 64
        b0
          out:Global = Argument(0,0)
          id:I32 = Builtin(LocalId(0))
          wide:I64 = Extend(Unsigned) id
          bytes:I64 = Mul wide I64:4
          slot:Private = Slot(0)
          own:Private = Offset slot I64:524284
          Store(4) own id
          shared:Shared = Variable(0)
          last:Shared = Offset shared I64:16777212
          back:I64 = Sub I64:0 bytes
          mirrored:Shared = Offset last back
          Store(4) mirrored id
          Barrier
          first:Shared = Offset last I64:18446744073709547524
          place:Shared = Offset first bytes
          other:I32 = Load(4) place
          kept:I32 = Load(4) own
          high:I32 = Mul kept I32:10000
          both:I32 = Add high other
          result:Global = Offset out bytes
          Store(4) result both",
    );
    let shared = variable(None, Space::Shared, crate::limits::SHARED_BYTES);
    let text = translate(vec![kernel("large", function)], vec![shared], false).unwrap();
    let main = r#"u32 out[1024];
        launch(offload_c_kernel0, out, 2, 1024, 1, 1);
        printf("%u %u %u", out[0], out[1], out[1023]);"#;
    assert_eq!(run(&text, main, &[]), "1023 11022 10230000");
}
