//! Launching the kernel of an OpenMP target region.

use super::device_environment::least_shared_bytes;
use crate::launch::{Argument, ArgumentBlock, Arguments};
use crate::memory::{Memory, Region};
use crate::program::{Grid, Kernel, Loop, Sizing, TargetRegion};
use crate::queue::Queue;
use offload_image::{ExecutionMode, LaunchParam, Param, ParamKind};
use plugin_core::{Result, error};
use smallvec::SmallVec;

/// The launch environment of a kernel that needs none.
const NO_ENVIRONMENT: usize = usize::MAX;
/// The reduction buffer follows the launch environment at this distance, so that it is aligned.
const BUFFER_OFFSET: usize = 256;

impl TargetRegion {
    /// The size of its reduction buffer, or 0.
    fn buffer_bytes(&self, grid: &Grid) -> usize {
        let records = match self.environment.launch_param {
            Some(LaunchParam::Last) => grid.groups[0] as usize,
            _ => self.environment.reduction_records.unwrap_or(0) as usize,
        };
        records.saturating_mul(self.environment.reduction_bytes as usize)
    }
}

impl Kernel {
    /// How the work-items of its groups divide its work.
    pub fn mode(&self) -> ExecutionMode {
        self.target_region()
            .map_or(ExecutionMode::Bare, |region| region.environment.mode)
    }

    #[inline]
    fn sized_region(&self) -> Option<&TargetRegion> {
        self.target_region()
            .filter(|region| region.environment.mode != ExecutionMode::Bare)
    }

    /// The grid that liboffload gives a launch. For a bare kernel it is the one asked for. For any
    /// other, the counts along x are requests for teams and threads, in which 0 asks for the default.
    #[inline]
    pub fn requested_grid(&self, groups: [u32; 3], group_size: [u32; 3]) -> Grid {
        let mut grid = Grid::new(groups, group_size);
        if let Some(region) = self.sized_region() {
            let request = Loop::new(0).teams(groups[0]).threads(group_size[0]);
            let (teams, threads) = region.sizing.choose(request);
            (grid.groups[0], grid.group_size[0]) = (teams.into(), threads.into());
        }
        grid
    }

    /// The grid that a launch of `request` gets.
    pub fn loop_grid(&self, request: Loop) -> Result<Grid> {
        self.grid_by(Sizing::choose, request)
    }

    /// The grid that an OpenMP program's launch of `request` gets, which may be faster than LLVM's.
    pub fn region_grid(&self, request: Loop) -> Result<Grid> {
        self.grid_by(Sizing::choose_tuned, request)
    }

    #[inline]
    fn grid_by(&self, rule: fn(&Sizing, Loop) -> (u64, u64), request: Loop) -> Result<Grid> {
        let Some(region) = self.sized_region() else {
            if request.teams > 0 && request.threads > 0 {
                return Ok(Grid::new(request.teams, request.threads));
            }
            return Err(self.launch_error(error!(
                InvalidArgument,
                "it is a bare kernel, whose grid does not follow from a loop's length; give both teams and threads, or launch it with a grid"
            )));
        };
        let (mut teams, threads) = rule(&region.sizing, request);
        // The compiler's host code would ask for these. More would repeat a region that has no loop.
        if let Some(most) = region.environment.max_teams
            && request.teams == 0
            && region.environment.mode != ExecutionMode::SpmdNoLoop
        {
            teams = teams.min(most.into());
        }
        Ok(Grid::new(teams, threads))
    }

    fn launch_param(&self) -> Option<LaunchParam> {
        let place = self.target_region()?.environment.launch_param;
        place.filter(|_| !self.params().is_empty())
    }

    /// The parameters that the caller of a loop supplies: all but the launch environment.
    pub fn loop_params(&self) -> &[Param] {
        let params = self.params();
        match self.launch_param() {
            None => params,
            Some(LaunchParam::First) => &params[1..],
            Some(_) => &params[..params.len() - 1],
        }
    }
}

/// OpenMP passes a scalar in the low bytes of a word, whose other bytes the kernel ignores.
fn widen(argument: &Argument<'_>, param: &Param) -> Option<[u8; 8]> {
    let Argument::Value(bytes @ &[_, ..]) = *argument else {
        return None;
    };
    let mut word = [0; 8];
    word.get_mut(..bytes.len())?.copy_from_slice(bytes);
    (param.size == 8 && param.kind != ParamKind::Pointer).then_some(word)
}

