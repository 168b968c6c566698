// The memory that a job has left, and the GPUs of its node, from files as Linux shows them.
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>

#include "core/host.hpp"

namespace kdslash {
namespace {

auto ask_with(const auto& question, std::map<std::string, std::string> files) {
  const auto root = std::filesystem::temp_directory_path() / ("kdslash-root-" + std::to_string(getpid()));
  files["proc/meminfo"] = "MemTotal: 9000 kB\nMemAvailable:    8000 kB\n";
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  }
  auto answer = question(root);
  std::filesystem::remove_all(root);
  return answer;
}

double free_with(const std::map<std::string, std::string>& files) { return ask_with(free_host_memory, files); }

TEST(HostMemory, IsTheLeastThatTheNodeAndAnyGroupAboveTheProcessLeave) {
  EXPECT_EQ(free_with({}), 8000 * 1024);
  EXPECT_EQ(free_with({{"proc/self/cgroup", "0::/job/step\n"},
                       {"sys/fs/cgroup/job/step/memory.max", "max\n"},
                       {"sys/fs/cgroup/job/memory.max", "5000\n"},
                       {"sys/fs/cgroup/job/memory.stat", "anon 1000\nfile 3000\n"}}),
            4000);
  EXPECT_EQ(free_with({{"proc/self/cgroup", "5:cpu,cpuacct:/\n4:memory:/slurm/job\n0::/\n"},
                       {"sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n"},
                       {"sys/fs/cgroup/memory/slurm/job/memory.limit_in_bytes", "7000\n"},
                       {"sys/fs/cgroup/memory/slurm/job/memory.stat", "rss 1\ntotal_rss 500\n"}}),
            6500);
}

TEST(HostGpus, AreThoseThatCanBeOpenedAndAreNoDisplayAdapters) {
  EXPECT_EQ(ask_with(gpu_vendor, {{"dev/nvidiactl", ""}}), "");
  EXPECT_EQ(ask_with(gpu_vendor, {{"dev/nvidia3", ""}}), "NVIDIA");
  const auto card = [](const char* vendor, const char* kind, const char* device) {
    return ask_with(gpu_vendor, {{"sys/class/drm/renderD128/device/vendor", vendor},
                                 {"sys/class/drm/renderD128/device/class", kind},
                                 {device, ""}});
  };
  EXPECT_EQ(card("0x1002\n", "0x038000\n", "dev/dri/renderD128"), "AMD");
  EXPECT_EQ(card("0x8086\n", "0x038000\n", "dev/dri/renderD128"), "Intel");
  EXPECT_EQ(card("0x8086\n", "0x030000\n", "dev/dri/renderD128"), "");
  EXPECT_EQ(card("0x1002\n", "0x038000\n", "dev/null"), "");
}

}  // namespace
}  // namespace kdslash
