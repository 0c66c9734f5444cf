#include "ops/extensions/families.h"

namespace sardonyx::ops {

Family dynamic_quantization_extensions() { return {}; }

}  // namespace sardonyx::ops
