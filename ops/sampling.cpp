#include "ops/families.h"

namespace sardonyx::ops {

Family sampling_operators() { return {}; }

}  // namespace sardonyx::ops
