// What multigrid needs of the operator M on any level, for some number of sources.
#pragma once

#include "krylov/systems.hpp"

namespace kdslash {

class LevelSystem {
 public:
  virtual ~LevelSystem() = default;

  // The system that is iterated, L S, with the Schur complement S of M. The smoother takes the sloppy one.
  virtual const LinearOperator& exact() const = 0;
  virtual const LinearOperator& sloppy() const = 0;
  // out = a N in + b x, where N is the part of the sloppy system that hops. `out` is neither of the others.
  virtual void add_hops(FermionField& out, double a, const FermionField& in, double b, const FermionField& x) const = 0;
  // out = L⁻¹ in, or its adjoint.
  virtual void unweight(FermionField& out, const FermionField& in, Dagger dagger) const = 0;

  // A field on both parities.
  virtual FermionField make_whole() const = 0;
  virtual void apply_whole(FermionField& out, const FermionField& in) const = 0;
  // The part of −M that hops.
  virtual void apply_hops(FermionField& out, const FermionField& in) const = 0;
  // Sets the other parity of x, so that M x is zero there. It overwrites `scratch`.
  virtual void complete(FermionField& x, FermionField& scratch) const = 0;
};

// The lattice's own operator, in its frame.
class FineSystem : public LevelSystem {
 public:
  FineSystem(const Operator& exact, const Operator& sloppy, Dagger direction = Dagger::No)
      : exact_(exact, Recipe::Iterated, role_of(direction)), sloppy_(sloppy, Recipe::Iterated, role_of(direction)) {}

  const LinearOperator& exact() const override { return exact_; }
  const DiracSystem& sloppy() const override { return sloppy_; }

  void add_hops(FermionField& out, double a, const FermionField& in, double b, const FermionField& x) const override {
    sloppy_.add_hops(out, a, in, b, x);
  }

  void unweight(FermionField& out, const FermionField& in, Dagger dagger) const override {
    if (!dirac().impl().terms(Recipe::Left, Dagger::No).before) return axpby(1, in, 0, out);
    dirac().apply_in_frame(out, in, Form::Site, dagger);
  }

  FermionField make_whole() const override { return dirac().make_field(); }

  void apply_whole(FermionField& out, const FermionField& in) const override {
    dirac().apply_in_frame(out, in, Form::Full);
  }

  void apply_hops(FermionField& out, const FermionField& in) const override {
    dirac().impl().apply_in_frame(out, in, Recipe::KTimesHop);
  }

  void complete(FermionField& x, FermionField& scratch) const override {
    FermionField other = x.part(other_parity(dirac().options().parity));
    fill_zero(other);
    // It reads only that parity of the source, so x now serves as a source of zero.
    exact_.reconstruct(x, x, scratch);
  }

 private:
  const Operator& dirac() const { return exact_.dirac(); }

  DiracSystem exact_, sloppy_;
};

}  // namespace kdslash
