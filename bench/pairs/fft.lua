-- Transforms each signal of 512 complex samples by radix-2 butterflies in shared memory, one a thread at each stage.

local cuda, common = require "cudalua", require "pairs.common"

local source = [[
constexpr int STAGES = 9, COUNT = 1 << STAGES, THREADS = COUNT / 2;
__global__ void fft(float *spectra, const float *signals) {
  __shared__ float2 held[COUNT];
  int t = threadIdx.x;
  const float2 *signal = (const float2 *)signals + blockIdx.x * COUNT;
  float2 *spectrum = (float2 *)spectra + blockIdx.x * COUNT;
  for (int i = t; i < COUNT; i += THREADS) held[__brev(i) >> (32 - STAGES)] = signal[i];
  __syncthreads();
#pragma unroll
  for (int stage = 0; stage < STAGES; stage++) {
    int span = 1 << stage, k = t % span, i = 2 * t - k;
    float sine, cosine;
    sincospif(-(float)k / span, &sine, &cosine);
    float2 even = held[i], z = held[i + span];
    float2 odd = make_float2(z.x * cosine - z.y * sine, z.x * sine + z.y * cosine);
    held[i] = make_float2(even.x + odd.x, even.y + odd.y);
    held[i + span] = make_float2(even.x - odd.x, even.y - odd.y);
    __syncthreads();
  }
  for (int i = t; i < COUNT; i += THREADS) spectrum[i] = held[i];
}]]

local STAGES = 9
local COUNT = 1 << STAGES
local THREADS = COUNT // 2

local function fft(spectra, signals)
  local held = cuda.shared_array(COUNT, "complex64")
  local t = cuda.threadIdx.x
  local signal, spectrum = signals[cuda.blockIdx.x], spectra[cuda.blockIdx.x]
  for i = t, COUNT, THREADS do
    held[(cuda.math.reverse_bits(i - 1) >> (64 - STAGES)) + 1] = cuda.complex(signal[i][1], signal[i][2])
  end
  cuda.syncthreads()
  for stage = 0, STAGES - 1 do
    local span = 1 << stage
    local k = (t - 1) % span
    local i, angle = 2 * t - 1 - k, -k / span
    local even, odd = held[i], held[i + span] * cuda.complex(cuda.math.cospi(angle), cuda.math.sinpi(angle))
    held[i], held[i + span] = even + odd, even - odd
    cuda.syncthreads()
  end
  for i = t, COUNT, THREADS do
    spectrum[i][1], spectrum[i][2] = held[i].real, held[i].imag
  end
end

local function prepare(is_small)
  local shape = { is_small and 3 or 65536, COUNT, 2 }
  local inputs = { common.floats(shape, -1, 1) }
  return { launch = { shape[1], THREADS }, outputs = common.zeros(shape, "float32"), c = inputs, lua = inputs }
end

return {
  source = source,
  lua = fft,
  options = { float = "float32" },
  prepare = prepare,
  compare = common.within { relative = 1e-5, absolute = 1e-4 },
}
