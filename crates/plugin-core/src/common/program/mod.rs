//! Loaded code, which outlives the work that runs it.

mod arguments;
mod conventions;
mod global;
mod kernel;
mod limits;
mod select;

pub use arguments::{Argument, Arguments};
pub use conventions::Loop;
pub use kernel::Kernel;
pub use select::ChosenImage;

use super::memory::Allocation;
use super::suggest::unknown_name;
use super::{Device, background, process, timeline};
use crate::Result;
use crate::backend::{HostFunction, LoadImage, ProgramHandle};
use conventions::Duties;
use kernel::Prepared;
use offload_image::{KernelInfo, Metadata};
use parking_lot::Mutex;
use select::{Code, Selected};
use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

/// The images of one file, loaded on one device. Clones are the same program.
#[derive(Clone)]
pub struct Program(Arc<Inner>);

struct Inner {
    device: Device,
    modules: Vec<Module>,
    kernels: Mutex<BTreeMap<String, Arc<Prepared>>>,
    /// Lookups of one variable share its record of queued uses.
    globals: Mutex<BTreeMap<String, Weak<Allocation>>>,
}

/// One loaded image.
struct Module {
    handle: ProgramHandle,
    source: Selected,
    duties: Duties,
}

impl Module {
    fn new(handle: ProgramHandle, source: Selected) -> Self {
        let duties = Duties::default();
        Self {
            handle,
            source,
            duties,
        }
    }
}

impl Device {
    /// Loads the images of `file` that fit this device best.
    ///
    /// # Safety
    /// The constructors and destructors in those images are sound.
    pub unsafe fn load(&self, file: &[u8]) -> Result<Program> {
        // SAFETY: the caller's promise.
        unsafe { self.load_among(file, |_| true) }
    }

    /// Loads `file` as if it had only the images whose index is `wanted`.
    ///
    /// # Safety
    /// As for [`load`](Self::load).
    pub(super) unsafe fn load_among(
        &self,
        file: &[u8],
        wanted: impl Fn(usize) -> bool,
    ) -> Result<Program> {
        let _span =
            tracing::debug_span!("load", device = self.label(), bytes = file.len()).entered();
        let selected = self.select_among(file, wanted)?;
        let driver = &self.start()?.driver;
        // If a later image fails, dropping this unloads the earlier ones.
        let mut program = Inner::new(self);
        for mut source in selected {
            conventions::compile_if_bitcode(self, &mut source)?;
            let image = LoadImage {
                bytes: source.code.bytes(),
                format: source.format,
                metadata: &source.metadata,
                options: &source.options,
            };
            // SAFETY: the image is validated, and the module keeps its bytes. The caller vouches for its code.
            let handle = driver.call(|backend| unsafe { backend.load(&image) })?;
            let module = program.modules.push_mut(Module::new(handle, source));
            // SAFETY: the caller's promise.
            module.duties = unsafe { Duties::start(self, module) }?;
        }
        Ok(Program(Arc::new(program)))
    }

    /// Makes a kernel of a Rust function, whose signature is `info`.
    pub fn load_function(&self, info: KernelInfo, function: HostFunction) -> Result<Kernel> {
        let guarded: HostFunction =
            Arc::new(move |group, arguments| process::as_callback(|| function(group, arguments)));
        let handle = self
            .start()?
            .driver
            .call(|backend| backend.load_function(guarded))?;
        let name = info.name.clone();
        let mut metadata = Metadata::default();
        metadata.kernels.push(info);
        let image = ChosenImage {
            format: None,
            target: self.info().target.to_string(),
        };
        let source = Selected {
            image,
            format: None,
            code: Code::new(&[]),
            metadata,
            options: String::new(),
        };
        let mut program = Inner::new(self);
        program.modules.push(Module::new(handle, source));
        Program(Arc::new(program)).kernel(&name)
    }
}

