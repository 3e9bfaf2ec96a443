//! The selector `rank`, in processes that have a launcher's variables.

use crate::stand_in::{configure, count};
use anyhow::Result;
use offload::{Backend, Device, DeviceInfo, ErrorKind, Grid, Runtime, Unavailable};
use offload_suite_cuda::{Case, assert_error, case, kernels};
use plugin_core::backend::{self, Plugin};
use std::process::Command;

/// The launchers' variables, from the outermost launcher's to the innermost's.
const VARIABLES: [&str; 7] = [
    "SLURM_LOCALID",
    "PALS_LOCAL_RANKID",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "MVP_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "LOCAL_RANK",
];

pub fn cases() -> Vec<Case> {
    vec![
        Case::new("rank_0_starts_only_the_first_gpu", || starts_only("cuda:0"))
            .prepared_by(|process, _| as_rank(process, "0")),
        Case::new("rank_1_starts_only_the_second_gpu", || {
            starts_only("cuda:1")
        })
        .prepared_by(|process, _| as_rank(process, "1")),
        Case::new("a_rank_takes_the_one_gpu_that_it_is_shown", || {
            starts_only("cuda:0")
        })
        .prepared_by(|process, _| {
            as_rank(process, "3")?;
            configure(process, &[("DEVICES", "1")])
        }),
        case!(without_a_gpu_a_rank_takes_the_cpu, |process, _| {
            as_rank(process, "3")?;
            configure(process, &[("DEVICES", "0")])
        }),
        case!(the_nearest_launcher_counts, |process, _| as_rank(
            process, ""
        )),
        case!(ranks_take_turns_on_one_vendor_s_gpus, |process, _| as_rank(
            process, ""
        )),
        case!(a_malformed_rank_is_named, |process, _| as_rank(
            process, "1"
        )),
    ]
}

/// Gives `process` what `OFFLOAD_DEVICE=rank srun` would, whatever has launched the tests.
fn as_rank(process: &mut Command, rank: &str) -> Result<()> {
    for name in VARIABLES {
        process.env_remove(name);
    }
    process.envs([("OFFLOAD_DEVICE", "rank"), ("SLURM_LOCALID", rank)]);
    Ok(())
}

fn set(name: &str, value: &str) {
    // SAFETY: the cases that call this start no device, so their processes have one thread.
    unsafe { std::env::set_var(name, value) };
}

fn starts_only(expected: &str) -> Result<()> {
    let device = Device::open()?;
    assert_eq!(device.to_string(), expected);
    assert_eq!(count("cuDevicePrimaryCtxRetain"), 0);

    let (queue, bump) = (device.queue()?, kernels(&device)?.kernel("bump")?);
    let (mut words, mut pinned) = (queue.filled(4, 1_u32)?, device.alloc_pinned::<u32>(4)?);
    // SAFETY: there are 4 words for the 4 items.
    unsafe { queue.launch(&bump, Grid::new(1, 4), (&mut words,)) }?;
    queue.copy(&mut pinned, &words)?;
    assert_eq!(pinned.as_slice()?, [2; 4]);
    assert_eq!(count("cuDevicePrimaryCtxRetain"), 1);
    Ok(())
}

fn without_a_gpu_a_rank_takes_the_cpu() -> Result<()> {
    assert_eq!(Device::open()?.to_string(), "host:0");
    for (selector, words) in [("cuda:rank", "no cuda device"), ("gpu:rank", "gpu:rank")] {
        let error = Device::select(selector).unwrap_err();
        assert_error(&error, ErrorKind::NotFound, &[words]);
    }
    Ok(())
}

fn the_nearest_launcher_counts() -> Result<()> {
    assert_eq!(Device::open()?.to_string(), "cuda:0");
    // Each launcher gives a rank whose GPU differs from that of the launcher around it.
    for (rank, name) in (1..).zip(VARIABLES) {
        set(name, &format!(" {rank}\n"));
        assert_eq!(Device::open()?.index(), rank % 2, "{name}");
    }
    set("LOCAL_RANK", "");
    assert_eq!(Device::open()?.index(), 0);
    Ok(())
}

/// Another vendor's back end, with one GPU that must never start.
struct Integrated;

impl Plugin for Integrated {
    fn backend(&self) -> Backend {
        Backend::LevelZero
    }

    fn discover(&self) -> Result<Vec<DeviceInfo>, Unavailable> {
        Ok(vec![DeviceInfo::new(
            "integrated",
            "tgllp".parse().unwrap(),
        )])
    }

    fn start(&self, _: usize) -> offload::Result<Box<dyn backend::Device>> {
        panic!("selecting a device started it")
    }
}

fn ranks_take_turns_on_one_vendor_s_gpus() -> Result<()> {
    let runtime = Runtime::builder().plugin(Integrated).build();
    for (selector, expected) in [
        ("Rank", ["cuda:0", "cuda:1", "cuda:0", "cuda:1"]),
        ("nvidia : RANK", ["cuda:0", "cuda:1", "cuda:0", "cuda:1"]),
        ("gpu:rank", ["cuda:0", "cuda:1", "level-zero:0", "cuda:0"]),
        ("intel:rank", ["level-zero:0"; 4]),
        ("cpu:rank", ["host:0"; 4]),
    ] {
        for (rank, expected) in expected.into_iter().enumerate() {
            set("OMPI_COMM_WORLD_LOCAL_RANK", &rank.to_string());
            assert_eq!(runtime.select(selector)?.to_string(), expected);
        }
    }
    Ok(())
}

fn a_malformed_rank_is_named() -> Result<()> {
    for (value, shown) in [("-1", "-1"), ("0,1", "0,1"), ("\x1b[2J", r"\u{1b}[2J")] {
        set("MPI_LOCALRANKID", value);
        let words = ["OFFLOAD_DEVICE", "MPI_LOCALRANKID", shown];
        assert_error(
            &Device::open().unwrap_err(),
            ErrorKind::InvalidArgument,
            &words,
        );
        assert_eq!(Device::select("cuda:1")?.index(), 1);
    }
    let error = Device::select("rank:1").unwrap_err();
    assert_error(&error, ErrorKind::InvalidArgument, &["rank:1", ":rank"]);
    Ok(())
}
