// The plaquette and the other measures of a gauge field. The plaquette needs the link halo.
#include "core/collective.hpp"
#include "halo/link_halo.hpp"

namespace kdslash {
namespace {

struct Measures {
  Array<double, 7> traces = {};  // six planes, then the links
  double unitarity = 0;
  double determinant = 0;
  double signed_determinant = 0;  // against -1 for the t links of the last slice

  KDSLASH_INLINE Measures& operator+=(const Measures& other) {
    for (int i = 0; i < 7; ++i) traces[i] += other.traces[i];
    unitarity = larger(unitarity, other.unitarity);
    determinant = larger(determinant, other.determinant);
    signed_determinant = larger(signed_determinant, other.signed_determinant);
    return *this;
  }
};

}  // namespace

GaugeObservables measure(const GaugeField& gauge) {
  const Lattice& lattice = gauge.lattice();
  const LinkHalo links(gauge, 1);
  const Box box(lattice);
  const auto add_site = KOKKOS_LAMBDA(std::int64_t site, Measures& sum) {
    const Point p = box.point(site);
    int plane = 0;
    for (int mu = 0; mu < 4; ++mu) {
      const Link u = links(p, mu);
      for (int nu = mu + 1; nu < 4; ++nu) {
        const Link lower = u * links(LinkHalo::moved(p, 2 * mu), nu);
        const Link upper = links(p, nu) * links(LinkHalo::moved(p, 2 * nu), mu);
        sum.traces[plane++] += dot(upper, lower).re;
      }
      const bool last = mu == 3 && p.t + box.origin.t == box.global.t - 1;
      const double error = determinant_error(u);
      sum.traces[6] += real_trace(u);
      sum.unitarity = larger(sum.unitarity, unitarity_error(u));
      sum.determinant = larger(sum.determinant, error);
      sum.signed_determinant = larger(sum.signed_determinant, last ? determinant_error(u, -1) : error);
    }
  };
  Measures total;
  Kokkos::parallel_reduce("kdslash::gauge::measure", Range(0, lattice.local_volume()), add_site, total);
  sum_in_place(lattice.comm(), &total.traces, 7);
  const double norm = 3 * static_cast<double>(lattice.global_volume());
  GaugeObservables result = {.link_trace = total.traces[6] / (4 * norm),
                             .unitarity_error = all_reduce(lattice.comm(), total.unitarity, MPI_MAX),
                             .determinant_error = all_reduce(lattice.comm(), total.determinant, MPI_MAX),
                             .antiperiodic_sign = all_reduce(lattice.comm(), total.signed_determinant, MPI_MAX) < 1e-4};
  for (int plane = 0; plane < 6; ++plane) {
    result.plane_plaquettes.at(plane) = total.traces[plane] / norm;
    result.plaquette += total.traces[plane] / (6 * norm);
  }
  return result;
}

}  // namespace kdslash
