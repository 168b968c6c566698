// Allocation of gauge fields, their exchange with the host, and random links.
#include <algorithm>

#include "core/system.hpp"
#include "fields/fermion_data.hpp"
#include "fields/gauge_data.hpp"
#include "fields/host_transfer.hpp"
#include "fields/random.hpp"

namespace kdslash {
namespace {

constexpr const char* gauge_handle = "a GaugeField";
// Fermion fields use one stream a slice.
constexpr int first_link_stream = 1000;

void fill_unit(const LinkView& links, const Lattice& lattice) {
  for_each_link("kdslash::gauge::unit", lattice, KOKKOS_LAMBDA(int mu, int site) { links(mu, site) = unit_link(); });
}

// Gram-Schmidt on Gaussian rows is Haar-distributed. A second round removes what rounding left of their overlap.
KOKKOS_INLINE_FUNCTION Link haar_link(const RandomStream& random) {
  Link u = {};
  for (int i = 0; i < 6; ++i) u[i] = random.gaussian(i);
  return unitarised(unitarised(u));
}

KOKKOS_INLINE_FUNCTION Link weak_link(const RandomStream& random) {
  Link h;
  for (int i = 0; i < 9; ++i) h[i] = 0.5 * random.gaussian(i);
  add(h, 1.0, adjoint(h));
  add(h, -real_trace(h) / 3, unit_link());
  Link u = unit_link();
  for (int order = 24; order > 0; --order) {
    const Link product = h * u;
    u = unit_link();
    add(u, Complex<double>{0, 0.2 / order}, product);
  }
  return unitarised(u);
}

template <bool weak>
GaugeField random_links(const Lattice& lattice, std::uint64_t seed) {
  GaugeField gauge(lattice);
  const LinkView links = gauge.data().links;
  const Box box(lattice);
  for_each_link(
      "kdslash::gauge::random", lattice, KOKKOS_LAMBDA(int mu, int site) {
        const RandomStream random(seed, box.global_site(box.point(site)), first_link_stream + mu);
        links(mu, site) = weak ? weak_link(random) : haar_link(random);
      });
  return gauge;
}

}  // namespace

GaugeField::GaugeField(const Lattice& lattice) {
  require_kokkos(gauge_handle);
  require_memory(lattice.comm(), 4.0 * sizeof(Link) * static_cast<double>(lattice.local_volume()),
                 "a gauge field on lattice " + to_string(lattice.global()));
  require_indexable(lattice, 1);
  data_ = make_on_device<Data>(gauge_handle,
                               Data{lattice, LinkView(uninitialised("kdslash::gauge"), 4, lattice.local_volume())});
  fill_unit(data_->links, lattice);
}

GaugeField::Data& GaugeField::data() const { return held_on_device(data_, gauge_handle); }
const Lattice& GaugeField::lattice() const { return data().lattice; }

StoredPhases GaugeField::stored_phases() const { return data().stored_phases; }
std::optional<ChainRecord> GaugeField::chain() const { return data().chain; }

void GaugeField::declare(StoredPhases phases) {
  require_same(lattice().comm(), {concat("stored phases ", static_cast<int>(phases))});
  data().stored_phases = checked(phases, StoredPhases::All, "StoredPhases");
  data().taken_for_short = false;
}

void GaugeField::write(std::int64_t first_site, std::span<const std::complex<double>> values) {
  checked_sites(lattice(), first_site, values.size(), numbers_per_site);
  data().forget_origin();
  upload(data().links.data() + 4 * first_site, values);
}

void GaugeField::read(std::int64_t first_site, std::span<std::complex<double>> values) const {
  checked_sites(lattice(), first_site, values.size(), numbers_per_site);
  download(values, data().links.data() + 4 * first_site);
}

void GaugeField::write_links(std::span<const std::int64_t> links, std::span<const std::complex<double>> values) {
  const std::int64_t count = 4 * lattice().local_volume();
  if (values.size() != 9 * links.size() || std::ranges::any_of(links, [&](auto i) { return i < 0 || i >= count; }))
    throw Error(concat("each link to write needs 9 numbers and an index below ", count));
  const View<Link*> buffer(uninitialised("kdslash::gauge::buffer"), links.size());
  upload(buffer.data(), values);
  data().forget_origin();
  const auto indices = to_device("kdslash::gauge::indices", links.data(), links.size());
  const LinkView own = data().links;
  Kokkos::parallel_for(
      "kdslash::gauge::scatter", Range(0, std::ssize(links)),
      KOKKOS_LAMBDA(std::int64_t i) { own(indices(i) & 3, indices(i) >> 2) = buffer(i); });
}

std::vector<std::complex<double>> GaugeField::gather(std::span<const Coordinates> sites) const {
  const LinkView buffer(uninitialised("kdslash::gauge::buffer"), 4, sites.size());
  const auto wanted = local_sites(lattice(), sites);
  const LinkView own = data().links;
  Kokkos::parallel_for(
      "kdslash::gauge::gather", Range(0, 4 * std::ssize(sites)), KOKKOS_LAMBDA(std::int64_t i) {
        buffer(i & 3, i >> 2) = wanted(i >> 2) < 0 ? Link{} : own(i & 3, wanted(i >> 2));
      });
  return merge_ranks(lattice(), buffer.data(), sites.size() * numbers_per_site);
}

void copy_links(GaugeField& to, const GaugeField& from) {
  require_same_lattice(to.lattice(), from.lattice());
  const LinkView own = to.data().links;
  Kokkos::deep_copy(own, from.data().links);
  to.data() = from.data();
  to.data().links = own;
}

GaugeField random_gauge(const Lattice& lattice, std::uint64_t seed) { return random_links<false>(lattice, seed); }

GaugeField weak_gauge(const Lattice& lattice, std::uint64_t seed) { return random_links<true>(lattice, seed); }

}  // namespace kdslash
