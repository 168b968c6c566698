// A Kokkos Tool that prints each region and kernel.
#include <cstdint>
#include <iostream>

extern "C" void kokkosp_push_profile_region(const char* label) { std::cerr << "region " << label << '\n'; }
extern "C" void kokkosp_pop_profile_region() { std::cerr << "end\n"; }
extern "C" void kokkosp_begin_parallel_for(const char* label, std::uint32_t /*device*/, std::uint64_t* /*number*/) {
  std::cerr << "kernel " << label << '\n';
}
