// Fat and long links, and the observables of the links and momenta in MILC's sites.
#include <complex>
#include <vector>

#include "milc/job.hpp"

namespace kdslash::milc {
namespace {

using Matrix = std::array<std::complex<double>, 9>;

Gauge fattened(const Gauge& thin, const double* weights) {
  const std::array paths = {weights[0], weights[2], weights[3], weights[4], weights[5]};
  kds_gauge* fat = nullptr;
  require(kds_gauge_fatten(&fat, thin.get(), paths.data()));
  return Gauge(fat);
}

void store(const Gauge& gauge, int precision, void* links) {
  if (links == nullptr) return;
  const kds_array array = array_of(precision, links, 36);
  require(kds_gauge_store(gauge.get(), &array, 1));
}

// A member of MILC's sites, which has so many complex numbers.
kds_array member_of(int precision, const QudaMILCSiteArg_t& sites, std::size_t offset, std::size_t numbers) {
  return array_of(precision, static_cast<const char*>(sites.site) + offset, numbers, sites.size);
}

Matrix operator*(const Matrix& a, const Matrix& b) {
  Matrix product = {};
  for (int i = 0; i < 9; ++i) {
    for (int k = 0; k < 3; ++k) product[i] += a[i - i % 3 + k] * b[3 * k + i % 3];
  }
  return product;
}

// For each of this rank's points of space, the product of its t links.
std::vector<Matrix> own_lines(const kds_array& links) {
  const auto [nx, ny, nz, nt] = job().local;
  std::vector<Matrix> lines(job().sites() / nt, {1, 0, 0, 0, 1, 0, 0, 0, 1});
  for (int point = 0; point < std::ssize(lines); ++point) {
    for (int t = 0; t < nt; ++t) {
      const std::size_t site = job().index_of({point % nx, point / nx % ny, point / nx / ny, t});
      Matrix link;
      for (int i = 0; i < 9; ++i) link[i] = number_at(links, site, 27 + i);
      lines[point] = lines[point] * link;
    }
  }
  return lines;
}

}  // namespace
}  // namespace kdslash::milc

using namespace kdslash::milc;

// The links hold their phases, and MILC's weights have the signs that make up for those.
void qudaLoadKSLink(int precision, QudaFatLinkArgs_t /*arguments*/, const double weights[6], void* thin, void* fat,
                    void* lengthy) {
  const Gauge links = gauge_of(array_of(precision, thin, 36));
  store(fattened(links, weights), precision, fat);
  if (lengthy == nullptr) return;
  kds_gauge* long_links = nullptr;
  require(kds_gauge_lengthen(&long_links, links.get(), weights[1]));
  store(Gauge(long_links), precision, lengthy);
}

void qudaLoadUnitarizedLink(int precision, QudaFatLinkArgs_t /*arguments*/, const double weights[6], void* thin,
                            void* fat, void* unitary) {
  const Gauge fat_links = fattened(gauge_of(array_of(precision, thin, 36)), weights);
  store(fat_links, precision, fat);
  kds_gauge* projected = nullptr;
  require(kds_gauge_unitarise(&projected, fat_links.get()));
  store(Gauge(projected), precision, unitary);
}

// The staggered phases around any plaquette multiply to −1.
void qudaPlaquettePhased(int precision, double plaquettes[3], QudaMILCSiteArg_t* sites, int phases_in) {
  const Gauge links = gauge_of(member_of(precision, *sites, sites->link_offset, 36));
  std::array<double, 6> planes = {};
  require(kds_gauge_plaquettes(links.get(), planes.data()));
  const auto [xy, xz, xt, yz, yt, zt] = planes;
  const double sign = phases_in != 0 ? -1 : 1;
  plaquettes[1] = sign * (xy + xz + yz) / 3;
  plaquettes[2] = sign * (xt + yt + zt) / 3;
  plaquettes[0] = (plaquettes[1] + plaquettes[2]) / 2;
}

// The t links have no staggered phase, but each loop crosses the antiperiodic sign once.
void qudaPolyakovLoopPhased(int precision, double loop[2], int axis, QudaMILCSiteArg_t* sites, int phases_in) {
  if (axis != 3) refuse("Polyakov loops run along t alone");
  const Job& own = job();
  const auto [x, y, z, t] = own.origin;
  MPI_Comm along_t = MPI_COMM_NULL;
  MPI_Comm_split(own.comm, x + own.global[0] * (y + own.global[1] * z), t, &along_t);
  const std::vector<Matrix> lines = own_lines(member_of(precision, *sites, sites->link_offset, 36));
  const std::size_t pieces = own.global[3] / own.local[3];
  std::vector<Matrix> all(pieces * lines.size());
  const auto reals = static_cast<int>(18 * lines.size());
  MPI_Gather(lines.data(), reals, MPI_DOUBLE, all.data(), reals, MPI_DOUBLE, 0, along_t);
  MPI_Comm_free(&along_t);
  std::complex<double> sum = 0;
  for (std::size_t point = 0; t == 0 && point < lines.size(); ++point) {
    Matrix whole = all[point];
    for (std::size_t piece = 1; piece < pieces; ++piece) whole = whole * all[piece * lines.size() + point];
    sum += whole[0] + whole[4] + whole[8];
  }
  sum *= (phases_in != 0 ? -1.0 : 1.0) / own.global[0] / own.global[1] / own.global[2];
  loop[0] = own.sum_over_ranks(sum.real());
  loop[1] = own.sum_over_ranks(sum.imag());
}

// A momentum is ten reals: three complex elements above the diagonal, the three imaginary ones on it, and padding.
double qudaMomAction(int precision, QudaMILCSiteArg_t* sites) {
  const kds_array momenta = member_of(precision, *sites, sites->mom_offset, 20);
  double sum = 0;
  for (std::size_t site = 0; site < job().sites(); ++site) {
    for (int first = 0; first < 20; first += 5) {
      const auto pair = [&](int i) { return number_at(momenta, site, first + i); };
      const double diagonal = std::norm(pair(3)) + pair(4).real() * pair(4).real();
      // Less a half for each of the 8 degrees of freedom, which keeps the sum small.
      sum += std::norm(pair(0)) + std::norm(pair(1)) + std::norm(pair(2)) + diagonal / 2 - 4;
    }
  }
  return job().sum_over_ranks(sum);
}
