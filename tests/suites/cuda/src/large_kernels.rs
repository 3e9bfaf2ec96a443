//! Kernels that need more than a plain launch gives: a cluster, a deep stack or a large heap.
//! The stand-in runs no such PTX.

use crate::{Case, assert_error, case, gpu};
use anyhow::Result;
use offload::{Device, ErrorKind, Grid, Kernel};

pub fn cases_for_real_gpus() -> Vec<Case> {
    vec![
        case!(groups_know_their_cluster_on_a_queue_and_in_a_graph),
        case!(recursion_gets_the_stack_that_was_set),
        case!(malloc_gets_the_heap_that_was_set),
        case!(a_trap_names_cooperative_launches),
    ]
}

/// Each group writes 100 times its cluster's size plus its rank there, and 10,000 more if the
/// driver has given it the memory that `this_grid().sync()` needs.
const RANKS: &str = "
.version 7.8
.target sm_90
.address_size 64
.visible .entry ranks(.param .u64 out)
{
    .reg .pred %is_cooperative;
    .reg .b32 %size, %rank, %group, %high, %low;
    .reg .b64 %at;
    ld.param.u64 %at, [out];
    mov.u32 %size, %cluster_nctarank;
    mov.u32 %rank, %cluster_ctarank;
    mov.u32 %group, %ctaid.x;
    mov.u32 %high, %envreg1;
    mov.u32 %low, %envreg2;
    mad.lo.u32 %rank, %size, 100, %rank;
    or.b32 %low, %low, %high;
    setp.ne.u32 %is_cooperative, %low, 0;
    @%is_cooperative add.u32 %rank, %rank, 10000;
    mad.wide.u32 %at, %group, 4, %at;
    st.global.u32 [%at], %rank;
    ret;
}
";

/// `depth` adds the numbers up to `n` by recursion, with 256 bytes of stack for each.
const DEPTH: &str = "
.version 6.0
.target sm_60
.address_size 64
.func (.param .u32 result) sum(.param .u32 n)
{
    .local .align 4 .b8 frame[256];
    .reg .pred %is_last;
    .reg .b32 %n, %below;
    .reg .b64 %at;
    ld.param.u32 %n, [n];
    setp.eq.u32 %is_last, %n, 0;
    @%is_last bra DONE;
    mov.u64 %at, frame;
    and.b32 %below, %n, 63;
    mad.wide.u32 %at, %below, 4, %at;
    st.local.u32 [%at], %n;
    sub.u32 %below, %n, 1;
    {
        .param .u32 argument;
        .param .u32 returned;
        st.param.u32 [argument], %below;
        call (returned), sum, (argument);
        ld.param.u32 %below, [returned];
    }
    ld.local.u32 %n, [%at];
    add.u32 %n, %n, %below;
DONE:
    st.param.u32 [result], %n;
    ret;
}
.visible .entry depth(.param .u64 out, .param .u32 n)
{
    .reg .b32 %n;
    .reg .b64 %at;
    ld.param.u64 %at, [out];
    ld.param.u32 %n, [n];
    {
        .param .u32 argument;
        .param .u32 returned;
        st.param.u32 [argument], %n;
        call (returned), sum, (argument);
        ld.param.u32 %n, [returned];
    }
    st.global.u32 [%at], %n;
    ret;
}
.visible .entry traps()
{
    trap;
}
";

const TAKE: &str = "
.version 6.0
.target sm_60
.address_size 64
.extern .func (.param .b64 address) malloc(.param .b64 bytes);
.visible .entry take(.param .u64 out, .param .u64 bytes)
{
    .reg .b64 %at, %value;
    ld.param.u64 %at, [out];
    ld.param.u64 %value, [bytes];
    {
        .param .b64 argument;
        .param .b64 returned;
        st.param.b64 [argument], %value;
        call (returned), malloc, (argument);
        ld.param.b64 %value, [returned];
    }
    st.global.u64 [%at], %value;
    ret;
}
";

