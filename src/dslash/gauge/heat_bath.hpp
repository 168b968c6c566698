// The two halves of `generate`, for a run that may begin and end in the middle. Every call is collective.
#pragma once

#include "kdslash/gauge_field.hpp"

namespace kdslash {

// Refuses what `generate` does, and makes the links bare. Returns where the run stands before its first update.
ChainRecord begin_chain(GaugeField& gauge, const HeatBath& chain, std::uint64_t seed);
// Updates links that stand at `record` until its goal, or until goes_on(), which is asked after each update, says no.
void run_chain(GaugeField& gauge, ChainRecord record, const std::function<bool()>& goes_on);
// For links that were read with their record.
void set_chain(GaugeField& gauge, const std::optional<ChainRecord>& record);

}  // namespace kdslash
