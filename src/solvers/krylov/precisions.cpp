#include "krylov/precisions.hpp"

#include "operators/cost.hpp"

namespace kdslash {

OperatorOptions exact_options(OperatorOptions options) {
  options.precision = Precision::Double;
  options.halo_precision.reset();
  return options;
}

// A GPU waits for memory, so the fewest bytes win. But where many slices share each link, 8 reals save next to nothing
// and are less accurate than 12; temporal gauge makes links that they cannot store; and a small lattice waits for its
// launches, whatever the precision. A host waits for its arithmetic, to which 16 bits add.
OperatorOptions sloppy_options(const Extents& local, const Action& action, OperatorOptions options,
                               std::optional<Precision> named, Precision narrowest) {
  const int slices = options.rhs * describe(action).slices.count;
  const bool large = DeviceTraits::gpu && volume(local) * slices > 1 << 15;
  options.precision = named.value_or(large ? narrowest : Precision::Single);
  if (named) return options;
  if (!is_built(name(options.precision)))
    options.precision = is_built("single") ? Precision::Single : Precision::Double;
  if (large) options.reconstruct = slices < 4 && !options.temporal_gauge ? Reconstruct::Eight : Reconstruct::Twelve;
  return options;
}

// Multigrid's corrections need 12 reals. Staggered fermions have no multigrid.
OperatorOptions single_options(const Action& action, OperatorOptions sloppy) {
  sloppy.precision = Precision::Single;
  sloppy.halo_precision.reset();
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
  if (named) return make_operator(links, action, own);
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
                     std::optional<Precision> named, bool with_single)
    : exact(make_operator(links, action, exact_options(options))),
      judge(judge_options(options) ? make_operator(links, action, *judge_options(options)) : exact),
      sloppy(exact),
      single(exact),
      options_(options),
      named_(named),
      with_single_(with_single && is_built("single")) {
  make_narrow(links, action);
}

void Operators::make_narrow(LinkSource& links, const Action& action) {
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
  } else {
    make_narrow(links, action);
  }
  for (const auto& [dirac, change] : changes) dirac->take(change);
  return stay;
}

void Operators::set_action(const Action& action) const {
  for (const Operator& dirac : {exact, judge, sloppy, single}) dirac.impl().set_action(action);
}

}  // namespace kdslash
