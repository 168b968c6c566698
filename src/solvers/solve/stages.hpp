// A solve is a list of stages. Each goes on from the best solution so far, and runs only if the one that ran last ended
// in a way that it can mend. docs/solvers.md gives the reasons.
#pragma once

#include "kdslash/solver.hpp"

namespace kdslash {

// The operator on which a stage iterates; see Operators.
enum class Width : std::uint8_t { NarrowLinks, Sloppy, Single, Exact };

enum class Aid : std::uint8_t {
  None,
  Modes,      // deflation, as a first guess
  Multigrid,  // a cycle, as a preconditioner
};

enum class Ending : std::uint8_t {
  Done,      // converged, or beyond help
  Rounding,  // its precision holds it up
  Slow,      // it converges, but not within its budget
  Stalled,   // it came some way, and gets no further
  Lost,      // it gets nowhere, not even on a random source
};

struct Stage {
  Method method;
  Width width;
  Aid aid = Aid::None;
  std::vector<Ending> mends = {};  // the first stage always runs
  int budget = no_limit;           // of iterations
  int improvements = 0;            // that multigrid's null vectors must have had

  Method shown() const { return aid == Aid::Multigrid ? Method::Multigrid : method; }
};

using Plan = std::vector<Stage>;

// What the list depends on.
struct Circumstances {
  Method method;        // the one that was named, or else the usual one. Multigrid once that is set up
  bool sloppy = false;  // whether the sloppy operator is less precise than the exact one
  bool half = false;    // whether it is in 16 bits
  bool deflates = false;
  bool may_turn = false;      // whether Multigrid may take over
  int sources = 1;            // that iterate together
  double sites = 1 << 20;     // of a rank
  double wasted = 0;          // iterations on one source that Multigrid would have saved in earlier solves
  int improvements = 0;       // that its null vectors have had
  bool narrow_links = false;  // whether Cg starts on them
};

Plan plan_for(const Circumstances& given);

// What Multigrid would have saved of so many iterations on one source.
double wasted_of(int iterations);

}  // namespace kdslash
