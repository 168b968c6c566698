// Flexible GCR, the generalised conjugate residual method. With a preconditioner K that may change from step to step:
//
//   z = K r,   w = A z,   w −= Σ β_j w_j and z −= Σ β_j z_j, with β_j = ⟨w_j, w⟩ / ⟨w_j, w_j⟩ over the earlier steps,
//   α = ⟨w, r⟩ / ⟨w, w⟩,   x += α z,   r −= α w.
//
// So r is as small as any combination of the z can make it. The earlier steps are forgotten at each reliable update,
// and one is forced when there is no room for more. The scalars are on the host: the method is meant for a
// preconditioner that costs far more than a wait. Two tricks change how it is computed:
// - One sum. The earlier w_j are orthogonal to each other and to r. So ⟨w, w⟩, ⟨w, r⟩ and the next ⟨r, r⟩ follow from
//   products of w as A made it, and a step waits once.
// - Deferred x. The z stay as K made them. Their factors in x follow from α and β before the next reliable update.

#include "blocks/vectors.hpp"
#include "core/message.hpp"
#include "krylov/method.hpp"

namespace kdslash {
namespace {

class Gcr : public HostMethod {
 public:
  static constexpr int max_steps = 16;

  explicit Gcr(Workspace& work) : work_(work), count_(work.system.sources()) {}

  // A step meets a quarter of the most earlier ones on average, and reads each twice.
  IterationCost cost() const override { return {.applications = 1, .fields = 10 + 0.5 * max_steps, .solutions = 0}; }

  void resume() override {
    const std::vector<double> sizes = norms(work_.r, count_);
    for (int i = 0; i < count_; ++i) {
      if (sources_[i].outcome == Outcome::Running) sources_[i].after_update(sizes[i] * sizes[i], sizes[i] * sizes[i]);
    }
    steps_.clear();
    settle();
  }

  void iterate(const std::function<void()>& counted) override {
    while (!sources_.front().halted) {
      const std::size_t k = steps_.size();
      work_.preconditioner ? work_.preconditioner(z_[k], work_.r) : copy(z_[k], work_.r);
      work_.system.apply(w_[k], z_[k], Dagger::No);
      decide();
      settle();
      if (!sources_.front().halted) update_vectors();
      counted();
    }
    update_solution();
  }

 private:
  struct Step {
    std::vector<PerSource> beta;  // for each earlier step
    PerSource alpha;
    std::vector<double> w2;
  };

  // Finds the scalars of the newest step. A source that does not move gets zeros.
  void decide() {
    const std::size_t k = steps_.size();
    const std::array last = {work_.r, w_[k]};
    const std::vector<PerSource> sums = inner_products({{VectorSet(w_).first(k + 1), w_[k]}, {last, work_.r}}, count_);
    Step step = {std::vector(k, PerSource(count_)), PerSource(count_), std::vector<double>(count_)};
    for (int i = 0; i < count_; ++i) {
      Convergence& own = sources_[i];
      if (!own.goes_on()) continue;
      const double whole_w2 = sums[k][i].real();
      double w2 = whole_w2, r2 = sums[k + 1][i].real();
      for (std::size_t j = 0; j < k; ++j) w2 -= std::norm(sums[j][i]) / steps_[j].w2[i];
      // If the earlier steps all but span w, the rest is lost in rounding.
      const bool moves = w2 > least_share_ * whole_w2;
      if (moves) {
        for (std::size_t j = 0; j < k; ++j) step.beta[j][i] = sums[j][i] / steps_[j].w2[i];
        step.w2[i] = w2;
        step.alpha[i] = sums[k + 2][i] / w2;
        r2 = std::abs(r2 - std::norm(step.alpha[i]) * w2);
      }
      own.after_iteration(r2, r2);
      if (own.need == Need::Iteration && (k + 1 == max_steps || step.alpha[i] == 0.0)) own.need = Need::Update;
    }
    steps_.push_back(step);
  }

  // w −= Σ β_j w_j, and r −= α w.
  void update_vectors() {
    const std::size_t k = steps_.size() - 1;
    std::vector<Term> terms = {{{1}, w_[k]}};
    for (std::size_t j = 0; j < k; ++j) terms.push_back({mapped(steps_[k].beta[j], std::negate()), w_[j]});
    if (k > 0) combine(w_[k], terms);
    combine(work_.r, {{{1}, work_.r}, {mapped(steps_[k].alpha, std::negate()), w_[k]}});
  }

  // x = Σ a_k z_k with a_k = α_k − Σ β_mk a_m over the later steps m. The solution was zero at the last update.
  void update_solution() {
    std::vector<PerSource> a = mapped(steps_, [](const Step& step) { return step.alpha; });
    for (std::size_t m = a.size(); m-- > 0;) {
      for (std::size_t k = 0; k < m; ++k) {
        for (int i = 0; i < count_; ++i) a[k][i] -= steps_[m].beta[k][i] * a[m][i];
      }
    }
    std::vector<Term> terms;
    terms.reserve(a.size());
    for (std::size_t k = 0; k < a.size(); ++k) terms.push_back({a[k], z_[k]});
    combine(work_.partial, terms);
  }

  Workspace& work_;
  int count_;  // of sources
  double least_share_ = work_.r.precision() == Precision::Half ? 1e-3 : 1e-5;
  std::vector<FermionField> z_ = make_vectors(max_steps, work_.r, 1, work_.r.precision());
  std::vector<FermionField> w_ = make_vectors(max_steps, work_.r, 1, work_.r.precision());
  std::vector<Step> steps_;  // since the last update
};

}  // namespace

template <>
MethodKind method_kind<Method::Gcr>() {
  return {.fields = 2 * Gcr::max_steps, .flexible = true, .make = make_method<Gcr>};
}

}  // namespace kdslash
