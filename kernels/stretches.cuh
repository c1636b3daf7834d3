// Divides items among blocks, so that each has consecutive ones.
#pragma once

namespace cudalua {

struct stretch {
  long long first, end;
};

// The blocks divide that many items in order, in multiples of Grain. The last few blocks may get none.
template <int Grain> stretch stretch_of_block(long long count) {
  const long long each = ((count + Grain - 1) / Grain + gridDim.x - 1) / gridDim.x * Grain;
  const long long first = min(blockIdx.x * each, count);
  return {first, min(first + each, count)};
}

} // namespace cudalua
