//! Loaded code, which outlives the work that runs it.

mod compiled;
mod grid;
mod image;
mod kernel;
mod limits;
mod names;
mod recent;
mod select;
mod sizing;
mod together;
mod variable;

pub use grid::{Extent, Grid};
pub(crate) use image::LoadedImage;
pub use kernel::Kernel;
pub(crate) use kernel::TargetRegion;
pub(crate) use names::{symbol_called, unknown_name};
pub use select::ChosenImage;
pub(crate) use select::{Selected, read_for_loading, select};
pub use sizing::Loop;
pub(crate) use sizing::Sizing;

use crate::background::wait_briefly;
use crate::device::{Device, Started};
use crate::memory::Memory;
use crate::sync::BriefLock;
use crate::timeline::{Epoch, Point, Points};
use names::NameIndex;
use offload_image::KernelInfo;
use plugin_core::{Result, error};
use std::sync::Arc;

/// The images of one file, loaded on one device. Clones are the same program.
#[derive(Clone)]
pub struct Program(Arc<Inner>);

struct Inner {
    device: Started,
    parts: Vec<Part>,
    /// Whether the application may look a kernel up.
    is_offered: fn(&KernelInfo) -> bool,
    kernels: NameIndex,
    variables: NameIndex,
}

/// What must run on an image after its last work and before it is unloaded, such as its destructors.
pub(crate) type Finish = Box<dyn FnOnce(&Program) -> Result<()> + Send + Sync>;

/// One image of a program.
pub(crate) struct Part {
    pub(crate) image: Arc<LoadedImage>,
    /// What the image expects of the runtime and will not get.
    pub(crate) warning: Option<&'static str>,
    pub(crate) finish: BriefLock<Option<Finish>>,
    /// Memory that its kernels use without naming it, such as their heap.
    pub(crate) _kept: Vec<Memory>,
}

impl Part {
    fn is_unfinished(&self) -> bool {
        self.finish.lock().is_some()
    }

    /// Only the first call does anything.
    fn finish(&self) -> Result<()> {
        let finish = self.finish.lock().take();
        finish.map_or(Ok(()), |finish| finish(&Program::of_image(&self.image)))
    }
}

impl Program {
    /// A program of `parts`, whose kernels are those for which `is_offered` holds.
    pub(crate) fn new(
        device: &Started,
        parts: Vec<Part>,
        is_offered: fn(&KernelInfo) -> bool,
    ) -> Self {
        let metadata = || parts.iter().map(|part| &part.image.source.metadata);
        let kernel_names = metadata().map(|it| {
            it.kernels
                .iter()
                .map(|info| is_offered(info).then_some(&*info.name))
        });
        let variable_names = metadata().map(|it| it.globals.iter().map(|info| Some(&*info.name)));
        Self(Arc::new(Inner {
            device: device.clone(),
            kernels: NameIndex::new(kernel_names),
            variables: NameIndex::new(variable_names),
            is_offered,
            parts,
        }))
    }

    /// A program with every kernel of `image`, and nothing to finish.
    pub(crate) fn of_image(image: &Arc<LoadedImage>) -> Self {
        let part = Part {
            image: Arc::clone(image),
            warning: None,
            finish: BriefLock::default(),
            _kept: Vec::new(),
        };
        Self::new(&image.device, vec![part], |_| true)
    }

    /// The device that it is loaded on.
    #[inline]
    pub fn device(&self) -> &Device {
        self.0.device.device()
    }

    /// Tells it from every other program that is alive.
    pub(crate) fn identity(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub(crate) fn loaded_images(&self) -> impl Iterator<Item = &LoadedImage> {
        self.0.parts.iter().map(|part| &*part.image)
    }

    /// The images that were chosen.
    pub fn images(&self) -> impl Iterator<Item = &ChosenImage> {
        self.loaded_images().map(|image| &image.source.image)
    }

    /// What its images expect and will not get.
    pub fn warnings(&self) -> impl Iterator<Item = &str> {
        self.0.parts.iter().filter_map(|part| part.warning)
    }

    /// The names of its kernels.
    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        let all = self
            .loaded_images()
            .flat_map(|image| &image.source.metadata.kernels);
        all.filter(|info| (self.0.is_offered)(info))
            .map(|info| &*info.name)
    }

    /// The kernel whose symbol or C++ name is `name`.
    pub fn find_kernel(&self, name: &str) -> Result<Kernel> {
        if self.kernel_place(name).is_some() {
            return self.kernel(name);
        }
        self.0.device.driver().check()?;
        let signatures = (self.loaded_images()).filter_map(|it| it.source.signatures.as_ref());
        self.kernel(symbol_called(
            "kernel",
            name,
            self.kernel_names(),
            signatures,
        )?)
    }

    /// The part that has the kernel `symbol`, and its index there.
    fn kernel_place(&self, symbol: &str) -> Option<(usize, usize)> {
        self.0.kernels.find(symbol, |part, index| {
            &self.0.parts[part].image.source.metadata.kernels[index].name
        })
    }

