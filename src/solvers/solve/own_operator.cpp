// Solves on a LinearOperator of the user's.
#include "options/parameter.hpp"
#include "solve/deflation.hpp"

namespace kdslash {
namespace {

class OwnEquation : public Equation {
 public:
  OwnEquation(const LinearOperator& exact, const LinearOperator& sloppy, Method method, const SolverParts& parts)
      : Equation(exact.make_field(), exact.sources()), exact_(exact), sloppy_(sloppy), method_(method), parts_(parts) {}

  Plan plan() override { return plan_for({.method = method_, .sloppy = is_sloppy()}); }

  double apply(FermionField& out, const FermionField& in) override {
    exact_.apply(out, in, Dagger::No);
    return exact_.bytes();
  }

  Effort correct(FermionField& correction, FermionField& r, const Stage& stage, Demand demand) override {
    const bool widened = stage.width == Width::Exact && is_sloppy();
    return Iteration(exact_, widened ? exact_ : sloppy_, stage.method, parts_).solve(correction, r, demand);
  }

 private:
  // A preconditioner takes sloppy fields alone, so with one no stage may widen them.
  bool is_sloppy() const { return !parts_.preconditioner && precision_of(sloppy_) != Precision::Double; }

  const LinearOperator &exact_, &sloppy_;
  Method method_;
  const SolverParts& parts_;
};

}  // namespace

SolveResult solve(const LinearOperator& exact, const LinearOperator& sloppy, FermionField& x, const FermionField& b,
                  SolverOptions options, const SolverParts& parts) {
  require_same_values(x.lattice().comm(), options);
  check_bounds(options);
  options.method = options.method.value_or(parts.preconditioner ? Method::Gcr : Method::Cg);
  if (options.method == Method::Multigrid)
    throw BadSetting("`solver` multigrid is for a Solver; on an operator of your own, give a preconditioner");
  if (parts.preconditioner && !kind_of(*options.method).flexible)
    throw Error(concat(name(*options.method), " takes no preconditioner; use gcr"));
  if (deflated_modes(options) > 0)
    throw BadSetting("`deflate` and `modes` are for a Solver; on an operator of your own, give a first guess");
  if (exact.sources() != sloppy.sources()) throw Error("the exact and the sloppy operator must have the same sources");
  OwnEquation equation(exact, sloppy, *options.method, parts);
  equation.check(x, b, equation.residual.sites());
  return refine(equation, x, b, options, SolveResult());
}

}  // namespace kdslash
