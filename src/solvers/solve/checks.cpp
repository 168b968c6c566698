// What a Solver allows, and the memory that it needs.
#include "eigen/dirac_modes.hpp"
#include "kdslash/plan.hpp"
#include "multigrid/levels.hpp"
#include "operators/cost.hpp"
#include "solve/solver_impl.hpp"

namespace kdslash {
namespace {

void check_method(const Action& action, const SolverOptions& solver) {
  if (!has_method(action, Method::Cg))
    throw BadSetting(concat("`operator` ", name(action), ": no solver applies to it; choose a Dirac operator"));
  if (solver.method == Method::Multigrid && !has_method(action, Method::Multigrid))
    throw BadSetting(concat("`solver` multigrid is for wilson, clover, twisted-mass and twisted-clover, and not for ",
                            name(action), "; use `deflate`"));
  if (solver.method == Method::Multigrid && deflated_modes(solver) > 0)
    throw BadSetting("`solver` multigrid deals with the low modes itself; leave `deflate` and `modes` out");
  if (!has_method(action, solver.method.value_or(Method::Cg)))
    throw BadSetting(
        concat("`solver` ", name(*solver.method), " does not converge for ", name(action), "; use `solver` cg"));
  if (solver.modes && solver.deflate > 0) throw BadSetting("`deflate` and `modes` do not go together; leave one out");
  if (!solver.save_setup.empty() && solver.method != Method::Multigrid && deflated_modes(solver) == 0)
    throw BadSetting("`save-setup` would have nothing to save; give `deflate`, or `solver` multigrid");
  if (solver.modes && (solver.modes->vectors.empty() || !solver.modes->converged))
    throw BadSetting("`modes` are empty, or have not converged");
}

void check_narrow_links(const Action& action, const OperatorOptions& options, const SolverOptions& solver) {
  check_operator(action, Form::Schur, narrow_options(options, Precision::Half));
  if (solver.sloppy.value_or(Precision::Half) != Precision::Half)
    throw BadSetting(concat("`link-precision` quarter is for `sloppy` half, and not ", name(*solver.sloppy)));
  const bool staggered = describe(action).schur.positive();
  if (solver.method == Method::BlockCg || (staggered && !may_take_narrow_links({}, action, options, solver)))
    throw BadSetting(
        "`link-precision` quarter does not serve block-cg, and staggered fermions only in cg without modes");
}

void check_several(const Action& action, int rhs, const SolverOptions& solver, const SolveTask& task) {
  const char* const option = task.shifts.empty() ? "`masses`" : "`shifts`";
  if (!task.shifts.empty() && !task.masses.empty())
    throw BadSetting("`shifts` and `masses` do not go together; leave one out");
  check_count(task.shifts.empty() ? task.masses : task.shifts, option);
  if (task.dagger == Dagger::Yes)
    throw BadSetting(concat("`dagger` and ", option, " do not go together; leave one out"));
  if (solver.method.value_or(Method::Cg) != Method::Cg) throw BadSetting(concat(option, " needs `solver` cg"));
  for (const double shift : task.shifts) {
    if (!std::isfinite(shift) || shift < 0)
      throw BadSetting(concat("`shifts` has ", shift, ", but each must be finite and not negative"));
  }
  if (task.masses.empty()) return;
  if (!describe(action).schur.positive())
    throw BadSetting(concat("`masses` is for staggered fermions, whose mass is a shift; for ", name(action),
                            " run once for each `",
                            describe(action).slices.kind == Slices::Kind::Fifth ? "mass" : "kappa", "`"));
  if (task.form != Form::Full) throw BadSetting("`masses` solves the full form; on one parity, give `shifts` of 4 m^2");
  if (rhs > max_slices / 2) throw BadSetting(concat("`masses` takes an `rhs` of at most ", max_slices / 2));
}

}  // namespace

Method default_method(const Action& action) {
  return describe(action).schur.spectrum == Spectrum::RightHalfPlane ? Method::BiCgStab : Method::Cg;
}

bool has_method(const Action& action, Method method) {
  const Description description = describe(action);
  const Spectrum spectrum = description.schur.spectrum;
  if (method == Method::Multigrid) return takes_sources(action) && description.stencil.family == Family::Wilson;
  return spectrum != Spectrum::None && (spectrum != Spectrum::AroundOrigin || kind_of(method).takes_any_spectrum);
}

void check_count(const std::vector<double>& values, const char* option) {
  if (values.empty() || std::ssize(values) > max_slices)
    throw BadSetting(concat(option, " has ", values.size(), " values, but takes 1 to ", max_slices));
}

void check_solver(const Action& action, const OperatorOptions& options, const SolverOptions& solver_options,
                  const SolveTask& task) {
  if (options.precision != Precision::Double)
    throw BadSetting(concat("`precision` ", name(options.precision), ": solutions are in double; use `sloppy` ",
                            name(options.precision), " to iterate in lower precision"));
  if (task.form != Form::Full && task.form != Form::Schur)
    throw BadSetting(concat("`form` ", name(task.form), ": only full and schur are solved"));
  check_bounds(solver_options);
  if (options.link_precision) check_narrow_links(action, options, solver_options);
  if (task.several() > 0) check_several(action, options.rhs, solver_options, task);
  check_method(action, solver_options);
  if (solver_options.method == Method::BlockCg && solver_options.sloppy == Precision::Half && options.rhs > 1)
    throw BadSetting("`solver` block-cg gains nothing in 16 bits; give `sloppy` single or double, or leave it out");
  if (!task.tolerances.empty() && std::ssize(task.tolerances) != task.solutions())
    throw BadSetting(
        concat("`tolerances` has ", task.tolerances.size(), " values for ", task.solutions(), " solutions"));
  for (const double tolerance : task.tolerances) check_bounds({.tolerance = tolerance});
  // The whole solution needs the inverse of the site term, as SchurSym does. The staggered Schur form does not.
  for (const double mass : task.masses) check_operator(with_mass(action, mass), Form::SchurSym, exact_options(options));
  const bool whole = task.form == Form::Full && task.several() == 0;
  check_operator(action, whole || !describe(action).schur.positive() ? Form::SchurSym : Form::Schur,
                 exact_options(options));
}

void check_multigrid(const Geometry& geometry, const SolverOptions& solver_options) {
  const MultigridOptions& given = solver_options.multigrid;
  if (solver_options.method == Method::Multigrid) {
    choose_levels(geometry, given);
  } else if (given != MultigridOptions()) {
    throw BadSetting("the options that begin with `mg-` are for `solver` multigrid; give that too, or leave them out");
  }
}

Extras extras_for(const Extents& local, const Action& action, const OperatorOptions& options,
                  const SolverOptions& solver, const SolveTask& usual, bool may_turn) {
  const double twice_mass = usual.masses.empty() ? describe(action).schur.factor : 0;
  const bool light = twice_mass == 0 || LowSpectrum::is_light(twice_mass);
  const bool block = solver.method == Method::BlockCg || (light && may_take_block_cg(action, options, solver));
  return {.single = may_turn || solver.method == Method::Multigrid || block || (usual.several() > 1 && !solver.sloppy),
          .narrow = (light || options.link_precision) && may_take_narrow_links(local, action, options, solver)};
}

double solver_memory(const Geometry& geometry, const Action& action, const OperatorOptions& options,
                     const SolverOptions& solver_options, const SolveTask& task) {
  const auto half_field = [&](Precision precision) {
    return field_memory(geometry, field_shape(action, options.rhs), precision, Sites::Even);
  };
  // The operators are set up one after another.
  const auto further = [&](Form form, const OperatorOptions& own) {
    return operator_memory(geometry, action, form, own) - setup_memory(geometry, action, own);
  };
  const auto judge = judge_options(options);
  const OperatorOptions sloppy = sloppy_options(geometry.local(), action, options, solver_options.sloppy);
  const bool multigrid = solver_options.method == Method::Multigrid;
  // Three whole fields and two halves, and the method's halves with two that it is given. Its precision may rise to
  // double.
  const int halves = 10 + kind_of(multigrid ? Method::Cg : solver_options.method.value_or(Method::Cg)).fields;
  double bytes =
      operator_memory(geometry, action, Form::Schur, exact_options(options)) + halves * half_field(Precision::Double);
  // Deflation copies the sources, of which a multi-shift run may have twice as many. Modes that are given add nothing.
  if (deflated_modes(solver_options) > 0) bytes += 2 * half_field(Precision::Double);
  if (const int modes = solver_options.deflate; modes > 0) {
    bytes += !solver_options.setup.empty()                ? (modes + 2) * half_field(Precision::Single) / options.rhs
             : solver_options.sloppy == Precision::Double ? modes_memory(geometry, action, modes, Form::Schur, options)
                                                          : deflation_memory(geometry, action, modes, options);
  }
  if (judge) bytes += further(Form::Full, *judge);
  if (halo_precision(sloppy) != Precision::Double) bytes += further(Form::Schur, sloppy);
  const Extras extras = extras_for(geometry.local(), action, options, solver_options, task, false);
  if (halo_precision(sloppy) == Precision::Half && extras.single)
    bytes += further(Form::Schur, single_options(action, sloppy));
  // A NarrowSolver has two operators, four whole fields and a method.
  if (extras.narrow)
    bytes += 2 * further(Form::Schur, narrow_options(options, Precision::Half)) + 12 * half_field(Precision::Double);
  if (multigrid) bytes += multigrid_memory(geometry, options, solver_options.multigrid, sloppy.precision);
  if (task.several() < 2) return bytes;
  // The shared run has a source, five fields, and a solution and a direction for each shift. Masses take twice that.
  const Precision widest =
      DeviceTraits::gpu && sloppy.precision == Precision::Half ? Precision::Single : Precision::Double;
  const double shared = half_field(Precision::Double) + (5 + 2 * task.several()) * half_field(widest);
  return bytes + (task.masses.empty() ? 1 : 2) * shared;
}

// A smaller block than 64 sites leaves a coarse operator that costs more than the fine one.
bool may_use_multigrid(const Lattice& lattice, const Action& action, const OperatorOptions& options,
                       const SolverOptions& solver) {
  if (solver.method || deflated_modes(solver) > 0 || !has_method(action, Method::Multigrid)) return false;
  const Geometry geometry = geometry_of(lattice);
  SolverOptions turned = solver;
  turned.method = Method::Multigrid;
  const std::optional<Extents> coarse = usual_coarse_extents(geometry, solver.multigrid);
  return coarse && volume(geometry.global) >= 64 * volume(*coarse) &&
         has_memory(lattice.comm(), 1.1 * solver_memory(geometry, action, options, turned));
}

}  // namespace kdslash
