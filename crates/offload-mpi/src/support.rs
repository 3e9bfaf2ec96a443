//! Asking the MPI library whether it takes device pointers.
//!
//! The questions are extensions that each library has only some of, so they are looked up by name.

use libloading::os::unix::Library;
use offload::{Backend, Device};
use std::ffi::c_int;
use std::sync::LazyLock;

/// A back end, Open MPI's function that asks about it, and its number for `MPIX_GPU_query_support`.
const QUESTIONS: [(Backend, Option<&str>, c_int); 3] = [
    (Backend::Cuda, Some("MPIX_Query_cuda_support"), 0),
    (Backend::LevelZero, None, 1),
    (Backend::Amdgpu, Some("MPIX_Query_rocm_support"), 2),
];

/// Whether the MPI library says that it takes the addresses of `device`'s memory. If not, that memory
/// passes through pinned memory. It is `true` for the CPU, and for a GPU only while MPI is running.
pub fn takes_device_pointers(device: &Device) -> bool {
    static SUPPORTED: LazyLock<Vec<Backend>> = LazyLock::new(|| {
        let answered_yes = QUESTIONS
            .into_iter()
            .filter(|&(_, function, number)| function.is_some_and(open_mpi) || mpich(number));
        answered_yes.map(|(backend, ..)| backend).collect()
    });
    let backend = device.backend();
    backend == Backend::Host
        || mpi::is_initialized() && !mpi::is_finalized() && SUPPORTED.contains(&backend)
}

fn open_mpi(function: &str) -> bool {
    type Query = unsafe extern "C" fn() -> c_int;
    // SAFETY: each of these functions has this type, and MPI is running.
    unsafe { Library::this().get::<Query>(function) }.is_ok_and(|query| unsafe { query() } == 1)
}

fn mpich(number: c_int) -> bool {
    type Query = unsafe extern "C" fn(c_int, &mut c_int) -> c_int;
    let mut is_supported = 0;
    // SAFETY: the function has this type, and MPI is running.
    unsafe {
        if let Ok(query) = Library::this().get::<Query>("MPIX_GPU_query_support") {
            query(number, &mut is_supported);
        }
    }
    is_supported != 0
}
