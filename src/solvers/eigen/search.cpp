// The search has two stages.
//
// 1. One pass of block Lanczos on a Chebyshev filter of A, long enough that it usually ends the search. It runs in
//    single precision if that can reach the tolerance.
// 2. Subspace iteration, for what is left. Each round filters every Ritz vector that has not converged, and then finds
//    the Ritz pairs of their span. It takes the place of Lanczos's restarts, and runs in single precision.
//
// Lanczos finds no more copies of an eigenvalue than its block has vectors. If it has found that many, there may be
// more, and the second stage starts again from random vectors. That takes several times the work, but misses none.
#include "eigen/search.hpp"

#include "eigen/spectrum.hpp"
#include "eigen/subspace.hpp"
#include "krylov/method.hpp"
#include "options/parameter.hpp"

namespace kdslash {
namespace {

// The residual that a pass on floats leaves, beside the largest eigenvalue. It lies in the high modes, and does not
// harm deflation.
constexpr double single_rounding = 1e-5;

struct Sizes {
  int block;     // of Lanczos: at least 2, so that a simple eigenvalue can be told from a repeated one
  int subspace;  // the modes, and spare vectors that keep the filter's cut away from the last of them
  int basis;     // of Lanczos, which converges in the steps after it has spanned the subspace; 0 without that stage

  Sizes(int count, int width, double dimension) : block(std::max(width, 2)) {
    const auto whole_blocks = [&](int vectors) { return (vectors + block - 1) / block * block; };
    subspace = static_cast<int>(std::min<double>(whole_blocks(count + std::max(count / 4, 8)), dimension));
    basis = subspace + whole_blocks(std::max(7 * block, count / 3));
    if (4.0 * basis > dimension) basis = 0;
  }
};

double block_dimension(const FermionField& block, int sources) {
  return static_cast<double>(block.lattice().global_volume()) / (block.sites() == Sites::All ? 1 : 2) *
         block.shape().numbers_per_slice() * block.shape().slices / sources;
}

class Search {
 public:
  Search(const LinearOperator& exact, const LinearOperator& sloppy, const EigenOptions& eigen, Goal goal)
      : exact_(exact),
        eigen_(eigen),
        goal_(goal),
        dimension_(block_dimension(exact.make_field(), exact.sources())),
        sizes_(eigen.count, exact.sources(), dimension_),
        space_(exact, std::max(sizes_.basis, sizes_.subspace)) {
    from_lanczos_ = lanczos(sloppy);
    if (!from_lanczos_) space_.start_again(sizes_.subspace);
    iterate_on(sloppy);
  }

  Modes run() {
    while (modes_.failure.empty()) {
      const bool orthonormal = space_.rayleigh_ritz();
      count_applications(2, 2 * space_.size());
      space_.keep(sizes_.subspace);
      const double worst = *std::max_element(space_.residuals.begin(), space_.residuals.begin() + eigen_.count);
      if (eigen_.progress) eigen_.progress(modes_.iterations, worst);
      if (may_lack_copies()) {
        from_lanczos_ = false;
        space_.start_again(sizes_.subspace);
        margin_ = spectrum_.half_width() / 8;
        continue;
      }
      if (worst <= target() && orthonormal) break;
      if (modes_.iterations >= eigen_.max_iterations)
        modes_.failure = concat("the limit of ", eigen_.max_iterations, " iterations was reached");
      if (worst > target() && modes_.failure.empty()) learn_from(worst);
      if (worst > target() && modes_.failure.empty() && !std::exchange(widened_, false)) filter();
    }
    modes_.converged = modes_.failure.empty();
    modes_.eigenvalues.assign(space_.values.begin(), space_.values.begin() + eigen_.count);
    modes_.residuals.assign(space_.residuals.begin(), space_.residuals.begin() + eigen_.count);
    modes_.vectors.assign(space_.vectors.begin(), space_.vectors.begin() + eigen_.count);
    return modes_;
  }

