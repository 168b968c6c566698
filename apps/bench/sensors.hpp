// A GPU's clock, power, energy and throttling, in a build that found NVML.
#pragma once

#include "cli/report.hpp"

namespace kdslash::app {

class Sensors {
 public:
  // Of this rank's GPU, which is idle. Its energy counts from now.
  explicit Sensors(const std::vector<RankInfo>& ranks);

  // Empty if it is not known.
  static std::string driver();

  // Right after work, before the clock recovers.
  void sample();
  // For each rank, the worst of its samples, or null without any. Collective.
  std::vector<Json> gather() const;
  // The joules of all GPUs for each of the `runs` so far. NVML's counter moves about ten times a second, so this needs
  // two seconds of work, which it fills with further runs if it is given a way to make them. Collective.
  std::optional<double> energy(int runs, const std::function<void()>& run_again) const;

 private:
  double joules() const;  // not a number without a counter

  [[maybe_unused]] void* device_ = nullptr;
  double start_joules_ = NAN;
  double start_ = MPI_Wtime();
  Json worst_;
};

}  // namespace kdslash::app
