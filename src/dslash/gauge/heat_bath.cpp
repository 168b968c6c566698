// Generates links with the weight exp(β/3 Σ Re tr plaquette).
//
// A link U enters that sum as Re tr(U Σ), where Σ is the sum of its six staples, reversed. It is updated in each of
// three SU(2) subgroups in turn (Cabibbo and Marinari). There only the quaternion part k v of U Σ matters, with k > 0
// and v in SU(2), and U becomes a v† U:
// - The heat bath draws a from SU(2) with the weight exp(β/3 k tr a).
// - Overrelaxation takes a = v†, which moves U as far as it can go with the same action.
// Links of one direction and parity share no plaquette, so each of those eight sets is updated at once.
#include "gauge/heat_bath.hpp"

#include "fields/random.hpp"
#include "gauge/staples.hpp"
#include "gauge/stored_signs.hpp"
#include "options/parameter.hpp"

namespace kdslash {
namespace {

constexpr int overrelaxations = 4;

// The matrix [[a, b], [-conj(b), conj(a)]].
struct Quaternion {
  Complex<double> a, b;

  KDSLASH_INLINE Quaternion operator*(const Quaternion& q) const {
    return {a * q.a - b * conj(q.b), a * q.b + b * conj(q.a)};
  }

  // Multiplies rows i and j of m.
  KDSLASH_INLINE void rotate(Link& m, int i, int j) const {
    KDSLASH_UNROLL
    for (int column = 0; column < 3; ++column) {
      const Complex<double> upper = m(i, column);
      m(i, column) = a * upper + b * m(j, column);
      m(j, column) = conj(a) * m(j, column) - conj(b) * upper;
    }
  }
};

// The numbers of one link in one sweep, in (0, 1].
struct Draws {
  RandomStream stream;
  int counter = 0;

