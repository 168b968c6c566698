// Fields of any number of components, and sets of them.
#include "blocks/vectors.hpp"
#include "support.hpp"

namespace kdslash::test {
namespace {

class AnyShape : public testing::TestWithParam<FieldShape> {
 protected:
  std::vector<FermionField> random_set(int count, std::uint64_t seed, Precision precision) const {
    std::vector<FermionField> fields;
    for (int i = 0; i < count; ++i) fill_random(fields.emplace_back(lattice, GetParam(), precision), seed + i);
    return fields;
  }
  static int sources() { return GetParam().slices; }
  static int source_of(std::size_t i) { return static_cast<int>(i / GetParam().numbers_per_slice() % sources()); }
  static double bound(Precision precision) { return 10 * tolerance(precision, Reconstruct::Eighteen); }

  Lattice lattice = lattice_of_parts({4, 2, 2, 6}, grid_along(3));
};

TEST_P(AnyShape, KeepsWhatIsWrittenAndCopied) {
  const FermionField original = random_set(1, 1, Precision::Double)[0];
  const Complex last =
      random_component(1, lattice.global_volume() - 1, sources() - 1, GetParam().numbers_per_slice() - 1);
  EXPECT_LE(std::abs(values_of(original).back() - last), 1e-15);
  for (const Precision precision : precisions) {
    FermionField written(lattice, GetParam(), precision);
    FermionField copied(lattice, GetParam(), Precision::Double);
    assign(written, host_field(original));
    copy(copied, written);
    EXPECT_LE(relative_error(copied, original), bound(precision));
  }
}

TEST_P(AnyShape, HasBlockProducts) {
  for (const Precision precision : precisions) {
    const auto x = random_set(7, 1, precision);
    const auto y = random_set(2, 5, precision);
    Vector found;
    Vector expected;
    for (const PerSource& entry : inner_products({{x, y[0]}, {x, y[1]}}, sources()))
      found.insert(found.end(), entry.begin(), entry.end());
    for (const FermionField& right : y) {
      for (const FermionField& left : x) {
        const Vector a = values_of(left);
        const Vector b = values_of(right);
        Vector sums(sources());
        for (std::size_t i = 0; i < a.size(); ++i) sums[source_of(i)] += std::conj(a[i]) * b[i];
        expected.insert(expected.end(), sums.begin(), sums.end());
      }
    }
    EXPECT_LE(relative_error(found, expected), bound(precision)) << name(precision);
  }
}

// More terms than one kernel takes, of which the last is the result itself.
TEST_P(AnyShape, HasLinearCombinations) {
  for (const Precision precision : precisions) {
    for (const Precision result : {precision, Precision::Double}) {
      auto x = random_set(19, 1, precision);
      x.push_back(random_set(1, 30, result)[0]);
      std::vector<Term> terms;
      Vector expected(values_of(x[0]).size());
      for (const FermionField& field : x) {
        PerSource factors;
        for (int i = 0; i < sources(); ++i) factors.push_back(std::polar(1.0, i + 0.3 * std::ssize(terms)));
        terms.push_back({factors, field});
        const Vector values = values_of(field);
        for (std::size_t i = 0; i < values.size(); ++i) expected[i] += factors[source_of(i)] * values[i];
      }
      combine(x.back(), terms);
      EXPECT_LE(relative_error(values_of(x.back()), expected), bound(precision));
    }
  }
}

// Separate fields are the basis, and the slices of one field are made orthonormal to them, in each pair of precisions.
TEST_P(AnyShape, HasABlockAlgebraOnSlicesAndOnFields) {
  for (const Precision of_basis : precisions) {
    for (const Precision of_block : precisions) {
      const FermionField block = random_set(1, 20, of_block)[0];
      std::vector<FermionField> all = make_vectors(5, block, sources(), of_basis);
      for (int i = 0; i < 5; ++i) fill_random(all[i], i);
      orthonormalise(all, VectorSet());
      orthonormalise({block, sources()}, all);
      for (int i = 0; i < sources(); ++i)
        copy_slice(all.emplace_back(make_vectors(1, block, sources())[0]), 0, block, i);
      for (std::size_t i = 0; i < all.size(); ++i) {
        for (std::size_t j = 0; j <= i; ++j)
          EXPECT_LE(std::abs(inner_product(all[i], all[j]) - (i == j ? 1.0 : 0)), bound(std::max(of_basis, of_block)));
      }
    }
  }
}

// The second result reads the first one's old values. A matrix with one column leaves the other sources zero.
TEST_P(AnyShape, MixesItsSources) {
  DenseMatrix square(sources(), sources()), column(sources(), 1);
  for (int i = 0; i < sources() * sources(); ++i)
    column.elements[i % sources()] = square.elements[i] = std::polar(1.0, i + 0.5);
  for (const Precision precision : {Precision::Double, Precision::Single}) {
    const auto found = random_set(3, 1, precision), given = random_set(3, 1, precision);
    mix_sources(found[0], found[1], sources(),
                {{found[0], Update::Replace, column, square}, {found[2], Update::Add, square}});
    multiply({given[2], sources()}, Update::Add, {given[0], sources()}, square);
    multiply({given[1], sources()}, Update::Replace, {given[1], sources()}, square);
    multiply({given[1], sources(), 1}, Update::Add, {given[0], sources()}, column);
    EXPECT_LE(relative_error(found[0], given[1]), bound(precision));
    EXPECT_LE(relative_error(found[2], given[2]), bound(precision));
  }
}

INSTANTIATE_TEST_SUITE_P(Fields, AnyShape,
                         testing::Values(FieldShape{4, 1}, FieldShape{1, 3}, FieldShape{2, 2, 24}, FieldShape{2, 1, 5},
                                         FieldShape{1, 2, 1}));

TEST(Gamma5, MakesTheOperatorHermitian) {
  const GaugeField gauge = random_gauge({MPI_COMM_WORLD, {4, 4, 4, 8}}, gauge_seed);
  for (const Action& action : {Action(Clover{}), Action(Staggered{})}) {
    const Operator dirac = make_operator(gauge, action);
    FermionField psi = random_field(dirac);
    const FermionField expected = applied(dirac, psi, {Form::Full, Dagger::Yes});
    apply_gamma5(psi);
    FermionField found = applied(dirac, psi, {Form::Full, Dagger::No});
    apply_gamma5(found);
    EXPECT_LE(relative_error(found, expected), 1e-14) << name(action);
  }
}

TEST(OtherColours, AreRefusedByAnOperator) {
  const Lattice lattice(MPI_COMM_WORLD, {4, 4, 4, 8});
  const Operator dirac = make_operator(GaugeField(lattice), Wilson{});
  FermionField out = dirac.make_field();
  const FermionField in(lattice, {.spins = 2, .colours = 6}, Precision::Double);
  EXPECT_THAT([&] { dirac.apply(out, in, Form::Full); }, refuses("colours"));
}

}  // namespace
}  // namespace kdslash::test
