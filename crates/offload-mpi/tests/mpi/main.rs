//! The crate and its example under Open MPI's `mpirun`, on each rank's GPU or else the CPU.
//! On the stand-in CUDA driver, they also run with an MPI that takes device pointers.

mod collectives;
mod heat;
mod job;
mod lifetimes;
mod messages;
mod rank;
