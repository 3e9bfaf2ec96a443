// CUDA's vector types, and kernels with C++ names.

extern "C" __global__ void store_float4(float4 *out, float4 value) { *out = value; }
extern "C" __global__ void store_float2(float2 *out, float2 value) { *out = value; }
extern "C" __global__ void store_int3(int3 *out, int3 value) { *out = value; }

typedef float padded3 __attribute__((ext_vector_type(3)));
extern "C" __global__ void store_padded3(padded3 *out, padded3 value) { *out = value; }

template <class T> __global__ void scale(T *data, T factor) { data[threadIdx.x] *= factor; }
template __global__ void scale<float>(float *, float);
template __global__ void scale<int>(int *, int);
