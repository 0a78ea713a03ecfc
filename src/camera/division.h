// Float division that rounds as IEEE 754 says on every device, in what C++, CUDA and OpenCL C have in common.
#pragma once

#ifdef __OPENCL_C_VERSION__
#pragma OPENCL FP_CONTRACT OFF
#define CAMBER_GLOBAL __global
#define CAMBER_BITS_OF(value) as_uint(value)
#define CAMBER_FLOAT_OF(bits) as_float(bits)
#else
#ifdef __AMDGCN__
#define CAMBER_GLOBAL __attribute__((address_space(1)))
#else
#define CAMBER_GLOBAL
#endif
#define CAMBER_BITS_OF(value) __builtin_bit_cast(unsigned, value)
#define CAMBER_FLOAT_OF(bits) __builtin_bit_cast(float, bits)
#endif

#ifdef __CUDA__
#define CAMBER_WARP_FUNCTION static inline __attribute__((device, always_inline))
#else
#define CAMBER_WARP_FUNCTION static inline __attribute__((always_inline))
#endif

#define CAMBER_INFINITY_BITS 0x7F800000U
#define CAMBER_LEADING_BIT 0x800000U

// A magnitude of significand * 2^(exponent - 150), with the significand's leading bit set.
struct CamberUnpacked {
  unsigned significand;
  int exponent;
};

CAMBER_WARP_FUNCTION struct CamberUnpacked camber_unpack(unsigned magnitude) {
  struct CamberUnpacked number = {magnitude, 1};
  if (magnitude >= CAMBER_LEADING_BIT) {
    number.significand = (magnitude & (CAMBER_LEADING_BIT - 1)) | CAMBER_LEADING_BIT;
    number.exponent = (int)(magnitude >> 23);
  }
  for (; number.significand < CAMBER_LEADING_BIT; number.significand <<= 1) --number.exponent;
  return number;
}

// dividend * 2^24 / divisor, rounded down and doubled, plus 1 if that left anything over. The remainder fits in 32
// bits, though its terms do not, if `estimate` is within 127 of the quotient.
CAMBER_WARP_FUNCTION unsigned camber_mend_quotient(unsigned dividend, unsigned divisor, unsigned estimate) {
  int remainder = (int)((dividend << 24) - estimate * divisor);
  for (; remainder < 0; remainder += (int)divisor) --estimate;
  for (; remainder >= (int)divisor; remainder -= (int)divisor) ++estimate;
  return 2 * estimate + (remainder != 0 ? 1 : 0);
}

// The device's own division gives only a first guess, which integers then correct.
CAMBER_WARP_FUNCTION float camber_divide_in_integers(float a, float b) {
  const unsigned sign = (CAMBER_BITS_OF(a) ^ CAMBER_BITS_OF(b)) & 0x80000000U;
  const unsigned above = CAMBER_BITS_OF(a) & 0x7FFFFFFFU;
  const unsigned below = CAMBER_BITS_OF(b) & 0x7FFFFFFFU;
  const bool is_large = above == CAMBER_INFINITY_BITS || below == 0;
  const bool is_small = below == CAMBER_INFINITY_BITS || above == 0;
  if (above > CAMBER_INFINITY_BITS || below > CAMBER_INFINITY_BITS || (is_large && is_small)) {
    return CAMBER_FLOAT_OF(0x7FC00000U);
  }
  if (is_large || is_small) return CAMBER_FLOAT_OF(sign | (is_large ? CAMBER_INFINITY_BITS : 0U));

  const struct CamberUnpacked x = camber_unpack(above);
  const struct CamberUnpacked y = camber_unpack(below);
  const int doubled = x.significand < y.significand ? 1 : 0;  // so that their ratio is from 1 to 2
  const unsigned dividend = x.significand << doubled;
  const int exponent = x.exponent - y.exponent - doubled + 127;
  if (exponent >= 255 || exponent < -23) return CAMBER_FLOAT_OF(sign | (exponent > 0 ? CAMBER_INFINITY_BITS : 0U));
  const float ratio = (float)dividend / (float)y.significand;
  const unsigned quotient = camber_mend_quotient(dividend, y.significand, (unsigned)(ratio * 16777216.0F));

  const int dropped = exponent > 0 ? 2 : 3 - exponent;  // more of a denormal
  const unsigned rounded = (quotient + (1U << (dropped - 1)) - 1 + ((quotient >> dropped) & 1)) >> dropped;
  return CAMBER_FLOAT_OF(sign | ((exponent > 0 ? (unsigned)(exponent - 1) << 23 : 0U) + rounded));
}

// OpenCL lets a quotient be 2.5 units in the last place out, and Adreno, Mali and rusticl offer nothing better.
CAMBER_WARP_FUNCTION float camber_divide(float a, float b) {
#ifdef __OPENCL_C_VERSION__
  return camber_divide_in_integers(a, b);
#else
  return a / b;
#endif
}
