#include "multigrid/multigrid.hpp"

#include "blocks/vectors.hpp"
#include "multigrid/levels.hpp"
#include "saved/setups.hpp"
#include "saved/vector_file.hpp"

namespace kdslash {
namespace {

std::unique_ptr<Coarsening> coarsen(const LevelSystem& system, const Gathering& coarse, VectorSet vectors) {
  FermionField scratch = system.make_whole();
  const Sites parity = vectors.front().sites();
  const auto fill = [&](FermionField& x, int first) {
    FermionField half = x.part(parity);
    copy_vectors({half, x.shape().slices}, vectors.subspan(first));
    system.complete(x, scratch);
  };
  Transfer transfer(coarse, static_cast<int>(vectors.size()), parity, system.make_whole(), fill);
  return std::make_unique<Coarsening>(system, std::move(transfer));
}

}  // namespace

Multigrid::Multigrid(const Operators& operators, const SolverOptions& solver)
    : operators_(operators), options_(solver.multigrid), progress_([progress = solver.progress] {
        if (progress) progress(0, 1);
      }) {
  const Region region("kdslash::multigrid::setup");
  const Lattice& lattice = operators.exact.lattice();
  Lattice finer = lattice;
  for (const Geometry& level : choose_levels(geometry_of(lattice), options_))
    finer = coarse_.emplace_back(finer, level).lattice();
  if (solver.setup.empty()) {
    start_anew();
    return;
  }
  vectors_.resize(coarse_.size());
  vectors_.front() = load_setup(solver, {lattice, {}, Precision::Single, operators.exact.options().parity}, 1).vectors;
  rotate(vectors_.front(), Dagger::No);
  refresh();
}

void Multigrid::start_anew() {
  vectors_.assign(coarse_.size(), {});
  {
    const FineSystem fine = setup_system();
    vectors_.front() = find_null_vectors(options_.vectors, fine.sloppy().dirac(), progress_);
    build(fine);
  }
  for (int round = 0; round < options_.rounds; ++round) improve();
  improvements_ = 0;
}

void Multigrid::refresh() {
  const Region region("kdslash::multigrid::refresh");
  coarsenings_.clear();
  if (const FineSystem fine = setup_system(); refresh_null_vectors(vectors_.front(), fine.sloppy().dirac(), progress_))
    return build(fine);
  start_anew();
}

// A file holds them in the gauge of the user's links, whatever the operators' frame.
void Multigrid::save(const std::filesystem::path& path) const {
  NullVectors vectors = vectors_.front();
  if (operators_.exact.options().temporal_gauge) {
    vectors = make_vectors(options_.vectors, vectors.front(), 1, Precision::Single);
    copy_vectors(vectors, vectors_.front());
    rotate(vectors, Dagger::Yes);
  }
  write_setup(vectors, {.kind = SetupKind::Multigrid}, path);
}

void Multigrid::rotate(NullVectors& vectors, Dagger out_of_frame) const {
  if (!operators_.exact.options().temporal_gauge) return;
  const Operator one_source = operators_.exact.impl().with_sources(1);
  FermionField wide = one_source.make_field(vectors.front().sites());
  for (FermionField& vector : vectors) {
    copy(wide, vector);
    out_of_frame == Dagger::Yes ? one_source.from_frame(wide) : one_source.to_frame(wide);
    copy(vector, wide);
  }
}

Multigrid::Physics Multigrid::present() const {
  const Description& action = operators_.exact.impl().description();
  return {.kappa = action.site_terms.term({.left_k = true}, Dagger::No).identity,
          .twist = action.site_terms.term({.a = 1}, Dagger::No).twist,
          .anisotropy = action.stencil.anisotropy,
          .clover = action.site_terms.clover.value_or(CloverCoefficients{})};
}

FineSystem Multigrid::setup_system() const {
  const int sources = setup_sources(options_);
  return {operators_.single.impl().with_sources(sources), operators_.sloppy.impl().with_sources(sources)};
}

void Multigrid::build(const FineSystem& fine) {
  coarsenings_.clear();
  built_ = present();
  stale_ = false;
  coarsenings_.push_back(coarsen(fine, coarse_.front(), vectors_.front()));
  for (std::size_t level = 1; level < coarse_.size(); ++level) {
    progress_();
    const CoarseSystem system(coarsenings_.back()->coarse, fine.exact().sources());
    fit_coarse_null_vectors(vectors_[level], options_.vectors, system);
    coarsenings_.push_back(coarsen(system, coarse_[level], vectors_[level]));
  }
}

// A cycle is nearly M⁻¹, so this is inverse iteration.
void Multigrid::improve() {
  const Region region("kdslash::multigrid::improve");
  cycle_.reset();
  const FineSystem fine = setup_system();
  {
    Cycle cycle(fine, coarsenings_, options_.smoothing, relate(Dagger::No));
    transform_all(vectors_.front(), fine.exact(), [&](FermionField& out, FermionField& in) {
      progress_();
      cycle.apply(out, in);
    });
  }
  // The coarse levels have another basis now.
  std::fill(vectors_.begin() + 1, vectors_.end(), NullVectors());
  build(fine);
  ++improvements_;
}

void Multigrid::follow(bool new_links) {
  cycle_.reset();
  const Physics now = present();
  const auto same_csw = [&](double before, double after) {
    return std::abs(before * now.kappa - after * built_.kappa) <= 1e-12 * std::abs(before * now.kappa);
  };
  const bool only_shifted = now.kappa * built_.kappa > 0 && now.anisotropy == built_.anisotropy &&
                            now.clover.own == built_.clover.own && same_csw(built_.clover.space, now.clover.space) &&
                            same_csw(built_.clover.time, now.clover.time);
  stale_ = stale_ || new_links || !only_shifted;
  if (stale_) improvements_ = 0;
}

// M / κ = (1 + i twist γ5) / κ + what depends on neither.
Relation Multigrid::relate(Dagger dagger) {
  const Physics now = present();
  const double factor = now.kappa == built_.kappa ? 1 : now.kappa / built_.kappa;
  const double twist = dagger == Dagger::Yes ? -now.twist : now.twist;
  Coarsening& last = *coarsenings_.back();
  const bool inverts =
      pays_to_invert(operators_.exact.lattice().global(), last.coarse.lattice().global(), options_.vectors);
  // A small twist would drown in the rounding of the 16-bit matrices, and BiCGStab would take long over it. So the last
  // level gets a larger one, and the levels above it make up for that on the few modes that can tell.
  const double raised = twist == 0 ? 0 : std::copysign(std::max(std::abs(twist), inverts ? 2e-4 : 1e-3), twist);
  for (const auto& level : coarsenings_) {
    const double own = level.get() == &last ? raised : twist;
    const std::complex<double> shift(1 / factor - 1, own / factor - built_.twist);
    const CoarseOperator::Shift by_chirality = {shift, std::conj(shift)};
    if (level->coarse.shift() != by_chirality) level->inverse.reset();
    level->coarse.set_shift(by_chirality);
  }
  if (inverts && !last.inverse) last.inverse.emplace(last.coarse);
  return {factor, dagger};
}

Cycle& Multigrid::cycle(Dagger dagger) {
  if (cycle_ && dagger == dagger_) return *cycle_;
  cycle_.reset();
  dagger_ = dagger;
  system_.emplace(operators_.single, operators_.sloppy, dagger);
  return cycle_.emplace(*system_, coarsenings_, options_.smoothing, relate(dagger));
}

std::vector<Level> Multigrid::levels() const {
  return multigrid_levels(geometry_of(operators_.exact.lattice()), options_);
}

}  // namespace kdslash
