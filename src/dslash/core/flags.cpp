#include "core/flags.hpp"

#include <thread>

#include "core/collective.hpp"

#ifndef KDSLASH_GPU

void kdslash::give_way(unsigned tries) {
  if (tries % 1024 != 0) return;
  int found = 0;
  if (mpi_is(MPI_Is_thread_main)) MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
  std::this_thread::yield();
}

#endif
