// What all tuning shares: timing candidates, and keeping the choice in a Tuner's cache.
#pragma once

#include <algorithm>

#include "core/message.hpp"
#include "core/system.hpp"
#include "kdslash/operator.hpp"

namespace kdslash {

// Every call is collective.
template <class Shape>
class Trials {
 public:
  // `run` must outlive it.
  Trials(MPI_Comm comm, const Shape& first, const std::function<void(const Shape&)>& run)
      : comm_(comm), run_(run), best_(first), tried_{first} {
    seconds(first);
    calls_ = static_cast<int>(std::clamp(1e-3 / seconds(first), 1.0, 10.0));
    best_time_ = measure(first);
  }

  const Shape& best() const { return best_; }

  // Whether a new shape is clearly faster than the best, which it then becomes.
  bool improves(const Shape& shape) {
    if (std::ranges::find(tried_, shape) != tried_.end()) return false;
    tried_.push_back(shape);
    const double time = measure(shape);
    if (time > 0.995 * best_time_) return false;
    best_ = shape;
    best_time_ = time;
    return true;
  }

 private:
  double seconds(const Shape& shape) const {
    const double own = seconds_of([&] {
      for (int i = 0; i < calls_; ++i) run_(shape);
    });
    return all_reduce(comm_, own, MPI_MAX) / calls_;
  }

  double measure(const Shape& shape) const { return std::min(seconds(shape), seconds(shape)); }

  MPI_Comm comm_;
  const std::function<void(const Shape&)>& run_;
  int calls_ = 1;
  Shape best_;
  double best_time_ = 0;
  std::vector<Shape> tried_;
};

// The `count` numbers that the cache has for `key` if they fit, or else those that `search` finds. Every rank gets the
// same. Collective.
std::vector<int> cached_choice(const Tuner& tuner, MPI_Comm comm, const std::string& key, int count,
                               const std::function<bool(const std::vector<int>&)>& fits,
                               const std::function<std::vector<int>()>& search);

}  // namespace kdslash
