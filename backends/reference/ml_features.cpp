#include "backends/reference/families.h"

namespace sardonyx::reference {

Family ml_features_kernels() { return {}; }

}  // namespace sardonyx::reference
