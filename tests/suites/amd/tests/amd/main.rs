//! Tests of the AMD back end under both drivers: `cargo xtask rig hsa cargo test -p offload-suite-amd`,
//! or the same `cargo test` on a machine with a GPU.
//!
//! Each case runs in a process of its own, since some lose the GPU and others replace the driver.

mod availability;
mod batches;
mod boxes;
mod copies;
mod driver_failures;
mod faults;
mod headers;
mod heap;
mod hip;
mod host_memory;
mod kernels;
mod plugin;
mod queues;
mod rdna;
mod scratch;
mod settings;
mod shim;

use libtest_mimic::{Arguments, Failed, Trial};
use offload::{AmdgpuDriver, Backend, Device, Grid, Program, Result, Runtime};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, thread};

/// Names the one case that a child process runs.
const CASE: &str = "OFFLOAD_AMD_CASE";
/// A case that takes this long has hung.
const DEADLINE: Duration = Duration::from_secs(600);
const HSA: &[AmdgpuDriver] = &[AmdgpuDriver::Hsa];
const HIP: &[AmdgpuDriver] = &[AmdgpuDriver::Hip];
const BOTH: &[AmdgpuDriver] = &[AmdgpuDriver::Hsa, AmdgpuDriver::Hip];

#[derive(Clone, Copy)]
enum Needs {
    Gpu,
    TwoGpus,
    /// Only the rig can take the GPU or its driver away.
    Rig,
}

struct Case {
    name: &'static str,
    drivers: &'static [AmdgpuDriver],
    needs: Needs,
    run: fn(AmdgpuDriver) -> Result<()>,
}

macro_rules! cases {
    ($($module:ident::$name:ident: $drivers:ident, $needs:ident;)*) => {
        &[$($crate::Case {
            name: concat!(stringify!($module), "::", stringify!($name)),
            drivers: $crate::$drivers,
            needs: $crate::Needs::$needs,
            run: $crate::$module::$name,
        }),*]
    };
}
use cases;

const CASES: &[Case] = cases! {
    headers::declarations_match_the_headers: HSA, Gpu;
    availability::both_drivers_describe_the_same_gpus: HSA, Gpu;
    availability::a_gpu_has_its_pci_address_and_numa_node: BOTH, Rig;
    availability::the_variable_chooses_the_driver: HSA, Gpu;
    availability::rocm_path_comes_before_the_loader_s_path: BOTH, Rig;
    availability::no_rocm_leaves_the_cpu: BOTH, Rig;
    availability::no_permission_leaves_the_cpu: BOTH, Rig;
    availability::no_kernel_driver_leaves_the_cpu: BOTH, Rig;
    availability::no_visible_gpu_leaves_the_cpu: BOTH, Gpu;
    kernels::every_version_sees_its_grid: BOTH, Gpu;
    kernels::liboffload_agrees_on_v5_and_v6: HSA, Gpu;
    kernels::constructors_and_recursion_get_a_stack: BOTH, Gpu;
    kernels::local_pointers_get_their_own_lds: BOTH, Gpu;
    kernels::hsa_refuses_only_kernels_that_need_a_service: HSA, Gpu;
    kernels::hip_serves_printf_and_malloc: HIP, Gpu;
    kernels::cut_off_images_never_reach_the_driver: BOTH, Gpu;
    queues::launches_from_four_threads_wrap_the_rings: HSA, Gpu;
    queues::a_full_ring_waits: HSA, Gpu;
    queues::held_queues_hold_up_no_other: HSA, Gpu;
    queues::a_long_backlog_keeps_its_order: HSA, Gpu;
    queues::a_busy_ring_is_left_to_its_queue: HSA, Gpu;
    queues::kernels_copies_and_fills_alternate: BOTH, Gpu;
    queues::peers_copy_buffers_and_variables: BOTH, TwoGpus;
    queues::a_waiter_blocks_no_other_use_of_its_event: BOTH, Gpu;
    queues::hip_streams_are_shared: HIP, Gpu;
    queues::a_graph_holds_another_library_s_calls: HIP, Gpu;
    queues::hip_is_asked_to_prefetch: HIP, Gpu;
    batches::a_run_rings_one_doorbell: HSA, Gpu;
    batches::plain_launches_share_doorbells: HSA, Gpu;
    boxes::a_face_is_one_call: BOTH, Gpu;
    boxes::odd_pitches_and_addresses_take_a_few_calls: HSA, Gpu;
    boxes::pitches_beyond_a_packet_s_fields: HSA, Gpu;
    boxes::hip_gets_whole_rows_and_no_more_than_its_grid_holds: HIP, Gpu;
    boxes::without_copy_engines_rows_are_copied: HSA, Gpu;
    boxes::a_copy_that_fails_halfway_leaves_nothing_running: HSA, Gpu;
    boxes::before_gfx9_rows_are_copied: HSA, Gpu;
    copies::large_ones_behind_a_kernel_block_no_caller: HSA, Gpu;
    copies::without_engines_none_blocks_its_caller: HSA, Gpu;
    copies::more_than_a_queue_has_signals_block_no_caller: HSA, Gpu;
    copies::a_fill_sleeps_behind_another_queue_s_copy: HSA, Gpu;
    copies::host_memory_is_filled_by_the_queue_s_own_gpu: HSA, TwoGpus;
    host_memory::managed_memory_has_atomics_on_a_board_without_them: HSA, Rig;
    host_memory::a_board_without_atomics_is_named_once_a_kernel_gets_pinned_memory: BOTH, Rig;
    host_memory::managed_memory_may_exceed_the_gpu_s: HSA, Rig;
    scratch::cached_blocks_make_room: HSA, Rig;
    scratch::blocks_that_rocr_has_cached_make_room: HSA, Rig;
    scratch::a_full_gpu_refuses_the_launch_until_the_stack_is_lowered: HSA, Rig;
    scratch::an_allocation_leaves_a_queued_launch_its_room: HSA, Rig;
    scratch::a_queued_launch_keeps_its_stack: HSA, Gpu;
    settings::a_larger_stack_reaches_a_kernel_that_was_looked_up: HSA, Gpu;
    settings::hip_refuses_a_stack_that_it_would_cut_short: HIP, Rig;
    settings::hip_is_told_of_the_heap: HIP, Gpu;
    faults::a_trap_reaches_every_waiter: HSA, Gpu;
    faults::a_memory_fault_reaches_every_waiter: HSA, Gpu;
    faults::a_trap_spares_an_unrelated_gpu: HSA, TwoGpus;
    faults::a_trap_reaches_a_gpu_that_waits_for_it: HSA, TwoGpus;
    plugin::gpus_share_a_domain_and_know_their_index: BOTH, TwoGpus;
    plugin::a_failure_has_the_drivers_status: BOTH, Gpu;
    plugin::a_gpu_stops_only_after_its_running_callback: BOTH, Gpu;
    plugin::hip_is_not_asked_about_an_event_whose_stream_is_gone: HIP, Gpu;
    plugin::a_copy_behind_a_trap_never_runs: HSA, Gpu;
    driver_failures::each_call_fails_in_turn: BOTH, Gpu;
    driver_failures::a_missing_function_is_named: BOTH, Gpu;
    driver_failures::an_older_rocr_runs_what_it_can: HSA, Gpu;
};

