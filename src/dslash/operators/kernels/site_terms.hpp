// The site terms of the 4D operators, in registers. Each turns a site's hop into S1(hop) + S2(x).
//
// fifth_term.hpp has further terms.
#pragma once

#include "operators/kernels/stencils.hpp"

namespace kdslash {

// One item in scratch. Its size is an odd number of packs, which spreads items over a GPU's memory banks.
template <class Real>
struct alignas(scratch_alignment<Real>) Staged {
  Array<HalfSpinor<Real>, 2> halves;
  Place place;
  int faces;  // as in Site
};

// What a term needs staged: see staging.hpp.
enum class Staging : std::uint8_t {
  None,
  Flavours,  // the hops, which each flavour reads as they are
  Hops,      // the hops, which the team then mixes
  X,
};

template <class T>
struct Coefficients {
  T identity, twist, flavour, clover;

  Coefficients(const SiteTerm& term, double factor)
      : identity(static_cast<T>(factor * term.identity)),
        twist(static_cast<T>(factor * term.twist)),
        flavour(static_cast<T>(factor * term.flavour)),
        clover(static_cast<T>(factor * term.clover)) {}
};

// identity + i twist gamma5, or for colour vectors a number. In the fields' basis, gamma5 swaps a spinor's halves.
template <Precision precision, int count>
class TwistTerm {
 public:
  static constexpr Staging staging = Staging::None;

  TwistTerm(const PassContext& /*context*/, const Pass& pass)
      : x_(pass.x), first_(pass.first, /*factor=*/1), second_(pass.second, /*factor=*/1) {}

  template <class Real>
  KDSLASH_STAGE Vector<Real, count> finish(const Place& place, const Vector<Real, count>& hop) const {
    auto sum = times(broadcast<Real>(first_.identity), hop);
    add_twist(sum, first_.twist, broadcast<Real>(1), hop);
    if (x_.empty()) return sum;
    const auto x = x_.template load_scaled<lanes_of<Real>>(x_.index(place));
    add(sum, Real(second_.identity * x.scale), x.value);
    add_twist(sum, second_.twist, x.scale, x.value);
    return sum;
  }

 private:
  template <class Real>
  KDSLASH_INLINE static void add_twist(Vector<Real, count>& sum, Scalar<precision> twist, const Real& scale,
                                       const Vector<Real, count>& psi) {
    if constexpr (count == 12) {
      KDSLASH_UNROLL
      for (int i = 0; i < 12; ++i) {
        const Real factor = twist * scale;
        const Complex<Real> z = times_i(psi[(i + 6) % 12]);
        // Left to itself, a GPU's compiler fuses now this product and now the one in `sum`, so kernels' bits differ.
        if constexpr (DeviceTraits::gpu) {
          sum[i] = {std::fma(factor, z.re, sum[i].re), std::fma(factor, z.im, sum[i].im)};
        } else {
          sum[i].add(factor, z);
        }
      }
    }
  }

  Fermions<precision, count> x_;
  Coefficients<Scalar<precision>> first_;
  Coefficients<Scalar<precision>> second_;
};

// The general SiteTerm, one chirality at a time. The two flavours of a doublet are slices 0 and 1.
template <Precision precision, bool doublet>
class CloverTerm {
  using T = Scalar<precision>;

 public:
  static constexpr Staging staging = doublet ? Staging::Flavours : Staging::None;

  // Splitting a spinor into chiral halves and joining them doubles it.
  CloverTerm(const PassContext& context, const Pass& pass)
      : x_(pass.x),
        blocks_(context.clover.blocks.at(pass.parity)),
        inverses_(context.clover.inverses.at(pass.parity)),
        quotients_(context.clover.quotients.at(pass.parity)),
        first_(pass.first, 0.5),
        second_(pass.second, 0.5),
        shift_(static_cast<T>(pass.first.shift)),
        unit_(static_cast<T>(1 / context.clover.scale)),
        layout_lanes_(context.layout.lanes),
        inversion_(pass.first.inversion) {}

  template <class Real>
  KDSLASH_INLINE Spinor<Real> finish(const Place& place, const Spinor<Real>& hop) const {
    const auto plus = chiral_half(hop, 0);
    const auto minus = chiral_half(hop, 1);
    return add_second(place, first_term(place, 0, plus, plus), first_term(place, 1, minus, minus));
  }

  template <class Real>
  KDSLASH_INLINE Spinor<Real> finish(const Staged<Real>* stage, int item) const {
    const Place place = stage[item].place;
    return add_second(place, first_term(place, 0, stage[item].halves[0], stage[item ^ 1].halves[0]),
                      first_term(place, 1, stage[item].halves[1], stage[item ^ 1].halves[1]));
  }

 protected:
  KDSLASH_INLINE int block_index(const Place& place) const { return place.group * layout_lanes_ + place.lane; }

  template <class Real>
  KDSLASH_INLINE Hermitian<Real> load_block(const Place& place, int chirality) const {
    const auto record = blocks_.template load<lanes_of<Real>, Reuse::Never>(block_index(place), chirality);
    return expand_clover(record.value, record.scale, broadcast<Real>(unit_));
  }

