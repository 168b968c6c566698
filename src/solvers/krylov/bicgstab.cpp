// BiCGStab, with a fixed shadow residual ŝ:
//
//   v = A p,   α = ρ / ⟨ŝ, v⟩,   s = r − α v,   t = A s,   ω = ⟨t, s⟩ / ⟨t, t⟩,
//   x += α p + ω s,   r = s − ω t,   ρ' = ⟨ŝ, r⟩,   β = (ρ' / ρ) (α / ω),   p = r + β (p − ω v).
//
// An iteration has two sums and not three: ρ' and |r|² follow from products of s, t and ŝ, before r is made.
//
// Once a solve on a system around 1 proves slow, it goes on with (1 − c A) A in place of A. Such a *double step* gains
// nearly as much as two plain ones, and counts as two, but has the vector algebra and the sums of one. The factor
// 1 − c A is the epilogue of an application. Where each plain step gains much, that would not pay.
#include "fields/epilogue.hpp"
#include "krylov/queued_method.hpp"

namespace kdslash {
namespace {

// Any generic ŝ will do, so only its first records are read, over and over. They stay in the cache, which saves reading
// a field twice an iteration. The number is a multiple of any block of records, and shares no other factor with a
// lattice.
constexpr int shadow_period = 64 * 251;

struct BiCgState : QueuedState {
  Complex<double> alpha = {}, beta = {}, omega = {}, rho = {};
  Complex<double> last_rho = {};  // kept because a reliable update replaces rho before the direction has turned
  double to_true = 1;             // the true |r|² over the iterated one, at the last reliable update

  KDSLASH_INLINE void take_rho(const Complex<double>& next) {
    rho = next;
    beta = rho / last_rho * (alpha / omega);
    if (restarts || !is_finite(abs2(beta))) beta = {};
  }
};

// ⟨ŝ, r⟩, and the squares of r and of the true residual.
struct BiCgResume {
  static constexpr int sums = 4;
  static constexpr Moment moment = Moment::Resume;
  bool restarts;

  KDSLASH_INLINE void operator()(const BiCgState& /*own*/, Sums<4>& sum, auto shadow_at, auto r_at,
                                 auto true_at) const {
    const auto r = r_at.load(), true_r = true_at.load();
    sum.add(0, dot(shadow_at.repeating(shadow_period).load(), r));
    sum.add(2, real_dot(r, r));
    sum.add(3, real_dot(true_r, true_r));
  }

  KDSLASH_INLINE void decide(BiCgState& own, const double* totals) const {
    own.after_update(totals[2], totals[3]);
    own.restarts = own.restarts || restarts;
    own.to_true = totals[3] / totals[2];
    own.take_rho({totals[0], totals[1]});
  }
};

struct BiCgAlpha {
  static constexpr int sums = 2;
  static constexpr Moment moment = Moment::Within;

  KDSLASH_INLINE void operator()(const BiCgState& /*own*/, Sums<2>& sum, auto shadow_at, auto v_at) const {
    sum.add(0, dot(shadow_at.repeating(shadow_period).load(), v_at.load()));
  }

  KDSLASH_INLINE static void decide(BiCgState& own, const double* totals) {
    own.last_rho = own.rho;
    own.alpha = own.rho / Complex<double>{totals[0], totals[1]};
    own.moves = is_finite(abs2(own.alpha));
    if (!own.moves) own.alpha = {};
  }
};

// s = r − α v, in the place of r.
struct BiCgHalfway {
  KDSLASH_INLINE void operator()(const BiCgState& own, auto /*x_at*/, auto r_at, auto v_at) const {
    if (!own.moves) return;
    auto s = r_at.load();
    axpy(s, -own.alpha, v_at.load());
    r_at.keep(s);
  }
};

// The ω that minimises the residual is tiny when t and s are nearly orthogonal, and rounding then ruins the next
// coefficients. So it is taken as if their cosine were at least `least_cosine` (Sleijpen and van der Vorst, Numer.
// Algorithms 10 (1995) 203).
struct BiCgOmega {
  static constexpr int sums = 8;
  static constexpr Moment moment = Moment::End;
  double least_cosine;
  bool doubles;

  KDSLASH_INLINE void operator()(const BiCgState& /*own*/, Sums<8>& sum, auto shadow_at, auto s_at, auto t_at) const {
    const auto s = s_at.load(), t = t_at.load(), shadow = shadow_at.repeating(shadow_period).load();
    sum.add(0, dot(t, s));
    sum.add(2, dot(shadow, t));
    sum.add(4, dot(shadow, s));
    sum.add(6, real_dot(t, t));
    sum.add(7, real_dot(s, s));
  }

