// kdslash verify: compares operators with the CPU reference.
#include <algorithm>

#include "bench/timing.hpp"
#include "cli/links.hpp"
#include "cli/progress.hpp"
#include "judge/verdict.hpp"

namespace kdslash::app {
namespace {

// Four different extents, so that axes which are mixed up show.
constexpr Extents default_local = {4, 6, 8, 10};
// Above this many spinors, the reference would take too long and too much memory on every site.
constexpr double max_whole_spinors = 1 << 19;

// One form and dagger: a line of the table, with a cell for each way of storing the fields.
struct Row {
  Form form;
  Dagger dagger;
  Expected expected;
  std::vector<std::string> cells;
  bool passed = true;
};

// The columns of the table. Links from a file may not take compression, so there it must be asked for.
std::vector<OperatorOptions> checked_storages(const Settings& settings, const Action& action) {
  std::vector<OperatorOptions> all = storages(settings, action);
  if (!settings.has("--reconstruct") && (settings.gauge_is_file() || settings.has("--long")))
    std::erase_if(all, [](const OperatorOptions& options) { return options.reconstruct != Reconstruct::Eighteen; });
  return all;
}

Coverage coverage(const Settings& settings, const Geometry& geometry, const Action& action) {
  const int slices = field_shape(action, operator_options(settings, action).rhs).slices;
  return static_cast<double>(volume(geometry.global)) * slices <= max_whole_spinors ? Coverage::Whole
                                                                                    : Coverage::Sample;
}

std::vector<std::string> label_cells(const Action& action, Form form, Dagger dagger) {
  return {std::string(name(action)), concat(name(form), dagger == Dagger::Yes ? " dagger" : "")};
}

std::vector<Row> make_rows(const Settings& settings, const GaugeField& gauge, const Action& action, Coverage covered) {
  std::vector<Row> rows;
  for (const Form form : settings.forms) {
    if (!has_form(action, form)) continue;
    for (const Dagger dagger : {Dagger::No, Dagger::Yes}) {
      if (settings.dagger && dagger == Dagger::No) continue;
      const Application application = application_of(action, form, dagger, operator_options(settings, action));
      rows.push_back({form, dagger, Expected(gauge, application, source_seed(settings), covered),
                      label_cells(action, form, dagger)});
    }
  }
  return rows;
}

// Fills in the rows of one action, and adds an entry to `results` for each cell.
std::vector<Row> check_action(const Settings& settings, const Geometry& geometry, const GaugeField& gauge,
                              const Action& action, const std::optional<Tuner>& tuner, Json& results) {
  ProgressLine progress(concat("checking ", name(action)));
  const Coverage covered = coverage(settings, geometry, action);
  std::vector<Row> rows = make_rows(settings, gauge, action, covered);
  for (OperatorOptions options : checked_storages(settings, action)) {
    progress.show(concat(name(options.precision), ", ", static_cast<int>(options.reconstruct), " reals"));
    options.tuner = tuner;
    const Operator dirac = make_operator(gauge, action, options);
    FermionField in = dirac.make_field();
    FermionField out = dirac.make_field();
    fill_random(in, source_seed(settings));
    for (Row& row : rows) {
      // A site that the operator fails to write must not pass by holding an earlier answer.
      fill_random(out, ~source_seed(settings));
      dirac.apply(out, in, row.form, row.dagger);
      const Verdict verdict = row.expected.judge(out, dirac.tolerance());
      row.passed = row.passed && verdict.passed();
      row.cells.push_back((verdict.passed() ? "" : "*") + scientific(verdict.error));
      Json entry = describe_case(settings, action, options, geometry);
      entry["form"] = name(row.form);
      entry["dagger"] = row.dagger == Dagger::Yes;
      entry["coverage"] = covered == Coverage::Whole ? "whole" : "sample";
      entry.update(describe_check(verdict));
      results.push_back(entry);
    }
  }
  return rows;
}

void check_memory(const Settings& settings, const Geometry& geometry, const std::vector<Action>& actions) {
  double bytes = 0;
  double host_bytes = 0;
  for (const Action& action : actions) {
    const Application hop = application_of(action, Form::Hop, Dagger::No, operator_options(settings, action));
    if (coverage(settings, geometry, action) == Coverage::Whole)
      host_bytes = std::max(host_bytes, Expected::whole_memory(geometry, hop, 2 * std::ssize(settings.forms)));
    for (const OperatorOptions& options : checked_storages(settings, action)) {
      for (const Form form : settings.forms) {
        bytes = std::max(bytes, links_and_fields_memory(settings, geometry, action, options) +
                                    operator_memory(geometry, action, form, options));
      }
    }
  }
  require_memory(MPI_COMM_WORLD, bytes, "verify on the lattice " + to_string(geometry.global), host_bytes);
}

Table make_table(const Settings& settings, const std::vector<Action>& actions) {
  std::vector<Table::Column> columns = {{"operator", -1}, {"form", -1}};
  for (const OperatorOptions& options : checked_storages(settings, actions.front()))
    columns.push_back({concat(name(options.precision), '/', links_text(options)), 8});
  columns.push_back({"check", -1});
  Table table(columns);
  for (const Action& action : actions) {
    for (const Form form : settings.forms) table.fit(label_cells(action, form, Dagger::Yes));
  }
  return table;
}

}  // namespace

void check_operators(const Settings& settings, Report& report) {
  const std::vector<Action> actions = usable_actions(settings);
  const Geometry geometry = choose_geometry(settings, actions, default_local);
  if (settings.dry_run) return;
  check_memory(settings, geometry, actions);
  const Links links(settings, make_lattice(settings, geometry), actions);
  links.record_in(report);
  const std::optional<Tuner> tuner = make_tuner(settings);

  const Table table = make_table(settings, actions);
  Json results = Json::array();
  for (const Action& action : actions) {
    std::vector<Row> rows = check_action(settings, geometry, links.gauge(), links.attach(action), tuner, results);
    report.json().update({{"complete", false}, {"results", results}});
    report.save();
    if (&action == &actions.front()) {
      report.print(concat("Lattice ", to_text(geometry), "; gauge field: ", links_label(settings, actions)));
      report.print("Errors against the CPU reference, by precision and reals a link; * is beyond the tolerance\n");
      report.print(table.header());
    }
    const bool sampled = coverage(settings, geometry, action) == Coverage::Sample;
    for (Row& row : rows) {
      row.cells.push_back(concat(row.passed ? "PASS" : "FAIL", sampled ? " (sampled sites)" : ""));
      report.print(table.row(row.cells));
    }
  }
  const auto passed = std::ranges::count_if(results, [](const Json& entry) { return entry.at("verified") == true; });
  const bool all = passed == std::ssize(results);
  report.json().update({{"complete", true}, {"verified", all}});
  report.print(concat('\n', all ? "PASS: " : "FAIL: ", passed, " of ", results.size(), " cases agree"));
}

int verify(const Settings& settings, Report& report) {
  check_operators(settings, report);
  return settings.dry_run ? 0 : report_verdict(report.json(), settings, report);
}

}  // namespace kdslash::app
