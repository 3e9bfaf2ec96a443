//! An interop object, and the wait for the work that a program has added to its stream.

use crate::device::Device;
use crate::libomp::Dependence;
use crate::tasks;
use offload_engine::{Event, Queue};
use offload_support::sync::Mutex;
use plugin_core::backend::NativeDevice;
use plugin_core::{ErrorKind, Result};
use std::sync::Arc;

/// It takes the object, and the data that was added with it.
pub type Callback = unsafe extern "C" fn(*const Interop, usize);

/// The foreign runtimes that we can stand for, by OpenMP's numbers.
#[derive(Clone, Copy, PartialEq)]
pub enum ForeignRuntime {
    Cuda = 1,
    CudaDriver = 2,
    Hip = 5,
    Hsa = 7,
}

impl ForeignRuntime {
    /// The first of `preferred` that `device` has, or else its usual one. The CPU has none.
    pub fn choose(device: &Device, preferred: &[i32]) -> Result<Option<Self>> {
        let offered: &[Self] = match device.data.engine().native()? {
            Some(NativeDevice::Cuda { .. }) => &[Self::Cuda, Self::CudaDriver],
            Some(NativeDevice::Hip(_)) => &[Self::Hip],
            Some(NativeDevice::Hsa(_)) => &[Self::Hsa],
            _ => &[],
        };
        let find = |number: &i32| offered.iter().find(|it| **it as i32 == *number);
        Ok(preferred.iter().find_map(find).or(offered.first()).copied())
    }
}

pub struct Interop {
    pub number: usize,
    pub runtime: Option<ForeignRuntime>,
    pub native: Option<NativeDevice>,
    /// The driver's stream, if it has any to share, and the queue that owns it.
    pub stream: Option<(usize, Queue)>,
    /// They run after the next wait.
    callbacks: Mutex<Vec<(Callback, usize)>>,
}

impl Interop {
    /// Every object gets a stream, since clang passes `init(target, targetsync: o)` as `target` alone.
    pub fn new(device: &Device, runtime: Option<ForeignRuntime>) -> Result<Arc<Self>> {
        let engine = device.data.engine();
        let queue = Queue::new(engine)?;
        let stream = match queue.native() {
            Err(error) if error.kind() == ErrorKind::Unsupported => None,
            native => Some((native?, queue)),
        };
        Ok(Arc::new(Self {
            number: device.data.number(),
            runtime,
            native: engine.native()?,
            stream,
            callbacks: Mutex::default(),
        }))
    }

    pub fn add_callback(&self, callback: Callback, data: usize) {
        self.callbacks.lock().push((callback, data));
    }

    /// Waits for `dependences` and for the stream's work so far, and then runs the callbacks.
    ///
    /// With `nowait`, a task waits for the stream. The caller still waits for the dependences, since
    /// work that it adds to the stream afterwards must come behind them.
    pub fn synchronize(self: Arc<Self>, dependences: Vec<Dependence>, nowait: bool) -> Result<()> {
        tasks::wait_for(dependences.clone());
        let end = (self.stream.as_ref().map(|(_, queue)| queue.record())).transpose()?;
        let callbacks = std::mem::take(&mut *self.callbacks.lock());
        let finish = move || {
            end.as_ref().map_or(Ok(()), Event::wait).map_err(|error| {
                error.context(format_args!(
                    "work on the stream of an interop object failed on device {}",
                    self.number
                ))
            })?;
            for (callback, data) in callbacks {
                // SAFETY: the program added the two together, and the object is still alive.
                unsafe { callback(Arc::as_ptr(&self), data) };
            }
            Ok(())
        };
        match nowait {
            true => tasks::spawn("an interop construct", dependences, finish),
            false => finish(),
        }
    }
}
