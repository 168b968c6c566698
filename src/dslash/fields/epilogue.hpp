// Work on each finished site of an operator's result, while it is still in registers. That saves a solver from writing
// the result and reading it again.
#pragma once

#include "fields/fermion_data.hpp"

namespace kdslash {

// With v the result at a site:
struct Epilogue {
  // If given, v becomes y + factor v and is stored in y. The operator's output is then only work space.
  FermionSpan y = {};
  const double* factors = nullptr;  // on the device, one for each source. A factor of zero leaves y as it is
  int sources = 1;
  // If given, |v|² is kept here. Each record has its own number, and they are added later in a fixed order, so that no
  // sum depends on a launch shape.
  Pack* products = nullptr;
  // A hint: the adjoint will next be applied to the result, with an epilogue and with this output.
  FermionSpan adjoint_out = {};
};

template <Precision precision>
using ProductRecords = Records<std::min(precision, Precision::Single), 2, Span::Unit>;

// Room for the products of one parity of a field.
Storage allocate_products(const FermionField& field);
// Queues their sums for Summation, one for each source.
void gather_products(const Storage& products, const FermionField& field, int sources);
// Runs an epilogue in a kernel of its own, on a result of one parity that has been stored.
void run_epilogue(const Epilogue& epilogue, const FermionField& result);

// What becomes of a site's result. A kernel with `epilogues` runs one, if it is given any.
template <Precision precision, int count, bool epilogues>
class Output {
 public:
  Output(const FermionSpan& out_span, const Epilogue* epilogue)
      : out(epilogue != nullptr && epilogue->factors != nullptr ? epilogue->y : out_span),
        epilogue_(epilogue != nullptr ? *epilogue : Epilogue{.sources = 0}) {}

  // Lets a GPU start to load y before the result is ready.
  KDSLASH_INLINE void anticipate(const Place& place) const {
    if (epilogues && epilogue_.factors != nullptr) out.anticipate(out.index(place));
  }

  template <class Real>
  KDSLASH_INLINE void operator()(const Place& place, const Vector<Real, count>& value) const {
    if (epilogues && epilogue_.sources > 0) return finish(out.index(place), place.slice, value);
    out.template store<lanes_of<Real>>(out.index(place), value);
  }

  // Runs the epilogue, which stores the site too.
  template <class Real>
  KDSLASH_STAGE void finish(int index, int slice, Vector<Real, count> v) const {
    constexpr int lanes = lanes_of<Real>;
    const double factor = epilogue_.factors == nullptr ? 1 : epilogue_.factors[epilogue_.sources > 1 ? slice : 0];
    if (epilogue_.factors != nullptr) {
      auto y = out.template load<lanes>(index);
      if (factor != 0) add(y, broadcast<Real>(factor), v);
      v = y;
    }
    if (factor != 0) out.template store<lanes, Reuse::Likely>(index, v);
    const ProductRecords<precision> products(epilogue_.products);
    if (!products.empty()) products.template store<lanes, Reuse::Likely>(index, {real_dot(v, v), Real{}});
  }

  Fermions<precision, count> out;

 private:
  Epilogue epilogue_;  // has no sources if there is none
};

}  // namespace kdslash
