#include "bench/cases.hpp"

#include <algorithm>

#include "cli/choices.hpp"
#include "cli/links.hpp"
#include "cli/values.hpp"
#include "operators/cost.hpp"

namespace kdslash::app {
namespace {

struct Storage {
  Precision precision;
  Reconstruct reconstruct;
};

struct SuiteRow {
  Action action;
  Form form;
  std::vector<Storage> storages;
  Extents extents = {32, 32, 32, 32};  // global, or in the weak suite of a rank
  int rhs = 1;
  bool solve = false;
};

std::vector<SuiteRow> standard_suite() {
  using enum Precision;
  using enum Reconstruct;
  constexpr Storage d18 = {Double, Eighteen}, d12 = {Double, Twelve}, d8 = {Double, Eight};
  constexpr Storage s18 = {Single, Eighteen}, s12 = {Single, Twelve}, s8 = {Single, Eight};
  constexpr Storage h18 = {Half, Eighteen}, h12 = {Half, Twelve}, h8 = {Half, Eight};
  return {
      {Wilson(), Form::Hop, {d18, d12, d8, s18, s12, s8, h18, h12, h8}},
      {.action = Wilson(), .form = Form::Hop, .storages = {s12}, .extents = {8, 8, 8, 8}},
      {.action = Wilson(), .form = Form::Hop, .storages = {s12}, .extents = {16, 16, 16, 16}},
      {.action = Wilson(), .form = Form::Hop, .storages = {s12}, .extents = {24, 24, 24, 24}},
      {.action = Wilson(), .form = Form::Hop, .storages = {s12}, .extents = {48, 48, 48, 48}},
      {.action = Wilson(), .form = Form::Hop, .storages = {d12, s12, h12}, .rhs = 12},
      {Wilson(), Form::SchurSym, {d12, s12, h12}},
      {Clover(), Form::SchurSym, {d18, d12, s12, h12, h8}},
      {TwistedMass(), Form::SchurSym, {d12, s12, h12}},
      {TwistedClover(), Form::SchurSym, {d12, s12, h12}},
      {NdegTwistedMass(), Form::SchurSym, {d12, s12, h12}},
      {DomainWall{.ls = 12}, Form::Hop, {d12, s18, s12, h12}},
      {Mobius{.ls = 12}, Form::SchurSym, {d12, s12, h12, h8}},
      {Staggered(), Form::Hop, {d12, s18, s12, h12}},
      {ImprovedStaggered(), Form::Hop, {d18, d12, s18, s12, h18, h12}},
  };
}

std::vector<SuiteRow> weak_suite() {
  const std::vector<Storage> storage = {{Precision::Single, Reconstruct::Twelve}};
  std::vector<SuiteRow> rows;
  for (const auto& [action, extents] : {std::pair<Action, Extents>{Clover{.kappa = 0.12}, {32, 32, 32, 32}},
                                        {Mobius{.mass = 0.2, .ls = 12}, {16, 16, 16, 32}},
                                        {ImprovedStaggered{.mass = 0.05}, {32, 32, 32, 32}}}) {
    rows.push_back({action, Form::Hop, storage, extents});
    rows.push_back({action, Form::Schur, storage, extents});
    rows.push_back({.action = action, .form = Form::Schur, .storages = storage, .extents = extents, .solve = true});
  }
  return rows;
}

// Light quarks at β = 6.0.
std::vector<Case> solver_suite() {
  const Clover clover = {.kappa = 0.1342, .csw = 1.769};
  const Hisq hisq = {.mass = 0.005};
  const auto row = [](const char* label, const Action& action, Method method, int rhs = 1,
                      const std::vector<double>& shifts = {}) {
    return Case{action, Form::Schur, {.rhs = rhs}, {}, Transport::Auto, Timed::Solve, label, method, shifts};
  };
  return {row("clover cg", clover, Method::Cg),
          row("clover bicgstab", clover, Method::BiCgStab),
          row("clover bicgstab light", Clover{.kappa = 0.1346, .csw = 1.769}, Method::BiCgStab),
          row("clover bicgstab twelve", clover, Method::BiCgStab, 12),
          row("hisq cg", hisq, Method::Cg),
          row("hisq shifts", hisq, Method::Cg, 1, {0, 0.0003, 0.0015, 0.0063, 0.0255, 0.1023, 0.3599, 1.4399, 3.9999}),
          row("mobius cg", Mobius{.mass = 0.03}, Method::Cg)};
}

std::vector<SuiteRow> rows_of(const std::string& suite) {
  return suite == "weak" ? weak_suite() : suite == "standard" ? standard_suite() : std::vector<SuiteRow>();
}

Geometry suite_geometry(Settings settings, const SuiteRow& row) {
  (settings.suite == "weak" ? settings.local_lattice : settings.lattice) = row.extents;
  if (settings.suite == "weak" && !settings.lattice_options.grid)
    settings.lattice_options.grid = balanced_grid(settings.ranks.value_or(ranks_in()));
  return choose_geometry(settings, {row.action}, {});
}

void refuse_changes_to_suite(const Settings& settings) {
  std::set<std::string> allowed = {"--suite",         "--operator",   "--grid",     "--transport",  "--overlap",
                                   "--seed",          "--tune",       "--json",     "--tune-cache", "--baseline",
                                   "--batches",       "--batch-time", "--ranks",    "--dry-run",    "--fail-below",
                                   "--allow-missing", "--per-rank",   "--duration", "--timeout"};
  if (settings.suite == "solvers") {
    allowed.insert({"--gauge", "--beta", "--updates", "--tile", "--stored-phases", "--lattice", "--local-lattice"});
  } else {
    allowed.insert({"--form", "--precision", "--reconstruct"});
  }
  if (settings.transports.size() > 1) throw Error("--suite scores one --transport at a time");
  for (const auto& [option, text] : settings.given) {
    if (!allowed.contains(option))
      throw Error(concat(option, " would change the cases of --suite ", settings.suite, "; leave one out"));
  }
}

std::vector<Case> suite_cases(const Settings& settings) {
  refuse_changes_to_suite(settings);
  check_unused_options(settings, settings.actions);
  const auto bars = [&](const char* option, const auto& list, const auto& value) {
    return settings.has(option) &&
           std::ranges::none_of(list, [&](const auto& one) { return name(one) == name(value); });
  };
  std::vector<Case> cases;
  for (const Case& item : settings.suite == "solvers" ? solver_suite() : std::vector<Case>()) {
    if (!bars("--operator", settings.actions, item.action))
      cases.emplace_back(item).geometry = choose_geometry(settings, {Hisq()}, benchmark_extents());
  }
  for (const SuiteRow& row : rows_of(settings.suite)) {
    if (row.solve && settings.has("--form")) continue;
    if (bars("--operator", settings.actions, row.action) || bars("--form", settings.forms, row.form)) continue;
    for (const Storage& storage : row.storages) {
      if (bars("--precision", settings.precisions, storage.precision)) continue;
      if (settings.has("--reconstruct") && std::ranges::count(settings.reconstructs, storage.reconstruct) == 0)
        continue;
      cases.push_back({.action = row.action,
                       .form = row.form,
                       .options = {.precision = storage.precision, .reconstruct = storage.reconstruct, .rhs = row.rhs},
                       .geometry = suite_geometry(settings, row),
                       .timed = row.solve ? Timed::Iteration : Timed::Operator});
    }
  }
  if (cases.empty())
    throw Error(concat("no case of --suite ", settings.suite, " passes these filters; bench --suite ", settings.suite,
                       " --dry-run lists the cases"));
  return cases;
}

Case coarse_case(const Settings& settings, const Action& action, const Geometry& geometry) {
  for (const char* option : {"--form", "--precision", "--reconstruct", "--dagger", "--halo-precision"}) {
    if (settings.has(option)) throw Error(concat("--coarse and ", option, " do not go together; leave one out"));
  }
  return {.action = action,
          .form = Form::Full,
          .options = operator_options(settings, action, Precision::Single, Reconstruct::Eighteen),
          .geometry = geometry,
          .timed = Timed::Coarse};
}

std::vector<Case> listed_cases(const Settings& settings, const std::vector<Action>& actions) {
  const Geometry geometry = choose_geometry(settings, actions, benchmark_extents());
  if (settings.coarse)
    return mapped(actions, [&](const Action& action) { return coarse_case(settings, action, geometry); });
  std::vector<Case> cases;
  for (const Action& action : actions) {
    for (const Form form : settings.forms) {
      if (!has_form(action, form)) continue;
      for (const Precision precision : settings.precisions) {
        for (const Reconstruct reconstruct : settings.reconstructs)
          cases.push_back({action, form, operator_options(settings, action, precision, reconstruct), geometry});
      }
    }
  }
  return cases;
}

std::vector<Case> sized_cases(Settings settings) {
  const std::vector<Action> actions = usable_actions(settings);
  if (settings.sizes.empty()) return listed_cases(settings, actions);
  if (settings.lattice || settings.local_lattice)
    throw Error("--sizes sets the lattice; leave --lattice and --local-lattice out");
  if (!link_files(settings, actions).empty())
    throw Error("--sizes sets the lattice, so links cannot come from a file; use --gauge weak");
  std::vector<Case> cases;
  for (const int size : settings.sizes) {
    settings.local_lattice = {size, size, size, size};
    std::ranges::copy(listed_cases(settings, actions), std::back_inserter(cases));
  }
  return cases;
}

}  // namespace

// A dry run for other ranks cannot tell.
bool transport_works(const Settings& settings, const Geometry& geometry, Transport transport) {
  if (settings.ranks || (settings.dry_run && !settings.all_transports)) return true;
  try {
    if (settings.all_transports && transport == Transport::Device && mpi_awareness() == Awareness::Unknown)
      throw Error("transport device cannot work unless MPI is GPU-aware, which this one does not say; name it to try");
    check_transport(make_lattice(settings, geometry, transport));
    return true;
  } catch (const Error& error) {
    if (!settings.all_transports) throw;
    const std::string cause = error.what();
    warn(MPI_COMM_WORLD, cause.substr(0, cause.rfind(';')) + "; it is left out");
    return false;
  }
}

std::vector<Case> choose_cases(const Settings& settings) {
  const std::vector<Case> plain = settings.suite.empty() ? sized_cases(settings) : suite_cases(settings);
  std::vector<Case> cases;
  for (const Transport transport : settings.transports) {
    if (!transport_works(settings, plain.front().geometry, transport)) continue;
    for (const Case& item : plain) cases.emplace_back(item).transport = transport;
  }
  return cases;
}

std::size_t suite_size(const std::string& suite) {
  std::size_t size = suite == "solvers" ? solver_suite().size() : 0;
  for (const SuiteRow& row : rows_of(suite)) size += row.storages.size();
  return size;
}

Sites input_sites(const Case& item) { return item.form == Form::Hop ? Sites::Odd : output_sites(item); }

Sites output_sites(const Case& item) {
  return item.form == Form::Hop ? Sites::Even : is_schur(item.form) ? item.options.parity : Sites::All;
}

double memory_bytes(const Settings& settings, const Case& item) {
  OperatorOptions options = item.options;
  if (item.solves()) options.precision = Precision::Double;
  return links_and_fields_memory(settings, item.geometry, item.action, options,
                                 item.solves() ? Sites::All : output_sites(item)) +
         (item.timed == Timed::Operator ? operator_memory(item.geometry, item.action, item.form, options)
                                        : plan_solver_case(item).memory);
}

}  // namespace kdslash::app