  KDSLASH_INLINE double next() { return (1 - stream.uniform(counter++)) / 2; }
};

// The real part c of an SU(2) matrix with the weight exp(strength c). Its density is that times sqrt(1 - c²), and it is
// found by rejection. Kennedy and Pendleton's proposal is nearly always accepted if the strength is large, and nearly
// never if it is small; there Creutz's serves.
KOKKOS_INLINE_FUNCTION double draw_real_part(double strength, Draws& draws) {
  while (true) {
    const double u = draws.next(), v = draws.next(), w = draws.next(), test = draws.next();
    if (strength > 2) {
      const double cosine = std::cos(2 * M_PI * w);
      const double fall = -(std::log(u) + std::log(v) * cosine * cosine) / strength;
      if (test * test <= 1 - fall / 2) return 1 - fall;
    } else {
      const double c = strength > 1e-12 ? 1 + std::log1p(u * std::expm1(-2 * strength)) / strength : 2 * u - 1;
      if (test * test <= 1 - c * c) return c;
    }
  }
}

KOKKOS_INLINE_FUNCTION Quaternion draw(double strength, Draws& draws) {
  const double c = draw_real_part(strength, draws);
  const double z = 2 * draws.next() - 1;
  const double angle = 2 * M_PI * draws.next();
  const double radius = std::sqrt(1 - c * c), across = radius * std::sqrt(1 - z * z);
  return {{c, radius * z}, {across * std::cos(angle), across * std::sin(angle)}};
}

template <bool heats>
void update_links(const GaugeField& gauge, const LinkHalo& halo, int mu, int parity, double beta, std::uint64_t key) {
  const LinkView links = gauge.data().links;
  const Box box(gauge.lattice());
  Kokkos::parallel_for(
      heats ? "kdslash::heat_bath" : "kdslash::overrelaxation",
      lightweight(Range(0, gauge.lattice().local_volume() / 2)), KOKKOS_LAMBDA(std::int64_t half) {
        Point p = box.point(2 * half);
        p.x += parity_of(p) ^ parity;
        Link staples = {};
        KDSLASH_ROLLED
        for (int nu = 0; nu < 4; ++nu) {
          if (nu != mu) add_staples(staples, 1, halo, p, mu, nu, halo, mu);
        }
        Link u = halo(p, mu);
        Link w = u * adjoint(staples);
        Draws draws = {RandomStream(key, box.global_site(p), mu)};
        KDSLASH_UNROLL
        for (int subgroup = 0; subgroup < 3; ++subgroup) {
          const int i = subgroup / 2, j = subgroup == 0 ? 1 : 2;
          const Quaternion twice = {w(i, i) + conj(w(j, j)), w(i, j) - conj(w(j, i))};
          const double two_k = std::sqrt(abs2(twice.a) + abs2(twice.b));
          const Quaternion v_dagger =
              two_k > 0 ? Quaternion{1 / two_k * conj(twice.a), -1 / two_k * twice.b} : Quaternion{{1, 0}, {}};
          const Quaternion step = (heats ? draw(beta / 3 * two_k, draws) : v_dagger) * v_dagger;
          step.rotate(u, i, j);
          step.rotate(w, i, j);
        }
        // Rounding would else take the links out of SU(3).
        links(mu, natural_index(p, box.extents)) = heats ? unitarised(u) : u;
      });
}

// A chain with the same seed, from links that have lost their record, must not repeat the random numbers that made
// them.
std::uint64_t chain_key(const GaugeField& gauge, std::uint64_t seed) {
  for (const std::complex<double> element : gauge.gather(std::vector<Coordinates>(1)))
    seed = RandomStream(seed, std::llround(0x1p40 * element.real()), 0).key();
  return seed;
}

}  // namespace

ChainRecord begin_chain(GaugeField& gauge, const HeatBath& chain, std::uint64_t seed) {
  MPI_Comm comm = gauge.lattice().comm();
  require_same_values(comm, chain);
  require_same(comm, {concat("seed ", seed)});
  check_values(chain);
  // Links may have been written on some ranks only.
  if (all_reduce(comm, gauge.data().built_in || gauge.chain() ? 0 : 1, MPI_MAX) > 0) gauge.data().forget_origin();
  const std::optional<ChainRecord> before = gauge.chain();
  if (!chain.beta && !before && !gauge.data().built_in)
    throw BadSetting("the links to start from do not record the coupling that they were made at; give `beta`");
  take_signs_out(gauge, "the links to start from");
  const GaugeObservables start = measure(gauge);
  if (!(std::max(start.unitarity_error, start.determinant_error) <= 1e-5)) {
    throw Error(concat("a heat bath needs links in SU(3), without phases or open boundaries, but these are ",
                       std::max(start.unitarity_error, start.determinant_error), " from it"));
  }
  const std::int64_t update = before ? before->update : 0;
  return {.beta = chain.beta.value_or(before ? before->beta : 6.0),
          .seed = seed,
          .key = before && before->seed == seed ? before->key : chain_key(gauge, seed),
          .update = update,
          .goal = update + chain.updates};
}

void run_chain(GaugeField& gauge, ChainRecord record, const std::function<bool()>& goes_on) {
  const LinkHalo halo(gauge, 1);
  for (bool wanted = true; wanted && record.update < record.goal; wanted = goes_on()) {
    const std::uint64_t key = RandomStream(record.key, record.update++, 0).key();
    for (int step = 0; step < 8 * (1 + overrelaxations); ++step) {
      const int mu = step / 2 % 4;
      (step < 8 ? update_links<true> : update_links<false>)(gauge, halo, mu, step % 2, record.beta, key);
      halo.refresh(gauge.lattice(), mu);
    }
    gauge.data().chain = record;
  }
}

void set_chain(GaugeField& gauge, const std::optional<ChainRecord>& record) { gauge.data().chain = record; }

void generate(GaugeField& gauge, const HeatBath& chain, std::uint64_t seed, const std::function<void(int)>& updated) {
  int updates = 0;
  run_chain(gauge, begin_chain(gauge, chain, seed), [&] {
    if (updated) updated(++updates);
    return true;
  });
}

GaugeField quenched_gauge(const Lattice& lattice, std::uint64_t seed, const HeatBath& chain) {
  GaugeField gauge(lattice);
  generate(gauge, chain, seed);
  return gauge;
}

}  // namespace kdslash
