// Times the calls around an application that `kdslash bench` does not: conversions, changes in place and smearing.
// Usage: library_calls [L], for a lattice of L⁴.
#include <algorithm>
#include <functional>
#include <iomanip>
#include <iostream>
#include <kdslash/kdslash.hpp>
#include <kdslash/kokkos.hpp>

namespace {

using namespace kdslash;

// In µs: the median of five batches, after one to warm up.
double time_of(const std::function<void()>& call, int calls = 20) {
  std::array<double, 6> batches = {};
  for (double& batch : batches) {
    fence();
    const double start = MPI_Wtime();
    for (int i = 0; i < calls; ++i) call();
    fence();
    batch = 1e6 * (MPI_Wtime() - start) / calls;
  }
  std::sort(batches.begin() + 1, batches.end());
  return batches[3];
}

void show(const Lattice& lattice, const std::string& what, double time) {
  if (lattice.rank() == 0)
    std::cout << std::fixed << std::setprecision(1) << std::setw(12) << time << " µs  " << what << '\n';
}

template <class Layout>
double time_on_views(const Operator& dirac, FermionField& out, FermionField& in) {
  using Spinors = Kokkos::View<Kokkos::complex<float>* [4][3], Layout>;
  const Spinors psi("psi", dirac.lattice().local_volume());
  const Spinors result("result", dirac.lattice().local_volume());
  copy_out({}, psi, in);
  return time_of([&] {
    copy_in({}, in, psi);
    dirac.apply(out, in, Form::Full);
    copy_out({}, result, out);
  });
}

// Each change is followed by an application, which finishes what the change leaves for later.
template <class Kind>
void time_operator(const GaugeField& gauge, double Kind::* parameter, Reconstruct reconstruct) {
  Kind action;
  Operator dirac = make_operator(gauge, action, {.precision = Precision::Single, .reconstruct = reconstruct});
  FermionField in = dirac.make_field();
  FermionField out = dirac.make_field();
  fill_random(in, 1);
  const auto apply = [&] { dirac.apply(out, in, Form::Full); };
  const auto line = [&](const std::string& what, double time) {
    show(gauge.lattice(),
         std::string(Kind::name) + ", " + std::to_string(static_cast<int>(reconstruct)) + " reals: " + what, time);
  };
  line("full", time_of(apply));
  line("set_parameters, then full", time_of([&] {
         action.*parameter *= 0.9999;
         dirac.set_parameters(gauge, action);
         apply();
       }));
  line("set_links, then full", time_of(
                                   [&] {
                                     dirac.set_links(gauge);
                                     apply();
                                   },
                                   4));
  if constexpr (std::is_same_v<Kind, Wilson>) {
    line("full on LayoutLeft Views", time_on_views<Kokkos::LayoutLeft>(dirac, out, in));
    line("full on LayoutRight Views", time_on_views<Kokkos::LayoutRight>(dirac, out, in));
  }
}

void time_all(int extent) {
  const Lattice lattice(MPI_COMM_WORLD, {extent, extent, extent, extent});
  const GaugeField gauge = weak_gauge(lattice, 1);
  for (const Reconstruct reconstruct : {Reconstruct::Eighteen, Reconstruct::Twelve})
    time_operator(gauge, &Wilson::kappa, reconstruct);
  time_operator(gauge, &Clover::kappa, Reconstruct::Twelve);
  time_operator(gauge, &Mobius::mass, Reconstruct::Twelve);
  show(lattice, "one stout step", time_of([&] { stout_smeared(gauge, {.rho = 0.1, .steps = 1}); }, 2));
  show(lattice, "HISQ links", time_of([&] { staggered_links(gauge, Hisq{}); }, 1));
}

}  // namespace

int main(int argc, char** argv) {
  const kdslash::Runtime runtime(argc, argv);
  try {
    time_all(argc > 1 ? std::stoi(argv[1]) : 32);
  } catch (const std::exception& error) {
    std::cerr << "library_calls: " << error.what() << '\n';
    return 2;
  }
}
