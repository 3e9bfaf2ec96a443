//! Prints the translation of a SPIR-V module: `translate FILE sm_90|gfx942|c`.

use offload_spirv::{Options, Output};
use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [path, target] = &arguments[..] else {
        return Err("expected a file, and a target such as sm_90, gfx942 or c".into());
    };
    let output = match (&**target, target.strip_prefix("sm_")) {
        ("c", _) => Output::C,
        ("ptx", _) => Output::Ptx { sm: 90 },
        ("llvm", _) => Output::Llvm {
            processor: "gfx942".into(),
        },
        (_, Some(sm)) => Output::Ptx { sm: sm.parse()? },
        _ => Output::Llvm {
            processor: target.clone(),
        },
    };
    let translation = offload_spirv::translate(&std::fs::read(path)?, &Options::new(output))?;
    print!("{}", translation.text);
    Ok(())
}
