use crate::{Arguments, Grid, Kernel, Node, Pod, Queue, Result, Slice, SliceMut};
use offload_engine as engine;
use std::fmt;

/// Records the steps of a [`Graph`], in order. Each is checked now, and none runs yet.
pub struct GraphBuilder(pub(crate) engine::GraphBuilder);

impl GraphBuilder {
    /// Records a [launch](Queue::launch). The result names it to [`Graph::set_argument`].
    pub fn launch(
        &mut self,
        kernel: &Kernel,
        grid: Grid,
        arguments: impl Arguments,
    ) -> Result<Node> {
        arguments.with_list(|list| {
            self.0
                .launch(&kernel.0, &grid, engine::Arguments::List(list))
        })
    }

    /// Records a [copy](Queue::copy) between buffers that the device reaches.
    pub fn copy<'a, T: Pod>(
        &mut self,
        to: impl Into<SliceMut<'a, T>>,
        from: impl Into<Slice<'a, T>>,
    ) -> Result<()> {
        self.0.copy(to.into().0.region, from.into().region)
    }

    /// Records a [fill](Queue::fill).
    pub fn fill<'a, T: Pod>(&mut self, to: impl Into<SliceMut<'a, T>>, value: T) -> Result<()> {
        self.0.fill(to.into().0.region, bytemuck::bytes_of(&value))
    }

    /// Ends the recording.
    pub fn build(self) -> Result<Graph> {
        self.0.build().map(Graph)
    }
}

/// Launches, copies and fills that are recorded once and replayed at less cost than adding them anew.
/// It keeps their kernels and buffers alive. On NVIDIA GPUs it is a CUDA graph.
///
/// ```
/// # fn main() -> offload::Result<()> {
/// # let device = offload::Device::select("cpu")?;
/// # let add = device.rust_kernel("add", |_, (sum, step): (*mut u32, u32)| unsafe { *sum += step })?;
/// let queue = device.queue()?;
/// let mut sum = queue.zeros::<u32>(1)?;
/// let mut recording = device.record_graph()?;
/// let step = recording.launch(&add, offload::Grid::new(1, 1), (&mut sum, 0_u32))?;
/// let mut graph = recording.build()?;
/// for value in 1..=4_u32 {
///     graph.set_argument(step, 1, value)?;
///     // SAFETY: `add` touches only `sum`, which no other thread uses.
///     unsafe { graph.replay(&queue)? };
/// }
/// assert_eq!(queue.download(&sum)?, [10]);
/// # Ok(()) }
/// ```
pub struct Graph(engine::Graph);

impl Graph {
    /// Replaces the by-value argument `index`, counted from 0, of a recorded launch for later replays.
    pub fn set_argument<T: Pod>(&mut self, launch: Node, index: usize, value: T) -> Result<()> {
        self.0
            .set_argument(launch, index, bytemuck::bytes_of(&value))
    }

    /// Adds one run to `queue`. It is ordered against other queues as its steps would be.
    ///
    /// # Safety
    /// - Each launch meets the contract of [`Queue::launch`].
    /// - Each buffer could be borrowed for this call as it was when recorded. In particular, the host
    ///   holds no slice of a [`HostBuffer`](crate::HostBuffer) that conflicts with the graph's use.
    pub unsafe fn replay(&mut self, queue: &Queue) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.0.replay(&queue.0) }
    }
}

impl fmt::Debug for GraphBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GraphBuilder").finish_non_exhaustive()
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Graph").finish_non_exhaustive()
    }
}
