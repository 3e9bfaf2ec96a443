//! Modules, functions and launches.

use crate::control::{misuse, setting};
use crate::devices::{self, *};
use crate::launch_attributes::{Attributes, Config};
use crate::objects::{self, Handle};
use crate::ptx::{self, Grid, Kernel, Program};
use crate::status::*;
use crate::streams::{self, Work};
use std::ffi::{CStr, c_char};
use std::slice;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

const ERROR_LOG_BUFFER: u32 = 5;
const ERROR_LOG_BYTES: u32 = 6;
const MAX_DYNAMIC_SHARED_BYTES: u32 = 8;
const REQUIRED_CLUSTER_WIDTH: u32 = 11;
const REQUIRED_CLUSTER_HEIGHT: u32 = 12;
const REQUIRED_CLUSTER_DEPTH: u32 = 13;
const NON_PORTABLE_CLUSTER_SIZE_ALLOWED: u32 = 14;

static ITEMS_WITH_RESOURCES: LazyLock<usize> =
    LazyLock::new(|| setting("ITEMS_WITH_RESOURCES", usize::MAX));

struct Function {
    kernel: Arc<Kernel>,
    dynamic_limit: AtomicU32,
    allows_large_clusters: AtomicBool,
}

/// `CUDA_KERNEL_NODE_PARAMS_v1`, which is also what `cuLaunchKernel` takes.
#[repr(C)]
pub struct Launch {
    pub function: Handle,
    groups: [u32; 3],
    size: [u32; 3],
    shared_bytes: u32,
    params: *const *const u8,
    extra: *const usize,
}

impl Launch {
    /// # Safety
    /// The lists are as `cuLaunchKernel` describes them.
    unsafe fn arguments(&self, kernel: &Kernel) -> Result<Vec<u8>> {
        let expected = kernel.params.last().map_or(0, |param| param.end);
        let mut block: Vec<u8> = Vec::new();
        require!(
            self.params.is_null() || self.extra.is_null(),
            INVALID_VALUE,
            "there are two lists"
        );
        // SAFETY: as the caller promises.
        unsafe {
            if !self.params.is_null() {
                for (index, param) in kernel.params.iter().enumerate() {
                    block.resize(param.start, 0);
                    block.extend(slice::from_raw_parts(*self.params.add(index), param.len()));
                }
            } else if !self.extra.is_null() {
                let [1, start, 2, bytes, 0] = *self.extra.cast::<[usize; 5]>() else {
                    return Err(misuse(
                        INVALID_VALUE,
                        "`extra` is not a buffer and its size".into(),
                    ));
                };
                block.extend(slice::from_raw_parts(
                    start as *const u8,
                    *(bytes as *const usize),
                ));
            }
        }
        require!(
            block.len() == expected,
            INVALID_VALUE,
            "{} takes {expected} bytes, not {}",
            kernel.name,
            block.len()
        );
        Ok(block)
    }

    /// Checks the launch and copies its arguments.
    ///
    /// # Safety
    /// The lists are as `cuLaunchKernel` describes them.
    pub unsafe fn check(&self) -> Result<CheckedLaunch> {
        let Self {
            function: handle,
            groups,
            size,
            shared_bytes,
            ..
        } = *self;
        let function = objects::get::<Function>(handle)?;
        let within = |extent: [u32; 3], most: [u32; 3]| {
            (0..3).all(|axis| (1..=most[axis]).contains(&extent[axis]))
        };
        let fits = within(groups, MOST_GROUPS)
            && within(size, MOST_ITEMS)
            && size.iter().product::<u32>() <= function.kernel.most_items;
        require!(
            fits,
            INVALID_VALUE,
            "{groups:?} groups of {size:?} are beyond a limit"
        );
        let limit = function.dynamic_limit.load(Relaxed);
        require!(
            shared_bytes <= limit,
            INVALID_VALUE,
            "{shared_bytes} shared bytes, but the function opted into {limit}"
        );
        if size.iter().product::<u32>() as usize > *ITEMS_WITH_RESOURCES {
            return Err(LAUNCH_OUT_OF_RESOURCES);
        }
        // SAFETY: as the caller promises.
        let arguments = unsafe { self.arguments(&function.kernel) }?;
        let grid = Grid {
            device: devices::current()?,
            groups,
            size,
            shared_bytes,
            arguments,
        };
        Ok(CheckedLaunch {
            function: handle,
            grid: Arc::new(grid),
            attributes: Attributes::default(),
            has_block: !self.extra.is_null(),
        })
    }
}

