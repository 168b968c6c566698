#include "c/calls.hpp"

#include <ranges>
#include <utility>

#include "kdslash/runtime.hpp"

namespace kdslash::c {
namespace {

std::string message;
// It is not destroyed at exit, when MPI may be gone.
Runtime* runtime = nullptr;

// By the numbers of their ranks in MPI_COMM_WORLD.
std::map<std::vector<int>, std::weak_ptr<MPI_Comm>>& ranks_in_use() {
  static std::map<std::vector<int>, std::weak_ptr<MPI_Comm>> all;
  std::erase_if(all, [](const auto& entry) { return entry.second.expired(); });
  return all;
}

}  // namespace

Ranks ranks_of(MPI_Comm comm) {
  if (runtime == nullptr) throw Error("call kds_init first");
  require_mpi(comm, "a lattice");
  std::weak_ptr<MPI_Comm>& known = ranks_in_use()[world_ranks_of(comm)];
  if (all_reduce(comm, known.expired() ? 1 : 0, MPI_MAX) == 0) return known.lock();
  const Ranks ranks = own_communicator();
  watched(MPI_Comm_dup, comm, ranks.get());
  known = ranks;
  return ranks;
}

kds_status fail(kds_status status, const std::string& text) {
  message = text;
  return status;
}

kds_status guarded(const std::function<void()>& call) noexcept try {
  call();
  return KDS_OK;
} catch (const std::exception& error) {
  return fail(KDS_ERROR, error.what());
}

void agree_on(const Handle* handle, const char* name, const std::function<void()>& check) {
  const auto checks = [&] {
    given(handle, name);
    if (check) check();
  };
  const Ranks ranks = handle != nullptr            ? handle->ranks
                      : ranks_in_use().size() == 1 ? ranks_in_use().begin()->second.lock()
                                                   : nullptr;
  if (ranks) require_mpi(*ranks, name);
  ranks ? agree(*ranks, "", checks) : checks();
}

Keywords keywords_of(kds_options options) {
  Texts texts;
  for (; options != nullptr && *options != nullptr; ++options) {
    const std::string option = *options;
    const std::size_t equals = option.find('=');
    if (equals == std::string::npos) throw Error(concat("the option ", in_quotes(option), " is not NAME=VALUE"));
    if (!texts.emplace(option.substr(0, equals), option.substr(equals + 1)).second)
      throw Error(concat("the option ", in_quotes(option.substr(0, equals)), " is given twice"));
  }
  return Keywords(texts, "kdslash solve --help");
}

Sites sites_of(const kds_array& array) {
  constexpr std::array held = {Sites::All, Sites::All, Sites::Even, Sites::Odd};
  return held.at(checked(array.sites, KDS_ODD, "kds_sites"));
}

UserArray described(const kds_array& array, const Lattice& lattice, int slices,
                    const std::vector<std::int64_t>& inner) {
  const bool single = checked(array.precision, KDS_SINGLE, "kds_precision") == KDS_SINGLE;
  UserArray user = {.data = &given(static_cast<char*>(array.data), "an array's data"),
                    .precision = single ? Precision::Single : Precision::Double,
                    .extents = inner,
                    .ordering = array.sites == KDS_NATURAL ? SiteOrdering::Natural : SiteOrdering::EvenOdd,
                    .on_host = array.on_device == 0,
                    .basis = checked(array.basis, KDS_CHIRAL, "kds_basis") == KDS_CHIRAL ? GammaBasis::Chiral
                                                                                         : GammaBasis::DeGrandRossi};
  std::int64_t numbers = 1;  // of a site
  for (const std::int64_t extent : std::views::reverse(inner))
    user.strides.insert(user.strides.begin(), std::exchange(numbers, numbers * extent));

  const std::size_t number_bytes = single ? 8 : 16, site_bytes = numbers * number_bytes;
  const std::size_t stride = array.site_stride == 0 ? site_bytes : array.site_stride;
  if (stride < site_bytes || stride % number_bytes != 0 || stride > array.bytes + site_bytes)
    throw Error(concat("an array's site_stride is ", stride, ", but must be a multiple of ", number_bytes,
                       " from a site's ", site_bytes, " bytes up to the array's ", array.bytes));
  const std::int64_t sites = lattice.local_volume() / (sites_of(array) == Sites::All ? 1 : 2);
  const std::size_t most = slices * sites * stride;
  if (array.bytes > most || array.bytes < most - stride + site_bytes)
    throw Error(concat("an array has ", array.bytes, " bytes, but ", slices > 1 ? concat(slices, " slices of ") : "",
                       sites, " sites with ", numbers, single ? " complex floats" : " complex doubles", " take ",
                       most));
  const auto add_axis = [&](std::int64_t extent, std::size_t step) {
    user.extents.insert(user.extents.begin(), extent);
    user.strides.insert(user.strides.begin(), static_cast<std::int64_t>(step / number_bytes));
  };
  add_axis(sites, stride);
  if (slices > 1) add_axis(slices, sites * stride);
  return user;
}

}  // namespace kdslash::c

const char* kds_message() { return kdslash::c::message.c_str(); }

kds_status kds_init() {
  return kdslash::c::guarded([] {
    int count = 0;
    if (kdslash::c::runtime == nullptr) kdslash::c::runtime = new kdslash::Runtime(count, nullptr);
  });
}

kds_status kds_finalize() {
  return kdslash::c::guarded([] {
    if (!kdslash::c::ranks_in_use().empty()) throw kdslash::Error("free every handle before kds_finalize");
    delete std::exchange(kdslash::c::runtime, nullptr);
  });
}
