#include "backends/reference/families.h"

namespace sardonyx::reference {

Family convolution_kernels() { return {}; }

}  // namespace sardonyx::reference
