//! One image that a driver has loaded.

use super::kernel::Prepared;
use super::select::{Code, Selected, invalid};
use super::together;
use crate::device::Started;
use crate::memory::Variable;
use crate::messages::{KernelMessages, Messages};
use crate::sync::{BriefLock, Mutex, Rank};
use crate::timeline::{DeviceQueues, Points};
use offload_image::Format;
use plugin_core::Result;
use plugin_core::backend::{GlobalLocation, LoadImage, ProgramHandle};
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

/// A guess at what a driver keeps for a loaded image, beyond its code.
const DRIVER_BYTES: usize = 1 << 20;

/// It is unloaded when it is dropped, which its programs do only after their work has finished.
pub(crate) struct LoadedImage {
    pub(crate) device: Started,
    pub(crate) source: Selected,
    /// They are set before a kernel is looked up, if the image has `printf` or `assert`.
    pub(crate) messages: OnceLock<Arc<Messages>>,
    handle: ProgramHandle,
    is_loaded: bool,
    /// By their indices in the metadata.
    kernels: Mutex<BTreeMap<usize, Arc<Prepared>>>,
    /// By address, since one variable can have two names.
    variables: BriefLock<BTreeMap<usize, Arc<Variable>>>,
}

impl LoadedImage {
    /// # Safety
    /// The image's constructors and destructors are sound.
    pub(crate) unsafe fn load(device: &Started, source: Selected) -> Result<Arc<Self>> {
        let mut image =
            LoadImage::new(source.code.bytes(), source.format, source.loaded_metadata());
        image.options = &source.options;
        device.queues.limit_releases();
        // SAFETY: the image is validated, and its bytes are kept until it is unloaded. The caller vouches for its code.
        let handle = (device.queues).call_with_memory(|backend| unsafe { backend.load(&image) })?;
        Ok(Self::new(device, source, handle))
    }

    /// Takes charge of `handle`, which the back end has made of `source`.
    pub(super) fn new(device: &Started, source: Selected, handle: ProgramHandle) -> Arc<Self> {
        Arc::new(Self {
            device: device.clone(),
            source,
            messages: OnceLock::new(),
            handle,
            is_loaded: true,
            kernels: Mutex::new(Rank::Symbols, BTreeMap::new()),
            variables: BriefLock::default(),
        })
    }

    /// The kernel at `index` in the metadata.
    pub(super) fn kernel(&self, index: usize) -> Result<Arc<Prepared>> {
        let queues = &self.device.queues;
        let info = &self.source.metadata.kernels[index];
        queues.with_memory(|| {
            let mut kernels = self.kernels.lock();
            if let Some(known) = kernels.get(&index) {
                return Ok(Arc::clone(known));
            }
            let environment = info.environment().map_err(invalid)?;
            let loaded = &self.source.loaded_metadata().kernels[index];
            // SAFETY: the image is loaded, and the lock keeps other lookups out.
            let mut record =
                queues.call(|backend| unsafe { backend.kernel(self.handle, loaded) })?;
            // A shared object does not say how much shared memory it takes, but SPIR-V does.
            if self.source.format == Some(Format::Host) {
                record.static_shared_bytes =
                    record.static_shared_bytes.max(info.static_shared_bytes);
            }
            let messages = self.messages.get().map(|it| KernelMessages::new(it, info));
            let needs_grid = together::needs_whole_grid(&self.source.metadata, info);
            let device = self.device.device().info();
            let prepared = Prepared::new(info, environment, needs_grid, &record, device, messages);
            Ok(Arc::clone(
                kernels.entry(index).or_insert(Arc::new(prepared)),
            ))
        })
    }

    /// Where the variable `name` lies, if the driver knows it, and the record of its uses.
    pub(super) fn variable(&self, name: &str) -> Result<Option<(GlobalLocation, Arc<Variable>)>> {
        let Some(symbol) = self.source.symbol_of(name) else {
            return Ok(None);
        };
        // SAFETY: the image is loaded.
        let location = (self.device.queues)
            .call_with_memory(|backend| unsafe { backend.global(self.handle, symbol) })?;
        Ok(location.map(|location| {
            let mut variables = self.variables.lock();
            let known = variables.entry(location.address);
            (
                location,
                Arc::clone(known.or_insert_with(|| Arc::new(Variable::new(&self.device)))),
            )
        }))
    }

    /// The variables that have been looked up.
    pub(super) fn known_variables(&self) -> Vec<Arc<Variable>> {
        self.variables.lock().values().cloned().collect()
    }

    /// Unloads it, and reports the driver's error. If that would hold up other queues it is put off,
    /// unless the driver must run the image's destructors. No unfinished work uses the image.
    pub(super) fn unload(mut self) -> Result<()> {
        let queues = Arc::clone(&self.device.queues);
        let handle = self.handle;
        // SAFETY: the image is loaded and unused, and is marked as unloaded once this has run.
        let unload = || queues.call(|backend| unsafe { backend.unload(handle) });
        let unloaded = match queues.while_idle(unload) {
            Ok(unloaded) => unloaded,
            Err(_) if queues.driver.abilities.runs_constructors => unload(),
            Err(_) => return Ok(()),
        };
        self.is_loaded = false;
        unloaded
    }
}

impl Drop for LoadedImage {
    fn drop(&mut self) {
        let Some(cleanup) = self.device.queues.cleanup() else {
            return;
        };
        if let Some(messages) = self.messages.get() {
            messages.close();
        }
        if !self.is_loaded {
            return;
        }
        // A driver may read the code, and use the metadata's names, until the image is unloaded.
        let code = std::mem::replace(&mut self.source.code, Code::NONE);
        let metadata = std::mem::take(&mut self.source.metadata);
        let translated = self.source.translated.take();
        let handle = self.handle;
        let bytes = code.bytes().len() + DRIVER_BYTES;
        let unload = move |device: &DeviceQueues| -> Box<dyn Send> {
            // SAFETY: the image is loaded, and its programs have waited for its work.
            if let Err(error) = device.call(|backend| unsafe { backend.unload(handle) }) {
                tracing::warn!(%error, "unloading a program failed");
            }
            Box::new((code, metadata, translated))
        };
        cleanup.retire_and_release(Points::new(), bytes, unload);
    }
}
