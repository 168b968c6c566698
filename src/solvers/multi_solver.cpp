// Several shifts or masses: one multi-shift run gives each a guess, which its own solver then refines.
#include <algorithm>

#include "core/misuse.hpp"
#include "fields/by_source.hpp"
#include "fields/range.hpp"
#include "kdslash/plan.hpp"
#include "krylov/multi_shift.hpp"
#include "operators/cost.hpp"
#include "operators/operator_impl.hpp"
#include "solvers/solver_impl.hpp"

namespace kdslash {
namespace {

// A shared run cannot be deflated anew as it goes, so it takes the shifts that need deflation only as far as that
// lasts.
double shared_target(const std::optional<Deflation>& deflation, double shift, double target) {
  return deflation && shift < deflation->reach() ? std::max(target, Deflation::fall) : target;
}

class ForShifts : public MultiSolver::Impl {
 public:
  ForShifts(LinkSource& links, const Operators& operators, const Operator& shared, const std::vector<double>& shifts,
            const SolverOptions& options)
      : Impl(shifts),
        whole_(operators.exact),
        exact_(operators.exact),
        sloppy_(operators.sloppy),
        judge_(operators.judge),
        shared_(shared),
        run_(shared_, shifts, options, operators.sloppy.options().precision),
        solver_(judge_, exact_, sloppy_, options, parts(options)) {
    if (deflated_modes(options) > 0)
      solver_.take_deflation(deflation_.emplace(links, operators.exact, Recipe::Schur, options));
  }

  FermionField make_field() const override { return whole_.make_field(); }

  Refinement& one(int number) override {
    solver_.shift = values_.at(number);
    return solver_;
  }

  // Only the system's parity takes part.
  std::vector<SolveResult> solve(std::span<FermionField> x, const FermionField& b) override {
    const Sites parity = whole_.options().parity;
    if (b.sites() == Sites::All) refuse_other_parity(b);
    std::vector<FermionField> parts;
    for (const FermionField& field : x) parts.push_back(field.part(parity));
    auto results = Impl::solve(parts, b.part(parity));
    for (const FermionField& field : x) {
      if (field.sites() != Sites::All) continue;
      FermionField other = field.part(parity == Sites::Even ? Sites::Odd : Sites::Even);
      fill_zero(other);
    }
    return results;
  }

 private:
  SolverParts parts(const SolverOptions& options) {
    if (deflated_modes(options) == 0) return {};
    return {.first_guess = [this](FermionField& x, const FermionField& b) { deflation_->guess(x, b, solver_.shift); }};
  }

  // Zero would solve for such a source, but it is not what anyone means by one.
  void refuse_other_parity(const FermionField& b) const {
    const bool even = whole_.options().parity == Sites::Even;
    const int sources = whole_.options().rhs;
    if (b.shape() != field_shape(whole_.action(), sources)) return;  // which is refused later
    for (int i = 0; i < sources; ++i) {
      if (largest_real(b.part(whole_.options().parity), i, sources) > 0 || largest_real(b, i, sources) == 0) continue;
      throw BadSetting(concat("`shifts` solves on the ", even ? "even" : "odd", " sites, but ",
                              sources > 1 ? concat("source ", i) : "the source",
                              " lies wholly on the others; give `parity` ", even ? "odd" : "even"));
    }
  }

  void guess(std::span<FermionField> x, const FermionField& b, std::vector<Tally>& tallies) override {
    const auto target = [&](double shift) { return shared_target(deflation_, shift, 0.9 * tallies[0].tolerance); };
    std::optional<DenseMatrix> low;
    if (deflation_) {
      axpby(1, b, 0, x[0]);
      low = deflation_->remove_from(x[0]);
    }
    run_.solve(low ? x[0] : b, mapped(values_, target), tallies);
    for (int j = 0; j < std::ssize(x); ++j) {
      combine(x[j], {run_.sizes().begin(), run_.sizes().end()}, run_.solution(j), {0}, x[j]);
      if (low) deflation_->add_solution(x[j], *low, values_[j]);
    }
  }

  Operator whole_;
  PositiveSystem exact_, sloppy_, judge_, shared_;
  MultiShift run_;
  std::optional<Deflation> deflation_;
  SystemSolver solver_;
};

std::vector<double> mass_shifts(std::vector<double> masses) {
  for (double& mass : masses) mass *= 4 * mass;
  return masses;
}

// With S = 4 m² - H², x is S⁻¹ (2 m b + H b) on one parity. So b and H b are solved for, as two sources.
class ForMasses : public MultiSolver::Impl {
 public:
  ForMasses(LinkSource& links, const Operators& operators, const Operator& massless, const std::vector<double>& masses,
            const SolverOptions& options)
      : Impl(masses),
        exact_(operators.exact),
        system_(massless),
        run_(system_, mass_shifts(masses), options, operators.sloppy.options().precision),
        solver_(links, operators, options),
        pair_(exact_.lattice(), system_.make_field().shape(), Precision::Double, exact_.options().parity),
        scratch_(exact_.make_field()) {}

