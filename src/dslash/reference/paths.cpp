#include "reference/paths.hpp"

#include <array>
#include <bit>
#include <initializer_list>

namespace kdslash::reference {
namespace {

struct Weights {
  std::array<double, 4> staples;  // by the number of steps aside
  double lepage;
};

// Walks the lattice in steps of one site.
struct Walker {
  Extents extents;
  LinkField links;

  ColourMatrix link(const Coordinates& x, Step step) const {
    return step.length > 0 ? links(x, step.axis) : adjoint(links(shifted(extents, x, step), step.axis));
  }

  ColourMatrix path(Coordinates x, std::initializer_list<Step> steps) const {
    ColourMatrix product = ColourMatrix::identity();
    for (const Step step : steps) {
      product = product * link(x, step);
      x = shifted(extents, x, step);
    }
    return product;
  }

  // The weighted sum of paths from x to x + mu that step out along none of the axes in the bit set `used`.
  // Paths that begin with the same step share that product.
  // NOLINTNEXTLINE(misc-no-recursion): three levels deep at most
  ColourMatrix staples(const Weights& weights, const Coordinates& x, int mu, unsigned used) const {
    const int depth = std::popcount(used);
    const Step along = {mu, 1};
    ColourMatrix sum = weights.staples.at(depth) * links(x, mu);
    for (int axis = 0; axis < 4; ++axis) {
      if (axis == mu || (used >> axis & 1U) != 0) continue;
      for (const Step out : {Step{axis, 1}, Step{axis, -1}}) {
        const Coordinates y = shifted(extents, x, out);
        ColourMatrix middle = staples(weights, y, mu, used | 1U << axis);
        if (depth == 0 && weights.lepage != 0) middle = middle + weights.lepage * path(y, {out, along, -out});
        sum = sum + link(x, out) * middle * link(shifted(extents, y, along), -out);
      }
    }
    return sum;
  }
};

LinkField memoised_links(const Extents& extents, const LinkField& links) {
  std::array<SiteFunction<ColourMatrix>, 4> axes;
  for (int mu = 0; mu < 4; ++mu)
    axes.at(mu) = memoised<ColourMatrix>(extents, [links, mu](const Coordinates& x) { return links(x, mu); });
  return [axes](const Coordinates& x, int mu) { return axes.at(mu)(x); };
}

LinkField fat(const Walker& walker, const Weights& weights) {
  return memoised_links(walker.extents,
                        [walker, weights](const Coordinates& x, int mu) { return walker.staples(weights, x, mu, 0); });
}

LinkField naik(const Walker& walker, double weight) {
  return memoised_links(walker.extents, [walker, weight](const Coordinates& x, int mu) {
    const Step along = {mu, 1};
    return weight * walker.path(x, {along, along, along});
  });
}

ColourMatrix stout_link(const Walker& walker, const StoutSmearing& smearing, const Coordinates& x, int mu) {
  const Step along = {mu, 1};
  ColourMatrix omega;
  for (int axis = 0; axis < 4; ++axis) {
    if (axis == mu || !smearing.axes.at(axis) || !smearing.axes.at(mu)) continue;
    for (const Step out : {Step{axis, 1}, Step{axis, -1}})
      omega = omega + smearing.rho * walker.path(x, {out, along, -out, -along});
  }
  ColourMatrix q = Complex(0, 0.5) * (adjoint(omega) + -1.0 * omega);
  q = q + -(q(0, 0) + q(1, 1) + q(2, 2)) / 3.0 * ColourMatrix::identity();
  return exponential(Complex(0, 1) * q) * walker.links(x, mu);
}

}  // namespace

Matrix clover_term(const Extents& extents, const LinkField& links, double kappa, double csw, const Coordinates& x,
                   std::optional<double> csw_time) {
  const Walker walker = {extents, links};
  Matrix term = Matrix::identity(12);
  for (int mu = 0; mu < 4; ++mu) {
    for (int nu = mu + 1; nu < 4; ++nu) {
      const Step m = {mu, 1};
      const Step n = {nu, 1};
      const Matrix leaves(walker.path(x, {m, n, -m, -n}) + walker.path(x, {n, -m, -n, m}) +
                          walker.path(x, {-m, -n, m, n}) + walker.path(x, {-n, m, n, -m}));
      const Matrix field_strength = 0.125 * (leaves - adjoint(leaves));
      term = kron(-kappa * (nu == 3 ? csw_time.value_or(csw) : csw) * gamma_matrix(mu) * gamma_matrix(nu),
                  field_strength) +
             term;
    }
  }
  return term;
}

LinkField asqtad_fat(const Extents& extents, const LinkField& thin, double tadpole) {
  const auto per = [&](int extra_links) { return std::pow(tadpole, -extra_links); };
  return fat({extents, thin}, {{5.0 / 8, per(2) / 16, per(4) / 64, per(6) / 384}, -per(4) / 16});
}

LinkField asqtad_long(const Extents& extents, const LinkField& thin, double tadpole) {
  return naik({extents, thin}, -std::pow(tadpole, -2) / 24);
}

LinkField stout(const Extents& extents, const LinkField& thin, const StoutSmearing& smearing) {
  LinkField links = thin;
  for (int step = 0; step < smearing.steps; ++step) {
    // A closure that held the one before by value would double in size with every step.
    const auto walker = std::make_shared<const Walker>(Walker{extents, links});
    links = memoised_links(
        extents, [walker, smearing](const Coordinates& x, int mu) { return stout_link(*walker, smearing, x, mu); });
  }
  return links;
}

std::pair<LinkField, LinkField> hisq_links(const Extents& extents, const LinkField& thin, double naik_epsilon) {
  const Walker walker = {extents, thin};
  const LinkField unitary = memoised_links(extents, [walker](const Coordinates& x, int mu) {
    return unitary_part(walker.staples({{1.0 / 8, 1.0 / 16, 1.0 / 64, 1.0 / 384}, 0}, x, mu, 0));
  });
  return {fat({extents, unitary}, {{1 + naik_epsilon / 8, 1.0 / 16, 1.0 / 64, 1.0 / 384}, -1.0 / 8}),
          naik({extents, unitary}, -(1 + naik_epsilon) / 24)};
}

}  // namespace kdslash::reference
