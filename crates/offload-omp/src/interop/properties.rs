//! The routines that read an interop object. libomp has the same names, and passes its calls on.

use super::object::{ForeignRuntime, Interop};
use crate::report;
use plugin_core::backend::NativeDevice;
use std::ffi::{CStr, c_char, c_void};
use std::ptr::null;

/// OpenMP's numbers for vendors.
const AMD: isize = 1;
const NVIDIA: isize = 11;

/// The properties' names, from that with the number -1 downwards.
const NAMES: [&CStr; 9] = [
    c"fr_id",
    c"fr_name",
    c"vendor",
    c"vendor_name",
    c"device_num",
    c"platform",
    c"device",
    c"device_context",
    c"targetsync",
];

/// An `omp_interop_rc_t`.
#[derive(Clone, Copy)]
#[repr(i32)]
pub enum Outcome {
    NoValue = 1,
    Success = 0,
    Empty = -1,
    OutOfRange = -2,
    IsInteger = -3,
    IsPointer = -4,
    IsText = -5,
    Other = -6,
}

/// What each [`Outcome`] means, from that with the number 1 downwards.
const MEANINGS: [&CStr; 8] = [
    c"the property has no value for this device",
    c"success",
    c"the interop object is omp_interop_none",
    c"no property has this number",
    c"the property is an integer; use omp_get_interop_int",
    c"the property is a pointer; use omp_get_interop_ptr",
    c"the property is a string; use omp_get_interop_str",
    c"another error",
];

/// A property's value. The text beside a number or a pointer is its type in C.
#[derive(Clone, Copy)]
enum Value {
    Integer(isize, &'static CStr),
    Pointer(usize, &'static CStr),
    Text(&'static CStr),
}

fn name_of(property: i32) -> Option<&'static CStr> {
    NAMES.get(usize::try_from(!property).ok()?).copied()
}

fn value_of(object: Option<&Interop>, property: i32) -> Result<Value, Outcome> {
    use ForeignRuntime::{Cuda, CudaDriver, Hip, Hsa};
    use Value::{Integer, Pointer, Text};
    let object = object.ok_or(Outcome::Empty)?;
    let name = name_of(property).ok_or(Outcome::OutOfRange)?.to_bytes();
    if name == b"device_num" {
        return Ok(Integer(object.number as isize, c"int"));
    }
    let runtime = object.runtime.ok_or(Outcome::NoValue)?;
    let (runtime_name, device_type, stream_type) = match runtime {
        Cuda => (c"cuda", c"int", c"cudaStream_t"),
        CudaDriver => (c"cuda_driver", c"CUdevice", c"CUstream"),
        Hip => (c"hip", c"hipDevice_t", c"hipStream_t"),
        Hsa => (c"hsa", c"hsa_agent_t *", c"hsa_queue_t *"),
    };
    let (vendor, vendor_name) = match runtime {
        Cuda | CudaDriver => (NVIDIA, c"nvidia"),
        Hip | Hsa => (AMD, c"amd"),
    };
    Ok(match (name, &object.native, &object.stream) {
        (b"fr_id", ..) => Integer(runtime as isize, c"omp_interop_fr_t"),
        (b"fr_name", ..) => Text(runtime_name),
        (b"vendor", ..) => Integer(vendor, c"int"),
        (b"vendor_name", ..) => Text(vendor_name),
        (b"device", Some(NativeDevice::Cuda { device, .. } | NativeDevice::Hip(device)), _) => {
            Integer(*device as isize, device_type)
        }
        (b"device", Some(NativeDevice::Hsa(agent)), _) => {
            Pointer(std::ptr::from_ref(agent).expose_provenance(), device_type)
        }
        (b"device_context", Some(NativeDevice::Cuda { context, .. }), _) => {
            Pointer(*context, c"CUcontext")
        }
        (b"targetsync", _, Some((stream, _))) => Pointer(*stream, stream_type),
        (b"targetsync", _, None) => {
            report::warn_once(
                "an interop object has no `targetsync` under AMD's HSA driver; set OFFLOAD_AMDGPU_DRIVER=hip to get a HIP stream".into(),
            );
            return Err(Outcome::NoValue);
        }
        _ => return Err(Outcome::NoValue),
    })
}

/// The value of a property as one word, or 0 unless its type is the one that `is_wanted` agrees to.
///
/// # Safety
/// `outcome` is null or may be written.
unsafe fn read(
    object: Option<&Interop>,
    property: i32,
    outcome: *mut Outcome,
    is_wanted: fn(Outcome) -> bool,
) -> usize {
    let found = value_of(object, property).and_then(|value| {
        let (word, kind) = match value {
            Value::Integer(number, _) => (number as usize, Outcome::IsInteger),
            Value::Pointer(address, _) => (address, Outcome::IsPointer),
            Value::Text(text) => (text.as_ptr().expose_provenance(), Outcome::IsText),
        };
        is_wanted(kind).then_some(word).ok_or(kind)
    });
    if !outcome.is_null() {
        // SAFETY: the caller's promise.
        unsafe { outcome.write(found.err().unwrap_or(Outcome::Success)) };
    }
    found.unwrap_or(0)
}

macro_rules! readers {
    ($($name:ident: $kind:ident -> $result:ty;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(object: Option<&Interop>, property: i32, outcome: *mut Outcome) -> $result {
            // SAFETY: OpenMP asks the same of the caller.
            (unsafe { read(object, property, outcome, |kind| matches!(kind, Outcome::$kind)) }) as $result
        }
    )*};
}

readers! {
    omp_get_interop_int: IsInteger -> isize;
    omp_get_interop_ptr: IsPointer -> *mut c_void;
    omp_get_interop_str: IsText -> *const c_char;
}

/// The number of properties beyond OpenMP's own.
#[unsafe(no_mangle)]
extern "C" fn omp_get_num_interop_properties(_object: Option<&Interop>) -> i32 {
    0
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_interop_name(_object: Option<&Interop>, property: i32) -> *const c_char {
    name_of(property).map_or(null(), CStr::as_ptr)
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_interop_type_desc(object: Option<&Interop>, property: i32) -> *const c_char {
    match value_of(object, property) {
        Ok(Value::Integer(_, in_c) | Value::Pointer(_, in_c)) => in_c.as_ptr(),
        Ok(Value::Text(_)) => c"const char *".as_ptr(),
        Err(_) => null(),
    }
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_interop_rc_desc(_object: Option<&Interop>, outcome: i32) -> *const c_char {
    let index = usize::try_from(Outcome::NoValue as i64 - i64::from(outcome));
    (index.ok().and_then(|index| MEANINGS.get(index))).map_or(null(), |text| text.as_ptr())
}

/// The name under which libomp looks for `omp_get_interop_rc_desc`.
#[unsafe(no_mangle)]
extern "C" fn omp_get_interop_rec_desc(object: Option<&Interop>, outcome: i32) -> *const c_char {
    omp_get_interop_rc_desc(object, outcome)
}
