// Times work that all ranks do together. Every call is collective, and every rank gets the same figures.
#pragma once

#include <algorithm>
#include <cmath>

#include "check/expected.hpp"
#include "cli/report.hpp"
#include "judge/statistics.hpp"
#include "kdslash/runtime.hpp"
#include "operators/cost.hpp"

namespace kdslash::app {

inline constexpr int min_calls = 3;
inline constexpr int max_calls = 1 << 24;

inline double slowest(double seconds, MPI_Comm comm = MPI_COMM_WORLD) { return all_reduce(comm, seconds, MPI_MAX); }

inline void start_together(MPI_Comm comm = MPI_COMM_WORLD) {
  fence();
  watched(MPI_Barrier, comm);
}

inline double time_batch(const std::function<void()>& call, int calls, MPI_Comm comm = MPI_COMM_WORLD) {
  start_together(comm);
  return slowest(seconds_of(call, calls), comm);
}

// Makes the first call, which may tune and allocate, then warms up. Returns the calls that fill a batch.
inline int warm_up(const std::function<void()>& call, double batch_seconds, MPI_Comm comm = MPI_COMM_WORLD) {
  call();
  for (int calls = 1; calls < max_calls; calls *= 2) {
    const double seconds = time_batch(call, calls, comm);
    if (seconds >= batch_seconds / 2)
      return std::max(min_calls, static_cast<int>(std::ceil(calls * batch_seconds / seconds)));
  }
  return max_calls;
}

inline Timing time_batches(
    const std::function<void()>& call, int batches, int calls, const std::function<void()>& after_batch = [] {}) {
  std::vector<double> times(batches);
  for (double& time : times) {
    const Region region("kdslash::timed_batch");
    time = time_batch(call, calls) / calls;
    after_batch();
  }
  return summarise(times);
}

// Every rank's own median of `seconds`.
inline std::vector<double> own_times(const std::function<double()>& seconds, int batches) {
  std::vector<double> own(batches);
  for (double& time : own) {
    start_together();
    time = seconds();
  }
  std::vector<double> all(ranks_in());
  all[rank_in()] = median(own);
  sum_in_place(MPI_COMM_WORLD, all.data(), all.size());
  return all;
}

// Each phase's median over the repeats, on its slowest rank, for so many `calls`.
inline Json phases_us(const std::function<Phases()>& call, int repeats, double calls) {
  std::vector<Phases> samples(repeats);
  for (Phases& sample : samples) {
    start_together();
    sample = call();
  }
  const auto us = [&](double Phases::* phase) {
    return 1e6 * calls * median(mapped(samples, [&](const Phases& sample) { return slowest(sample.*phase); }));
  };
  return {{"pack", us(&Phases::pack)},
          {"exchange", us(&Phases::exchange)},
          {"interior", us(&Phases::interior)},
          {"exterior", us(&Phases::exterior)}};
}

inline Json describe_timing(const Timing& timing) {
  return {{"time_us", 1e6 * timing.median},
          {"time_us_min", 1e6 * timing.least},
          {"time_us_max", 1e6 * timing.most},
          {"scatter", timing.scatter}};
}

inline Json describe_check(const Verdict& verdict) {
  return {{"error", verdict.error},
          {"tolerance", verdict.tolerance},
          {"verified", verdict.passed()},
          {"sites_checked", verdict.sites_checked},
          {"failed_ranks", verdict.failed_ranks}};
}

}  // namespace kdslash::app
