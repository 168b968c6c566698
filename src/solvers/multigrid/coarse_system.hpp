// Applies a coarse operator M = X + Y to some number of sources. As a LinearOperator it is the even-odd system
// 1 − X⁻¹ Y X⁻¹ Y on the even sites, which has no adjoint.
#pragma once

#include "halo/split_hop.hpp"
#include "lattice/faces.hpp"
#include "multigrid/coarse_operator.hpp"

namespace kdslash {

class CoarseSystem : public LevelSystem, public LinearOperator {
 public:
  // `matrices` must outlive it. Collective, as are all its calls.
  CoarseSystem(const CoarseOperator& matrices, int sources);

  FermionField make_field() const override { return {lattice(), shape_, Precision::Single, Sites::Even}; }
  void apply(FermionField& out, const FermionField& in, Dagger dagger) const override;
  int sources() const override { return shape_.slices; }
  double bytes() const override;
  double flops() const override;
  bool replayable() const override { return !exchange_ || exchange_->replayable(); }

  const LinearOperator& exact() const override { return *this; }
  const LinearOperator& sloppy() const override { return *this; }
  void add_hops(FermionField& out, double a, const FermionField& in, double b, const FermionField& x) const override;
  void unweight(FermionField& out, const FermionField& in, Dagger dagger) const override;
  FermionField make_whole() const override { return {lattice(), shape_, Precision::Single}; }
  void apply_whole(FermionField& out, const FermionField& in) const override;
  void apply_hops(FermionField& out, const FermionField& in) const override;
  void complete(FermionField& x, FermionField& scratch) const override;

  // As for a SchurSystem: between M x = b and the even-odd system.
  void prepare(FermionField& source, const FermionField& b) const;
  void reconstruct(FermionField& x, const FermionField& b) const;

 private:
  // out = factor · product + of_x · x, with a number for each chirality. x may be `out`.
  struct Sum {
    bool inverts = false;  // whether the product of a hop is X⁻¹ Y in, and not Y in
    float factor = 1;
    const FermionField* x = nullptr;
    CoarseOperator::Shift of_x = {1, 1};
  };

  const Lattice& lattice() const { return matrices_.lattice(); }
  // These set the one parity that `out` holds.
  void hop(const FermionField& out, const FermionField& in, const Sum& sum, Chain chain = {}) const;
  void on_site(const FermionField& out, const Patches& patches, const FermionField& in, const Sum& sum) const;

  const CoarseOperator& matrices_;
  FieldShape shape_;
  Faces faces_;
  std::unique_ptr<Exchange> exchange_;
  FermionField even_, odd_;
};

}  // namespace kdslash
