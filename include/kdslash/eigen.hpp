// The lowest modes of a Dirac operator. kdslash/krylov.hpp has the same for an operator of your own.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "kdslash/operator.hpp"

namespace kdslash {

inline constexpr int max_modes = 16384;

struct EigenOptions {
  int count = 8;
  double tolerance = 1e-10;     // on |A v - λ v|, for |v| = 1
  int max_iterations = 100000;  // applications of A to any one vector
  // Of the rounds that follow the Lanczos pass, and of that too if it can reach the tolerance; by default single. It
  // rises by itself, and does not limit the accuracy.
  std::optional<Precision> sloppy = std::nullopt;
  std::function<void(int iteration, double residual)> progress = nullptr;
};

void list_options(EigenOptions& o, const auto& option) {
  option("count", o.count, "The number of modes", 1, max_modes);
  option("tolerance", o.tolerance, "Bound on each residual |Av - lambda v|, for |v| = 1", above_zero);
  option("max-iterations", o.max_iterations, "Give up after this many applications to one vector", 1);
  option("sloppy", o.sloppy, "Precision of the iterations, which rises if it must", "auto");
}

// They are modes only if `converged` says so. Copies share their vectors.
struct Modes {
  std::vector<double> eigenvalues = {};    // rising, and repeated by their multiplicities
  std::vector<double> residuals = {};      // recomputed in double
  std::vector<FermionField> vectors = {};  // orthonormal, in double
  bool converged = false;
  std::string failure = {};       // why they did not
  int iterations = 0;             // the most applications to one vector
  std::int64_t applications = 0;  // to all of them
  double seconds = 0;
};

// Of S† S for Form::Schur, or of S itself for staggered fermions, on the sites of `options.parity`; of M† M for
// Form::Full. `options.precision` must be Double, and `options.rhs` 1. A count that does not fit in memory is refused,
// with one that would. Collective.
[[nodiscard]] Modes lowest_modes(const GaugeField& gauge, const Action& action, const EigenOptions& eigen = {},
                                 Form form = Form::Schur, const OperatorOptions& options = {});

// Writes modes of Form::Schur for SolverOptions::setup: their eigenvalues, and their vectors in single precision. On
// failure an existing file stays as it was. Collective.
void save_setup(const Modes& modes, const std::filesystem::path& path);

}  // namespace kdslash
