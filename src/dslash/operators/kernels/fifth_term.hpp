// Fifth-direction work as site terms (see site_terms.hpp).
#pragma once

#include "operators/kernels/site_terms.hpp"

namespace kdslash {

// A kernel's view of a FifthSystem, or without steps a number.
template <Precision precision, class Coefficient>
struct FifthSteps {
  using T = Scalar<precision>;
  using Step = FifthStep<Coefficient>;

  const Step* steps = nullptr;
  T number;
  int rising = 0;

  explicit FifthSteps(const PassTerm& term) : number(static_cast<T>(term.identity)) {
    if (!term.fifth) return;
    steps = std::get<FifthTable<Coefficient>>(term.table).steps.data();
    rising = term.fifth->rising;
  }

  // Applies a system without carries to a field: each chirality needs only its `own` slice and the one before.
  template <class Real>
  KDSLASH_INLINE void add_band(Array<HalfSpinor<Real>, 2>& sum, const Fermions<precision, 12>& field,
                               const Place& place, const Spinor<Real>& own) const {
    const int ls = field.slices();
    Array<Coefficient, 2> weights;
    Array<int, 2> slices;
    KDSLASH_UNROLL
    for (int chirality = 0; chirality < 2; ++chirality) {
      const int i = chirality == rising ? place.slice : ls - 1 - place.slice;
      const int before = (i == 0 ? ls : i) - 1;
      const Step step = steps[chirality * ls + i];
      weights[chirality] = step.emit * steps[chirality * ls + before].absorb;
      slices[chirality] = chirality == rising ? before : ls - 1 - before;
      add(sum[chirality], spread<Real>(step.direct), chiral_half(own, chirality));
    }
    KDSLASH_UNROLL
    for (int chirality = 0; chirality < 2; ++chirality) {
      const auto psi =
          field.template load_scaled<lanes_of<Real>>(field.index({place.group, slices[chirality], place.lane}));
      add(sum[chirality], psi.scale * spread<Real>(weights[chirality]), chiral_half(psi.value, chirality));
    }
  }
};

// For a pass without D whose S1 has no carries, such as B. Other slices come from the input, so nothing is staged.
template <Precision precision, class Coefficient>
class BandTerm {
 public:
  static constexpr Staging staging = Staging::None;

  BandTerm(const PassContext& /*context*/, const Pass& pass) : in_(pass.in), first_(pass.first) {}

  template <class Real>
  KDSLASH_INLINE Spinor<Real> finish(const Place& place, const Spinor<Real>& own) const {
    Array<HalfSpinor<Real>, 2> halves = {{zeros<Real, 6>(), zeros<Real, 6>()}};
    first_.add_band(halves, in_, place, own);
    return join_chiral(halves[0], halves[1]);
  }

 private:
  Fermions<precision, 12> in_;
  FifthSteps<precision, Coefficient> first_;
};

// A staged term with spare_bytes() of scratch behind the items. A team calls prepare before its hops, mix after them,
// and then finish, to which fetch hands what a GPU should start to load before the team waits.
template <Precision precision, class Coefficient>
class FifthTerm {
  using Step = FifthStep<Coefficient>;

 public:
  static constexpr Staging staging = Staging::Hops;

  FifthTerm(const PassContext& context, const Pass& pass)
      : x_(pass.x),
        first_(pass.first),
        second_(pass.second),
        closings_(pass.first.fifth ? std::get<FifthTable<Coefficient>>(pass.first.table).closings.data() : nullptr),
        sites_(context.slices) {}

  // The last state of each site's recurrence, then S1's table.
  template <class Real>
  static int spare_bytes(int groups, int ls) {
    return groups * sizeof(Staged<Real>) + table_packs(ls) * sizeof(Pack);
  }

  // A recurrence waits for each of its steps, and the hops would push a table in memory out of a GPU's inner cache.
  template <class Real>
  KDSLASH_INLINE void prepare(const Team& team, Staged<Real>* stage, int items) const {
    if (first_.steps == nullptr) return;
    auto* const to = reinterpret_cast<Pack*>(table(stage, items));
    const auto* const steps = reinterpret_cast<const Pack*>(first_.steps);
    const auto* const closings = reinterpret_cast<const Pack*>(closings_);
    const int step_packs = 2 * ls() * int{sizeof(Step) / sizeof(Pack)};
    share_out(team, table_packs(ls()),
              [&](int i) { start_copy(to + i, i < step_packs ? steps + i : closings + (i - step_packs)); });
  }

  template <int lanes>
  using Early = typename Fermions<precision, 12>::template Fetched<lanes>;

  template <int lanes>
  KDSLASH_INLINE Early<lanes> fetch(const Place& place) const {
    if (x_.empty()) return {};
    return x_.template fetch<lanes, Reuse::Never>(x_.index(place));
  }

  // Each of a site's numbers is one recurrence, and a thread takes a pack of them through all steps.
  template <class Real>
  KDSLASH_STAGE void mix(const Team& team, Staged<Real>* stage, int items) const {
    if (first_.steps == nullptr) return;
    constexpr int chains = sizeof(stage->halves) / sizeof(Chunk<Real>);
    share_out(team, sites_.quotient(items) * chains, [&](int number) {
      const int site = number / chains;
      const int chirality = number % chains / (chains / 2);
      const bool rising = chirality == first_.rising;
      const auto chunk = [&](int item) { return reinterpret_cast<Chunk<Real>*>(stage + item) + number % chains; };
      const Chain<Real> chain = {reinterpret_cast<char*>(chunk(site * ls() + (rising ? 0 : ls() - 1))),
                                 (rising ? 1 : -1) * static_cast<int>(sizeof(Staged<Real>)),
                                 reinterpret_cast<const Step*>(table(stage, items)) + chirality * ls()};
      Chunk<Real> state = {};
      chain.advance(state, 0, ls());
      *chunk(items + site) = state;
    });
    team.team_barrier();
  }

