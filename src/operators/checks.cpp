// What an operator allows.
#include <algorithm>
#include <iomanip>

#include "core/misuse.hpp"
#include "kdslash/plan.hpp"
#include "lattice/grid.hpp"
#include "operators/actions/description.hpp"

namespace kdslash {
namespace {

std::vector<double> reals_of(const Parameter& parameter) {
  std::vector<double> values;
  if (const auto* one = std::get_if<double*>(&parameter.value)) values = {**one};
  if (const auto* given = std::get_if<std::optional<double>*>(&parameter.value)) values = {(*given)->value_or(0)};
  if (const auto* several = std::get_if<Parameter::Complexes>(&parameter.value)) {
    for (const auto* part : {several->real, several->imag}) std::ranges::copy(*part, std::back_inserter(values));
  }
  return values;
}

void check_reals(Action action) {
  for (const Parameter& parameter : parameters(action)) {
    for (const double value : reals_of(parameter)) {
      if (!std::isfinite(value)) throw BadSetting(concat("--", parameter.name, " is ", value, ", but must be finite"));
      if (parameter.positive && value <= 0)
        throw BadSetting(concat("--", parameter.name, " is ", value, ", but must be above zero"));
    }
  }
}

}  // namespace

void require_same(MPI_Comm comm, Action action, const OperatorOptions& options) {
  if (ranks_in(comm) == 1) return;
  std::vector<std::string> settings = {concat("operator ", name(action))};
  const auto add = [&](const std::string& label, const auto& value) {
    settings.push_back(concat(std::setprecision(16), label, ' ', value));
  };
  for (const Parameter& parameter : parameters(action)) {
    for (const double value : reals_of(parameter)) add(parameter.name, value);
    if (const auto* integer = std::get_if<int*>(&parameter.value)) add(parameter.name, **integer);
  }
  add("precision", static_cast<int>(options.precision));
  add("halo precision", static_cast<int>(options.halo_precision.value_or(options.precision)));
  add("reconstruct", static_cast<int>(options.reconstruct));
  add("time boundary", static_cast<int>(options.time_boundary));
  add("parity", static_cast<int>(options.parity));
  add("rhs", options.rhs);
  add("temporal gauge", options.temporal_gauge);
  add("tuner", options.tuner.has_value());
  for (const double phase : options.boundary_phase) add("boundary phase", phase);
  add("stout rho", options.stout.rho);
  add("stout steps", options.stout.steps);
  for (const bool smeared : options.stout.axes) add("stout axis", smeared);
  require_same(comm, settings);
}

Geometry geometry_of(const Lattice& lattice) { return {lattice.global(), lattice.grid(), lattice.options().partition}; }

int min_extent(const Action& action) { return describe(action).stencil.depth + 1; }

bool takes_temporal_gauge(const Action& action) { return !describe(action).stencil.improved; }

void check_geometry(const Geometry& geometry, const Action& action) {
  choose_grid(geometry.global, static_cast<int>(volume(geometry.grid)), geometry.grid, min_extent(action),
              name(action));
}

void check_operator(const Action& action, Form form, const OperatorOptions& options) {
  field_shape(action, options.rhs);
  check_reals(action);
  check_stout(options.stout);
  for (const double phase : options.boundary_phase) {
    if (!std::isfinite(phase)) throw BadSetting(concat("--boundary-phase has ", phase, ", but must be finite"));
  }
  tolerance(options.precision, options.reconstruct);
  checked(options.halo_precision.value_or(options.precision), Precision::Half, "Precision");
  if (checked(options.parity, Sites::All, "Sites") == Sites::All) throw BadSetting("--parity must be even or odd");
  checked(options.time_boundary, TimeBoundary::Antiperiodic, "TimeBoundary");
  if (options.temporal_gauge && !takes_temporal_gauge(action)) {
    throw BadSetting(concat("--temporal-gauge does not apply to ", name(action), ", whose fat links are not unitary"));
  }
  const Description description = describe(action);
  if (!description.objection.empty()) throw BadSetting(description.objection);
  if (!description.stencil.reads_gauge && options.stout.steps > 0)
    throw BadSetting("--stout-steps does not apply where --fat and --long give all the links");
  if (!has_form(action, form)) {
    std::vector<std::string> offered;
    offered.reserve(description.forms.offered.size());
    for (const Form other : description.forms.offered) offered.emplace_back(name(other));
    throw BadSetting(concat(name(action), " has no --form ", name(form), "; it has ", join(offered)));
  }
  const Factors factors = description.forms.factors(form, Dagger::No);
  if (factors.before) description.site_terms.term(*factors.before, Dagger::No);
  for (const Product& product : factors.after) description.site_terms.term(product, Dagger::No);
}

}  // namespace kdslash
