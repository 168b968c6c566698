// The list of stages, and the loop that follows it, on an equation whose stages end as a script says.
#include "core/system.hpp"
#include "residual.hpp"
#include "solve/refinement.hpp"

namespace kdslash::test {
namespace {

using testing::ElementsAre;

// x = b. Each stage leaves the next `residual` of the script, and ends with its outcome.
class Scripted : public Equation {
 public:
  struct Step {
    Outcome outcome;
    double residual;
  };

  Scripted(const Circumstances& given, std::vector<Step> script)
      : Equation({{MPI_COMM_WORLD, {4, 4, 4, 4}}, {}, Precision::Double}, 1),
        given_(given),
        script_(std::move(script)) {}

  Plan plan() override { return plan_for(given_); }

  double apply(FermionField& out, const FermionField& in) override {
    copy(out, in);
    return 0;
  }

  Effort correct(FermionField& correction, FermionField& r, const Stage& stage, Demand demand) override {
    const Step step = script_.at(ran.size());
    ran.push_back(concat(name(stage.shown()), stage.width == Width::Exact ? " double" : "",
                         stage.improvements > 0 ? " improved" : ""));
    axpby(1 - step.residual / demand.sources[0].scale, r, 0, correction);
    return {.sources = {{.outcome = step.outcome}}};
  }

  std::vector<std::string> ran;

 private:
  Circumstances given_;
  std::vector<Step> script_;
};

std::vector<std::string> stages_run(const Circumstances& given, const std::vector<Scripted::Step>& script) {
  Scripted equation(given, script);
  FermionField b = equation.make_field(), x = equation.make_field();
  fill_random(b, field_seed);
  const WarningHandler before = set_warning_handler([](const std::string& /*text*/) {});
  EXPECT_EQ(refine(equation, x, b, {}).converged, script.back().outcome == Outcome::Converged);
  set_warning_handler(before);
  return equation.ran;
}

constexpr Scripted::Step solved = {Outcome::Converged, 1e-11};
constexpr Circumstances automatic = {.method = Method::BiCgStab, .sloppy = true, .may_turn = true};

TEST(Stages, AnEasySolveOrALimitEndsWithTheFirst) {
  EXPECT_THAT(stages_run(automatic, {solved}), ElementsAre("bicgstab"));
  EXPECT_THAT(stages_run(automatic, {{Outcome::Limit, 1e-3}}), ElementsAre("bicgstab"));
}

TEST(Stages, ASlowMethodGivesWayToMultigridWhichIsImprovedIfSlow) {
  EXPECT_THAT(stages_run(automatic, {{Outcome::Slow, 1e-2}, {Outcome::Slow, 1e-4}, solved}),
              ElementsAre("bicgstab", "multigrid", "multigrid improved"));
}

TEST(Stages, ALostMethodOrAStalledMultigridGivesWayToCg) {
  EXPECT_THAT(stages_run(automatic, {{Outcome::Stalled, 0.9}, {Outcome::Limit, 0.9}, solved}),
              ElementsAre("bicgstab", "bicgstab", "cg"));
  EXPECT_THAT(stages_run(automatic, {{Outcome::Stalled, 1e-2}, {Outcome::Stalled, 1e-2}, solved}),
              ElementsAre("bicgstab", "multigrid", "cg"));
}

TEST(Stages, AMethodThatSolvesARandomSourceIsNotLost) {
  EXPECT_THAT(stages_run(automatic, {{Outcome::Stalled, 0.9}, {Outcome::Converged, 0.1}, solved}),
              ElementsAre("bicgstab", "bicgstab", "multigrid"));
}

TEST(Stages, ThePrecisionRisesBeforeTheMethodChanges) {
  const Scripted::Step stalled = {Outcome::Stalled, 1e-3};
  EXPECT_THAT(stages_run({.method = Method::Gcr, .sloppy = true}, {stalled, stalled, {Outcome::Drifted, 1e-5}, solved}),
              ElementsAre("gcr", "gcr double", "cg", "cg double"));
}

TEST(Stages, NoOtherMethodIsTriedAtTheLimitOfDouble) {
  const Scripted::Step drifted = {Outcome::Drifted, 1e-9};
  EXPECT_THAT(stages_run(automatic, {drifted, drifted}), ElementsAre("bicgstab", "bicgstab double"));
}

TEST(Stages, MoreSourcesAndEarlierSolvesBringMultigridNearer) {
  Circumstances given = automatic;
  const int one = plan_for(given).front().budget;
  given.sources = 12;
  const int twelve = plan_for(given).front().budget;
  given.wasted = wasted_of(1000);
  EXPECT_LT(4 * twelve, one);
  EXPECT_LT(plan_for(given).front().budget, twelve);
}

TEST(Stages, AGpusLaunchesWeighMoreOnOneSourceAndLessOnTwelveThanOnTheSetUp) {
  const auto small_over_large = [](int sources) {
    Circumstances given = automatic;
    given.sources = sources;
    const double large = plan_for(given).front().budget;
    given.sites = 8192;
    return plan_for(given).front().budget / large;
  };
  EXPECT_NEAR(small_over_large(1), build_info().gpu ? 0.58 : 1, 0.01);
  EXPECT_NEAR(small_over_large(12), build_info().gpu ? 1.27 : 1, 0.01);
}

}  // namespace
}  // namespace kdslash::test