 private:
  // False where the spectrum gives no use for it.
  bool lanczos(const LinearOperator& sloppy) {
    double last = 0;
    double cut = 0;
    int probe_steps = 0;
    {
      SpectrumProbe probe(sloppy);
      if (sizes_.basis > 0) {
        last = probe.quantile(eigen_.count / dimension_);
        cut = probe.quantile(sizes_.subspace / dimension_);
      }
      spectrum_ = probe.bounds();
      probe_steps = probe.steps();
      count_applications(0, std::int64_t{probe_steps} * exact_.sources());
    }
    const bool has_gap = last < cut && cut < spectrum_.upper;
    if (!has_gap) return false;
    const Interval interval = {cut, spectrum_.upper};
    // The last mode must rise out of a random vector, and then above the others by the accuracy that is asked for.
    const double accuracy = goal_ == Goal::Absolute ? eigen_.tolerance : eigen_.tolerance * (cut - spectrum_.lower);
    const double gain =
        std::sqrt(dimension_ / sizes_.subspace) * interval.half_width() / std::max(accuracy, rounding() / 100);
    const double per_step = std::max(1.0, std::log(gain) * sizes_.block / (sizes_.basis - sizes_.subspace));
    const double needed = std::min(per_step / interval.rate(last), std::log(1e5) / interval.rate(spectrum_.lower));
    // A gap that the probe could not have resolved lies within one cluster of eigenvalues.
    if (needed >= std::min(2 * probe_steps, eigen_.max_iterations)) return false;
    degree_ = 1 + static_cast<int>(needed);
    // What single precision leaves undone would take the rounds longer than it saves here.
    ResidualFilter filter(
        accuracy > single_rounding * interval.upper && precision_of(sloppy) != Precision::Half ? sloppy : exact_);
    const int applications = space_.lanczos(filter, sizes_.block, interval, degree_, [&] {
      if (eigen_.progress) eigen_.progress(0, 1);
    });
    count_applications(applications, std::int64_t{applications} * (sizes_.basis - sizes_.block));
    margin_ = cut - last;
    return true;
  }

  // Whether a whole block of Ritz values coincide, below the last wanted one. For deflation that would not matter.
  bool may_lack_copies() const {
    if (!from_lanczos_ || goal_ == Goal::Relative) return false;
    const std::vector<double>& values = space_.values;
    const double near = 30 * std::max(target(), rounding());
    for (int i = 0; i + sizes_.block < eigen_.count; ++i) {
      if (values[i + sizes_.block - 1] - values[i] < near && values[eigen_.count - 1] - values[i] > target())
        return true;
    }
    return false;
  }

  void iterate_on(const LinearOperator& system) {
    filter_.reset();
    precision_ = precision_of(system);
    filter_.emplace(system);
    if (!from_lanczos_) margin_ = spectrum_.half_width() / 8;
    stalls_ = 0;
  }

  void count_applications(int iterations, std::int64_t applications) {
    modes_.iterations += iterations;
    modes_.applications += applications;
  }

  // The cut lies at the highest Ritz value. But where equal eigenvalues fill all the spare vectors, that is the last
  // wanted one, which would then not gain at all. So the cut keeps a margin above it.
  Interval damped() const {
    const double last = space_.values[eigen_.count - 1];
    return {std::min(std::max(space_.values.back(), last + margin_), (last + spectrum_.upper) / 2), spectrum_.upper};
  }

  double target() const {
    if (goal_ == Goal::Absolute) return eigen_.tolerance;
    return std::max(eigen_.tolerance * (damped().lower - space_.values.front()), rounding());
  }

  // A residual that rounding alone may cause.
  double rounding() const {
    return (space_.precision() == Precision::Double ? 1e-12 : single_rounding) *
           std::max(std::abs(spectrum_.lower), std::abs(spectrum_.upper));
  }

