// The kernels against the reference, on one rank.
#include "support.hpp"

namespace kdslash::test {
namespace {

using EveryOperator = ActionTest;

TEST_P(EveryOperator, AgreesInEveryFormAndStorage) {
  for (const Extents& extents : even_and_odd_cells(GetParam())) {
    expect_agreement({MPI_COMM_WORLD, extents}, GetParam(), all_variants(GetParam()), all_storages);
  }
}

TEST_P(EveryOperator, AgreesOnFourDifferentExtents) {
  const GaugeField gauge = random_gauge({MPI_COMM_WORLD, {4, 6, 8, 10}}, gauge_seed);
  Agreement(gauge, GetParam(), two_variants(GetParam())).expect(gauge, GetParam(), three_storages);
}

TEST_P(EveryOperator, AgreesWithTheLeastExtentOnEachAxis) {
  const int least = is_improved(GetParam()) ? 4 : 2;
  expect_agreement({MPI_COMM_WORLD, {least, least, least, least}}, GetParam(), two_variants(GetParam()),
                   three_storages);
  for (int axis = 0; axis < 4; ++axis) {
    Extents extents = {4, 4, 4, 4};
    extents.at(axis) = least;
    extents.at((axis + 1) % 4) = 12;
    expect_agreement({MPI_COMM_WORLD, extents}, GetParam(), two_variants(GetParam()), double_storage);
  }
}

TEST_P(EveryOperator, AgreesWithPeriodicTime) {
  for (const Extents& extents : even_and_odd_cells(GetParam())) {
    expect_agreement({MPI_COMM_WORLD, extents}, GetParam(), two_variants(GetParam()), three_storages,
                     {.time_boundary = TimeBoundary::Periodic});
  }
}

// The sites of the input on which the `out` sites of a form depend.
Sites needed_sites(Form form, Sites out) {
  if (form == Form::Full) return Sites::All;
  if (form == Form::Hop) return out == Sites::Even ? Sites::Odd : Sites::Even;
  return out;
}

TEST_P(EveryOperator, GivesOnOneParityWhatItGivesOnBoth) {
  for (const Extents& extents : even_and_odd_cells(GetParam())) {
    const Operator dirac = make_operator(random_gauge({MPI_COMM_WORLD, extents}, gauge_seed), GetParam());
    for (const Variant variant : all_variants(GetParam())) {
      const FermionField whole = applied(dirac, random_field(dirac), variant);
      for (const Sites sites : {Sites::Even, Sites::Odd}) {
        if (sites == Sites::Odd && (variant.form == Form::Schur || variant.form == Form::SchurSym)) continue;
        const FermionField in = random_field(dirac, field_seed, needed_sites(variant.form, sites));
        EXPECT_LE(relative_error(applied(dirac, in, variant, sites), whole.part(sites)), 1e-14)
            << describe(dirac, variant);
      }
    }
  }
}

TEST_P(EveryOperator, HopsFromOneParityOfAFieldToItsOther) {
  const Operator dirac = make_operator(random_gauge({MPI_COMM_WORLD, {4, 4, 4, 4}}, gauge_seed), GetParam());
  const FermionField original = random_field(dirac);
  const FermionField field = random_field(dirac);
  FermionField odd = field.part(Sites::Odd);
  dirac.apply(odd, field.part(Sites::Even), Form::Hop);
  EXPECT_LE(relative_error(odd, applied(dirac, original, {Form::Hop, Dagger::No}, Sites::Odd)), 1e-14);
  EXPECT_EQ(relative_error(field.part(Sites::Even), original.part(Sites::Even)), 0);
}

INSTANTIATE_TEST_SUITE_P(Kernels, EveryOperator, testing::ValuesIn(all_actions()), action_label);

TEST(CovariantHop, AgreesInEveryDirection) {
  for (int direction = 0; direction < 8; ++direction) {
    const Covdev action = {.direction = direction};
    for (const Extents& extents : even_and_odd_cells(action)) {
      expect_agreement({MPI_COMM_WORLD, extents}, action, all_variants(action), three_storages);
    }
  }
}

using TemporalGauge = ActionTest;

TEST_P(TemporalGauge, LeavesEveryResultUnchanged) {
  for (const Extents& extents : even_and_odd_cells(GetParam())) {
    const Lattice lattice(MPI_COMM_WORLD, extents);
    expect_agreement(lattice, GetParam(), all_variants(GetParam()), all_storages, {.temporal_gauge = true});
    expect_agreement(lattice, GetParam(), two_variants(GetParam()), double_storage,
                     {.time_boundary = TimeBoundary::Periodic, .temporal_gauge = true});
  }
}

TEST_P(TemporalGauge, LetsALoopStayInItsFrame) {
  const GaugeField gauge = random_gauge({MPI_COMM_WORLD, {4, 2, 4, 6}}, gauge_seed);
  const Operator plain = make_operator(gauge, GetParam());
  const Operator framed = make_operator(gauge, GetParam(), {.temporal_gauge = true});
  FermionField field = random_field(framed);
  FermionField middle = framed.make_field();
  framed.to_frame(field);
  framed.apply_in_frame(middle, field, Form::Full);
  framed.apply_in_frame(field, middle, Form::Hop);
  framed.from_frame(field);
  const FermionField first = applied(plain, random_field(plain), {Form::Full, Dagger::No});
  EXPECT_LE(relative_error(field, applied(plain, first, {Form::Hop, Dagger::No})), 1e-12);
}

INSTANTIATE_TEST_SUITE_P(Kernels, TemporalGauge, testing::ValuesIn(actions_where(std::not_fn(is_improved))),
                         action_label);

using SeveralSources = ActionTest;

TEST_P(SeveralSources, GiveWhatSingleApplicationsGive) {
  constexpr int sources = 3;
  for (const Extents& extents : even_and_odd_cells(GetParam())) {
    const GaugeField gauge = random_gauge({MPI_COMM_WORLD, extents}, gauge_seed);
    const Operator several = make_operator(gauge, GetParam(), {.rhs = sources});
    const Operator single = make_operator(gauge, GetParam());
    const FermionField in = random_field(several);
    FermionField one_in = single.make_field();
    FermionField separately = several.make_field();
    for (const Variant variant : all_variants(GetParam())) {
      for (int source = 0; source < sources; ++source) {
        copy_slice(one_in, 0, in, source);
        copy_slice(separately, source, applied(single, one_in, variant), 0);
      }
      EXPECT_LE(relative_error(applied(several, in, variant), separately), 1e-14) << describe(several, variant);
    }
  }
}

TEST_P(SeveralSources, AgreeWithTheReference) {
  for (const int sources : {2, 12, 64}) {
    const Extents extents = sources == 64 && !is_improved(GetParam()) ? Extents{2, 4, 2, 6} : Extents{4, 4, 4, 4};
    expect_agreement({MPI_COMM_WORLD, extents}, GetParam(), two_variants(GetParam()), three_storages, {.rhs = sources});
  }
}

INSTANTIATE_TEST_SUITE_P(Kernels, SeveralSources, testing::ValuesIn(actions_where(takes_sources)), action_label);

using FifthExtent = testing::TestWithParam<int>;

TEST_P(FifthExtent, AgreesInEveryForm) {
  const int ls = GetParam();
  for (const Action& action : {Action(DomainWall{.mass = 0.11, .m5 = -1.4, .ls = ls}), Action(varying_mobius(ls))}) {
    expect_agreement({MPI_COMM_WORLD, {2, 2, 2, 6}}, action, all_variants(action), three_storages);
    expect_agreement({MPI_COMM_WORLD, {4, 4, 4, 4}}, action, two_variants(action), three_storages);
  }
}

// With k near 1 the last slice still feels the first, so a recurrence that is cut short shows.
TEST_P(FifthExtent, AgreesWhereM5ReachesFromWallToWall) {
  const DomainWall action = {.mass = 0.3, .m5 = -3.98, .ls = GetParam()};
  expect_agreement({MPI_COMM_WORLD, {2, 2, 2, 2}}, action, all_variants(action), double_storage);
}

// Here k is 2.5, so the recurrence that is stable for a physical m5 would multiply its errors by that at every slice.
TEST_P(FifthExtent, AgreesWhereM5IsDominatedByItsHops) {
  const DomainWall action = {.mass = 0.8, .m5 = -4.6, .ls = GetParam()};
  expect_agreement({MPI_COMM_WORLD, {2, 2, 2, 2}}, action, all_variants(action), three_storages);
}

INSTANTIATE_TEST_SUITE_P(Kernels, FifthExtent, testing::Values(2, 5, 12, 16, 32, 64),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace kdslash::test
