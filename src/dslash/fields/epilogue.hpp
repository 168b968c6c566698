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

template <Precision precision, int count>
class SiteEpilogue {
 public:
  SiteEpilogue(const Epilogue& epilogue, const FermionSpan& out)
      : target_(epilogue.factors != nullptr ? epilogue.y : out),
        products_(epilogue.products),
        factors_(epilogue.factors),
        sources_(epilogue.sources) {}

  // Lets a GPU start to load y before the result is ready.
  KDSLASH_INLINE void anticipate(int index) const {
    if (factors_ != nullptr) target_.anticipate(index);
  }

  // It stores the site too.
  template <class Real>
  KDSLASH_STAGE void operator()(int index, int slice, Vector<Real, count> v) const {
    constexpr int lanes = lanes_of<Real>;
    const double factor = factors_ == nullptr ? 1 : factors_[sources_ > 1 ? slice : 0];
    if (factors_ != nullptr) {
      auto y = target_.template load<lanes>(index);
      if (factor != 0) add(y, broadcast<Real>(factor), v);
      v = y;
    }
    if (factor != 0) target_.template store<lanes, Reuse::Likely>(index, v);
    if (!products_.empty()) products_.template store<lanes, Reuse::Likely>(index, {real_dot(v, v), Real{}});
  }

 private:
  Fermions<precision, count> target_;
  ProductRecords<precision> products_;
  const double* factors_;
  int sources_;
};

}  // namespace kdslash
