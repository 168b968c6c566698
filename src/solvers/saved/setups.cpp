#include "saved/setups.hpp"

#include "blocks/vectors.hpp"
#include "kdslash/io.hpp"
#include "kdslash/plan.hpp"
#include "options/parameter.hpp"
#include "saved/vector_file.hpp"

namespace kdslash {
namespace {

std::string fields_text(FieldShape shape, Sites parity) {
  return concat(shape.slices, shape.slices == 1 ? " slice of " : " slices of ", shape.spins,
                shape.spins == 1 ? " spin" : " spins", " on the ", parity == Sites::Even ? "even" : "odd", " sites");
}

void take_multigrid(SolverOptions& solver, const std::string& file, int vectors, const Action& action,
                    const SolveTask& task) {
  if (solver.deflate > 0 || task.several() > 0 || !has_method(action, Method::Multigrid) ||
      solver.method.value_or(Method::Multigrid) != Method::Multigrid)
    throw BadSetting(concat(file, " is a set-up of multigrid, which does not serve this `operator` and `solver`, nor ",
                            "`deflate` or `shifts`"));
  if (solver.multigrid.vectors != vectors && solver.multigrid.vectors != MultigridOptions().vectors)
    throw BadSetting(concat(file, " has ", vectors, " null vectors; leave `mg-vectors` out"));
  solver.method = Method::Multigrid;
  solver.multigrid.vectors = vectors;
}

void take_modes(SolverOptions& solver, const std::string& file, int modes) {
  if (solver.method == Method::Multigrid) throw BadSetting(concat(file, " holds modes; leave `solver` multigrid out"));
  if (solver.deflate > modes)
    throw BadSetting(concat(file, " holds ", modes, " modes, and `deflate` asks for ", solver.deflate));
  if (solver.deflate == 0) solver.deflate = modes;
}

}  // namespace

SolverOptions with_setup(MPI_Comm comm, const Action& action, const OperatorOptions& options,
                         SolverOptions solver_options, const SolveTask& task) {
  if (solver_options.setup.empty()) {
    const bool has_nothing_else =
        !solver_options.method && solver_options.deflate == 0 && !solver_options.modes && task.several() == 0;
    if (!solver_options.save_setup.empty() && has_nothing_else && has_method(action, Method::Multigrid))
      solver_options.method = Method::Multigrid;
    return solver_options;
  }
  if (solver_options.modes) throw BadSetting("`setup` and `modes` do not go together; leave one out");
  const std::filesystem::path path = solver_options.setup;
  const std::string file = "`setup` " + in_quotes(path.string());
  const FieldShape shape = field_shape(action);
  const std::optional<SetupHeader> header = read_setup_header(comm, path);
  if (header && (header->shape != shape || header->parity != options.parity))
    throw BadSetting(concat(file, " is for fields with ", fields_text(header->shape, header->parity),
                            ", but this `operator` and `parity` have ", fields_text(shape, options.parity)));
  if (header && header->kind == SetupKind::Multigrid) {
    take_multigrid(solver_options, file, header->count(), action, task);
  } else {
    take_modes(solver_options, file, header ? header->count() : fermion_file_count(comm, path, shape));
  }
  return solver_options;
}

Modes load_setup(const SolverOptions& options, const FermionField& block, int sources) {
  const int count = options.deflate > 0 ? options.deflate : options.multigrid.vectors;
  Modes modes = {.vectors = make_vectors(count, block, sources, Precision::Single), .converged = true};
  if (const auto header = read_setup_header(block.lattice().comm(), options.setup)) {
    if (header->count() < count || header->shape != modes.vectors.front().shape())
      throw Error(options.setup.string() + ": has changed while it was read");
    read_setup_vectors(modes.vectors, *header, options.setup);
    modes.residuals = header->residuals;
  } else {
    read_fermions(modes.vectors, options.setup);
  }
  modes.residuals.resize(count);
  return modes;
}

void save_setup(const Modes& modes, const std::filesystem::path& path) {
  const std::size_t count = modes.vectors.size();
  if (!modes.converged || count == 0 || modes.eigenvalues.size() != count || modes.residuals.size() != count)
    throw Error("only modes that have converged are saved, with an eigenvalue and a residual for each");
  for (const FermionField& vector : modes.vectors) require_alike(vector, modes.vectors.front());
  if (modes.vectors.front().sites() == Sites::All)
    throw BadSetting("`save-setup` is for modes of the `form` schur, which are those that a solver deflates");
  write_setup(modes.vectors, {.eigenvalues = modes.eigenvalues, .residuals = modes.residuals}, path);
}

}  // namespace kdslash
