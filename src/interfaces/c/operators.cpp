// Operators and solvers.
#include "c/calls.hpp"
#include "kdslash/runtime.hpp"
#include "kdslash/solver.hpp"

using namespace kdslash;
using namespace kdslash::c;

namespace kdslash::c {

// What an operator or a solver needs to take other parameters.
struct OnLinks : Handle {
  GaugeField gauge;
  Action action;
};

}  // namespace kdslash::c

struct kds_operator : OnLinks {
  Operator dirac;
  FermionField in = dirac.make_field(), out = dirac.make_field();
};

struct kds_solver : OnLinks {
  SolverOptions limits;
  Solver solver;
  FermionField b = solver.make_field();
  std::vector<FermionField> x = {};
};

namespace {

const kds_gauge* gauge_of(const kds_links* links) {
  if (links == nullptr) return nullptr;
  return links->gauge == nullptr && links->long_links != nullptr ? links->fat_links : links->gauge;
}

GivenFields fields_of(const kds_links* links) {
  GivenFields fields;
  if (links == nullptr) return fields;
  if (links->fat_links != nullptr) fields.emplace("fat", links->fat_links->gauge);
  if (links->long_links != nullptr) fields.emplace("long", links->long_links->gauge);
  if (links->clover != nullptr) fields.emplace("clover", links->clover->clover);
  return fields;
}

std::string links_text(const kds_links* links) {
  const auto names = mapped(fields_of(links), [](const auto& field) { return field.first; });
  return concat("the links ", links != nullptr && links->gauge != nullptr ? "gauge " : "", join(names, " "));
}

// `Made` is an Operator or a Solver.
template <class Made>
void update(OnLinks& held, Made& made, const kds_links* links, kds_options parameters) {
  Action action;
  agree_on(&held, "", [&] {
    Keywords keywords = keywords_of(parameters);
    action = keywords.action(held.action, fields_of(links));
    keywords.finish();
  });
  const bool new_gauge = links != nullptr && links->gauge != nullptr;
  require_same(*held.ranks, {links_text(links)});
  made.set_parameters(held.gauge, action);
  try {
    if (new_gauge) made.set_links(links->gauge->gauge);
  } catch (const Error&) {
    made.set_parameters(held.gauge, held.action);
    throw;
  }
  if (gauge_of(links) != nullptr && (new_gauge || !describe(action).stencil.reads_gauge()))
    held.gauge = gauge_of(links)->gauge;
  held.action = action;
}

// An array, and the part of a field that it stands for.
struct Fermions {
  FermionField field;
  UserArray array;

  Fermions(const FermionField& whole, const kds_array* given_array, const char* name)
      : field(whole.part(sites_of(given(given_array, name)))),
        array(described(*given_array, whole.lattice(), whole.shape().slices,
                        whole.shape().spins == 4 ? std::vector<std::int64_t>{4, 3} : std::vector<std::int64_t>{3})) {}
};

std::string sites_text(const std::vector<Fermions>& arrays) {
  return "the sites of the arrays " +
         join(mapped(arrays, [](const Fermions& one) { return concat(static_cast<int>(one.field.sites())); }));
}

SolveTask task_of(const kds_task& own) {
  SolveTask task = {.form = own.schur != 0 ? Form::Schur : Form::Full,
                    .dagger = own.dagger != 0 ? Dagger::Yes : Dagger::No,
                    .from_guess = own.from_guess != 0};
  if (own.shift_count < 0 || own.shift_count > max_slices)
    throw Error(concat("shift_count is ", own.shift_count, ", but must be from 0 to ", max_slices));
  if (own.shift_count > 0) task.shifts.assign(&given(own.shifts, "the list of shifts"), own.shifts + own.shift_count);
  if (own.tolerances != nullptr) task.tolerances.assign(own.tolerances, own.tolerances + task.solutions());
  return task;
}

SolveResult solve(kds_solver& held, const kds_array* x, const kds_array* b, const kds_task& own) {
  SolveTask task;
  agree_on(&held, "", [&] { task = task_of(own); });
  require_same_values(*held.ranks, task);
  while (std::ssize(held.x) < task.solutions()) held.x.push_back(held.solver.make_field());
  std::vector<Fermions> arrays;  // each x, then b
  agree_on(&held, "", [&] {
    for (int j = 0; j < task.solutions(); ++j) arrays.emplace_back(held.x[j], &given(x, "x") + j, "x");
    arrays.emplace_back(held.b, b, "b");
    for (Fermions& one : std::span(arrays).subspan(task.from_guess ? 0 : task.solutions()))
      copy_in(one.field, one.array);
  });
  require_same(*held.ranks, {sites_text(arrays)});
  held.solver.set_limits(held.limits.tolerance,
                         own.max_iterations != 0 ? own.max_iterations : held.limits.max_iterations);
  const std::span solutions = std::span(arrays).first(task.solutions());
  std::vector<FermionField> fields = mapped(solutions, std::mem_fn(&Fermions::field));
  const SolveResult result = held.solver.solve(fields, arrays.back().field, task);
  agree_on(&held, "", [&] {
    for (const Fermions& one : solutions) copy_out(one.array, one.field);
  });
  fence();
  return result;
}

}  // namespace

