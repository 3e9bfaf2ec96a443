// Hyperbolic functions and their inverses.

// With e = exp(a) - 1, sinh(a) is (e + e / (e + 1)) / 2, in which nothing cancels.
OFFLOAD_MATH_ REAL F(sinh)(REAL x) {
  REAL a = ABS(x), quarter = H(quarter_expm1)((PAIR){a, 0});
  REAL ratio = a > 40 ? 0.5f : H(divide)(quarter, FMA(2, quarter, 0.5f));
  return a < EPSILON ? x : F(copysign)(FMA(2, quarter, ratio), x);
}

OFFLOAD_MATH_ REAL F(cosh)(REAL x) {
  REAL half = FMA(2, H(quarter_expm1)((PAIR){ABS(x), 0}), 0.5f);
  return FMA(0.25f, H(reciprocal)(half), half);
}

OFFLOAD_MATH_ REAL F(tanh)(REAL x) {
#if WIDTH == 32 && defined(OFFLOAD_SPIRV)
  return __spirv_ocl_tanh(x);
#else
  REAL a = ABS(x), z = x * x;
  REAL near_zero = FMA(a * z, H(tanh_polynomial)(z), a);
  REAL beyond = FMA(-2, H(reciprocal)(H(normal_exp2)(a * (2 * K(LOG2E))) + 1), 1);
  return F(copysign)(a < 0.625f ? near_zero : beyond, x);
#endif
}

// Returns log(1 + t), or log(2 x) where x is so large that t may have overflowed.
HELPER REAL H(log_of_root_sum)(REAL t, REAL x) {
  int is_large = x > 1 / EPSILON;
  H(log_argument_t) argument = H(log1p_argument)(is_large ? x : t);
  argument.n += is_large ? 1 : 0;
  return H(pick)(x < INF, H(natural_log)(argument), x);
}

OFFLOAD_MATH_ REAL F(asinh)(REAL x) {
  REAL a = ABS(x), t = FMA(a, H(divide)(a, 1 + H(root)(FMA(a, a, 1))), a);
  return F(copysign)(H(log_of_root_sum)(t, a), x);
}

OFFLOAD_MATH_ REAL F(acosh)(REAL x) {
  REAL t = (x - 1) + H(root)(FMA(x, x, -1));
  return H(pick)(x >= 1, H(log_of_root_sum)(t, x), NOT_A_NUMBER);
}

OFFLOAD_MATH_ REAL F(atanh)(REAL x) {
  REAL a = ABS(x), twice = H(natural_log)(H(log1p_argument)(H(divide)(2 * a, 1 - a)));
  return F(copysign)(a < 1 ? twice / 2 : a == 1 ? INF : NOT_A_NUMBER, x);
}
