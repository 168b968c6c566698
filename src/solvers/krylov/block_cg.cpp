// Block CG: the sources share one Krylov space, so each profits from the low modes that the others find. Vectors become
// blocks of them, and scalars small matrices. The residuals soon become nearly dependent, so they are kept as Z = Q C
// with orthonormal Q (Dubrulle, Electron. Trans. Numer. Anal. 12 (2001) 216):
//
//   W = A P,   α = (P† W)⁻¹,   X += P α C,   Q' S = Q − W α,   P = Q' + P S†,   C = S C.
//
// S comes from the Cholesky factors of a Gram matrix. A system that is not positive is solved through A† A, as in
// normal_cg.cpp. The matrices are on the host, since an iteration costs far more than two waits. Further:
// - Lazy Q. The field holds Q S, and S⁻¹ joins the matrices that multiply it, which saves a pass.
// - Rank. Q has a column only for each independent source, so zero, equal and dependent ones cost nothing. If a
//   direction is lost on the way, as where one source ends early and exactly, the method starts again.
// - Careful steps. The recurrence takes it that P† Q = 1 and that S† = −α W† Q'. Errors in those grow as the residuals
//   become dependent, until the method stands still. So now and then both products are really formed.
// - Reliable updates keep C and P, and replace Q by the true Z C⁻¹.
#include "blocks/vectors.hpp"
#include "core/message.hpp"
#include "krylov/method.hpp"

namespace kdslash {
namespace {

class BlockCg : public HostMethod {
 public:
  explicit BlockCg(Workspace& work) : work_(work) {
    if (work.r.precision() == Precision::Half) throw BadSetting("`solver` block-cg needs `sloppy` single or double");
  }

  IterationCost cost() const override { return {.applications = positive_ ? 1 : 2, .fields = 9}; }

  void resume() override {
    if (!positive_) work_.system.apply(w_, work_.r, Dagger::Yes);
    const FermionField& z = positive_ ? work_.r : w_;
    const std::vector<double> sizes = norms(work_.r, count_), levels = positive_ ? sizes : norms(z, count_);
    bool restarts = lost_;
    for (int i = 0; i < count_; ++i) {
      Convergence& own = sources_[i];
      if (own.outcome != Outcome::Running) continue;
      own.after_update(levels[i] * levels[i], sizes[i] * sizes[i]);
      restarts = std::exchange(own.restarts, false) || restarts;
    }
    settle();
    if (sources_.front().halted) return;
    if (!restarts) mix_sources(z, z, count_, {{q_, Update::Replace, inverse_c_}});
    if (restarts || !orthonormalise_q() || misses_part_of(levels)) start_from(z, levels);
    if (!lost_) mix_sources(p_, q_, count_, {turned_p()});
  }

  void iterate(const std::function<void()>& counted) override {
    while (!sources_.front().halted) {
      step();
      counted();
    }
  }

 private:
  // The eigenvectors of the Gram matrix of Z, with its columns scaled to norm 1, tell its independent directions.
  void start_from(const FermionField& z, const std::vector<double>& levels) {
    DenseMatrix down(count_, count_), up(count_, count_);
    for (int i = 0; i < count_; ++i) {
      if (sources_[i].outcome != Outcome::Running || !(levels[i] > 0)) continue;
      down(i, i) = 1 / levels[i];
      up(i, i) = levels[i];
    }
    mix_sources(z, z, count_, {{q_, Update::Replace, down}});
    const auto [squares, axes] = eigensystem_of(comm_, overlaps({q_, count_}, {q_, count_}, Known::Hermitian));
    rank_ = static_cast<int>(std::ranges::count_if(squares, [&](double square) { return square > least_share_; }));
    lost_ = rank_ == 0;
    if (lost_) return;
    DenseMatrix kept(count_, rank_);
    std::copy(axes.elements.end() - count_ * rank_, axes.elements.end(), kept.elements.begin());
    mix_sources(q_, q_, count_, {{q_, Update::Replace, kept}});
    fill_zero(p_);
    steps_ = 0;
    c_ = adjoint(kept) * up;
    inverse_c_ = down * kept;
    s_ = {rank_, rank_};
    orthonormalise_q();
  }

  // Whether what set nearly dependent sources apart, too small at the start, has become much of a residual.
  bool misses_part_of(const std::vector<double>& levels) const {
    const std::vector<double> held = squares_of(c_);
    for (int i = 0; i < count_; ++i) {
      if (sources_[i].goes_on() && held[i] < 0.5 * levels[i] * levels[i]) return true;
    }
    return false;
  }

