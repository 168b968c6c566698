// The base of a method whose scalars stay on the device, so that the host only queues its iterations.
//
// The kernel that finishes a sum also applies the method's rule to each source's scalars, and decides whether they
// halt. From then on, the iterations that are already queued change nothing. So results do not depend on how far ahead
// the host is.
#pragma once

#include "krylov/method.hpp"
#include "krylov/vector_kernels.hpp"

namespace kdslash {

// A method's scalars for one source extend this.
struct QueuedState : Convergence {
  int source = 0;
  bool moves = false;  // whether the next vector kernel changes x and r. Only the last rule can have set it

  // Called once it is known whether the sources halt.
  KDSLASH_INLINE void settled() {}
};

enum class Moment : std::uint8_t {
  Resume,  // after a reliable update
  Within,  // in the middle of an iteration
  End,
};

// Calls rule.decide(state, its totals) for each source that takes part, then settles what they share.
template <class State, class Rule>
struct Decide {
  State* all;
  Convergence* shown;  // to the host
  int sources;
  Rule rule;

  KDSLASH_INLINE void operator()(const Team& team, const double* totals) const {
    int votes = 0;
    Kokkos::parallel_reduce(
        Kokkos::TeamThreadRange(team, sources),
        [&](int source, int& sum) {
          State own = all[source];
          own.moves = false;
          if (Rule::moment == Moment::Resume ? own.outcome == Outcome::Running : own.goes_on())
            rule.decide(own, totals + Rule::sums * source);
          all[source] = own;
          sum += own.vote();
        },
        votes);
    if constexpr (Rule::moment != Moment::Within) {
      Kokkos::parallel_for(Kokkos::TeamThreadRange(team, sources), [&](int source) {
        State own = all[source];
        own.halted = votes <= 0;
        own.settled();
        shown[source] = all[source] = own;
      });
    }
  }
};

// Whether the rate so far foretells the next halt. An iteration that is queued beyond that is wasted.
enum class Pace : std::uint8_t { Steady, Erratic };

// The part that does not depend on the method's scalars.
class IterationQueue : public KrylovMethod {
 public:
  void iterate(const std::function<void()>& counted) override;
  std::span<const Convergence> sources() const override { return {shown_.data(), shown_.size()}; }
  void forget_system() override;

 protected:
  IterationQueue(const Workspace& work, Pace pace);

  // Queues one iteration. It may only launch kernels, the same ones every time.
  virtual void step() = 0;

  const LinearOperator& system_;
  FermionField r_, x_;  // the workspace's
  Kokkos::View<Convergence*, DeviceTraits::PinnedMemory> shown_;
  const SumsOverRanks& over_ranks_;
  // The host waits for the last decision, and not for the vector kernels after it, which cover the next launch.
  Event decided_;
  bool recording_ = false;
  int iterations_in_step_ = 1;

 private:
  int steps_to_queue() const;
  // Whether the next steps come from the graph, which this records if it must.
  bool replays();

  int max_ahead_;
  std::optional<Graph> graph_;
  std::int64_t graph_reductions_ = 0;
  bool warm_ = false;  // a step has run, so the next neither tunes nor allocates
};

template <class State>
class QueuedMethod : public IterationQueue {
 public:
  QueuedMethod(const Workspace& work, Pace pace) : IterationQueue(work, pace) {}

  void start(const std::vector<Convergence>& sources) override {
    std::vector<State> states(sources.size());
    for (int i = 0; i < std::ssize(sources); ++i) {
      shown_(i) = static_cast<Convergence&>(states[i]) = sources[i];
      states[i].source = i;
    }
    copy_to_device(states_.data(), states.data(), states.size());
  }

 protected:
  // Queues rule(state, sums, records of the fields...) for each record, and then rule.decide on the totals.
  template <class Rule, class... Fields>
  void reduce(const char* label, const Rule& rule, const Fields&... fields) {
    const std::array all = {fields...};
    const auto launch = [&]<int lanes>(const auto& body) {
      Summation::shared().gather<Rule::sums, lanes>(label, all[0], states_.size(), body);
    };
    on_records(rule, states_.data(), {}, all, std::make_integer_sequence<int, sizeof...(fields)>(), launch);
    decide(rule);
  }

  // Queues rule.decide on the totals of the last sums.
  template <class Rule>
  void decide(const Rule& rule) {
    Summation::shared().conclude(r_.lattice().comm(), over_ranks_,
                                 Decide<State, Rule>{states_.data(), shown_.data(), system_.sources(), rule});
    if (Rule::moment != Moment::Within && !recording_) decided_.record(Space());
  }

  // Queues kernel(state, record of x, records of the fields...) for each record.
  template <class Kernel, class... Fields>
  void update(const char* label, const Kernel& kernel, const Fields&... fields) {
    const std::array all = {fields...};
    const auto launch = [&]<int lanes>(const auto& body) {
      for_each_record<lanes>(label, all[0], states_.size(), body);
    };
    on_records(kernel, states_.data(), span_of(x_), all, std::make_integer_sequence<int, sizeof...(fields)>(), launch);
  }

 private:
  View<State*> states_{"kdslash::solver::states", shown_.size()};
};

}  // namespace kdslash