impl Queue {
    /// Adds a launch whose grid follows from `request`, and supplies its launch environment.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch).
    pub unsafe fn launch_loop(
        &self,
        kernel: &Kernel,
        request: Loop,
        arguments: &[Argument<'_>],
    ) -> Result<()> {
        let grid = kernel.loop_grid(request)?;
        let Some(region) = kernel.target_region() else {
            // SAFETY: the caller's promise.
            return unsafe { self.launch(kernel, &grid, Arguments::List(arguments)) };
        };
        let params = kernel.loop_params();
        let place = kernel.launch_param();
        Arguments::check_count(arguments, params).map_err(|error| kernel.launch_error(error))?;
        let environment = self.launch_environment(kernel, region, &grid)?;

        let pairs = arguments.iter().zip(params);
        let words: SmallVec<[Option<[u8; 8]>; 24]> = pairs
            .map(|(argument, param)| widen(argument, param))
            .collect();
        let mut list: SmallVec<[Argument<'_>; 25]> = (arguments.iter().zip(&words))
            .map(|(argument, word)| word.as_ref().map_or(*argument, |it| Argument::Value(it)))
            .collect();
        let supplied = match &environment {
            Some(memory) => Argument::Write(memory.region()),
            None => Argument::Pointer(NO_ENVIRONMENT),
        };
        let arguments = match place {
            None => Arguments::List(&list),
            Some(LaunchParam::First) => {
                list.insert(0, supplied);
                Arguments::SuppliedFirst(&list)
            }
            Some(_) => {
                list.push(supplied);
                Arguments::List(&list)
            }
        };
        // SAFETY: the launch keeps its environment alive. The rest is the caller's promise.
        unsafe { self.launch(kernel, &grid, arguments) }
    }

    /// Adds a launch as a compiler's host code asks for it, with one of `words` for each parameter.
    /// It puts the launch environment into the word at `environment_at`, and returns what must be
    /// kept until the launch has finished. It gets at least the dynamic shared memory that
    /// `LIBOMPTARGET_SHARED_MEMORY_SIZE` asks for.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch).
    pub unsafe fn launch_region(
        &self,
        kernel: &Kernel,
        grid: &Grid,
        words: &mut [u64],
        environment_at: Option<usize>,
    ) -> Result<Option<Memory>> {
        let grid = grid.shared_bytes(grid.shared_bytes.max(least_shared_bytes()));
        let mut environment = None;
        if let Some(word) = environment_at.and_then(|index| words.get_mut(index)) {
            if let Some(region) = kernel.target_region() {
                environment = self.launch_environment(kernel, region, &grid)?;
            }
            *word = environment.as_ref().map_or(NO_ENVIRONMENT, Memory::address) as u64;
        }
        let mut block = ArgumentBlock::new();
        Arguments::lay_out_words(words, kernel.params(), &mut block)
            .map_err(|error| kernel.launch_error(error))?;
        // SAFETY: the caller's promise.
        unsafe { self.launch(kernel, &grid, Arguments::Block(&block)) }.map(|()| environment)
    }

    /// The launch environment of `kernel`, if it needs one.
    fn launch_environment(
        &self,
        kernel: &Kernel,
        region: &TargetRegion,
        grid: &Grid,
    ) -> Result<Option<Memory>> {
        let (buffer_bytes, place) = (region.buffer_bytes(grid), kernel.launch_param());
        // After LLVM 22 it also tells the kernel how much dynamic shared memory it has.
        let is_needed =
            buffer_bytes > 0 || place == Some(LaunchParam::Last) && grid.shared_bytes > 0;
        let made = is_needed.then(|| self.new_environment(place, buffer_bytes, grid.shared_bytes));
        made.transpose().map_err(|error| kernel.launch_error(error))
    }

    /// A launch environment with counters of zero and a reduction buffer of `buffer_bytes`. Each launch
    /// has its own, from the pool, since launches on other queues may run at the same time.
    fn new_environment(
        &self,
        place: Option<LaunchParam>,
        buffer_bytes: usize,
        shared_bytes: usize,
    ) -> Result<Memory> {
        let memory = self.allocate(BUFFER_OFFSET.saturating_add(buffer_bytes))?;
        let buffer = (memory.region().address + BUFFER_OFFSET) as u64;
        let record: [u64; 4] = match place {
            // The size has the upper half of a word, behind a counter.
            Some(LaunchParam::Last) => [buffer, 0, (shared_bytes as u64) << 32, 0],
            _ => [0, buffer, 0, 0],
        };
        let from = Region::ordinary(record.as_ptr().expose_provenance(), size_of_val(&record));
        // SAFETY: the memory is tracked, and a copy is done with ordinary memory when it returns.
        unsafe { self.copy(memory.region().part(0, from.bytes())?, from) }?;
        Ok(memory)
    }
}
