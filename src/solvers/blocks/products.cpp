// Vectors times a small matrix: separate fields, of which there may be thousands, or the sources of one field.
#include "blocks/columns.hpp"

namespace kdslash {
namespace {

constexpr int product_patch = DeviceTraits::gpu ? 16 : 4;  // vectors of Y that a thread makes
constexpr std::int64_t panel_rows = DeviceTraits::gpu ? 1 << 15 : 128;

// On the device, in the kernels' precision, until the next call.
template <Precision precision>
const Complex<Scalar<precision>>* upload(const std::vector<std::complex<double>>& numbers) {
  const auto narrow = mapped(numbers, to_kernel<Scalar<precision>>);
  auto* const factors = work_space<Complex<Scalar<precision>>>(narrow.size());
  copy_to_device(factors, narrow.data(), narrow.size());
  return factors;
}

// Y may share fields with X, so each panel of rows is computed in `panel` first, as (row, vector).
template <class Columns, class Factor>
void multiply_panel(const Columns& y, bool adds, const Columns& x, const Factor* a, typename Columns::Entry* panel,
                    std::int64_t first_row) {
  using Real = typename Columns::Real;
  const std::int64_t rows = std::min(panel_rows, x.rows - first_row);
  Kokkos::parallel_for(
      "kdslash::matrix::multiply", Range(0, rows * patches_of(y.count, product_patch)),
      KOKKOS_LAMBDA(std::int64_t item) {
        const std::int64_t row = item % rows;
        const int first = static_cast<int>(item / rows) * product_patch;
        auto sums = zeros<Real, product_patch>();
        KDSLASH_BY_FOURS
        for (int j = 0; j < x.count; ++j) {
          const Complex<Real> entry = x.column(j)[first_row + row][0];
          KDSLASH_UNROLL
          for (int k = 0; k < product_patch; ++k) {
            if (first + k < y.count) sums[k].add(spread<Real>(a[j + x.count * (first + k)]), entry);
          }
        }
        KDSLASH_UNROLL
        for (int k = 0; k < product_patch; ++k) {
          if (first + k < y.count) panel[row + rows * (first + k)][0] = sums[k];
        }
      });
  Kokkos::parallel_for(
      "kdslash::matrix::store", Range(0, rows * y.count), KOKKOS_LAMBDA(std::int64_t i) {
        Complex<Real>& entry = y.column(static_cast<int>(i / rows))[first_row + i % rows][0];
        entry = adds ? entry + panel[i][0] : panel[i][0];
      });
}

// A team copies whole sites of A and B to its scratch, and then each thread makes one source of a site. So every field
// is read and written in order, and a result may replace A or B.
template <Precision precision, int numbers, int lanes>
struct MixSources {
  using Field = Fermions<precision, numbers>;
  using Record = typename Field::template Value<lanes>;
  using Factor = Complex<Scalar<precision>>;
  struct Target {
    Field field;
    bool adds;
    Array<const Factor*, 2> factors;  // of A and of B, row after row; or null
  };

  Array<Field, 2> given;
  Divisor sources;
  int items;
  int team_items;
  int count = 0;  // of targets
  Array<Target, 2> targets = {};

  KDSLASH_INLINE void operator()(const Team& team) const {
    auto* const stage = static_cast<Record*>(team_scratch<alignof(Record)>(team, 2 * team_items * sizeof(Record)));
    const int first = team.league_rank() * team_items, own = items - first < team_items ? items - first : team_items;
    share_out(team, own, [&](int item) {
      const Record a = given[0].template load<lanes>((first + item) * lanes);
      stage[team_items + item] = given[1].template load<lanes>((first + item) * lanes);
      stage[item] = a;
    });
    team.team_barrier();
    share_out(team, own, [&](int item) {
      const int source = item - sources.quotient(item) * sources.value();
      KDSLASH_ROLLED
      for (int t = 0; t < count; ++t) {
        const Target& target = targets[t];
        Record sum = zeros<Lanes<Scalar<precision>, lanes>, numbers>();
        KDSLASH_ROLLED
        for (int term = 0; term < 2; ++term) {
          if (target.factors[term] != nullptr)
            add_site(sum, stage + term * team_items + item - source, target.factors[term] + source);
        }
        if (target.adds)
          add(sum, spread<decltype(sum[0].re)>(1), target.field.template load<lanes>((first + item) * lanes));
        target.field.template store<lanes>((first + item) * lanes, sum);
      }
    });
  }

