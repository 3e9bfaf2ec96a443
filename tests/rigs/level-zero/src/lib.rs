//! A Level Zero driver that runs SPIR-V on Intel's CPU OpenCL runtime, under Intel's real loader
//! and validation layer.
//!
//! The library also stands in front of that loader, as `libze_loader.so.1` (see [`front`]).
//!
//! | Variable | Meaning |
//! |---|---|
//! | `ZE_RIG_LOADER`, `ZE_RIG_OPENCL` | The real loader and the OpenCL runtime. |
//! | `ZE_RIG_DEVICES` | How many GPUs there are; 2 by default. |
//! | `ZE_RIG_OLD=1` | A driver of API 1.1: lists out of order, no newer function or extension, no concurrent access to shared memory. |
//! | `ZE_RIG_BUILD` | The build of Intel's driver whose [`flaws`] it has: 39395 (release 26.31), or 24595 (22.43) with `ZE_RIG_OLD`. |
//! | `ZE_RIG_SEPARATE_CARDS=1` | Each GPU is a card of its own. By default they are tiles of one card. |
//! | `ZE_RIG_NO_HOST_ATOMICS=1` | As on an A770: no atomics on host memory, and no concurrent access to shared memory. |
//! | `ZE_RIG_XE2=1` | GPUs of the B580's generation, whose driver keeps freed host allocations for reuse. |
//! | `ZE_RIG_INTEGRATED=1` | GPUs that say they are integrated. |
//! | `ZE_RIG_NO_FP64=1` | GPUs without `double`. |
//!
//! Every function that bears a Level Zero name has the safety contract of Intel's specification.

#![allow(non_snake_case, unsafe_op_in_unsafe_fn)]
#![allow(clippy::missing_safety_doc, clippy::too_many_arguments)]

mod boxes;
mod commands;
mod controls;
mod copies;
mod devices;
mod events;
mod flaws;
mod front;
mod kernels;
mod lists;
mod mappings;
mod memory;
mod modules;
mod objects;
mod opencl;
mod tables;

use level_zero_sys::{make_version, ze_result_t};
use std::sync::LazyLock;

type Status<T = ()> = Result<T, ze_result_t>;

struct Settings {
    devices: usize,
    is_old: bool,
    build: u32,
    has_separate_cards: bool,
    has_host_atomics: bool,
    is_xe2: bool,
    is_integrated: bool,
    has_fp64: bool,
}

impl Settings {
    fn api_version(&self) -> u32 {
        make_version(1, if self.is_old { 1 } else { 13 })
    }
}

static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    let number = |name: &str| std::env::var(name).ok()?.parse::<usize>().ok();
    let is_old = number("ZE_RIG_OLD") == Some(1);
    Settings {
        devices: number("ZE_RIG_DEVICES").unwrap_or(2),
        is_old,
        build: number("ZE_RIG_BUILD").unwrap_or(if is_old { 24_595 } else { 39_395 }) as u32,
        has_separate_cards: number("ZE_RIG_SEPARATE_CARDS") == Some(1),
        has_host_atomics: number("ZE_RIG_NO_HOST_ATOMICS") != Some(1),
        is_xe2: number("ZE_RIG_XE2") == Some(1),
        is_integrated: number("ZE_RIG_INTEGRATED") == Some(1),
        has_fp64: number("ZE_RIG_NO_FP64") != Some(1),
    }
});

/// Reports a misuse, in words that fail the run.
fn object(complaint: impl std::fmt::Display) {
    eprintln!("LEVEL ZERO MISUSE: {complaint}");
}

/// Objects to a call and refuses it with `status`, unless `holds`.
fn require(holds: bool, status: ze_result_t, complaint: &str) -> Status {
    if holds {
        return Ok(());
    }
    object(complaint);
    Err(status)
}
