// The names that the manual of 0.1.0 shows, used as it shows them. Never edit this to suit a later release.
#include <cmath>
#include <iostream>
#include <kdslash/kdslash.hpp>

namespace {

using namespace kdslash;

void expect(bool holds, std::string_view what) {
  if (!holds) throw std::logic_error(std::string(what));
}

void use_lattices(const Lattice& lattice) {
  expect(lattice.local_site(lattice.global_coordinates(1)) == 1 && lattice.local_volume() == 256, "sites");
  const std::array dimensions = {2, 1, 1, 1};
  const std::array periodic = {1, 1, 1, 1};
  MPI_Comm cartesian = MPI_COMM_NULL;
  MPI_Cart_create(MPI_COMM_WORLD, 4, dimensions.data(), periodic.data(), 0, &cartesian);
  const LatticeOptions options = placed_as(cartesian, {3, 2, 1, 0});
  expect(Lattice(cartesian, {4, 4, 4, 8}, options).rank() == lattice.rank() && !options.places.empty(), "places");
  MPI_Comm_free(&cartesian);
}

void use_fields(const Lattice& lattice) {
  FermionField x(lattice, {}, Precision::Double);
  FermionField y(lattice, x.shape(), Precision::Half);
  const std::vector<std::complex<double>> written(12, {3, 4});
  std::vector<std::complex<double>> read(12);
  x.write(0, 0, written);
  copy(y, x);
  axpby(1, y, 1, x);
  x.read(0, 0, read);
  expect(std::abs(read[5] - 2.0 * written[5]) < 1e-3, "host arrays");
  expect(std::abs(inner_product(x, x).real() / norm2(x.part(Sites::Even)) - 1) < 1e-12, "sums");
}

void use_operators(const GaugeField& gauge) {
  auto dirac = make_operator(gauge, Clover{.kappa = 0.12, .csw = 1.2},
                             {.precision = Precision::Single, .reconstruct = Reconstruct::Twelve, .tuner = Tuner()});
  auto in = dirac.make_field(Sites::Even);
  auto out = dirac.make_field(Sites::Even);
  fill_random(in, 2);
  dirac.set_parameters(gauge, Clover{.kappa = 0, .csw = 1.2});
  dirac.set_links(gauge);
  dirac.apply(out, in, Form::Schur, Dagger::No);
  fence();
  axpby(-1, in, 1, out);
  expect(norm2(out) < 1e-10 * norm2(in), "the Schur form at kappa 0");
}

void use_solvers(const GaugeField& gauge) {
  const Solver solver(gauge, Wilson{.kappa = 0.1}, {}, {.tolerance = 1e-10, .sloppy = Precision::Half});
  auto b = solver.make_field();
  auto x = solver.make_field();
  fill_random(b, 3);
  expect(solver.solve(x, b).converged, "solve");
}

void use_errors(const Lattice& lattice) {
  set_warning_handler([](const std::string& text) { throw std::logic_error(text); });
  try {
    read_gauge(lattice, "absent.lime");
    expect(false, "refusal");
  } catch (const Error& error) {
    expect(std::string(error.what()).starts_with("absent.lime"), "message");
  }
}

}  // namespace

int main(int argc, char** argv) {
  const Runtime runtime(argc, argv);
  const Lattice lattice(MPI_COMM_WORLD, {4, 4, 4, 8});
  const GaugeField gauge = weak_gauge(lattice, 1);
  use_lattices(lattice);
  use_fields(lattice);
  use_operators(gauge);
  use_solvers(gauge);
  use_errors(lattice);
  if (lattice.rank() == 0) std::cout << "all held\n";
}
