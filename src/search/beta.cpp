#include "search/beta.hpp"

#include <algorithm>

#include <boost/math/special_functions/beta.hpp>

namespace gpuherd::search {

double beta_quantile(double a, double b, double share) {
  namespace policies = boost::math::policies;
  // Far in a tail, the best estimate will do. `long double` would give other draws on another processor.
  using Policy =
      policies::policy<policies::evaluation_error<policies::ignore_error>,
                       policies::overflow_error<policies::ignore_error>,
                       policies::domain_error<policies::ignore_error>, policies::promote_double<false>>;
  return std::clamp(boost::math::ibeta_inv(a, b, share, Policy()), 0.0, 1.0);
}

}  // namespace gpuherd::search
