//! A program's variables, in its image and on its device.

use super::{Module, Program};
use crate::common::Memory;
use crate::common::suggest::unknown_name;
use crate::{Result, error};
use offload_image::GlobalInfo;
use std::sync::{Arc, Weak};

impl Program {
    fn global_infos(&self) -> impl Iterator<Item = (&Module, &GlobalInfo)> {
        self.0.modules.iter().flat_map(|module| {
            module
                .source
                .metadata
                .globals
                .iter()
                .map(move |info| (module, info))
        })
    }

    /// The names of its variables.
    pub fn global_names(&self) -> impl Iterator<Item = &str> {
        self.global_infos().map(|(_, info)| &*info.name)
    }

    fn global_info(&self, name: &str) -> Result<(&Module, &GlobalInfo)> {
        let found = self
            .global_infos()
            .find(|(_, info)| info.name == name && !name.contains('\0'));
        found.ok_or_else(|| unknown_name("variable", name, self.global_names()))
    }

    /// The variable `name` on the device.
    pub fn global(&self, name: &str) -> Result<Memory> {
        let driver = &self.device().start()?.driver;
        let mut globals = self.0.globals.lock();
        if let Some(known) = globals.get(name).and_then(Weak::upgrade) {
            return Ok(Memory(known));
        }
        let (module, info) = self.global_info(name)?;
        // SAFETY: the module is loaded.
        let location = driver.call(|backend| unsafe { backend.global(module.handle, name) })?;
        let location = location.ok_or_else(|| {
            error!(
                NotFound,
                "the variable `{}` is in the image, but not exported; do not make it static",
                name.escape_debug()
            )
        })?;
        let bytes = location.bytes.unwrap_or(info.size as usize);
        let memory = self
            .device()
            .global_memory(self.clone(), location.address, bytes);
        globals.insert(name.into(), Arc::downgrade(&memory.0));
        Ok(memory)
    }

    /// Fills `value`, which must be of its size, with what the image says that `name` starts as.
    pub fn read_initial_value(&self, name: &str, value: &mut [u8]) -> Result<()> {
        let (module, info) = self.global_info(name)?;
        let name = name.escape_debug();
        if info.size != value.len() as u64 {
            let (size, asked) = (info.size, value.len());
            return Err(error!(
                InvalidArgument,
                "the variable `{name}` has {size} bytes, not {asked}; read it as a type of that size"
            ));
        }
        info.read_initial(module.source.code.bytes(), value)
            .ok_or_else(|| {
                error!(
                    Unsupported,
                    "the image does not state the first value of `{name}`; read it on the device"
                )
            })
    }
}
