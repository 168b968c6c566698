// Links with random signs, twists and U(1) phases give what their declaration means. Without one they give the right
// result, or are refused.
#include <numbers>
#include <random>

#include "support.hpp"

namespace kdslash::test {
namespace {

using reference::LinkField;

// What is put into the links of one case. The twists and U(1) phases are physics, and the rest is bookkeeping.
struct Dressing {
  std::array<double, 4> twist = {};   // across each boundary, in units of π
  std::array<double, 4> spread = {};  // on every link, as an imaginary chemical potential is
  double field = 0;                   // the t links have a phase of this times x
  double noise = 0;                   // the width of random U(1) phases
  bool sign = false;
  bool milc = false;
  int sign_shift = 0;  // of the sign's slices, as for another origin

  std::string text() const {
    return concat("twist ", twist[0], ' ', twist[3], ", spread ", spread[0], ' ', spread[3], ", field ", field,
                  ", noise ", noise, ", sign ", sign, " shifted by ", sign_shift, ", milc ", milc);
  }
};

class Signs : public testing::TestWithParam<int> {
 protected:
  bool chance(double p) { return std::bernoulli_distribution(p)(random_); }
  double between(double least, double most) { return std::uniform_real_distribution(least, most)(random_); }

  Dressing draw() {
    Dressing d = {.sign = chance(0.5), .milc = chance(0.25)};
    for (int mu = 0; mu < 4; ++mu) {
      if (chance(0.3)) d.twist.at(mu) = chance(0.3) ? 1 : between(-1, 1);
      if (chance(0.2)) d.spread.at(mu) = between(-1, 1);
    }
    // A twist of π along t is the sign. One near an odd multiple of π/3 looks like it, which is a convention.
    if (std::abs(std::remainder(3 * d.twist[3], 1.0)) < 0.15) d.twist[3] = 0;
    if (chance(0.15)) d.field = 2.0 / lattice_.global()[0];
    if (chance(0.2)) d.noise = chance(0.5) ? 1 : 0.01;
    if (d.sign && chance(0.2)) d.sign_shift = 1 + static_cast<int>(random_() % 2);
    return d;
  }

  // The phase of a link of this length is that of its steps together.
  LinkField with_physics(const LinkField& links, int length, const Dressing& d) const {
    return [=, extents = lattice_.global()](const Coordinates& start, int mu) {
      double angle = 0;
      for (int step = 0; step < length; ++step) {
        const Coordinates x = reference::shifted(extents, start, {mu, step});
        angle += d.spread.at(mu) + (x.at(mu) == extents.at(mu) - 1 ? d.twist.at(mu) : 0) +
                 (mu == 3 ? d.field * x[0] : 0) +
                 d.noise * random_component(7, reference::site_index(extents, x), 0, mu).real();
      }
      return std::polar(1.0, std::numbers::pi * angle) * links(start, mu);
    };
  }

  LinkField with_signs(const LinkField& links, int length, bool sign, int shift, bool milc) const {
    return [=, slices = lattice_.global()[3]](const Coordinates& x, int mu) {
      const std::array powers = {x[3], x[3] + x[0], x[3] + x[0] + x[1], 0};
      const bool crosses = sign && mu == 3 && (x[3] + shift) % slices >= slices - length;
      return ((milc ? powers.at(mu) : 0) % 2 != 0) != crosses ? -1.0 * links(x, mu) : links(x, mu);
    };
  }

  // The reference's hop with periodic fermions. It adds the staggered phases.
  Vector expected(const Action& action, const reference::Links& links, const FermionField& in) const {
    const Application periodic = {.action = action, .time_boundary = TimeBoundary::Periodic};
    return values_of(lattice_.global(), reference::evaluate(lattice_.global(), periodic, links, host_field(in)));
  }

