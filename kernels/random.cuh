// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011), and the distributions drawn from it.
#pragma once

namespace cudalua {

inline unsigned long long key_of(const cudalua_launch_info &info) {
  return info.key_base ? cudalua_mix(info.key + *info.key_base) : info.key;
}

inline uint4 philox_round(uint4 counter, unsigned long long key, unsigned round) {
  const unsigned low = (unsigned)key + round * 0x9e3779b9U, high = (unsigned)(key >> 32) + round * 0xbb67ae85U;
  return {__umulhi(0xcd9e8d57U, counter.z) ^ counter.y ^ low, 0xcd9e8d57U * counter.z,
          __umulhi(0xd2511f53U, counter.x) ^ counter.w ^ high, 0xd2511f53U * counter.x};
}

inline uint4 philox(uint4 counter, unsigned long long key) {
#pragma unroll
  for (unsigned round = 0; round < 10; round++) counter = philox_round(counter, key, round);
  return counter;
}

// Each keeps as many high bits as the type holds exactly, so that the result is below 1.
inline float unit_float(unsigned bits) { return (float)(bits >> 8) * 0x1p-24F; }
inline double unit_double(unsigned long long bits) { return (double)(bits >> 11) * 0x1p-53; }
inline float narrow_unit(double unit) { return (float)(unsigned)(unit * 0x1p24) * 0x1p-24F; }

// Box and Muller's transform of two uniform values.
template <class Float> void normal_pair(Float u, Float v, Float &first, Float &second) {
  const Float radius = sqrt(-2 * log(1 - u));
  first = radius * cospi(2 * v), second = radius * sinpi(2 * v);
}

// One thread's draws. The counter holds the draw's number and the thread's global index on each axis.
class generator {
  unsigned long long key, blocks = 0, spare = 0;
  uint4 counter;
  bool has_spare = false;
  // What narrow draws have left of a block, at its top. They take y and x, and then w and z, as 64-bit draws do.
  uint4 pool = {};
  int pooled = 0;
  // The second of a pair of normal values, for each width.
  template <class Float> struct held {
    Float value = 0;
    bool is_there = false;
  };
  held<float> held_float;
  held<double> held_double;

  // After 2^32 blocks the key moves on. That has a path of its own, so that the rounds' keys are worked out only once.
  uint4 next_block() {
    uint4 block = counter;
    block.x = (unsigned)blocks;
    const unsigned laps = blocks++ >> 32;
    if (__builtin_expect(laps == 0, 1)) return philox(block, key);
#pragma unroll 1
    for (unsigned round = 0; round < 10; round++) block = philox_round(block, key + laps, round);
    return block;
  }

  template <int Count> unsigned few_bits() {
    if (pooled < Count) pool = next_block(), pooled = 128;
    const unsigned taken = pool.y >> (32 - Count);
    pool.y = __funnelshift_l(pool.x, pool.y, Count), pool.x = __funnelshift_l(pool.w, pool.x, Count);
    pool.w = __funnelshift_l(pool.z, pool.w, Count), pool.z <<= Count;
    pooled -= Count;
    return taken;
  }

  template <int Digits, class Float> Float next_of_pair(held<Float> &second) {
    second.is_there = !second.is_there;
    if (!second.is_there) return second.value;
    const Float u = sparing_uniform<Digits>(), v = sparing_uniform<Digits>();
    const Float radius = sqrt(-2 * log(1 - u));
    Float sine, cosine;
    if constexpr (sizeof(Float) == 4) sincospif(2 * v, &sine, &cosine);
    else sincospi(2 * v, &sine, &cosine);
    second.value = radius * sine;
    return radius * cosine;
  }

public:
  generator(unsigned long long key, unsigned long long x, unsigned y = 0, unsigned z = 0)
      : key(key), counter{0, (unsigned)x, y, z | (unsigned)(x >> 32) << 22} {}

  unsigned long long bits() {
    has_spare = !has_spare;
    if (!has_spare) return spare;
    const uint4 block = next_block();
    spare = (unsigned long long)block.w << 32 | block.z;
    return (unsigned long long)block.y << 32 | block.x;
  }

  template <class Float> Float uniform() {
    if constexpr (sizeof(Float) == 4) return unit_float((unsigned)(bits() >> 32));
    else return unit_double(bits());
  }

  template <class Float> Float normal() {
    const Float u = uniform<Float>(), v = uniform<Float>();
    Float first, second;
    normal_pair(u, v, first, second);
    return first;
  }

  // These two spend only the bits that a precision of `Digits` needs. They give a double only if it is a double's.
  template <int Digits> auto sparing_uniform() {
    if constexpr (Digits > 24) return unit_double(bits());
    else return (float)few_bits<Digits>() * (1.0F / (1 << Digits));
  }

  // The tails of a normal value need a float's digits, however coarsely it is then rounded.
  template <int Digits> auto sparing_normal() {
    if constexpr (Digits > 24) return next_of_pair<Digits>(held_double);
    else return next_of_pair<24>(held_float);
  }

  // Lemire's method: multiply, and draw again in the few cases that would give a bias.
  long long between(long long low, long long high) {
    const unsigned long long count = (unsigned long long)high - (unsigned long long)low + 1;
    unsigned long long drawn = bits();
    if (count == 0) return (long long)drawn;
    while (drawn * count < count && drawn * count < (0 - count) % count) drawn = bits();
    return (long long)((unsigned long long)low + __umul64hi(drawn, count));
  }
};

} // namespace cudalua
