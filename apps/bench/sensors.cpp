#include "bench/sensors.hpp"

#include "core/collective.hpp"

#ifdef KDSLASH_NVML
#include <dlfcn.h>
#include <nvml.h>
#endif

namespace kdslash::app {

#ifdef KDSLASH_NVML

namespace {

// The library is the driver's, and a container may lack it. The program must start there too.
template <class Function, class... Arguments>
bool succeeds(const char* name, Arguments... arguments) {
  static void* const library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
  auto* const function = reinterpret_cast<Function*>(library == nullptr ? nullptr : dlsym(library, name));
  return function != nullptr && function(arguments...) == NVML_SUCCESS;
}

#define KDSLASH_NVML_CALL(name, ...) succeeds<decltype(name)>(#name __VA_OPT__(, ) __VA_ARGS__)

bool started() {
  static const bool once = KDSLASH_NVML_CALL(nvmlInit_v2);
  return once;
}

}  // namespace

std::string Sensors::driver() {
  std::array<char, NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE> text = {};
  return started() && KDSLASH_NVML_CALL(nvmlSystemGetDriverVersion, text.data(), text.size()) ? text.data() : "";
}

double Sensors::joules() const {
  unsigned long long millijoules = 0;
  auto* const device = static_cast<nvmlDevice_t>(device_);
  const bool counts = device != nullptr && KDSLASH_NVML_CALL(nvmlDeviceGetTotalEnergyConsumption, device, &millijoules);
  return counts ? static_cast<double>(millijoules) / 1e3 : NAN;
}

Sensors::Sensors(const std::vector<RankInfo>& ranks) {
  const std::string uuid = "GPU-" + ranks.at(rank_in()).device_id;
  nvmlDevice_t device = nullptr;
  if (started() && KDSLASH_NVML_CALL(nvmlDeviceGetHandleByUUID, uuid.c_str(), &device)) device_ = device;
  // Ranks that share a GPU would each count all of its energy.
  if (!ranks_share_a_gpu(ranks)) start_joules_ = joules();
}

void Sensors::sample() {
  if (device_ == nullptr) return;
  auto* const device = static_cast<nvmlDevice_t>(device_);
  if (worst_.is_null()) worst_ = Json::object();
  unsigned value = 0;
  if (KDSLASH_NVML_CALL(nvmlDeviceGetClockInfo, device, NVML_CLOCK_SM, &value))
    worst_["clock_mhz"] = std::min(value, worst_.value("clock_mhz", value));
  // nvmlDeviceGetPowerUsage gives the mean of the last second, which is far longer than a batch.
  nvmlFieldValue_t power = {};
  power.fieldId = NVML_FI_DEV_POWER_INSTANT;
  if (KDSLASH_NVML_CALL(nvmlDeviceGetFieldValues, device, 1, &power) && power.nvmlReturn == NVML_SUCCESS)
    worst_["power_w"] = std::max(power.value.uiVal / 1e3, worst_.value("power_w", 0.0));
  unsigned long long reasons = 0;
  if (!KDSLASH_NVML_CALL(nvmlDeviceGetCurrentClocksEventReasons, device, &reasons)) return;
  auto causes = worst_.value("throttling", std::set<std::string>());
  if ((reasons & nvmlClocksEventReasonSwPowerCap) != 0) causes.insert("power");
  if ((reasons & (nvmlClocksEventReasonSwThermalSlowdown | nvmlClocksThrottleReasonHwThermalSlowdown)) != 0)
    causes.insert("heat");
  // Not HwSlowdown, which also shows at every change of the clock.
  if ((reasons & nvmlClocksThrottleReasonHwPowerBrakeSlowdown) != 0) causes.insert("hardware");
  worst_["throttling"] = causes;
}

#else

std::string Sensors::driver() { return ""; }
double Sensors::joules() const { return NAN; }
Sensors::Sensors(const std::vector<RankInfo>& /*ranks*/) {}
void Sensors::sample() {}

#endif

std::optional<double> Sensors::energy(int runs, const std::function<void()>& run_again) const {
  if (std::isnan(all_reduce(MPI_COMM_WORLD, start_joules_, MPI_SUM))) return std::nullopt;
  for (; all_reduce(MPI_COMM_WORLD, MPI_Wtime() - start_, MPI_MIN) < 2; ++runs) {
    if (!run_again) return std::nullopt;
    run_again();
  }
  return all_reduce(MPI_COMM_WORLD, joules() - start_joules_, MPI_SUM) / runs;
}

std::vector<Json> Sensors::gather() const {
  return mapped(all_gather(MPI_COMM_WORLD, worst_.dump()), [](const std::string& text) { return Json::parse(text); });
}

}  // namespace kdslash::app