  template <class Real>
  KDSLASH_STAGE Spinor<Real> finish(const Staged<Real>* stage, int item, int items,
                                    const Early<lanes_of<Real>>& early) const {
    const Place place = stage[item].place;
    Array<HalfSpinor<Real>, 2> halves = closed(stage, item, items);
    if (x_.empty()) return join_chiral(halves[0], halves[1]);
    const auto x = x_.template decode<lanes_of<Real>>(early);
    if (second_.steps != nullptr) {
      second_.add_band(halves, x_, place, times(x.scale, x.value));
      return join_chiral(halves[0], halves[1]);
    }
    Spinor<Real> sum = join_chiral(halves[0], halves[1]);
    add(sum, Real(second_.number * x.scale), x.value);
    return sum;
  }

 protected:
  // Half of S1 of what was staged, after mix.
  template <class Real>
  KDSLASH_INLINE Array<HalfSpinor<Real>, 2> closed(const Staged<Real>* stage, int item, int items) const {
    // Whole items are aligned, so they load in packs.
    Staged<Real> own = stage[item];
    const auto* const closings =  // NOLINTNEXTLINE(bugprone-sizeof-expression): they follow the steps
        reinterpret_cast<const Coefficient*>(table(stage, items)) + 2 * ls() * sizeof(Step) / sizeof(Coefficient);
    KDSLASH_UNROLL
    for (int chirality = 0; chirality < 2; ++chirality) {
      auto& half = own.halves[chirality];
      if (first_.steps == nullptr) {
        half = times(broadcast<Real>(first_.number / 2), half);
      } else {
        const Staged<Real> last = stage[items + sites_.quotient(item)];
        add(half, spread<Real>(closings[chirality * ls() + own.place.slice]), last.halves[chirality]);
      }
    }
    return own.halves;
  }

 private:
  template <class Real>
  struct alignas(alignof(Staged<Real>)) Chunk : Vector<Real, sizeof(Real) == 4 ? 2 : 1> {};

  template <class Real>
  struct Chain {
    char* start;
    int stride;
    const Step* steps;

    // Steps go in runs whose loads are all issued first, or each would wait for the store before it.
    template <int run = 16 / sizeof(Coefficient)>
    KDSLASH_INLINE void advance(Chunk<Real>& state, int i, int end) const {
      KDSLASH_ROLLED
      for (; i + run <= end; i += run) {
        Array<Chunk<Real>, run> inputs;
        Array<Step, run> step;
        KDSLASH_UNROLL
        for (int k = 0; k < run; ++k) {
          inputs[k] = slot(i + k);
          step[k] = steps[i + k];
        }
        KDSLASH_UNROLL
        for (int k = 0; k < run; ++k) {
          slot(i + k) = combine(step[k].direct, inputs[k], step[k].emit, state);
          state = combine(step[k].absorb, inputs[k], step[k].carry, state);
        }
      }
      if constexpr (run > 1) advance<1>(state, i, end);
    }

    KDSLASH_INLINE Chunk<Real>& slot(int i) const { return *reinterpret_cast<Chunk<Real>*>(start + i * stride); }

    KDSLASH_INLINE static Chunk<Real> combine(Coefficient a, const Chunk<Real>& x, Coefficient b,
                                              const Chunk<Real>& y) {
      Chunk<Real> sum = {times(spread<Real>(a), x)};
      add(sum, spread<Real>(b), y);
      return sum;
    }
  };

  KDSLASH_INLINE int ls() const { return sites_.value(); }

  KDSLASH_INLINE static int table_packs(int ls) {
    return (2 * ls * (sizeof(Step) + sizeof(Coefficient)) + sizeof(Pack) - 1) / sizeof(Pack);
  }

  template <class Item>
  KDSLASH_INLINE Item* table(Item* stage, int items) const {
    return stage + items + sites_.quotient(items);
  }

  Fermions<precision, 12> x_;
  FifthSteps<precision, Coefficient> first_;
  FifthSteps<precision, Coefficient> second_;
  const Coefficient* closings_;  // of first_
  Divisor sites_;                // by Ls
};

// For a pass whose S1 is a number and whose S2 has carries. It is x that goes through scratch, ahead of the hops.
template <Precision precision, class Coefficient>
class FifthTermOfX : public FifthTerm<precision, Coefficient> {
 public:
  static constexpr Staging staging = Staging::X;

  FifthTermOfX(const PassContext& context, const Pass& pass)
      : FifthTerm<precision, Coefficient>(
            context, {.out = pass.out, .parity = pass.parity, .first = pass.second, .second = pass.first}),
        field_(pass.x),
        number_(static_cast<Scalar<precision>>(pass.first.identity)) {}

  template <int lanes>
  KDSLASH_INLINE auto x(const Place& place) const {
    const auto psi = field_.template decode<lanes>(field_.template fetch<lanes, Reuse::Never>(field_.index(place)));
    return times(psi.scale, psi.value);
  }

  template <class Real>
  KDSLASH_STAGE Spinor<Real> finish(const Staged<Real>* stage, int item, int items, const Spinor<Real>& hop) const {
    const auto halves = this->closed(stage, item, items);
    Spinor<Real> sum = join_chiral(halves[0], halves[1]);
    add(sum, broadcast<Real>(number_), hop);
    return sum;
  }

 private:
  Fermions<precision, 12> field_;
  Scalar<precision> number_;
};

}  // namespace kdslash
