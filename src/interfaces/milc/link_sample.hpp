// MILC puts a twist, a boundary sign or another origin into its links in place, and does not call them new for that.
// Each of those multiplies whole planes of links by a phase, or every second one by a sign. So a *sample* shows it: the
// links along one line in each direction, and those of one hypercube.
#pragma once

#include <complex>
#include <vector>

#include "kdslash/kdslash.h"

namespace kdslash::milc {

class LinkSample {
 public:
  LinkSample() = default;
  explicit LinkSample(const kds_array& links);

  // Whether on some rank these links are the `earlier` ones with other phases. Collective.
  bool is_rephased(const LinkSample& earlier) const;

 private:
  std::vector<std::complex<double>> elements_;  // nine of each link
  double rounding_ = 0;
};

}  // namespace kdslash::milc
