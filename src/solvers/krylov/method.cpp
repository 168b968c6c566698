// The list of methods, and the host's side of those that are queued.
#include <algorithm>

#include "core/misuse.hpp"
#include "halo/transport_choice.hpp"
#include "krylov/queued_method.hpp"

namespace kdslash {

MethodKind kind_of(Method method) {
  // In the order of Method.
  constexpr std::array kinds = {method_kind<Method::Cg>, method_kind<Method::BiCgStab>, method_kind<Method::Gcr>,
                                method_kind<Method::BlockCg>};
  return kinds.at(static_cast<std::size_t>(checked(method, Method::BlockCg, "Method")))();
}

std::string_view name(Method method) {
  static const Choices<Method> choices = choices_of(method);
  return choices.at(static_cast<std::size_t>(checked(method, choices.back().second, "Method"))).first;
}

std::vector<Method> all_methods() {
  return mapped(choices_of(Method()), [](const auto& choice) { return choice.second; });
}

Workspace make_workspace(const LinearOperator& sloppy, const Approximation& preconditioner) {
  const FermionField r = sloppy.make_field();
  if (r.sites() == Sites::All) throw Error("the fields of a LinearOperator must hold one parity");
  if (sloppy.sources() != 1 && sloppy.sources() != r.shape().slices)
    throw Error("a LinearOperator must have one source, or one for each slice");
  return {sloppy, preconditioner, r, {r.lattice(), r.shape(), std::min(r.precision(), Precision::Single), r.sites()}};
}

IterationQueue::IterationQueue(const Workspace& work, Pace pace)
    : system_(work.system),
      r_(work.r),
      x_(work.partial),
      shown_("kdslash::solver::shown", system_.sources()),
      over_ranks_(sums_of(r_.lattice())) {
  // Ranks whose hosts do the sums wait for each anyway. So may a host whose vector kernels outlast a launch.
  const double size = static_cast<double>(r_.bytes()) / DeviceTraits::slab_bytes();
  const int ahead = !DeviceTraits::gpu || (r_.lattice().ranks() > 1 && !over_ranks_.queued()) ? 1
                    : size < 1.2                                                              ? 32
                    : size < 8 && pace == Pace::Steady                                        ? 16
                                                                                              : 1;
  // All must queue the same iterations, even on unlike GPUs.
  max_ahead_ = static_cast<int>(all_reduce(r_.lattice().comm(), ahead, MPI_MIN));
}

void IterationQueue::forget_system() {
  graph_.reset();
  warm_ = false;
}

// As many as should pass before the next halt, at the rate so far.
int IterationQueue::steps_to_queue() const {
  double to_update = max_ahead_;
  double to_end = 1;
  for (const Convergence& own : sources()) {
    if (!own.goes_on()) continue;
    const double rate = own.iterations > 0 && own.residual2 < 1 ? std::log(own.residual2) / own.iterations : -1;
    to_update = std::min(to_update, std::log(own.updates.due_level() / own.level) / rate);
    to_update = std::min<double>(to_update, own.next_update() - own.iterations);
    to_end = std::max(to_end, std::log(own.target2 / own.residual2) / rate);
  }
  return static_cast<int>(std::max(1.0, std::min(to_update, to_end) / iterations_in_step_));
}

bool IterationQueue::replays() {
  if (!Graph::available() || max_ahead_ == 1 || !warm_) return false;
  if (!system_.replayable() || over_ranks_.all_reduce) return false;
  if (graph_) return true;
  recording_ = true;
  graph_reductions_ = reductions_of([&] { graph_.emplace([&] { step(); }); });
  all_reduces -= graph_reductions_;
  recording_ = false;
  return true;
}

void IterationQueue::iterate(const std::function<void()>& counted) {
  while (!sources().front().halted) {
    const bool from_graph = replays();
    const std::vector<Convergence> before(sources().begin(), sources().end());
    const int steps = warm_ ? steps_to_queue() : 1;
    for (int i = 0; i < steps; ++i) from_graph ? graph_->launch() : step();
    if (from_graph) decided_.record(Space());
    if (from_graph) all_reduces += steps * graph_reductions_;
    warm_ = true;
    decided_.wait();
    int made = 0;
    for (std::size_t i = 0; i < before.size(); ++i)
      made = std::max(made, sources()[i].iterations - before[i].iterations);
    for (; made > 0; --made) counted();
  }
}

}  // namespace kdslash
