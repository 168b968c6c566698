#include "solve/low_spectrum.hpp"

#include "eigen/search.hpp"
#include "eigen/spectrum.hpp"
#include "krylov/systems.hpp"
#include "solve/deflation.hpp"

namespace kdslash {
namespace {

// That one source finds and keeps, in a sloppy precision. It is fitted to the iterations on thermalised fields.
constexpr double modes_found = 3.5;

bool is_plain_staggered_solve(const Action& action, const SolverOptions& solver) {
  return describe(action).schur.positive() && deflated_modes(solver) == 0;
}

}  // namespace

// They pay only where links are most of the traffic, and do not fit in the cache.
bool may_take_narrow_links(const Extents& local, const Action& action, const OperatorOptions& options,
                           const SolverOptions& solver) {
  if (!is_plain_staggered_solve(action, solver) || solver.method.value_or(Method::Cg) != Method::Cg) return false;
  return options.link_precision || (DeviceTraits::gpu && !solver.sloppy && is_built("half") &&
                                    describe(action).stencil.improved && options.rhs < 4 && volume(local) >= 1 << 18);
}

bool may_take_block_cg(const Action& action, const OperatorOptions& options, const SolverOptions& solver) {
  return is_plain_staggered_solve(action, solver) && !solver.method && solver.sloppy != Precision::Half &&
         !options.link_precision && options.rhs > 1;
}

// Without a gap, the lowest node falls at least as fast as 1 / steps.
LowSpectrum::LowSpectrum(const Operator& dirac) : sites_(static_cast<double>(dirac.lattice().local_volume())) {
  const DiracSystem system(dirac.impl().with_sources(1), Recipe::Schur, Role::Positive);
  const double mass_term = std::pow(dirac.impl().description().schur.factor, 2);
  SpectrumProbe probe(system);
  const auto lowest = [&] { return std::sqrt(std::max(probe.bounds().lower - mass_term, 0.0)); };
  const double early = lowest();
  probe.extend(2 * probe.steps());
  gap_ = std::max(2 * lowest() - early, 0.0);
  const double modes = probe.below_lowest() * dimension_of(geometry_of(dirac.lattice()), dirac.action(), Form::Schur);
  spacing_ = (lowest() - gap_) / std::max(modes, 1.0);
}

// Otherwise a solve has too few iterations to gain from either.
bool LowSpectrum::is_light(double diagonal) { return diagonal != 0 && std::abs(diagonal) < 0.15; }

// An iteration on them takes 0.6 of the time, and restarts add at least a tenth to the iterations.
bool LowSpectrum::narrow_links_pay(double diagonal) const {
  return is_light(speed(diagonal, 0)) && speed(diagonal, modes_found) < 1.75 * speed(diagonal, 0);
}

bool LowSpectrum::block_cg_pays(double diagonal, int sources) const {
  // Further up, the eigenvalues crowd together.
  const double gain =
      std::min(speed(diagonal, modes_found * sources) / speed(diagonal, modes_found), std::pow(sources, 0.4));
  // An iteration costs more for its small matrices. On a GPU it also forgoes 16 bits, and waits twice for the host.
  const double cost = DeviceTraits::gpu ? 1.4 + sources / 100.0 + 1.3e6 / (sites_ * sources) : 1.25 + sources / 25.0;
  return is_light(speed(diagonal, 0)) && gain > cost;
}

}  // namespace kdslash
