#pragma once

namespace gpuherd::search {

/// The value below which `share` of a beta distribution's mass lies. `a` and `b` are above 0.
double beta_quantile(double a, double b, double share);

}  // namespace gpuherd::search
