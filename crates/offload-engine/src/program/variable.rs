//! A program's variables, in its image and on its device.

use super::{LoadedImage, Program, symbol_called, unknown_name};
use crate::memory::Memory;
use offload_image::{Format, GlobalInfo};
use plugin_core::{Result, error};

impl Program {
    /// The names of its variables.
    pub fn global_names(&self) -> impl Iterator<Item = &str> {
        let all = self
            .loaded_images()
            .flat_map(|image| &image.source.metadata.globals);
        all.map(|info| &*info.name)
    }

    /// The symbol of the variable whose symbol or C++ name is `name`.
    pub fn global_symbol<'a>(&'a self, name: &'a str) -> Result<&'a str> {
        let symbol_at = |part: usize, index: usize| {
            &*self.0.parts[part].image.source.metadata.globals[index].name
        };
        match self.0.variables.find(name, symbol_at) {
            Some(_) => Ok(name),
            None => symbol_called("variable", name, self.global_names(), std::iter::empty()),
        }
    }

    fn global_info(&self, name: &str) -> Result<(&LoadedImage, &GlobalInfo)> {
        let image = |part: usize| &*self.0.parts[part].image;
        let info = |part: usize, index: usize| &image(part).source.metadata.globals[index];
        let found = self
            .0
            .variables
            .find(name, |part, index| &info(part, index).name);
        match found.filter(|_| !name.contains('\0')) {
            Some((part, index)) => Ok((image(part), info(part, index))),
            None => Err(unknown_name("variable", name, self.global_names())),
        }
    }

    /// The variable `name` on the device.
    pub fn global(&self, name: &str) -> Result<Memory> {
        self.0.device.driver().check()?;
        let (image, info) = self.global_info(name)?;
        let (location, variable) = image.variable(name)?.ok_or_else(|| {
            error!(
                NotFound,
                "the variable `{}` is in the image, but not exported; do not make it static",
                name.escape_debug()
            )
        })?;
        let bytes = location.bytes.unwrap_or(info.size as usize);
        let program = Box::new(self.clone());
        Ok(Memory::of_variable(
            &self.0.device,
            location.address,
            bytes,
            variable,
            program,
        ))
    }

    /// The address of the function `name` of a CPU image, which is valid while the program is loaded.
    pub fn function_address(&self, name: &str) -> Result<usize> {
        self.0.device.driver().check()?;
        let is_for_cpu = |image: &&LoadedImage| image.source.format == Some(Format::Host);
        for image in self.loaded_images().filter(is_for_cpu) {
            if let Some((location, _)) = image.variable(name)? {
                return Ok(location.address);
            }
        }
        Err(unknown_name("function", name, self.kernel_names()))
    }

    /// Fills `value`, which must be of its size, with what the image says that `name` starts as.
    pub fn read_initial_value(&self, name: &str, value: &mut [u8]) -> Result<()> {
        let (image, info) = self.global_info(name)?;
        let name = name.escape_debug();
        if info.size != value.len() as u64 {
            let size = info.size;
            let asked = value.len();
            return Err(error!(
                InvalidArgument,
                "the variable `{name}` has {size} bytes, not {asked}; read it as a type of that size"
            ));
        }
        info.read_initial(image.source.code.bytes(), value)
            .ok_or_else(|| {
                error!(
                    Unsupported,
                    "the image does not state the first value of `{name}`; read it on the device"
                )
            })
    }
}
