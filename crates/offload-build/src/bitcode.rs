//! Compiling LLVM bitcode for a device.

use crate::clang::{Clang, run};
use crate::ir::Module;
use crate::machine::{Machine, old_driver_flag};
use crate::passes::{amd_processor, half_registers};
use crate::scratch::Scratch;
use crate::{Error, ErrorKind};
use offload_image::{Format, Target};
use std::fs;

impl Clang {
    /// Compiles LLVM bitcode, or IR as text, to an image that `target` loads: PTX, a linked AMDGPU code object,
    /// SPIR-V or a shared object.
    ///
    /// Bitcode that was made for another AMD processor is refused if it uses what is particular to that one.
    pub fn compile_bitcode(&self, bitcode: &[u8], target: &Target) -> Result<Vec<u8>, Error> {
        let machine = Machine::of(target)?;
        let (folder, input) = Scratch::new(|folder| {
            let input = folder.join("image.bc");
            fs::write(&input, bitcode).map_err(Error::io("write", &input))?;
            Ok(input)
        })?;
        let compile = |flags: &[&str]| {
            let mut command = self.command();
            command.args(machine.flags()).args(flags).arg(&input);
            let what = format!("the bitcode for {machine}");
            Ok::<_, Error>(run(command, &folder, &folder.path().join("image"), &what)?.0)
        };

        let old_ptx = old_driver_flag(target);
        let ptx = old_ptx.as_deref().or(machine.recent_ptx_flag());
        let mut flags = Vec::from_iter(machine.output_flag().into_iter().chain(ptx));
        let may_name_processor = offload_image::sniff(bitcode) == Some(Format::Bitcode)
            || String::from_utf8_lossy(bitcode).contains("target-cpu");
        if matches!(machine, Machine::Amd(_)) && may_name_processor {
            let text = compile(&["-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes"])?;
            let mut module = Module::parse(&String::from_utf8_lossy(&text));
            let moved = amd_processor::retarget(&mut module, target)
                .map_err(|refusal| Error::new(ErrorKind::Refused, refusal.message))?;
            flags.extend((moved == Some(true)).then_some("-mwavefrontsize64"));
            let avoids_halves = half_registers::are_unsafe(&module, &machine, true);
            if avoids_halves {
                half_registers::turn_off(&mut module);
                flags.extend(half_registers::FLAGS);
            }
            if moved.is_some() || avoids_halves {
                fs::write(&input, module.to_string()).map_err(Error::io("write", &input))?;
            }
        }
        compile(&flags)
    }
}
