// Starting and ending, and the links that the solves use.
#include "milc/job.hpp"

#include <cstdio>
#include <cstdlib>
#include <utility>

// MILC's own record of this rank's place in the grid, where the program has one. It tells QMP's order from the usual.
extern "C" __attribute__((weak, visibility("default"))) const int* get_logical_coordinate();

namespace kdslash::milc {
namespace {

const MPI_Comm* given_comm = nullptr;
// It is not destroyed at exit, when MPI may be gone.
Job* current = nullptr;

}  // namespace

Job& job() {
  if (current == nullptr) refuse("qudaInit must come first");
  return *current;
}

std::size_t Job::index_of(const std::array<int, 4>& site) const {
  const auto [x, y, z, t] = site;
  const std::size_t natural = x + local[0] * (y + local[1] * (z + std::size_t{1} * local[2] * t));
  return (natural + (x + y + z + t) % 2 * sites()) / 2;
}

double Job::sum_over_ranks(double own) const {
  MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_DOUBLE, MPI_SUM, comm);
  return own;
}

void complain(const std::string& text) {
  int rank = 0;
  MPI_Comm_rank(job().comm, &rank);
  if (rank == 0) std::fprintf(stderr, "kdslash: %s\n", text.c_str());
}

void refuse(const std::string& text) {
  std::fprintf(stderr, "kdslash: error: %s\n", text.c_str());
  std::fflush(nullptr);
  int started = 0;
  MPI_Initialized(&started);
  if (started != 0) MPI_Abort(MPI_COMM_WORLD, 2);
  std::_Exit(2);
}

kds_status require(kds_status status) {
  if (status == KDS_ERROR) refuse(kds_message());
  return status;
}

std::size_t number_bytes(int precision) {
  if (precision != 1 && precision != 2) refuse("the precision must be 1 or 2, and is " + std::to_string(precision));
  return precision == 1 ? 8 : 16;
}

kds_array array_of(int precision, const void* data, std::size_t numbers, std::size_t site_stride) {
  const std::size_t stride = site_stride != 0 ? site_stride : numbers * number_bytes(precision);
  return {const_cast<void*>(data),
          job().sites() * stride,
          precision == 1 ? KDS_SINGLE : KDS_DOUBLE,
          KDS_EVEN_ODD,
          KDS_DEGRAND_ROSSI,
          0,
          stride};
}

std::complex<double> number_at(const kds_array& array, std::size_t site, int number) {
  const void* const start = static_cast<const char*>(array.data) + site * array.site_stride;
  if (array.precision == KDS_SINGLE) return static_cast<const std::complex<float>*>(start)[number];
  return static_cast<const std::complex<double>*>(start)[number];
}

Gauge gauge_of(const kds_array& links) {
  const std::array<const char*, 2> as_given = {"stored_phases=all", nullptr};
  kds_gauge* gauge = nullptr;
  require(kds_gauge_create(&gauge, job().lattice.get(), &links, 1, as_given.data()));
  return Gauge(gauge);
}

void Quarks::take_links(int precision, const void* fat, const void* lengthy, int iterations) {
  const kds_array of_fat = array_of(precision, fat, 36);
  if (fat_ && iterations != -1 && (fat == nullptr || !LinkSample(of_fat).is_rephased(sample_))) return;
  fat_ = gauge_of(of_fat);
  long_ = gauge_of(array_of(precision, lengthy, 36));
  sample_ = LinkSample(of_fat);
  current_ = {};
}

kds_operator* Quarks::dirac() {
  const kds_links now = links();
  if (!dirac_) {
    const std::array<const char*, 2> options = {"mass=0", nullptr};
    kds_operator* made = nullptr;
    require(kds_operator_create(&made, &now, "improved-staggered", options.data()));
    dirac_.reset(made);
  } else if (!current_[2]) {
    require(kds_operator_update(dirac_.get(), &now, nullptr));
  }
  current_[2] = true;
  return dirac_.get();
}

kds_solver* Quarks::solver(QudaParity parity) {
  const kds_links now = links();
  auto& solver = solvers_.at(parity);
  if (!solver) {
    // Any two shifts prepare it for several.
    const std::array<const char*, 4> options = {"mass=0", "shifts=1,2",
                                                parity == QUDA_EVEN_PARITY ? "parity=even" : "parity=odd", nullptr};
    kds_solver* made = nullptr;
    require(kds_solver_create(&made, &now, "improved-staggered", options.data()));
    solver.reset(made);
  } else if (!current_.at(parity)) {
    require(kds_solver_update(solver.get(), &now, nullptr));
  }
  current_.at(parity) = true;
  return solver.get();
}

}  // namespace kdslash::milc

using namespace kdslash::milc;

void qudaSetMPICommHandle(void* comm) { given_comm = static_cast<const MPI_Comm*>(comm); }

void qudaInit(QudaInitArgs_t arguments) {
  if (current != nullptr) return;
  require(kds_init());
  const auto [extents, grid, device] = arguments.layout;
  if (extents == nullptr || grid == nullptr) refuse("qudaInit needs the extents of the lattice and of the grid");
  const bool alone = grid[0] * grid[1] * grid[2] * grid[3] == 1;
  MPI_Comm comm = alone ? MPI_COMM_SELF : given_comm != nullptr ? *given_comm : MPI_COMM_WORLD;
  const int* const place = !alone && get_logical_coordinate != nullptr ? get_logical_coordinate() : nullptr;
  kds_lattice* lattice = nullptr;
  require(kds_lattice_create(&lattice, comm, extents, grid, place, nullptr));
  current = new Job{comm, decltype(Job::lattice)(lattice), {extents[0], extents[1], extents[2], extents[3]}, {}, {}};
  require(kds_lattice_part(lattice, current->local.data(), current->origin.data()));
}

void qudaFinalize() {
  delete std::exchange(current, nullptr);
  require(kds_finalize());
}

void* qudaAllocatePinned(size_t bytes) {
  constexpr std::size_t alignment = 64;
  return std::aligned_alloc(alignment, (bytes / alignment + 1) * alignment);
}

void qudaFreePinned(void* memory) { std::free(memory); }
