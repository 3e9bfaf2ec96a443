//! A stand-in for `amdkfd`, AMD's kernel driver, with two GPUs.
//!
//! They are gfx942 with a direct link between them, or with `AMD_RIG_PROCESSOR=gfx1100` Radeon cards
//! that cannot reach each other's memory.
//!
//! It is preloaded under the real ROCr and HIP, and sleeps until a process opens `/dev/kfd`. The
//! processor's folder in `topology` replaces the driver's files in `/sys`.

mod aql;
mod engine;
mod events;
mod ioctl;
mod memory;
mod packet;
mod preload;
mod sdma;

use rig_amd_isa::Chip;
use std::ffi::c_int;
use std::fmt::Display;
use std::io::Write;
use std::sync::LazyLock;

/// The GPUs' IDs are 1 to this.
const GPUS: usize = 2;
/// A GPU's clock counts in units of this many nanoseconds.
const TICK: u64 = 10;

/// A value, or an `errno`.
type Answer<T = ()> = Result<T, c_int>;

struct Driver {
    memory: memory::Memory,
    events: events::Events,
    engine: engine::Engine,
}

static DRIVER: LazyLock<Driver> = LazyLock::new(|| Driver {
    memory: memory::Memory::new().unwrap_or_else(|error| stop(error)),
    events: events::Events::default(),
    engine: engine::Engine::start(),
});

/// The processor that both GPUs have.
static CHIP: LazyLock<Chip> = LazyLock::new(|| {
    let Some(name) = std::env::var_os("AMD_RIG_PROCESSOR") else {
        return Chip::Gfx942;
    };
    let chip = Chip::ALL.into_iter().find(|chip| name == chip.name());
    chip.unwrap_or_else(|| {
        let names = Chip::ALL.map(Chip::name).join(" or ");
        stop(format_args!(
            "AMD_RIG_PROCESSOR is {name:?}, but must be {names}"
        ))
    })
});

/// Whether the board carries atomic operations from the GPUs to the host. Only gfx1100 can do without.
static HAS_PCIE_ATOMICS: LazyLock<bool> = LazyLock::new(|| {
    *CHIP != Chip::Gfx1100 || std::env::var("AMD_RIG_PCIE_ATOMICS").as_deref() != Ok("0")
});

/// The index of the GPU with this ID.
fn gpu_index(id: u32) -> Answer<usize> {
    (0..GPUS)
        .find(|index| index + 1 == id as usize)
        .ok_or(libc::EINVAL)
}

fn nanoseconds() -> u64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_BOOTTIME, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

fn log(message: impl Display) {
    _ = writeln!(std::io::stderr(), "AMD rig: {message}");
}

/// Ends the process over something that the rig cannot model.
fn stop(message: impl Display) -> ! {
    log(message);
    std::process::abort()
}
