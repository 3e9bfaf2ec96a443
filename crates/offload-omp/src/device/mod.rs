//! A device, with the code that has been loaded on it.

mod code;
mod loaded;

use crate::library::{self, Library};
use crate::mapping::DataEnvironment;
use crate::region::Region;
use crate::{exit, report};
use code::LoadedCode;
use loaded::Loaded;
use offload_engine::{Process, SetupLock};
use plugin_core::backend::{Backend, MemoryKind};
use plugin_core::{Result, error};
use std::cell::Cell;
use std::ffi::CString;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::time::Duration;

/// With 0, freed memory goes straight back to the driver. Other values tune only LLVM's own pool.
const POOL_VARIABLE: &str = "LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD";

/// A thread waits this long for another to load CPU images, and then loads them itself. It may be
/// running a library's constructor, and so hold the system loader's lock for which the other waits.
const CPU_PATIENCE: Duration = Duration::from_secs(1);

thread_local! {
    /// A CPU image's constructors run on the thread that loads it, and may call this library.
    static IS_LOADING: Cell<bool> = const { Cell::new(false) };
    /// Whether [`THREADS`] counts this one.
    static IS_COUNTED: Cell<bool> = const { Cell::new(false) };
}

/// How many threads have ever used a device.
static THREADS: AtomicUsize = AtomicUsize::new(0);

pub struct Device {
    pub data: DataEnvironment,
    /// What `omp_get_uid_from_device` gives.
    pub uid: CString,
    /// The process that first used it. A forked child must not touch its locks.
    user: OnceLock<Process>,
    /// The latest [`library::generation`] of which every library is loaded.
    generation: AtomicU64,
    /// Lets one thread at a time load and unload.
    loading: SetupLock<()>,
    /// Whoever holds this calls neither a driver nor the system's loader.
    code: RwLock<LoadedCode>,
}

impl Device {
    /// OpenMP's device `number`. It does not start `engine`.
    pub fn new(engine: &offload_engine::Device, number: usize, uid: &str) -> Self {
        Self {
            data: DataEnvironment::new(engine.clone(), number),
            uid: CString::new(uid).unwrap_or_default(),
            user: OnceLock::new(),
            generation: AtomicU64::new(u64::MAX),
            loading: SetupLock::outermost(()),
            code: RwLock::default(),
        }
    }

