#include "ops/extensions/families.h"

namespace sardonyx::ops {

Family pipeline_extensions() { return {}; }

}  // namespace sardonyx::ops
