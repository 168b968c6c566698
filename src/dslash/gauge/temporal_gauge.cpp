#include "gauge/temporal_gauge.hpp"

#include "core/waiting.hpp"
#include "fields/site_access.hpp"
#include "halo/link_halo.hpp"

namespace kdslash {
namespace {

// g(x + t) = g(x) U_t(x), kept in SU(3) so that the links' defects do not add up. `edge` holds g on the first slice,
// and receives it for the slice after the last.
void integrate(const View<Link*>& g, const View<Link*>& edge, const LinkView& links) {
  const auto slice = static_cast<std::int64_t>(edge.size());
  const auto sites = static_cast<std::int64_t>(g.size());
  Kokkos::parallel_for(
      "kdslash::temporal_gauge::integrate", Range(0, slice), KOKKOS_LAMBDA(std::int64_t column) {
        Link product = edge(column);
        for (std::int64_t site = column; site < sites; site += slice) {
          g(site) = product;
          product = unitarised(product * links(3, site));
        }
        edge(column) = product;
      });
}

template <int count>
void rotate_sites(const View<Link*>& g, const FermionField& target, const FermionField& source, bool inverse) {
  const SiteAccess<count> to(target);
  const SiteAccess<count> from(source);
  const Point extents = to_point(target.lattice().local());
  for_each_site(
      "kdslash::temporal_gauge::rotate", target, target.shape().slices, KOKKOS_LAMBDA(const Point& p, int slice) {
        const Link rotation = g(natural_index(p, extents));
        to.store(p, slice, apply_link(inverse ? adjoint(rotation) : rotation, from.load(p, slice)));
      });
}

}  // namespace

TemporalGauge::TemporalGauge(const GaugeField& gauge) {
  const Lattice& lattice = gauge.lattice();
  const double bytes = sizeof(Link) * static_cast<double>(lattice.local_volume());
  require_memory(lattice.comm(), bytes, "temporal gauge", bytes / lattice.local()[3]);
  g_ = View<Link*>(uninitialised("kdslash::temporal_gauge"), lattice.local_volume());
  std::vector<Link> host(lattice.local_volume() / lattice.local()[3], unit_link());
  const int doubles = static_cast<int>(18 * host.size());
  if (lattice.origin()[3] > 0)
    watched(MPI_Recv, host.data(), doubles, MPI_DOUBLE, lattice.neighbour(3, -1), 0, lattice.comm(), MPI_STATUS_IGNORE);
  const auto edge = to_device("kdslash::temporal_gauge::edge", host.data(), host.size());
  integrate(g_, edge, gauge.data().links);
  if (lattice.origin()[3] + lattice.local()[3] < lattice.global()[3]) {
    copy_to_host(host.data(), edge.data(), host.size());
    watched(MPI_Send, host.data(), doubles, MPI_DOUBLE, lattice.neighbour(3, 1), 0, lattice.comm());
  }
}

GaugeField TemporalGauge::transform(const GaugeField& gauge) const {
  const Lattice& lattice = gauge.lattice();
  const GaugeField rotations(lattice);
  const LinkView spread = rotations.data().links;
  const View<Link*> g = g_;
  for_each_link(
      "kdslash::temporal_gauge::spread", lattice, KOKKOS_LAMBDA(int mu, int site) { spread(mu, site) = g(site); });

  const LinkHalo nearby(rotations, 1);
  const Box box(lattice);
  GaugeField result(lattice);
  const LinkView from = gauge.data().links;
  const LinkView to = result.data().links;
  for_each_link(
      "kdslash::temporal_gauge::transform", lattice, KOKKOS_LAMBDA(int mu, int site) {
        const Point p = box.point(site);
        if (mu == 3 && p.t + box.origin.t < box.global.t - 1) return;
        to(mu, site) = g(site) * from(mu, site) * adjoint(nearby(LinkHalo::moved(p, 2 * mu), mu));
      });
  return result;
}

void TemporalGauge::rotate(const FermionField& to, const FermionField& from, Dagger dagger) const {
  (to.shape().spins == 4 ? rotate_sites<12> : rotate_sites<3>)(g_, to, from, dagger == Dagger::Yes);
}

}  // namespace kdslash
