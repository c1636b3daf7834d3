// Stands in for type_traits, limits, utility, cstdint and cmath of <cuda/std/...> on the CPU device.
#pragma once
#include "shims/numeric_limits.h"
#include "shims/stdint.h"
#include "shims/utility.h"

namespace cuda {
namespace std = ::std;
}
