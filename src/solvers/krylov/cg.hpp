// What the forms of Cg share: cg.cpp, normal_cg.cpp and multi_shift.cpp.
#pragma once

#include "krylov/queued_method.hpp"

namespace kdslash {

struct CgState : QueuedState {
  double alpha = 0;
  double beta = 0;
  bool defers = false;  // whether the last step leaves x to the next
  double carried = 0;   // x is owed this multiple of the last direction; in cg.cpp, of p − z

  // x must be whole for a reliable update.
  KDSLASH_INLINE void settled() { defers = defers && goes_on(); }
};

// The one sum of an iteration, and α and β from it. The shift joins w here.
struct CgSums {
  static constexpr int sums = 5;
  static constexpr Moment moment = Moment::End;

  KDSLASH_INLINE void operator()(const CgState& own, Sums<5>& sum, auto z_at, auto p_at, auto w_at) const {
    const auto z = z_at.load(), p = p_at.load();
    auto w = w_at.load();
    axpy(w, own.shift, p);
    sum.add(0, real_dot(z, z));
    sum.add(1, real_dot(z, p));
    sum.add(2, real_dot(p, w));
    sum.add(3, real_dot(z, w));
    sum.add(4, real_dot(w, w));
  }

  KDSLASH_INLINE static void take(CgState& own, const double* totals) {
    const double zz = totals[0], zp = totals[1], pw = totals[2], zw = totals[3], ww = totals[4];
    own.alpha = zp / pw;
    const double next_zz = zz - own.alpha * (2 * zw - own.alpha * ww);
    own.beta = next_zz / zp;
    own.moves = is_finite(own.alpha);
    own.restarts = !own.moves;
    own.after_iteration(next_zz, next_zz);
  }
};

std::unique_ptr<KrylovMethod> make_normal_cg(Workspace& work);

}  // namespace kdslash
