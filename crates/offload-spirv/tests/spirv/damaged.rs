use crate::{INSTRUCTIONS, assemble, outputs};
use offload_spirv::{ErrorKind, Options, translate};

#[test]
fn a_module_that_is_cut_off_is_invalid() {
    let module = assemble(INSTRUCTIONS);
    for length in (0..module.len()).step_by(13) {
        let error = translate(&module[..length], &Options::new(outputs()[0].clone())).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Invalid, "{length}: {error}");
    }
}

#[test]
fn changed_words_give_a_translation_or_a_plain_message() {
    let module = assemble(INSTRUCTIONS);
    let (mut random, words) = (fastrand::Rng::with_seed(3), module.as_chunks::<4>().0);
    let mut translated = 0;
    for output in outputs().into_iter().cycle().take(1500) {
        let mut changed = words.to_vec();
        for _ in 0..random.usize(1..3) {
            let place = random.usize(5..words.len());
            // Another operand of the module, or a neighbouring number, gets past the first checks.
            changed[place] = match random.u32(0..4) {
                0 => words[random.usize(5..words.len())],
                1 => random.u32(..).to_le_bytes(),
                _ => u32::from_le_bytes(words[place])
                    .wrapping_add_signed(random.i32(-3..4))
                    .to_le_bytes(),
            };
        }
        match translate(changed.as_flattened(), &Options::new(output)) {
            Ok(_) => translated += 1,
            Err(error) => assert!(!error.to_string().contains(char::is_control), "{error:?}"),
        }
    }
    assert!(
        (100..1400).contains(&translated),
        "{translated} were translated"
    );
}
