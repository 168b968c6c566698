#include "operators/actions/wilson.hpp"

#include "kdslash/error.hpp"

namespace kdslash {
namespace {

SiteTerm site_term(const SiteMatrix& matrix, std::optional<double> shift, const Product& product, Dagger dagger) {
  const auto& [kappa, identity, clover, twist, split] = matrix;
  double number = product.number * (product.left_k ? kappa : 1) * (product.right_k ? kappa : 1);
  if (product.a == 0 || number == 0) return {.identity = number};

  // A⁻¹ is A with the signs of twist and split reversed, divided by (C or identity)² + shift.
  SiteTerm term;
  if (product.a < 0 && clover) {
    term.shift = shift.value_or(0);
    term.inversion = shift ? Inversion::SolveSquared : Inversion::Solve;
    if (!shift) {
      term.identity = number;
      return term;
    }
  } else if (product.a < 0) {
    const double determinant = identity * identity + shift.value_or(0);
    if (std::abs(determinant) <= nearly_zero * identity * identity)
      throw Error(
          shift ? "the site term is singular: 1 + (2 kappa mu)^2 - (2 kappa epsilon)^2 is zero; change mu or epsilon"
                : "the site term is singular: mass is zero, but schur-sym, site-inverse and the solvers divide by it");
    number /= determinant;
  }
  term.identity = clover ? 0 : number * identity;
  term.clover = clover ? number : 0;
  term.twist = number * product.a * (dagger == Dagger::Yes ? -twist : twist);
  term.flavour = -number * product.a * split;
  return term;
}

}  // namespace

SiteTerms site_terms(const SiteMatrix& matrix) {
  std::optional<double> shift;
  if (matrix.twist != 0 || matrix.split != 0) shift = matrix.twist * matrix.twist - matrix.split * matrix.split;
  return {.term = std::bind_front(site_term, matrix, shift), .clover = matrix.clover, .shift = shift};
}

}  // namespace kdslash
