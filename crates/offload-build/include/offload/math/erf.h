// The error function, the normal distribution, and their inverses.

OFFLOAD_MATH_ REAL F(erf)(REAL x) {
#if WIDTH == 32 && defined(OFFLOAD_SPIRV)
  return __spirv_ocl_erf(x);
#else
  REAL a = ABS(x), near_zero = FMA(a, H(erf_polynomial)(a * a), a);
  REAL beyond = 1 - H(normal_exp2)(H(erfc_polynomial)(H(at_most)(a, BY_TYPE(4, 6)) - 1));
  return F(copysign)(a < 1 ? near_zero : beyond, x);
#endif
}

// Returns (a + 1/2) exp(a^2) erfc(a), which stays near 1/2 for every a that is not negative.
HELPER REAL H(level_erfc)(REAL a) {
  a = H(at_most)(a, 64 / EPSILON);
  return H(erfcx_polynomial)(H(divide)(a - 3, a + 3));
}

// Returns exp(factor x^2), where the factor is a power of two or its negative.
HELPER REAL H(exp_of_square)(REAL x, REAL factor) {
  REAL square = x * x;
  return H(exp_of_pair)((PAIR){factor * square, factor * FMA(x, x, -square)});
}

// Returns exp(a^2) erfc(a) for an a from 0 to 30. Beyond that, exp(-a^2) is zero.
HELPER REAL H(moderate_erfcx)(REAL a) {
  a = H(at_most)(a, 30);
  return H(divide)(H(level_erfc)(a), a + 0.5f);
}

OFFLOAD_MATH_ REAL F(erfc)(REAL x) {
  REAL tail = H(moderate_erfcx)(ABS(x)) * H(exp_of_square)(x, -1);
  return H(pick)(x == 0, 1, H(pick)(x < 0, 2 - tail, tail));
}

OFFLOAD_MATH_ REAL F(erfcx)(REAL x) {
  REAL positive = H(level_erfc)(ABS(x)) / (ABS(x) + 0.5f);
  return H(pick)(x == 0, 1, H(pick)(x < 0, FMA(2, H(exp_of_square)(x, 1), -positive), positive));
}

// The exponential takes x itself, since it would magnify the rounding of x / sqrt(2).
OFFLOAD_MATH_ REAL F(normcdf)(REAL x) {
  REAL tail = H(moderate_erfcx)(ABS(x) * K(SQRT_HALF)) / 2 * H(exp_of_square)(x, -0.5f);
  return H(pick)(x == 0, 0.5f, H(pick)(x > 0, 1 - tail, tail));
}

// Returns the a at which erf is |x| and erfc is `tail`. It uses whichever is smaller, as that has
// more right digits.
HELPER REAL H(inverse_erf)(REAL x, REAL tail) {
  REAL near_zero = ABS(x) * H(erfinv_polynomial)(x * x);
  REAL log = F(log)(tail), root = H(root)(-log);
  REAL a = root * H(erfcinv_polynomial)(H(reciprocal)(root));
  // Newton's method solves log(erfcx(a)) - a^2 = log(tail).
  UNROLLED for (int i = 0; i < BY_TYPE(1, 2); i++) {
    REAL scaled = H(moderate_erfcx)(a);
    a = FMA(FMA(-a, a, -log) + F(log)(scaled), scaled * (K(SQRT_PI) / 2), a);
  }
  return F(copysign)(tail >= 0.5f ? near_zero : tail > 0 ? a : tail == 0 ? INF : NOT_A_NUMBER, x);
}

OFFLOAD_MATH_ REAL F(erfinv)(REAL x) { return H(inverse_erf)(x, 1 - ABS(x)); }
OFFLOAD_MATH_ REAL F(erfcinv)(REAL x) { return H(inverse_erf)(1 - x, x > 1 ? 2 - x : x); }

OFFLOAD_MATH_ REAL F(normcdfinv)(REAL x) {
  return H(inverse_erf)(FMA(2, x, -1), 2 * (x > 0.5f ? 1 - x : x)) * (2 * K(SQRT_HALF));
}
