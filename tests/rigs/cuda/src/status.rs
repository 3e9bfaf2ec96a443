use std::ffi::c_char;

pub type Status = u32;
pub type Result<T = ()> = std::result::Result<T, Status>;

macro_rules! statuses {
    ($($name:ident = $value:literal, $text:literal;)*) => {
        $(#[allow(dead_code)] pub const $name: Status = $value;)*
        const WORDS: &[(Status, [&str; 2])] =
            &[$(($value, [concat!("CUDA_ERROR_", stringify!($name), "\0"), concat!($text, "\0")])),*];
    };
}

statuses! {
    INVALID_VALUE = 1, "invalid argument";
    OUT_OF_MEMORY = 2, "out of memory";
    NOT_INITIALIZED = 3, "initialization error";
    DEINITIALIZED = 4, "driver shutting down";
    NO_DEVICE = 100, "no device";
    INVALID_DEVICE = 101, "invalid device ordinal";
    INVALID_CONTEXT = 201, "invalid device context";
    NO_BINARY_FOR_GPU = 209, "the stand-in runs PTX only";
    INVALID_PTX = 218, "the PTX did not compile";
    INVALID_HANDLE = 400, "invalid handle";
    NOT_FOUND = 500, "no such symbol";
    NOT_READY = 600, "not ready";
    ILLEGAL_ADDRESS = 700, "illegal memory access";
    LAUNCH_OUT_OF_RESOURCES = 701, "too many resources requested for launch";
    ALREADY_REGISTERED = 712, "the range is registered already";
    MISALIGNED_ADDRESS = 716, "misaligned address";
    LAUNCH_FAILED = 719, "launch failure";
    COOPERATIVE_LAUNCH_TOO_LARGE = 720, "too many blocks in cooperative launch";
    NOT_PERMITTED = 800, "not permitted";
    NOT_SUPPORTED = 801, "not supported";
    SYSTEM_DRIVER_MISMATCH = 803, "driver mismatch";
    STREAM_CAPTURE_UNSUPPORTED = 900, "not permitted while capturing";
    STREAM_CAPTURE_INVALIDATED = 901, "an earlier call broke the capture";
    INVALID_CLUSTER_SIZE = 912, "the grid is no whole number of clusters";
    UNKNOWN = 999, "unknown error";
}

pub fn is_sticky(status: Status) -> bool {
    matches!(status, ILLEGAL_ADDRESS | MISALIGNED_ADDRESS | LAUNCH_FAILED)
}

fn describe(status: Status, part: usize, out: &mut *const c_char) -> Status {
    let words = WORDS.iter().find(|(known, _)| *known == status);
    *out = words.map_or(std::ptr::null(), |(_, words)| words[part].as_ptr().cast());
    words.map_or(INVALID_VALUE, |_| 0)
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorName(status: Status, out: &mut *const c_char) -> Status {
    describe(status, 0, out)
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorString(status: Status, out: &mut *const c_char) -> Status {
    describe(status, 1, out)
}
