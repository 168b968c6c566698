#include "multigrid/null_vectors.hpp"

#include "eigen/spectrum.hpp"
#include "krylov/iteration.hpp"

namespace kdslash {
namespace {

NullVectors random_vectors(int count, const LinearOperator& system) {
  constexpr std::uint64_t seed = std::uint64_t{1} << 41U;  // far from those that users choose for sources
  NullVectors vectors = make_vectors(count, system.make_field(), system.sources(), Precision::Single);
  for (int i = 0; i < count; ++i) fill_random(vectors[i], seed + i);
  return vectors;
}

Interval spectrum_of(const Operator& dirac) {
  const DiracSystem one_source(dirac.impl().with_sources(1), Recipe::Iterated, Role::Positive);
  Interval spectrum = SpectrumProbe(one_source).bounds();
  // The estimate of a small lowest eigenvalue is far too high.
  if (spectrum.lower < 0.01 * spectrum.upper) spectrum.lower = 0;
  return spectrum;
}

// Gram-Schmidt. Vectors that are far from dependent take it in one step, by the Cholesky factor of their overlaps.
void orthonormalise_in_order(NullVectors& vectors) {
  const MPI_Comm comm = vectors.front().lattice().comm();
  if (const auto factor = cholesky_of(comm, overlaps(vectors, vectors, Known::Hermitian), 0.1))
    return multiply(vectors, Update::Replace, vectors, factor->inverse);
  for (std::size_t i = 0; i < vectors.size(); ++i) orthonormalise({vectors[i], 1}, VectorSet(vectors).first(i));
}

// Chebyshev filters of F† F, for the iterated system F. They need no sums, and unlike a solver they do the same at any
// mass, also beyond the critical one.
class LowPass {
 public:
  explicit LowPass(const Operator& dirac)
      : normal_(dirac, Recipe::Iterated, Role::Positive), spectrum_(spectrum_of(dirac)) {}

  const LinearOperator& system() const { return normal_; }

  // The lowest modes gain so much on the others. The higher the degree, the fewer count as low.
  void apply(NullVectors& vectors, int degree, double gain, const std::function<void()>& progress) const {
    const double bottom = spectrum_.lower;
    const double fraction = std::pow(std::tanh(std::acosh(gain) / (2 * degree)), 2);
    const Interval damped = {std::lerp(bottom, spectrum_.upper, fraction), spectrum_.upper};
    // A multiple of 1 has no low modes, and any vectors will do.
    if (!(damped.half_width() > 1e-3 * damped.upper)) return;
    ResidualFilter filter(normal_);
    transform_all(vectors, normal_, [&](FermionField& out, FermionField& in) {
      progress();
      normal_.apply(out, in, Dagger::No);
      axpby(-bottom, in, 1, out);
      filter.apply(in, out, std::vector(normal_.sources(), bottom), damped, degree);
      axpby(1, in, 0, out);
    });
  }

  // How widely the first few vectors are spread over the spectrum, beside random ones. That is about the part of them
  // that is noise.
  double roughness(const NullVectors& vectors) const {
    FermionField v = normal_.make_field();
    copy_vectors({v, normal_.sources()}, vectors);
    const double own = spread_of(v);
    fill_random(v, 1);
    return own / spread_of(v);
  }

 private:
  // |(F† F − bottom) v| / |v|
  double spread_of(const FermionField& v) const {
    FermionField product = normal_.make_field();
    normal_.apply(product, v, Dagger::No);
    axpby(-spectrum_.lower, v, 1, product);
    return std::sqrt(norm2(product) / norm2(v));
  }

  DiracSystem normal_;
  Interval spectrum_;
};

}  // namespace

void transform_all(NullVectors& vectors, const LinearOperator& system,
                   const std::function<void(FermionField& out, FermionField& in)>& step) {
  const int sources = system.sources();
  FermionField in = system.make_field(), out = system.make_field();
  for (std::size_t first = 0; first < vectors.size(); first += sources) {
    const std::span<FermionField> some = std::span(vectors).subspan(first, sources);
    copy_vectors({in, sources}, some);
    step(out, in);
    copy_vectors(some, {out, sources});
  }
  // Without this, repeated inversions would turn them all into the lowest mode.
  orthonormalise_in_order(vectors);
}

// 16 bits can still resolve the gain of one pass.
NullVectors find_null_vectors(int count, const Operator& dirac, const std::function<void()>& progress) {
  const LowPass low_pass(dirac);
  NullVectors vectors = random_vectors(count, low_pass.system());
  for (int pass = 0; pass < 2; ++pass) low_pass.apply(vectors, 40, 1e3, progress);
  return vectors;
}

// A small change of the links adds noise from all of the spectrum to them. A short filter brings that back to what a
// set-up leaves.
bool refresh_null_vectors(NullVectors& vectors, const Operator& dirac, const std::function<void()>& progress) {
  constexpr double usual = 0.007;  // roughness
  constexpr double rate = 0.58;  // of the gain with the degree, where the lowest twelfth of the spectrum counts as low
  const LowPass low_pass(dirac);
  const double roughness = low_pass.roughness(vectors);
  if (!(roughness < 0.5)) return false;
  const double gain = roughness / usual;
  if (gain > 2.5) low_pass.apply(vectors, static_cast<int>(std::ceil(std::acosh(gain) / rate)), gain, progress);
  return true;
}

// A coarse level is cheap, so plain inverse iteration serves. A refresh of the finer level hardly changes its basis.
void fit_coarse_null_vectors(NullVectors& vectors, int count, const CoarseSystem& system) {
  const int rounds = vectors.empty() ? 3 : 1;
  const int limit = vectors.empty() ? 20 : 5;
  if (vectors.empty()) vectors = random_vectors(count, system);
  Iteration iteration(system, system, Method::BiCgStab);
  const Demand rough = {.sources = std::vector<Demand::Source>(system.sources(), {.target = 0.05, .limit = limit})};
  for (int round = 0; round < rounds; ++round)
    transform_all(vectors, system, [&](FermionField& out, FermionField& in) { iteration.solve(out, in, rough); });
}

}  // namespace kdslash
