//! What the fuzz targets do with their input. None of it may panic, hang or take much memory.

use offload_image::{Format, Metadata, Packer, Target, elf::Symbols};
use offload_spirv::{Options, Output};

/// Reads `bytes` as an image of `format`, whatever they claim to be, and then as a file.
pub fn image(format: Format, bytes: &[u8]) {
    if let Ok(metadata) = Metadata::read(format, bytes) {
        for global in &metadata.globals {
            global.read_initial(bytes, &mut [0; 4]);
        }
    }
    _ = Symbols::read(bytes);
    container(b"", bytes);
    let mut packer = Packer::new();
    if packer.add(bytes).is_ok() {
        let packed = packer.finish();
        assert!(
            offload_image::read(&packed).is_ok(),
            "what was packed can be read"
        );
    }
}

/// Lists, unpacks and judges a file that starts with `magic`.
pub fn container(magic: &[u8], bytes: &[u8]) {
    if !bytes.starts_with(magic) {
        return;
    }
    let contents = match offload_image::read(bytes) {
        Ok(contents) => contents,
        Err(error) => return assert_plain(&error.to_string()),
    };
    for image in contents.images().iter().take(16) {
        assert_plain(&image.origin());
        if let Some(Err(error)) = image.signatures().map(|stored| stored.read()) {
            assert_plain(&error.to_string());
        }
        if let Err(error) = image.metadata() {
            assert_plain(&error.to_string());
        }
    }
    for name in ["sm_90", "gfx90a", "12.0.0", "host"] {
        let target: Target = name.parse().expect("a valid name");
        let verdict = contents.check(&target.with_cuda_driver(12, 4));
        assert_eq!(
            verdict.chosen().len() + verdict.losers().len(),
            contents.images().len()
        );
        verdict.to_string().split('\n').for_each(assert_plain);
    }
}

/// Translates a SPIR-V module. With debug assertions, the compiler also validates what its passes leave.
pub fn translate(module: &[u8]) {
    // The generator's number means nothing to the compiler, so it can choose the output.
    let output = match module.get(8).map_or(0, |byte| byte % 3) {
        0 => Output::C,
        1 => Output::Ptx { sm: 80 },
        _ => Output::Llvm {
            processor: "gfx942".into(),
        },
    };
    match offload_spirv::translate(module, &Options::new(output)) {
        Ok(translation) => assert!(translation.text.is_ascii()),
        Err(error) => assert_plain(&error.to_string()),
    }
}

/// A name that parses must display as one that parses to the same processor.
pub fn target_name(name: &str) {
    match name.parse::<Target>() {
        Ok(target) => assert_eq!(target.to_string().parse(), Ok(target)),
        Err(error) => assert_plain(&error.to_string()),
    }
}

fn assert_plain(message: &str) {
    assert!(
        !message.contains(char::is_control),
        "{message:?} could upset a terminal"
    );
}