    fn read(&self) -> RwLockReadGuard<'_, LoadedCode> {
        self.code.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, LoadedCode> {
        self.code.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether this process was forked from one that had used it.
    pub fn is_inherited(&self) -> bool {
        self.user.get().is_some_and(|user| !user.is_current())
    }

    fn is_used_here(&self) -> bool {
        self.user.get().is_some_and(|user| user.is_current())
    }

    /// Makes sure that the libraries of `generation` are loaded, and no others. There are `devices` in all.
    #[inline]
    pub fn prepare(&'static self, generation: u64, devices: usize) -> Result<()> {
        let is_current = self.generation.load(Ordering::Acquire) == generation;
        match is_current && IS_COUNTED.get() && self.is_used_here() {
            true => Ok(()),
            false => self.catch_up(devices),
        }
    }

    #[cold]
    fn catch_up(&'static self, devices: usize) -> Result<()> {
        if !IS_COUNTED.replace(true) {
            THREADS.fetch_add(1, Ordering::SeqCst);
        }
        let patience = match self.data.engine().backend() {
            Backend::Host => CPU_PATIENCE,
            _ => Duration::MAX,
        };
        self.while_loading(patience, |_is_alone| {
            let engine = self.data.engine();
            self.user
                .get_or_init(Process::current)
                .check(engine.label())?;
            if std::env::var(POOL_VARIABLE).is_ok_and(|text| text.trim() == "0") {
                engine.set_pool_limit(MemoryKind::Device, 0)?;
            }
            let generation = library::generation();
            self.change_code(|_| {})?;
            for library in library::registered()? {
                let (name, number) = (&library.name, self.data.number());
                let doing = format_args!("loading the code of {name} on device {number}");
                (self.load(&library, devices)).map_err(|error| error.context(doing))?;
            }
            self.generation.store(generation, Ordering::Release);
            Ok(())
        })
    }

    /// Runs `work`, and tells it whether the lock for loading was free within `patience`. It does
    /// nothing for a call from an image's constructor or destructor.
    fn while_loading(
        &self,
        patience: Duration,
        work: impl FnOnce(bool) -> Result<()>,
    ) -> Result<()> {
        if IS_LOADING.get() {
            return Ok(());
        }
        let lock = (self.loading).lock_within(self.data.engine().label(), patience)?;
        IS_LOADING.set(true);
        let worked = work(lock.is_some());
        IS_LOADING.set(false);
        worked
    }

    fn load(&'static self, library: &Arc<Library>, devices: usize) -> Result<()> {
        let is_it = |loaded: &Loaded| Arc::ptr_eq(&loaded.library, library);
        if self.read().libraries.iter().any(is_it) {
            return Ok(());
        }
        let Some(parts) = library.parts_for(self.data.engine()) else {
            return Ok(());
        };
        // SAFETY: the program has registered the image in order to run it.
        let loaded = unsafe { Loaded::new(library, parts, &self.data, devices) }?;
        exit::run_first(|| self.begin_exit());
        if library.needs_unified_memory() && loaded.program.is_ok() {
            self.data.set_unified();
            (loaded.globals.iter())
                .try_for_each(|global| global.point_to_host(library, &self.data))?;
        }
        // If another thread has been faster, our copy is dropped once the lock is open again.
        let mut loaded = Some(loaded);
        self.change_code(|code| {
            if !code.libraries.iter().any(is_it) {
                code.libraries.extend(loaded.take());
            }
        })
    }

    /// Makes `change`, brings the mapped globals up to date, and unloads the libraries that are closed.
    fn change_code(&self, change: impl FnOnce(&mut LoadedCode)) -> Result<()> {
        let mut code = self.write();
        change(&mut code);
        let closed = code.take_closed(&self.data);
        let mapped = code.map_globals(&self.data);
        drop(code);
        for loaded in closed {
            // Its variables would keep the program loaded.
            drop(loaded.globals);
            if let Ok(program) = loaded.program {
                self.warn_if_failed(&loaded.library, program.unload());
            }
        }
        mapped
    }

    fn warn_if_failed(&self, library: &Library, unloaded: Result<()>) {
        if let Err(error) = unloaded {
            let (name, number) = (&library.name, self.data.number());
            report::warn(format_args!(
                "unloading the code of {name} from device {number}: {error}"
            ));
        }
    }

    /// Unloads the libraries that have been unregistered, or else leaves that to the next use.
    ///
    /// The caller holds the system loader's lock. Another thread may be waiting for that while it
    /// holds a lock of the engine's or a driver's, so this acts only if no other has used a device.
    pub fn unload_closed(&self) -> Result<()> {
        if !self.is_used_here() {
            return Ok(());
        }
        self.while_loading(Duration::ZERO, |is_alone| {
            match is_alone && THREADS.load(Ordering::SeqCst) == usize::from(IS_COUNTED.get()) {
                true => self.change_code(|_| {}),
                false => Ok(()),
            }
        })
    }

    /// Finishes every library now, unless the driver is sure to work until each one is unregistered.
    fn begin_exit(&self) {
        let can_wait =
            self.data.engine().backend() == Backend::Cuda && exit::has_deferred_handlers();
        self.finish(|library| !can_wait || !library.is_registered());
    }

    /// Runs the destructors of the libraries that are `meant`, and saves their profiles. Their code and
    /// variables stay, since later exit handlers and other threads may go on using them.
    pub fn finish(&self, is_meant: impl Fn(&Library) -> bool) {
        if !self.is_used_here() {
            return;
        }
        let code = self.read();
        let meant = code
            .libraries
            .iter()
            .rev()
            .filter(|it| is_meant(&it.library));
        let meant = Vec::from_iter(
            meant.filter_map(|it| Some((it.library.clone(), it.program.clone().ok()?))),
        );
        drop(code);
        for (library, program) in meant {
            self.warn_if_failed(&library, program.finish());
        }
    }

    /// The region that the host names by `key`.
    #[inline]
    pub fn region(&self, key: usize) -> Result<Arc<Region>> {
        let known = self.read().regions.get(&key).cloned();
        known.map_or_else(|| self.look_up(key), Ok)
    }

    #[cold]
    fn look_up(&self, key: usize) -> Result<Arc<Region>> {
        let number = self.data.number();
        let failure = |error: plugin_core::Error| {
            error.context(format_args!(
                "a target region cannot run on device {number}"
            ))
        };
        let mut places = Vec::from_iter(
            self.read()
                .libraries
                .iter()
                .filter_map(|it| it.place_of(key)),
        );
        places.sort_by_key(Result::is_err);
        let place = places.into_iter().next().unwrap_or_else(|| {
            Err(error!(
                NotFound,
                "no registered library has a region with the key {key:#x}; link the program with the offloading flags that it was compiled with"
            ))
        });
        let region = place.and_then(|(program, symbol)| loaded::look_up(program, symbol));
        let region = Arc::new(region.map_err(failure)?);
        Ok(Arc::clone(
            self.write()
                .regions
                .entry(key)
                .or_insert_with(|| Arc::clone(&region)),
        ))
    }
}
