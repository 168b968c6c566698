// Links of a few bits, and the staggered hop of several sources.
#include "support.hpp"

namespace kdslash::test {
namespace {

constexpr OperatorOptions quarter = {.precision = Precision::Half, .link_precision = LinkPrecision::Quarter};

// Random links times `weight`, whose reals are whole steps already, so that storing them rounds nothing.
GaugeField in_steps(const Lattice& lattice, std::uint64_t seed, int steps, double weight) {
  const auto links = host_links(random_gauge(lattice, seed));
  return make_gauge(lattice, [&](const Coordinates& x, int mu) {
    ColourMatrix link = links(x, mu);
    if (x == Coordinates{} && mu == 0) link.elements[0] = 1;  // the largest real sets the step
    for (Complex& z : link.elements)
      z = weight / steps * Complex(std::round(steps * z.real()), std::round(steps * z.imag()));
    return link;
  });
}

using NarrowLinks = ActionTest;

TEST_P(NarrowLinks, AreWithinTheirToleranceAndNotMuchCloser) {
  for (const Extents& local : even_and_odd_cells(GetParam())) {
    const GaugeField gauge = random_gauge(lattice_of_parts(local, grid_along(3)), gauge_seed);
    const Action action = with_links(GetParam(), gauge);
    const Operator dirac = make_operator(gauge, action, quarter);
    const Expected expected(gauge, {action, Form::Hop}, field_seed, Coverage::Sample);
    const double error = expected.error(applied(dirac, random_field(dirac), {Form::Hop, Dagger::No}));
    EXPECT_LE(error, dirac.tolerance());
    EXPECT_GE(error, dirac.tolerance() / 12);
  }
}

// That tolerance would hide a fault in the long links, which weigh little.
TEST_P(NarrowLinks, ThatNeedNoRoundingAgreeAsWideOnesDo) {
  for (const Extents& local : even_and_odd_cells(GetParam())) {
    for (const bool split : {false, true}) {
      const Lattice lattice = lattice_of_parts(local, grid_along(3), {.partition = {split, false, split, false}});
      const GaugeField gauge = in_steps(lattice, gauge_seed, 127, 1);
      const Action action =
          is_improved(GetParam())
              ? ImprovedStaggered{.fat_links = gauge, .long_links = in_steps(lattice, gauge_seed + 1, 7, -0.4)}
              : GetParam();
      OperatorOptions options = quarter;
      options.rhs = split && takes_sources(action) ? 5 : 1;
      options.boundary_phase = {split ? 0.3 : 0, 0, 0, 0};
      const Agreement agreement(gauge, action, two_variants(action), options);
      agreement.expect(make_operator(gauge, action, options));
      options.precision = Precision::Double;
      if (field_shape(action).spins == 1) agreement.expect(make_operator(gauge, action, options));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Kernels, NarrowLinks, testing::ValuesIn(all_actions()), action_label);

TEST(NarrowLinksAreRefused, BesideOtherPrecisionsOrCompression) {
  const GaugeField unit({MPI_COMM_WORLD, {4, 4, 4, 8}});
  for (const auto& [precision, reconstruct] :
       {Storage{Precision::Single}, Storage{Precision::Double}, Storage{Precision::Half, Reconstruct::Twelve}}) {
    const OperatorOptions options = {
        .precision = precision, .reconstruct = reconstruct, .link_precision = LinkPrecision::Quarter};
    EXPECT_THAT([&] { make_operator(unit, Wilson{}, options); }, refuses("link.precision"));
  }
}

// A GPU's threads take them in threes or sixes, of which the last may not be full.
TEST(StaggeredSources, AgreeInAnyNumber) {
  for (const int sources : {2, 7, 11, 12}) {
    for (const bool split : {false, true}) {
      const Lattice lattice =
          lattice_of_parts({4, 6, 4, 8}, grid_along(3), {.partition = {split, false, false, split}});
      const GaugeField gauge = random_gauge(lattice, gauge_seed);
      const StaggeredLinks links = staggered_links(gauge, Hisq{});
      const ImprovedStaggered action = {.fat_links = links.fat_links, .long_links = links.long_links};
      constexpr std::array<Storage, 4> storages = {
          {{}, {Precision::Single, Reconstruct::Twelve}, {Precision::Half}, {Precision::Half, Reconstruct::Twelve}}};
      Agreement(gauge, action, {{Form::Schur, Dagger::No}}, {.rhs = sources}).expect(gauge, action, storages);
      expect_agreement(lattice, Staggered{}, {{Form::Schur, Dagger::No}}, storages, {.rhs = sources});
    }
  }
}

}  // namespace
}  // namespace kdslash::test
