//! What subgroups, atomics and the grid's barrier become in an image. The language suite runs them.

mod sources;

use sources::image;

fn contains(image: &[u8], part: &[u8]) -> bool {
    image.windows(part.len()).any(|window| window == part)
}

/// The instructions of `ptx` that reach other threads.
fn shared_instructions(ptx: &str) -> Vec<&str> {
    let starts = [
        "shfl",
        "vote",
        "match",
        "redux",
        "activemask",
        "bar",
        "atom",
        "membar",
        "fence",
    ];
    let opcodes = ptx
        .lines()
        .filter_map(|line| line.split([' ', '\t', ';']).find(|it| !it.is_empty()));
    opcodes
        .filter(|it| starts.iter().any(|start| it.starts_with(start)))
        .collect()
}

const WARP: &str = "__global__ void k(unsigned *p) {
  unsigned v = __shfl_down_sync(~0u, *p, 1, 8);
  v = __ballot_sync(~0u, v);
  v = __match_any_sync(~0u, v);
  v = __reduce_min_sync(~0u, v);
  __syncwarp();
  v = __syncthreads_count(v);
  v = atomicCAS(p, v, 1);
  v = atomicInc_block(p, v);
  __shared__ unsigned count;
  v = atomicAdd_block(&count, v);
  __threadfence();
  *p = atomicMax_system(p, v);
}";

#[test]
fn each_warp_function_is_one_instruction_on_nvidia() {
    let ptx = String::from_utf8(image(&[("k.cu", WARP)], "sm_80").unwrap()).unwrap();
    let expected = "shfl.sync.down.b32 vote.sync.ballot.b32 match.any.sync.b32 redux.sync.min.u32 \
                    bar.warp.sync bar.red.popc.u32 atom.global.cas.b32 atom.cta.global.inc.u32 \
                    atom.shared.add.u32 membar.gl atom.sys.global.max.u32";
    assert_eq!(shared_instructions(&ptx).join(" "), expected);
}

#[test]
fn an_old_nvidia_gpu_gets_only_instructions_that_it_has() {
    let ptx = String::from_utf8(image(&[("k.cu", WARP)], "sm_52").unwrap()).unwrap();
    let found = shared_instructions(&ptx);
    let is_newer = |it: &&str| {
        ["match", "redux", ".cta", ".sys"]
            .iter()
            .any(|part| it.contains(part))
    };
    assert!(
        found.contains(&"shfl.sync.bfly.b32") && !found.iter().any(is_newer),
        "{found:?}"
    );
}

#[test]
fn subgroups_need_a_group_kernel_on_every_target() {
    let text = "#include <offload.h>
OFFLOAD_KERNEL(k, (OFFLOAD_GLOBAL int *, p)) {
  *p = offload_subgroup_shuffle(*p, 1);
}";
    for target in ["sm_70", "gfx1100", "spirv64", "host"] {
        let log = image(&[("k.c", text)], target).unwrap_err().to_string();
        assert!(
            log.contains("k.c:3") && log.contains("OFFLOAD_GROUP_KERNEL"),
            "{log}"
        );
    }
}

#[test]
fn only_a_cpu_kernel_that_needs_the_extension_asks_for_it() {
    for (call, flags) in [
        ("offload_barrier()", 1_u32),
        ("offload_atomic_load(p)", 1),
        ("offload_subgroup_barrier()", 3),
        ("offload_grid_barrier()", 3),
    ] {
        let text =
            format!("#include <offload.h>\nOFFLOAD_GROUP_KERNEL(k, (int *, p)) {{ {call}; }}");
        let folder = sources::folder_with(&[("k.c", &text)]);
        let build = offload_build::Build::new(folder.path().join("k.c")).keep_fibers(true);
        let descriptor = [1, flags, 1, 0, 8, 1].map(u32::to_ne_bytes);
        assert!(
            contains(&build.image("host").unwrap(), descriptor.as_flattened()),
            "{call}"
        );
    }
}

/// Keeping the running item in a thread's variable would make each barrier half as slow again.
#[test]
fn a_plain_barrier_on_the_cpu_touches_no_variable_of_the_thread() {
    let text = "#include <offload.h>
OFFLOAD_GROUP_KERNEL(k, (int *, p)) {
  offload_barrier();
  p[offload_global_id(0)] = 1;
}";
    assert!(!contains(
        &image(&[("k.c", text)], "host").unwrap(),
        b"__tls_get_addr"
    ));
}
