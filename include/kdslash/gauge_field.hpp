// Links in double precision, as the user gives them. The operators add the boundary sign and the staggered phases.
// If the links hold the antiperiodic sign already, it is still applied once; if they hold the phases, they are refused.
#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "kdslash/lattice.hpp"

namespace kdslash {

// Four 3x3 complex matrices a site, on the device. U_mu(x) joins x to x + mu.
// A handle: copies share their links. Host arrays are [site, mu, row, column].
class GaugeField {
 public:
  static constexpr int numbers_per_site = 36;

  // Unit links. Collective.
  explicit GaugeField(const Lattice& lattice);

  const Lattice& lattice() const;

  // Copies consecutive local sites, from `first_site` on, from or to the host. Not collective.
  void write(std::int64_t first_site, std::span<const std::complex<double>> values);
  void read(std::int64_t first_site, std::span<std::complex<double>> values) const;
  // Sets single links, each named by 4 * local site + mu, from 9 numbers apiece. Not collective.
  void write_links(std::span<const std::int64_t> links, std::span<const std::complex<double>> values);
  // The links of some global sites, on every rank. Collective, with the same list everywhere.
  std::vector<std::complex<double>> gather(std::span<const Coordinates> sites) const;

  struct Data;
  const Data& data() const;

 private:
  std::shared_ptr<Data> data_;
};

// Random links depend on the seed and the global site alone. All that follows is collective.

// Haar-distributed SU(3) links.
GaugeField random_gauge(const Lattice& lattice, std::uint64_t seed);
// exp(0.2 i H), with H traceless, Hermitian and Gaussian.
GaugeField weak_gauge(const Lattice& lattice, std::uint64_t seed);

// The Markov chain of the Wilson gauge action. An update is one sweep of the heat bath and four of overrelaxation.
struct HeatBath {
  double beta = 6.0;
  int updates = 400;  // which thermalise 32⁴ sites at β = 6 from unit links
};

void list_options(HeatBath& o, const auto& option) {
  option("beta", o.beta, "Coupling of the Wilson gauge action", 0, 1e6);
  option("updates", o.updates, "Each is a heat-bath sweep and four of overrelaxation", 1, 100000000);
}

// Updates SU(3) links in place, and calls `updated`, if given, after each update. The random numbers depend on the seed
// and on the links that it starts from, so a chain may be continued with the same seed.
void generate(GaugeField& gauge, const HeatBath& chain, std::uint64_t seed,
              const std::function<void(int updates)>& updated = nullptr);
// The same from unit links.
GaugeField quenched_gauge(const Lattice& lattice, std::uint64_t seed, const HeatBath& chain = {});

struct StoutSmearing {
  double rho = 0;
  int steps = 0;
  std::array<bool, 4> axes = {true, true, true, true};  // of the links that change, and of their staples
};

void list_options(StoutSmearing& o, const auto& option) {
  option("stout-rho", o.rho, "Weight of each staple in stout smearing", -100, 100);
  option("stout-steps", o.steps, "Steps of stout smearing", 0, 1000);
  option("stout-axes", o.axes, "The links that are smeared, and their staples");
}

// A new field; without smearing, `gauge` itself. Refuses one of `rho` and `steps` without the other.
GaugeField stout_smeared(const GaugeField& gauge, const StoutSmearing& smearing);

struct GaugeObservables {
  double plaquette = 0;                         // mean of Re tr / 3
  std::array<double, 6> plane_plaquettes = {};  // xy, xz, xt, yz, yt, zt
  double link_trace = 0;                        // mean of Re tr / 3
  double unitarity_error = 0;                   // largest element of |U U† - 1|; infinite if a link is not finite
  double determinant_error = 0;                 // largest |det U - 1|
  bool antiperiodic_sign = false;               // the t links of the last slice, and only those, have determinant -1
};

GaugeObservables measure(const GaugeField& gauge);

}  // namespace kdslash
