use crate::{INSTRUCTIONS, assemble};
use offload_spirv::specialize;

#[test]
fn new_defaults_give_the_module_that_states_them() {
    let stated = INSTRUCTIONS.replace("OpSpecConstant %u32 3", "OpSpecConstant %u32 4294967294");
    let stated = stated.replace("OpSpecConstantFalse", "OpSpecConstantTrue");
    let values = [(2, 1), (1, (-2i64).cast_unsigned())];
    assert!(specialize(&assemble(INSTRUCTIONS), &values).unwrap() == assemble(&stated));
}

#[test]
fn an_unknown_constant_or_a_value_that_does_not_fit_is_refused() {
    for (value, cause) in [
        (
            (7, 0),
            "no specialisation constant 7; its first ones are [1, 2]",
        ),
        ((1, 1 << 32), "has 32 bits, which cannot hold 0x100000000"),
        ((2, u64::MAX), "has 1 bits"),
    ] {
        let message = specialize(&assemble(INSTRUCTIONS), &[value])
            .unwrap_err()
            .to_string();
        assert!(message.contains(cause), "{message}");
    }
}
