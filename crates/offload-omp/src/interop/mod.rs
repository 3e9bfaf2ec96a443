//! Interop objects, through which a program gets the driver's own device, context and stream.
//!
//! An `omp_interop_t` is null, or holds one count of an [`Interop`]. The functions here share one
//! contract: their arguments are as a compiler writes them.

mod object;
mod properties;

use crate::abi::{FAILURE, SUCCESS};
use crate::libomp::Dependence;
use crate::source::Location;
use crate::{devices, report, tasks};
use object::{Callback, ForeignRuntime, Interop};
use plugin_core::Result;
use properties::Outcome;
use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::ptr::null;
use std::sync::Arc;

type Handle = *const Interop;

/// One entry of a `prefer_type` modifier. We know none of its attributes.
#[repr(C)]
struct Preference {
    runtime: i32,
    _attributes: [u32; 3],
}

/// The clauses of a construct, apart from its dependences.
#[repr(C)]
struct Clauses {
    _version: u32,
    flags: u32,
    _thread: i32,
}

impl Clauses {
    /// The object is for a `dispatch` construct, and the runtime owns it.
    const IMPLICIT: u32 = 1;
    const NOWAIT: u32 = 2;
}

/// A construct's dependences, as two lists.
#[repr(C)]
struct DependenceLists {
    counts: [i32; 2],
    lists: [*const Dependence; 2],
}

impl DependenceLists {
    /// # Safety
    /// `given` is null, or its lists have its counts.
    unsafe fn read(given: *const Self) -> Vec<Dependence> {
        // SAFETY: the caller's promise.
        unsafe { given.as_ref() }.map_or(Vec::new(), |Self { counts, lists }| {
            // SAFETY: the caller's promise.
            let read = |it: usize| unsafe { tasks::dependences(lists[it], counts[it]) };
            [read(0), read(1)].concat()
        })
    }
}

/// The objects of one thread's `dispatch` constructs, each with whether it has been given out since
/// the last wait. They are never dropped, since a thread may end after the drivers have.
type ImplicitObjects = ManuallyDrop<RefCell<Vec<(Arc<Interop>, bool)>>>;

thread_local! {
    static IMPLICIT: ImplicitObjects =
        const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

/// An object of device `number`, or null if that is the host.
fn make(number: i64, preferred: &[i32], is_implicit: bool) -> Result<Handle> {
    let Some(device) = devices::for_construct(number)? else {
        return Ok(null());
    };
    let runtime = ForeignRuntime::choose(device, preferred)?;
    if !is_implicit {
        return Interop::new(device, runtime).map(Arc::into_raw);
    }
    IMPLICIT.with(|objects| {
        let mut objects = objects.borrow_mut();
        let fits = |it: &Interop| it.number == device.data.number() && it.runtime == runtime;
        let (object, is_given_out) = match objects.iter().position(|(it, _)| fits(it)) {
            Some(index) => &mut objects[index],
            None => objects.push_mut((Interop::new(device, runtime)?, true)),
        };
        *is_given_out = true;
        Ok(Arc::into_raw(Arc::clone(object)))
    })
}

/// Carries out `use` or `destroy`, which differ only in whether `object` is the last count.
fn synchronize(object: Option<Arc<Interop>>, dependences: Vec<Dependence>, nowait: bool) -> i32 {
    report::or_fatal("an interop construct", || match object {
        Some(object) => object.synchronize(dependences, nowait).map(|()| SUCCESS),
        None => {
            tasks::wait_for(dependences);
            Ok(FAILURE)
        }
    })
}

/// Takes over the count of `handle`.
///
/// # Safety
/// `handle` is null or came from [`make`], and is not used again.
unsafe fn take(handle: Handle) -> Option<Arc<Interop>> {
    // SAFETY: the caller's promise.
    (!handle.is_null()).then(|| unsafe { Arc::from_raw(handle) })
}

/// # Safety
/// `handle` is null, or came from [`make`] and has not been taken.
unsafe fn share(handle: Handle) -> Option<Arc<Interop>> {
    // SAFETY: the caller's promise, and the handle keeps its count.
    Option::clone(&ManuallyDrop::new(unsafe { take(handle) }))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __tgt_interop_init(
    _location: Location,
    _thread: i32,
    variable: *mut Handle,
    _kind: i32,
    device: i32,
    count: i32,
    list: *const Dependence,
    _nowait: i32,
) {
    // SAFETY: the module's contract.
    unsafe {
        tasks::wait_for(tasks::dependences(list, count));
        *variable = report::or_fatal("an interop construct", || make(device.into(), &[], false));
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __tgt_interop_use(
    _location: Location,
    _thread: i32,
    variable: *mut Handle,
    _device: i32,
    count: i32,
    list: *const Dependence,
    nowait: i32,
) {
    // SAFETY: the module's contract.
    unsafe {
        synchronize(
            share(*variable),
            tasks::dependences(list, count),
            nowait != 0,
        )
    };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __tgt_interop_destroy(
    _location: Location,
    _thread: i32,
    variable: *mut Handle,
    _device: i32,
    count: i32,
    list: *const Dependence,
    nowait: i32,
) {
    // SAFETY: the module's contract.
    unsafe {
        let object = take(variable.replace(null()));
        synchronize(object, tasks::dependences(list, count), nowait != 0);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __tgt_interop_get(
    _location: Location,
    _kind: i32,
    device: i64,
    count: i32,
    preferences: *const Preference,
    clauses: &Clauses,
    dependences: *const DependenceLists,
) -> Handle {
    // SAFETY: the module's contract.
    let preferred = unsafe {
        tasks::wait_for(DependenceLists::read(dependences));
        Vec::from_iter((0..count).map(|it| (*preferences.add(it as usize)).runtime))
    };
    let is_implicit = clauses.flags & Clauses::IMPLICIT != 0;
    report::or_fatal("an interop construct", || {
        make(device, &preferred, is_implicit)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __tgt_interop_use60(
    _location: Location,
    handle: Handle,
    clauses: &Clauses,
    dependences: *const DependenceLists,
) -> i32 {
    let nowait = clauses.flags & Clauses::NOWAIT != 0;
    // SAFETY: the module's contract.
    unsafe { synchronize(share(handle), DependenceLists::read(dependences), nowait) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __tgt_interop_release(
    _location: Location,
    handle: Handle,
    clauses: &Clauses,
    dependences: *const DependenceLists,
) -> i32 {
    let nowait = clauses.flags & Clauses::NOWAIT != 0;
    // SAFETY: the module's contract.
    unsafe { synchronize(take(handle), DependenceLists::read(dependences), nowait) }
}

/// Waits for the work of this thread's `dispatch` constructs. libomp 22 calls it at every barrier
/// and wait for tasks.
#[unsafe(no_mangle)]
extern "C" fn __tgt_target_sync(_location: Location, _thread: i32, _task: usize, _event: usize) {
    let next = |objects: &ImplicitObjects| {
        (objects.borrow_mut().iter_mut())
            .find_map(|(object, is_given_out)| std::mem::take(is_given_out).then(|| object.clone()))
    };
    while let object @ Some(_) = IMPLICIT.with(next) {
        synchronize(object, Vec::new(), false);
    }
}

/// Has `callback` run once the next `use` or `destroy` has waited for the object's stream.
#[unsafe(no_mangle)]
extern "C" fn ompx_interop_add_completion_callback(
    object: Option<&Interop>,
    callback: Option<Callback>,
    data: usize,
) -> Outcome {
    let (Some(object), Some(callback)) = (object, callback) else {
        return Outcome::Other;
    };
    object.add_callback(callback, data);
    Outcome::Success
}
