#include "ops/families.h"

namespace sardonyx::ops {

Family convolution_operators() { return {}; }

}  // namespace sardonyx::ops
