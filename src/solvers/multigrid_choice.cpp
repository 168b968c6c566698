#include "solvers/multigrid_choice.hpp"

#include "multigrid/levels.hpp"
#include "multigrid/multigrid.hpp"
#include "solvers/deflation.hpp"

namespace kdslash {
namespace {

// In iterations of BiCGStab or Cg on one source, as docs/multigrid.md measures them.
constexpr double setup_work = DeviceTraits::gpu ? 3500 : 3000;
constexpr double solve_work = DeviceTraits::gpu ? 120 : 200;

// A smaller block leaves a coarse operator that costs more than the fine one.
constexpr int least_block = 64;

// A sound set-up needs far fewer outer iterations than this.
constexpr int poor_iterations = 48;
constexpr int max_improvements = 3;

bool blocks_well(const Geometry& geometry, const MultigridOptions& options) {
  try {
    return volume(choose_blocks(geometry, options).front()) >= least_block;
  } catch (const BadSetting&) {
    return false;
  }
}

}  // namespace

bool may_use_multigrid(const Lattice& lattice, const Action& action, const OperatorOptions& options,
                       const SolverOptions& solver) {
  if (solver.method || deflated_modes(solver) > 0) return solver.method == Method::Multigrid;
  const Geometry geometry = geometry_of(lattice);
  SolverOptions turned = solver;
  turned.method = Method::Multigrid;
  return has_method(action, Method::Multigrid) && blocks_well(geometry, solver.multigrid) &&
         has_memory(lattice.comm(), solver_memory(geometry, action, options, turned));
}

void check_multigrid(const Geometry& geometry, const SolverOptions& solver_options) {
  const MultigridOptions& given = solver_options.multigrid;
  if (solver_options.method == Method::Multigrid) {
    choose_blocks(geometry, given);
  } else if (given != MultigridOptions()) {
    throw BadSetting("the options that begin with `mg-` are for `solver` multigrid; give that too, or leave them out");
  }
}

MultigridChoice::MultigridChoice(const Operators& operators, const IteratedSystem& exact, const SolverOptions& options)
    : operators_(operators), exact_(exact), options_(options) {
  if (options.method || !operators.for_multigrid()) may_turn_ = false;
  options_.modes.reset();
  if (options.method == Method::Multigrid) set_up([] {});
}

MultigridChoice::~MultigridChoice() = default;

bool MultigridChoice::may_turn() {
  if (may_turn_) return *may_turn_;
  const Operator& dirac = operators_.exact;
  const Geometry geometry = geometry_of(dirac.lattice());
  may_turn_ = has_memory(dirac.lattice().comm(), 1.1 * multigrid_memory(geometry, dirac.options(), options_.multigrid,
                                                                        operators_.single.options().precision));
  return *may_turn_;
}

// Makes what is missing, does `work`, and leaves a cycle ready. One that is interrupted leaves nothing half built.
void MultigridChoice::set_up(const std::function<void()>& work) try {
  seconds_ += seconds_of([&] {
    if (!multigrid_) multigrid_ = std::make_unique<Multigrid>(operators_, options_);
    work();
    multigrid_->cycle(exact_.direction);
    if (!iteration_) outer_.emplace(operators_.single);
    outer_->direction = exact_.direction;
    if (iteration_) return;
    const auto cycle = [this](FermionField& z, const FermionField& r) {
      multigrid_->cycle(exact_.direction).apply(z, r);
    };
    iteration_.emplace(exact_, *outer_, SolverOptions{.method = Method::Multigrid, .progress = options_.progress},
                       SolverParts{.preconditioner = cycle});
  });
} catch (...) {
  forget();
  throw;
}

// Like a skier who rents until the rent would have bought the skis, a solver turns once its solves have wasted, or
// plainly will waste, what the set-up costs.
Iteration& MultigridChoice::choose(Tally& tally, Iteration& usual) {
  const bool interrupted = std::exchange(tally.interrupted, false);
  const bool was_multigrid = tally.method == Method::Multigrid;
  if (!was_multigrid && !tally.stalled_method && (multigrid_ || interrupted)) tally.method = Method::Multigrid;
  tally.can_turn = tally.method != Method::Multigrid && !tally.stalled_method && may_turn();
  if (tally.method != Method::Multigrid) {
    const double sources = exact_.sources();
    tally.patience =
        tally.can_turn ? static_cast<int>(solve_work + std::max(0.0, setup_work - wasted_) / sources) : INT_MAX;
    return usual;
  }
  set_up([&] {
    if (!interrupted || !was_multigrid) return;
    ++improvements_;
    iteration_.reset();  // its fields make room
    multigrid_->improve();
  });
  tally.in_double = false;
  tally.patience = improvements_ < max_improvements ? poor_iterations : INT_MAX;
  tally.sloppy = std::max(tally.sloppy, operators_.sloppy.options().precision);
  return *iteration_;
}

void MultigridChoice::account(Tally& tally, int steps) {
  if (tally.method == Method::Multigrid) {
    tally.bytes += multigrid_->cycle(exact_.direction).take_bytes();
  } else {
    wasted_ += std::max(0.0, steps - solve_work) * exact_.sources();
  }
}

void MultigridChoice::follow_parameters() {
  if (multigrid_ && !multigrid_->follow_parameters()) forget();
  if (outer_ && &outer_->dirac().impl() != &operators_.single.impl()) iteration_.reset();
}

void MultigridChoice::forget() {
  iteration_.reset();
  outer_.reset();
  multigrid_.reset();
  wasted_ = 0;
  improvements_ = 0;
}

std::vector<Level> MultigridChoice::levels() const { return multigrid_ ? multigrid_->levels() : std::vector<Level>(); }

}  // namespace kdslash
