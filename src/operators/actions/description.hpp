// All that the library knows of an action. The file with its name defines `parameters_of` and `description_of` for it.
#pragma once

#include "core/collective.hpp"
#include "kdslash/solver.hpp"
#include "operators/actions/site_term.hpp"

namespace kdslash {

// Kernels differ in their stencil and in the most general site term that they can apply. The first five have the
// Wilson stencil.
enum class Family : std::uint8_t { Wilson, Clover, Doublet, Fifth, ComplexFifth, Staggered, Covdev };

inline std::string_view name(Family family) {
  constexpr std::array names = {"wilson", "clover", "doublet", "fifth", "complex fifth", "staggered", "covdev"};
  return names.at(static_cast<std::size_t>(family));
}

// A member of an action. Its name is its option, and with '_' for '-' its JSON key. Reals must be finite, and integers
// in their range.
struct Parameter {
  using Links = std::optional<GaugeField>;
  struct Complexes {
    std::vector<double>* real;
    std::vector<double>* imag;  // may be empty
  };
  std::string name;
  std::string help;
  std::variant<double*, std::optional<double>*, int*, Complexes, Links*> value;
  int least = 0;
  int most = 0;
  bool positive = false;  // for a real
};
using Parameters = std::vector<Parameter>;

// D.
struct Stencil {
  Family family;  // its kernels where the site terms are numbers or twists
  int spins;
  int face_spins;  // those that cross a link
  int depth = 1;   // of its longest leg
  std::optional<int> only_leg = std::nullopt;
  // From the thin links, for a stencil with long legs. The long links alone are compressed.
  std::function<StaggeredLinks(const GaugeField&)> improved = nullptr;
  std::string improved_by = {};                          // equal for those that give the same links
  bool long_phases = false;                              // whether the long links are known to be in U(3) and not SU(3)
  double anisotropy = 1;                                 // the weight of the spatial legs
  std::optional<GaugeField> given_links = std::nullopt;  // of the short legs, in place of any from the gauge field
  bool reads_gauge = true;                               // false if the action holds all its links

  bool hops_along(int axis) const { return !only_leg || *only_leg / 2 == axis; }
};

// The values on one 4D site.
struct Slices {
  enum class Kind : std::uint8_t { Sources, Flavours, Fifth };
  Kind kind = Kind::Sources;
  int count = 1;  // of flavours or fifth coordinates
  // In 5D, a 4D source enters the wall on slice s as ([0] + [1] D) times its half of that chirality.
  std::function<std::array<std::complex<double>, 2>(int s)> wall_source = nullptr;
};

// A, K and B.
struct SiteTerms {
  // Throws if the parameters do not fit together, or if it needs an inverse that does not exist.
  std::function<SiteTerm(const Product&, Dagger)> term;
  std::optional<CloverCoefficients> clover = std::nullopt;
  std::optional<double> shift = std::nullopt;  // A⁻¹ goes through the inverse of C² + shift, if not of C
};

// A form as out = after[1] D after[0] D before in + diagonal in, with as many hops as there are factors after them.
struct Factors {
  std::optional<Product> before = std::nullopt;
  std::vector<Product> after = {};
  std::optional<Product> diagonal = std::nullopt;
};

// Forms that solvers alone use. They iterate S R, where S is the Schur form and R is B⁻¹ or 1, and then apply R.
namespace solver_form {
inline constexpr auto k_times_hop = static_cast<Form>(255);  // Full without its site term and its sign
inline constexpr auto iterated = static_cast<Form>(254);     // S R
inline constexpr auto variable = static_cast<Form>(253);     // R, which has no factors if it is 1
}  // namespace solver_form

// The public form that reads and writes the same sites.
inline Form standard_form(Form form) {
  if (form == solver_form::k_times_hop) return Form::Hop;
  return form == solver_form::iterated ? Form::Schur : form == solver_form::variable ? Form::Site : form;
}

// The forms of M = A - K D B, with R = 1.
Factors usual_factors(Form form, Dagger dagger);

struct Forms {
  std::vector<Form> offered = {Form::Hop, Form::Full, Form::Schur, Form::SchurSym, Form::Site, Form::SiteInverse};
  std::function<Factors(Form, Dagger)> factors = usual_factors;
};

// By convention, for a site and slice. docs/operators.md has the table.
struct Flops {
  double hop;
  double site_term = 0;
  double inverse = 0;
  double combine = 48;
  double b = 0;  // part of `hop`
};

struct Solvers {
  std::vector<Method> methods;  // the default first
  bool positive = false;        // whether Form::Schur is Hermitian and positive definite
  double schur_factor = 1;      // Form::Schur over the Schur complement
};

// It has no default, so a description that leaves one out does not compile.
template <class Part>
struct Required : Part {
  Required(Part part) : Part(std::move(part)) {}
};

struct Description {
  Required<Stencil> stencil;
  Required<Slices> slices;
  Required<SiteTerms> site_terms;
  Required<Forms> forms;
  Required<Flops> flops;
  Required<Solvers> solvers;
  std::string doubt = {};      // a warning, if the parameters are valid but far from any in use
  std::string objection = {};  // why they do not fit together
};

// One for each name, with its defaults.
std::vector<Action> named_actions();

// These take any values of the parameters; check_operator judges them.
Parameters parameters(Action& action);
Description describe(const Action& action);
Action with_mass(Action action, double mass);

// Throws on every rank unless all have the same values. Collective.
void require_same(MPI_Comm comm, Action action, const OperatorOptions& options);

}  // namespace kdslash
