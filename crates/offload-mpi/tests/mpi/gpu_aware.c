/* Preloaded, this makes Open MPI take the device pointers of the stand-in CUDA driver, in those
   calls in which a CUDA-aware build takes them. In any other call such a pointer faults.

   GPU_AWARE_RANKS lists the ranks that say so, as digits. Even ranks answer as Open MPI does, and
   odd ones as MPICH does. */
#include <mpi.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static int says_yes(int parity) {
  int rank;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank % 2 == parity && strchr(getenv("GPU_AWARE_RANKS"), '0' + rank);
}

int MPIX_Query_cuda_support(void) { return says_yes(0); }

int MPIX_GPU_query_support(int kind, int *is_supported) {
  *is_supported = kind == 0 && says_yes(1);
  return MPI_SUCCESS;
}

/* The stand-in sets one bit in the address of the host memory that holds a device's bytes. */
static void *storage(const void *address) {
  uintptr_t device_bit = says_yes(0) || says_yes(1) ? (uintptr_t)1 << 48 : 0;
  return (void *)((uintptr_t)address & ~device_bit);
}

int MPI_Isend(const void *from, int count, MPI_Datatype type, int rank, int tag, MPI_Comm comm,
              MPI_Request *request) {
  return PMPI_Isend(storage(from), count, type, rank, tag, comm, request);
}

int MPI_Irecv(void *to, int count, MPI_Datatype type, int rank, int tag, MPI_Comm comm,
              MPI_Request *request) {
  return PMPI_Irecv(storage(to), count, type, rank, tag, comm, request);
}

int MPI_Bcast(void *data, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  return PMPI_Bcast(storage(data), count, type, root, comm);
}

int MPI_Reduce(const void *from, void *to, int count, MPI_Datatype type, MPI_Op op, int root,
               MPI_Comm comm) {
  return PMPI_Reduce(storage(from), storage(to), count, type, op, root, comm);
}

int MPI_Allreduce(const void *from, void *to, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm comm) {
  return PMPI_Allreduce(storage(from), storage(to), count, type, op, comm);
}
