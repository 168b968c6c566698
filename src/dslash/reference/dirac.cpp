#include "reference/dirac.hpp"

#include <cstddef>
#include <string_view>
#include <variant>
#include <vector>

#include "core/message.hpp"
#include "kdslash/error.hpp"
#include "reference/hops.hpp"
#include "reference/paths.hpp"

namespace kdslash::reference {
namespace {

// A linear map of fields. The operators below let the forms read like their formulas.
struct Map {
  std::function<Field(const Field&)> of;
};

Map operator*(const Map& left, const Map& right) {
  return {[=](const Field& psi) { return left.of(right.of(psi)); }};
}

Map combination(const Map& left, double sign, const Map& right) {
  return {[=](const Field& psi) -> Field {
    return [sign, first = left.of(psi), second = right.of(psi)](const Coordinates& x) {
      Vector sum = first(x);
      add_to(sum, sign, second(x));
      return sum;
    };
  }};
}

Map operator+(const Map& left, const Map& right) { return combination(left, 1, right); }
Map operator-(const Map& left, const Map& right) { return combination(left, -1, right); }

// The same matrix on every site; see Matrix::apply for `inner`.
Map uniform(const Matrix& matrix, std::size_t inner = 1) {
  const auto shared = std::make_shared<const Matrix>(matrix);
  return {
      [=](const Field& psi) -> Field { return [=](const Coordinates& x) { return shared->apply(psi(x), inner); }; }};
}

Map number(double value) { return uniform(value * Matrix::identity(1)); }

Map local(const SiteFunction<Matrix>& matrix) {
  return {[=](const Field& psi) -> Field { return [=](const Coordinates& x) { return matrix(x).apply(psi(x)); }; }};
}

// M = A - K H. In a daggered application each member is the adjoint, and `kh` is H† K†.
struct Terms {
  Map a;
  Map a_inverse;
  Map h;
  Map kh;
};

Complex coefficient(const std::vector<Complex>& values, std::string_view what, int ls, int s) {
  if (values.size() == 1) return values[0];
  if (std::ssize(values) == ls) return values[s];
  throw Error(concat(what, " has ", values.size(), " values; it needs one, or ls = ", ls));
}

// T, on [s, spin].
Matrix fifth_shift(int ls, double mass) {
  Matrix from_below(ls);
  for (int s = 0; s < ls; ++s) from_below(s, (s + ls - 1) % ls) = s == 0 ? -mass : 1;
  const Matrix one = Matrix::identity(4);
  return kron(from_below, 0.5 * (one + gamma5())) + kron(adjoint(from_below), 0.5 * (one - gamma5()));
}

// Turns an action into the map of one form.
class Builder {
 public:
  Builder(const Extents& extents, const Application& application, Links links)
      : extents_(extents), application_(application), links_(std::move(links)) {
    links_.thin = stout(extents, links_.thin, application.stout);
  }

  // The Wilson types have A = C + i a gamma5 tau3 - e tau1, each with the terms for which it has a parameter.
  template <class WilsonType>
  Map operator()(const WilsonType& p) const {
    Matrix twist(12);
    if constexpr (requires { p.mu; }) twist = Complex(0, 2 * p.kappa * p.mu) * kron(gamma5(), Matrix::identity(3));
    if constexpr (requires { p.epsilon; }) {
      const Matrix tau1 = {{0, 1}, {1, 0}};
      const Matrix tau3 = {{1, 0}, {0, -1}};
      twist = kron(tau3, twist) - 2 * p.kappa * p.epsilon * kron(tau1, Matrix::identity(12));
    }
    const Map h = wilson(p.anisotropy);
    const Map kh = number(p.kappa) * h;
    if constexpr (requires { p.csw; }) {
      if (p.csw != 0 || p.csw_time.value_or(0) != 0) {
        const auto clover = memoised<Matrix>(extents_, [*this, p](const Coordinates& x) {
          return clover_term(extents_, links_.thin, p.kappa, p.csw, x, p.csw_time);
        });
        const Matrix flavours = Matrix::identity(twist.size() / 12);
        const auto a = [=, *this](const Coordinates& x) { return oriented(kron(flavours, clover(x)) + twist); };
        const auto a_inverse = [a](const Coordinates& x) { return inverse(a(x)); };
        return compose({.a = local(a), .a_inverse = local(a_inverse), .h = h, .kh = kh});
      }
    }
    const Matrix a = oriented(Matrix::identity(twist.size()) + twist);
    return compose({.a = uniform(a), .a_inverse = uniform(inverse(a)), .h = h, .kh = kh});
  }

  Map operator()(const DomainWall& p) const {
    return (*this)(Mobius{.mass = p.mass, .m5 = p.m5, .ls = p.ls, .b5 = {1}, .c5 = {0}, .anisotropy = p.anisotropy});
  }

