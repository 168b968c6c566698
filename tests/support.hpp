// What the operator, halo and solver tests share.
#pragma once

#include "support/cases.hpp"
#include "support/comparisons.hpp"
#include "support/fields.hpp"
