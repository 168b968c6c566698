#include "eigen/dirac_modes.hpp"

#include "krylov/precisions.hpp"
#include "operators/cost.hpp"

namespace kdslash {
namespace {

// On the links as given. The vectors of a block share them, which a GPU needs more than a host does. Its improved
// staggered hop takes them in threes.
OperatorOptions block_options(const Action& action, OperatorOptions options) {
  options.rhs = !takes_sources(action) ? 1 : DeviceTraits::gpu ? (describe(action).stencil.improved ? 12 : 16) : 4;
  options.temporal_gauge = false;
  options.halo_precision.reset();
  options.link_precision.reset();
  return options;
}

OperatorOptions uncompressed(OperatorOptions options) {
  options.reconstruct = Reconstruct::Eighteen;
  return exact_options(options);
}

}  // namespace

void check_modes(const Geometry& geometry, const Action& action, const EigenOptions& eigen, Form form,
                 const OperatorOptions& options) {
  check_values(eigen);
  if (describe(action).schur.spectrum == Spectrum::None)
    throw BadSetting(concat("`operator` ", name(action), " has no low modes; choose a Dirac operator"));
  if (form != Form::Schur && form != Form::Full)
    throw BadSetting(concat("`form` ", name(form), ": the modes are those of schur or of full"));
  if (options.precision != Precision::Double)
    throw BadSetting(concat("`precision` ", name(options.precision), ": modes are in double; use `sloppy` ",
                            name(options.precision), " to iterate in lower precision"));
  if (options.link_precision) throw BadSetting("`link-precision` quarter is too coarse for modes; leave it out");
  if (options.rhs != 1)
    throw BadSetting(concat("`rhs` ", options.rhs, ": the eigensolver chooses its own blocks; leave `rhs` out"));
  check_operator(action, form, options);
  require_dimension("count", eigen.count, dimension_of(geometry, action, form));
}

double modes_memory(const Geometry& geometry, const Action& action, int count, Form form,
                    const OperatorOptions& options) {
  const OperatorOptions exact = uncompressed(block_options(action, options));
  const double vector =
      field_memory(geometry, field_shape(action), Precision::Double, form == Form::Full ? Sites::All : Sites::Even);
  // The sloppy operator is at most half as large, and is set up after the other. Each has a block between its factors.
  const double dirac = operator_memory(geometry, action, form, exact);
  return dirac + (dirac - setup_memory(geometry, action, exact)) / 2 + 1.5 * exact.rhs * vector +
         search_memory(count, exact.rhs, vector, dimension_of(geometry, action, form));
}

double deflation_memory(const Geometry& geometry, const Action& action, int count, const OperatorOptions& options) {
  const OperatorOptions single =
      sloppy_options(geometry.local(), action, block_options(action, options), {}, Precision::Single);
  const double vector = field_memory(geometry, field_shape(action), single.precision, Sites::Even);
  return operator_memory(geometry, action, Form::Schur, single) - setup_memory(geometry, action, single) +
         single.rhs * vector + search_memory(count, single.rhs, vector, dimension_of(geometry, action, Form::Schur));
}

Modes dirac_modes(LinkSource& links, const Action& action, const OperatorOptions& options, Recipe recipe,
                  const EigenOptions& eigen, Goal goal) {
  const OperatorOptions block = block_options(action, options);
  std::optional<Operator> narrower = make_sloppy(links, action, block, eigen.sloppy, Precision::Single);
  // Modes that only deflate need no more than single precision.
  const bool in_single = narrower && goal == Goal::Relative;
  const Operator exact = in_single ? *narrower : make_operator(links, action, uncompressed(block));
  const Operator sloppy = narrower.value_or(exact);
  return search_modes(DiracSystem(exact, recipe, Role::Positive), DiracSystem(sloppy, recipe, Role::Positive), eigen,
                      goal);
}

Modes lowest_modes(const GaugeField& gauge, const Action& action, const EigenOptions& eigen, Form form,
                   const OperatorOptions& options) {
  MPI_Comm comm = gauge.lattice().comm();
  const Geometry geometry = geometry_of(gauge.lattice());
  require_same_values(comm, action, eigen, options);
  require_same(comm, {concat("form ", name(form))});
  check_modes(geometry, action, eigen, form, options);
  require_room_for_modes(comm, "count", eigen.count,
                         [&](int count) { return modes_memory(geometry, action, count, form, options); });
  LinkSource links(gauge);
  return dirac_modes(links, action, options, recipe_of(form), eigen, Goal::Absolute);
}

}  // namespace kdslash
