// The functions that the translator calls for OpenCL.std: the maths and the printf that offload-build
// gives to kernels, and what only OpenCL has.
//
// `cargo xtask spirv-library` compiles this to gpu.spv, and with FOR_CPU to cpu.spv. Of OpenCL.std, the
// result may use only what src/builtins turns into instructions.

// In C an inline function is exported only if it is also declared `extern`, as the end of this file does.
#define OFFLOAD_MATH_ inline __attribute__((always_inline))
#define OFFLOAD_EXPORT_ OFFLOAD_MATH_
#define OFFLOAD_BUILD_ 1
#define OFFLOAD_LIBRARY_ 1

#include <offload.h>

#include <offload/messages.h>

__typeof__(__offload_printf_1) __offload_printf_1 = {0};

// The maths is that of the device for which the translator writes, and not that for Intel's drivers.
#undef OFFLOAD_SPIRV
#ifdef FOR_CPU
#define OFFLOAD_CPU 1
#else
#define NATIVE(name) __attribute__((overloadable, const)) float __spirv_ocl_native_##name(float);
NATIVE(exp2) NATIVE(log2) NATIVE(sin) NATIVE(cos) NATIVE(recip) NATIVE(sqrt) NATIVE(rsqrt)
#define OFFLOAD_HAS_ESTIMATES_ 1
#define OFFLOAD_NATIVE_EXP2_ __spirv_ocl_native_exp2
#define OFFLOAD_NATIVE_LOG2_ __spirv_ocl_native_log2
#define OFFLOAD_NATIVE_SIN_ __spirv_ocl_native_sin
#define OFFLOAD_NATIVE_COS_ __spirv_ocl_native_cos
#define OFFLOAD_NATIVE_RECIPROCAL_ __spirv_ocl_native_recip
#define OFFLOAD_NATIVE_SQRT_ __spirv_ocl_native_sqrt
#define OFFLOAD_NATIVE_RSQRT_ __spirv_ocl_native_rsqrt
#endif

#include <offload/math.h>

// These short names mean what they do in offload/math/definitions.h.
#define F(name) BY_TYPE(offload_##name##f, offload_##name)
#define H(name) BY_TYPE(offload_float_##name##_, offload_double_##name##_)
#define REAL BY_TYPE(float, double)
#define INF __builtin_inff()

#define BY_TYPE(for_float, for_double) for_float
#include "opencl.h"
#undef BY_TYPE
#define BY_TYPE(for_float, for_double) for_double
#include "opencl.h"

// The result must stay below 1 when it is rounded to a half.
float offload_fract_of_halff(float x, float *whole) {
  return offload_float_at_most_(offload_fractf(x, whole), 0x1.ffcp-1f);
}

#define ONE(name) extern __typeof__(offload_##name) offload_##name;
#define BOTH(name) ONE(name) ONE(name##f)
BOTH(acos) BOTH(acosh) BOTH(acospi) BOTH(asin) BOTH(asinh) BOTH(asinpi) BOTH(atan) BOTH(atan2)
BOTH(atan2pi) BOTH(atanh) BOTH(atanpi) BOTH(cbrt) BOTH(cos) BOTH(cosh) BOTH(cospi) BOTH(erf)
BOTH(erfc) BOTH(exp) BOTH(exp10) BOTH(exp2) BOTH(expm1) BOTH(fdim) BOTH(fmod) BOTH(frexp)
BOTH(hypot) BOTH(ldexp) BOTH(lgamma) BOTH(log) BOTH(log10) BOTH(log1p) BOTH(logb) BOTH(modf)
BOTH(nextafter) BOTH(norm4d) BOTH(pow) BOTH(pown) BOTH(powr) BOTH(remainder) BOTH(remquo)
BOTH(rootn) BOTH(round) BOTH(rsqrt) BOTH(sin) BOTH(sinh) BOTH(sinpi) BOTH(tan) BOTH(tanh)
BOTH(tanpi) BOTH(tgamma)
ONE(fast_cosf) ONE(fast_dividef) ONE(fast_exp10f) ONE(fast_exp2f) ONE(fast_expf) ONE(fast_log10f)
ONE(fast_log2f) ONE(fast_logf) ONE(fast_powf) ONE(fast_rsqrtf) ONE(fast_sinf) ONE(fast_sqrtf)
ONE(fast_tanf) ONE(print_)
