#include "multigrid_parts.hpp"

#include "multigrid/cycle.hpp"
#include "multigrid/levels.hpp"

namespace kdslash::test {
namespace {

constexpr int vectors = 9;

FermionField like(const FermionField& field) {
  return {field.lattice(), field.shape(), field.precision(), field.sites()};
}

double distance(const FermionField& found, const FermionField& expected) {
  FermionField difference = like(found);
  combine(difference, {{{1}, found}, {{-1}, expected}});
  return std::sqrt(norm2(difference) / norm2(expected));
}

FermionField with_gamma5(const FermionField& field) {
  FermionField result = like(field);
  copy(result, field);
  apply_gamma5(result);
  return result;
}

FermionField applied(const LevelSystem& system, const FermionField& in) {
  FermionField out = like(in);
  system.apply_whole(out, in);
  return out;
}

LevelErrors errors_of(const LevelSystem& fine, Coarsening& level) {
  const int sources = fine.exact().sources();
  const Transfer& transfer = level.transfer;
  const CoarseSystem coarse(level.coarse, sources);
  const auto restricted = [&](const FermionField& field) {
    FermionField result = coarse.make_whole();
    transfer.restrict_to(result, field, transfer.make_buffer(field));
    return result;
  };
  // The solver prolongs one parity alone, so a whole P x comes from a sum of its columns on various blocks.
  FermionField px = fine.make_whole(), column = fine.make_whole();
  for (int first = 0; first < 2 * vectors; first += sources) {
    for (int axis = 0; axis < 4; ++axis) {
      transfer.columns(column, first, {axis, first % 2});
      axpby({1.0 + axis, 0.3 * first - axis * axis}, column, 1, px);
    }
  }
  const FermionField x = restricted(px);
  LevelErrors errors = {};
  FermionField half = fine.exact().make_field();
  transfer.prolong(half, x, transfer.make_buffer(half));
  errors.orthonormality = distance(half, px.part(half.sites()));
  errors.chirality = distance(restricted(with_gamma5(px)), with_gamma5(x));

  FermionField y = coarse.make_whole();
  fill_random(y, 7);
  const std::complex<double> there = inner_product(x, with_gamma5(applied(coarse, y)));
  errors.gamma5_hermiticity = std::abs(there - inner_product(with_gamma5(applied(coarse, x)), y)) /
                              std::sqrt(norm2(x) * norm2(y) / static_cast<double>(x.lattice().global_volume()));

  const std::complex<double> shift(0.2, 0.1);
  level.coarse.set_shift({shift, std::conj(shift)});
  FermionField product = applied(fine, px);
  axpby(shift.real(), px, 1, product);
  axpby({0, shift.imag()}, with_gamma5(px), 1, product);
  errors.galerkin = distance(applied(coarse, x), restricted(product));

  const FermionField b = applied(coarse, y);
  FermionField source = coarse.make_field(), iterated = coarse.make_field(), rebuilt = like(y);
  coarse.prepare(source, b);
  coarse.apply(iterated, y.part(Sites::Even), Dagger::No);
  FermionField even = rebuilt.part(Sites::Even);
  copy(even, y);
  coarse.reconstruct(rebuilt, b);
  errors.even_odd = std::max(distance(iterated, source), distance(rebuilt, y));
  if (y.lattice().ranks() == 1 && y.lattice().local_volume() <= 32) {
    DenseInverse(level.coarse).apply(iterated, source);
    errors.dense_inverse = distance(iterated, even);
  }
  level.coarse.set_shift({});
  return errors;
}

Transfer random_transfer(const LevelSystem& fine, const Gathering& level) {
  return {level, vectors, Sites::Even, fine.make_whole(), [](FermionField& x, int first) { fill_random(x, first); }};
}

}  // namespace

std::vector<LevelErrors> level_errors(const Operator& dirac, const std::vector<Geometry>& coarse_levels) {
  std::vector<LevelErrors> errors;
  std::vector<std::unique_ptr<Coarsening>> levels;
  std::unique_ptr<LevelSystem> system = std::make_unique<FineSystem>(dirac, dirac);
  Lattice lattice = dirac.lattice();
  for (const Geometry& geometry : coarse_levels) {
    const Gathering level(lattice, geometry);
    lattice = level.lattice();
    levels.push_back(std::make_unique<Coarsening>(*system, random_transfer(*system, level)));
    errors.push_back(errors_of(*system, *levels.back()));
    system = std::make_unique<CoarseSystem>(levels.back()->coarse, dirac.options().rhs);
  }
  return errors;
}

int steps_on_noise(const Operator& dirac, const Geometry& coarse_level) {
  const FineSystem fine(dirac, dirac);
  const Coarsening level(fine, random_transfer(fine, Gathering(dirac.lattice(), coarse_level)));
  const CoarseSystem coarse(level.coarse, dirac.options().rhs);
  FermionField x = coarse.make_field(), b = coarse.make_field();
  fill_random(b, 7);
  int steps = 0;
  const auto noise = [&](FermionField& z, const FermionField& /*r*/) { fill_random(z, 100 + steps++); };
  CoarseSolver(coarse, noise).solve(x, b);
  return steps;
}

}  // namespace kdslash::test
