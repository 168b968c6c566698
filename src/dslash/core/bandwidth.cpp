// The copy bandwidth that rooflines are drawn against.
#include <algorithm>
#include <cstring>

#include "core/collective.hpp"
#include "core/device_traits.hpp"
#include "core/system.hpp"

namespace kdslash {
namespace {

struct alignas(16) Pair {
  double first;
  double second;
};

void kernel_copy(const View<Pair*>& to, const View<Pair*>& from) {
  Kokkos::parallel_for(
      "kdslash::bandwidth::copy", Range(0, static_cast<std::int64_t>(to.size())),
      KOKKOS_LAMBDA(std::int64_t i) { to(i) = from(i); });
}

void platform_copy(const View<Pair*>& to, const View<Pair*>& from) {
  if (DeviceTraits::gpu) return Kokkos::deep_copy(Space(), to, from);
  const std::int64_t size = static_cast<std::int64_t>(to.size());
  const int threads = concurrency();
  Kokkos::parallel_for(
      "kdslash::bandwidth::memcpy",
      Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace>(0, threads).set_chunk_size(1), [&](std::int64_t i) {
        const std::int64_t first = size * i / threads;
        std::memcpy(to.data() + first, from.data() + first, (size * (i + 1) / threads - first) * sizeof(Pair));
      });
}

// Also the first touch, which places each thread's pages.
void fill(const View<Pair*>& view) {
  prefer_huge_pages(view.data(), view.span() * sizeof(Pair));
  Kokkos::parallel_for(
      "kdslash::bandwidth::fill", Range(0, static_cast<std::int64_t>(view.size())),
      KOKKOS_LAMBDA(std::int64_t i) { view(i) = {1.0 / static_cast<double>(i + 3), 0.1 * static_cast<double>(i)}; });
}

}  // namespace

double copy_bandwidth(MPI_Comm comm) {
  // The ranks of a host share its caches, and 8 GB among them all is far beyond those.
  const int share = DeviceTraits::gpu ? 1024 : std::max(4096 / ranks_in(*node_of(comm)), 1);
  const std::size_t bytes =
      static_cast<std::size_t>(std::min(DeviceTraits::gpu || concurrency() > 4 ? 1024 : 256, share)) << 20U;
  constexpr int repeats = DeviceTraits::gpu ? 4 : 1;
  require_memory(comm, 2 * static_cast<double>(bytes), "measuring the copy bandwidth");
  const View<Pair*> from(uninitialised("kdslash::bandwidth::from"), bytes / sizeof(Pair));
  const View<Pair*> to(uninitialised("kdslash::bandwidth::to"), bytes / sizeof(Pair));
  fill(from);
  fill(to);
  const double moved = all_reduce(comm, 2.0 * repeats * static_cast<double>(bytes), MPI_SUM);
  double best = 0;
  for (int trial = 0; trial < 8; ++trial) {
    watched(MPI_Barrier, comm);
    const double own = seconds_of([&] { (trial % 2 == 0 ? kernel_copy : platform_copy)(to, from); }, repeats);
    best = std::max(best, moved / all_reduce(comm, own, MPI_MAX));
  }
  return best;
}

}  // namespace kdslash
