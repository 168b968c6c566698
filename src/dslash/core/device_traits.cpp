#include "core/device_traits.hpp"

#include <algorithm>
#include <iomanip>

#include "core/host.hpp"
#include "core/system.hpp"
#include "core/vendor.hpp"

namespace kdslash {
namespace {

struct Device {
  std::string name;
  std::string id = {};
  int team_size = DeviceTraits::team_limit;
  std::size_t scratch_bytes = 1 << 20;
  double cache_bytes = 0;  // the outer cache of a GPU
};

// As in "01234567-89ab-cdef-0123-456789abcdef".
[[maybe_unused]] std::string uuid_text(const void* bytes) {
  std::string text;
  for (int i = 0; i < 16; ++i) {
    text += concat(i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", std::hex, std::setfill('0'), std::setw(2),
                   int{static_cast<const unsigned char*>(bytes)[i]});
  }
  return text;
}

#if defined(KOKKOS_ENABLE_CUDA)

// The driver's UUID, unlike the runtime's, tells the slices of MIG apart.
Device query() {
  const cudaDeviceProp card = Space().cuda_device_prop();
  CUdevice device = 0;
  CUuuid uuid = {};
  check_call(cuDeviceGet(&device, Space().cuda_device()), "cuDeviceGet");
  check_call(cuDeviceGetUuid_v2(&uuid, device), "cuDeviceGetUuid");
  return {card.name, uuid_text(&uuid), card.maxThreadsPerBlock, card.sharedMemPerBlock - 9152,
          static_cast<double>(card.l2CacheSize)};
}

#elif defined(KOKKOS_ENABLE_HIP)

// Cards of several architectures share a name, and those without a serial number share a UUID.
Device query() {
  hipDeviceProp_t card = {};
  hipUUID uuid = {};
  KDSLASH_CALL(GetDeviceProperties, &card, Space().hip_device());
  KDSLASH_CALL(DeviceGetUuid, &uuid, Space().hip_device());
  const std::string_view target = card.gcnArchName;
  return {concat(card.name, " (", target.substr(0, target.find(':')), ", ", card.multiProcessorCount, " CUs)"),
          concat(uuid_text(&uuid), '@', std::hex, card.pciDomainID, ':', card.pciBusID, ':', card.pciDeviceID),
          card.maxThreadsPerBlock, card.sharedMemPerBlock - 4096, static_cast<double>(card.l2CacheSize)};
}

#elif defined(KOKKOS_ENABLE_SYCL)

sycl::device sycl_device() { return Space().sycl_queue().get_device(); }

Device query() {
  namespace info = sycl::info::device;
  const sycl::device device = sycl_device();
  std::string name = device.get_info<info::name>();
  name.erase(name.find_last_not_of(' ') + 1);
  const std::string id = device.has(sycl::aspect::ext_intel_device_info_uuid)
                             ? uuid_text(device.get_info<sycl::ext::intel::info::device::uuid>().data())
                             : std::to_string(Kokkos::device_id());
  return {name, id, static_cast<int>(device.get_info<info::max_work_group_size>()),
          device.get_info<info::local_mem_size>() - 4096,
          static_cast<double>(device.get_info<info::global_mem_cache_size>())};
}

#else

Device query() { return {processor_name().empty() ? "CPU" : processor_name()}; }

#endif

const Device& device() {
  static const Device queried = query();
  return queried;
}

}  // namespace

std::string DeviceTraits::name() { return device().name; }
std::string DeviceTraits::id() { return device().id; }
int DeviceTraits::max_team_size() { return std::min(device().team_size, int{team_limit}); }
int DeviceTraits::max_scratch_bytes() { return static_cast<int>(device().scratch_bytes); }

// Links and output pass through the cache too.
double DeviceTraits::slab_bytes() { return device().cache_bytes > 0 ? 0.0954 * device().cache_bytes : 1e6; }

int device_number() {
#if defined(KDSLASH_VENDOR)
  return Space().KDSLASH_VENDOR(_device)();  // Kokkos::device_id() counts within KOKKOS_VISIBLE_DEVICES
#elif defined(KDSLASH_GPU)
  return Kokkos::device_id();
#else
  return -1;
#endif
}

int device_count() {
#ifdef KDSLASH_GPU
  return Kokkos::num_devices();
#else
  return 0;
#endif
}

double DeviceTraits::free_memory() {
#if defined(KDSLASH_VENDOR)
  std::size_t available = 0;
  std::size_t total = 0;
  KDSLASH_CALL(MemGetInfo, &available, &total);
  return static_cast<double>(available);
#elif defined(KOKKOS_ENABLE_SYCL)
  const sycl::device device = sycl_device();
  if (device.is_cpu()) return std::min(free_host_memory(), free_process_memory());
  // Level Zero tells what is free only with ZES_ENABLE_SYSMAN=1.
  return static_cast<double>(device.has(sycl::aspect::ext_intel_free_memory)
                                 ? device.get_info<sycl::ext::intel::info::device::free_memory>()
                                 : device.get_info<sycl::info::device::global_mem_size>());
#else
  return free_host_memory();
#endif
}

}  // namespace kdslash
