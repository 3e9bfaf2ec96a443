//! Runs a grid: one group after another, and each work-item up to its next barrier. The groups of a
//! cooperative launch each have a thread instead.

use super::arithmetic::compute;
use super::instruction::{Action, Instruction, Operand};
use super::{DYNAMIC_BASE, Kernel, LOCAL_BASE, PARAM_BASE, SHARED_BASE, WINDOW_BYTES};
use crate::devices;
use crate::memory::{self, Region};
use crate::status::{ILLEGAL_ADDRESS, LAUNCH_FAILED, MISALIGNED_ADDRESS, Result};
use std::sync::atomic::{Ordering, fence};
use std::sync::{Arc, Mutex};

/// Makes atomics atomic among streams.
static ATOMICS: Mutex<()> = Mutex::new(());

pub struct Grid {
    pub device: usize,
    pub groups: [u32; 3],
    pub size: [u32; 3],
    pub shared_bytes: u32,
    pub arguments: Vec<u8>,
}

#[derive(Clone)]
struct Item {
    next: usize,
    registers: Vec<u64>,
    local: Vec<u8>,
}

impl Item {
    #[inline]
    fn value(&self, operand: &Operand) -> u64 {
        match *operand {
            Operand::Register(index) => self.registers[index],
            Operand::Constant(value) => value,
        }
    }

    #[inline]
    fn set(&mut self, operand: &Operand, value: u64) {
        if let Operand::Register(index) = *operand {
            self.registers[index] = value;
        }
    }
}

struct Machine<'a> {
    kernel: &'a Kernel,
    device: usize,
    arguments: Vec<u8>,
    shared: Vec<u8>,
    dynamic: Vec<u8>,
    /// The regions that the launch has used so far.
    regions: Vec<Arc<Region>>,
}

fn places([x, y, z]: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    (0..z).flat_map(move |k| (0..y).flat_map(move |j| (0..x).map(move |i| [i, j, k])))
}

pub fn run(kernel: &Kernel, grid: &Grid, is_cooperative: bool) -> Result {
    if !is_cooperative {
        return run_groups(kernel, grid, places(grid.groups));
    }
    std::thread::scope(|scope| {
        let start = |group| scope.spawn(move || run_groups(kernel, grid, [group].into_iter()));
        let threads: Vec<_> = places(grid.groups).map(start).collect();
        threads.into_iter().try_for_each(|it| it.join().unwrap())
    })
}

fn run_groups(kernel: &Kernel, grid: &Grid, groups: impl Iterator<Item = [u32; 3]>) -> Result {
    let mut machine = Machine {
        kernel,
        device: grid.device,
        arguments: grid.arguments.clone(),
        shared: vec![0xa5; kernel.shared_bytes as usize],
        dynamic: vec![0xa5; grid.shared_bytes as usize],
        regions: Vec::new(),
    };
    let mut item = Item {
        next: 0,
        registers: vec![0; kernel.registers],
        local: vec![0; kernel.local_bytes],
    };
    for group in groups {
        devices::health(grid.device)?;
        let mut waiting: Vec<Item> = Vec::new();
        for place in places(grid.size) {
            let special = [place, grid.size, group, grid.groups];
            for (register, &value) in item.registers.iter_mut().zip(special.as_flattened()) {
                *register = value.into();
            }
            item.next = 0;
            if machine.run_to_barrier(&mut item)? {
                waiting.push(item.clone());
            }
        }
        while !waiting.is_empty() {
            for mut item in std::mem::take(&mut waiting) {
                if machine.run_to_barrier(&mut item)? {
                    waiting.push(item);
                }
            }
        }
    }
    Ok(())
}