  KDSLASH_INLINE void add_site(Record& sum, const Record* site, const Factor* column) const {
    KDSLASH_BY_FOURS
    for (int j = 0; j < sources.value(); ++j)
      add(sum, spread<decltype(sum[0].re)>(column[j * sources.value()]), site[j]);
  }
};

template <Precision precision, int numbers, int lanes>
void mix_parity(const FermionField& a, const FermionField& b, int sources, const std::vector<Mixture>& mixtures,
                int parity) {
  using Kernel = MixSources<precision, numbers, lanes>;
  constexpr int record_bytes = sizeof(typename Kernel::Record);
  const int team_items = std::max(std::min(DeviceTraits::team_limit, 12288 / record_bytes) / sources, 1) * sources;
  Kernel kernel = {{{a.data().access<precision, numbers>(parity), b.data().access<precision, numbers>(parity)}},
                   Divisor(sources),
                   a.data().records() / lanes,
                   team_items};
  std::vector<std::complex<double>> elements;
  for (const Mixture& mixture : mixtures) {
    for (const DenseMatrix& matrix : {mixture.of_a, mixture.of_b}) {
      for (int i = 0; i < sources * sources; ++i)
        elements.push_back(i / sources < matrix.rows && i % sources < matrix.columns ? matrix(i / sources, i % sources)
                                                                                     : 0);
    }
  }
  const auto* factors = upload<precision>(elements);
  for (const Mixture& mixture : mixtures) {
    kernel.targets[kernel.count++] = {mixture.field.data().access<precision, numbers>(parity),
                                      mixture.update == Update::Add,
                                      {{factors, mixture.of_b.rows > 0 ? factors + sources * sources : nullptr}}};
    factors += 2 * sources * sources;
  }
  Teams policy(patches_of(kernel.items, team_items), DeviceTraits::gpu ? team_items : 1);
  policy.set_scratch_size(DeviceTraits::scratch_level, Kokkos::PerTeam((2 * team_items + 1) * record_bytes));
  Kokkos::parallel_for("kdslash::matrix::mix", lightweight(policy), kernel);
}

}  // namespace

void multiply_fields(VectorSet y, Update update, VectorSet x, const DenseMatrix& a) {
  with_floats(x[0], [&]<Precision precision>() {
    using Entry = typename FieldColumns<precision>::Entry;
    const auto* const factors = upload<precision>(a.elements);
    for (const int parity : parities_of(x[0])) {
      const FieldColumns<precision> from(x, parity), to(y, parity);
      const View<Pack*> panel(uninitialised("kdslash::matrix::panel"),
                              std::min(panel_rows, from.rows) * to.count * sizeof(Entry) / sizeof(Pack));
      for (std::int64_t first = 0; first < from.rows; first += panel_rows)
        multiply_panel(to, update == Update::Add, from, factors, reinterpret_cast<Entry*>(panel.data()), first);
    }
  });
}

void mix_sources(const FermionField& a, const FermionField& b, int sources, const std::vector<Mixture>& mixtures) {
  if (a.precision() == Precision::Half) throw Error("the sources of a field mix only in single or double precision");
  for (const int parity : parities_of(a)) {
    with_lanes_of(a, [&]<Precision precision, int numbers, int lanes>() {
      if constexpr (precision != Precision::Half)
        mix_parity<precision, numbers, lanes>(a, b, sources, mixtures, parity);
    });
  }
}

double block_algebra_memory(int count, double vector_bytes) {
  using Entry = FieldColumns<Precision::Double>::Entry;
  return count * std::min<double>(panel_rows * sizeof(Entry), vector_bytes) + overlaps_memory(count);
}

}  // namespace kdslash
