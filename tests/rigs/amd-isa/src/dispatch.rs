//! Starting work-groups, and taking their waves in turn.

use crate::code::Code;
use crate::context::Context;
use crate::operand::EXEC;
use crate::wave::{GARBAGE, State, Wave};
use crate::{Chip, Fault, Platform};
use std::array::from_fn;
use std::ops::RangeBounds;

/// Instructions that a wave runs before the next has its turn, so that none can spin for ever on another.
const TURN: usize = 512;
/// A group that sleeps, or that is still running after this many rounds, may be waiting for a later
/// one. So the next group then starts beside it.
const PATIENCE: usize = 128;
/// The most groups that run at the same time.
const RESIDENT_GROUPS: usize = 128;

/// Among a kernel descriptor's properties.
const WAVE32: u16 = 1 << 10;

/// What a dispatch packet asks for.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    /// The kernel descriptor's address.
    pub descriptor: u64,
    /// The arguments' address.
    pub arguments: u64,
    /// The packet's own address.
    pub packet: u64,
    /// The address of the packet's queue.
    pub queue: u64,
    /// The packet's index in its queue.
    pub index: u64,
    /// Work-items in the grid, none of them zero.
    pub grid: [u32; 3],
    /// Work-items in a group, none of them zero.
    pub group: [u32; 3],
    /// Bytes of LDS for each group.
    pub lds_size: u32,
    /// Bytes of scratch memory for each work-item.
    pub scratch_size: u32,
}

/// The instruction cache and the register files, which outlive a dispatch.
pub struct Processor {
    chip: Chip,
    /// One for each size of wave.
    caches: Vec<Code>,
    spare_waves: Vec<Wave>,
}

impl Processor {
    /// Loads LLVM's disassembler.
    pub fn new(chip: Chip) -> Result<Self, libloading::Error> {
        let caches = chip
            .wave_sizes()
            .iter()
            .map(|&lanes| Code::new(chip, lanes));
        Ok(Self {
            chip,
            caches: caches.collect::<Result<_, _>>()?,
            spare_waves: Vec::new(),
        })
    }

    /// Forgets the instructions decoded at these addresses.
    pub fn invalidate_code(&mut self, addresses: impl RangeBounds<u64> + Clone) {
        for code in &mut self.caches {
            code.invalidate(addresses.clone());
        }
    }
}

/// Whether a dispatch has more to do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress {
    /// It has.
    Running,
    /// Every wave has ended.
    Finished,
}

/// A kernel on its way through a grid, mostly one work-group after another.
pub struct Dispatch {
    launch: Launch,
    entry: u64,
    /// How many lanes each wave has.
    lanes: usize,
    /// The bits of a work-item's packed coordinates that the kernel asks for.
    item_id_mask: u32,
    /// The scalar registers that every wave starts with.
    user_registers: Vec<u32>,
    /// Which of the group's coordinates follow those.
    wants_group_id: [bool; 3],
    next_group: Option<[u32; 3]>,
    groups: Vec<Group>,
    /// Rounds of turns since a group last started.
    rounds: usize,
}

struct Group {
    waves: Vec<Wave>,
    lds: Vec<u8>,
}

impl Group {
    fn has_only(&self, states: &[State]) -> bool {
        self.waves.iter().all(|wave| states.contains(&wave.state))
    }

    /// Gives each wave a turn, and returns how many instructions ran.
    fn take_turns(
        &mut self,
        chip: Chip,
        code: &mut Code,
        platform: &dyn Platform,
        scratch_size: usize,
    ) -> Result<usize, Fault> {
        let is_barrier_full = self.has_only(&[State::AtBarrier, State::Ended]);
        let mut spent = 0;
        // Last first, so that a missing barrier after the first work-item's write shows.
        for wave in self.waves.iter_mut().rev() {
            if wave.state == State::Sleeping || wave.state == State::AtBarrier && is_barrier_full {
                wave.state = State::Running;
            }
            let mut context = Context {
                chip,
                wave,
                lds: &mut self.lds,
                scratch_size,
                platform,
                recent: None,
            };
            spent += take_turn(&mut context, code)?;
        }
        Ok(spent)
    }
}

