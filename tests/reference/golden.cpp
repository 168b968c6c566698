#include "reference/golden.hpp"

#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "kdslash/error.hpp"
#include "kdslash/io.hpp"

namespace kdslash::test {
namespace {

using nlohmann::json;

std::filesystem::path golden_path(const json& file) { return data_folder("golden") / file.get<std::string>(); }

json golden_index() { return json::parse(std::ifstream(golden_path("cases.json"))); }

Action action_of(const std::string& kind, const json& parameters) {
  const auto number = [&](const char* key) { return parameters.at(key).get<double>(); };
  const auto list = [&](const char* key) {
    const auto reals = parameters.at(key).get<std::vector<double>>();
    return std::vector<std::complex<double>>(reals.begin(), reals.end());
  };
  const auto integer = [&](const char* key) { return parameters.at(key).get<int>(); };
  if (kind == Wilson::name) return Wilson{number("kappa")};
  if (kind == Clover::name) return Clover{number("kappa"), number("csw")};
  if (kind == TwistedMass::name) return TwistedMass{number("kappa"), number("mu")};
  if (kind == TwistedClover::name) return TwistedClover{number("kappa"), number("csw"), number("mu")};
  if (kind == NdegTwistedMass::name) return NdegTwistedMass{number("kappa"), number("mu"), number("epsilon")};
  if (kind == NdegTwistedClover::name) {
    return NdegTwistedClover{number("kappa"), number("csw"), number("mu"), number("epsilon")};
  }
  if (kind == DomainWall::name) return DomainWall{number("mass"), number("m5"), integer("ls")};
  if (kind == Mobius::name) return Mobius{number("mass"), number("m5"), integer("ls"), list("b5"), list("c5")};
  if (kind == Staggered::name) return Staggered{number("mass")};
  if (kind == ImprovedStaggered::name) return ImprovedStaggered{number("mass")};
  if (kind == Covdev::name) return Covdev{integer("direction")};
  throw Error("unknown golden operator " + kind);
}

Form form_of(const std::string& text) {
  for (const Form form :
       {Form::Hop, Form::Full, Form::Schur, Form::SchurSym, Form::Dslash4pre, Form::Dslash5, Form::M5inv}) {
    if (name(form) == text) return form;
  }
  throw Error("unknown golden form " + text);
}

Application case_of(const json& entry) {
  const json& parameters = entry.at("parameters");
  const bool periodic = parameters.at("time_boundary") == "periodic";
  return {.action = action_of(entry.at("operator"), parameters),
          .form = form_of(entry.at("form")),
          .dagger = entry.at("dagger").get<bool>() ? Dagger::Yes : Dagger::No,
          .time_boundary = periodic ? TimeBoundary::Periodic : TimeBoundary::Antiperiodic};
}

// The library reads complex arrays only. The values of a .npy file are its last bytes.
std::vector<double> read_reals(const std::filesystem::path& path, std::int64_t count) {
  std::vector<double> values(count);
  const auto bytes = static_cast<std::streamsize>(count * sizeof(double));
  std::ifstream file(path, std::ios::binary);
  file.exceptions(std::ios::failbit);
  file.seekg(-bytes, std::ios::end).read(reinterpret_cast<char*>(values.data()), bytes);
  return values;
}

}  // namespace

std::vector<GoldenCase> golden_cases(const Lattice& lattice) {
  std::map<std::filesystem::path, GaugeField> gauges;
  const auto links = [&](const json& file) {
    const auto path = golden_path(file);
    if (!gauges.contains(path)) gauges.emplace(path, read_gauge(lattice, path));
    return gauges.at(path);
  };
  std::map<std::filesystem::path, FermionField> fermions;
  const auto fermion = [&](const json& file, FieldShape shape) {
    const auto [entry, is_new] = fermions.try_emplace(golden_path(file), lattice, shape, Precision::Double);
    if (is_new) read_fermion(entry->second, entry->first);
    return entry->second;
  };

  const json index = golden_index();
  std::vector<GoldenCase> cases;
  for (const char* list : {"cases", "pieces"}) {
    EXPECT_FALSE(index.at(list).empty());
    for (const json& entry : index.at(list)) {
      const json& inputs = entry.at("inputs");
      Application application = case_of(entry);
      if (auto* improved = std::get_if<ImprovedStaggered>(&application.action)) {
        improved->fat_links = links(inputs.at("fat"));
        improved->long_links = links(inputs.at("long"));
      }
      const FieldShape shape = field_shape(application.action);
      cases.push_back({.name = entry.at("name"),
                       .application = application,
                       .gauge = inputs.contains("gauge") ? links(inputs.at("gauge")) : GaugeField(lattice),
                       .input = fermion(inputs.at("psi"), shape),
                       .expected = fermion(entry.at("expected"), shape)});
    }
  }
  return cases;
}

GoldenDerived golden_derived(const Lattice& lattice) {
  const json index = golden_index();
  std::map<std::string, json> entries;
  for (const json& entry : index.at("derived")) entries[entry.at("name")] = entry;
  const auto result = [&](const char* entry) { return golden_path(entries.at(entry).at("expected")); };
  const json& clover = entries.at("clover-term");
  return {.gauge = read_gauge(lattice, golden_path(clover.at("inputs").at("gauge"))),
          .clover = std::get<Clover>(action_of("clover", clover.at("parameters"))),
          .packed_clover = read_reals(result("clover-term"), 72 * lattice.global_volume()),
          .fat_links = read_gauge(lattice, result("asqtad-fat")),
          .long_links = read_gauge(lattice, result("asqtad-long"))};
}

}  // namespace kdslash::test
