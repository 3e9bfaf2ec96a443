// Exponentials. Each writes its result as 2^n exp(r), where |r| is at most log(2) / 2.

// Limits x to a range at whose ends exp(x) has overflowed and underflowed.
HELPER REAL H(limit_exponent)(REAL x) {
  return H(at_least)(H(at_most)(x, (BIAS + 2.4f) * K(LN2)), -(BIAS + FRACTION_BITS + 2) * K(LN2));
}

HELPER REAL H(exp_near_zero)(REAL r) { return FMA(FMA(H(exp_polynomial)(r), r, 1), r, 1); }

// The number 2^exponent (1 + first + rest), where `first` is exact and `rest` is smaller.
typedef struct { REAL first, rest; int exponent; UNPACKED } H(series_t);

HELPER H(series_t) H(exp_series)(PAIR x) {
  H(whole_t) n = H(round_product)(x.high, K(LOG2E));
  REAL first = FMA(n.real, -K(LN2), x.high), low = FMA(n.real, -K(LN2_LOW), x.low);
  REAL r = first + low;
  return (H(series_t)){first, FMA(r * r, H(exp_polynomial)(r), low), n.integer};
}

// Returns 1 + first + rest. The error before the last rounding is small, so that a result which
// the type can hold, such as pow(3, 2), comes out exactly.
HELPER REAL H(sum_series)(H(series_t) series) {
  PAIR start = H(exact_sum)(1, series.first);
  return start.high + (start.low + series.rest);
}

// Limits a pair as limit_exponent does. Beyond the limits its low part may be anything.
HELPER PAIR H(limit_pair)(PAIR x) {
  REAL high = H(limit_exponent)(x.high);
  return (PAIR){high, high == x.high ? x.low : 0};
}

HELPER REAL H(exp_of_pair)(PAIR x) {
  H(series_t) series = H(exp_series)(H(limit_pair)(x));
  return H(scale)(H(sum_series)(series), series.exponent);
}

// Returns (exp(x) - 1) / 4, which is finite wherever sinh(x) is.
HELPER REAL H(quarter_expm1)(PAIR x) {
  REAL high = H(at_least)(H(at_most)(x.high, (BIAS + 2.4f) * K(LN2)), -40);
  H(series_t) series = H(exp_series)((PAIR){high, high == x.high ? x.low : 0});
  REAL power = H(two_to)((int)((unsigned)series.exponent - 2));
  return FMA(power, series.rest, FMA(power, series.first, power - 0.25f));
}

OFFLOAD_MATH_ REAL F(exp)(REAL x) {
#if ESTIMATES
  // The hardware's exp2 takes any argument, so only n needs limits: those of a normal number. With
  // the bias added, the low bits of the sum are the exponent field of 2^n.
  REAL large = 1.5f / EPSILON + BIAS;
  REAL sum = F(fmin)(F(fmax)(FMA(x, K(LOG2E), large), large + (1 - BIAS)), large + BIAS);
  REAL rest = FMA(x, K(LOG2E_LOW), FMA(x, K(LOG2E), large - sum));
  return OFFLOAD_NATIVE_EXP2_(rest) * H(from_bits)(H(bits)(sum) << FRACTION_BITS);
#elif WIDTH == 32 && defined(OFFLOAD_SPIRV)
  return __spirv_ocl_exp(x);
#else
  x = H(limit_exponent)(x);
  H(whole_t) n = H(round_product)(x, K(LOG2E));
  REAL r = FMA(n.real, -K(LN2_LOW), FMA(n.real, -K(LN2), x));
  return H(scale)(H(exp_near_zero)(r), n.integer);
#endif
}

OFFLOAD_MATH_ REAL F(exp2)(REAL x) {
#if ESTIMATES
  int is_subnormal = x < 1 - BIAS;
  REAL estimate = OFFLOAD_NATIVE_EXP2_(is_subnormal ? x + 64 : x);
  return is_subnormal ? estimate * 0x1p-64f : estimate;
#elif WIDTH == 32 && defined(OFFLOAD_SPIRV)
  return __spirv_ocl_exp2(x);
#else
  x = H(at_least)(H(at_most)(x, BIAS + 2), -(BIAS + FRACTION_BITS + 2));
  H(whole_t) n = H(round_product)(x, 1);
  return H(scale)(H(exp_near_zero)((x - n.real) * K(LN2)), n.integer);
#endif
}

// Returns 2^x where a subnormal result may be taken for zero.
HELPER REAL H(normal_exp2)(REAL x) {
#if ESTIMATES
  return OFFLOAD_NATIVE_EXP2_(x);
#else
  // At these limits, two_to gives zero and infinity.
  x = H(at_least)(H(at_most)(x, BIAS + 1), -BIAS);
  H(whole_t) n = H(round_product)(x, 1);
  return H(exp_near_zero)((x - n.real) * K(LN2)) * H(two_to)(n.integer);
#endif
}

OFFLOAD_MATH_ REAL F(exp10)(REAL x) {
  return H(exp_of_pair)(H(pair_times)((PAIR){K(LN10), K(LN10_LOW)}, x));
}

OFFLOAD_MATH_ REAL F(expm1)(REAL x) {
  return ABS(x) < EPSILON / 4 ? x : 4 * H(quarter_expm1)((PAIR){x, 0});
}

// Returns base^x - 1, given the logarithm of the base.
HELPER REAL H(power_minus_one)(PAIR log_base, REAL x) {
  return ABS(x) < EPSILON / 16 ? H(times_constant)(x, log_base.high, log_base.low)
                               : 4 * H(quarter_expm1)(H(pair_times)(log_base, x));
}

OFFLOAD_MATH_ REAL F(exp2m1)(REAL x) { return H(power_minus_one)((PAIR){K(LN2), K(LN2_LOW)}, x); }
OFFLOAD_MATH_ REAL F(exp10m1)(REAL x) {
  return H(power_minus_one)((PAIR){K(LN10), K(LN10_LOW)}, x);
}
