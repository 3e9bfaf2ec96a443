//! The functions that compilers call for constructs.
//!
//! All share one contract: their arguments are as a compiler writes them. Those with dependences
//! ignore them, since libomp has resolved them before the call.

use crate::abi::{EntryArrays, KernelArguments, MapType, Mapper};
use crate::mapping::{Construct, Entries, Lifetime};
use crate::source::{Location, Name};
use crate::{compiler, devices, region, report};
use plugin_core::{Result, error};
use std::ptr::null;

/// The result of a launch that makes the program run the region on the host.
const RUN_ON_HOST: i32 = -1;
/// The number of teams that stands for a region without a `teams` construct.
const NO_TEAMS: i32 = -1;
/// That of LLVM 23.
const LATEST_VERSION: u32 = 5;

#[derive(Clone, Copy)]
enum DataConstruct {
    Begin,
    End,
    Update,
}

impl DataConstruct {
    fn name(self) -> &'static str {
        match self {
            Self::Begin => "data region",
            Self::End => "data region's end",
            Self::Update => "data update",
        }
    }

    fn run(self, location: Location, device: i64, entries: &Entries) -> Result<()> {
        let Some(device) = devices::for_construct(device)? else {
            return Ok(());
        };
        let mut construct = Construct::new(&device.data, location, entries, self.name())?;
        match self {
            Self::Begin => {
                construct.enter(Lifetime::Unknown)?;
                construct.finish_uploads()?;
                construct.return_addresses(entries);
            }
            Self::End => construct.exit_data()?,
            Self::Update => construct.update(entries)?,
        }
        construct.end();
        Ok(())
    }
}

/// Defines a data construct's functions: two with names and mappers, and two older ones without.
/// With `nowait` the caller is a task on one of libomp's own threads, and so may wait for the copies.
macro_rules! data_construct {
    ($construct:ident: $($with_mappers:ident, $older:ident);*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $with_mappers(
            location: Location, device: i64, count: i32, bases: *mut usize, begins: *const usize,
            sizes: *const i64, types: *const MapType, names: *const Name, mappers: *const Option<Mapper>,
        ) {
            let arrays = EntryArrays { bases, begins, sizes, types, names, mappers };
            // SAFETY: the module's contract.
            let entries = unsafe { Entries::new(arrays, count) };
            report::or_fatal(stringify!($with_mappers), || DataConstruct::$construct.run(location, device, &entries));
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $older(
            device: i64, count: i32, bases: *mut usize, begins: *const usize, sizes: *const i64, types: *const MapType,
        ) {
            // SAFETY: the module's contract.
            unsafe { $with_mappers(Location::default(), device, count, bases, begins, sizes, types, null(), null()) }
        }
    )*};
}

data_construct!(Begin: __tgt_target_data_begin_mapper, __tgt_target_data_begin;
    __tgt_target_data_begin_nowait_mapper, __tgt_target_data_begin_nowait);
data_construct!(End: __tgt_target_data_end_mapper, __tgt_target_data_end;
    __tgt_target_data_end_nowait_mapper, __tgt_target_data_end_nowait);
data_construct!(Update: __tgt_target_data_update_mapper, __tgt_target_data_update;
    __tgt_target_data_update_nowait_mapper, __tgt_target_data_update_nowait);

/// # Safety
/// `arguments` are as a compiler writes them for the region `key`.
#[inline]
unsafe fn launch(location: Location, device: i64, key: usize, arguments: &KernelArguments) -> i32 {
    report::or_fatal("a target region", || {
        let Some(device) = devices::for_construct(device)? else {
            return Ok(RUN_ON_HOST);
        };
        compiler::note_launch(arguments.version);
        if arguments.version > LATEST_VERSION {
            return Err(error!(
                Unsupported,
                "the program passes a region's arguments in version {}, and this library knows 1 to {LATEST_VERSION}; build it with LLVM 19 to 23",
                arguments.version
            ));
        }
        // SAFETY: the caller's promise.
        unsafe { region::run(&device.data, device.region(key)?, location, arguments) }.map(|()| 0)
    })
}