impl Machine<'_> {
    /// Where the `bytes` that an instruction addresses are. The pointer lasts until the next step.
    fn locate(
        &mut self,
        item: &mut Item,
        instruction: &Instruction,
        bytes: usize,
    ) -> Result<*mut u8> {
        let (base, offset) = &instruction.address;
        let address = item.value(base).wrapping_add(*offset);
        if !address.is_multiple_of(bytes as u64) {
            return Err(MISALIGNED_ADDRESS);
        }
        let offset = address % WINDOW_BYTES;
        let window: &mut [u8] = match address - offset {
            _ if instruction.is_global => return self.locate_global(address as usize, bytes),
            SHARED_BASE => &mut self.shared,
            DYNAMIC_BASE => &mut self.dynamic,
            LOCAL_BASE => &mut item.local,
            PARAM_BASE => &mut self.arguments,
            _ => return self.locate_global(address as usize, bytes),
        };
        let range = offset as usize..offset as usize + bytes;
        Ok(window.get_mut(range).ok_or(ILLEGAL_ADDRESS)?.as_mut_ptr())
    }

    fn locate_global(&mut self, address: usize, bytes: usize) -> Result<*mut u8> {
        if !self
            .regions
            .iter()
            .any(|region| region.holds(address, bytes))
        {
            let is_mapped = |region: &Arc<Region>| {
                region.device == self.device
                    || region.is_host()
                    || region.kind == memory::Kind::Managed
            };
            let region = memory::find(address, bytes).filter(is_mapped);
            self.regions.push(region.ok_or(ILLEGAL_ADDRESS)?);
        }
        Ok(memory::storage(address))
    }

    /// Returns false once the item has ended.
    fn run_to_barrier(&mut self, item: &mut Item) -> Result<bool> {
        while let Some(instruction) = self.kernel.code.get(item.next) {
            item.next += 1;
            let is_off =
                |(register, wanted): (usize, bool)| (item.registers[register] & 1 == 1) != wanted;
            if instruction.guard.is_some_and(is_off) {
                continue;
            }
            let (of, operands) = (instruction.of, instruction.operands.as_slice());
            let input =
                |item: &Item, index: usize| operands.get(index).map_or(0, |it| item.value(it));
            let width = of.bytes();
            match instruction.action {
                Action::Compute(operation) => {
                    let inputs = [input(item, 1), input(item, 2), input(item, 3)];
                    item.set(&operands[0], compute(operation, of, inputs));
                }
                Action::Load => {
                    let start = self.locate(item, instruction, width * operands.len())?;
                    for (lane, operand) in operands.iter().enumerate() {
                        // SAFETY: every lane lies in the located range.
                        item.set(
                            operand,
                            of.extend(unsafe { read(start.add(lane * width), width) }),
                        );
                    }
                }
                Action::Store => {
                    let start = self.locate(item, instruction, width * operands.len())?;
                    for (lane, operand) in operands.iter().enumerate() {
                        // SAFETY: every lane lies in the located range.
                        unsafe { write(start.add(lane * width), width, item.value(operand)) };
                    }
                }
                Action::Atomic(operation) => {
                    let at = self.locate(item, instruction, width)?;
                    let _alone = ATOMICS.lock().unwrap();
                    // SAFETY: the range has been located.
                    unsafe {
                        let old = read(at, width);
                        write(
                            at,
                            width,
                            compute(operation, of, [old, input(item, 1), input(item, 2)]),
                        );
                        item.set(&operands[0], old);
                    }
                }
                Action::Branch => item.next = input(item, 0) as usize,
                Action::Fence => fence(Ordering::SeqCst),
                Action::Barrier => return Ok(true),
                Action::Trap => return Err(LAUNCH_FAILED),
                Action::Return => break,
            }
        }
        Ok(false)
    }
}

/// # Safety
/// `at` holds `bytes`, which is at most 8.
unsafe fn read(at: *const u8, bytes: usize) -> u64 {
    let mut value = [0u8; 8];
    // SAFETY: as the caller promises.
    unsafe { at.copy_to_nonoverlapping(value.as_mut_ptr(), bytes) };
    u64::from_le_bytes(value)
}

/// # Safety
/// `at` holds `bytes`, which is at most 8.
unsafe fn write(at: *mut u8, bytes: usize, value: u64) {
    // SAFETY: as the caller promises.
    unsafe { at.copy_from_nonoverlapping(value.to_le_bytes().as_ptr(), bytes) };
}