  template <class Real>
  KDSLASH_INLINE Hermitian<Real> load_inverse(const InverseRecords<precision>& records, const Place& place,
                                              int chirality) const {
    const auto record = records.template load<lanes_of<Real>, Reuse::Never>(block_index(place), chirality);
    return to_hermitian(record.value, record.scale);
  }

  // All of a term but its clover part. `other` is the other flavour.
  template <class Real>
  KDSLASH_INLINE static HalfSpinor<Real> twist_and_mix(const Coefficients<T>& c, const Place& place, int chirality,
                                                       const HalfSpinor<Real>& psi, const HalfSpinor<Real>& other) {
    const T twist = (chirality ^ (doublet ? place.slice : 0)) == 0 ? c.twist : -c.twist;
    auto result = times(convert<Real>(Complex<T>{c.identity, twist}), psi);
    if constexpr (doublet) add(result, broadcast<Real>(c.flavour), other);
    return result;
  }

  template <class Real>
  KDSLASH_STAGE HalfSpinor<Real> first_term(const Place& place, int chirality, const HalfSpinor<Real>& psi,
                                            const HalfSpinor<Real>& other) const {
    auto result = twist_and_mix(first_, place, chirality, psi, other);
    if (inversion_ == Inversion::Stored) {
      result = load_inverse<Real>(inverses_, place, chirality) * result;
      if (first_.clover != 0)
        add(result, broadcast<Real>(first_.clover), load_inverse<Real>(quotients_, place, chirality) * psi);
    } else if (first_.clover != 0 || inversion_ == Inversion::Solve) {
      Hermitian<Real> block = load_block<Real>(place, chirality);
      if (first_.clover != 0) add(result, broadcast<Real>(first_.clover), block * psi);
      if (inversion_ == Inversion::SolveSquared) block = shifted_square(block, broadcast<Real>(shift_));
      if (inversion_ == Inversion::Solve || inversion_ == Inversion::SolveSquared) result = solve(block, result);
    }
    return result;
  }

  template <class Real>
  KDSLASH_STAGE Spinor<Real> add_second(const Place& place, const HalfSpinor<Real>& plus,
                                        const HalfSpinor<Real>& minus) const {
    Array<HalfSpinor<Real>, 2> sum = {{plus, minus}};
    if (!x_.empty()) {
      const auto x = x_.template load<lanes_of<Real>>(x_.index(place));
      KDSLASH_UNROLL
      for (int chirality = 0; chirality < 2; ++chirality) {
        const auto half = chiral_half(x, chirality);
        auto other = half;
        if (doublet && second_.flavour != 0) {
          other = chiral_half(x_.template load<lanes_of<Real>>(x_.index({place.group, place.slice ^ 1, place.lane})),
                              chirality);
        }
        add(sum[chirality], broadcast<Real>(1), twist_and_mix(second_, place, chirality, half, other));
        if (second_.clover != 0)
          add(sum[chirality], broadcast<Real>(second_.clover), load_block<Real>(place, chirality) * half);
      }
    }
    return join_chiral(sum[0], sum[1]);
  }

  Fermions<precision, 12> x_;
  CloverRecords<precision> blocks_;
  InverseRecords<precision> inverses_;
  InverseRecords<precision> quotients_;
  Coefficients<T> first_;
  Coefficients<T> second_;
  T shift_;
  T unit_;  // a block stands for C divided by the clover field's scale
  int layout_lanes_;
  Inversion inversion_;
};

// For a pass out = a C⁻¹ hop + b x that also stores c C⁻¹ out. The second solve reuses the factors of the first, so it
// costs a fraction of a pass of its own.
template <Precision precision>
class SolveTwiceTerm : public CloverTerm<precision, false> {
 public:
  SolveTwiceTerm(const PassContext& context, const Pass& pass)
      : CloverTerm<precision, false>(context, pass), also_out_(pass.also_out), c_(pass.also->identity) {}

  template <class Real>
  KDSLASH_STAGE Spinor<Real> finish(const Place& place, const Spinor<Real>& hop) const {
    constexpr int lanes = lanes_of<Real>;
    const Real a = broadcast<Real>(this->first_.identity);
    Array<HalfSpinor<Real>, 2> once = {{times(a, chiral_half(hop, 0)), times(a, chiral_half(hop, 1))}}, twice;
    // There is always an x. The branch keeps a GPU's compiler from mixing the loads below with the hop's, and spilling.
    if (this->x_.empty()) return join_chiral(once[0], once[1]);
    const auto x = this->x_.template load_scaled<lanes>(this->x_.index(place));
    KDSLASH_UNROLL
    for (int chirality = 0; chirality < 2; ++chirality) {
      Hermitian<Real> block = this->template load_block<Real>(place, chirality);
      once[chirality] = solve(block, once[chirality]);
      add(once[chirality], Real(this->second_.identity * x.scale), chiral_half(x.value, chirality));
      twice[chirality] = solve_again(block, times(broadcast<Real>(c_), once[chirality]));
    }
    also_out_.template store<lanes, Reuse::Likely>(also_out_.index(place), join_chiral(twice[0], twice[1]));
    return join_chiral(once[0], once[1]);
  }

 private:
  Fermions<precision, 12> also_out_;
  Scalar<precision> c_;
};

}  // namespace kdslash