    /// The kernel whose symbol is `name`. Of several, the first image's counts.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let Inner { device, parts, .. } = &*self.0;
        device.driver().check()?;
        let found = self.kernel_place(name);
        let (part, index) =
            found.ok_or_else(|| unknown_name("kernel", name, self.kernel_names()))?;
        if let Some(missing) = &parts[part].image.source.metadata.kernels[index].undefined {
            return Err(error!(
                InvalidImage,
                "kernel `{}` uses `{}`, which its cubin does not define; the cubin was built as \
                 relocatable code, so link it first (nvcc -dlink -cubin), or build it without -rdc",
                name.escape_debug(),
                missing.escape_debug()
            ));
        }
        let image = &parts[part].image;
        let prepared = image.kernel(index)?;
        let shares_word = prepared.needs_whole_grid() && image.source.translated.is_some();
        let place = shares_word.then(|| together::meeting_place(&image.source.metadata));
        let meeting_place = place.flatten().map(|name| self.global(name)).transpose()?;
        Ok(Kernel::new(self, prepared, meeting_place))
    }

    /// Runs its destructors and saves its profile, and leaves it loaded. This is for the end of a
    /// process, so it waits only a second for the device's work, which may never end.
    pub fn finish(&self) -> Result<()> {
        let Inner { device, parts, .. } = &*self.0;
        if !parts.iter().any(Part::is_unfinished) {
            return Ok(());
        }
        let is_idle = device.driver().check().map(|()| {
            let running = device.queues.active.unfinished(Epoch::FIRST);
            let has_ended = || running.iter().all(Point::poll_past);
            wait_briefly(has_ended);
            has_ended()
        });
        if let Ok(true) = is_idle {
            return (parts.iter().rev().map(Part::finish)).fold(Ok(()), Result::and);
        }
        // A later call would only wait and fail again.
        parts.iter().for_each(|part| *part.finish.lock() = None);
        is_idle.and(Err(error!(
            InvalidArgument,
            "kernels are still running, so destructors do not run and no profile is saved; wait for all work first"
        )))
    }

    /// Waits for the work that uses the program, unloads it, and reports what a drop could not.
    /// If a clone, kernel or variable of it is alive, the last of those unloads it instead.
    pub fn unload(self) -> Result<()> {
        let queues = Arc::clone(&self.0.device.queues);
        queues.driver.check()?;
        let launches = queues.uses_of_program(self.identity());
        for point in launches.into_iter().chain(self.0.work_on_variables()) {
            point.timeline.wait(point.number)?;
        }
        // A thread of the engine may be letting go of a kernel just now.
        wait_briefly(|| Arc::strong_count(&self.0) == 1 || !queues.is_releasing());
        Arc::into_inner(self.0).map_or(Ok(()), |mut inner| {
            finish_parts(std::mem::take(&mut inner.parts), LoadedImage::unload)
        })
    }
}

impl Inner {
    fn work_on_variables(&self) -> Points {
        let mut points = Points::new();
        let mut is_exposed = false;
        for variable in self
            .parts
            .iter()
            .flat_map(|part| part.image.known_variables())
        {
            variable.add_unfinished(&mut points);
            is_exposed |= variable.is_exposed();
        }
        if is_exposed {
            points.extend(self.device.queues.active.unfinished(Epoch::FIRST));
        }
        points
    }
}

/// Finishes each of `parts`, the last first, and gives its image to `unload` unless that is still in use.
fn finish_parts(parts: Vec<Part>, unload: impl Fn(LoadedImage) -> Result<()>) -> Result<()> {
    let mut outcome = Ok(());
    for part in parts.into_iter().rev() {
        let finished = part.finish();
        let unloaded = Arc::into_inner(part.image).map_or(Ok(()), &unload);
        outcome = outcome.and(finished).and(unloaded);
    }
    outcome
}

impl Drop for Inner {
    fn drop(&mut self) {
        let Some(cleanup) = self
            .device
            .queues
            .cleanup()
            .filter(|_| !self.parts.is_empty())
        else {
            return std::mem::forget(std::mem::take(&mut self.parts));
        };
        // Queued launches keep the program alive, so only work on its variables can be left.
        let points = self.work_on_variables();
        let parts = std::mem::take(&mut self.parts);
        let has_finish = parts.iter().any(Part::is_unfinished);
        let finish = move || {
            if let Err(error) = finish_parts(parts, |_unloaded_when_dropped| Ok(())) {
                tracing::warn!(%error, "unloading a program failed");
            }
        };
        // A destructor is a kernel, which may have to wait for a busy device.
        if has_finish
            && !self
                .device
                .queues
                .active
                .unfinished(Epoch::FIRST)
                .is_empty()
        {
            cleanup.retire_in_background(points, finish);
        } else {
            cleanup.retire(points, finish);
        }
    }
}
