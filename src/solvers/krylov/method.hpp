// What a Krylov method is to the rest of a solver. Each has a file of its own, which defines its method_kind.
#pragma once

#include "kdslash/krylov.hpp"
#include "krylov/convergence.hpp"

namespace kdslash {

// What a method works on, in the sloppy precision.
struct Workspace {
  const LinearOperator& system;
  Approximation preconditioner;
  FermionField r;        // the true residual, at each resume
  FermionField partial;  // the solution since then. It is never in 16 bits, whose rounding errors would add up
};

Workspace make_workspace(const LinearOperator& sloppy, const Approximation& preconditioner = nullptr);
// The narrowest that an application passes through.
inline Precision precision_of(const LinearOperator& system) {
  return std::max(system.make_field().precision(), system.narrowest());
}

// Of one iteration: applications of the operator, and reads or writes of sloppy fields and of the solution.
struct IterationCost {
  int applications;
  double fields;
  double solutions = 2;
};

// Every call is collective.
class KrylovMethod {
 public:
  virtual ~KrylovMethod() = default;

  // For new sources.
  virtual void start(const std::vector<Convergence>& sources) = 0;
  // Takes up the true residual in r.
  virtual void resume() = 0;
  // Iterates until the sources halt, and calls `counted` for each iteration.
  virtual void iterate(const std::function<void()>& counted) = 0;
  // As they were at the end of the last call.
  virtual std::span<const Convergence> sources() const = 0;
  virtual IterationCost cost() const = 0;
  // For when the system's coefficients have changed.
  virtual void forget_system() {}
};

// One that keeps its scalars on the host.
class HostMethod : public KrylovMethod {
 public:
  void start(const std::vector<Convergence>& sources) override { sources_ = sources; }
  std::span<const Convergence> sources() const override { return sources_; }

 protected:
  // Decides whether the sources halt.
  void settle() {
    int votes = 0;
    for (const Convergence& own : sources_) votes += own.vote();
    for (Convergence& own : sources_) own.halted = votes <= 0;
  }

  std::vector<Convergence> sources_;
};

struct MethodKind {
  int fields;                       // the most that it allocates
  bool takes_any_spectrum = false;  // else it needs one that does not surround the origin
  bool flexible = false;            // whether it takes a preconditioner, which may change from step to step
  bool timed_updates = false;       // whether reliable updates come at an interval too
  double sloppy_fall = 1e-4;        // of |r|² between those, unless drift asks for more
  int patience = 0;                 // as in Convergence, for a method that may never converge
  std::unique_ptr<KrylovMethod> (*make)(Workspace& work);

  // Any other is waited for up to the user's limit, or without one for very long.
  int patience_within(int limit) const { return patience > 0 ? patience : limit == no_limit ? 10000 : limit; }
};

template <class Kind>
std::unique_ptr<KrylovMethod> make_method(Workspace& work) {
  return std::make_unique<Kind>(work);
}

template <Method method>
MethodKind method_kind();
// Multigrid is Gcr with a preconditioner, and has no kind of its own.
MethodKind kind_of(Method method);

}  // namespace kdslash
