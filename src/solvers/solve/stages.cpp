#include "solve/stages.hpp"

#include <algorithm>

#include "core/system.hpp"

namespace kdslash {
namespace {

// What multigrid costs, in iterations of BiCGStab or Cg on one source, as docs/multigrid.md measures it.
double setup_work(bool half) {
  if (build_info().gpu) return 2600;
  return half ? 4800 : 3000;
}
double solve_work() { return build_info().gpu ? 120 : 200; }

// The set-up's cost in iterations on all sources. A GPU's launches take as long as 16384 further sites would. The
// sources share them, and the set-up pays a third of them, since much of it works on several vectors at once.
double setup_iterations(const Circumstances& given) {
  const double launches = build_info().gpu ? 16384 : 0;
  return setup_work(given.half) * (launches / 3 + given.sites) / (launches + given.sources * given.sites);
}

// Like a skier who rents until the rent would have bought the skis, a solver turns to multigrid once its solves have
// wasted, or plainly will waste, what the set-up costs. It counts iterations and reads no clock.
int budget_before_multigrid(const Circumstances& given) {
  const double unpaid = setup_iterations(given) - given.wasted / given.sources;
  return static_cast<int>(solve_work() + std::max(0.0, unpaid));
}

// A sound set-up needs far fewer than 48 outer iterations. A poor one is improved, and the last is given longer.
void add_multigrid(Plan& plan, int first) {
  constexpr int last = 3;
  for (int improvements = first; improvements <= last; ++improvements) {
    std::vector<Ending> mends = {Ending::Slow};
    if (improvements == first) mends.push_back(Ending::Stalled);
    plan.push_back({Method::Gcr, Width::Single, Aid::Multigrid, mends, improvements < last ? 48 : 500, improvements});
  }
}

}  // namespace

double wasted_of(int iterations) { return std::max(0.0, iterations - solve_work()); }

Plan plan_for(const Circumstances& given) {
  using enum Ending;
  const Width first = given.sloppy ? Width::Sloppy : Width::Exact;
  const Aid aid = given.deflates ? Aid::Modes : Aid::None;
  Plan plan;
  if (given.method == Method::Multigrid) {
    add_multigrid(plan, given.improvements);
  } else if (given.may_turn) {
    // A method that is lost has a spectrum around the origin, where multigrid's smoother fails too.
    const int budget = budget_before_multigrid(given);
    plan.push_back({given.method, first, aid, {}, budget});
    if (given.sloppy) plan.push_back({given.method, Width::Exact, aid, {Rounding}, budget});
    add_multigrid(plan, 0);
  } else if (given.narrow_links) {
    plan.push_back({Method::Cg, Width::NarrowLinks});
  } else if (given.method != Method::Cg) {
    // In 16 bits, the sources of a block lose all that they gain from each other.
    const bool shares = given.method == Method::BlockCg && given.sources > 1;
    plan.push_back({given.method, given.sloppy && shares ? Width::Single : first, aid});
    if (given.sloppy) plan.push_back({given.method, Width::Exact, aid, {Rounding, Stalled}});
  }
  // Cg converges on any spectrum, so it has the last word.
  plan.push_back({Method::Cg, first, aid, {Slow, Stalled, Lost}});
  if (given.narrow_links) plan.back().mends.push_back(Rounding);
  if (given.sloppy) plan.push_back({Method::Cg, Width::Exact, aid, {Rounding, Stalled, Lost}});
  return plan;
}

}  // namespace kdslash