fn runtime(driver: AmdgpuDriver) -> Runtime {
    Runtime::builder().amdgpu_driver(driver).build()
}

fn gpus(driver: AmdgpuDriver) -> Vec<Device> {
    let gpus = runtime(driver).devices_of(Backend::Amdgpu);
    gpus.unwrap_or_else(|reason| panic!("{reason}"))
}

fn gpu(driver: AmdgpuDriver) -> Device {
    gpus(driver).remove(0)
}

fn code_object_name(device: &Device, name: &str) -> String {
    format!("amd/{name}.{}.co", device.target().processor())
}

fn code_object(device: &Device, name: &str) -> Vec<u8> {
    offload_conformance::fixture(&code_object_name(device, name))
}

fn load(device: &Device, name: &str) -> Result<Program> {
    // SAFETY: the fixtures' constructors are sound.
    unsafe { device.load(&code_object(device, name)) }
}

fn one_item() -> Grid {
    Grid::new(1, 1)
}

/// What the kernel `fold` makes of `values`, starting from 0.
fn folded(values: impl IntoIterator<Item = u32>) -> u32 {
    (values.into_iter()).fold(0, |state, value| state.wrapping_mul(31).wrapping_add(value))
}

/// Runs the current case again, in a process whose environment `change` has altered.
/// Returns what that printed, or `None` if this is that process.
fn restart_with(change: impl FnOnce(&mut Command) -> &mut Command) -> Option<String> {
    const RESTARTED: &str = "OFFLOAD_AMD_RESTARTED";
    if env::var_os(RESTARTED).is_some() {
        return None;
    }
    let mut command = Command::new(env::current_exe().unwrap());
    let child = change(command.env(RESTARTED, "1").stderr(Stdio::inherit()))
        .output()
        .unwrap();
    assert!(child.status.success(), "{}", child.status);
    Some(String::from_utf8(child.stdout).unwrap())
}

fn run_in_child(name: &str) -> Result<(), Failed> {
    let child = Command::new(env::current_exe()?).env(CASE, name).output()?;
    if child.status.success() {
        return Ok(());
    }
    Err(format!(
        "{}\n{}",
        child.status,
        String::from_utf8_lossy(&child.stderr)
    )
    .into())
}

fn main() {
    let lists = [CASES, hip::CASES, rdna::CASES];
    let mut cases = lists.into_iter().flatten().flat_map(|case| {
        let named = move |&driver| {
            (
                format!("{}::{driver:?}", case.name).to_lowercase(),
                case,
                driver,
            )
        };
        case.drivers.iter().map(named)
    });
    if let Ok(wanted) = env::var(CASE) {
        thread::spawn(|| {
            thread::sleep(DEADLINE);
            eprintln!("the case hung");
            std::process::abort();
        });
        let (_, case, driver) = cases.find(|(name, ..)| *name == wanted).unwrap();
        return (case.run)(driver).unwrap();
    }

    let is_required = offload_conformance::required_backends()
        .iter()
        .any(|name| name == "amdgpu");
    let is_on_rig = env::var("LD_PRELOAD").is_ok_and(|preload| preload.contains("librig_amd"));
    let found = runtime(AmdgpuDriver::Hsa)
        .devices_of(Backend::Amdgpu)
        .map(|gpus| gpus.len());
    if let Err(reason) = &found {
        assert!(
            !is_required,
            "OFFLOAD_TEST_REQUIRE asks for an AMD GPU: {reason}"
        );
        eprintln!("skipping the AMD suite, which needs a GPU or `cargo xtask rig hsa`: {reason}");
    }
    let count: usize = found.unwrap_or(0);
    let trials = cases.map(|(name, case, _)| {
        let (lack, is_met) = match case.needs {
            Needs::Gpu => ("needs an AMD GPU", count > 0),
            Needs::TwoGpus => ("needs two AMD GPUs", count > 1 || is_on_rig),
            Needs::Rig => ("needs the rig", is_on_rig),
        };
        Trial::test(name.clone(), move || run_in_child(&name))
            .with_ignored_flag(!is_met)
            .with_kind(if is_met { "" } else { lack })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}
