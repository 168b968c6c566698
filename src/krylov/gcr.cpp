// Flexible GCR, the generalised conjugate residual method. With a preconditioner K that may change from step to step:
//
//   z = K r,   w = A z,   w −= Σ β_j w_j and z −= Σ β_j z_j, with β_j = ⟨w_j, w⟩ / ⟨w_j, w_j⟩ over the earlier steps,
//   α = ⟨w, r⟩ / ⟨w, w⟩,   x += α z,   r −= α w.
//
// So r is as small as any combination of the z can make it. The earlier steps are forgotten at each reliable update,
// and one is forced when there is no room for more. The scalars are on the host: the method is meant for a
// preconditioner that costs far more than a wait.

#include "fields/by_source.hpp"
#include "krylov/method.hpp"

namespace kdslash {
namespace {

class Gcr : public KrylovMethod {
 public:
  static constexpr int max_steps = 16;

  explicit Gcr(Problem& problem) : problem_(problem), count_(problem.system.sources()) {
    while (std::ssize(z_) < max_steps) {
      z_.push_back(problem.system.make_field());
      w_.push_back(problem.system.make_field());
    }
  }

  void start(const std::vector<Convergence>& sources) override { sources_ = sources; }
  std::span<const Convergence> sources() const override { return sources_; }
  // A step meets half of the earlier ones on average, and reads each three times.
  IterationCost cost() const override { return {.applications = 1, .fields = 13 + 1.5 * max_steps}; }

  void resume() override {
    const std::vector<double> sizes = norms(problem_.r, count_);
    for (int i = 0; i < count_; ++i) {
      if (sources_[i].outcome == Outcome::Running) sources_[i].after_update(sizes[i] * sizes[i], sizes[i] * sizes[i]);
    }
    w_squares_.clear();
    settle();
  }

  void iterate(const std::function<void()>& counted) override {
    while (!sources_.front().halted) {
      const std::size_t step = w_squares_.size();
      problem_.preconditioner ? problem_.preconditioner(z_[step], problem_.r) : copy(z_[step], problem_.r);
      problem_.system.apply(w_[step], z_[step], Dagger::No);
      orthogonalise(step);
      advance(step);
      settle();
      counted();
    }
  }

 private:
  void orthogonalise(std::size_t step) {
    if (step == 0) return;
    std::vector<PerSource> minus_beta = inner_products(VectorSet(w_).first(step), {&w_[step], 1}, count_);
    for (std::size_t j = 0; j < step; ++j) {
      for (int i = 0; i < count_; ++i)
        minus_beta[j][i] = sources_[i].goes_on() ? -minus_beta[j][i] / w_squares_[j][i] : 0;
    }
    add_combinations({&w_[step], 1}, minus_beta, VectorSet(w_).first(step));
    add_combinations({&z_[step], 1}, minus_beta, VectorSet(z_).first(step));
  }

  void advance(std::size_t step) {
    const std::vector<PerSource> sums = inner_products(std::array{w_[step], problem_.r}, {&w_[step], 1}, count_);
    w_squares_.push_back(sums[0]);
    PerSource alpha(count_), minus_alpha(count_);
    for (int i = 0; i < count_; ++i) {
      if (sources_[i].goes_on() && sums[0][i].real() > 0) alpha[i] = std::conj(sums[1][i]) / sums[0][i].real();
      minus_alpha[i] = -alpha[i];
    }
    combine(problem_.partial, alpha, z_[step], {1}, problem_.partial);
    combine(problem_.r, minus_alpha, w_[step], {1}, problem_.r);
    const std::vector<double> sizes = norms(problem_.r, count_);
    for (int i = 0; i < count_; ++i) {
      Convergence& own = sources_[i];
      if (!own.goes_on()) continue;
      own.after_iteration(sizes[i] * sizes[i], sizes[i] * sizes[i]);
      if (own.need == Need::Iteration && (step + 1 == max_steps || alpha[i] == 0.0)) own.need = Need::Update;
    }
  }

  void settle() {
    int votes = 0;
    for (const Convergence& own : sources_) votes += own.vote();
    for (Convergence& own : sources_) own.halted = votes <= 0;
  }

  Problem& problem_;
  int count_;  // of sources
  std::vector<Convergence> sources_;
  std::vector<FermionField> z_, w_;
  std::vector<PerSource> w_squares_;  // of the steps since the last update
};

}  // namespace

template <>
MethodKind method_kind<Method::Gcr>() {
  return {.name = "gcr", .fields = 2 * Gcr::max_steps, .flexible = true, .make = make_method<Gcr>};
}

template <>
MethodKind method_kind<Method::Multigrid>() {
  MethodKind kind = method_kind<Method::Gcr>();
  kind.name = "multigrid";
  return kind;
}

}  // namespace kdslash
