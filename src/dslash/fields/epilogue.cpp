#include "fields/epilogue.hpp"

#include "fields/elementwise.hpp"

namespace kdslash {
namespace {

template <Precision precision, int lanes>
void gather_records(const Storage& storage, const FermionField& field, int sources) {
  const ProductRecords<precision> products(storage);
  Summation::shared().gather<1, lanes>(
      "kdslash::epilogue::sums", field, sources,
      KOKKOS_LAMBDA(int i, int /*source*/, Sums<1>& sums) { sums.add(0, products.template load<lanes>(i).value[0]); });
}

template <Precision precision, int count, int lanes>
void run_on_records(const Epilogue& epilogue, const FermionField& result) {
  const FermionSpan span = span_of(result);
  const Fermions<precision, count> stored(span);
  const Output<precision, count, true> output(span, &epilogue);
  for_each_record<lanes>(
      "kdslash::epilogue", result, epilogue.sources,
      KOKKOS_LAMBDA(int i, int source) { output.finish(i, source, stored.template load<lanes>(i)); });
}

}  // namespace

Storage allocate_products(const FermionField& field) {
  return with_precision(field.precision(), [&]<Precision precision>() {
    return ProductRecords<precision>::allocate("kdslash::epilogue::products", field.data().records());
  });
}

void gather_products(const Storage& products, const FermionField& field, int sources) {
  with_lanes_of(field, [&]<Precision precision, int count, int lanes>() {
    gather_records<precision, lanes>(products, field, sources);
  });
}

void run_epilogue(const Epilogue& epilogue, const FermionField& result) {
  with_lanes_of(result, [&]<Precision precision, int count, int lanes>() {
    run_on_records<precision, count, lanes>(epilogue, result);
  });
}

}  // namespace kdslash
