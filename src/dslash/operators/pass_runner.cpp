#include "operators/pass_runner.hpp"

#include <numbers>

#include "core/message.hpp"
#include "operators/cost.hpp"

namespace kdslash {
namespace {

// Whole multiples of pi give exact signs, which keeps them on the faster kernels.
std::array<std::complex<double>, 4> boundary_factors(const OperatorOptions& options) {
  std::array<std::complex<double>, 4> factors;
  for (int axis = 0; axis < 4; ++axis) {
    const double phase = std::remainder(options.boundary_phase.at(axis), 2);
    factors.at(axis) = std::abs(phase) == 1 ? -1 : std::polar(1.0, std::numbers::pi * phase);
  }
  if (options.time_boundary == TimeBoundary::Antiperiodic) factors[3] *= -1;
  return factors;
}

// The cases for which families.hpp has a BatchHop. Without long links, only 16-bit fields wait for arithmetic. Six
// sources fit the registers only in 16 bits too.
int batch_of(const Stencil& stencil, const OperatorOptions& options) {
  const bool plain_in_half =
      stencil.family == Family::Staggered && options.precision == Precision::Half && options.rhs > 4;
  const bool pays = stencil.improved ? options.rhs > 1 : plain_in_half;
  if (!DeviceTraits::takes_batches || !pays || options.reconstruct == Reconstruct::Eight) return 1;
  return options.precision == Precision::Half && options.rhs > 9 && (options.rhs + 2) / 3 % 2 == 0 ? 6 : 3;
}

PassContext geometry(const Lattice& lattice, const Description& action, const OperatorOptions& options) {
  const Layout layout = fermion_layout(geometry_of(lattice), options.precision);
  std::array<bool, 4> active = {};
  for (int axis = 0; axis < 4; ++axis) active.at(axis) = lattice.partitioned(axis) && action.stencil.hops_along(axis);
  PassContext context = {.lattice = lattice,
                         .layout = layout,
                         .faces = Faces(layout.cell, active, action.stencil.depth),
                         .slices = options.rhs * action.slices.count,
                         .batch = batch_of(action.stencil, options),
                         .boundary = boundary_factors(options),
                         .stencil = action.stencil};
  if constexpr (!DeviceTraits::gpu) {
    Neighbours::Legs legs = {action.stencil.improved ? 16 : 8, action.stencil.family == Family::Staggered, {}};
    for (int side = 0; side < 8; ++side) legs.negative.at(side) = context.flips_sign(side);
    context.neighbours.emplace(layout, context.faces, context.slices, legs);
  }
  return context;
}

template <class Coefficient>
FifthTable<Coefficient> upload(const FifthSystem& system) {
  const auto narrow = [](std::complex<double> z) {
    if constexpr (std::is_arithmetic_v<Coefficient>) {
      return static_cast<Coefficient>(z.real());
    } else {
      return to_kernel<decltype(Coefficient::re)>(z);
    }
  };
  const auto steps = mapped(system.steps, [&](const auto& step) -> FifthStep<Coefficient> {
    return {narrow(step.carry), narrow(step.absorb), narrow(step.direct), narrow(step.emit)};
  });
  std::vector<Coefficient> closings(system.closings.size() + sizeof(Pack) / sizeof(Coefficient));
  std::ranges::transform(system.closings, closings.begin(), narrow);
  return {to_device("kdslash::fifth::steps", steps.data(), steps.size()),
          to_device("kdslash::fifth::closings", closings.data(), closings.size())};
}

// The same term, for kernels whose blocks are C / scale.
void divide_clover(SiteTerm& term, double scale) {
  const double factor = term.inversion == Inversion::Solve          ? 1 / scale
                        : term.inversion == Inversion::SolveSquared ? 1 / (scale * scale)
                                                                    : 1;
  term.identity *= factor;
  term.twist *= factor;
  term.flavour *= factor;
  term.clover *= factor * scale;
  term.shift /= scale * scale;
}

}  // namespace

PassRunner::PassRunner(const Lattice& lattice, std::string_view label, const Description& action,
                       const OperatorOptions& options)
    : context_(geometry(lattice, action, options)),
      doublet_(action.slices.kind == Slices::Kind::Flavours),
      precision_(options.precision),
      format_(link_format(options, action.stencil)),
      tuner_(options.tuner),
      case_name_(concat(label, ' ', name(precision_), ' ', static_cast<int>(options.reconstruct), ' ',
                        to_string(context_.lattice.local()), " slices ", context_.slices,
                        options.temporal_gauge ? " temporal" : "", options.link_precision ? " quarter" : "")) {
  const std::string prefix =
      concat("kdslash::", label, "::", name(precision_), "::", static_cast<int>(options.reconstruct));
  context_.interior_label = prefix + "::interior";
  context_.exterior_label = prefix + "::exterior";
  context_.on_site_label = prefix + "::on_site";
  const int count = 3 * action.stencil.face_spins;
  std::array<std::int64_t, 4> records = {}, face_bytes = {};
  for (int axis = 0; axis < 4; ++axis) {
    const int lanes = context_.layout.lanes / context_.layout.cells[axis];
    records.at(axis) = std::int64_t{context_.faces.sites(axis)} * context_.slices * lanes;
    face_bytes.at(axis) = record_bytes(halo_precision(options), count, records.at(axis));
    if (context_.lattice.partitioned(axis)) case_name_ += concat(" split ", "xyzt"[axis]);
  }
  if (context_.batch > 1) case_name_ += concat(" in batches of ", context_.batch);
  if (context_.faces.all_sites() == 0) return;
  std::optional<NarrowFaces> narrow;
  if (halo_precision(options) != precision_) narrow.emplace(precision_, halo_precision(options), count, records);
  context_.exchange = std::make_unique<Exchange>(context_.lattice, face_bytes, narrow);
}

PackedFields PassRunner::pack(const GaugeField& gauge, const Description& action) const {
  const SiteTerms& terms = action.site_terms;
  PackedFields fields = {.links = pack_links(gauge, context_.layout, format_, context_.links)};
  if (terms.clover) fields.clover = make_clover_field(gauge, context_.layout, precision_, *terms.clover, terms.shift);
  return fields;
}

PackedFields PassRunner::pack(const StaggeredLinks& links) const {
  for (const GaugeField& field : {links.fat_links, links.long_links})
    require_same_lattice(field.lattice(), context_.lattice);
  return {.links = pack_links(links.fat_links, context_.layout, fat_format(format_), context_.links),
          .long_links = pack_links(links.long_links, context_.layout, format_)};
}

std::optional<PackedFields> PassRunner::rescaled(const Description& action) const {
  const SiteTerms& terms = action.site_terms;
  PackedFields fields = {context_.links, context_.long_links, context_.clover};
  if (action.stencil.improved_by != context_.stencil.improved_by) return std::nullopt;
  if (terms.clover && !rescale(fields.clover, precision_, *terms.clover, terms.shift)) return std::nullopt;
  return fields;
}

void PassRunner::take(PackedFields fields, const Stencil& stencil) {
  if (const auto overwrite = std::exchange(fields.links.overwrite, nullptr)) overwrite();
  context_.links = fields.links;
  context_.long_links = fields.long_links;
  context_.clover = fields.clover;
  context_.stencil = stencil;
}

PassTerm PassRunner::prepare(const SiteTerm& term) const {
  PassTerm ready = {term};
  if (term.inversion != Inversion::None) {
    if (!context_.clover.singular.empty()) throw Error(context_.clover.singular);
    if (context_.clover.inverses[0].is_allocated()) ready.inversion = Inversion::Stored;
  }
  divide_clover(ready, context_.clover.scale);
  if (!term.fifth) return ready;
  with_precision(precision_, [&]<Precision stored>() {
    if (term.fifth->is_complex) {
      ready.table = upload<Complex<Scalar<stored>>>(*term.fifth);
    } else {
      ready.table = upload<Scalar<stored>>(*term.fifth);
    }
  });
  return ready;
}

Family PassRunner::family(const Pass& pass) const {
  for (const PassTerm* term : {&pass.first, &pass.second}) {
    if (term->fifth) return term->fifth->is_complex ? Family::ComplexFifth : Family::Fifth;
  }
  if (doublet_ && !(pass.first.is_number() && pass.second.is_number())) return Family::Doublet;
  return pass.first.needs_clover() || pass.second.needs_clover() ? Family::Clover : context_.stencil.family;
}

// A GPU's kernels for phases and for batches have the plain output alone.
bool PassRunner::takes_epilogue() const { return !DeviceTraits::gpu || (!context_.phased() && context_.batch == 1); }

// The pass alone, on whatever ghosts there are.
Pass PassRunner::without_exchange(Pass pass) const {
  if (context_.exchange) pass.halo = {.ghosts = context_.exchange->ghosts()};
  return pass;
}

// Without its epilogue, a pass reads nothing that it writes, so the tuner may repeat it.
const LaunchShape& PassRunner::shape(Family family, const Pass& pass) {
  const std::pair key(family, pass.x.packs != nullptr);
  if (const auto known = shapes_.find(key); known != shapes_.end()) return known->second;
  const int site_bytes = static_cast<int>(record_bytes(precision_, 3 * context_.stencil.spins, 64) / 64);
  const LaunchCase launch = {context_.layout.cell,
                             context_.site_items,
                             site_bytes * context_.slices * context_.layout.lanes,
                             built_kernels(family, precision_).max_groups(context_),
                             precision_,
                             context_.batch};
  Pass bare = without_exchange(pass);
  bare.epilogue = nullptr;
  bare.also = nullptr;
  const std::string label = concat(case_name_, ", kernel ", name(family), key.second ? " with x" : "",
                                   context_.phased() ? " with phases" : "");
  const auto run = [&](const LaunchShape& trial) { built_kernels(family, precision_).hop(context_, bare, trial); };
  const LaunchShape found =
      tuner_ ? tuned_shape(*tuner_, context_.lattice.comm(), label, launch, run) : default_shape(launch);
  launched_shapes[label] = found.numbers();
  return shapes_[key] = found;
}

void PassRunner::run(std::span<const Pass> passes, Phases* phases) {
  Chain chain;
  for (const Pass& pass : passes) {
    // Such a pass is the first of a Schur form's two hops, which a graph may record as a pair.
    const bool leads = pass.traversal == Traversal::Descending;
    if (context_.exchange && leads) context_.exchange->rewind();
    chain = {.input_is_packed = chain.packs_result, .packs_result = leads};
    const auto on_site = [&] { built_kernels(family(pass), precision_).on_site(context_, pass); };
    pass.hops ? hop(pass, chain, phases) : timed(phases, &Phases::interior, on_site);
  }
}

void PassRunner::hop(Pass pass, Chain chain, Phases* phases) {
  const Kernels& kernels = built_kernels(family(pass), precision_);
  const LaunchShape& launch = shape(family(pass), pass);
  if (!context_.exchange || interior_only)
    return timed(phases, &Phases::interior, [&] { kernels.hop(context_, without_exchange(pass), launch); });
  const auto pack = [&](const Space& space, const FacePointers& faces) {
    pass.halo.of_input = faces;
    kernels.pack(context_, pass, space);
  };
  const auto compute = [&](const HaloWork& work) {
    pass.halo = work;
    kernels.hop(context_, pass, launch);
  };
  const int items = context_.layout.groups * context_.slices;
  run_split_hop(*context_.exchange, items, chain, context_.lattice.options().overlap, phases, pack, compute);
}

}  // namespace kdslash