  KDSLASH_INLINE void decide(BiCgState& own, const double* totals) const {
    const Complex<double> ts = {totals[0], totals[1]}, shadow_t = {totals[2], totals[3]},
                          shadow_s = {totals[4], totals[5]};
    const double tt = totals[6], ss = totals[7];
    const double cosine = std::sqrt(abs2(ts / Complex<double>{std::sqrt(tt) * std::sqrt(ss), 0}));
    own.omega = cosine > 0 ? larger(1.0, least_cosine / cosine) / tt * ts : Complex<double>{};
    own.moves = true;
    const double next = ss - 2 * (conj(own.omega) * ts).re + abs2(own.omega) * tt;
    if (doubles && own.iterations + 1 < own.limit) ++own.iterations;
    own.after_iteration(next, own.to_true * next);
    own.restarts = abs2(own.omega) == 0 || abs2(own.alpha) == 0;
    if (own.need == Need::Iteration && (own.restarts || next > 1e12)) own.need = Need::Update;
    own.take_rho(shadow_s - own.omega * shadow_t);
  }
};

// x and r if the source moves, then p if it goes on.
struct BiCgUpdate {
  KDSLASH_INLINE void operator()(const BiCgState& own, auto x_at, auto r_at, auto p_at, auto v_at, auto t_at) const {
    if (!own.moves && !own.goes_on()) return;
    auto r = r_at.load();
    const auto p = p_at.load();
    if (own.moves) {
      auto x = x_at.load();
      axpy(x, own.alpha, p);
      axpy(x, own.omega, r);
      axpy(r, -own.omega, t_at.load());
      x_at.store(x);
      r_at.keep(r);
    }
    if (!own.goes_on()) return;
    if (abs2(own.beta) != 0) {
      axpy(r, own.beta, p);
      axpy(r, -own.beta * own.omega, v_at.load());
    }
    p_at.keep(r);
  }
};

class BiCgStab : public QueuedMethod<BiCgState> {
 public:
  // The usual shadow, the source, is soon orthogonal to the residual if it is a point source.
  explicit BiCgStab(const Workspace& work) : QueuedMethod(work, Pace::Erratic) { fill_random(shadow_, 0x5ad0); }

  // For each iteration that is counted.
  IterationCost cost() const override {
    return {.applications = 2, .fields = doubles() ? 6.0 : 12, .solutions = doubles() ? 1.0 : 2};
  }

  void start(const std::vector<Convergence>& sources) override {
    QueuedMethod::start(sources);
    if (std::exchange(iterations_in_step_, 1) > 1) forget_system();
  }

  void resume() override {
    const bool turns = !doubles() && system_.around_one() && std::ranges::any_of(sources(), is_slow);
    if (turns) begin_double_steps();
    if (doubles()) axpby(1, r_, 0, t_);
    precondition(r_);
    reduce("kdslash::bicgstab::resume", BiCgResume{turns}, shadow_, r_, doubles() ? t_ : r_);
    update("kdslash::bicgstab::update", BiCgUpdate{}, r_, p_, v_, t_);
    decided_.wait();
  }

 private:
  bool doubles() const { return iterations_in_step_ == 2; }

  // Whether it has taken over 4 iterations for each digit, and has several digits to go.
  static bool is_slow(const Convergence& own) {
    return own.outcome == Outcome::Running && own.iterations > 4 * std::max(1.5, -std::log10(own.residual2) / 2) &&
           own.residual2 > 1e8 * own.target2;
  }

  // The root 1 / c must lie just beyond the spectrum, which reaches about as far above 1 as A − 1 lengthens a vector.
  void begin_double_steps() {
    system_.apply(t_, shadow_, Dagger::No);
    axpby(-1, shadow_, 1, t_);
    const double minus_c = -1 / (1 + 1.25 * std::sqrt(norm2(t_) / norm2(shadow_)));
    copy_to_device(minus_c_.data(), &minus_c, 1);
    iterations_in_step_ = 2;
    forget_system();
  }

  // y −= c A y, in double steps.
  void precondition(const FermionField& y) {
    if (doubles()) system_.apply(scratch_, y, {.y = span_of(y), .factors = minus_c_.data()});
  }

  void step() override {
    system_.apply(v_, p_, Dagger::No);
    precondition(v_);
    reduce("kdslash::bicgstab::alpha", BiCgAlpha{}, shadow_, v_);
    update("kdslash::bicgstab::halfway", BiCgHalfway{}, r_, v_);
    system_.apply(t_, r_, Dagger::No);
    precondition(t_);
    // On a positive definite operator, a longer step amplifies the high modes.
    reduce("kdslash::bicgstab::omega", BiCgOmega{system_.positive() ? 0 : 0.7, doubles()}, shadow_, r_, t_);
    update("kdslash::bicgstab::update", BiCgUpdate{}, r_, p_, v_, t_);
  }

  FermionField shadow_ = system_.make_field(), p_ = system_.make_field(), v_ = system_.make_field(),
               t_ = system_.make_field();
  FermionField scratch_ = system_.around_one() ? system_.make_field() : t_;
  View<double*> minus_c_{"kdslash::bicgstab::factor", 1};
};

}  // namespace

template <>
MethodKind method_kind<Method::BiCgStab>() {
  return {.fields = 5, .patience = 400, .make = make_method<BiCgStab>};
}

}  // namespace kdslash
