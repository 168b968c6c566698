#include "solvers/deflation.hpp"

#include "eigen/dirac_modes.hpp"

namespace kdslash {
namespace {

// A staggered mass only adds this to every eigenvalue.
double mass_term(const Operator& dirac) {
  const Solvers& solvers = dirac.impl().description().solvers;
  return solvers.positive ? solvers.schur_factor * solvers.schur_factor : 0;
}

}  // namespace

int deflated_modes(const SolverOptions& options) {
  return options.modes ? static_cast<int>(options.modes->vectors.size()) : options.deflate;
}

double deflation_memory(const Geometry& geometry, const Action& action, const OperatorOptions& options,
                        const SolverOptions& solver) {
  if (deflated_modes(solver) == 0) return 0;
  // Its copies of the sources, of which a multi-shift run may have twice as many.
  const double sources = field_memory(geometry, field_shape(action, options.rhs), Precision::Double);
  return sources + (solver.modes ? 0 : modes_memory(geometry, action, solver.deflate, Form::Schur, options));
}

void require_room_to_deflate(MPI_Comm comm, SolverOptions solver,
                             const std::function<double(const SolverOptions&)>& memory) {
  require_same(comm, {concat("modes ", solver.modes ? deflated_modes(solver) : 0)});
  if (solver.deflate == 0) return;
  require_room_for_modes(comm, "deflate", solver.deflate, [&](int count) {
    solver.deflate = count;
    return memory(solver);
  });
}

Deflation::Deflation(LinkSource& links, const Operator& exact, Recipe recipe, const SolverOptions& options)
    : exact_(exact),
      recipe_(recipe),
      eigen_{.count = deflated_modes(options), .tolerance = fall, .progress = options.progress} {
  require_dimension("deflate", eigen_.count, dimension_of(geometry_of(exact.lattice()), exact.action(), Form::Schur));
  if (!options.modes) {
    search(links);
    return;
  }
  for (const Recipe tried : {recipe, Recipe::Schur}) {
    recipe_ = tried;
    if (take_if_modes(*options.modes)) return;
  }
  throw BadSetting(
      "`modes` are not the modes of this solver's Schur system: they are of other links, parameters, sites or form; "
      "give `deflate` in their place");
}

void Deflation::refit(LinkSource& links) {
  if (!take_if_modes(Modes(modes_))) search(links);
}

void Deflation::search(LinkSource& links) {
  // Their memory is needed, and a search that is interrupted leaves none.
  modes_ = {};
  eigenvalues_.clear();
  seconds_ += seconds_of(
      [&] { modes_ = dirac_modes(links, exact_.action(), exact_.options(), recipe_, eigen_, Goal::Relative); });
  for (const double value : modes_.eigenvalues) eigenvalues_.push_back(value - mass_term(exact_));
}

// Their eigenvalues are found again, so those of another staggered mass will do.
bool Deflation::take_if_modes(const Modes& modes) {
  const PositiveSystem system(exact_, recipe_);
  const int width = system.sources();
  const int count = static_cast<int>(modes.vectors.size());
  FermionField x = system.make_field(), r = system.make_field();
  for (const FermionField& vector : modes.vectors) {
    require_same_lattice(vector.lattice(), x.lattice());
    if (vector.shape() != field_shape(exact_.action()) || vector.sites() != x.sites() ||
        vector.precision() != Precision::Double)
      return false;
  }
  std::vector<double> values, residuals;
  for (int first = 0; first < count; first += width) {
    join_sources(x, width, VectorSet(modes.vectors).subspan(first));
    system.apply(r, x, Dagger::No);
    const PerSource quotients = inner_products(x, r, width);
    combine(r, quotients, x, {-1}, r);
    const std::vector<double> sizes = norms(r, width);
    for (int i = 0; i < width && first + i < count; ++i) {
      values.push_back(quotients[i].real());
      residuals.push_back(sizes[i]);
    }
  }
  if (count == 0 || std::ssize(modes.residuals) != count) return false;
  const double slack = 10 * fall * (std::ranges::max(values) - mass_term(exact_)) + 1e-6;
  for (int i = 0; i < count; ++i) {
    const bool is_mode = residuals[i] <= 2 * modes.residuals[i] + slack && values[i] > 0;
    if (!is_mode) return false;
  }
  modes_ = modes;
  modes_.eigenvalues = values;
  eigenvalues_ = mapped(values, [&](double value) { return value - mass_term(exact_); });
  return true;
}

std::span<FermionField> Deflation::split(const FermionField& block) {
  const int count = block.shape().slices / field_shape(exact_.action()).slices;
  while (std::ssize(sources_) < count) sources_.push_back(make_vectors(1, block, count).front());
  const std::span<FermionField> sources = std::span(sources_).first(count);
  split_sources(sources, block, count);
  return sources;
}

void Deflation::add(FermionField& block, const DenseMatrix& amounts) {
  if (modes_.vectors.empty()) return;
  const std::span<FermionField> sources = split(block);
  multiply(sources, Update::Add, modes_.vectors, amounts);
  join_sources(block, amounts.columns, sources);
}

DenseMatrix Deflation::remove_from(FermionField& b) {
  DenseMatrix amounts = overlaps(modes_.vectors, split(b));
  DenseMatrix minus = amounts;
  for (std::complex<double>& element : minus.elements) element = -element;
  add(b, minus);
  return amounts;
}

void Deflation::add_solution(FermionField& x, DenseMatrix amounts, double shift) {
  shift += mass_term(exact_);
  for (int mode = 0; mode < amounts.rows; ++mode) {
    // A zero mode has no solution, and is left to Cg.
    const double value = eigenvalues_[mode] + shift;
    for (int source = 0; source < amounts.columns; ++source) amounts(mode, source) *= value > 0 ? 1 / value : 0;
  }
  add(x, amounts);
}

void Deflation::guess(FermionField& x, const FermionField& b, double shift) {
  fill_zero(x);
  add_solution(x, overlaps(modes_.vectors, split(b)), shift);
}

// With F for the recipe's form, F⁻¹ = (F† F)⁻¹ F† and (F†)⁻¹ = F (F† F)⁻¹. So one set of modes serves both.
void Deflation::guess(FermionField& x, const FermionField& b, const IteratedSystem& system, FermionField& scratch) {
  if (system.positive()) return guess(x, b);
  if (system.direction == Dagger::No) {
    system.apply(scratch, b, Dagger::Yes);
    guess(x, scratch);
  } else {
    guess(scratch, b);
    system.apply(x, scratch, Dagger::Yes);
  }
}

}  // namespace kdslash