  // `bare` has the thin links, or the fat and the long ones.
  void check(const std::vector<LinkField>& bare, const Action& kind, const Dressing& d) {
    SCOPED_TRACE(concat(name(kind), ": ", d.text()));
    std::vector<GaugeField> stored;
    std::vector<LinkField> meant;
    for (int i = 0; i < std::ssize(bare); ++i) {
      const LinkField physical = with_physics(bare[i], 1 + 2 * i, d);
      stored.push_back(make_gauge(lattice_, with_signs(physical, 1 + 2 * i, d.sign, d.sign_shift, d.milc)));
      meant.push_back(with_signs(physical, 1 + 2 * i, true, d.sign_shift, false));
    }
    FermionField in(lattice_, field_shape(kind), Precision::Double);
    fill_random(in, field_seed);
    const auto hop = [&](StoredPhases declared) {
      for (GaugeField& field : stored) field.declare(declared);
      const Action action =
          bare.size() == 1 ? kind : ImprovedStaggered{.fat_links = stored[0], .long_links = stored[1]};
      return values_of(applied(make_operator(stored[0], action), in, {Form::Hop, Dagger::No}));
    };
    const auto hop_on = [&](const std::vector<LinkField>& links) {
      return expected(
          kind, links.size() == 1 ? reference::Links{links[0]} : reference::Links{nullptr, links[0], links[1]}, in);
    };
    // The stored links, times signs that leave those which the reference should see.
    const auto hop_on_stored = [&](bool sign, bool milc) {
      std::vector<LinkField> links;
      links.reserve(bare.size());
      for (int i = 0; i < std::ssize(bare); ++i)
        links.push_back(with_signs(host_links(stored[i]), 1 + 2 * i, sign, 0, milc));
      return hop_on(links);
    };
    const bool staggered = field_shape(kind).spins == 1;
    EXPECT_LE(relative_error(hop(StoredPhases::Bare), hop_on_stored(true, false)), 1e-12);
    EXPECT_LE(relative_error(hop(StoredPhases::Antiperiodic), hop_on_stored(false, false)), 1e-12);
    EXPECT_LE(relative_error(hop(StoredPhases::All), hop_on_stored(false, staggered)), 1e-12);

    const Vector right = hop_on(meant);
    const bool hidden = d.noise == 1;
    if (d.milc && d.sign && d.sign_shift == 0) {
      EXPECT_LE(relative_error(hop(StoredPhases::Milc), right), 1e-12);
    }
    // Under random U(1) phases nothing can be seen, which is the other convention.
    if (hidden && (d.sign || d.milc)) return;
    if (d.milc || d.sign_shift != 0 || (d.twist[3] != 0 && !hidden)) {
      EXPECT_THAT([&] { hop(StoredPhases::None); }, refuses("stored.phases"));
    } else {
      EXPECT_LE(relative_error(hop(StoredPhases::None), right), 1e-12);
    }
  }

  std::mt19937_64 random_{static_cast<std::uint64_t>(GetParam())};
  Lattice lattice_ =
      lattice_of_parts(GetParam() % 3 == 0 ? Extents{4, 6, 4, 6} : Extents{4, 4, 4, 4}, grid_along(3 - GetParam() % 4));
};

TEST_P(Signs, ThinLinksGiveWhatTheyMeanOrAreRefused) {
  const LinkField thin = host_links(random_gauge(lattice_, GetParam()));
  for (int i = 0; i < 8; ++i) check({thin}, i % 2 == 0 ? Action(Wilson()) : Staggered(), draw());
}

TEST_P(Signs, FatAndLongLinksGiveWhatTheyMeanOrAreRefused) {
  const GaugeField thin = quenched_gauge(lattice_, GetParam(), {.beta = 5.8, .updates = 5});
  const StaggeredLinks links = GetParam() % 2 == 0 ? staggered_links(thin, Hisq()) : staggered_links(thin, Asqtad());
  for (int i = 0; i < 6; ++i)
    check({host_links(links.fat_links), host_links(links.long_links)}, ImprovedStaggered(), draw());
}

INSTANTIATE_TEST_SUITE_P(Seeds, Signs, testing::Range(1, 9));

}  // namespace
}  // namespace kdslash::test
