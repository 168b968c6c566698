#include "krylov/systems.hpp"

#include "operators/cost.hpp"

namespace kdslash {

OperatorOptions exact_options(OperatorOptions options) {
  options.precision = Precision::Double;
  options.halo_precision.reset();
  return options;
}

// A GPU waits for memory, so the fewest bytes win. But where many slices share each link, 8 reals save next to nothing
// and are less accurate than 12; and a small lattice waits for its launches, whatever the precision. A host waits for
// its arithmetic, to which 16 bits add.
OperatorOptions sloppy_options(const Extents& local, const Action& action, OperatorOptions options,
                               const SolverOptions& solver, Precision narrowest) {
  const int slices = options.rhs * describe(action).slices.count;
  const bool large = DeviceTraits::gpu && volume(local) * slices > 1 << 15;
  options.precision = solver.sloppy.value_or(large ? narrowest : Precision::Single);
  if (solver.sloppy) return options;
  if (!is_built(name(options.precision)))
    options.precision = is_built("single") ? Precision::Single : Precision::Double;
  if (large) options.reconstruct = slices < 4 ? Reconstruct::Eight : Reconstruct::Twelve;
  return options;
}

OperatorOptions single_options(OperatorOptions options) {
  options.precision = Precision::Single;
  options.halo_precision.reset();
  options.reconstruct = std::max(options.reconstruct, Reconstruct::Twelve);
  return options;
}

// Compressed links are not quite the user's, so the residual that counts is that of the links as given. However close
// the two are, a large solution magnifies the difference.
std::optional<OperatorOptions> judge_options(OperatorOptions options) {
  if (options.reconstruct == Reconstruct::Eighteen && !options.temporal_gauge) return std::nullopt;
  options.reconstruct = Reconstruct::Eighteen;
  options.temporal_gauge = false;
  options.tuner.reset();
  return exact_options(options);
}

std::optional<Operator> make_sloppy(LinkSource& links, const Action& action, const OperatorOptions& options,
                                    const SolverOptions& solver, Precision narrowest) {
  OperatorOptions own = sloppy_options(links.lattice().local(), action, options, solver, narrowest);
  if (halo_precision(own) == Precision::Double) return std::nullopt;
  if (solver.sloppy) return make_operator(links, action, own);
  // Links may lie outside SU(3), or outside the range of a float; or there may be no memory for another copy.
  for (const Reconstruct reconstruct : {Reconstruct::Eight, Reconstruct::Twelve, Reconstruct::Eighteen}) {
    if (reconstruct < own.reconstruct) continue;
    own.reconstruct = reconstruct;
    try {
      Operator sloppy = make_operator(links, action, own);
      sloppy.impl().terms(Recipe::Iterated, Dagger::No);
      return sloppy;
    } catch (const Error&) {
      continue;
    }
  }
  return std::nullopt;
}

Operators::Operators(LinkSource& links, const Action& action, const OperatorOptions& options,
                     const SolverOptions& solver, bool for_multigrid)
    : exact(make_operator(links, action, exact_options(options))),
      sloppy(exact),
      judge(exact),
      single(exact),
      for_multigrid_(for_multigrid),
      options_(options),
      solver_{.sloppy = solver.sloppy} {
  if (judge_options(options)) judge = make_operator(links, action, *judge_options(options));
  sloppy = make_sloppy(links, action, options, solver).value_or(exact);
  single = make_single(links, action);
}

Operator Operators::make_single(LinkSource& links, const Action& action) const {
  if (halo_precision(sloppy.options()) != Precision::Half) return sloppy;
  if (!for_multigrid_ || !is_built("single")) return exact;
  // Its links are compressed only if those of `sloppy` could be.
  return make_operator(links, action, single_options(sloppy.options()));
}

void Operators::change(LinkSource& links, const Prepare& prepare) {
  std::map<Operator::Impl*, Operator::Impl::Change> changes;
  const auto add = [&](const Operator& dirac) {
    if (changes.contains(&dirac.impl())) return;
    const Operator::Impl::Change change = prepare(dirac.impl());
    if (!change.fields.clover.singular.empty()) throw Error(change.fields.clover.singular);
    changes.emplace(&dirac.impl(), change);
  };
  add(exact);
  add(judge);
  try {
    add(sloppy);
    add(single);
  } catch (const Error&) {
    if (solver_.sloppy) throw;
    sloppy = make_sloppy(links, changes.at(&exact.impl()).action, options_, solver_).value_or(exact);
    single = make_single(links, changes.at(&exact.impl()).action);
  }
  // In a fixed order, as the ranks must take them alike.
  for (const Operator& dirac : {exact, judge, sloppy, single}) {
    if (const auto change = changes.extract(&dirac.impl())) dirac.impl().take(change.mapped());
  }
}

void Operators::set_mass(double mass) const {
  for (const Operator& dirac : {exact, sloppy, judge, single}) dirac.impl().set_mass(mass);
}

PositiveSystem::PositiveSystem(const Operator& dirac, Recipe recipe) : SchurSystem(dirac, {}), recipe_(recipe) {
  if (recipe == Recipe::Full || !SchurSystem::positive()) between_ = PositiveSystem::make_field();
}

FermionField PositiveSystem::make_field() const {
  return recipe_ == Recipe::Full ? dirac_.make_field() : SchurSystem::make_field();
}

void PositiveSystem::apply(FermionField& out, const FermionField& in, Dagger /*dagger*/) const {
  dirac_.impl().apply_in_frame(between_ ? *between_ : out, in, recipe_);
  if (between_) dirac_.impl().apply_in_frame(out, *between_, recipe_, Dagger::Yes);
}

void IteratedSystem::apply(FermionField& out, const FermionField& in, Dagger dagger, const Fusion& fusion) const {
  dirac_.impl().apply_in_frame(out, in, recipe, dagger == direction ? Dagger::No : Dagger::Yes, fusion);
}

// The adjoint is R† S† L†, so there the two factors change places.
bool IteratedSystem::to_source(FermionField& source, FermionField& scratch) const {
  return multiply(source, scratch, direction == Dagger::No ? Recipe::Left : Recipe::Right);
}

void IteratedSystem::to_solution(FermionField& solution, FermionField& scratch) const {
  multiply(solution, scratch, direction == Dagger::No ? Recipe::Right : Recipe::Left);
}

bool IteratedSystem::multiply(FermionField& field, FermionField& scratch, Recipe factor) const {
  if (recipe == Recipe::Schur || !dirac_.impl().terms(factor, direction).before) return false;
  dirac_.impl().apply_in_frame(scratch, field, factor, direction);
  axpby(1, scratch, 0, field);
  return true;
}

void apply_with(const LinearOperator& system, FermionField& out, const FermionField& in, Dagger dagger,
                const Fusion& fusion) {
  if (const auto* ours = dynamic_cast<const IteratedSystem*>(&system)) return ours->apply(out, in, dagger, fusion);
  system.apply(out, in, dagger);
  run_epilogue(*fusion.epilogue, out);
}

}  // namespace kdslash
