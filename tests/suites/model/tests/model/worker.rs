//! One thread of a run. It alone writes its buffers, so the order of its calls is the model's order.

use crate::cell::{Cell, Storage, assert_same};
use crate::step::{Sink, Step};
use crate::transfers::Download;
use crate::world::{KINDS, POOL_LIMIT, Site, World};
use fastrand::Rng;
use offload::{Graph, Queue, Result};
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// So few that most operations depend on a recent one.
const CELLS: usize = 8;
const GRAPHS: usize = 3;

type Operation<'a> = fn(&mut Worker<'a>) -> Result<()>;

pub struct Worker<'a> {
    pub world: &'a World,
    pub rng: Rng,
    pub cells: Vec<Cell>,
    graphs: Vec<(Graph, Vec<Step>, &'a Site)>,
    pub downloads: Vec<Download>,
}

impl<'a> Worker<'a> {
    /// Each with its share of all operations.
    const OPERATIONS: [(u32, Operation<'a>); 27] = [
        (400, Self::copy),
        (50, Self::copy_within),
        (50, Self::copy_published),
        (160, Self::fill),
        (400, Self::launch),
        (30, Self::burst),
        (160, Self::write),
        (100, Self::read),
        (100, Self::use_box),
        (50, Self::use_on_host),
        (30, Self::download_later),
        (10, Self::upload_later),
        (140, Self::replace_buffer),
        (60, Self::swap_with_another_thread),
        (10, Self::publish),
        (12, Self::record_graph),
        (80, Self::replay_graph),
        (60, Self::copy_from_temporary),
        (60, Self::use_variable),
        (40, Self::launch_as_guest),
        (10, Self::wait_for_guest),
        (50, Self::stall),
        (30, Self::issue_ticket),
        (40, Self::redeem_ticket),
        (10, Self::synchronize),
        (2, Self::limit_pool),
        (1, Self::empty_pools),
    ];

    pub fn new(world: &'a World, rng: Rng) -> Self {
        Self {
            world,
            rng,
            cells: Vec::new(),
            graphs: Vec::new(),
            downloads: Vec::new(),
        }
    }

    pub fn run(mut self, operations: u64) -> Result<()> {
        for _ in 0..operations {
            self.make_buffers()?;
            self.operate()?;
        }
        self.check()
    }

    /// Replaces the buffers that operations have taken away.
    pub fn make_buffers(&mut self) -> Result<()> {
        while self.cells.len() < CELLS {
            let (site, queue) = (self.world.site(&mut self.rng), self.queue()?);
            (self.cells).push(Cell::new(&mut self.rng, site, &queue)?);
        }
        Ok(())
    }

    /// Whether it has as many buffers as any operation needs.
    pub fn has_enough_buffers(&self) -> bool {
        self.cells.len() >= 2
    }

    /// Does one random operation.
    pub fn operate(&mut self) -> Result<()> {
        let total: u32 = Self::OPERATIONS.iter().map(|(share, _)| share).sum();
        let (drawn, mut end) = (self.rng.u32(..total), 0);
        self.rng.shuffle(&mut self.cells);
        for (share, operation) in Self::OPERATIONS {
            end += share;
            if drawn < end {
                operation(self)?;
                break;
            }
        }
        self.world.done.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }

    /// Compares all that it still holds with the model.
    pub fn check(mut self) -> Result<()> {
        while let Some(download) = self.downloads.pop() {
            download.check(&mut self.rng)?;
        }
        let queue = self.queue()?;
        self.cells.iter().try_for_each(|cell| cell.verify(&queue))
    }

    /// A queue of any device, whatever the buffers' own.
    pub fn queue(&mut self) -> Result<Arc<Queue>> {
        self.world.site(&mut self.rng).queue(&mut self.rng)
    }

    /// A random buffer, since they are shuffled before each operation.
    pub fn cell(&mut self) -> (&mut Rng, &mut Cell) {
        (&mut self.rng, &mut self.cells[0])
    }

    /// Takes a random buffer away. A new one takes its place.
    pub fn take_cell(&mut self) -> Cell {
        self.cells.swap_remove(0)
    }

    fn copy(&mut self) -> Result<()> {
        let queue = self.queue()?;
        let (to, from) = self.cells.split_at_mut(1);
        Step::copy(&mut self.rng, Sink::Queue(&queue), &mut to[0], &from[0]).map(|it| it.apply())
    }

    fn copy_within(&mut self) -> Result<()> {
        let queue = self.queue()?;
        Step::copy_within(&mut self.rng, &queue, &mut self.cells[0]).map(|step| step.apply())
    }

    fn copy_published(&mut self) -> Result<()> {
        let (queue, published) = (self.queue()?, self.world.published.lock().clone());
        if let Some(from) = published {
            Step::copy(
                &mut self.rng,
                Sink::Queue(&queue),
                &mut self.cells[0],
                &from,
            )?
            .apply();
        }
        Ok(())
    }

    fn fill(&mut self) -> Result<()> {
        let queue = self.queue()?;
        Step::fill(&mut self.rng, Sink::Queue(&queue), &mut self.cells[0]).map(|step| step.apply())
    }

    fn launch(&mut self) -> Result<()> {
        let site = match self.rng.bool() {
            true => self.world.site(&mut self.rng),
            false => self.world.site_of(&self.cells[0].device),
        };
        let queue = site.queue(&mut self.rng)?;
        self.launch_into(Sink::Queue(&queue), site)
    }

    fn burst(&mut self) -> Result<()> {
        let site = self.world.site_of(&self.cells[0].device);
        let queue = site.queue(&mut self.rng)?;
        if let Some((cell, _)) =
            pair_within_reach(&mut self.cells, site).filter(|it| it.0.len() >= 8)
        {
            Step::burst(&mut self.rng, &queue, site, cell)?
                .iter()
                .for_each(Step::apply);
        }
        Ok(())
    }

    /// Launches on two buffers that `site` reaches, if there are two.
    pub fn launch_into(&mut self, sink: Sink<'_>, site: &Site) -> Result<()> {
        if let Some(pair) = pair_within_reach(&mut self.cells, site) {
            Step::launch(&mut self.rng, sink, site, pair)?.apply();
        }
        Ok(())
    }

    /// Checks a buffer and drops it, or drops it with its work in flight.
    fn replace_buffer(&mut self) -> Result<()> {
        let (cell, queue) = (self.take_cell(), self.queue()?);
        match (self.rng.u32(..8), cell.storage) {
            (0..2, storage) => Cell { storage, ..cell }.verify(&queue)?,
            (2..4, Storage::Host(buffer)) => {
                assert_same(&buffer.into_vec()?, &cell.shadow.lock(), "into_vec");
            }
            (4, storage) => queue.call_host(move || drop(storage))?,
            _ => {}
        }
        Ok(())
    }

    fn swap_with_another_thread(&mut self) -> Result<()> {
        if !self.cells[0].is_in_a_graph() {
            let mut travellers = self.world.travellers.lock();
            travellers.push(self.take_cell());
            if travellers.len() > 1 {
                self.cells.push(travellers.remove(0));
            }
        }
        Ok(())
    }

    fn publish(&mut self) -> Result<()> {
        if !self.cells[0].is_in_a_graph() {
            *self.world.published.lock() = Some(Arc::new(self.take_cell()));
        }
        Ok(())
    }

    fn record_graph(&mut self) -> Result<()> {
        let (site, rng) = (self.world.site(&mut self.rng), &mut self.rng);
        let (mut recording, mut steps) = (site.device.record_graph()?, Vec::<Step>::new());
        for _ in 0..rng.u32(..6) {
            rng.shuffle(&mut self.cells);
            let sink = Sink::Graph(&mut recording);
            if let Some((to, from)) = pair_within_reach(&mut self.cells, site) {
                steps.push(match rng.u32(..4) {
                    0 => Step::fill(rng, sink, to)?,
                    1 => Step::copy(rng, sink, to, from)?,
                    _ => Step::launch(rng, sink, site, (to, from))?,
                });
            }
        }
        self.graphs.insert(0, (recording.build()?, steps, site));
        self.graphs.truncate(GRAPHS);
        self.replay_graph()
    }

    fn replay_graph(&mut self) -> Result<()> {
        let rng = &mut self.rng;
        let Some((graph, steps, site)) = rng.choice(&mut self.graphs) else {
            return Ok(());
        };
        if let Some(step) = rng.choice(&mut *steps).filter(|_| rng.bool()) {
            match (step.node(), pair_within_reach(&mut self.cells, site)) {
                (Some(node), Some(pair)) if rng.bool() => {
                    *step = Step::launch(rng, Sink::Node(graph, node), site, pair)?;
                }
                _ => step.vary(rng, graph)?,
            }
        }
        // SAFETY: its launches are in bounds, and its buffers stay with this thread, which holds no slice.
        unsafe { graph.replay(&*site.queue(rng)?) }?;
        steps.iter().for_each(Step::apply);
        Ok(())
    }

    fn limit_pool(&mut self) -> Result<()> {
        let limit = match self.rng.u32(..16) {
            0 => 0,
            1 => 64 << 10,
            _ => POOL_LIMIT,
        };
        let (site, kind) = (
            self.world.site(&mut self.rng),
            self.rng.usize(..KINDS.len()),
        );
        site.device.set_pool_limit(KINDS[kind], limit)
    }

    fn empty_pools(&mut self) -> Result<()> {
        // Filling them again is what takes a real driver longest.
        if self.rng.u32(..4) == 0 {
            self.world.site(&mut self.rng).device.empty_pools()?;
        }
        Ok(())
    }
}

fn pair_within_reach<'a>(cells: &'a mut [Cell], site: &Site) -> Option<(&'a mut Cell, &'a Cell)> {
    let is_usable = |cell: &&mut Cell| cell.is_within_reach(&site.device) && cell.len() >= 4;
    let mut usable = cells.iter_mut().filter(is_usable);
    Some((usable.next()?, usable.next()?))
}
