// Files that other lattice codes wrote, against the values in their manifest.
#include <gmock/gmock.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "kdslash/operator.hpp"
#include "samples.hpp"
#include "test_data.hpp"

namespace kdslash::test {
namespace {

using testing::HasSubstr;

class PublicFiles : public FileTest {
 protected:
  void SetUp() override {
    FileTest::SetUp();
    skip_without_data("gauge");
    skip_without_data("faults");
  }
};

TEST_F(PublicFiles, TheFirstMilcFormatIsRead) {
  const GaugeFile file =
      read(every_grid({4, 4, 4, 4}).empty() ? Lattice(MPI_COMM_SELF, {4, 4, 4, 4}) : every_grid({4, 4, 4, 4}).front(),
           data_folder("faults") / "milc_old_4x4x4x4.milc");
  EXPECT_EQ(file.format, GaugeFormat::Milc);
  EXPECT_FALSE(file.has_checksum);
  EXPECT_NEAR(file.observables.plaquette, 0.99100927, 1e-8);
  EXPECT_NEAR(file.observables.link_trace, 0.99162775, 1e-8);
}

TEST_F(PublicFiles, GiveTheValuesOfTheManifestOnEveryGrid) {
  int reads = 0;
  for (const auto& entry : nlohmann::json::parse(std::ifstream(data_folder("gauge") / "manifest.json"))) {
    const std::string file_name = entry["file"];
    const auto path = data_folder("gauge") / file_name;
    const auto extents = entry["dims"].get<Extents>();
    const bool bare = file_name == "ildg_f64_bare_4x4x4x4.lime";
    EXPECT_EQ(gauge_file_extents(MPI_COMM_WORLD, path), bare ? std::nullopt : std::optional(extents)) << file_name;
    for (const Lattice& lattice : every_grid(extents)) {
      SCOPED_TRACE(file_name + " on " + to_string(lattice.grid()));
      const GaugeFile file = read(lattice, path);
      ++reads;
      EXPECT_EQ(name(file.format), entry["format"].get<std::string>());
      EXPECT_EQ(file.has_checksum, !entry["stored_checksums"].empty());
      EXPECT_NEAR(file.observables.plaquette, entry["plaquette"].get<double>(), 1e-13);
      EXPECT_NEAR(file.observables.link_trace, entry["link_trace"].get<double>(), 1e-13);
      int plane = 0;
      for (const char* axes : {"xy", "xz", "xt", "yz", "yt", "zt"}) {
        EXPECT_NEAR(file.observables.plane_plaquettes[plane++], entry["plane_plaquettes"][axes].get<double>(), 1e-13);
      }
      const auto links = file.gauge.gather(std::vector{Coordinates{0, 1, 2, 3}});
      for (int mu = 0; mu < 4; ++mu) {
        const auto [real, imaginary] = entry["probe"][mu].get<std::array<double, 2>>();
        EXPECT_EQ(links[9 * mu + 1], std::complex(real, imaginary));
      }
      EXPECT_EQ(file.observables.antiperiodic_sign, file_name == "scidac_f64_8x8x8x4.lime");
      EXPECT_EQ(warnings.find("no checksum") == std::string::npos, file.has_checksum);
    }
  }
  EXPECT_GT(reads, 0);
}

TEST_F(PublicFiles, OpenBoundariesWorkOnlyWithoutCompression) {
  const auto path = data_folder("gauge") / "openqcd_open_8x8x8x8.cnfg";
  const auto lattices = every_grid(gauge_file_extents(MPI_COMM_WORLD, path).value());
  if (lattices.empty()) GTEST_SKIP() << "no grid of these ranks divides the lattice";
  const GaugeField gauge = read(lattices.back(), path).gauge;
  const auto attempt = [&](Reconstruct reconstruct) {
    return refusal([&] { make_operator(gauge, Wilson{}, {.reconstruct = reconstruct}); });
  };
  EXPECT_EQ(attempt(Reconstruct::Eighteen), "accepted");
  EXPECT_THAT(attempt(Reconstruct::Twelve), HasSubstr("not unitary"));
  EXPECT_THAT(attempt(Reconstruct::Eight), HasSubstr("not unitary"));
}

}  // namespace
}  // namespace kdslash::test