fn kernel(device: &Device, ptx: &str, name: &str) -> Result<Kernel> {
    // SAFETY: it has no constructors.
    Ok(unsafe { device.load(ptx.as_bytes()) }?.kernel(name)?)
}

fn groups_know_their_cluster_on_a_queue_and_in_a_graph() -> Result<()> {
    let (device, queue, _) = gpu()?;
    if device.target().processor() != "sm_90" {
        println!("skipped: this needs a real GPU of compute capability 9.0");
        return Ok(());
    }
    let (ranks, mut out) = (kernel(&device, RANKS, "ranks")?, queue.zeros::<u32>(32)?);
    let mut recording = device.record_graph()?;
    let node = recording.launch(&ranks, Grid::new(32, 1), (&mut out,))?;
    let mut graph = recording.build()?;
    // The driver leaves a cooperative launch's registers set for later launches, so those come last.
    for (size, is_cooperative) in [(2, false), (16, false), (1, false), (4, true), (1, true)] {
        let grid = Grid::new(32, 1).cluster_size(size);
        let grid = if is_cooperative {
            grid.cooperative()
        } else {
            grid
        };
        let value = |group: u32| 10_000 * u32::from(is_cooperative) + 100 * size + group % size;
        let expected: Vec<u32> = (0..32).map(value).collect();
        // A node must keep its attributes when its arguments change.
        graph.set_grid(node, grid)?;
        out = queue.zeros(32)?;
        graph.set_buffer(node, 0, &mut out)?;
        // SAFETY: there is a word for each group.
        unsafe { graph.replay(&queue) }?;
        assert_eq!(queue.download(&out)?, expected, "in the graph");
        queue.fill(&mut out, 0)?;
        // SAFETY: there is a word for each group.
        unsafe { queue.launch(&ranks, grid, (&mut out,)) }?;
        assert_eq!(queue.download(&out)?, expected);
    }
    Ok(())
}

fn recursion_gets_the_stack_that_was_set() -> Result<()> {
    let (device, queue, _) = gpu()?;
    let (depth, mut out) = (kernel(&device, DEPTH, "depth")?, queue.zeros::<u32>(1)?);
    assert!(device.stack_bytes()? < 100 * 256);
    let too_much = device.set_stack_bytes(1 << 20).unwrap_err();
    assert_error(&too_much, ErrorKind::InvalidArgument, &["stack", "512 KiB"]);
    device.set_stack_bytes(40 << 10)?;
    // SAFETY: the kernel writes one word, and its stack is large enough.
    unsafe { queue.launch(&depth, Grid::new(1, 1), (&mut out, 100_u32)) }?;
    assert_eq!(queue.download(&out)?, [5050]);
    Ok(())
}

fn malloc_gets_the_heap_that_was_set() -> Result<()> {
    let (device, queue, _) = gpu()?;
    assert!(device.heap_bytes()? < 32 << 20);
    device.set_heap_bytes(64 << 20)?;
    let (take, mut out) = (kernel(&device, TAKE, "take")?, queue.zeros::<u64>(1)?);
    for (bytes, is_granted) in [(32_u64 << 20, true), (128 << 20, false)] {
        // SAFETY: the kernel writes one address.
        unsafe { queue.launch(&take, Grid::new(1, 1), (&mut out, bytes)) }?;
        assert_eq!(queue.download(&out)? != [0], is_granted, "{bytes}");
    }
    let too_late = device.set_heap_bytes(256 << 20).unwrap_err();
    assert_error(&too_late, ErrorKind::InvalidArgument, &["heap", "before"]);
    Ok(())
}

fn a_trap_names_cooperative_launches() -> Result<()> {
    let (device, queue, _) = gpu()?;
    // SAFETY: the kernel touches no memory.
    unsafe { queue.launch(&kernel(&device, DEPTH, "traps")?, Grid::new(1, 1), ()) }?;
    let error = queue.synchronize().unwrap_err();
    assert_error(&error, ErrorKind::DeviceLost, &["traps", "cooperative"]);
    Ok(())
}