  // Of each column. All ranks get the same, however their processors round, and so decide alike.
  std::vector<double> squares_of(const DenseMatrix& a) const {
    std::vector<double> squares(count_);
    for (int i = 0; i < a.rows * count_; ++i) squares[i / a.rows] += std::norm(a.elements[i]);
    watched(MPI_Bcast, squares.data(), count_, MPI_DOUBLE, 0, comm_);
    return squares;
  }

  std::optional<Cholesky> factors_of(const FermionField& x, const FermionField& y) {
    const DenseMatrix gram = overlaps({x, count_, rank_}, {y, count_, rank_}, Known::Hermitian);
    auto factors = cholesky_of(comm_, gram, least_share_ / 4);
    lost_ = !factors;
    return factors;
  }

  // Moves the part that is not orthonormal from Q into C and S. False if Q has lost a direction.
  bool orthonormalise_q() {
    const auto factors = factors_of(q_, q_);
    if (!factors) return false;
    to_q_ = factors->inverse;
    c_ = factors->u * c_;
    inverse_c_ = inverse_c_ * factors->inverse;
    s_ = factors->u * s_;
    return true;
  }

  // X† Q.
  DenseMatrix with_q(const FermionField& x) const { return overlaps({x, count_, rank_}, {q_, count_, rank_}) * to_q_; }

  Mixture turned_p() const { return {p_, Update::Replace, adjoint(s_), to_q_}; }

  // The Cholesky factors of P† A P. Between reliable updates, A P takes the place of r.
  std::optional<Cholesky> apply_to_p() {
    work_.system.apply(positive_ ? w_ : work_.r, p_, Dagger::No);
    if (!positive_) work_.system.apply(w_, work_.r, Dagger::Yes);
    if (sources_.front().shift != 0) axpby(sources_.front().shift, p_, 1, w_);
    return positive_ ? factors_of(p_, w_) : factors_of(work_.r, work_.r);
  }

  void step() {
    const auto curvature = lost_ ? std::nullopt : apply_to_p();
    if (!curvature) return count_iteration({0, 0});
    const DenseMatrix inverse = curvature->inverse * adjoint(curvature->inverse);
    const bool careful = ++steps_ % 12 == 0;
    const DenseMatrix alpha = careful ? inverse * with_q(p_) : inverse;
    const DenseMatrix gains = curvature->u * (alpha * c_);
    std::vector<Mixture> updates = {{work_.partial, Update::Add, alpha * c_}};
    mix_sources(q_, w_, count_, {{q_, Update::Replace, to_q_, -alpha}});
    s_ = {rank_, rank_};
    for (int j = 0; j < rank_; ++j) s_(j, j) = 1;
    if (orthonormalise_q() && careful) s_ = -adjoint(inverse * with_q(w_));
    count_iteration(gains);
    if (!sources_.front().halted) updates.push_back(turned_p());
    mix_sources(p_, q_, count_, updates);
  }

  // In the normal equations, a step lowers a source's |r|² by the square of its column of `gains`.
  void count_iteration(const DenseMatrix& gains) {
    const std::vector<double> levels = squares_of(c_), falls = positive_ ? levels : squares_of(gains);
    for (int i = 0; i < count_; ++i) {
      Convergence& own = sources_[i];
      if (!own.goes_on()) continue;
      const double level = lost_ ? own.level : levels[i];
      own.after_iteration(level, positive_ ? level : own.residual2 - falls[i]);
      if (lost_) own.need = Need::Update;
    }
    settle();
  }

  Workspace& work_;
  const int count_ = work_.system.sources();
  const bool positive_ = work_.system.positive();
  MPI_Comm comm_ = work_.r.lattice().comm();
  // Of a square, below which a Gram matrix cannot tell a direction from rounding.
  const double least_share_ = work_.r.precision() == Precision::Double ? 1e-13 : 1e-5;
  FermionField q_ = work_.system.make_field(), p_ = work_.system.make_field(), w_ = work_.system.make_field();
  int steps_ = 0;  // since the last start
  int rank_ = 0;
  bool lost_ = true;                             // whether the next step needs a new start
  DenseMatrix to_q_ = {0, 0};                    // Q is the field q_ times this
  DenseMatrix s_ = {0, 0};                       // since P was last turned
  DenseMatrix c_ = {0, 0}, inverse_c_ = {0, 0};  // C C⁻¹ = 1, also where there are more sources than directions
};

}  // namespace

template <>
MethodKind method_kind<Method::BlockCg>() {
  // Whatever drift an update removes comes back as low modes, which the block must find again. Small steps leave less.
  return {.fields = 4, .takes_any_spectrum = true, .sloppy_fall = 0.2, .make = make_method<BlockCg>};
}

}  // namespace kdslash
