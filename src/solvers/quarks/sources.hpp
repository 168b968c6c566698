// Sources for propagators.
#pragma once

#include "fields/gauge_data.hpp"
#include "kdslash/solver.hpp"

namespace kdslash {

// No source mixes spins, so one colour matrix a site holds it for all components.
class SourceColours {
 public:
  // Collective.
  SourceColours(const GaugeField& gauge, const QuarkSource& source, int axis);

  // As fill_source.
  void fill(FermionField& field, int first) const;

 private:
  Lattice lattice_;
  View<Link*> colours_;
};

// Open boundaries are stored as links of zero. Collective.
void warn_of_open_boundary(const GaugeField& gauge, const Action& action, const Coordinates& source);

}  // namespace kdslash
