//! The changes that only OpenCL C needs.
//!
//! Its built-in functions are calls of mangled names, which clang's SPIR-V back end turns into instructions.
//! It lacks some, and writes invalid or wrong instructions for others. Those are replaced here.

mod atomics;
mod builtin;
mod conversions;
mod fences;
mod vectors;

use crate::ir::{Call, Function, Module};
use builtin::{Builtin, Code};

/// Makes `__constant` variables internal. OpenCL's host cannot reach them, and unused tables then go.
pub(crate) fn hide_constants(module: &mut Module) {
    for global in &mut module.globals {
        if global.is_defined() && global.has_keyword("constant") && !global.has_keyword("private") {
            global.set_linkage("internal");
        }
    }
}

/// The built-in functions after which an item may see what others have written.
pub(crate) fn barriers(module: &Module) -> impl Iterator<Item = &str> {
    let words = ["barrier", "fence", "wait_group_events"];
    undefined(module).filter(move |name| words.iter().any(|word| name.contains(word)))
}

/// It runs on the optimised module, in which the orders and scopes of atomics have become constants.
pub(crate) fn replace_builtins(module: &mut Module) {
    let builtins: Vec<String> = undefined(module).map(String::from).collect();
    let mut code = Code::default();
    for function in &mut module.functions {
        name_null_event(function);
        function.replace_calls(|call| {
            builtins
                .contains(&call.callee)
                .then(|| point_to_elements(call, &mut code))?
        });
        function.replace_calls(|call| {
            let builtin = Builtin::of(&call).filter(|_| builtins.contains(&call.callee))?;
            let replacements = [
                atomics::replace,
                conversions::replace,
                fences::replace,
                vectors::replace,
            ];
            let value = replacements.iter().find_map(|it| it(&builtin, &mut code))?;
            if let Some(result) = &call.result {
                let ty = &call.returns;
                code.out
                    .named(result, format!("bitcast {} to {ty}", value.typed()));
            }
            Some(code.out.take())
        });
    }
    code.declarations
        .iter()
        .for_each(|line| module.declare(line));
}

fn undefined(module: &Module) -> impl Iterator<Item = &str> {
    let functions = module.functions.iter().filter(|one| !one.is_defined());
    functions.map(|one| &*one.name)
}

/// The back end would pass a function a pointer to a whole array where it takes one to an element.
fn point_to_elements(mut call: Call, code: &mut Code) -> Option<Vec<String>> {
    let element = match &*call.callee {
        "printf" => "i8".into(),
        _ => Builtin::of(&call)?.pointee()?,
    };
    for array in call
        .arguments
        .iter_mut()
        .filter(|it| it.is_pointer() && it.value.contains('@'))
    {
        *array = code.value(
            &array.ty,
            format!("getelementptr {element}, {}, i64 0", array.typed()),
        );
    }
    code.out.line(call);
    Some(code.out.take())
}

/// The back end writes a damaged constant for a null event that a function uses twice.
fn name_null_event(function: &mut Function) {
    let [null, named] =
        ["zeroinitializer", "%offload.no_event"].map(|it| format!("target(\"spirv.Event\") {it}"));
    if function.body.iter().any(|line| line.contains(&null)) {
        function.replace_lines(|line| Some(vec![line.replace(&null, &named)]));
        function.prepend([format!("  %offload.no_event = freeze {null}")]);
    }
}
