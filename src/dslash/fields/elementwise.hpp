// Element-wise kernels over one parity of fields of one layout, and their sums.
//
// Slice s of a site belongs to source s % sources, and each source has its own sums. They are added in an order that
// depends on the sizes alone, so a run repeats bit for bit.
#pragma once

#include "core/collective.hpp"
#include "core/streams.hpp"
#include "fields/fermion_data.hpp"
#include "fields/sums_over_ranks.hpp"

namespace kdslash {

// The work of a kernel: each item is `lanes` records.
template <int lanes>
struct Items {
  int count;
  Divisor sources;
  Divisor of_one_slice;  // consecutive items

  Items(const FermionField& field, int source_count)
      : count(field.data().records() / lanes), sources(source_count), of_one_slice(field.data().layout.lanes / lanes) {}

  KDSLASH_INLINE int source(int item) const {
    int rest = DeviceTraits::gpu ? item : of_one_slice.quotient(item);
    return sources.take(rest);
  }
};

// Calls f.template operator()<precision, count, lanes>(), with the lanes of the field's layout.
template <class Function>
void with_lanes_of(const FermionField& field, const Function& f) {
  with_format(field, [&]<Precision precision, int count>() {
    with_lanes<precision>(field.data().layout.lanes,
                          [&]<int lanes>() { f.template operator()<precision, count, lanes>(); });
  });
}

template <int lanes, class Body>
struct EachRecord {
  Items<lanes> items;
  Body body;

  KDSLASH_INLINE void operator()(std::int64_t i) const {
    body(static_cast<int>(i) * lanes, items.source(static_cast<int>(i)));
  }
};

// Calls body(index, source).
template <int lanes, class Body>
void for_each_record(const char* label, const FermionField& field, int sources, const Body& body) {
  const Items<lanes> items(field, sources);
  Kokkos::parallel_for(label, lightweight(Range(0, items.count)), EachRecord<lanes, Body>{items, body});
}

// A thread's sums. Products may be formed in float, but are added in double.
template <int n>
struct Sums : Array<double, n> {
  template <class Real>
  KDSLASH_INLINE void add(int which, const Real& x) {
    for (int lane = 0; lane < lanes_of<Real>; ++lane) (*this)[which] += lane_of(x, lane);
  }

  // To `which` and the next.
  template <class Real>
  KDSLASH_INLINE void add(int which, const Complex<Real>& z) {
    add(which, z.re);
    add(which + 1, z.im);
  }
};

// Leaves partial sums [team, source, n]. On a GPU it runs from the last record to the first, to start on what the
// kernel before it has left in the cache, and to leave there what the next one starts on.
template <int n, int lanes, class Body>
struct PartialSums {
  Items<lanes> items;
  Body body;
  double* partials;

  KDSLASH_INLINE void operator()(const Team& team) const {
    const int sources = items.sources.value();
    auto* const mine = reinterpret_cast<Sums<n>*>(partials) + team.league_rank() * sources;
    if constexpr (!DeviceTraits::gpu) {
      const auto start = [&](std::int64_t part) { return static_cast<int>(items.count * part / team.league_size()); };
      for (int source = 0; source < sources; ++source) mine[source] = {};
      for (int i = start(team.league_rank()), end = start(team.league_rank() + 1); i < end; ++i)
        body(i * lanes, items.source(i), mine[items.source(i)]);
    } else {
      // The number of threads is a multiple of that of the sources, so a thread stays with one.
      const int thread = team.team_rank();
      const int threads = team.league_size() * team.team_size();
      const int first = team.league_rank() * team.team_size() + thread;
      const int source = items.source(first);
      Sums<n> sums = {};
      KDSLASH_ROLLED
      for (int i = first + ((items.count - 1) / threads) * threads; i >= 0; i -= threads) {
        if (i < items.count) body(i, source, sums);
      }
      auto* const shared = static_cast<double*>(team_scratch<8>(team, team.team_size() * sizeof sums));
      int stride = sources;
      while (2 * stride < team.team_size()) stride *= 2;
      for (; stride >= sources; stride /= 2) {
        KDSLASH_UNROLL
        for (int k = 0; k < n; ++k) {
          if (thread >= stride && thread < 2 * stride) shared[k * team.team_size() + thread] = sums[k];
        }
        team.team_barrier();
        KDSLASH_UNROLL
        for (int k = 0; k < n; ++k) {
          if (thread < stride && thread + stride < team.team_size())
            sums[k] += shared[k * team.team_size() + thread + stride];
        }
      }
      if (thread < sources) mine[source] = sums;
    }
  }
};

// One team adds the partial sums, then calls use(team, totals). Without `partials` the totals are given.
template <class Use>
struct TotalSums {
  const double* partials;
  int teams;
  int entries;
  double* totals;  // null if they need not leave the kernel
  Use use;
  PeerSum peers;  // whose sums are added too, if there are any

