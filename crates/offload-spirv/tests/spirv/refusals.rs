use crate::{assemble, outputs};
use offload_spirv::ErrorKind::{self, Invalid, TooLarge, Unsupported};
use offload_spirv::{Options, translate};

/// A module whose kernel `k` runs `body`. `declarations` may end in functions.
fn module(declarations: &str, body: &str) -> Vec<u8> {
    assemble(&format!(
        "OpCapability Kernel
        OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %k \"k\"
        %void = OpTypeVoid
        %int = OpTypeInt 32 0
        %float = OpTypeFloat 32
        %pointer = OpTypePointer CrossWorkgroup %int
        %plain = OpTypeFunction %void
        %taking = OpTypeFunction %void %pointer
        %one = OpConstant %int 1
        %half = OpConstant %float 0.5
        {declarations}
        %k = OpFunction %void None %taking
        %out = OpFunctionParameter %pointer
        %start = OpLabel
        {body}
        OpReturn
        OpFunctionEnd"
    ))
}

#[track_caller]
fn assert_refused(module: &[u8], kind: ErrorKind, cause: &str) {
    for options in outputs().map(Options::new) {
        let error = translate(module, &options).unwrap_err();
        let message = error.to_string();
        assert!(
            message.starts_with("kernel `k`: ") && message.contains(cause),
            "{message}"
        );
        assert_eq!(error.kind(), kind, "{message}");
    }
}

fn function(name: &str, body: &str) -> String {
    format!(
        "%{name} = OpFunction %void None %plain\n %{name}_start = OpLabel\n {body}\n OpReturn\n OpFunctionEnd\n"
    )
}

const IMAGE: &str = "%image = OpTypeImage %void 2D 0 0 0 0 Unknown ReadOnly";

#[test]
fn a_missing_feature_is_named_with_its_kernel() {
    let recursive = function("f", "%inner = OpFunctionCall %void %f");
    let function_pointer = "%code = OpTypePointer CodeSectionINTEL %plain\n %address = OpConstantFunctionPointerINTEL %code %k";
    for (declarations, body, feature) in [
        (IMAGE, "%x = OpUndef %image", "images"),
        ("%pipe = OpTypePipe ReadOnly", "%x = OpUndef %pipe", "pipes"),
        (&recursive, "%x = OpFunctionCall %void %f", "recursion"),
        (
            function_pointer,
            "%x = OpFunctionPointerCallINTEL %void %address",
            "function pointers",
        ),
        (
            function_pointer,
            "%x = OpConvertPtrToU %int %address",
            "function pointers",
        ),
        (
            "%huge = OpTypeInt 128 0",
            "%x = OpUConvert %huge %one",
            "integers of 128 bits",
        ),
    ] {
        assert_refused(&module(declarations, body), Unsupported, feature);
    }
}

#[test]
fn what_no_kernel_reaches_may_use_anything() {
    let unused = format!(
        "{IMAGE}\n{}",
        function("f", "%x = OpUndef %image\n %y = OpFunctionCall %void %f")
    );
    let translation = translate(
        &module(&unused, "OpStore %out %one"),
        &Options::new(outputs()[0].clone()),
    );
    assert!(translation.unwrap().text.contains("st.global"));
}

#[test]
fn an_ill_typed_module_is_invalid() {
    for (body, cause) in [
        ("%x = OpIAdd %int %one %half", "OpIAdd at offset"),
        (
            "%x = OpIAdd %float %one %one",
            "do not fit the type of its result",
        ),
        ("OpStore %out %half", "another type than the pointer"),
        ("%x = OpLoad %int %one", "a pointer is expected"),
        ("%x = OpCompositeExtract %int %one 0", "has no part 0"),
        ("%x = OpIAdd %int %x %one", "none is defined before"),
        (
            "OpBranchConditional %one %a %a\n %a = OpLabel",
            "a branch has the wrong",
        ),
        (
            "OpBranch %a\n %a = OpLabel\n %x = OpPhi %int %half %start",
            "a phi instruction has the wrong",
        ),
        ("OpBranch %one\n %a = OpLabel", "is used as a block"),
        ("%x = OpFunctionCall %void %k", "takes 1 arguments"),
        (
            "OpSwitch %one %a 2 %b\n %b = OpLabel\n %x = OpLoad %int %out\n OpBranch %a\n %a = OpLabel\n OpStore %out %x",
            "defined",
        ),
    ] {
        assert_refused(&module("", body), Invalid, cause);
    }
}

#[test]
fn what_a_few_words_make_huge_is_refused() {
    let array = |class: &str, length: u32| {
        format!(
            "%length = OpConstant %int {length}\n %array = OpTypeArray %int %length\n %to_array = OpTypePointer {class} %array"
        )
    };
    let escaping = "%bits = OpConvertPtrToU %int %x\n OpStore %out %bits";
    let doubling = |level: u32| {
        let calls = ["a", "b"]
            .map(|name| format!("%{name}{level} = OpFunctionCall %void %f{}\n", level + 1));
        function(
            &format!("f{level}"),
            &if level < 70 {
                calls.concat()
            } else {
                String::new()
            },
        )
    };
    let nested = (0..100).map(|depth| format!("%s{} = OpTypeStruct %s{depth}\n", depth + 1));
    for (declarations, body, cause) in [
        (
            (0..=70).map(doubling).collect(),
            "%x = OpFunctionCall %void %f0".into(),
            "with every call inlined",
        ),
        (
            array("Function", 1 << 30),
            "%x = OpUndef %array".into(),
            "a value has 1073741824 scalars",
        ),
        (
            array("Function", 1 << 30),
            format!("%x = OpVariable %to_array Function\n{escaping}"),
            "private variables",
        ),
        (
            array("Workgroup", 1 << 30) + "\n%x = OpVariable %to_array Workgroup",
            escaping.into(),
            "shared variables",
        ),
        (
            format!("%s0 = OpTypeStruct %int\n{}", nested.collect::<String>()),
            "%x = OpUndef %s100".into(),
            "nested over 64",
        ),
    ] {
        assert_refused(&module(&declarations, &body), TooLarge, cause);
    }
    let error = translate(
        &vec![0; offload_spirv::limits::MODULE_BYTES + 4],
        &Options::new(outputs()[0].clone()),
    );
    assert_eq!(error.unwrap_err().kind(), TooLarge);
}

#[test]
fn a_name_reaches_no_output_as_anything_but_letters() {
    let name = "x(){}\n*/ \\\" #include <evil>; \u{1b}[31mé";
    let text = crate::INSTRUCTIONS
        .replace("\"lanes\"", &format!("\"{name}\""))
        .replace("\"first\"", &format!("\"v{name}\""));
    for mut options in outputs().map(Options::new) {
        let translation = translate(&assemble(&text), &options).unwrap();
        assert_eq!(translation.kernels[1].name, name.replace('\\', ""));
        assert_eq!(translation.kernels[1].symbol, "k1_xincludeevil31m");
        assert!(translation.text.is_ascii() && !translation.text.contains("<evil>"));
        options.is_ahead_of_time = true;
        let message = translate(&assemble(&text), &options)
            .unwrap_err()
            .to_string();
        assert!(
            message.contains("rename it") && !message.contains(char::is_control),
            "{message}"
        );
    }
}
