// Builds and packs the clover term.
#include "operators/setup/clover_field.hpp"

#include "core/message.hpp"
#include "fields/fermion_data.hpp"
#include "gauge/field_strength.hpp"

namespace kdslash {
namespace {

CloverBlocks build_blocks(const GaugeField& gauge, double of_space, double of_time) {
  const Lattice& lattice = gauge.lattice();
  require_memory(lattice.comm(), 2.0 * clover_reals * sizeof(double) * static_cast<double>(lattice.local_volume()),
                 "building the clover term");
  const CloverBlocks blocks(uninitialised("kdslash::clover::blocks"), 2, lattice.local_volume());
  const LinkHalo links(gauge, 1);
  const Box box(lattice);
  Kokkos::parallel_for(
      "kdslash::clover::build", Range(0, lattice.local_volume()), KOKKOS_LAMBDA(std::int64_t site) {
        // d = i (F_xy ∓ F_zt) and w = i (F_yz ∓ F_xt) - (F_xz ± F_yt), upper signs for chirality 0.
        Array<Link, 6> f;  // xy, xz, xt, yz, yt, zt
        KDSLASH_ROLLED
        for (int plane = 0, mu = 0; mu < 3; ++mu) {
          KDSLASH_ROLLED
          for (int nu = mu + 1; nu < 4; ++nu)
            f[plane++] = {times(nu == 3 ? of_time : of_space, field_strength(links, box.point(site), mu, nu))};
        }
        for (int chirality = 0; chirality < 2; ++chirality) {
          const double sign = 1 - 2 * chirality;
          auto& reals = blocks(chirality, site);
          reals[3] = 0;
          for (int i = 0; i < 9; ++i) {
            const auto d = times_i(f[0][i] - sign * f[5][i]);
            const auto w = times_i(f[3][i] - sign * f[2][i]) - f[1][i] - sign * f[4][i];
            put_clover_element(reals, i, d, w);
          }
        }
      });
  return blocks;
}

// The largest fourth root of tr (C - 1)⁴.
double largest_radius(const CloverBlocks& blocks) {
  return max_over(
      "kdslash::clover::radius", blocks.size(), KOKKOS_LAMBDA(std::int64_t i) {
        const Hermitian<double> square = shifted_square(expand_clover(blocks(i & 1, i >> 1), 1.0, 0.0), 0.0);
        double sum = 2 * real_dot(square.lower, square.lower);
        KDSLASH_UNROLL
        for (int k = 0; k < 6; ++k) sum += square.diagonal[k] * square.diagonal[k];
        return std::sqrt(std::sqrt(nan_to_infinity(sum)));
      });
}

// The rounding of C, times this, must stay within the precision's tolerance.
double max_condition(Precision precision) { return precision == Precision::Double ? 500 : 50; }

// Whether worst_condition is sure to be within that, where the eigenvalues of C lie within `radius` of 1.
bool surely_solvable(double radius, std::optional<double> shift, Precision precision) {
  const auto of_m = [&](double eigenvalue) { return shift ? eigenvalue * eigenvalue + *shift : eigenvalue; };
  return radius < 1 && 6 * std::max(1.0, of_m(1 + radius)) <= max_condition(precision) * of_m(1 - radius);
}

// The largest tr(M⁻¹) max(diag M), which bounds the condition number up to a factor 6; infinite unless every block M
// is positive definite.
double worst_condition(const CloverBlocks& blocks, bool squared, double shift) {
  return max_over(
      "kdslash::clover::condition", blocks.size(), KOKKOS_LAMBDA(std::int64_t i) {
        Hermitian<double> block = expand_clover(blocks(i & 1, i >> 1), 1.0);
        if (squared) block = shifted_square(block, shift);
        double trace = 0;
        double scale = 1;
        KDSLASH_ROLLED
        for (int k = 0; k < 6; ++k) {
          Hermitian<double> factors = block;
          HalfSpinor<double> unit = {};
          unit[k].re = 1;
          trace += solve(factors, unit)[k].re + (factors.diagonal[k] > 0 ? 0 : HUGE_VAL);
          scale = larger(scale, block.diagonal[k]);
        }
        return nan_to_infinity(trace * scale);
      });
}

template <class Store, int reals>
std::array<Storage, 2> pack_blocks(const WideView<Block<reals>**>& blocks, const Lattice& lattice,
                                   const Layout& layout) {
  const int sites = layout.groups * layout.lanes;
  require_memory(lattice.comm(), 2 * static_cast<double>(Store::bytes(sites)), "the clover term");
  const Point extents = to_point(lattice.local());
  std::array<Storage, 2> packed;
  for (int parity = 0; parity < 2; ++parity) {
    packed.at(parity) = Store::allocate("kdslash::clover", sites);
    const Store records(packed.at(parity));
    Kokkos::parallel_for(
        "kdslash::clover::pack", Range(0, std::int64_t{2} * sites), KOKKOS_LAMBDA(std::int64_t i) {
          const int index = static_cast<int>(i >> 1);
          const int site = natural_index(layout.point(index / layout.lanes, index % layout.lanes, parity), extents);
          typename Store::template Value<1> value;
          KDSLASH_UNROLL
          for (int k = 0; k < reals; ++k)
            value[k] = static_cast<typename Store::template Real<1>>(blocks(i & 1, site)[k]);
          records.template store<1, Reuse::Likely>(index, value, static_cast<int>(i & 1));
        });
  }
  return packed;
}

// Names the first singular site of the lowest rank that has one. Collective.
std::string describe_singular(const Lattice& lattice, std::optional<int> site) {
  const auto [x, y, z, t] = lattice.global_coordinates(site.value_or(0));
  const auto mine = concat("the clover term is singular at site (", x, ", ", y, ", ", z, ", ", t,
                           "); change kappa, csw or the twist");
  const auto texts = all_gather(lattice.comm(), site ? mine : "");
  return *std::ranges::min_element(texts, {}, &std::string::empty);
}

}  // namespace

CloverField make_clover_field(const GaugeField& gauge, const Layout& layout, Precision precision,
                              const CloverCoefficients& coefficients, std::optional<double> shift) {
  const Lattice& lattice = gauge.lattice();
  if (coefficients.own) require_same_lattice(coefficients.own->data().lattice, lattice);
  const CloverBlocks blocks =
      coefficients.own ? coefficients.own->data().blocks : build_blocks(gauge, coefficients.space, coefficients.time);
  CloverField field;
  field.built = field.coefficients = coefficients;
  field.shift = shift;
  field.radius = all_reduce(lattice.comm(), largest_radius(blocks), MPI_MAX);
  field.blocks = with_precision(
      precision, [&]<Precision stored>() { return pack_blocks<CloverRecords<stored>>(blocks, lattice, layout); });

  if (surely_solvable(field.radius, shift, precision) ||
      all_reduce(lattice.comm(), worst_condition(blocks, shift.has_value(), shift.value_or(0)), MPI_MAX) <=
          max_condition(precision))
    return field;

  require_memory(lattice.comm(), (shift ? 144.0 : 72.0) * sizeof(double) * static_cast<double>(lattice.local_volume()),
                 "inverting the clover term");
  const InverseBlocks inverses(uninitialised("kdslash::clover::inverses"), 2, lattice.local_volume());
  const InverseBlocks quotients(uninitialised("kdslash::clover::quotients"), 2, shift ? lattice.local_volume() : 0);
  field.singular = describe_singular(lattice, invert_blocks(inverses, quotients, blocks, shift));
  if (!field.singular.empty()) return field;
  with_precision(precision, [&]<Precision stored>() {
    field.inverses = pack_blocks<InverseRecords<stored>>(inverses, lattice, layout);
    if (shift) field.quotients = pack_blocks<InverseRecords<stored>>(quotients, lattice, layout);
  });
  return field;
}

bool rescale(CloverField& field, Precision precision, const CloverCoefficients& coefficients,
             std::optional<double> shift) {
  if (coefficients == field.coefficients && shift == field.shift) return true;
  const auto& [space, time, own] = field.built;
  if (own != coefficients.own) return false;
  const double scale = std::abs(space) > std::abs(time) ? coefficients.space / space : coefficients.time / time;
  const bool multiple =
      std::abs(coefficients.space * time - coefficients.time * space) <= 1e-15 * std::abs(scale * space * time);
  // Kernels square 1 / scale in their own precision.
  const bool moderate = std::abs(scale) >= 1e-3 && std::abs(scale) <= 1e3;
  if (!multiple || !moderate || !surely_solvable(std::abs(scale) * field.radius, shift, precision)) return false;
  field.inverses = field.quotients = {};
  field.singular.clear();
  field.scale = scale;
  field.coefficients = coefficients;
  field.shift = shift;
  return true;
}

}  // namespace kdslash
