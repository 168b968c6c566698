// Conjugate gradients on the normal equations A† A x = A† b. With z = A† r:
//
//   v = A p,   α = ⟨z, p⟩ / ⟨v, v⟩,   x += α p,   z' = z − α A† v,   β = ⟨z', z'⟩ / ⟨z, p⟩,   p = z' + β p.
//
// ⟨z, p⟩ is ⟨z, z⟩ except just after a reliable update; cg.cpp says why it is used. Two tricks save traffic:
// - Epilogues. ⟨v, v⟩ is formed as A's last pass writes v. That of A† updates z and forms ⟨z', z'⟩, so A† v is never
//   stored.
// - Deferred x. Beside 16-bit fields, x is twice as wide. Every other step then only sets its p aside, and the next
//   adds both directions to x.
#include "fields/epilogue.hpp"
#include "krylov/cg.hpp"

namespace kdslash {
namespace {

struct NormalState : CgState {
  double slope = 0;       // ⟨z, p⟩ of the last step
  double next_slope = 0;  // and of the next
};

// After a reliable update, z is no longer orthogonal to the last direction. This β is ⟨z', p'⟩ / ⟨z, p⟩, as it is in
// every other step.
struct NormalResume {
  static constexpr int sums = 3;
  static constexpr Moment moment = Moment::Resume;

  KDSLASH_INLINE void operator()(const NormalState& own, Sums<3>& sum, auto r_at, auto z_at, auto p_at) const {
    const auto r = r_at.load(), z = z_at.load();
    sum.add(0, real_dot(r, r));
    sum.add(1, real_dot(z, z));
    if (!own.restarts) sum.add(2, real_dot(z, p_at.load()));
  }

  KDSLASH_INLINE static void decide(NormalState& own, const double* totals) {
    const double rr = totals[0], zz = totals[1], zp = totals[2];
    own.after_update(zz, rr);
    own.beta = own.restarts ? 0 : zz / (own.slope - zp);
    own.next_slope = zz + own.beta * zp;
    own.restarts = false;
  }
};

// The totals of an epilogue's products.
struct Products {
  static constexpr int sums = 1;
  double* factors;  // with which the epilogue of A† updates z. Zero for a source that is not in an iteration
};

struct NormalAlpha : Products {
  static constexpr Moment moment = Moment::Within;

  KDSLASH_INLINE void decide(NormalState& own, const double* totals) const {
    own.carried = own.defers ? own.alpha : 0;
    own.slope = own.next_slope;
    own.alpha = own.slope / totals[0];
    factors[own.source] = is_finite(own.alpha) ? -own.alpha : 0;
  }
};

struct NormalBeta : Products {
  static constexpr Moment moment = Moment::End;
  bool may_defer;

  KDSLASH_INLINE void decide(NormalState& own, const double* totals) const {
    const double zz = totals[0];
    factors[own.source] = 0;
    own.beta = zz / own.slope;
    own.moves = true;
    own.restarts = !is_finite(own.alpha);
    own.defers = may_defer && own.carried == 0;
    // A step lowers |r|² by α ⟨z, p⟩.
    own.after_iteration(zz, own.residual2 - own.alpha * own.slope);
    if (own.restarts) own.alpha = 0;
    own.next_slope = zz;
  }
};

// x += α p if the source moves, then p = z + β p if it goes on.
struct NormalUpdate {
  KDSLASH_INLINE void operator()(const NormalState own, auto x_at, auto z_at, auto p_at, auto aside_at) const {
    if (!own.moves && !own.goes_on()) return;
    const auto p = p_at.load();
    auto z = z_at.load();
    if (own.moves && own.defers) aside_at.store(p);
    if (own.moves && !own.defers) {
      auto x = x_at.load();
      if (own.alpha != 0) axpy(x, own.alpha, p);
      if (own.carried != 0) axpy(x, own.carried, aside_at.load());
      x_at.store(x);
    }
    if (own.beta != 0) axpy(z, own.beta, p);
    if (own.goes_on()) p_at.keep(z);
  }
};

class NormalCg : public QueuedMethod<NormalState> {
 public:
  explicit NormalCg(const Workspace& work) : QueuedMethod(work, Pace::Steady) {}

  IterationCost cost() const override {
    return {.applications = 2, .fields = defers_ ? 5.0 : 4, .solutions = defers_ ? 1.0 : 2};
  }

  void resume() override {
    system_.apply(z_, r_, Dagger::Yes);
    reduce("kdslash::normal_cg::resume", NormalResume{}, r_, z_, p_);
    update("kdslash::normal_cg::update", NormalUpdate{}, z_, p_, aside_);
    decided_.wait();
  }

 private:
  // Between reliable updates, v takes the place of r.
  void step() override {
    const Epilogue square = {
        .sources = system_.sources(), .products = products_.data(), .adjoint_out = span_of(scratch_)};
    const Epilogue descend = {
        .y = span_of(z_), .factors = factors_.data(), .sources = system_.sources(), .products = products_.data()};
    system_.apply(r_, p_, square);
    gather_products(products_, r_, system_.sources());
    decide(NormalAlpha{{factors_.data()}});
    system_.adjoint().apply(scratch_, r_, descend);
    gather_products(products_, r_, system_.sources());
    decide(NormalBeta{{factors_.data()}, defers_});
    update("kdslash::normal_cg::update", NormalUpdate{}, z_, p_, aside_);
  }

  bool defers_ = r_.precision() == Precision::Half;
  FermionField z_ = system_.make_field(), p_ = system_.make_field(), scratch_ = system_.make_field();
  FermionField aside_ = defers_ ? system_.make_field() : scratch_;
  Storage products_ = allocate_products(r_);
  View<double*> factors_{"kdslash::normal_cg::factors", shown_.size()};
};

}  // namespace

std::unique_ptr<KrylovMethod> make_normal_cg(Workspace& work) { return make_method<NormalCg>(work); }

}  // namespace kdslash