impl Dispatch {
    /// Reads the kernel descriptor.
    pub fn new(mut launch: Launch, chip: Chip, platform: &impl Platform) -> Result<Self, Fault> {
        let field = |offset: u64| launch.descriptor.wrapping_add(offset);
        let mut entry = field(u64::from_le_bytes(platform.read(field(16))?));
        let resources = u32::from_le_bytes(platform.read(field(52))?);
        let properties = u16::from_le_bytes(platform.read(field(56))?);
        let (preload, lanes) = match chip {
            Chip::Gfx942 => (u16::from_le_bytes(platform.read(field(58))?).into(), 64),
            Chip::Gfx1100 => (0_u64, if properties & WAVE32 != 0 { 32 } else { 64 }),
        };

        // In the order of their bits in `properties`. The zeros are for older kinds of scratch access.
        let inputs: [(u64, usize); 7] = [
            (0, 4),
            (launch.packet, 2),
            (launch.queue, 2),
            (launch.arguments, 2),
            (launch.index, 2),
            (0, 2),
            (launch.scratch_size.into(), 1),
        ];
        let mut user_registers: Vec<u32> = Vec::with_capacity(16);
        for (bit, (value, words)) in inputs.into_iter().enumerate() {
            if properties >> bit & 1 != 0 {
                user_registers.extend(&[value as u32, (value >> 32) as u32, 0, 0][..words]);
            }
        }
        let (preloaded, first) = (preload & 0x7f, preload >> 7);
        for word in first..first + preloaded {
            user_registers.push(u32::from_le_bytes(
                platform.read(launch.arguments + 4 * word)?,
            ));
        }
        if preloaded > 0 {
            // Past the prologue for firmware that cannot preload.
            entry += 256;
        }
        user_registers.resize((resources >> 1 & 31) as usize, GARBAGE);
        launch.scratch_size = launch
            .scratch_size
            .next_multiple_of(chip.scratch_unit() / lanes as u32);
        let item_axes = 1 + (resources >> 11 & 3).min(2);
        Ok(Self {
            entry,
            lanes,
            item_id_mask: (1 << (10 * item_axes)) - 1,
            user_registers,
            wants_group_id: from_fn(|axis| resources >> (7 + axis) & 1 != 0),
            next_group: Some([0; 3]),
            groups: Vec::new(),
            rounds: 0,
            launch,
        })
    }

    /// How many lanes each wave has.
    pub fn lanes(&self) -> usize {
        self.lanes
    }

    /// Runs about `budget` instructions.
    pub fn run(
        &mut self,
        processor: &mut Processor,
        platform: &dyn Platform,
        budget: usize,
    ) -> Result<Progress, Fault> {
        let mut spent = 0;
        while spent < budget {
            for mut group in self
                .groups
                .extract_if(.., |group| group.has_only(&[State::Ended]))
            {
                processor.spare_waves.append(&mut group.waves);
            }
            let sleeps =
                |group: &Group| group.waves.iter().any(|wave| wave.state == State::Sleeping);
            let needs_another = self.groups.iter().all(sleeps) || self.rounds >= PATIENCE;
            match self.next_group {
                Some(id) if needs_another && self.groups.len() < RESIDENT_GROUPS => {
                    self.start_group(id, processor)
                }
                None if self.groups.is_empty() => return Ok(Progress::Finished),
                _ => self.rounds += 1,
            }
            let mut caches = processor.caches.iter_mut();
            let code = caches.find(|code| code.lanes == self.lanes);
            let code = code.expect("the dispatch is for this processor");
            for group in &mut self.groups {
                spent += group.take_turns(
                    processor.chip,
                    code,
                    platform,
                    self.launch.scratch_size as usize,
                )?;
            }
        }
        Ok(Progress::Running)
    }

    fn start_group(&mut self, id: [u32; 3], processor: &mut Processor) {
        let Launch { grid, group, .. } = self.launch;
        let left: [u32; 3] = from_fn(|axis| grid[axis] - id[axis] * group[axis]);
        self.next_group = (0..3).find(|&axis| left[axis] > group[axis]).map(|carry| {
            from_fn(|axis| {
                if axis < carry {
                    0
                } else {
                    id[axis] + u32::from(axis == carry)
                }
            })
        });
        let mut waves = Vec::new();

        let [width, height, depth]: [u32; 3] = from_fn(|axis| group[axis].min(left[axis]));
        let rows = (0..depth).flat_map(|z| (0..height).map(move |y| z << 20 | y << 10));
        let mut items = rows.flat_map(|row| (0..width).map(move |x| row | x));
        for _ in 0..(width * height * depth).div_ceil(self.lanes as u32) {
            let mut wave = processor.spare_waves.pop().unwrap_or_default();
            wave.lanes = self.lanes;
            wave.scalars.fill(GARBAGE);
            let ids = (0..3)
                .filter(|&axis| self.wants_group_id[axis])
                .map(|axis| id[axis]);
            let inputs = self.user_registers.iter().copied().chain(ids);
            wave.scalars
                .iter_mut()
                .zip(inputs)
                .for_each(|(register, input)| *register = input);
            let lanes = wave.vectors[0][..self.lanes]
                .iter_mut()
                .zip(&mut items)
                .map(|(lane, item)| *lane = item & self.item_id_mask);
            let exec = lanes.fold(0, |mask, ()| mask << 1 | 1);
            wave.set_mask(EXEC, exec);
            (wave.pc, wave.state, wave.indexing) = (self.entry, State::Running, [0; 2]);
            let scratch_size = self.launch.scratch_size as usize * self.lanes;
            if wave.scratch.len() < scratch_size {
                // Zeroed pages cost nothing until a deep stack touches them.
                wave.scratch = vec![0; scratch_size];
            }
            waves.push(wave);
        }
        let lds = vec![GARBAGE as u8; self.launch.lds_size as usize];
        self.groups.push(Group { waves, lds });
        self.rounds = 0;
    }
}

/// Returns how many instructions ran.
fn take_turn(context: &mut Context, code: &mut Code) -> Result<usize, Fault> {
    let mut spent = 0;
    while context.wave.state == State::Running && spent < TURN {
        let block = code.block(context.platform, context.wave.pc)?;
        context.wave.pc = block.end;
        for instruction in &block.instructions {
            (instruction.run)(context, instruction)?;
        }
        spent += block.instructions.len();
    }
    Ok(spent)
}
