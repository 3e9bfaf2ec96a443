//! The memory that a graph's steps use, which a run stamps as one operation would.

use crate::memory::{Memory, Region};
use crate::timeline::{Access, Mode};
use std::collections::HashMap;

/// It keeps the memory alive. A run only stamps it, so it goes back to its pool with the graph.
#[derive(Default)]
pub(super) struct Uses {
    /// By the allocation's identity.
    by_memory: HashMap<usize, Use>,
}

/// All that a graph does with one allocation.
struct Use {
    memory: Memory,
    /// They span the addresses of all claims since it last had none.
    start: usize,
    end: usize,
    claims: usize,
    writing_claims: usize,
}

/// One step's use of one allocation.
#[derive(Clone, Copy)]
pub(super) struct Claim {
    identity: usize,
    writes: bool,
}

impl Uses {
    /// Notes a step's use of `region`. Memory that is not ordered needs no claim.
    pub(super) fn add(&mut self, region: Region<'_>, mode: Mode) -> Option<Claim> {
        let memory = region.ordered_memory()?;
        let (start, end) = (region.address, region.address + region.bytes);
        let (identity, writes) = (memory.identity(), mode.writes());
        let known = self.by_memory.entry(identity).or_insert_with(|| Use {
            memory: memory.clone(),
            start,
            end,
            claims: 0,
            writing_claims: 0,
        });
        (known.start, known.end) = (known.start.min(start), known.end.max(end));
        known.claims += 1;
        known.writing_claims += usize::from(writes);
        Some(Claim { identity, writes })
    }

    /// Takes back a claim, and lets go of its memory if that was the last.
    pub(super) fn remove(&mut self, Claim { identity, writes }: Claim) {
        if let Some(known) = self.by_memory.get_mut(&identity) {
            known.claims -= 1;
            known.writing_claims -= usize::from(writes);
            if known.claims == 0 {
                self.by_memory.remove(&identity);
            }
        }
    }

    pub(super) fn accesses(&self) -> impl Iterator<Item = Access<'_>> + Clone {
        self.by_memory.values().filter_map(|known| {
            let mode = match known.writing_claims {
                0 => Mode::Read,
                _ => Mode::ReadWrite,
            };
            Some(Access {
                start: known.start,
                end: known.end,
                ..known.memory.region().access(mode)?
            })
        })
    }
}
