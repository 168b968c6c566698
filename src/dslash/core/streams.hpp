// The part of DeviceTraits that orders work between execution space instances, without stopping the host.
#pragma once

#include <functional>
#include <optional>
#include <thread>

#include "core/device_traits.hpp"
#include "core/waiting.hpp"

namespace kdslash {

// An instance whose work overlaps that of the default one, and goes first where they compete. `number` is 0 or 1.
// A host has only the default instance.
const Space& side_instance(int number);

// A point in the work of an instance.
class Event {
 public:
  Event();
  ~Event();  // NOLINT(performance-trivially-destructible): not on a GPU
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;

  void record(const Space& space);
  // Whether the work before the point is done.
  bool passed() const;
  void wait() const {
    const Waiting waiting;
    // A thread of the network library may need this core to let the point pass.
    while (!passed()) std::this_thread::yield();
  }
  // Makes the later work of `space` wait for the point.
  void hold(const Space& space) const;

 private:
  [[maybe_unused]] void* native_ = nullptr;
  std::optional<Space> space_;  // without native events, waiting is a fence of this
};

// Work on the default instance, recorded once so that it can be queued again at the cost of one launch.
class Graph {
 public:
  static bool available();

  // `work` does not run. It may only launch kernels, whose arguments are kept as they are now.
  explicit Graph(const std::function<void()>& work);
  ~Graph();  // NOLINT(performance-trivially-destructible): not on a GPU
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  void launch() const;

 private:
  [[maybe_unused]] void* native_ = nullptr;
};

}  // namespace kdslash
