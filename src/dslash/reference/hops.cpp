#include "reference/hops.hpp"

#include <array>
#include <numbers>
#include <utility>
#include <vector>

namespace kdslash::reference {
namespace {

constexpr int time_axis = 3;

double staggered_phase(const Coordinates& x, int mu) {
  const std::array<int, 4> exponents = {x[3], x[3] + x[0], x[3] + x[0] + x[1], 0};
  return exponents.at(mu) % 2 == 0 ? 1 : -1;
}

}  // namespace

Vector Connection::apply_link(const Field& psi, const Coordinates& x, Step step) const {
  const Coordinates y = shifted(extents, x, step);
  const ColourMatrix link = step.length > 0 ? links(x, step.axis) : adjoint(links(y, step.axis));
  const int windings = (x[step.axis] + step.length - y[step.axis]) / extents[step.axis];
  const bool flips = step.axis == time_axis && time_boundary == TimeBoundary::Antiperiodic && windings % 2 != 0;
  const Complex phase = std::polar(1.0, std::numbers::pi * std::fmod(boundary_phase.at(step.axis), 2) * windings);
  return (flips ? -1.0 : 1.0) * (step.axis == time_axis ? 1 : anisotropy) * phase * link * psi(y);
}

Field wilson_hop(const Connection& connection, Dagger dagger, const Field& psi) {
  std::vector<std::pair<Step, Matrix>> legs;
  for (int mu = 0; mu < 4; ++mu) {
    for (const int length : {1, -1}) {
      const double sign = dagger == Dagger::Yes ? length : -length;
      legs.emplace_back(Step{mu, length}, Matrix::identity(4) + sign * gamma_matrix(mu));
    }
  }
  return [=](const Coordinates& x) {
    Vector sum;
    for (const auto& [step, projector] : legs) add_to(sum, 1, projector.apply(connection.apply_link(psi, x, step), 3));
    return sum;
  };
}

Field staggered_hop(const Connection& connection, int length, Dagger dagger, const Field& psi) {
  return [=](const Coordinates& x) {
    Vector sum;
    for (int mu = 0; mu < 4; ++mu) {
      Vector difference = connection.apply_link(psi, x, {mu, length});
      add_to(difference, -1, connection.apply_link(psi, x, {mu, -length}));
      add_to(sum, (dagger == Dagger::Yes ? -1 : 1) * staggered_phase(x, mu), difference);
    }
    return sum;
  };
}

Field covariant_hop(const Connection& connection, int direction, Dagger dagger, const Field& psi) {
  const Step step = {direction % 4, direction < 4 ? 1 : -1};
  return [=](const Coordinates& x) { return connection.apply_link(psi, x, dagger == Dagger::Yes ? -step : step); };
}

}  // namespace kdslash::reference
