// What the library for MILC keeps between calls. All of it stands on the C interface.
#pragma once

#include <array>
#include <memory>
#include <string>

#include "kdslash/kdslash.h"
#include "kdslash/milc/quda_milc_interface.h"
#include "milc/link_sample.hpp"

namespace kdslash::milc {

template <class T, void (*release)(T*)>
using Owned = std::unique_ptr<T, std::integral_constant<decltype(release), release>>;
using Gauge = Owned<kds_gauge, kds_gauge_free>;

// A copy of MILC's fat and long links, and what has been packed from them. Each of those is made or
// brought up to date at its first use, so a job that never solves on the odd sites pays nothing for that.
class Quarks {
 public:
  // Copies the links if MILC calls them new, which it does by -1 `iterations`, or has changed their phases.
  void take_links(int precision, const void* fat, const void* lengthy, int iterations);
  // Both are massless, so that 4 m² is a shift.
  kds_operator* dirac();
  kds_solver* solver(QudaParity parity);

 private:
  kds_links links() const { return {nullptr, fat_.get(), long_.get(), nullptr}; }

  Gauge fat_, long_;
  LinkSample sample_;  // of the fat links
  Owned<kds_operator, kds_operator_free> dirac_;
  std::array<Owned<kds_solver, kds_solver_free>, 2> solvers_;
  std::array<bool, 3> current_ = {};  // of the solvers, and of the operator
};

struct Job {
  MPI_Comm comm;
  Owned<kds_lattice, kds_lattice_free> lattice;
  std::array<int, 4> global, local, origin;
  Quarks quarks = {};

  std::size_t sites() const { return std::size_t{1} * local[0] * local[1] * local[2] * local[3]; }
  // In MILC's arrays, from coordinates on this rank.
  std::size_t index_of(const std::array<int, 4>& site) const;
  double sum_over_ranks(double own) const;
};

// From qudaInit on.
Job& job();

// On rank 0.
void complain(const std::string& text);
// Ends the job with a message.
[[noreturn]] void refuse(const std::string& text);
// The same, if a call was refused.
kds_status require(kds_status status);

// Of a complex number in MILC's precision.
std::size_t number_bytes(int precision);
// MILC's array of all sites, with so many complex numbers on each.
kds_array array_of(int precision, const void* data, std::size_t numbers, std::size_t site_stride = 0);
std::complex<double> number_at(const kds_array& array, std::size_t site, int number);
// Exactly as given.
Gauge gauge_of(const kds_array& links);

}  // namespace kdslash::milc