  Map operator()(const Mobius& p) const {
    Matrix b5(p.ls);
    Matrix c5(p.ls);
    Matrix kappa(p.ls);
    Matrix k(p.ls);
    const double w = 1 + 3 * p.anisotropy + p.m5;
    for (int s = 0; s < p.ls; ++s) {
      b5(s, s) = coefficient(p.b5, "b5", p.ls, s);
      c5(s, s) = coefficient(p.c5, "c5", p.ls, s);
      kappa(s, s) = 0.5 / (1.0 + b5(s, s) * w);
      k(s, s) = (1.0 - c5(s, s) * w) / (1.0 + b5(s, s) * w);
    }
    const Matrix one = Matrix::identity(4);
    const Matrix shift = fifth_shift(p.ls, p.mass);
    const Matrix m5 = oriented(Matrix::identity(shift.size()) - kron(k, one) * shift);
    Map b = uniform(oriented(kron(b5, one) + kron(c5, one) * shift), 3);
    const Map h = ordered(wilson(p.anisotropy), b);
    const Terms terms = {.a = uniform(m5, 3),
                         .a_inverse = uniform(inverse(m5), 3),
                         .h = h,
                         .kh = ordered(uniform(oriented(kappa), 12), h)};
    if (application_.form == Form::Dslash4pre) return b;
    if (application_.form == Form::Dslash5) return terms.a;
    if (application_.form == Form::M5inv) return terms.a_inverse;
    return compose(terms);
  }

  Map operator()(const Staggered& p) const { return staggered_type(p.mass, staggered(links_.thin, 1)); }
  Map operator()(const ImprovedStaggered& p) const {
    const LinkField fat = links_.fat_links ? links_.fat_links : asqtad_fat(extents_, links_.thin, p.tadpole);
    const LinkField naik = links_.long_links ? links_.long_links : asqtad_long(extents_, links_.thin, p.tadpole);
    return staggered_type(p.mass, staggered(fat, 1) + staggered(naik, 3));
  }
  Map operator()(const Asqtad& p) const { return (*this)(ImprovedStaggered{.mass = p.mass, .tadpole = p.tadpole}); }
  Map operator()(const Hisq& p) const {
    const auto [fat, naik] = hisq_links(extents_, links_.thin, p.naik_epsilon);
    return staggered_type(p.mass, staggered(fat, 1) + staggered(naik, 3));
  }

  Map operator()(const Covdev& p) const {
    return {std::bind_front(covariant_hop, connection(links_.thin), p.direction, application_.dagger)};
  }

 private:
  Matrix oriented(const Matrix& matrix) const { return application_.dagger == Dagger::Yes ? adjoint(matrix) : matrix; }
  // The adjoint of a product has its factors in reverse.
  Map ordered(const Map& left, const Map& right) const {
    return application_.dagger == Dagger::Yes ? right * left : left * right;
  }
  Connection connection(const LinkField& links, double anisotropy = 1) const {
    return {extents_, application_.time_boundary, links, application_.boundary_phase, anisotropy};
  }

  // A hop reads each site many times, so it keeps its input.
  Map keeping_input(const Map& hop) const { return hop * Map{std::bind_front(memoised<Vector>, extents_)}; }
  Map wilson(double anisotropy) const {
    return keeping_input({std::bind_front(wilson_hop, connection(links_.thin, anisotropy), application_.dagger)});
  }
  Map staggered(const LinkField& links, int length) const {
    return keeping_input({std::bind_front(staggered_hop, connection(links), length, application_.dagger)});
  }

  Map compose(const Terms& m) const {
    if (application_.form == Form::Hop) return m.h;
    if (application_.form == Form::Full) return m.a - m.kh;
    if (application_.form == Form::Site) return m.a;
    if (application_.form == Form::SiteInverse) return m.a_inverse;
    const Map schur = m.a - m.kh * m.a_inverse * m.kh;
    return application_.form == Form::Schur ? schur : ordered(m.a_inverse, schur);
  }

  Map staggered_type(double mass, const Map& h) const {
    if (application_.form == Form::Schur) return number(4 * mass * mass) - h * h;
    return compose({.a = number(2 * mass), .a_inverse = number(0.5 / mass), .h = h, .kh = h});
  }

  Extents extents_;
  Application application_;
  Links links_;
};

}  // namespace

Field evaluate(const Extents& extents, const Application& application, const Links& links, const Field& psi) {
  if (!has_form(application.action, application.form))
    throw Error(concat(name(application.action), " has no form ", name(application.form)));
  const FieldShape shape = field_shape(application.action, application.rhs);
  Field result = std::visit(Builder(extents, application, links), application.action).of(psi);
  if (application.form != Form::Schur && application.form != Form::SchurSym) return result;
  const Vector zero(static_cast<std::size_t>(shape.slices) * shape.numbers_per_slice());
  return [result, zero, even = application.parity == Sites::Even](const Coordinates& x) {
    return is_even(x) == even ? result(x) : zero;
  };
}

}  // namespace kdslash::reference
