//! A started GPU and its context.

use crate::arguments::Signatures;
use crate::built_in::BuiltIn;
use crate::chains::Chains;
use crate::discover::{Gpu, System};
use crate::driver::Driver;
use crate::sys::*;
use offload_support::sync::Mutex;
use offload_support::{HostWork, call};
use plugin_core::Result;
use plugin_core::backend::{
    Abilities, Device, EventHandle, Events, NativeDevice, QueueHandle, Queues,
};
use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr::null_mut;
use std::sync::{Arc, Once, OnceLock};
use std::time::Duration;

pub struct CudaDevice {
    pub system: Arc<System>,
    index: usize,
    context: usize,
    /// Whether the host may touch managed memory while any kernel runs.
    pub shares_managed_memory: bool,
    /// Whether the GPU uses the host's own page tables, as on Grace Hopper.
    shares_page_tables: bool,
    /// For each GPU, whether a direct link to it has been tried.
    pub peer_links: Box<[Once]>,
    pub fill_kernel: BuiltIn,
    pub box_kernel: BuiltIn,
    /// The stream callbacks that have been added, and have neither returned nor been dropped.
    pub callbacks: HostWork,
    pub chains: Chains,
    pub signatures: Signatures,
    /// Idle streams for captures. They are kept, since a library's handle may still name one.
    pub capture_streams: Mutex<Vec<QueueHandle>>,
    /// It is set once an image with the driver's `printf` has been loaded; see `printf`.
    pub printf_event: OnceLock<EventHandle>,
}

/// The driver, while the device's context is current on this thread.
pub struct Entered<'a> {
    driver: &'a Driver,
    was_pushed: bool,
    same_thread: PhantomData<CUcontext>,
}

/// An [`Entered`] whose calls do not end another library's capture of a graph.
pub struct Relaxed<'a> {
    entered: Entered<'a>,
    earlier_mode: CUstreamCaptureMode,
}

impl CudaDevice {
    pub fn start(system: Arc<System>, index: usize) -> Result<Self> {
        let (driver, id) = (&system.driver, system.gpus[index].id);
        let concurrent = driver.attribute(id, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS)?;
        let page_tables = driver.attribute(
            id,
            CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES,
        )?;
        let mut context: CUcontext = null_mut();
        // SAFETY: `id` is one of the driver's devices.
        unsafe { call!(driver, cuDevicePrimaryCtxRetain(&mut context, id)) }?;
        Ok(Self {
            index,
            context: context as usize,
            shares_managed_memory: concurrent != 0,
            shares_page_tables: page_tables != 0,
            peer_links: system.gpus.iter().map(|_| Once::new()).collect(),
            fill_kernel: BuiltIn::default(),
            box_kernel: BuiltIn::default(),
            callbacks: HostWork::default(),
            chains: Chains::default(),
            signatures: Signatures::default(),
            capture_streams: Mutex::default(),
            printf_event: OnceLock::new(),
            system,
        })
    }

    pub fn gpu(&self) -> &Gpu {
        &self.system.gpus[self.index]
    }

    pub fn context(&self) -> CUcontext {
        self.context as CUcontext
    }

    /// Makes the context current. Other libraries may change the thread's context at any time, so
    /// this asks the driver on every call. Another context is put back when the result is dropped.
    #[inline]
    pub fn enter(&self) -> Result<Entered<'_>> {
        let driver = &self.system.driver;
        let mut current: CUcontext = null_mut();
        let mut was_pushed = false;
        // SAFETY: the context is retained for as long as `self` lives.
        unsafe {
            call!(driver, cuCtxGetCurrent(&mut current))?;
            if current != self.context() {
                std::hint::cold_path();
                was_pushed = !current.is_null();
                if was_pushed {
                    call!(driver, cuCtxPushCurrent_v2(self.context()))?;
                } else {
                    call!(driver, cuCtxSetCurrent(self.context()))?;
                }
            }
        }
        Ok(Entered {
            driver,
            was_pushed,
            same_thread: PhantomData,
        })
    }

    /// Like [`enter`](Self::enter), for a call that queries, waits, allocates or releases. While any
    /// thread captures a graph in the default mode, the driver refuses those and ends the capture.
    #[inline]
    pub fn enter_relaxed(&self) -> Result<Relaxed<'_>> {
        let mut relaxed = Relaxed {
            entered: self.enter()?,
            earlier_mode: CU_STREAM_CAPTURE_MODE_RELAXED,
        };
        relaxed.exchange_mode();
        Ok(relaxed)
    }
}

impl Device for CudaDevice {
    fn abilities(&self) -> Abilities {
        let mut abilities = Abilities::default();
        abilities.domain = Arc::as_ptr(&self.system).addr();
        abilities.peer_index = Some(self.index);
        abilities.native = Some(NativeDevice::Cuda {
            device: self.gpu().id,
            context: self.context,
        });
        // On Jetson and under WSL, the host crashes if it touches managed memory while any kernel runs.
        abilities.managed_is_pinned = !self.shares_managed_memory;
        abilities.releases_wait_for_device = true;
        abilities.prefetches = self.system.driver.cuMemPrefetchAsync.is_some();
        abilities.copies_unexported_data = true;
        abilities.batches_launches = self.system.driver.has_graphs();
        // The driver copies this much ordinary host memory into the stream's commands at once. Where
        // the GPU can read such memory itself, NVIDIA allows it to do so after the call has returned.
        if !self.shares_page_tables {
            abilities.direct_upload_bytes = (32 << 10) - 1;
        }
        // Waking from the driver's sleep is slow, and would add noticeably to a shorter wait.
        abilities.spin = Duration::from_millis(10);
        abilities
    }
}

impl Drop for CudaDevice {
    fn drop(&mut self) {
        for queue in std::mem::take(self.capture_streams.get_mut()) {
            // SAFETY: it is live, and has never run anything.
            _ = unsafe { self.destroy_queue(queue) };
        }
        if let Some(event) = self.printf_event.take() {
            // SAFETY: it is live, and has never been recorded.
            _ = unsafe { self.destroy_event(event) };
        }
        for kernel in [&self.fill_kernel, &self.box_kernel] {
            // SAFETY: every queue is gone, so neither is running.
            unsafe { kernel.unload(self) };
        }
        let driver = &self.system.driver;
        // SAFETY: this undoes the retain in `start`.
        _ = unsafe { call!(driver, cuDevicePrimaryCtxRelease_v2(self.gpu().id)) };
    }
}

impl Deref for Entered<'_> {
    type Target = Driver;

    #[inline]
    fn deref(&self) -> &Driver {
        self.driver
    }
}

impl Drop for Entered<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.was_pushed {
            std::hint::cold_path();
            // SAFETY: `enter` pushed a context on this thread.
            _ = unsafe { call!(self.driver, cuCtxPopCurrent_v2(&mut null_mut())) };
        }
    }
}

impl Relaxed<'_> {
    #[inline]
    fn exchange_mode(&mut self) {
        if let Some(exchange) = self.entered.cuThreadExchangeStreamCaptureMode {
            // SAFETY: it only swaps a setting of this thread.
            unsafe { exchange(&mut self.earlier_mode) };
        }
    }
}

impl Deref for Relaxed<'_> {
    type Target = Driver;

    #[inline]
    fn deref(&self) -> &Driver {
        &self.entered
    }
}

impl Drop for Relaxed<'_> {
    #[inline]
    fn drop(&mut self) {
        self.exchange_mode();
    }
}