  KDSLASH_INLINE void operator()(const Team& team) const {
    if (partials == nullptr) return use(team, totals);
    auto* const shared = static_cast<double*>(team_scratch<8>(team, max_sum_entries * sizeof(double)));
    const int width = entries * (entries < 128 ? 128 / entries : 1);
    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, width), [&](int i) {
      double sum = 0;
      // In runs, whose loads are under way together.
      for (int first = i; first < teams * entries; first += 8 * width) {
        Array<double, 8> run;
        KDSLASH_UNROLL
        for (int k = 0; k < 8; ++k) run[k] = first + k * width < teams * entries ? partials[first + k * width] : 0;
        KDSLASH_UNROLL
        for (int k = 0; k < 8; ++k) sum += run[k];
      }
      shared[i] = sum;
    });
    team.team_barrier();
    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, entries), [&](int i) {
      double sum = 0;
      for (int k = i; k < width; k += entries) sum += shared[k];
      if (peers.ranks > 0) sum = peers.total(i, sum);
      shared[i] = sum;
      if (totals != nullptr) totals[i] = sum;
    });
    team.team_barrier();
    use(team, shared);
  }
};

struct OnlySum {
  KDSLASH_INLINE void operator()(const Team& /*team*/, const double* /*totals*/) const {}
};

// The work space of all sums. They are queued in order, so one serves the whole process.
class Summation {
 public:
  static Summation& shared();

  // Queues body(index, source, sums) for each record.
  template <int n, int lanes, class Body>
  void gather(const char* label, const FermionField& field, int sources, const Body& body) {
    static_assert(n <= 8);
    const Items<lanes> items(field, sources);
    const int wanted = DeviceTraits::gpu ? (items.count + team_size - 1) / team_size : concurrency();
    teams_ = (std::min(wanted, max_teams - max_slices) + sources - 1) / sources * sources;
    entries_ = n * sources;
    Teams policy(teams_, team_size);
    if (DeviceTraits::gpu) policy.set_scratch_size(0, Kokkos::PerTeam(team_size * sizeof(Sums<n>) + 8));
    Kokkos::parallel_for(label, lightweight(policy), PartialSums<n, lanes, Body>{items, body, partials_.data()});
  }

  // Queues use(team, totals) with the last sums of all ranks, as [source, n]. Collective.
  template <class Use>
  void conclude(MPI_Comm comm, const SumsOverRanks& over_ranks, const Use& use) {
    if (over_ranks.queued() || ranks_in(comm) == 1) ++all_reduces;
    if (over_ranks.all_reduce) {
      launch(partials_.data(), reduced_.data(), OnlySum{});
      over_ranks.all_reduce(reduced_.data(), entries_);
      return launch(nullptr, reduced_.data(), use);
    }
    if (over_ranks.queued() || ranks_in(comm) == 1) {
      // On a host the kernel runs now, and may wait for its peers.
      const auto waiting = DeviceTraits::gpu ? std::nullopt : std::make_optional<Waiting>();
      return launch(partials_.data(), nullptr, use, over_ranks.peers);
    }
    keep();
    std::ranges::copy(collect(comm), totals_.data());
    launch(nullptr, totals_.data(), use);
  }

  // Queues the totals of the last sums, behind any that were kept before.
  void keep();
  // Waits for all that were kept, and adds up those of all ranks. Collective.
  std::vector<double> collect(MPI_Comm comm);

 private:
  static constexpr int team_size = DeviceTraits::gpu ? DeviceTraits::team_limit : 1;
  static constexpr int max_teams = 9 * max_slices + 16;

  void take_kept();

  template <class Use>
  void launch(const double* partials, double* totals, const Use& use, const PeerSum& peers = {}) const {
    Teams policy(1, DeviceTraits::gpu ? 128 : 1);
    policy.set_scratch_size(DeviceTraits::scratch_level, Kokkos::PerTeam(max_sum_entries * sizeof(double) + 8));
    Kokkos::parallel_for("kdslash::sums::total", lightweight(policy),
                         TotalSums<Use>{partials, teams_, entries_, totals, use, peers});
  }

  View<double*> partials_{"kdslash::sums::partials", std::size_t{8} * max_slices* max_teams};
  Kokkos::View<double*, DeviceTraits::PinnedMemory> totals_{"kdslash::sums::totals", std::size_t{64} * max_slices};
  View<double*> reduced_{"kdslash::sums::reduced", max_sum_entries};
  int kept_ = 0;  // entries of totals_ that are queued
  std::vector<double> taken_;
  Event summed_;
  int teams_ = 0;
  int entries_ = 0;
};

}  // namespace kdslash
