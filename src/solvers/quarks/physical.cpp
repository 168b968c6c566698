// The 4D quark of a 5D action.
#include "algebra/spinor.hpp"
#include "core/message.hpp"
#include "fields/by_source.hpp"
#include "fields/site_access.hpp"
#include "kdslash/plan.hpp"
#include "solve/solver_impl.hpp"

namespace kdslash {
namespace {

// Adds the spins of one chirality (0 is P+) of a slice to a slice of another field of spinors.
void add_chiral_half(FermionField& to, int to_slice, const FermionField& from, int from_slice, int chirality) {
  const SiteAccess<12> target(to);
  const SiteAccess<12> source(from);
  for_each_site(
      "kdslash::physical::chiral", to, 1, KOKKOS_LAMBDA(const Point& p, int /*slice*/) {
        const auto half = chiral_half(source.load(p, from_slice), chirality);
        const auto none = zeros<double, 6>();
        auto sum = target.load(p, to_slice);
        add(sum, 0.5, chirality == 0 ? join_chiral(half, none) : join_chiral(none, half));
        target.store(p, to_slice, sum);
      });
}

void check_pair(const Operator& dirac, const FermionField& four, const FermionField& five) {
  const auto fits = [&](const FermionField& field, FieldShape shape) {
    return field.shape() == shape && field.precision() == Precision::Double && field.sites() == Sites::All &&
           field.lattice().global() == dirac.lattice().global() && field.lattice().grid() == dirac.lattice().grid();
  };
  if (!fits(four, {}) || !fits(five, field_shape(dirac.action())))
    throw Error("a PhysicalMap needs double spinors on all sites of its lattice, with one slice and with ls");
}

}  // namespace

void check_physical(const Action& action) {
  if (!describe(action).slices.wall_source)
    throw BadSetting(concat("`physical` is for the 5D operators, and ", name(action), " is 4D"));
}

PhysicalMap::PhysicalMap(const GaugeField& gauge, const Action& action, const OperatorOptions& options)
    : dirac_(make_operator(
          gauge, action,
          {.time_boundary = options.time_boundary, .boundary_phase = options.boundary_phase, .stout = options.stout})) {
  check_physical(action);
}

PhysicalMap::PhysicalMap(const Solver& solver) : dirac_(solver.impl().operators.judge) {
  check_physical(dirac_.action());
}

// P+ of the source enters on the first slice and P- on the last, each times its wall's own + hopped D.
void PhysicalMap::to_5d(FermionField& b, const FermionField& source) const {
  check_pair(dirac_, source, b);
  const Slices& slices = dirac_.impl().description().slices;
  FermionField walls = dirac_.make_field();
  PerSource own(slices.count), hopped(slices.count);
  for (const int s : {0, slices.count - 1}) {
    add_chiral_half(walls, s, source, 0, s == 0 ? 0 : 1);
    own[s] = slices.wall_source(s)[0];
    hopped[s] = slices.wall_source(s)[1];
  }
  dirac_.impl().apply_in_frame(b, walls, Recipe::BareHop);
  combine(b, {{own, walls}, {hopped, b}});
}

void PhysicalMap::to_4d(FermionField& quark, const FermionField& x) const {
  check_pair(dirac_, quark, x);
  fill_zero(quark);
  add_chiral_half(quark, 0, x, x.shape().slices - 1, 0);
  add_chiral_half(quark, 0, x, 0, 1);
}

SolveResult Solver::solve_physical(FermionField& quark, const FermionField& source) const {
  const PhysicalMap walls(*this);
  FermionField b = make_field();
  walls.to_5d(b, source);
  FermionField x = make_field();
  const SolveResult result = solve(x, b);
  walls.to_4d(quark, x);
  return result;
}

}  // namespace kdslash
