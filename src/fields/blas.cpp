// Vector algebra. Real operations on floating-point fields go to Kokkos Kernels, which sees a parity as one flat
// vector; the rest need the accessors.
#include <KokkosBlas1_axpby.hpp>
#include <KokkosBlas1_dot.hpp>

#include "algebra/spinor.hpp"
#include "core/message.hpp"
#include "fields/by_source.hpp"
#include "fields/elementwise.hpp"
#include "fields/site_access.hpp"
#include "fields/weighted_sum.hpp"

namespace kdslash {
namespace {

void require_alike(const FermionField& x, const FermionField& y) {
  require_same_lattice(x.lattice(), y.lattice());
  if (x.shape() == y.shape() && x.sites() == y.sites()) return;
  throw Error("vector algebra needs fields of one shape and set of sites");
}

// Calls f(x, y) on the reals of one parity, padding included, in pieces: on a GPU, Kokkos Kernels counts in 32 bits.
template <class T, class Function>
void for_flat_pieces(const FermionField& x, const FermionField& y, int parity, const Function& f) {
  constexpr std::size_t piece = std::size_t{1} << 30;
  const auto reals_of = [parity](const FermionField& field) {
    return reinterpret_cast<T*>(field.data().parities.at(parity).data());
  };
  const std::size_t reals = x.data().parities.at(parity).span() * (sizeof(Pack) / sizeof(T));
  for (std::size_t first = 0; first < reals; first += piece) {
    const std::size_t count = std::min(piece, reals - first);
    f(Unmanaged<const T*>(reals_of(x) + first, count), Unmanaged<T*>(reals_of(y) + first, count));
  }
}

template <class T>
void real_axpby(double a, const FermionField& from, double b, const FermionField& to, int parity) {
  for_flat_pieces<T>(from, to, parity, [&](const auto& x, const auto& y) {
    KokkosBlas::axpby(static_cast<T>(a), x, static_cast<T>(b), y);
  });
}

template <Precision precision, int count, int lanes>
void complex_axpby(std::complex<double> a, const FermionField& from, std::complex<double> b, const FermionField& to,
                   int parity) {
  using Real = Lanes<Scalar<precision>, lanes>;
  const auto x = from.data().access<precision, count>(parity);
  const auto y = to.data().access<precision, count>(parity);
  const auto x_factor = to_kernel<Real>(a);
  const auto y_factor = to_kernel<Real>(b);
  const bool reads_y = b != 0.0;
  for_each_record<lanes>(
      "kdslash::blas::axpby", to, 1, KOKKOS_LAMBDA(int i, int /*source*/) {
        auto sum = times(x_factor, x.template load<lanes>(i));
        if (reads_y) add(sum, y_factor, y.template load<lanes>(i));
        y.template store<lanes>(i, sum);
      });
}

template <int count>
struct Combination {
  AnyFermions<count> out, x, y;
  Array<Complex<double>, max_slices> a, b;

  KDSLASH_INLINE void operator()(int i, int source) const {
    auto sum = zeros<double, count>();
    const Complex<double> of_x = a[source];
    const Complex<double> of_y = b[source];
    if (of_x.re != 0 || of_x.im != 0) add(sum, of_x, x.load(x.index_of(out, i)));
    if (of_y.re != 0 || of_y.im != 0) add(sum, of_y, y.load(y.index_of(out, i)));
    out.store(i, sum);
  }
};

template <int count>
void combine_parity(const FermionField& out, const PerSource& a, const FermionField& x, const PerSource& b,
                    const FermionField& y, int parity) {
  Combination<count> body = {{out, parity}, {x, parity}, {y, parity}, {}, {}};
  const std::size_t sources = std::max(a.size(), b.size());
  for (std::size_t i = 0; i < sources; ++i) {
    body.a[i] = to_kernel<double>(a[i % a.size()]);
    body.b[i] = to_kernel<double>(b[i % b.size()]);
  }
  for_each_record<1>("kdslash::blas::combine", out, static_cast<int>(sources), body);
}

// Up to n fields of a set, for one kernel.
template <int count, int n>
struct FieldBlock {
  Array<AnyFermions<count>, n> fields;
  int size;

