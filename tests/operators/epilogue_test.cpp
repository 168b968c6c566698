// An epilogue runs once for each site, wherever that site is finished.
#include "fields/by_source.hpp"
#include "fields/elementwise.hpp"
#include "krylov/systems.hpp"
#include "support.hpp"

namespace kdslash::test {
namespace {

struct Outcome {
  Vector y;
  std::vector<double> products;  // for each source
};

// y += factor S x for each source, and then |y|². Twice on a site would show in both.
class WithEpilogue {
 public:
  explicit WithEpilogue(const Operator& dirac) : dirac_(dirac), x_(random_field(dirac, 1, Sites::Even)) {
    for (int i = 0; i < sources(); ++i) factors_.push_back(i == 1 ? 0 : 0.7 - i);
  }

  Outcome fused() const {
    const FermionField y = random_field(dirac_, 3, Sites::Even);
    FermionField out = dirac_.make_field(Sites::Even);
    const View<double*> factors("factors", factors_.size());
    copy_to_device(factors.data(), factors_.data(), factors_.size());
    const auto products = allocate_products(y);
    const Epilogue epilogue = {
        .y = y.data().span(0), .factors = factors.data(), .sources = sources(), .products = products.data()};
    DiracSystem(dirac_, Recipe::Schur, Role::Plain).apply_fused(out, x_, Dagger::No, epilogue);
    gather_products(products, y, sources());
    Summation::shared().keep();
    const std::vector<double> totals = Summation::shared().collect(y.lattice().comm());
    return {values_of(y), totals};
  }

  Outcome in_steps() const {
    FermionField y = random_field(dirac_, 3, Sites::Even);
    const FermionField product = applied(dirac_, x_, {Form::Schur, Dagger::No}, Sites::Even);
    combine(y, {{{1}, y}, {{factors_.begin(), factors_.end()}, product}});
    return {values_of(y), mapped(norms(y, sources()), [](double size) { return size * size; })};
  }

 private:
  int sources() const { return dirac_.options().rhs; }

  Operator dirac_;
  FermionField x_;
  std::vector<double> factors_;
};

void expect_fused_as_in_steps(const Operator& dirac) {
  const WithEpilogue work(dirac);
  const Outcome fused = work.fused();
  const Outcome expected = work.in_steps();
  SCOPED_TRACE(describe(dirac, {Form::Schur, Dagger::No}));
  EXPECT_LE(relative_error(fused.y, expected.y), dirac.tolerance());
  EXPECT_LE(relative_error(fused.products, expected.products), 30 * dirac.tolerance());
}

using Epilogues = ActionTest;

TEST_P(Epilogues, RunOnceForEachSiteWithAndWithoutHalos) {
  for (const Extents& local : even_and_odd_cells(GetParam())) {
    for (const std::array<bool, 4>& partition : {std::array<bool, 4>{}, {true, false, false, false}, all_axes}) {
      const GaugeField gauge = random_gauge(lattice_of_parts(local, grid_along(3), {.partition = partition}), 1);
      for (const Precision precision : precisions) {
        const int rhs = takes_sources(GetParam()) && precision != Precision::Single ? 3 : 1;
        expect_fused_as_in_steps(make_operator(gauge, GetParam(), {.precision = precision, .rhs = rhs}));
      }
    }
  }
}

// The tuner repeats a pass in every shape, and may keep any of them.
TEST_P(Epilogues, GiveTheSameBitsWhileAndAfterTuning) {
  const Extents local = even_and_odd_cells(GetParam())[0];
  const GaugeField gauge = random_gauge(lattice_of_parts(local, grid_along(3)), 1);
  const Outcome expected = WithEpilogue(make_operator(gauge, GetParam(), {.precision = Precision::Single})).fused();
  const WithEpilogue tuned(make_operator(gauge, GetParam(), {.precision = Precision::Single, .tuner = Tuner()}));
  for (int run = 0; run < 2; ++run) {
    const Outcome found = tuned.fused();
    EXPECT_EQ(found.y, expected.y);
    EXPECT_EQ(found.products, expected.products);
  }
}

INSTANTIATE_TEST_SUITE_P(Kernels, Epilogues, testing::ValuesIn(actions_where([](const Action& action) {
                           return has_form(action, Form::Schur);
                         })),
                         action_label);

}  // namespace
}  // namespace kdslash::test
