// The functions that OpenCL has and C lacks, or that it defines otherwise. This is read once for each type.

REAL F(fract)(REAL x, REAL *whole) {
  *whole = F(floor)(x);
  REAL rest = H(at_most)(x - F(floor)(x), BY_TYPE(0x1.fffffep-1f, 0x1.fffffffffffffp-1));
  return x == 0 || F(fabs)(x) == INF ? F(copysign)(0, x) : rest;
}

REAL F(maxmag)(REAL x, REAL y) {
  return F(fabs)(x) > F(fabs)(y) ? x : F(fabs)(y) > F(fabs)(x) ? y : F(fmax)(x, y);
}

REAL F(minmag)(REAL x, REAL y) {
  return F(fabs)(x) < F(fabs)(y) ? x : F(fabs)(y) < F(fabs)(x) ? y : F(fmin)(x, y);
}

REAL F(sign)(REAL x) { return x != x ? 0 : x == 0 ? x : F(copysign)(1, x); }

REAL F(smoothstep)(REAL low, REAL high, REAL x) {
  REAL t = F(fmin)(F(fmax)((x - low) / (high - low), 0), 1);
  return t * t * (3 - 2 * t);
}

// The sign is 0 where the gamma function has a pole.
REAL F(lgamma_r)(REAL x, int *sign) {
  REAL whole = F(floor)(x);
  *sign = x > 0 ? 1 : !(x > whole) ? 0 : F(floor)(whole / 2) == whole / 2 ? 1 : -1;
  return F(lgamma)(x);
}

REAL F(opencl_sincos)(REAL x, REAL *cosine) {
  REAL sine;
  F(sincos)(x, &sine, cosine);
  return sine;
}

int F(opencl_ilogb)(REAL x) { return x != x ? INT32_MAX : F(ilogb)(x); }

// In SPIR-V, the header's fast logarithms call this one. A GPU's estimate is within 2 ulp, except near 1
// and for subnormal numbers.
REAL F(opencl_log2)(REAL x) {
#if BY_TYPE(OFFLOAD_HAS_ESTIMATES_, 0)
  REAL estimate = OFFLOAD_NATIVE_LOG2_(x);
  if (F(fabs)(estimate) > 1 && estimate > -INF)
    return estimate;
#endif
  return F(log2)(x);
}

// Returns what `part` becomes when the vector (x, y, z, w), of which it is a lane, gets the length 1.
REAL F(normalize)(REAL part, REAL x, REAL y, REAL z, REAL w) {
  REAL lanes[] = {part, x, y, z, w}, sum = 0;
  REAL largest = F(fmax)(F(fmax)(F(fabs)(x), F(fabs)(y)), F(fmax)(F(fabs)(z), F(fabs)(w)));
  REAL down = H(two_to)(-H(length_exponent)(largest));
#pragma unroll
  for (int i = 0; i < 5; i++) {
    // Infinite lanes count as 1, and all others beside them as 0.
    REAL beside_infinity = F(fabs)(lanes[i]) == INF ? F(copysign)(1, lanes[i]) : 0 * lanes[i];
    lanes[i] = H(pick)(largest == INF, beside_infinity, lanes[i] * down);
    sum = i == 0 ? 0 : F(fma)(lanes[i], lanes[i], sum);
  }
  return H(pick)(sum == 0, part, lanes[0] * F(rsqrt)(sum));
}
