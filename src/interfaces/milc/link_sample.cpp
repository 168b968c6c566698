#include "milc/link_sample.hpp"

#include "milc/job.hpp"

namespace kdslash::milc {

LinkSample::LinkSample(const kds_array& links) : rounding_(links.precision == KDS_SINGLE ? 1e-6 : 1e-14) {
  const auto take = [&](const std::array<int, 4>& site, int mu) {
    for (int i = 0; i < 9; ++i) elements_.push_back(number_at(links, job().index_of(site), 9 * mu + i));
  };
  for (int mu = 0; mu < 4; ++mu) {
    for (std::array<int, 4> site = {}; site.at(mu) < job().local.at(mu); ++site.at(mu)) take(site, mu);
    for (int corner = 0; corner < 16; ++corner) take({corner % 2, corner / 2 % 2, corner / 4 % 2, corner / 8}, mu);
  }
}

bool LinkSample::is_rephased(const LinkSample& earlier) const {
  int rephased = 0;
  for (std::size_t first = 0; first < elements_.size(); first += 9) {
    std::complex<double> overlap = 0;
    double before = 0, now = 0;
    for (std::size_t i = first; i < first + 9; ++i) {
      overlap += std::conj(earlier.elements_[i]) * elements_[i];
      before += std::norm(earlier.elements_[i]);
      now += std::norm(elements_[i]);
    }
    const bool by_a_phase = std::abs(std::abs(overlap) - before) + std::abs(now - before) <= 1e-4 * before;
    if (by_a_phase && std::abs(std::arg(overlap)) > rounding_) ++rephased;
  }
  return job().sum_over_ranks(rephased) > 0;
}

}  // namespace kdslash::milc
