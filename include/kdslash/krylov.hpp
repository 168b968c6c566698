// The parts of a solver, for one of your own. Every call is collective.
#pragma once

#include "kdslash/solver.hpp"

namespace kdslash {

struct Epilogue;
class AdjointOperator;

// The system that a method iterates on.
class LinearOperator {
 public:
  virtual ~LinearOperator() = default;

  // Zeros of the precision and shape that apply takes, on one parity.
  virtual FermionField make_field() const = 0;
  // Cg needs the dagger unless the operator is positive, and the other methods never do.
  virtual void apply(FermionField& out, const FermionField& in, Dagger dagger) const = 0;
  // It refers to this one.
  AdjointOperator adjoint() const;
  // Whether it is Hermitian and positive definite.
  virtual bool positive() const { return false; }
  // Whether its eigenvalues fill a disc around 1 that reaches to about 0, which BiCgStab makes use of.
  virtual bool around_one() const { return false; }
  // The systems that it applies at once, one to each slice of a field. They get their own scalars and convergence.
  virtual int sources() const { return 1; }

  // The narrowest precision that apply passes through, if that is not its fields'.
  virtual Precision narrowest() const { return Precision::Double; }
  // The memory traffic of apply, for SolveResult::bytes.
  virtual double bytes() const { return 0; }
  // Its flops for each source, for SolveResult::flops.
  virtual double flops() const { return 0; }
  // Whether apply only launches kernels, the same ones every time, so that it can be replayed as a graph. It is asked
  // anew before each run of replays.
  virtual bool replayable() const { return false; }

  // For our methods: apply, and then an epilogue, which is work on each site of the result. By default that is a kernel
  // of its own, and our operators do it in their last.
  void apply(FermionField& out, const FermionField& in, const Epilogue& then) const {
    apply_fused(out, in, Dagger::No, then);
  }
  virtual void apply_fused(FermionField& out, const FermionField& in, Dagger dagger, const Epilogue& then) const;
};

class AdjointOperator : public LinearOperator {
 public:
  explicit AdjointOperator(const LinearOperator& of) : of_(&of) {}

  using LinearOperator::apply;
  FermionField make_field() const override { return of_->make_field(); }
  void apply(FermionField& out, const FermionField& in, Dagger dagger) const override;
  void apply_fused(FermionField& out, const FermionField& in, Dagger dagger, const Epilogue& then) const override;
  bool positive() const override { return of_->positive(); }
  int sources() const override { return of_->sources(); }
  Precision narrowest() const override { return of_->narrowest(); }

 private:
  const LinearOperator* of_;
};

// Form::Schur of an operator, and the steps between it and M x = b. Fields are in the operator's frame.
class SchurSystem : public LinearOperator {
 public:
  // Refuses a singular site term.
  explicit SchurSystem(Operator dirac);

  FermionField make_field() const override;
  void apply(FermionField& out, const FermionField& in, Dagger dagger) const override;
  bool positive() const override;
  int sources() const override;
  Precision narrowest() const override;
  double bytes() const override;
  double flops() const override;
  bool replayable() const override;

  // Sets `source`, on the system's parity, from b. `scratch` holds the other parity at least, and is overwritten.
  // With the dagger, these two serve M† x = b, whose system is the adjoint of this one.
  void prepare(FermionField& source, const FermionField& b, FermionField& scratch, Dagger dagger = Dagger::No) const;
  // Sets the other parity of x from the system's solution, which it holds already. That of `scratch` is overwritten.
  void reconstruct(FermionField& x, const FermionField& b, FermionField& scratch, Dagger dagger = Dagger::No) const;
  // The residual of M is then that of the system, times this.
  double residual_factor() const;

 protected:
  struct AnySiteTerm {};
  SchurSystem(Operator dirac, AnySiteTerm /*even a singular one*/) : dirac_(std::move(dirac)) {}

  Operator dirac_;
};

// Sets x to about A⁻¹ b, for each source.
using Approximation = std::function<void(FermionField& x, const FermionField& b)>;

// Either may be empty. A poor one costs time, and never makes a solution wrong.
struct SolverParts {
  // On sloppy fields, once an iteration. It need not be linear, nor the same each time. It needs Method::Gcr.
  Approximation preconditioner = nullptr;
  // On exact fields, before the iterations on each residual.
  Approximation first_guess = nullptr;
};

// Solves exact x = b in double, from the guess in x, with the iterations on `sloppy`: the same system in any precision,
// or `exact` itself. `options.sloppy` is not used. By default the method is Cg, or with a preconditioner Gcr.
SolveResult solve(const LinearOperator& exact, const LinearOperator& sloppy, FermionField& x, const FermionField& b,
                  SolverOptions options = {}, const SolverParts& parts = {});

// The lowest modes of a Hermitian operator in double, which need not be positive, with some applications on `sloppy`:
// the same in any precision, or `exact` itself. Its fields may hold both parities. It works on sources() vectors at
// once. `eigen.sloppy` is not used.
[[nodiscard]] Modes lowest_modes(const LinearOperator& exact, const LinearOperator& sloppy,
                                 const EigenOptions& eigen = {});

}  // namespace kdslash
