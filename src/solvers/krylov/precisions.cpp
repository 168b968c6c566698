#include "krylov/precisions.hpp"

#include "operators/cost.hpp"

namespace kdslash {

OperatorOptions exact_options(OperatorOptions options) {
  options.precision = Precision::Double;
  options.halo_precision.reset();
  options.link_precision.reset();
  return options;
}

OperatorOptions narrow_options(OperatorOptions options, Precision precision) {
  options = precision == Precision::Double ? exact_options(options) : options;
  options.precision = precision;
  options.reconstruct = Reconstruct::Eighteen;
  options.link_precision = LinkPrecision::Quarter;
  return options;
}

// A large lattice waits for memory, so the fewest bytes win. But where many slices share each link, 8 reals save next
// to nothing and are less accurate than 12; temporal gauge makes links that they cannot store; and a host takes too
// long to expand them. A small lattice waits for a GPU's launches, or lies in a host's cache, whatever the precision.
OperatorOptions sloppy_options(const Extents& local, const Action& action, OperatorOptions options,
                               std::optional<Precision> named, Precision narrowest) {
  const Description description = describe(action);
  // Staggered fermions have narrow links beside these.
  if (description.schur.positive()) options.link_precision.reset();
  if (options.link_precision) return narrow_options(options, Precision::Half);
  const int slices = options.rhs * description.slices.count;
  // A host's further sources find their links in its cache, and so do not make a small lattice wait for memory.
  const int counted = DeviceTraits::gpu ? slices : slices / options.rhs;
  // The staggered hop of one source does least with each byte, so on whole links it waits for memory even with AVX2.
  const bool leanest = description.stencil.family == Family::Staggered && slices == 1;
  const bool waits = DeviceTraits::waits_for_memory || (leanest && DeviceTraits::vector_bytes >= 32);
  const bool large = waits && volume(local) * counted > 1 << 15;
  options.precision = named.value_or(large ? narrowest : Precision::Single);
  if (named) return options;
  if (!is_built(name(options.precision)))
    options.precision = is_built("single") ? Precision::Single : Precision::Double;
  const bool shares_links = slices >= (description.stencil.improved ? 2 : 4);
  const bool takes_eight = DeviceTraits::gpu && !shares_links && !options.temporal_gauge;
  if (large && DeviceTraits::waits_for_memory)
    options.reconstruct = takes_eight ? Reconstruct::Eight : Reconstruct::Twelve;
  return options;
}

// Multigrid's corrections need 12 reals. Staggered fermions have no multigrid.
OperatorOptions single_options(const Action& action, OperatorOptions sloppy) {
  sloppy.precision = Precision::Single;
  sloppy.halo_precision.reset();
  if (std::exchange(sloppy.link_precision, std::nullopt)) sloppy.reconstruct = Reconstruct::Eighteen;
  if (!describe(action).schur.positive()) sloppy.reconstruct = std::max(sloppy.reconstruct, Reconstruct::Twelve);
  return sloppy;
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
                                    std::optional<Precision> named, Precision narrowest) {
  OperatorOptions own = sloppy_options(links.lattice().local(), action, options, named, narrowest);
  if (halo_precision(own) == Precision::Double) return std::nullopt;
  if (named || own.link_precision) return make_operator(links, action, own);
  if (!has_memory(links.lattice().comm(), operator_memory(geometry_of(links.lattice()), action, Form::Schur, own)))
    return std::nullopt;
  // Links may lie outside SU(3), or outside the range of a float.
  for (const Reconstruct reconstruct : {Reconstruct::Eight, Reconstruct::Twelve, Reconstruct::Eighteen}) {
    if (reconstruct < own.reconstruct) continue;
    own.reconstruct = reconstruct;
    if (links.suit(own, describe(action).stencil)) return make_operator(links, action, own);
  }
  return std::nullopt;
}

Operators::Operators(LinkSource& links, const Action& action, const OperatorOptions& options,
                     std::optional<Precision> named, Extras extras)
    : exact(make_operator(links, action, exact_options(options))),
      judge(judge_options(options) ? make_operator(links, action, *judge_options(options)) : exact),
      sloppy(exact),
      single(exact),
      options_(options),
      named_(named),
      with_single_(extras.single && is_built("single")) {
  make_sloppy_ones(links, action);
  if (!extras.narrow || !links.suit(narrow_options(options, Precision::Half), describe(action).stencil)) return;
  narrow = make_operator(links, action, narrow_options(options, Precision::Half));
  nearby = make_operator(links, action, narrow_options(options, Precision::Double));
}

void Operators::make_sloppy_ones(LinkSource& links, const Action& action) {
  single = sloppy = make_sloppy(links, action, options_, named_).value_or(exact);
  if (halo_precision(sloppy.options()) != Precision::Half) return;
  single = with_single_ ? make_operator(links, action, single_options(action, sloppy.options())) : exact;
}

bool Operators::change(LinkSource& links, const Prepare& prepare) {
  // In a fixed order, as the ranks must take them alike.
  std::vector<std::pair<Operator::Impl*, Operator::Impl::Change>> changes;
  const auto add = [&](const Operator& dirac) {
    if (std::ranges::any_of(changes, [&](const auto& made) { return made.first == &dirac.impl(); })) return;
    const std::string& singular =
        changes.emplace_back(&dirac.impl(), prepare(dirac.impl())).second.fields.clover.singular;
    if (!singular.empty()) throw Error(singular);
  };
  add(exact);
  add(judge);
  const Action action = changes.front().second.action;
  const bool stay = named_ || !links.used() || links.suit(sloppy.options(), describe(action).stencil);
  if (stay) {
    add(sloppy);
    add(single);
  }
  const bool narrow_stay = narrow && (!links.used() || links.suit(narrow->options(), describe(action).stencil));
  if (narrow_stay) {
    add(*narrow);
    add(*nearby);
  }
  if (!stay) make_sloppy_ones(links, action);
  if (!narrow_stay) narrow = nearby = std::nullopt;
  for (const auto& [dirac, change] : changes) dirac->take(change);
  return stay;
}

void Operators::set_action(const Action& action) const {
  for (const Operator& dirac : {exact, judge, sloppy, single, narrow.value_or(exact), nearby.value_or(exact)})
    dirac.impl().set_action(action);
}

}  // namespace kdslash