/// A launch with a copy of its arguments, whose attributes can still be set.
#[derive(Clone)]
pub struct CheckedLaunch {
    pub function: Handle,
    grid: Arc<Grid>,
    pub attributes: Attributes,
    /// Its arguments came as one block. NVIDIA's driver refuses that for a cooperative launch in a graph.
    has_block: bool,
}

impl CheckedLaunch {
    pub fn work(&self) -> Result<Work> {
        let (handle, grid, attributes) = (self.function, Arc::clone(&self.grid), self.attributes);
        require!(
            !(self.has_block && attributes.is_cooperative),
            INVALID_VALUE,
            "a cooperative launch has a block of arguments"
        );
        let kernel = Arc::clone(&objects::get::<Function>(handle)?.kernel);
        let at_once = groups_at_once(handle, grid.size, grid.shared_bytes, attributes)?;
        attributes.check(grid.groups, kernel.cluster_width, at_once)?;
        Ok(Arc::new(move || {
            require!(
                objects::is_live(handle),
                ILLEGAL_ADDRESS,
                "a module was unloaded while in use"
            );
            ptx::run(&kernel, &grid, attributes.is_cooperative)
        }))
    }
}

/// How many such groups the GPU holds at once, in whole clusters.
fn groups_at_once(
    function: Handle,
    size: [u32; 3],
    shared_bytes: u32,
    attributes: Attributes,
) -> Result<u32> {
    let most = match objects::get::<Function>(function)?
        .allows_large_clusters
        .load(Relaxed)
    {
        true => 16,
        false => 8,
    };
    let cluster = attributes.cluster_groups();
    if cluster > most {
        return Err(INVALID_CLUSTER_SIZE);
    }
    let groups = UNITS * resident_groups(function, size.iter().product(), shared_bytes as usize)?;
    Ok(groups / cluster * cluster)
}

/// # Safety
/// A NUL ends `image`, or is in it.
unsafe fn load(image: *const c_char, log: &mut String) -> Result<Handle> {
    let device = devices::current()?;
    // SAFETY: as the caller promises.
    let text = unsafe { CStr::from_ptr(image) }.to_string_lossy();
    if text.starts_with("\x7fELF") {
        return Err(NO_BINARY_FOR_GPU);
    }
    if !text.is_ascii() {
        *log = "Unexpected non-ASCII character encountered".into();
        return Err(INVALID_PTX);
    }
    let program = ptx::parse(&text).map_err(|complaint| {
        *log = complaint;
        match log.starts_with(ptx::NO_ROOM) {
            true => OUT_OF_MEMORY,
            false => INVALID_PTX,
        }
    })?;
    Ok(objects::add(device, None, program))
}

fn resident_groups(function: Handle, items: u32, shared_bytes: usize) -> Result<u32> {
    let function = objects::get::<Function>(function)?;
    if items > function.kernel.most_items
        || shared_bytes > function.dynamic_limit.load(Relaxed) as usize
    {
        return Ok(0);
    }
    let shared_bytes = function.kernel.shared_bytes + shared_bytes as u32;
    Ok((UNIT_ITEMS / items.next_multiple_of(32))
        .min(MOST_SHARED_BYTES / shared_bytes.max(1))
        .min(32))
}

