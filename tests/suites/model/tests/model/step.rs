//! Copies, fills and launches, which go to a queue or into a graph, and their effect on the model.

use crate::cell::{Cell, Shadow};
use crate::sharing::SharedStream;
use crate::world::{Site, noise};
use fastrand::Rng;
use offload::{Graph, GraphBuilder, Grid, Node, Pod, Queue, RawPointer, Result, Slice};
use std::ops::Range;

/// The most bytes that a launch covers, since rigs interpret kernels.
const LAUNCH_BYTES: usize = 384;
/// The place of `plus` among the arguments of `affine`.
const PLUS: usize = 3;

pub enum Sink<'a> {
    Queue(&'a Queue),
    Graph(&'a mut GraphBuilder),
    /// A shared stream. Another library adds its launches, and its owner the rest.
    Guest(&'a SharedStream),
    /// A recorded launch, which a new one replaces.
    Node(&'a mut Graph, Node),
}

/// What a step does in the model.
pub struct Step {
    to: (Shadow, Range<usize>),
    effect: Effect,
}

enum Effect {
    Copy(Shadow, Range<usize>),
    Fill(Vec<u8>),
    Affine {
        from: (Shadow, Range<usize>),
        times: u32,
        plus: u32,
        node: Option<Node>,
    },
}

impl Step {
    fn new(to: &Cell, range: Range<usize>, effect: Effect) -> Self {
        let to = (to.shadow.clone(), range);
        Self { to, effect }
    }

    pub fn copy(rng: &mut Rng, sink: Sink<'_>, to: &mut Cell, from: &Cell) -> Result<Self> {
        let source = from.range(rng, 1, to.len());
        let target = to.place(rng, 1, source.len());
        let (written, read) = (
            to.storage.slice_mut(target.clone())?,
            from.storage.slice(source.clone())?,
        );
        match sink {
            Sink::Queue(queue) => queue.copy(written, read)?,
            Sink::Graph(graph) => graph.copy(written, read)?,
            Sink::Guest(stream) => stream.owner.copy(written, read)?,
            Sink::Node(..) => unreachable!("only a launch can change"),
        }
        Ok(Self::new(
            to,
            target,
            Effect::Copy(from.shadow.clone(), source),
        ))
    }

    /// A copy between two neighbouring ranges of one buffer.
    pub fn copy_within(rng: &mut Rng, queue: &Queue, cell: &mut Cell) -> Result<Self> {
        let both = cell.range(rng, 2, usize::MAX);
        let (middle, half) = (both.start + both.len() / 2, both.len() / 2);
        let (low, high) = cell.storage.slice_mut(both.clone())?.split_at(half)?;
        let (target, source) = if rng.bool() {
            queue.copy(low, &high)?;
            (both.start..middle, middle..both.end)
        } else {
            queue.copy(high, &low)?;
            (middle..both.end, both.start..middle)
        };
        Ok(Self::new(
            cell,
            target,
            Effect::Copy(cell.shadow.clone(), source),
        ))
    }

    pub fn fill(rng: &mut Rng, sink: Sink<'_>, to: &mut Cell) -> Result<Self> {
        match rng.u32(..6) {
            0 => Self::fill_with::<u8>(rng, sink, to),
            1 => Self::fill_with::<u16>(rng, sink, to),
            2 => Self::fill_with::<[u8; 3]>(rng, sink, to),
            3 => Self::fill_with::<u32>(rng, sink, to),
            4 => Self::fill_with::<[u32; 4]>(rng, sink, to),
            _ => Self::fill_with::<[u8; 24]>(rng, sink, to),
        }
    }

    fn fill_with<T: Pod>(rng: &mut Rng, sink: Sink<'_>, to: &mut Cell) -> Result<Self> {
        // A driver may fill with a kernel, which a rig interprets.
        let most = if rng.u32(..50) == 0 { 150 << 10 } else { 2048 };
        let (range, pattern) = (
            to.range(rng, size_of::<T>(), most),
            noise(rng, size_of::<T>()),
        );
        let value: T = bytemuck::pod_read_unaligned(pattern);
        // An empty vector's address is aligned for bytes alone.
        if !range.is_empty() {
            let written = to.storage.slice_mut(range.clone())?.cast::<T>()?;
            match sink {
                Sink::Queue(queue) => queue.fill(written, value)?,
                Sink::Graph(graph) => graph.fill(written, value)?,
                Sink::Guest(stream) => stream.owner.fill(written, value)?,
                Sink::Node(..) => unreachable!("only a launch can change"),
            }
        }
        let bytes = pattern.repeat(range.len() / pattern.len());
        Ok(Self::new(to, range, Effect::Fill(bytes)))
    }

    /// Both buffers are within the reach of `site`, and hold at least a word.
    pub fn launch(
        rng: &mut Rng,
        sink: Sink<'_>,
        site: &Site,
        (to, from): (&mut Cell, &Cell),
    ) -> Result<Self> {
        let source = from.range(rng, 4, to.len().min(LAUNCH_BYTES));
        let target = to.place(rng, 4, source.len());
        let (times, plus, len) = (rng.u32(..) | 1, rng.u32(..), source.len() as u32 / 4);
        let (written, read) = (
            to.storage.slice_mut(target.clone())?.cast::<u32>()?,
            from.storage.slice(source.clone())?.cast::<u32>()?,
        );
        let (kernel, grid) = (site.affine(rng)?, Grid::cover(len, 32));
        let arguments = (written, read, times, plus, len);
        let node = match sink {
            // SAFETY: the kernel stays within `len` words of each.
            Sink::Queue(queue) => unsafe { queue.launch(&kernel, grid, arguments) }.map(|()| None),
            Sink::Graph(graph) => graph.launch(&kernel, grid, arguments).map(Some),
            Sink::Node(graph, node) => {
                graph.set_buffer(node, 0, arguments.0)?;
                graph.set_buffer(node, 1, arguments.1)?;
                for (index, value) in (2..).zip([times, plus, len]) {
                    graph.set_argument(node, index, value)?;
                }
                graph.set_grid(node, grid).map(|()| Some(node))
            }
            Sink::Guest(SharedStream { guest, owner }) => {
                let (written, read, ..) = arguments;
                let to = RawPointer(Slice::from(&written).device_address());
                let raw = (to, RawPointer(read.device_address()), times, plus, len);
                // SAFETY: the kernel stays within `len` words of each, which the owner knows of.
                let add = |_| unsafe { guest.launch(&kernel, grid, raw) };
                owner.with_native((written, read), add)?.map(|()| None)
            }
        }?;
        let effect = Effect::Affine {
            from: (from.shadow.clone(), source),
            times,
            plus,
            node,
        };
        Ok(Self::new(to, target, effect))
    }

    /// Launches in quick succession, each of which makes one of two neighbouring words of the other.
    pub fn burst(rng: &mut Rng, queue: &Queue, site: &Site, cell: &mut Cell) -> Result<Vec<Self>> {
        let (kernel, both) = (site.affine(rng)?, cell.place(rng, 4, 8));
        let words = [both.start..both.start + 4, both.start + 4..both.end];
        let most = if rng.u32(..10) == 0 { 400 } else { 50 };
        let mut steps = Vec::new();
        for index in 0..rng.usize(10..most) {
            let (low, high) = cell
                .storage
                .slice_mut(both.clone())?
                .cast::<u32>()?
                .split_at(1)?;
            let (to, from) = if index % 2 == 0 {
                (low, high)
            } else {
                (high, low)
            };
            let (times, plus, grid) = (rng.u32(..) | 1, rng.u32(..), Grid::new(rng.u32(1..3), 1));
            // SAFETY: the kernel touches one word of each.
            unsafe { queue.launch(&kernel, grid, (to, &from, times, plus, 1_u32)) }?;
            let (from, node) = ((cell.shadow.clone(), words[1 - index % 2].clone()), None);
            steps.push(Self::new(
                cell,
                words[index % 2].clone(),
                Effect::Affine {
                    from,
                    times,
                    plus,
                    node,
                },
            ));
        }
        Ok(steps)
    }

    /// Its launch in a graph, if it is one.
    pub fn node(&self) -> Option<Node> {
        match self.effect {
            Effect::Affine { node, .. } => node,
            _ => None,
        }
    }

    /// Gives a recorded launch another scalar.
    pub fn vary(&mut self, rng: &mut Rng, graph: &mut Graph) -> Result<()> {
        let Effect::Affine {
            plus,
            node: Some(node),
            ..
        } = &mut self.effect
        else {
            return Ok(());
        };
        *plus = rng.u32(..);
        graph.set_argument(*node, PLUS, *plus)
    }

    /// Does it in the model.
    pub fn apply(&self) {
        let bytes: Vec<u8> = match &self.effect {
            Effect::Copy(from, range) => from.lock()[range.clone()].to_vec(),
            Effect::Fill(bytes) => bytes.clone(),
            Effect::Affine {
                from, times, plus, ..
            } => {
                let mut words: Vec<u32> =
                    bytemuck::pod_collect_to_vec(&from.0.lock()[from.1.clone()]);
                for word in &mut words {
                    *word = word.wrapping_mul(*times).wrapping_add(*plus);
                }
                bytemuck::cast_slice(&words).to_vec()
            }
        };
        self.to.0.lock()[self.to.1.clone()].copy_from_slice(&bytes);
    }
}