  FermionField make_field() const override { return exact_.make_field(); }

  Refinement& one(int number) override {
    solver_.set_mass(values_.at(number));
    return solver_;
  }

 private:
  void guess(std::span<FermionField> x, const FermionField& b, std::vector<Tally>& tallies) override {
    const int sources = exact_.options().rhs;
    FermionField half = scratch_.part(pair_.sites());
    exact_.apply(half, b, Form::Hop);
    for (int i = 0; i < sources; ++i) {
      copy_slice(pair_, i, b, i);
      copy_slice(pair_, sources + i, half, i);
    }
    // The residual of M is that of b, plus that of H b over 2 m; and H is of order 8 at most.
    const auto target = [&](double mass) {
      return shared_target(solver_.deflation, 4 * mass * mass,
                           0.5 * tallies[0].tolerance * std::min(1.0, std::abs(mass) / 2));
    };
    std::optional<DenseMatrix> low;
    if (solver_.deflation) low = solver_.deflation->remove_from(pair_);
    run_.solve(pair_, mapped(values_, target), tallies);

    for (int j = 0; j < std::ssize(x); ++j) {
      one(j);
      combine(pair_, {run_.sizes().begin(), run_.sizes().end()}, run_.solution(j), {0}, pair_);
      if (low) solver_.deflation->add_solution(pair_, *low, 0);
      FermionField own = x[j].part(pair_.sites());
      for (int i = 0; i < sources; ++i) {
        copy_slice(own, i, pair_, i);
        copy_slice(half, i, pair_, sources + i);
      }
      axpby(1, half, 2 * values_[j], own);
      SchurSystem(exact_).reconstruct(x[j], b, scratch_);
    }
  }

