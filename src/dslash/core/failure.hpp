// Ends a job cleanly whether all of its ranks fail or only some.
#pragma once

#include <algorithm>
#include <chrono>
#include <iostream>
#include <new>
#include <thread>

#include "core/message.hpp"

namespace kdslash {

inline constexpr int failure_status = 2;

inline bool all_arrive(MPI_Comm comm, std::chrono::milliseconds patience) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(comm, &request);
  const auto deadline = std::chrono::steady_clock::now() + patience;
  int done = 0;
  while (MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return done != 0;
}

inline void report(MPI_Comm comm, const std::string& message) {
  const int rank = rank_in(comm);
  // Higher ranks wait longer, so that of several that fail, the lowest usually speaks alone.
  if (!all_arrive(comm, std::chrono::milliseconds(2000 + 250 * std::min(rank, 8)))) {
    std::cerr << concat("kdslash: error on rank ", rank, ": ", message, '\n');
    MPI_Abort(MPI_COMM_WORLD, failure_status);
  }
  const auto messages = all_gather(comm, message);
  if (rank != 0) return;
  std::cerr << concat("kdslash: error: ", message, '\n');
  const auto other = std::ranges::find_if(messages, [&](const std::string& text) { return text != message; });
  if (other != messages.end())
    std::cerr << concat("kdslash: error on rank ", other - messages.begin(), ": ", *other, '\n');
}

// Returns what `job` returns. If it throws on every rank of MPI_COMM_WORLD, one rank prints the message and all return
// 2. If the others have not failed too within two seconds, a failed rank prints its number and its message and aborts
// the job with status 2. Collective.
inline int run_guarded(const std::function<int()>& job) {
  // The job may fail in the middle of its own collectives, so failures meet on a communicator of their own.
  MPI_Comm comm = MPI_COMM_NULL;
  watched(MPI_Comm_dup, MPI_COMM_WORLD, &comm);
  int status = failure_status;
  try {
    status = job();
  } catch (const std::bad_alloc&) {
    report(comm, "out of memory");
  } catch (const BadSetting& error) {
    report(comm, error.for_command_line());
  } catch (const std::exception& error) {
    report(comm, error.what());
  }
  MPI_Comm_free(&comm);
  return status;
}

}  // namespace kdslash
