//! Telling the kernels that need a service of HIP's from those that only declare one.
//!
//! A compiler that has followed all of a kernel's calls declares just the buffers that it uses.
//! One that has not (at `-O0`, or past an indirect call) declares them all. Only then do we look
//! for the service's own code in the image.

use offload_image::KernelInfo;
use offload_image::elf::Symbols;

/// The names of the device library's services, which survive unless they were inlined.
const SERVICE_FUNCTIONS: [&str; 4] = [
    "__ockl_hostcall",
    "__ockl_printf",
    "__ockl_fprintf",
    "__ockl_dm_",
];
/// `s_sendmsg sendmsg(MSG_INTERRUPT)` up to gfx10, and from gfx11. Every hostcall, which the heap
/// also grows by, wakes the host with it.
const WAKE_THE_HOST: [u32; 2] = [0xbf90_0001, 0xbfb6_0001];
/// `s_mov_b32 m0, ttmp2` on gfx11. On gfx1100 to gfx1103 the trap instruction may do nothing, so LLVM
/// follows it with an interrupt of the host, and then with this. No other code of a kernel reads `ttmp2`.
const END_OF_TRAP: u32 = 0xbefd_006e;

/// Whether a function's `code` interrupts the host more often than its traps account for.
fn wakes_the_host(code: &[u8]) -> bool {
    let count = |wanted: &[u32]| {
        let words = code.as_chunks::<4>().0.iter();
        words
            .filter(|word| wanted.contains(&u32::from_le_bytes(**word)))
            .count()
    };
    count(&WAKE_THE_HOST) > count(&[END_OF_TRAP])
}

/// Whether any function of `image` calls the host.
pub fn has_hostcall_code(image: &[u8]) -> bool {
    Symbols::read(image).is_ok_and(|symbols| {
        symbols
            .iter()
            .filter(|symbol| symbol.is_function)
            .any(|function| {
                SERVICE_FUNCTIONS
                    .iter()
                    .any(|name| function.name.starts_with(name))
                    || function.bytes.is_some_and(wakes_the_host)
            })
    })
}

/// The hidden parameter through which a kernel calls the host.
pub const HOSTCALL_BUFFER: &str = "hidden_hostcall_buffer";

/// Whether `kernel` has a hidden parameter of this `kind`.
pub fn declares(kernel: &KernelInfo, kind: &str) -> bool {
    (kernel.hidden_params.iter()).any(|hidden| hidden.kind == kind)
}

/// Whether `kernel` may follow the pointer in its hidden parameter of this `kind`.
pub fn uses(kernel: &KernelInfo, kind: &str, image_has_hostcall_code: impl Fn() -> bool) -> bool {
    // A kernel whose calls the compiler did not follow declares every service, even the rare one
    // for several grids. That one therefore tells us when to look at the code instead.
    declares(kernel, kind)
        && (!declares(kernel, "hidden_multigrid_sync_arg") || image_has_hostcall_code())
}
