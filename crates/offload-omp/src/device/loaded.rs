//! One library's code on one device.

use crate::library::{Entry, EntryKind, Library, Parts};
use crate::mapping::DataEnvironment;
use crate::region::{Code, CpuFunction, Region};
use crate::report;
use offload_engine::{IndirectEntry, Memory, OpenMpHost, Program};
use plugin_core::backend::{Backend, MemoryKind};
use plugin_core::{ErrorKind, Result};
use std::collections::HashMap;
use std::sync::Arc;

/// Compilers give this suffix to the pointer through which device code reaches a `link` variable.
/// With unified shared memory they reach every variable so.
const POINTER_SUFFIX: &str = "_decl_tgt_ref_ptr";

pub struct Loaded {
    pub library: Arc<Library>,
    /// A library with no code for the device keeps the reason, for when one of its regions runs.
    pub program: Result<Program>,
    /// The regions' symbols, by their keys.
    symbols: HashMap<usize, String>,
    pub globals: Vec<Global>,
}

/// A part of the image that stands for the host's memory at `host` while the image is loaded.
pub struct Global {
    pub host: usize,
    pub memory: Memory,
    pub name: String,
}

impl Loaded {
    /// Loads `parts` of `library` on the device of `data`, which is one of `devices`.
    ///
    /// # Safety
    /// The image's constructors and destructors are sound.
    pub unsafe fn new(
        library: &Arc<Library>,
        Parts { entries, file }: Parts,
        data: &DataEnvironment,
        devices: usize,
    ) -> Result<Self> {
        let is_indirect = |entry: &&Entry| {
            matches!(
                entry.kind,
                EntryKind::IndirectFunction | EntryKind::VirtualTable
            )
        };
        let indirect =
            Vec::from_iter(
                entries
                    .iter()
                    .filter(is_indirect)
                    .map(|entry| IndirectEntry {
                        name: &entry.name,
                        host_address: entry.address,
                        bytes: entry.bytes,
                    }),
            );
        let host = OpenMpHost {
            device_number: data.number() as u32,
            devices: devices as u32,
            indirect: &indirect,
        };
        let program = match file {
            Err(error) if error.kind() == ErrorKind::DoesNotFit => Err(error),
            // SAFETY: the caller's promise.
            file => Ok(unsafe { Program::load_for_openmp(data.engine(), &file?, &host) }?),
        };
        let (mut symbols, mut globals) = (HashMap::new(), Vec::new());
        for entry in entries {
            match (entry.kind, &program) {
                (EntryKind::Region, _) => _ = symbols.insert(entry.address, entry.name),
                (_, Ok(program)) => globals.extend(Global::new(entry, program, data)?),
                (_, Err(_)) => {}
            }
        }
        Ok(Self {
            library: Arc::clone(library),
            program,
            symbols,
            globals,
        })
    }

    /// What it takes to look up its region `key`, if it has that.
    pub fn place_of(&self, key: usize) -> Option<Result<(Program, String)>> {
        let symbol = self.symbols.get(&key)?.clone();
        Some(self.program.clone().map(|program| (program, symbol)))
    }

    pub fn has_region(&self, key: usize) -> bool {
        self.symbols.contains_key(&key)
    }
}

/// The region `symbol` of `program`.
pub fn look_up(program: Program, symbol: String) -> Result<Region> {
    let code = match program.device().backend() {
        Backend::Host => Code::Cpu(CpuFunction::new(program, &symbol)?),
        _ => Code::Gpu(program.kernel(&symbol)?),
    };
    Ok(Region::new(symbol, code))
}

impl Global {
    /// It is `None` if the image lacks `entry`, as when the device's linker has found it unused,
    /// or has it in another size.
    fn new(entry: Entry, program: &Program, data: &DataEnvironment) -> Result<Option<Self>> {
        let variable = match program.global(&entry.name) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            variable => variable?,
        };
        let pointee = |bytes: usize| {
            let mut address: usize = 0;
            let to = (&raw mut address).expose_provenance();
            let to = offload_engine::Region::ordinary(to, size_of::<usize>());
            // SAFETY: the copy has finished when `with_queue` returns.
            data.with_queue(|queue| unsafe { queue.copy(to, variable.region()) })?;
            let owner = Box::new(program.clone());
            // SAFETY: the compiler has stored the address of that much of the image.
            unsafe { Memory::adopt(data.engine(), MemoryKind::Device, address, bytes, owner) }
        };
        // Mapping a function or a table makes a pointer to it the device's when a region gets it.
        let memory = match entry.kind {
            // The next function may follow at once, so only the first byte is this one's for certain.
            EntryKind::IndirectFunction => pointee(1)?,
            EntryKind::VirtualTable => pointee(entry.bytes)?,
            _ if variable.bytes() != entry.bytes => {
                report::warn(format_args!(
                    "the variable `{}` is not mapped, since it has {} bytes on the host and {} on device {}; give it the same type on both",
                    entry.name.escape_debug(),
                    entry.bytes,
                    variable.bytes(),
                    data.number()
                ));
                return Ok(None);
            }
            _ => variable,
        };
        Ok(Some(Self {
            host: entry.address,
            memory,
            name: entry.name,
        }))
    }

    /// If it is the pointer to a variable, makes it point to the host's own.
    pub fn point_to_host(&self, library: &Library, data: &DataEnvironment) -> Result<()> {
        if !self.name.ends_with(POINTER_SUFFIX) {
            return Ok(());
        }
        // SAFETY: the entry's address is that of a pointer in the library.
        let Some(address) = library.while_registered(|| unsafe { *(self.host as *const usize) })
        else {
            return Ok(());
        };
        let from = offload_engine::Region::ordinary(
            (&raw const address).expose_provenance(),
            size_of::<usize>(),
        );
        // SAFETY: the copy has finished when `with_queue` returns.
        data.with_queue(|queue| unsafe { queue.copy(self.memory.region(), from) })
    }
}