kds_status kds_operator_create(kds_operator** made, const kds_links* links, const char* name, kds_options options) {
  clear_place(made);
  return guarded([&] {
    const kds_gauge* gauge = gauge_of(links);
    Action action;
    OperatorOptions storage;
    agree_on(gauge, "the gauge field", [&] {
      given(made, "the place for the operator");
      Keywords keywords = keywords_of(options);
      action = action_of(keywords, given_text(name, "the name"), fields_of(links));
      storage = keywords.operator_options();
      keywords.finish();
    });
    require_same(*gauge->ranks, {links_text(links)});
    *made = new kds_operator{{*gauge, gauge->gauge, action}, make_operator(gauge->gauge, action, storage)};
  });
}

kds_status kds_operator_update(kds_operator* dirac, const kds_links* links, kds_options parameters) {
  return guarded([&] {
    agree_on(dirac, "the operator");
    update(*dirac, dirac->dirac, links, parameters);
  });
}

kds_status kds_operator_apply(kds_operator* dirac, const kds_array* out, const kds_array* in, const char* form,
                              int dagger) {
  return guarded([&] {
    std::vector<Fermions> arrays;
    Form wanted = {};
    agree_on(dirac, "the operator", [&] {
      wanted = chosen("form", given_text(form, "the form"), choices_of(Form()));
      arrays = {{dirac->out, out, "the output"}, {dirac->in, in, "the input"}};
      copy_in(arrays[1].field, arrays[1].array);
    });
    require_same(*dirac->ranks, {concat("form ", form), dagger != 0 ? "dagger on" : "dagger off", sites_text(arrays)});
    dirac->dirac.apply(arrays[0].field, arrays[1].field, wanted, dagger != 0 ? Dagger::Yes : Dagger::No);
    agree_on(dirac, "", [&] { copy_out(arrays[0].array, arrays[0].field); });
    fence();
  });
}

kds_status kds_solver_create(kds_solver** made, const kds_links* links, const char* name, kds_options options) {
  clear_place(made);
  return guarded([&] {
    const kds_gauge* gauge = gauge_of(links);
    Action action;
    OperatorOptions storage;
    SolverOptions limits;
    SolveTask usual;
    agree_on(gauge, "the gauge field", [&] {
      given(made, "the place for the solver");
      Keywords keywords = keywords_of(options);
      action = action_of(keywords, given_text(name, "the name"), fields_of(links));
      storage = keywords.operator_options();
      limits = keywords.take<SolverOptions>();
      keywords.take(Parameters{{"form", usual.form, ""}, {"shifts", usual.shifts, ""}});
      keywords.finish();
    });
    require_same(*gauge->ranks, {links_text(links)});
    *made =
        new kds_solver{{*gauge, gauge->gauge, action}, limits, Solver(gauge->gauge, action, storage, limits, usual)};
  });
}

kds_status kds_solver_update(kds_solver* solver, const kds_links* links, kds_options parameters) {
  return guarded([&] {
    agree_on(solver, "the solver");
    update(*solver, solver->solver, links, parameters);
  });
}

kds_status kds_solver_solve(kds_solver* solver, const kds_array* x, const kds_array* b, const kds_task* task,
                            kds_result* result) {
  const kds_task own = task != nullptr ? *task : kds_task{};
  SolveResult found;
  const kds_status status = guarded([&] {
    agree_on(solver, "the solver");
    found = solve(*solver, x, b, own);
  });
  if (status != KDS_OK) return status;
  if (own.residuals != nullptr) std::ranges::transform(found.sources, own.residuals, &SourceResult::residual);
  const int iterations = std::ranges::max(found.sources, {}, &SourceResult::iterations).iterations;
  if (result != nullptr) *result = {iterations, found.residual, found.seconds, found.setup_seconds};
  return found.converged ? KDS_OK : fail(KDS_NOT_CONVERGED, found.failure);
}

kds_status kds_solver_save_setup(const kds_solver* solver, const char* path) {
  return guarded([&] {
    agree_on(solver, "the solver", [&] { given(path, "the path"); });
    solver->solver.save_setup(path);
  });
}

void kds_operator_free(kds_operator* dirac) { delete dirac; }
void kds_solver_free(kds_solver* solver) { delete solver; }
