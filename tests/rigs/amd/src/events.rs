//! Events, on which the host sleeps until a GPU interrupts it.

use crate::Answer;
use parking_lot::{Condvar, Mutex};
use std::collections::BTreeMap;
use std::ops::Range;
use std::time::{Duration, Instant};

const SIGNAL: u32 = 0;
const MEMORY: u32 = 8;
/// Only signal events have a mailbox, and there are this many.
const SIGNAL_IDS: Range<u32> = 1..4096;
const OTHER_IDS: Range<u32> = 1 << 30..1 << 31;

/// `kfd_hsa_memory_exception_data`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct MemoryFault {
    pub not_present: u32,
    pub read_only: u32,
    pub other_causes: [u32; 2],
    pub address: u64,
    pub gpu: u32,
    pub error_type: u32,
}

#[repr(C)]
union Details {
    fault: MemoryFault,
    last_age: u64,
}

/// `kfd_event_data`.
#[repr(C)]
pub struct EventData {
    details: Details,
    extension: u64,
    id: u32,
}

#[derive(Default)]
struct Event {
    kind: u32,
    auto_reset: bool,
    is_set: bool,
    /// Grows each time that it is set.
    age: u64,
    waiters: usize,
    fault: MemoryFault,
}

#[derive(Default)]
pub struct Events {
    table: Mutex<BTreeMap<u32, Event>>,
    changed: Condvar,
}

impl Events {
    pub fn create(&self, kind: u32, auto_reset: bool) -> Answer<u32> {
        let mut table = self.table.lock();
        let ids = if kind == SIGNAL {
            SIGNAL_IDS
        } else {
            OTHER_IDS
        };
        let mut taken = table.range(ids.clone()).map(|(&id, _)| id);
        let id = ids
            .into_iter()
            .find(|&id| taken.next() != Some(id))
            .ok_or(libc::ENOSPC)?;
        table.insert(
            id,
            Event {
                kind,
                auto_reset,
                age: 1,
                ..Event::default()
            },
        );
        Ok(id)
    }

    pub fn destroy(&self, id: u32) -> Answer {
        self.table.lock().remove(&id).ok_or(libc::EINVAL)?;
        self.changed.notify_all();
        Ok(())
    }

    pub fn reset(&self, id: u32) -> Answer {
        self.table.lock().get_mut(&id).ok_or(libc::EINVAL)?.is_set = false;
        Ok(())
    }

    pub fn set(&self, id: u32) -> Answer {
        self.fire(self.table.lock().get_mut(&id).ok_or(libc::EINVAL)?);
        Ok(())
    }

    /// A wave's interrupt carries only the low bits of an ID.
    pub fn interrupt(&self, low_bits: u8) {
        let mut table = self.table.lock();
        let matching = table
            .range_mut(SIGNAL_IDS)
            .filter(|(id, _)| **id as u8 == low_bits);
        matching.for_each(|(_, event)| self.fire(event));
    }

    pub fn report(&self, fault: MemoryFault) {
        for event in self
            .table
            .lock()
            .values_mut()
            .filter(|event| event.kind == MEMORY)
        {
            event.fault = fault;
            self.fire(event);
        }
    }

    fn fire(&self, event: &mut Event) {
        event.is_set = !event.auto_reset || event.waiters == 0;
        event.age += 1;
        if event.waiters > 0 {
            self.changed.notify_all();
        }
    }

    /// Whether the events came within the limit.
    pub fn wait(&self, events: &mut [EventData], for_all: bool, limit: Duration) -> Answer<bool> {
        let deadline = Instant::now() + limit;
        let mut table = self.table.lock();
        if !events.iter().all(|data| table.contains_key(&data.id)) {
            return Err(libc::EINVAL);
        }
        // An event has come once its age differs from this.
        let mut seen: Vec<(u32, u64)> = Vec::with_capacity(events.len());
        for data in events.iter() {
            let event = table.get_mut(&data.id).ok_or(libc::EINVAL)?;
            // SAFETY: any bits are an age.
            let age = match unsafe { data.details.last_age } {
                _ if event.is_set => 0,
                age if age > 0 && event.kind == SIGNAL => age,
                _ => event.age,
            };
            seen.push((data.id, age));
            event.is_set &= !event.auto_reset;
            event.waiters += 1;
        }
        let is_waiting = |table: &mut BTreeMap<u32, Event>| {
            let mut pending = seen
                .iter()
                .map(|(id, age)| table.get(id).is_some_and(|event| event.age == *age));
            if for_all {
                pending.any(|is| is)
            } else {
                pending.all(|is| is)
            }
        };
        self.changed
            .wait_while_until(&mut table, is_waiting, deadline);
        let has_come = !is_waiting(&mut table);

        let mut answer = Ok(has_come);
        for (data, (id, age)) in events.iter_mut().zip(&seen) {
            let Some(event) = table.get_mut(id) else {
                answer = Err(libc::EIO);
                continue;
            };
            event.waiters = event.waiters.saturating_sub(1);
            match event.kind {
                _ if !has_come || event.age == *age => {}
                MEMORY => data.details.fault = event.fault,
                _ => data.details.last_age = event.age,
            }
        }
        answer
    }
}
