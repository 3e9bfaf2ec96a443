use crate::arguments::sealed::List;
use crate::{Arguments, AsArgument, Grid, Kernel, Node, Pod, Queue, Result, Slice, SliceMut};
use offload_engine as engine;
use std::ffi::c_void;
use std::fmt;

/// Records the steps of a [`Graph`], in order. Each is checked now, and none runs yet.
pub struct GraphBuilder(pub(crate) engine::GraphBuilder);

impl GraphBuilder {
    /// Records a [launch](Queue::launch). The result names it to the methods of [`Graph`] that change it.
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

    /// Records another library's calls, such as cuBLAS's. It works on CUDA and HIP.
    ///
    /// `add` is called once, now, with a stream that captures its work instead of running it. The stream
    /// is valid only during the call. `uses` lists the buffers of that work, as for [`Queue::with_native`].
    ///
    /// The driver's rules for a capture apply: `add` must not wait for the stream, and no thread may wait
    /// for the whole device through the driver meanwhile. If it fails, nothing has been recorded.
    ///
    /// ```no_run
    /// # fn cublas_axpy(stream: *mut std::ffi::c_void, x: u64, y: u64) {}
    /// # fn main() -> offload::Result<()> {
    /// # let device = offload::Device::select("cuda")?;
    /// # let queue = device.queue()?;
    /// let (x, mut y) = (queue.upload(&[1.0_f32; 8])?, queue.zeros::<f32>(8)?);
    /// let (from, to) = (x.device_address(), y.device_address());
    /// let mut recording = device.record_graph()?;
    /// recording.with_native((&x, &mut y), |stream| cublas_axpy(stream, from, to))?;
    /// let graph = recording.build()?;
    /// # Ok(()) }
    /// ```
    pub fn with_native<R>(
        &mut self,
        uses: impl Arguments,
        add: impl FnOnce(*mut c_void) -> R,
    ) -> Result<R> {
        let add = |native: usize| add(std::ptr::with_exposed_provenance_mut(native));
        uses.with_list(|list| self.0.with_native(list, add))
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
        self.set_buffer(launch, index, value)
    }

    /// Like [`set_argument`](Self::set_argument), for all that a launch takes: `&buffer`, `&mut buffer`, a
    /// slice or a [`RawPointer`](crate::RawPointer). The graph keeps the new memory alive in place of the old.
    pub fn set_buffer(
        &mut self,
        launch: Node,
        index: usize,
        buffer: impl AsArgument,
    ) -> Result<()> {
        (buffer,).with_list(|list| self.0.set_argument(launch, index, list[0]))
    }

    /// Replaces the grid of a recorded launch, with its shared memory, for later replays.
    /// A change to or from an empty grid, of the cluster size, or of whether it is cooperative, takes
    /// as long as building the graph did.
    pub fn set_grid(&mut self, launch: Node, grid: Grid) -> Result<()> {
        self.0.set_grid(launch, &grid)
    }

    /// Adds one run to `queue`. It is ordered against other queues as its steps would be.
    ///
    /// # Safety
    /// - Each launch meets the contract of [`Queue::launch`].
    /// - Each buffer could be borrowed for this call as it was when recorded or set. In particular, the
    ///   host holds no slice of a [`HostBuffer`](crate::HostBuffer) that conflicts with the graph's use.
    /// - What another library's recorded calls use, such as its handle and workspace, lives until the
    ///   run has finished.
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
