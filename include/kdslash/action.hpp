// The operators and their parameters. docs/operators.md defines each one.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "kdslash/fermion_field.hpp"
#include "kdslash/gauge_field.hpp"
#include "kdslash/own_clover.hpp"

namespace kdslash {

// `anisotropy` multiplies the spatial hops. `csw_time` takes the place of `csw` in the planes that contain t, and
// `own_clover` that of the whole term, which then does not follow `kappa` or the links.

struct Wilson {
  static constexpr std::string_view name = "wilson";
  double kappa = 0.125;
  double anisotropy = 1;
};

struct Clover {
  static constexpr std::string_view name = "clover";
  double kappa = 0.125;
  double csw = 1;
  double anisotropy = 1;
  std::optional<double> csw_time = std::nullopt;
  std::optional<OwnClover> own_clover = std::nullopt;
};

struct TwistedMass {
  static constexpr std::string_view name = "twisted-mass";
  double kappa = 0.125;
  double mu = 0.1;
  double anisotropy = 1;
};

struct TwistedClover {
  static constexpr std::string_view name = "twisted-clover";
  double kappa = 0.125;
  double csw = 1;
  double mu = 0.1;
  double anisotropy = 1;
  std::optional<double> csw_time = std::nullopt;
  std::optional<OwnClover> own_clover = std::nullopt;
};

struct NdegTwistedMass {
  static constexpr std::string_view name = "ndeg-twisted-mass";
  double kappa = 0.125;
  double mu = 0.1;
  double epsilon = 0.05;
  double anisotropy = 1;
};

struct NdegTwistedClover {
  static constexpr std::string_view name = "ndeg-twisted-clover";
  double kappa = 0.125;
  double csw = 1;
  double mu = 0.1;
  double epsilon = 0.05;
  double anisotropy = 1;
  std::optional<double> csw_time = std::nullopt;
  std::optional<OwnClover> own_clover = std::nullopt;
};

struct DomainWall {
  static constexpr std::string_view name = "domain-wall";
  double mass = 0.1;
  double m5 = -1.8;
  int ls = 12;
  double anisotropy = 1;
};

struct Mobius {
  static constexpr std::string_view name = "mobius";
  double mass = 0.1;
  double m5 = -1.8;
  int ls = 12;
  std::vector<std::complex<double>> b5 = {1.5};  // one value, or ls values; complex for zMöbius
  std::vector<std::complex<double>> c5 = {0.5};
  double anisotropy = 1;
};

struct Staggered {
  static constexpr std::string_view name = "staggered";
  double mass = 0.1;
};

// On links of your own. Any that are not given are those of Asqtad. Long links include their coefficient.
struct ImprovedStaggered {
  static constexpr std::string_view name = "improved-staggered";
  double mass = 0.1;
  std::optional<GaugeField> fat_links = std::nullopt;
  std::optional<GaugeField> long_links = std::nullopt;
  double tadpole = 1;
};

struct Asqtad {
  static constexpr std::string_view name = "asqtad";
  double mass = 0.1;
  double tadpole = 1;
};

struct Hisq {
  static constexpr std::string_view name = "hisq";
  double mass = 0.1;
  double naik_epsilon = 0;
};

struct Covdev {
  static constexpr std::string_view name = "covdev";
  int direction = 0;  // 0 to 3: +x, +y, +z, +t; 4 to 7: -x, -y, -z, -t
};

// Later versions may add alternatives.
using Action = std::variant<Wilson, Clover, TwistedMass, TwistedClover, NdegTwistedMass, NdegTwistedClover, DomainWall,
                            Mobius, Staggered, ImprovedStaggered, Covdev, Asqtad, Hisq>;

// Dslash4pre, Dslash5 and M5inv are the fifth-direction pieces of DomainWall and Mobius. Site is A, the part of Full
// that stays on a 4D site.
enum class Form : std::uint8_t { Hop, Full, Schur, SchurSym, Dslash4pre, Dslash5, M5inv, Site, SiteInverse };
enum class Dagger : std::uint8_t { No, Yes };

std::string_view name(const Action& action);
std::string_view name(Form form);
bool has_form(const Action& action, Form form);
// Whether the action can take several sources at once: the one-flavour 4D operators can.
bool takes_sources(const Action& action);
// The shape of the fields that the action works on. Throws if `rhs` or Ls is out of range.
FieldShape field_shape(const Action& action, int rhs = 1);

// Of each single path in a fat link: the link itself, staples of 3, 5 and 7 links, and Lepage paths.
struct PathWeights {
  double link;
  double three = 1.0 / 16;
  double five = 1.0 / 64;
  double seven = 1.0 / 384;
  double lepage = 0;
};

// The steps of asqtad and HISQ. They take the links as they are, and keep their declaration. Collective.
GaugeField fattened(const GaugeField& gauge, const PathWeights& weights);
GaugeField lengthened(const GaugeField& gauge, double weight);
GaugeField unitarised(const GaugeField& gauge);

struct StaggeredLinks {
  GaugeField fat_links;
  GaugeField long_links;
  double error = 0;  // a bound on what HISQ's projection of nearly singular links has added to their rounding
};

// The links that an action hops on. Refuses a link that HISQ cannot project, and names its site. Collective.
StaggeredLinks staggered_links(const GaugeField& gauge, const ImprovedStaggered& action);
StaggeredLinks staggered_links(const GaugeField& gauge, const Asqtad& action);
StaggeredLinks staggered_links(const GaugeField& gauge, const Hisq& action);

}  // namespace kdslash
