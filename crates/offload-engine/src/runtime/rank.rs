//! The local rank: a process's number among those that a launcher has started on one machine.

use plugin_core::{Result, error};

/// The launchers' variables, of which the first that is set counts.
///
/// A process inherits the variables of every launcher above it, and only the nearest one's is its
/// own. So they are listed as launchers nest: Slurm may start `mpirun`, and either may start `torchrun`.
const VARIABLES: [&str; 7] = [
    // torchrun.
    "LOCAL_RANK",
    // Open MPI.
    "OMPI_COMM_WORLD_LOCAL_RANK",
    // Hydra, which is the `mpiexec` of MPICH, MVAPICH and Intel MPI.
    "MPI_LOCALRANKID",
    // MVAPICH's `mpirun_rsh`, from version 3 on and before it.
    "MVP_COMM_WORLD_LOCAL_RANK",
    "MV2_COMM_WORLD_LOCAL_RANK",
    // Cray's PALS.
    "PALS_LOCAL_RANKID",
    // Slurm's `srun`.
    "SLURM_LOCALID",
];

/// This process's local rank, which is 0 if no launcher started it. An empty variable is not set.
pub(super) fn local_rank() -> Result<usize> {
    for name in VARIABLES {
        let value = std::env::var_os(name).unwrap_or_default();
        match value.to_string_lossy().trim() {
            "" => {}
            text => {
                return text.parse().map_err(|_| {
                    error!(
                        InvalidArgument,
                        "{name} is {value:?}; expected this process's number on its machine, from 0. \
                         Correct it or unset it"
                    )
                });
            }
        }
    }
    Ok(0)
}
