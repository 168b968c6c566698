// What the reference builds from products of links: the clover term, and smeared, fat and long links.
#pragma once

#include <optional>

#include "kdslash/action.hpp"
#include "reference/site.hpp"

namespace kdslash::reference {

// C(x), a 12x12 matrix on [spin, colour].
Matrix clover_term(const Extents& extents, const LinkField& links, double kappa, double csw, const Coordinates& x,
                   std::optional<double> csw_time = std::nullopt);

// Each link is computed when first asked for.
LinkField asqtad_fat(const Extents& extents, const LinkField& thin, double tadpole = 1);
LinkField asqtad_long(const Extents& extents, const LinkField& thin, double tadpole = 1);
LinkField stout(const Extents& extents, const LinkField& thin, const StoutSmearing& smearing);
// The fat and the long links, both built from HISQ's first pass made unitary.
std::pair<LinkField, LinkField> hisq_links(const Extents& extents, const LinkField& thin, double naik_epsilon);

}  // namespace kdslash::reference