  // Where more nearly equal eigenvalues lie together than there are vectors, those stay mixtures of them all. No filter
  // of a modest degree tells them apart, so the residuals stay about as large as the Ritz values are spread.
  bool cuts_cluster(double worst) const { return space_.values.back() - space_.values[eigen_.count - 1] < 30 * worst; }

  // Adds spare vectors, as many as the cluster has shown so far, if there is room for them.
  bool widen() {
    const FermionField& vector = space_.vectors.front();
    const double reach = 30 * last_worst_, last = space_.values[eigen_.count - 1];
    const auto near = std::ranges::count_if(space_.values, [&](double value) { return value > last - reach; });
    const int size =
        static_cast<int>(std::min(dimension_, static_cast<double>(space_.size() + std::max<long>(near, 16))));
    const double bytes = static_cast<double>(vector.bytes()) * (size - space_.size());
    if (size == space_.size() || !has_memory(vector.lattice().comm(), 2 * bytes)) return false;
    space_.add_random(sizes_.subspace = size);
    margin_ = spectrum_.half_width() / 8;
    last_worst_ = HUGE_VAL;
    widened_ = true;
    return true;
  }

  void learn_from(double worst) {
    // A filter blows up any mode above its interval, which thus shows itself.
    if (space_.values.back() > spectrum_.upper)
      spectrum_.upper = space_.values.back() + space_.residuals.back() + 0.1 * spectrum_.half_width();
    // If the residual fell by much less than the filter promised, its cause lies below the cut.
    if (last_worst_ / worst < std::sqrt(promised_)) margin_ /= 4;
    stalls_ = worst < 0.9 * last_worst_ ? 0 : stalls_ + 1;
    last_worst_ = worst;
    if (stalls_ >= 2 && worst > rounding() && cuts_cluster(worst) && widen()) return;
    if (stalls_ < 3) return;
    if (precision_ > space_.precision()) return iterate_on(exact_);
    if (worst < rounding() || space_.precision() != Precision::Double)
      modes_.failure = "the residuals have stopped falling";
  }

  // The highest degree at which a mode at `value` gains no more than the precision can bear. Beyond that, it would
  // drown the other modes in a vector.
  double bearable_degree(double value) const {
    const double gain = precision_ == Precision::Half ? 3e2 : precision_ == Precision::Single ? 2e5 : 2e6;
    return std::clamp(std::log(gain) / damped().rate(value), 2.0, 1e9);
  }

  void filter() {
    const Interval interval = damped();
    const int width = exact_.sources();
    int locked = 0;
    while (space_.residuals[locked] <= target()) ++locked;
    // Until the lowest mode has shown itself, the estimates of it are poor, so the degree rises only step by step.
    const double lowest = std::min(spectrum_.lower, space_.values[0] - space_.residuals[0]);
    const double lowest_unlocked = locked == 0 ? lowest : space_.values[locked] - space_.residuals[locked];
    const double most =
        std::min({bearable_degree(lowest_unlocked), 4.0 * degree_, 1.0 * eigen_.max_iterations - modes_.iterations});
    degree_ = 1;
    double expected_worst = 0;
    for (int first = locked / width * width; first < space_.size(); first += width) {
      const int begin = std::max(first, locked);
      const int end = std::min(first + width, eigen_.count);
      // Spare vectors take the highest degree of any other.
      int degree = first + width > eigen_.count ? degree_ : 1;
      for (int i = begin; i < end; ++i) {
        const double needed = std::acosh(std::max(4 * space_.residuals[i] / target(), 1.0));
        degree = std::max(degree, static_cast<int>(std::min(most, 1 + needed / interval.rate(space_.values[i]))));
      }
      for (int i = begin; i < end; ++i)
        expected_worst =
            std::max(expected_worst, space_.residuals[i] / std::cosh(degree * interval.rate(space_.values[i])));
      space_.filter(*filter_, first, interval, degree, locked, static_cast<int>(bearable_degree(lowest)));
      degree_ = std::max(degree_, degree);
      count_applications(0, degree * width);
    }
    count_applications(degree_, 0);
    promised_ = last_worst_ / expected_worst;
  }