/// The arguments of a call that has no more than these.
fn first_version(
    count: u32,
    arrays: EntryArrays,
    trip_count: u64,
    teams: i32,
    threads: i32,
) -> KernelArguments {
    KernelArguments {
        version: 1,
        count,
        arrays,
        trip_count,
        flags: 0,
        teams: [if teams == NO_TEAMS { 1 } else { teams as u32 }, 1, 1],
        threads: [threads as u32, 1, 1],
        shared_bytes: 0,
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __tgt_target_kernel(
    location: Location,
    device: i64,
    teams: i32,
    threads: i32,
    key: usize,
    given: *const KernelArguments,
) -> i32 {
    // SAFETY: the module's contract. Only the fields of its version are read.
    unsafe {
        let mut arguments = match (*given).version {
            ..=1 => first_version(
                (*given).count,
                (*given).arrays,
                (*given).trip_count,
                teams,
                threads,
            ),
            _ => *given,
        };
        if teams == NO_TEAMS {
            arguments.teams[0] = 1;
        }
        launch(location, device, key, &arguments)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __tgt_target_kernel_nowait(
    location: Location,
    device: i64,
    teams: i32,
    threads: i32,
    key: usize,
    given: *const KernelArguments,
) -> i32 {
    // SAFETY: the module's contract.
    unsafe { __tgt_target_kernel(location, device, teams, threads, key, given) }
}

thread_local! {
    /// The length of the loop that this thread's next older launch runs, or 0.
    static TRIP_COUNT: std::cell::Cell<u64> = const { std::cell::Cell::new(0) };
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_push_target_tripcount(_device: i64, trip_count: u64) {
    TRIP_COUNT.set(trip_count);
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_push_target_tripcount_mapper(
    _location: Location,
    _device: i64,
    trip_count: u64,
) {
    TRIP_COUNT.set(trip_count);
}

/// Defines the launches of LLVM 14 and earlier: with teams and without, each with mappers and without.
macro_rules! older_launches {
    ($($teams_mappers:ident, $teams:ident, $mappers:ident, $plain:ident);*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $teams_mappers(
            location: Location, device: i64, key: usize, count: u32, bases: *mut usize, begins: *const usize,
            sizes: *const i64, types: *const MapType, names: *const Name, mappers: *const Option<Mapper>,
            teams: i32, threads: i32,
        ) -> i32 {
            let arrays = EntryArrays { bases, begins, sizes, types, names, mappers };
            // SAFETY: the module's contract.
            unsafe { launch(location, device, key, &first_version(count, arrays, TRIP_COUNT.take(), teams, threads)) }
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $teams(
            device: i64, key: usize, count: u32, bases: *mut usize, begins: *const usize, sizes: *const i64,
            types: *const MapType, teams: i32, threads: i32,
        ) -> i32 {
            // SAFETY: the module's contract.
            unsafe { $teams_mappers(Location::default(), device, key, count, bases, begins, sizes, types, null(), null(), teams, threads) }
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $mappers(
            location: Location, device: i64, key: usize, count: u32, bases: *mut usize, begins: *const usize,
            sizes: *const i64, types: *const MapType, names: *const Name, mappers: *const Option<Mapper>,
        ) -> i32 {
            // SAFETY: the module's contract.
            unsafe { $teams_mappers(location, device, key, count, bases, begins, sizes, types, names, mappers, NO_TEAMS, 0) }
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $plain(
            device: i64, key: usize, count: u32, bases: *mut usize, begins: *const usize, sizes: *const i64,
            types: *const MapType,
        ) -> i32 {
            // SAFETY: the module's contract.
            unsafe { $teams(device, key, count, bases, begins, sizes, types, NO_TEAMS, 0) }
        }
    )*};
}

older_launches!(__tgt_target_teams_mapper, __tgt_target_teams, __tgt_target_mapper, __tgt_target;
    __tgt_target_teams_nowait_mapper, __tgt_target_teams_nowait, __tgt_target_nowait_mapper, __tgt_target_nowait);

#[unsafe(no_mangle)]
extern "C" fn ompx_dump_mapping_tables() {
    report::or_fatal("ompx_dump_mapping_tables", || {
        for number in 0..devices::count() {
            if let Some(device) = devices::resolve(number as i64)? {
                device.data.print_table();
            }
        }
        Ok(())
    });
}
