// The GPUs' instructions that estimate a function of a float. They may take subnormal numbers for
// zero.
//
// On NVIDIA and AMD GPUs, exp2, the reciprocal and rsqrt are within 2 ulp, so accurate functions
// use them too. In SPIR-V they are the driver's functions, which mainly serve the fast variants.

#if defined(OFFLOAD_NVIDIA)
#define OFFLOAD_HAS_ESTIMATES_ 1
#define OFFLOAD_NATIVE_EXP2_(x) __nvvm_ex2_approx_ftz_f(x)
#define OFFLOAD_NATIVE_LOG2_(x) __nvvm_lg2_approx_ftz_f(x)
#define OFFLOAD_NATIVE_SIN_(x) __nvvm_sin_approx_ftz_f(x)
#define OFFLOAD_NATIVE_COS_(x) __nvvm_cos_approx_ftz_f(x)
#define OFFLOAD_NATIVE_RECIPROCAL_(x) __nvvm_rcp_approx_ftz_f(x)
#define OFFLOAD_NATIVE_SQRT_(x) __nvvm_sqrt_approx_ftz_f(x)
#define OFFLOAD_NATIVE_RSQRT_(x) __nvvm_rsqrt_approx_ftz_f(x)

#elif defined(OFFLOAD_AMD)
#define OFFLOAD_HAS_ESTIMATES_ 1
#define OFFLOAD_NATIVE_EXP2_(x) __builtin_amdgcn_exp2f(x)
#define OFFLOAD_NATIVE_LOG2_(x) __builtin_amdgcn_logf(x)
// These two take whole turns, and on older GPUs at most 256 of them.
#define OFFLOAD_TURNS_(x) __builtin_amdgcn_fractf((x) * (OFFLOAD_FLOAT_INVERSE_PI_ / 2))
#define OFFLOAD_NATIVE_SIN_(x) __builtin_amdgcn_sinf(OFFLOAD_TURNS_(x))
#define OFFLOAD_NATIVE_COS_(x) __builtin_amdgcn_cosf(OFFLOAD_TURNS_(x))
#define OFFLOAD_NATIVE_RECIPROCAL_(x) __builtin_amdgcn_rcpf(x)
#define OFFLOAD_NATIVE_SQRT_(x) __builtin_amdgcn_sqrtf(x)
#define OFFLOAD_NATIVE_RSQRT_(x) __builtin_amdgcn_rsqf(x)

#elif defined(OFFLOAD_SPIRV)
#define OFFLOAD_HAS_ESTIMATES_ 0
// LLVM turns a call of one of these into an instruction of the set OpenCL.std.
// The driver's exp, exp2, erf and tanh take the place of ours, since they can use its estimates.
__attribute__((overloadable, const)) float __spirv_ocl_erf(float);
__attribute__((overloadable, const)) float __spirv_ocl_tanh(float);
__attribute__((overloadable, const)) float __spirv_ocl_exp(float);
__attribute__((overloadable, const)) float __spirv_ocl_exp2(float);
__attribute__((overloadable, const)) float __spirv_ocl_log2(float);
__attribute__((overloadable, const)) float __spirv_ocl_native_sin(float);
__attribute__((overloadable, const)) float __spirv_ocl_native_cos(float);
__attribute__((overloadable, const)) float __spirv_ocl_rsqrt(float);
// The native forms of the others have only 12 right bits with some drivers.
#define OFFLOAD_NATIVE_EXP2_(x) __spirv_ocl_exp2(x)
#define OFFLOAD_NATIVE_LOG2_(x) __spirv_ocl_log2(x)
#define OFFLOAD_NATIVE_SIN_(x) __spirv_ocl_native_sin(x)
#define OFFLOAD_NATIVE_COS_(x) __spirv_ocl_native_cos(x)
#define OFFLOAD_NATIVE_RECIPROCAL_(x) (1 / (x))
#define OFFLOAD_NATIVE_SQRT_(x) __builtin_elementwise_sqrt(x)
#define OFFLOAD_NATIVE_RSQRT_(x) __spirv_ocl_rsqrt(x)

// The library of offload-spirv defines these macros itself.
#elif !defined(OFFLOAD_HAS_ESTIMATES_)
#define OFFLOAD_HAS_ESTIMATES_ 0
#endif