export! {
    fn cuModuleLoadData(module: &mut Handle, image: *const c_char) {
        // SAFETY: an image is text with a NUL, or an ELF file, whose header has one.
        *module = unsafe { load(image, &mut String::new()) }?;
    }

    fn cuModuleLoadDataEx(module: &mut Handle, image: *const c_char, count: u32, options: *const u32, values: *const usize) {
        let mut log = String::new();
        // SAFETY: the image is as above, both lists have `count` entries, and the log is as long as they say.
        unsafe {
            let loaded = load(image, &mut log);
            let value = |option| (0..count as usize).find(|&at| *options.add(at) == option).map(|at| *values.add(at));
            if let (Some(buffer), Some(bytes @ 1..)) = (value(ERROR_LOG_BUFFER), value(ERROR_LOG_BYTES)) {
                let text: Vec<u8> = log.bytes().take(bytes - 1).chain([0]).collect();
                (buffer as *mut u8).copy_from(text.as_ptr(), text.len());
            }
            *module = loaded?;
        }
    }

    fn cuModuleUnload(module: Handle) {
        objects::remove::<Program>(module)?;
        streams::drain_to_free(devices::current()?);
    }

    fn cuModuleGetFunction(function: &mut Handle, module: Handle, name: *const c_char) {
        // SAFETY: the name is a C string.
        let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
        let program = objects::get::<Program>(module)?;
        let kernel = Arc::clone(program.kernels.iter().find(|kernel| kernel.name == name).ok_or(NOT_FOUND)?);
        let dynamic_limit = DEFAULT_SHARED_BYTES.saturating_sub(kernel.shared_bytes).into();
        *function = objects::add(devices::current()?, Some(module), Function { kernel, dynamic_limit, allows_large_clusters: false.into() });
    }

    fn cuModuleGetGlobal_v2(address: &mut usize, bytes: &mut usize, module: Handle, name: *const c_char) {
        // SAFETY: the name is a C string.
        let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
        (*address, *bytes) = *objects::get::<Program>(module)?.variables.get(&*name).ok_or(NOT_FOUND)?;
    }

    fn cuFuncGetAttribute(value: &mut u32, which: u32, function: Handle) {
        let function = objects::get::<Function>(function)?;
        *value = match which {
            0 => function.kernel.most_items,
            1 => function.kernel.shared_bytes,
            REQUIRED_CLUSTER_WIDTH => function.kernel.cluster_width,
            REQUIRED_CLUSTER_HEIGHT | REQUIRED_CLUSTER_DEPTH => function.kernel.cluster_width.min(1),
            MAX_DYNAMIC_SHARED_BYTES => function.dynamic_limit.load(Relaxed),
            _ => return Err(misuse(INVALID_VALUE, format!("the stand-in lacks attribute {which}"))),
        };
    }

    fn cuFuncSetAttribute(function: Handle, which: u32, value: u32) {
        let function = objects::get::<Function>(function)?;
        if which == NON_PORTABLE_CLUSTER_SIZE_ALLOWED {
            function.allows_large_clusters.store(value != 0, Relaxed);
            return Ok(());
        }
        let fits = value <= MOST_SHARED_BYTES - function.kernel.shared_bytes;
        require!(which == MAX_DYNAMIC_SHARED_BYTES && fits, INVALID_VALUE, "attribute {which} cannot be {value}");
        function.dynamic_limit.store(value, Relaxed);
    }

    fn cuOccupancyMaxActiveBlocksPerMultiprocessor(groups: &mut u32, function: Handle, items: u32, shared_bytes: usize) {
        require!(items > 0, INVALID_VALUE, "the group is empty");
        *groups = resident_groups(function, items, shared_bytes)?;
    }

    fn cuOccupancyMaxPotentialBlockSize(
        groups: &mut u32, items: &mut u32, function: Handle, shared_for_size: usize, shared_bytes: usize, limit: u32,
    ) {
        require!(shared_for_size == 0 && limit == 0, INVALID_VALUE, "the stand-in takes no callback or limit");
        let most = objects::get::<Function>(function)?.kernel.most_items;
        *groups = UNITS * resident_groups(function, most, shared_bytes)?;
        *items = if *groups > 0 { most } else { 0 };
    }

    fn cuLaunchKernel(
        function: Handle, groups_x: u32, groups_y: u32, groups_z: u32, x: u32, y: u32, z: u32,
        shared_bytes: u32, stream: Handle, params: *const *const u8, extra: *const usize,
    ) {
        let (groups, size) = ([groups_x, groups_y, groups_z], [x, y, z]);
        let launch = Launch { function, groups, size, shared_bytes, params, extra };
        // SAFETY: the lists are the caller's.
        streams::get(stream)?.add(unsafe { launch.check() }?.work()?);
    }

    fn cuLaunchKernelEx(config: &Config, function: Handle, params: *const *const u8, extra: *const usize) {
        let Config { groups, size, shared_bytes, stream, .. } = *config;
        // SAFETY: the lists are the caller's.
        let launch = unsafe {
            let launch = Launch { function, groups, size, shared_bytes, params, extra }.check()?;
            CheckedLaunch { attributes: config.attributes()?, ..launch }
        };
        streams::get(stream)?.add(launch.work()?);
    }

    fn cuOccupancyMaxActiveClusters(clusters: &mut u32, function: Handle, config: &Config) {
        // SAFETY: the list is the caller's.
        let attributes = unsafe { config.attributes() }?;
        *clusters = groups_at_once(function, config.size, config.shared_bytes, attributes)? / attributes.cluster_groups();
    }
}
