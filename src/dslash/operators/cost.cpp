#include "operators/cost.hpp"

#include <numeric>

#include "operators/actions/description.hpp"

namespace kdslash {
namespace {

bool is_piece(Form form) { return form != Form::Hop && form != Form::Full && !is_schur(form); }
double site_count(const Extents& extents) { return static_cast<double>(volume(extents)); }

double flops_per_site(const Flops& part, Form form) {
  if (form == Form::Hop) return part.hop;
  if (form == Form::Full) return part.hop + part.site_term + part.combine;
  if (is_schur(form))
    return 2 * part.hop + (form == Form::Schur ? part.site_term : part.inverse) + part.inverse + part.combine;
  const Recipe piece = recipe_of(form);
  return piece == Recipe::B ? part.b : piece == Recipe::Site ? part.site_term : part.inverse;
}

double real_bytes(Precision precision) { return 8 >> static_cast<int>(precision); }

// Reals that share one norm in 16 bits.
double block_bytes(int reals, Precision precision) {
  return reals * real_bytes(precision) + (precision == Precision::Half ? 4 : 0);
}

double site_bytes(FieldShape shape, Precision precision) {
  return shape.slices * block_bytes(2 * shape.numbers_per_slice(), precision);
}

// One link; with long legs, a fat and a long one.
double link_bytes(const Action& action, const OperatorOptions& options) {
  const Stencil stencil = describe(action).stencil;
  if (options.link_precision) return stencil.improved ? 18 + 10 : 18;
  const bool phase = stencil.long_phases && options.reconstruct != Reconstruct::Eighteen;
  const int reals = static_cast<int>(options.reconstruct) + (stencil.improved ? 18 : 0) + (phase ? 1 : 0);
  return reals * real_bytes(options.precision);
}

double bytes_per_site(const Action& action, Form form, const OperatorOptions& options) {
  const double spinors = site_bytes(field_shape(action, options.rhs), options.precision);
  const double link = link_bytes(action, options);
  const double clover = describe(action).site_terms.clover ? 2 * block_bytes(36, options.precision) : 0;
  if (describe(action).stencil.only_leg) return link + 2 * spinors;
  if (is_piece(form)) return 2 * spinors + clover;
  if (is_schur(form)) return 16 * link + 5 * spinors + 2 * clover;
  return form == Form::Hop ? 8 * link + 2 * spinors : 4 * link + 2 * spinors + clover;
}

double gauge_bytes(const Geometry& geometry) {
  return GaugeField::numbers_per_site * sizeof(std::complex<double>) * static_cast<double>(volume(geometry.local()));
}

bool is_partitioned(const Geometry& geometry) {
  return volume(geometry.grid) > 1 || std::ranges::max(geometry.partition);
}

}  // namespace

Cost cost(const Extents& lattice, const Action& action, Form form, const OperatorOptions& options) {
  const double sites = site_count(lattice) / (form == Form::Hop || is_schur(form) ? 2 : 1);
  const double per_site = flops_per_site(describe(action).flops, form);
  return {.flops_per_site = per_site,
          .flops = per_site * sites * field_shape(action, options.rhs).slices,
          .bytes = bytes_per_site(action, form, options) * sites};
}

double parity_bytes(const Extents& lattice, FieldShape shape, Precision precision) {
  return site_count(lattice) / 2 * site_bytes(shape, precision);
}

HaloTraffic halo_traffic(const Geometry& geometry, const Action& action, Form form, const OperatorOptions& options) {
  const Description description = describe(action);
  const FieldShape shape = {description.stencil.face_spins, field_shape(action, options.rhs).slices};
  HaloTraffic traffic;
  for (int axis = 0; axis < 4; ++axis) {
    if (!geometry.partitioned(axis) || !description.stencil.hops_along(axis)) continue;
    Extents face = geometry.local();
    face.at(axis) = description.stencil.depth;
    traffic.face_bytes.at(axis) = static_cast<std::int64_t>(parity_bytes(face, shape, halo_precision(options)));
    traffic.exchanges = static_cast<int>(description.forms.factors(recipe_of(form), Dagger::No).after.size()) *
                        (form == Form::Full ? 2 : 1);
  }
  return traffic;
}

double gauge_memory(const Geometry& geometry, int fields) {
  return (fields + (is_partitioned(geometry) ? 2 : 0)) * gauge_bytes(geometry);
}

double field_memory(const Geometry& geometry, FieldShape shape, Precision precision, Sites sites) {
  return (sites == Sites::All ? 2 : 1) * parity_bytes(geometry.local(), shape, precision);
}

// Set-up works on whole gauge fields: three to fatten the links and one more for HISQ, up to two to smear them, and
// two to transform them unless gauge_memory has those.
double setup_memory(const Geometry& geometry, const Action& action, const OperatorOptions& options) {
  const auto stencil = describe(action).stencil;
  return gauge_bytes(geometry) *
         ((stencil.improved ? 3 : 0) + (stencil.long_phases ? 1 : 0) + std::min(options.stout.steps, 2) +
          (options.temporal_gauge && !is_partitioned(geometry) ? 2 : 0));
}

double operator_memory(const Geometry& geometry, const Action& action, Form form, const OperatorOptions& options) {
  const Description description = describe(action);
  const int temporaries = is_schur(form) || description.slices.kind == Slices::Kind::Fifth ? 2 : 0;
  const double clover = description.site_terms.clover ? 2 * block_bytes(28, options.precision) : 0;
  const auto faces = halo_traffic(geometry, action, form, options).face_bytes;
  // A buffer to send and one to receive, on both sides.
  return setup_memory(geometry, action, options) +
         site_count(geometry.local()) * (8 * link_bytes(action, options) + clover) +
         temporaries * parity_bytes(geometry.local(), field_shape(action, options.rhs), options.precision) +
         4 * std::accumulate(faces.begin(), faces.end(), 0.0);
}

}  // namespace kdslash
