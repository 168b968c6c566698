// What an operator allows.

#include "core/build_stamp.hpp"
#include "kdslash/geometry.hpp"
#include "lattice/grid.hpp"
#include "operators/actions/description.hpp"

namespace kdslash {

Geometry geometry_of(const Lattice& lattice) { return {lattice.global(), lattice.grid(), lattice.options().partition}; }

int min_extent(const Action& action) { return describe(action).stencil.depth + 1; }

bool takes_temporal_gauge(const Action& action) { return !describe(action).stencil.improved; }

void check_geometry(const Geometry& geometry, const Action& action) {
  choose_grid(geometry.global, static_cast<int>(volume(geometry.grid)), geometry.grid, min_extent(action),
              name(action));
}

void check_operator(const Action& action, Form form, const OperatorOptions& options) {
  check_values(options);
  field_shape(action, options.rhs);
  check_stout(options.stout);
  for (const std::string_view wanted : {name(action), name(options.precision)}) {
    if (is_built(wanted)) continue;
    throw Error(concat(wanted, " was left out of this build, which has KDSLASH_OPERATORS=", stamp::operators,
                       " and KDSLASH_PRECISIONS=", stamp::precisions));
  }
  if (options.temporal_gauge && !takes_temporal_gauge(action))
    throw BadSetting(concat("`temporal-gauge` does not apply to ", name(action), ", whose fat links are not unitary"));
  const Description description = describe(action);
  if (options.temporal_gauge && description.site_terms.clover && description.site_terms.clover->own)
    throw BadSetting("`temporal-gauge` does not apply to a clover term of your own; leave it out");
  const bool double_staggered =
      description.stencil.family == Family::Staggered && options.precision == Precision::Double;
  if (options.link_precision && options.precision != Precision::Half && !double_staggered)
    throw BadSetting(concat("`link-precision` quarter is for `precision` half, and not ", name(options.precision)));
  if (options.link_precision && options.reconstruct != Reconstruct::Eighteen)
    throw BadSetting("`link-precision` quarter keeps all 18 reals; leave `reconstruct` out");
  if (!description.objection.empty()) throw BadSetting(description.objection);
  if (!description.stencil.reads_gauge() && options.stout.steps > 0)
    throw BadSetting("`stout-steps` does not apply where `fat` and `long` give all the links");
  if (!has_form(action, form)) {
    const auto offered = names_of(by_name(description.forms.offered));
    throw BadSetting(concat(name(action), " has no `form` ", name(form), "; it has ", join(offered)));
  }
  const Factors factors = description.forms.factors(recipe_of(form), Dagger::No);
  if (factors.before) description.site_terms.term(*factors.before, Dagger::No);
  for (const Product& product : factors.after) description.site_terms.term(product, Dagger::No);
}

}  // namespace kdslash