  const LinearOperator& exact_;
  EigenOptions eigen_;
  Goal goal_;
  double dimension_;
  Sizes sizes_;
  Subspace space_;
  Interval spectrum_ = {};
  bool from_lanczos_ = false;  // whether the vectors descend from its basis
  bool widened_ = false;       // whether some have no Ritz value yet
  std::optional<ResidualFilter> filter_;
  Precision precision_ = {};  // of the filter
  double margin_ = 0;
  int degree_ = 8;       // the highest of the last round
  double promised_ = 1;  // the factor by which that round should have lowered the worst residual
  double last_worst_ = HUGE_VAL;
  int stalls_ = 0;  // rounds since that last fell
  Modes modes_;
};

}  // namespace

Modes search_modes(const LinearOperator& exact, const LinearOperator& sloppy, const EigenOptions& eigen, Goal goal) {
  const Region region("kdslash::eigen");
  Modes modes;
  const double seconds = seconds_of([&] { modes = Search(exact, sloppy, eigen, goal).run(); });
  modes.seconds = seconds;
  return modes;
}

// Three blocks of the subspace, four of the filter, which may rise to double, and one that sizes them. Then five
// matrices.
double search_memory(int count, int width, double vector_bytes, double dimension) {
  const Sizes sizes(count, width, dimension);
  const double size = std::max(sizes.basis, sizes.subspace);
  return (size + 8 * width) * vector_bytes + block_algebra_memory(static_cast<int>(size), vector_bytes) +
         5 * size * size * sizeof(std::complex<double>);
}

double dimension_of(const Geometry& geometry, const Action& action, Form form) {
  const FieldShape shape = field_shape(action);
  return static_cast<double>(volume(geometry.global)) / (form == Form::Full ? 1 : 2) * shape.numbers_per_slice() *
         shape.slices;
}

void require_dimension(const std::string& option, int count, double dimension) {
  if (count > dimension)
    throw BadSetting(concat('`', option, "` is ", count, ", but the operator has only ", dimension, " modes"));
}

void require_room_for_modes(MPI_Comm comm, const std::string& option, int count,
                            const std::function<double(int count)>& bytes) {
  if (has_memory(comm, bytes(count))) return;
  int fits = 0;
  for (int too_many = count; too_many - fits > 1;) {
    // With a little to spare, since the free memory of a host changes from one run to the next.
    const int middle = (fits + too_many) / 2;
    (has_memory(comm, 1.02 * bytes(middle)) ? fits : too_many) = middle;
  }
  throw BadSetting(concat('`', option, "` ", count, " needs ", format_bytes(bytes(count)),
                          " of memory a rank, which is more than is free; ",
                          fits > 0 ? concat("`", option, "` ", fits, " would fit") : "not one mode would fit"));
}

Modes lowest_modes(const LinearOperator& exact, const LinearOperator& sloppy, const EigenOptions& eigen) {
  const FermionField block = exact.make_field();
  const int width = exact.sources();
  require_same_values(block.lattice().comm(), eigen);
  check_values(eigen);
  if (block.precision() != Precision::Double) throw Error("the exact operator must be in double precision");
  if (width != sloppy.sources() || (width != 1 && width != block.shape().slices))
    throw Error("the exact and the sloppy operator must both have one source, or one for each slice");
  const double dimension = block_dimension(block, width);
  require_dimension("count", eigen.count, dimension);
  require_room_for_modes(block.lattice().comm(), "count", eigen.count, [&](int count) {
    return search_memory(count, width, static_cast<double>(block.bytes()) / width, dimension);
  });
  return search_modes(exact, sloppy, eigen, Goal::Absolute);
}

}  // namespace kdslash
