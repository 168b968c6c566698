#include "multigrid/cycle.hpp"

#include "multigrid/levels.hpp"

namespace kdslash {

Cycle::Cycle(const LevelSystem& system, Coarsenings below, int smoothing, Relation relation)
    : system_(system),
      transfer_(below.front()->transfer),
      relation_(relation),
      smoother_(system, smoothing),
      coarse_(below.front()->coarse, system.exact().sources()),
      next_(below.size() > 1 ? std::make_unique<Cycle>(coarse_, below.subspan(1), coarse_smoothing) : nullptr),
      inverse_(below.front()->inverse) {
  if (next_) with_cycle_.emplace(coarse_, std::bind_front(&Cycle::apply, next_.get()));
  if (!next_ && !inverse_) bicgstab_.emplace(coarse_, coarse_, Method::BiCgStab);
}

void Cycle::solve_coarse() {
  const std::int64_t reductions = all_reduces;
  FermionField solution = coarse_x_.part(Sites::Even);
  coarse_.prepare(source_, coarse_b_);
  // The coarsest level works for as long as its lowest modes need, which is what keeps the levels above it fast.
  const Demand rough = {.sources = std::vector<Demand::Source>(coarse_.sources(), {.target = 0.1, .limit = 500})};
  bytes_ += with_cycle_ ? with_cycle_->solve(solution, source_)
            : inverse_  ? inverse_->apply(solution, source_)
                        : bicgstab_->solve(solution, source_, rough).bytes;
  coarse_.reconstruct(coarse_x_, coarse_b_);
  // The sums of a level that has been gathered onto one rank are no all-reduces.
  if (source_.lattice().ranks() == 1 && work_.lattice().ranks() > 1) all_reduces = reductions;
}

// S⁻¹ r is one parity of M⁻¹ (r, 0). So the next level, which stands for the whole M, corrects the even-odd system too,
// and only that parity of P is read. L stands before S in the system, and L† after S† in its adjoint.
void Cycle::apply(FermionField& z, const FermionField& r) {
  const bool adjoint = relation_.dagger == Dagger::Yes;
  if (!adjoint) system_.unweight(work_, r, Dagger::No);
  transfer_.restrict_to(coarse_b_, adjoint ? r : work_, restricted_);
  if (relation_.factor != 1) scale(coarse_b_, {1 / relation_.factor});
  if (adjoint) apply_gamma5(coarse_b_);
  solve_coarse();
  if (adjoint) apply_gamma5(coarse_x_);
  transfer_.prolong(adjoint ? work_ : z, coarse_x_, prolonged_);
  if (adjoint) system_.unweight(z, work_, Dagger::Yes);

  // The correction is large where the system is small, so its product needs more than 16 bits.
  system_.exact().apply(work_, z, Dagger::No);
  smoother_.improve(z, r, work_);
  const double numbers = 0.5 * static_cast<double>(r.lattice().global_volume()) * r.shape().numbers_per_slice();
  bytes_ += system_.exact().bytes() + smoother_.bytes() + coarse_.bytes() + 2 * 4 * numbers * source_.shape().colours;
}

}  // namespace kdslash