  Operator exact_;
  PositiveSystem system_;
  MultiShift run_;
  Solver::Impl solver_;
  FermionField pair_;
  FermionField scratch_;
};

struct Listed {
  std::vector<double> values;
};

void list_options(Listed& listed, const auto& option) { option("shifts-or-masses", listed.values, ""); }

void check_list(const std::vector<double>& values, const char* option, const SolverOptions& solver_options) {
  if (values.empty() || std::ssize(values) > max_slices)
    throw BadSetting(concat(option, " has ", values.size(), " values, but takes 1 to ", max_slices));
  if (solver_options.method.value_or(Method::Cg) != Method::Cg) throw BadSetting(concat(option, " needs `solver` cg"));
}

void require_room(const Lattice& lattice, const Action& action, const std::vector<double>& values,
                  const OperatorOptions& options, const SolverOptions& solver_options) {
  check_multigrid(geometry_of(lattice), solver_options);
  require_room_to_deflate(lattice.comm(), solver_options, [&](const SolverOptions& tried) {
    return multi_solver_memory(geometry_of(lattice), action, static_cast<int>(values.size()), options, tried);
  });
}

}  // namespace

void check_shifts(const Action& action, const std::vector<double>& shifts, const OperatorOptions& options,
                  const SolverOptions& solver_options) {
  check_list(shifts, "`shifts`", solver_options);
  // The staggered Schur form does not divide by the mass.
  const bool positive = describe(action).solvers.positive;
  check_solver(positive ? with_mass(action, 1) : action, options, solver_options);
  check_operator(action, Form::Schur, options);
  for (const double shift : shifts) {
    if (!std::isfinite(shift) || shift < 0)
      throw BadSetting(concat("`shifts` has ", shift, ", but each must be finite and not negative"));
  }
}

void check_masses(const Action& action, const std::vector<double>& masses, const OperatorOptions& options,
                  const SolverOptions& solver_options) {
  check_list(masses, "`masses`", solver_options);
  if (!describe(action).solvers.positive)
    throw BadSetting(concat("`masses` is for staggered fermions, whose mass is a shift; for ", name(action),
                            " run once for each `",
                            describe(action).slices.kind == Slices::Kind::Fifth ? "mass" : "kappa", "`"));
  if (options.rhs > max_slices / 2) throw BadSetting(concat("`masses` takes an `rhs` of at most ", max_slices / 2));
  for (const double mass : masses) check_solver(with_mass(action, mass), options, solver_options);
}

double multi_solver_memory(const Geometry& geometry, const Action& action, int count, const OperatorOptions& options,
                           const SolverOptions& solver_options) {
  // As for masses, which take more: an operator for twice the sources, and for each mass its solution and direction.
  OperatorOptions twice = sloppy_options(geometry.local(), action, options, solver_options, Precision::Single);
  const bool staggered = describe(action).solvers.positive;
  twice.rhs = std::min(staggered ? 2 * options.rhs : options.rhs, max_slices);
  const auto parity = [&](Precision precision) {
    return field_memory(geometry, field_shape(action, twice.rhs), precision, Sites::Even);
  };
  return solver_memory(geometry, action, options, solver_options) +
         (staggered || !solver_options.sloppy ? operator_memory(geometry, action, Form::Schur, twice) : 0) +
         3 * parity(Precision::Double) + (count + 3) * parity(twice.precision) +
         count * parity(std::min(twice.precision, Precision::Single));
}

MultiSolver MultiSolver::for_shifts(const GaugeField& gauge, const Action& action, const std::vector<double>& shifts,
                                    const OperatorOptions& options, const SolverOptions& solver_options) {
  require_same_values(gauge.lattice().comm(), action, options, solver_options, Listed{shifts});
  check_shifts(action, shifts, options, solver_options);
  require_room(gauge.lattice(), action, shifts, options, solver_options);
  LinkSource links(gauge);
  const OperatorOptions plain = without_temporal_gauge(options);
  const Operators operators(links, action, plain, solver_options);
  // The shared run has no reliable updates, so 16 bits would not take it far.
  const bool widens = !solver_options.sloppy && operators.sloppy.options().precision == Precision::Half;
  const Operator shared =
      widens ? make_sloppy(links, action, plain, solver_options, Precision::Single).value_or(operators.exact)
             : operators.sloppy;
  return MultiSolver(make_on_device<ForShifts>("a MultiSolver", links, operators, shared, shifts, solver_options));
}

MultiSolver MultiSolver::for_masses(const GaugeField& gauge, const Action& action, const std::vector<double>& masses,
                                    const OperatorOptions& options, const SolverOptions& solver_options) {
  require_same_values(gauge.lattice().comm(), action, options, solver_options, Listed{masses});
  check_masses(action, masses, options, solver_options);
  require_room(gauge.lattice(), action, masses, options, solver_options);
  const OperatorOptions plain = without_temporal_gauge(options);
  OperatorOptions twice = plain;
  twice.rhs *= 2;
  LinkSource links(gauge);
  const Operators operators(links, with_mass(action, masses.front()), plain, solver_options);
  std::optional<Operator> massless = make_sloppy(links, with_mass(action, 0), twice, solver_options, Precision::Single);
  if (!massless) massless = make_operator(links, with_mass(action, 0), exact_options(twice));
  return MultiSolver(make_on_device<ForMasses>("a MultiSolver", links, operators, *massless, masses, solver_options));
}

std::vector<SolveResult> MultiSolver::Impl::solve(std::span<FermionField> x, const FermionField& b) {
  if (x.size() != values_.size())
    throw Error(
        concat("there are ", values_.size(), " shifts or masses, but ", x.size(), " fields for their solutions"));
  for (std::size_t j = 0; j < x.size(); ++j) {
    for (const FermionField& other : x.first(j)) one(0).check(x[j], other);
    one(0).check(x[j], b);
  }
  std::vector<Tally> tallies(x.size(), one(0).new_tally());
  const double shared_seconds = seconds_of([&] { guess(x, b, tallies); });
  std::vector<SolveResult> results;
  for (int j = 0; j < std::ssize(x); ++j) {
    results.push_back(one(j).solve(x[j], b, Start::Guess, tallies[j]));
    results.back().seconds += shared_seconds / static_cast<double>(x.size());
  }
  return results;
}

MultiSolver::MultiSolver(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}

MultiSolver::Impl& MultiSolver::impl() const { return held_on_device(impl_, "a MultiSolver"); }

void MultiSolver::set_limits(double tolerance, int max_iterations) {
  impl().one(0).set_limits(tolerance, max_iterations);
}

FermionField MultiSolver::make_field() const { return impl().make_field(); }

SolveResult MultiSolver::solve(std::span<FermionField> x, const FermionField& b) const {
  SolveResult total;
  for (const SolveResult& one : impl().solve(x, b)) accumulate(total, one);
  return total;
}

}  // namespace kdslash
