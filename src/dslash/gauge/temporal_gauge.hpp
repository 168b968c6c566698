// The gauge transformation that makes the t links unit on all but the last slice.
#pragma once

#include "fields/gauge_data.hpp"
#include "kdslash/action.hpp"

namespace kdslash {

class TemporalGauge {
 public:
  // Collective.
  explicit TemporalGauge(const GaugeField& gauge);

  // g(x) U_mu(x) g(x + mu)†, for the gauge field of the constructor. Collective.
  GaugeField transform(const GaugeField& gauge) const;
  // to = g from, or with the dagger g† from. The two may be one field.
  void rotate(const FermionField& to, const FermionField& from, Dagger dagger) const;

 private:
  View<Link*> g_;
};

}  // namespace kdslash
