#include "operators/operator_impl.hpp"

#include <iomanip>

#include "core/misuse.hpp"
#include "fields/range.hpp"
#include "operators/cost.hpp"

namespace kdslash {

Operator::Impl::Impl(const Lattice& lattice, const Action& action, const OperatorOptions& options)
    : action_(action), description_(describe(action)), options_(options) {
  require_same(lattice.comm(), {concat(name(action), options.tuner ? " with a tuner" : "")});
  require_same_values(lattice.comm(), action, options);
  check_operator(action, Form::Hop, options);
  check_geometry(geometry_of(lattice), action);
  if (!description_.doubt.empty()) warn(lattice.comm(), description_.doubt);
  shape_ = field_shape(action, options.rhs);
  runner_.emplace(lattice, name(action), description_, options);
}

Operator::Impl::Change Operator::Impl::with_links(LinkSource& source, const Action& action) const {
  const Region region("kdslash::pack_operator");
  require_same_lattice(source.lattice(), lattice());
  const Description description = describe(action);
  Change change = {action};
  double defect = 0;
  if (description.stencil.improved) {
    const StaggeredLinks& improved = source.improved(options_, description.stencil);
    change.fields = runner_->pack(improved);
    change.allowance = improved.error;
  } else {
    GaugeField links = source.thin(options_, description.stencil);
    if (options_.temporal_gauge) {
      defect = checked_defect(links, "temporal gauge");
      links = change.frame.emplace(links).transform(links);
    }
    change.fields = runner_->pack(links, description);
  }
  const double compression = std::max({10 * defect, change.fields.links.allowance, change.fields.long_links.allowance});
  const double usual = kdslash::tolerance(options_.precision, options_.reconstruct);
  change.allowance += compression;
  if (options_.link_precision) change.allowance += rounding_allowance(change.fields.links, change.fields.long_links);
  if (compression > usual) {
    change.caution =
        concat(std::setprecision(2), "the links are not exactly in SU(3), so reconstruct ",
               static_cast<int>(options_.reconstruct), change.frame ? " in temporal gauge" : "",
               " limits the accuracy of ", name(options_.precision), " precision to ", usual + change.allowance);
  }
  return change;
}

Operator::Impl::Change Operator::Impl::with_parameters(LinkSource& source, const Action& action) const {
  require_same_values(lattice().comm(), action);
  check_operator(action, Form::Hop, options_);
  require_same_lattice(source.lattice(), lattice());
  const Description description = describe(action);
  if (name(action) != name(action_) || field_shape(action, options_.rhs) != shape_ ||
      description.stencil.only_leg != description_.stencil.only_leg) {
    throw Error(concat("a ", name(action_), " operator cannot change its kind, its ls or its direction; make another"));
  }
  if (!description.doubt.empty()) warn(lattice().comm(), description.doubt);
  const std::optional<PackedFields> fields = runner_->rescaled(description);
  return fields ? Change{action, *fields, frame_, allowance_} : with_links(source, action);
}

void Operator::Impl::take(const Change& change) {
  set_action(change.action);
  runner_->take(change.fields, description_.stencil);
  frame_ = change.frame;
  allowance_ = change.allowance;
}

void Operator::Impl::warn_and_take(const Change& change) {
  if (!change.caution.empty()) warn(lattice().comm(), change.caution);
  take(change);
}

double Operator::Impl::tolerance() const {
  const Precision faces = runner_->context().exchange ? halo_precision(options_) : options_.precision;
  return std::max(kdslash::tolerance(options_.precision, options_.reconstruct),
                  kdslash::tolerance(faces, Reconstruct::Eighteen)) +
         allowance_;
}

Operator Operator::Impl::with_sources(int rhs) const {
  OperatorOptions options = options_;
  options.rhs = rhs;
  Operator twin(make_on_device<Impl>("an Operator", lattice(), action_, options));
  const PassContext& packed = runner_->context();
  twin.impl().take({action_, {packed.links, packed.long_links, packed.clover}, frame_, allowance_});
  return twin;
}

void Operator::Impl::set_action(const Action& action) {
  action_ = action;
  description_ = describe(action_);
  terms_.clear();
}

Recipe Operator::Impl::offered(Form form) const {
  if (std::ranges::count(description_.forms.offered, form) == 0) check_operator(action_, form, options_);
  return recipe_of(form);
}

const Operator::Impl::Terms& Operator::Impl::terms(Recipe recipe, Dagger dagger) {
  if (const auto known = terms_.find({recipe, dagger}); known != terms_.end()) return known->second;
  const auto term = [&](const Product& product) {
    return runner_->prepare(description_.site_terms.term(product, dagger));
  };
  checked(dagger, Dagger::Yes, "Dagger");
  Factors factors = description_.forms.factors(recipe, dagger);
  Terms made;
  if (factors.before) made.before = term(*factors.before);
  if (made.before && made.before->is_number() && !factors.after.empty()) {
    factors.after.front().number *= made.before->identity;
    made.before.reset();
  }
  for (const Product& product : factors.after) made.after.push_back(term(product));
  if (factors.diagonal) made.diagonal = term(*factors.diagonal);
  return terms_[{recipe, dagger}] = made;
}

FermionSpan Operator::Impl::temporary() {
  if (!temporary_) temporary_.emplace(lattice(), shape_, options_.precision, Sites::Even);
  return temporary_->data().span(0);
}

void Operator::Impl::check_field(const FermionField& field, const char* role) const {
  require_same_lattice(field.lattice(), lattice());
  if (quark_shape(field.shape()) == shape_ && field.precision() == options_.precision) return;
  throw Error(concat("the ", role, " has ", field.shape().spins, " spins and ", field.shape().slices, " slices in ",
                     name(field.precision()), " precision, but this ", name(action_), " operator needs ", shape_.spins,
                     " and ", shape_.slices, " in ", name(options_.precision)));
}

void Operator::Impl::check_fields(const FermionField& out, const FermionField& in, const Terms& steps) const {
  check_field(out, "output");
  check_field(in, "input");
  const std::size_t hops = steps.after.size();
  const auto schur_parity = static_cast<int>(options_.parity);
  if (hops == 2 && !out.data().holds(schur_parity))
    throw Error(concat("the output of a Schur form must hold the ", schur_parity == 0 ? "even" : "odd", " sites"));
  for (const int parity : parities_of(out)) {
    if (out.data().span(parity).packs == in.data().span(parity).packs)
      throw Error("output and input are aliased; use two fields");
    const bool reads_own = hops == 2 ? parity == schur_parity : hops == 0 || steps.diagonal;
    if ((hops == 1 && !in.data().holds(1 - parity)) || (reads_own && !in.data().holds(parity)))
      throw Error(concat("the input lacks sites that this form reads for the output's ", parity == 0 ? "even" : "odd",
                         " sites"));
  }
}

// out = after[1] D after[0] D before in + diagonal in, as one pass for each D, and one for `before` if there is one.
std::vector<Pass> Operator::Impl::passes(const FermionField& out, const FermionField& in, const Terms& steps,
                                         Dagger dagger) {
  static const PassTerm none;
  check_fields(out, in, steps);
  const int hops = static_cast<int>(steps.after.size());
  std::vector<Pass> list;
  for (const int parity : parities_of(out)) {
    if (hops == 2 && parity != static_cast<int>(options_.parity)) continue;
    // Results alternate between the output and the temporary, and end in the output. Each hop changes the parity.
    const auto target = [&](int hops_left) { return hops_left % 2 == 0 ? out.data().span(parity) : temporary(); };
    FermionSpan source = in.data().span((parity + hops) % 2);
    if (steps.before) {
      list.push_back({.out = target(hops),
                      .in = std::exchange(source, target(hops)),
                      .parity = (parity + hops) % 2,
                      .first = *steps.before,
                      .second = none,
                      .hops = false});
    }
    for (int left = hops - 1; left >= 0; --left) {
      const bool adds = left == 0 && steps.diagonal;
      // Two hops run in opposite orders, so that the second starts on what the first has left in the cache.
      list.push_back({.out = target(left),
                      .in = std::exchange(source, target(left)),
                      .x = adds ? in.data().span(parity) : FermionSpan{},
                      .parity = (parity + left) % 2,
                      .first = steps.after[hops - 1 - left],
                      .second = adds ? *steps.diagonal : none,
                      .dagger = dagger,
                      .traversal = left == 1 ? Traversal::Descending : Traversal::Ascending});
    }
  }
  return list;
}

void Operator::Impl::apply_in_frame(FermionField& out, const FermionField& in, Recipe recipe, Dagger dagger,
                                    Phases* phases) {
  const Terms& steps = terms(recipe, dagger);
  runner_->run(passes(out, in, steps, dagger), phases);
  // A Schur form, which has two hops, is zero on the other parity.
  if (steps.after.size() == 2 && out.sites() == Sites::All)
    clear(out.data().parities.at(1 - static_cast<int>(options_.parity)));
}

Operator make_operator(LinkSource& links, const Action& action, const OperatorOptions& options) {
  Operator dirac(make_on_device<Operator::Impl>("an Operator", links.lattice(), action, options));
  dirac.impl().take(dirac.impl().with_links(links, action));
  return dirac;
}

Operator make_operator(const GaugeField& gauge, const Action& action, const OperatorOptions& options) {
  Operator dirac(make_on_device<Operator::Impl>("an Operator", gauge.lattice(), action, options));
  dirac.set_links(gauge);
  return dirac;
}

Operator::Operator(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}

Operator::Impl& Operator::impl() const { return held_on_device(impl_, "an Operator"); }
const Lattice& Operator::lattice() const { return impl().lattice(); }
const Action& Operator::action() const { return impl().action_; }
const OperatorOptions& Operator::options() const { return impl().options_; }
double Operator::tolerance() const { return impl().tolerance(); }

std::array<std::string_view, 4> Operator::transports() const {
  const Exchange* exchange = impl().runner_->context().exchange.get();
  const auto along = [&](int axis) { return exchange != nullptr ? exchange->transport_name(axis) : "none"; };
  return {along(0), along(1), along(2), along(3)};
}

void Operator::set_parameters(const GaugeField& gauge, const Action& action) {
  LinkSource links(gauge);
  impl().warn_and_take(impl().with_parameters(links, action));
}

void Operator::set_links(const GaugeField& gauge) {
  LinkSource links(gauge);
  impl().warn_and_take(impl().with_links(links, action()));
}

FermionField Operator::make_field(Sites sites) const { return {lattice(), impl().shape_, options().precision, sites}; }

void Operator::apply(FermionField& out, const FermionField& in, Form form, Dagger dagger) const {
  if (!impl().frame_) return apply_in_frame(out, in, form, dagger);
  impl().check_fields(out, in, impl().terms(impl().offered(form), dagger));
  // It grows to both parities once, so that a loop over the two allocates nothing.
  std::optional<FermionField>& buffer = impl().rotated_;
  if (!buffer || (buffer->sites() != in.sites() && buffer->sites() != Sites::All))
    buffer = make_field(buffer ? Sites::All : in.sites());
  const FermionField rotated = buffer->part(in.sites());
  impl().frame_->rotate(rotated, in, Dagger::No);
  apply_in_frame(out, rotated, form, dagger);
  from_frame(out);
}

void Operator::to_frame(FermionField& field) const {
  impl().check_field(field, "field");
  if (impl().frame_) impl().frame_->rotate(field, field, Dagger::No);
}

void Operator::apply_in_frame(FermionField& out, const FermionField& in, Form form, Dagger dagger) const {
  impl().apply_in_frame(out, in, impl().offered(form), dagger);
}

void Operator::from_frame(FermionField& field) const {
  impl().check_field(field, "field");
  if (impl().frame_) impl().frame_->rotate(field, field, Dagger::Yes);
}

Phases Operator::time_phases(FermionField& out, const FermionField& in, Form form, Dagger dagger) const {
  Phases phases;
  impl().apply_in_frame(out, in, impl().offered(form), dagger, &phases);
  return phases;
}

double Operator::time_interior(FermionField& out, const FermionField& in, Form form, Dagger dagger, int calls) const {
  // Whatever would be refused is, before the halo is switched off.
  apply_in_frame(out, in, form, dagger);
  impl().runner_->interior_only = true;
  const double seconds = seconds_of([&] {
    for (int i = 0; i < calls; ++i) apply_in_frame(out, in, form, dagger);
  });
  impl().runner_->interior_only = false;
  return seconds;
}

}  // namespace kdslash
