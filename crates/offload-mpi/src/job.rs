//! Running one rank of a job, so that its failure ends the others.

use crate::{Communicator, raw};
use mpi::Threading;
use mpi::topology::SimpleCommunicator;
use std::error::Error;
use std::panic::{self, AssertUnwindSafe};

/// Initialises MPI, calls `rank` with the communicator of all ranks, and finalises MPI. If MPI is
/// running already, it is left so.
///
/// If `rank` fails or panics, this prints the error and ends every rank at once, with status 1. A `main`
/// that returned the error instead would first wait for the other ranks to end.
pub fn run<T>(rank: impl FnOnce(&Communicator) -> Result<T, Box<dyn Error>>) -> T {
    let _universe = mpi::initialize_with_threading(Threading::Multiple);
    let world = Communicator::new(&SimpleCommunicator::world());
    let world = world.unwrap_or_else(|error| raw::abort(error));
    match panic::catch_unwind(AssertUnwindSafe(|| rank(&world))) {
        Ok(Ok(value)) => value,
        Ok(Err(error)) => {
            let causes = std::iter::successors(Some(&*error), |&error| error.source());
            let texts: Vec<String> = causes.map(ToString::to_string).collect();
            raw::abort(texts.join(": "))
        }
        // The panic has printed its own message.
        Err(_) => raw::abort("it panicked"),
    }
}
