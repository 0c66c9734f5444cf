#include "ops/families.h"

namespace sardonyx::ops {

Family ml_features_operators() { return {}; }

}  // namespace sardonyx::ops