  FieldBlock(VectorSet set, int parity) : size(std::min<int>(n, static_cast<int>(set.size()))) {
    for (int j = 0; j < size; ++j) fields[j] = {set[j], parity};
  }
};

// Queues the products of the set's first n fields with `right`, which is read once for all of them. They are formed in
// double, where the squares of any float field are in range.
template <int count, int n>
void gather_block(VectorSet left, const FermionField& right, int sources, int parity) {
  const FieldBlock<count, n> x(left, parity);
  const AnyFermions<count> y(right, parity);
  const auto is_right = [&](const FermionField& field) {
    return field.data().span(parity).packs == right.data().span(parity).packs;
  };
  const auto same = static_cast<int>(std::ranges::find_if(left, is_right) - left.begin());
  Summation::shared().gather<2 * n, 1>(
      "kdslash::blas::dot", right, sources, KOKKOS_LAMBDA(int i, int /*source*/, Sums<2 * n>& sums) {
        const auto value = y.load(i);
        KDSLASH_UNROLL
        for (int j = 0; j < n; ++j) {
          if (j < x.size) sums.add(2 * j, dot(j == same ? value : x.fields[j].load(x.fields[j].index_of(y, i)), value));
        }
      });
}

constexpr int product_block = 4;

template <Precision precision, int count, int lanes>
void sum_terms(const FermionField& to, VectorSet terms, const Complex<double>* factors, int sources, int parity) {
  using Real = Lanes<Scalar<precision>, lanes>;
  const int size = static_cast<int>(terms.size());
  const auto out = to.data().access<precision, count>(parity);
  Array<Fermions<precision, count>, max_terms> x;
  for (int j = 0; j < size; ++j) x[j] = terms[j].data().access<precision, count>(parity);
  for_each_record<lanes>(
      "kdslash::blas::weighted_sum", to, sources, KOKKOS_LAMBDA(int i, int source) {
        auto sum = zeros<Real, count>();
        for (int j = 0; j < size; ++j) {
          const Complex<double> a = factors[j * sources + source];
          if (a.re != 0 || a.im != 0) add(sum, spread<Real>(a), x[j].template load<lanes>(i));
        }
        out.template store<lanes>(i, sum);
      });
}

}  // namespace

Summation& Summation::shared() {
  static std::optional<Summation> summation;
  if (!summation) {
    summation.emplace();
    Kokkos::push_finalize_hook([] { summation.reset(); });
  }
  return *summation;
}

void Summation::keep() {
  if (kept_ + entries_ > std::ssize(totals_)) take_kept();
  launch(partials_.data(), totals_.data() + kept_, OnlySum{});
  kept_ += entries_;
}

void Summation::take_kept() {
  summed_.record(Space());
  summed_.wait();
  taken_.insert(taken_.end(), totals_.data(), totals_.data() + kept_);
  kept_ = 0;
}

std::vector<double> Summation::collect(MPI_Comm comm) {
  take_kept();
  sum_in_place(comm, taken_.data(), taken_.size());
  return std::exchange(taken_, {});
}

void combine(FermionField& out, const PerSource& a, const FermionField& x, const PerSource& b, const FermionField& y) {
  require_alike(out, x);
  require_alike(out, y);
  for (const int parity : parities_of(out))
    (is_spinor(out) ? combine_parity<12> : combine_parity<3>)(out, a, x, b, y, parity);
}

void axpby(std::complex<double> a, const FermionField& x, std::complex<double> b, FermionField& y) {
  require_alike(x, y);
  if (x.precision() != y.precision()) return combine(y, {a}, x, {b}, y);
  // Kokkos Kernels takes in a field's padding, which stays zero under finite factors alone.
  const bool flat =
      a.imag() == 0 && b.imag() == 0 && std::isfinite(a.real() + b.real()) && y.precision() != Precision::Half;
  for (const int parity : parities_of(y)) {
    if (flat) {
      (y.precision() == Precision::Double ? real_axpby<double> : real_axpby<float>)(a.real(), x, b.real(), y, parity);
    } else {
      with_lanes_of(y, [&]<Precision precision, int count, int lanes>() {
        complex_axpby<precision, count, lanes>(a, x, b, y, parity);
      });
    }
  }
}

std::vector<PerSource> inner_products(const std::vector<Pairing>& pairings, int sources) {
  // Calls visit(the fields that one kernel takes, their partner, parity, the number of their first product).
  const auto for_each_kernel = [&](const auto& visit) {
    std::size_t done = 0;
    for (const auto& [left, right] : pairings) {
      for (const int parity : parities_of(right)) {
        for (std::size_t j = 0; j < left.size(); j += product_block)
          visit(left.subspan(j, std::min<std::size_t>(product_block, left.size() - j)), right, parity, done + j);
      }
      done += left.size();
    }
  };
  std::vector<PerSource> products;
  for (const auto& [left, right] : pairings) {
    for (const FermionField& field : left) require_alike(field, right);
    products.resize(products.size() + left.size(), PerSource(sources));
  }
  for_each_kernel([&](VectorSet left, const FermionField& right, int parity, std::size_t /*first*/) {
    const auto one = is_spinor(right) ? gather_block<12, 1> : gather_block<3, 1>;
    const auto several = is_spinor(right) ? gather_block<12, product_block> : gather_block<3, product_block>;
    (left.size() == 1 ? one : several)(left, right, sources, parity);
    Summation::shared().keep();
  });
  const std::vector<double> totals = Summation::shared().collect(pairings.front().right.lattice().comm());
  const double* next = totals.data();
  for_each_kernel([&](VectorSet left, const FermionField& /*right*/, int /*parity*/, std::size_t first) {
    const std::size_t block = left.size() == 1 ? 1 : product_block;
    for (std::size_t i = 0; i < sources * block; ++i, next += 2) {
      if (i % block < left.size()) products[first + i % block][i / block] += std::complex(next[0], next[1]);
    }
  });
  return products;
}

std::vector<PerSource> inner_products(VectorSet x, VectorSet y, int sources) {
  std::vector<Pairing> pairings;
  for (const FermionField& right : y) pairings.push_back({x, right});
  return inner_products(pairings, sources);
}

View<Complex<double>*> to_device_factors(const std::vector<std::complex<double>>& factors) {
  const auto host = mapped(factors, to_kernel<double>);
  return to_device("kdslash::blas::factors", host.data(), host.size());
}

void weighted_sum(const FermionField& out, VectorSet terms, const Complex<double>* factors, int sources) {
  if (std::ssize(terms) > max_terms) throw Error(concat("a weighted sum has at most ", max_terms, " terms"));
  for (const FermionField& term : terms) {
    require_alike(term, out);
    if (term.precision() != out.precision()) throw Error("a weighted sum needs fields of one precision");
  }
  for (const int parity : parities_of(out)) {
    with_lanes_of(out, [&]<Precision precision, int count, int lanes>() {
      sum_terms<precision, count, lanes>(out, terms, factors, sources, parity);
    });
  }
}

void add_combinations(VectorSet y, const std::vector<PerSource>& a, VectorSet x) {
  if (x.empty()) return;
  const std::size_t sources = a.at(0).size();
  if (a.size() != x.size() * y.size() || std::ranges::count(a, sources, &PerSource::size) != std::ssize(a))
    throw Error("each pair of fields needs a factor for each source");
  for (std::size_t k = 0; k < y.size(); ++k) {
    FermionField sum = y[k];
    std::vector<FermionField> terms = {sum};
    PerSource factors(sources, 1);
    for (std::size_t j = 0; j < x.size(); ++j) {
      const PerSource& own = a[k * x.size() + j];
      if (x[j].precision() == sum.precision()) {
        terms.push_back(x[j]);
        factors.insert(factors.end(), own.begin(), own.end());
      } else {
        combine(sum, own, x[j], {1}, sum);
      }
      if (std::ssize(terms) < max_terms && j + 1 < x.size()) continue;
      weighted_sum(sum, terms, to_device_factors(factors).data(), static_cast<int>(sources));
      terms = {sum};
      factors.resize(sources);
    }
  }
}

std::vector<double> norms(const FermionField& x, int sources) {
  if (sources == 1 && !DeviceTraits::gpu) return {std::sqrt(norm2(x))};
  return mapped(inner_products(x, x, sources), [](std::complex<double> square) { return std::sqrt(square.real()); });
}

std::complex<double> inner_product(const FermionField& x, const FermionField& y) {
  return inner_products(x, y, 1).front();
}

double norm2(const FermionField& x) {
  if (x.precision() != Precision::Double) return inner_product(x, x).real();
  double sum = 0;
  for (const int parity : parities_of(x))
    for_flat_pieces<double>(x, x, parity,
                            [&](const auto& piece, const auto&) { sum += KokkosBlas::dot(piece, piece); });
  return all_reduce(x.lattice().comm(), sum, MPI_SUM);
}

void add_chiral_half(FermionField& to, int to_slice, const FermionField& from, int from_slice, int chirality) {
  const SiteAccess<12> target(to);
  const SiteAccess<12> source(from);
  for_each_site(
      "kdslash::blas::chiral", to, 1, KOKKOS_LAMBDA(const Point& p, int /*slice*/) {
        const auto half = chiral_half(source.load(p, from_slice), chirality);
        const auto none = zeros<double, 6>();
        auto sum = target.load(p, to_slice);
        add(sum, 0.5, chirality == 0 ? join_chiral(half, none) : join_chiral(none, half));
        target.store(p, to_slice, sum);
      });
}

}  // namespace kdslash
