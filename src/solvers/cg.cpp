// Conjugate gradients on N = A + shift if A is positive, and else on N = A† A. With z = r, or z = A† r:
//
//   w = N p,   α = ⟨z, z⟩ / ⟨p, w⟩,   x += α p,   z' = z − α w,   β = ⟨z', z'⟩ / ⟨z, z⟩,   p = z' + β p.
//
// Three tricks change how that is computed, and in exact arithmetic not what:
// - One sum. ⟨z', z'⟩ = ⟨z, z⟩ − 2 α ⟨z, w⟩ + α² ⟨w, w⟩ is known before z' is, so an iteration needs one all-reduce and
//   not two. The products are taken anew each time, so no error builds up in them.
// - Exact steps. ⟨z, p⟩ stands for ⟨z, z⟩ in α and below β. The two differ after a reliable update has replaced z, and
//   only ⟨z, p⟩ still gives the minimum along p.
// - Deferred x. Every other step leaves x alone, and the next finds the old direction again as (p − z) / β. That halves
//   the traffic of the widest field.
#include "solvers/cg.hpp"

namespace kdslash {
namespace {

// After a reliable update, this β makes ⟨z, p⟩ of the next direction what it would have been without the update. One
// that restored conjugacy would forget the low modes each time, and take up to twice the iterations at light masses.
struct CgResume {
  static constexpr int sums = 3;
  static constexpr Moment moment = Moment::Resume;

  KDSLASH_INLINE void operator()(const CgState& own, Sums<3>& sum, auto r_at, auto z_at, auto p_at) const {
    const auto r = r_at.load(), z = z_at.load();
    sum.add(0, real_dot(r, r));
    sum.add(1, real_dot(z, z));
    if (!own.restarts) sum.add(2, real_dot(z, p_at.load()));
  }

  KDSLASH_INLINE static void decide(CgState& own, const double* totals) {
    const double rr = totals[0], zz = totals[1], zp = totals[2];
    own.after_update(zz, rr);
    own.beta = own.restarts ? 0 : zz / (own.slope - zp);
    own.restarts = false;
  }
};

struct CgStep : CgSums {
  bool normal;

  KDSLASH_INLINE void decide(CgState& own, const double* totals) const {
    own.carried = own.defers ? own.alpha / own.beta : 0;
    take(own, totals, normal);
    // Dividing by a small β would amplify rounding.
    own.defers = own.carried == 0 && own.beta > 0.25;
  }
};

// x += α p and z −= α w if the source moves, then p = z + β p if it goes on.
struct CgUpdate {
  KDSLASH_INLINE void operator()(const CgState own, auto x_at, auto z_at, auto p_at, auto w_at) const {
    if (!own.moves) {
      if (!own.goes_on()) return;
      auto z = z_at.load();
      if (own.beta != 0) axpy(z, own.beta, p_at.load());
      return p_at.keep(z);
    }
    const auto p = p_at.load(), w = w_at.load();
    auto z = z_at.load();
    if (!own.defers) {
      auto x = x_at.load();
      axpy(x, own.alpha + own.carried, p);
      axpy(x, -own.carried, z);
      x_at.store(x);
    }
    axpy(z, -own.alpha, w);
    axpy(z, -own.alpha * own.shift, p);
    z_at.keep(z);
    axpy(z, own.beta, p);
    if (own.goes_on()) p_at.keep(z);
  }
};

class Cg : public QueuedMethod<CgState> {
 public:
  using QueuedMethod::QueuedMethod;

  IterationCost cost() const override { return {.applications = normal_ ? 2 : 1, .fields = 8, .solutions = 1}; }

  void resume() override {
    if (normal_) system_.apply(z_, r_, Dagger::Yes);
    reduce("kdslash::cg::resume", CgResume{}, r_, z_, p_);
    update("kdslash::cg::update", CgUpdate{}, z_, p_, w_);
    decided_.wait();
  }

 private:
  void step() override {
    // Between updates, the normal equations use r for A p.
    system_.apply(normal_ ? r_ : w_, p_, Dagger::No);
    if (normal_) system_.apply(w_, r_, Dagger::Yes);
    reduce("kdslash::cg::sums", CgStep{{}, normal_}, z_, p_, w_);
    update("kdslash::cg::update", CgUpdate{}, z_, p_, w_);
  }

  bool normal_ = !system_.positive();
  FermionField z_ = normal_ ? system_.make_field() : r_, p_ = system_.make_field(), w_ = system_.make_field();
};

}  // namespace

template <>
MethodKind method_kind<Method::Cg>() {
  return {.name = "cg", .fields = 3, .takes_any_spectrum = true, .make = make_method<Cg>};
}

}  // namespace kdslash