impl Program {
    /// The device that it is loaded on.
    #[inline]
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// The images that were chosen.
    pub fn images(&self) -> impl Iterator<Item = &ChosenImage> {
        self.0.modules.iter().map(|module| &module.source.image)
    }

    /// What its images expect and will not get.
    pub fn warnings(&self) -> impl Iterator<Item = &str> {
        self.0
            .modules
            .iter()
            .filter_map(|module| module.duties.warning)
    }

    /// The names of its kernels.
    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        self.kernel_infos().map(|(_, info)| &*info.name)
    }

    fn kernel_infos(&self) -> impl Iterator<Item = (&Module, &KernelInfo)> {
        self.0.modules.iter().flat_map(|module| {
            module
                .source
                .metadata
                .kernels
                .iter()
                .filter(|info| !conventions::is_runtime_kernel(info))
                .map(move |info| (module, info))
        })
    }

    /// The kernel called `name`. Of several, the first image's counts.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let driver = &self.device().start()?.driver;
        let mut kernels = self.0.kernels.lock();
        if let Some(prepared) = kernels.get(name) {
            return Ok(Kernel::new(self, prepared));
        }
        let found = self.kernel_infos().find(|(_, info)| info.name == name);
        let (module, info) =
            found.ok_or_else(|| unknown_name("kernel", name, self.kernel_names()))?;
        let environment = info.environment().map_err(select::invalid)?;
        // SAFETY: the module is loaded, and the lock keeps other lookups out.
        let record = driver.call(|backend| unsafe { backend.kernel(module.handle, info) })?;
        let prepared = Arc::new(Prepared::new(
            info,
            environment,
            &record,
            self.device().info(),
        ));
        Ok(Kernel::new(
            self,
            kernels.entry(name.into()).or_insert(prepared),
        ))
    }

    /// Waits for the device, unloads the program, and reports what a drop could not.
    /// If a clone, kernel or variable of it is alive, the last of those unloads it instead.
    pub fn unload(self) -> Result<()> {
        let is_shared = || Arc::strong_count(&self.0) > 1;
        let driver = &self.device().start()?.driver;
        if is_shared() {
            self.device().synchronize()?;
            driver.roster.release_finished();
        }
        // A variable or queue that was dropped before its work had finished is retired by another thread.
        if is_shared() {
            background::settle();
        }
        Arc::into_inner(self.0).map_or(Ok(()), |mut inner| {
            unload(&inner.device, std::mem::take(&mut inner.modules))
        })
    }
}

impl Inner {
    fn new(device: &Device) -> Self {
        Self {
            device: device.clone(),
            modules: Vec::new(),
            kernels: Mutex::default(),
            globals: Mutex::default(),
        }
    }
}

fn unload(device: &Device, modules: Vec<Module>) -> Result<()> {
    let Some(started) = device.if_started() else {
        return Ok(());
    };
    let unload_one = |module: &Module| {
        let stopped = conventions::stop(device, module);
        let unloaded = started
            .driver
            // SAFETY: queued work holds the program, so none is left that uses it.
            .call(|backend| unsafe { backend.unload(module.handle) });
        stopped.and(unloaded)
    };
    modules
        .iter()
        .rev()
        .map(unload_one)
        .fold(Ok(()), Result::and)
}

impl Drop for Inner {
    fn drop(&mut self) {
        let modules = std::mem::take(&mut self.modules);
        let Some(driver) = self.device.if_started().map(|started| &started.driver) else {
            return;
        };
        if modules.is_empty() || driver.is_forked() {
            return;
        }
        let device = self.device.clone();
        let finish = move || {
            if let Err(error) = unload(&device, modules) {
                tracing::warn!(%error, "unloading a program failed");
            }
        };
        // A driver may wait for the whole device when it unloads.
        let unfinished = driver.roster.unfinished_on(driver);
        if unfinished.is_empty() && !process::in_callback() {
            background::shield("a Rust kernel's destructor", finish);
        } else {
            timeline::after(unfinished, finish);
        }
    }
}
