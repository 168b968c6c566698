#include "solve/deflation.hpp"

#include "eigen/dirac_modes.hpp"
#include "saved/setups.hpp"

namespace kdslash {
namespace {

// A staggered mass only adds this to every eigenvalue.
double mass_term(const Operator& dirac) {
  const SchurForm& schur = dirac.impl().description().schur;
  return schur.positive() ? schur.factor * schur.factor : 0;
}

}  // namespace

int deflated_modes(const SolverOptions& options) {
  return options.modes ? static_cast<int>(options.modes->vectors.size()) : options.deflate;
}

Deflation::Deflation(LinkSource& links, const Operator& exact, Recipe recipe, const SolverOptions& options)
    : exact_(exact),
      recipe_(recipe),
      eigen_{.count = deflated_modes(options),
             .tolerance = deflated_fall,
             .sloppy = options.sloppy == Precision::Double ? options.sloppy : std::nullopt,
             .progress = options.progress},
      save_to_(options.save_setup) {
  require_dimension("deflate", eigen_.count, dimension_of(geometry_of(exact.lattice()), exact.action(), Form::Schur));
  if (!options.modes && options.setup.empty()) {
    search(links);
    return;
  }
  const auto load = [&] {
    const FermionField block = exact.make_field(exact.options().parity);
    take_given(load_setup(options, block, exact.options().rhs),
               "`setup` " + in_quotes(options.setup.string()) + " holds");
  };
  if (options.modes) {
    take_given(*options.modes, "`modes` are");
  } else {
    seconds_ += seconds_of(load);
  }
  keep();
}

void Deflation::take_given(const Modes& modes, const std::string& subject) {
  for (const Recipe tried : {recipe_, Recipe::Schur}) {
    recipe_ = tried;
    if (take_if_modes(modes)) return;
  }
  throw BadSetting(subject +
                   " not the modes of this solver's Schur system: they are of other links, parameters, sites or form; "
                   "find new ones with `deflate` alone");
}

void Deflation::keep() {
  if (!save_to_.empty()) seconds_ += seconds_of([&] { save(save_to_); });
}

// A search that gave up leaves vectors that still deflate, and their residuals say how well.
void Deflation::save(const std::filesystem::path& path) const {
  Modes usable = modes_;
  usable.converged = true;
  save_setup(usable, path);
}

Modes Deflation::modes() const {
  Modes wide = modes_;
  if (wide.vectors.empty() || wide.vectors.front().precision() == Precision::Double) return wide;
  wide.vectors = make_vectors(static_cast<int>(wide.vectors.size()), wide.vectors.front(), 1);
  copy_vectors(wide.vectors, modes_.vectors);
  return wide;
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
  keep();
}

// Their eigenvalues are found again, so those of another staggered mass will do.
bool Deflation::take_if_modes(const Modes& modes) {
  const DiracSystem system(exact_, recipe_, Role::Positive);
  const int width = system.sources();
  const int count = static_cast<int>(modes.vectors.size());
  FermionField x = system.make_field(), r = system.make_field();
  for (const FermionField& vector : modes.vectors) {
    require_same_lattice(vector.lattice(), x.lattice());
    if (vector.shape() != field_shape(exact_.action()) || vector.sites() != x.sites() ||
        vector.precision() == Precision::Half || vector.precision() != modes.vectors.front().precision())
      return false;
  }
  std::vector<double> values, residuals;
  for (int first = 0; first < count; first += width) {
    copy_vectors({x, width}, VectorSet(modes.vectors).subspan(first));
    system.apply(r, x, Dagger::No);
    const PerSource quotients = inner_products(x, r, width);
    combine(r, {{quotients, x}, {{-1}, r}});
    const std::vector<double> sizes = norms(r, width);
    for (int i = 0; i < width && first + i < count; ++i) {
      values.push_back(quotients[i].real());
      residuals.push_back(sizes[i]);
    }
  }
  if (count == 0 || std::ssize(modes.residuals) != count) return false;
  const double slack = 10 * deflated_fall * (std::ranges::max(values) - mass_term(exact_)) + 1e-6;
  for (int i = 0; i < count; ++i) {
    const bool is_mode = residuals[i] <= 2 * modes.residuals[i] + slack && values[i] > 0;
    if (!is_mode) return false;
  }
  modes_ = modes;
  modes_.eigenvalues = values;
  eigenvalues_ = mapped(values, [&](double value) { return value - mass_term(exact_); });
  return true;
}

Vectors Deflation::sources_of(const FermionField& block) const {
  return {block, block.shape().slices / field_shape(exact_.action()).slices};
}

DenseMatrix Deflation::remove_from(FermionField& b) const { return project_out(sources_of(b), modes_.vectors); }

void Deflation::add_solution(FermionField& x, DenseMatrix amounts, double shift) const {
  shift += mass_term(exact_);
  for (int mode = 0; mode < amounts.rows; ++mode) {
    // A zero mode has no solution, and is left to Cg.
    const double value = eigenvalues_[mode] + shift;
    for (int source = 0; source < amounts.columns; ++source) amounts(mode, source) *= value > 0 ? 1 / value : 0;
  }
  if (amounts.rows > 0) multiply(sources_of(x), Update::Add, modes_.vectors, amounts);
}

// With F for the recipe's form, F⁻¹ = (F† F)⁻¹ F† and (F†)⁻¹ = F (F† F)⁻¹. So one set of modes serves all roles.
void Deflation::guess(FermionField& x, const FermionField& b, const DiracSystem& system, double shift) const {
  const auto solve_positive = [&](FermionField& solution, const FermionField& source) {
    const DenseMatrix amounts = overlaps(modes_.vectors, sources_of(source));
    fill_zero(solution);
    add_solution(solution, amounts, shift);
  };
  if (system.positive()) return solve_positive(x, b);
  if (system.role == Role::Plain) {
    system.apply(x, b, Dagger::Yes);
    return solve_positive(x, x);
  }
  FermionField between = system.make_field();
  solve_positive(between, b);
  system.apply(x, between, Dagger::Yes);
}

}  // namespace kdslash
