#pragma once

#include "formats/keys.hpp"
#include "formats/sweep_file.hpp"

// Each takes the `classArgs` that are one tuner's own, and sets NNI's defaults for those that are left out.

namespace gpuherd::formats {

void read_tpe_args(Keys& keys, SweepFile& file);
/// For `Anneal` and `TPE_legacy`.
void read_hyperopt_args(Keys& keys, SweepFile& file);
void read_evolution_args(Keys& keys, SweepFile& file);
void read_hyperband_args(Keys& keys, SweepFile& file);
void read_bohb_args(Keys& keys, SweepFile& file);
void read_pbt_args(Keys& keys, SweepFile& file);
void read_gp_args(Keys& keys, SweepFile& file);
void read_smac_args(Keys& keys, SweepFile& file);
void read_metis_args(Keys& keys, SweepFile& file);
void read_dngo_args(Keys& keys, SweepFile& file);

}  // namespace gpuherd::formats
