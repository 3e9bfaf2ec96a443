//! Builds CUDA and HIP sources through the real clang. The language suite runs their kernels.

mod sources;

use offload_build::ErrorKind;
use offload_image::Format;
use sources::{image, kernel_names};

fn kernels_of(files: &[(&str, &str)]) -> Vec<String> {
    let ptx = image(files, "sm_80").unwrap_or_else(|error| panic!("{error}"));
    kernel_names(Format::Ptx, &ptx)
}

/// Checks that for each line's number and feature, one line of the error names both.
fn assert_refused(text: &str, target: &str, features: &[(u32, &str)]) {
    let error = image(&[("k.cu", text)], target).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Refused, "{error}");
    for (number, feature) in features {
        let names_both =
            |line: &str| line.contains(&format!("k.cu:{number}:")) && line.contains(feature);
        assert!(
            error.to_string().lines().any(names_both),
            "{feature} for {target}: {error}"
        );
    }
}

#[test]
fn a_library_that_we_lack_is_named_with_its_line() {
    for (header, feature) in [
        ("thrust/device_vector.h", "does not support Thrust"),
        ("cub/cub.cuh", "does not support CUB"),
        ("cuda/std/atomic", "does not support libcu++"),
        ("mma.h", "WMMA"),
        ("curand_kernel.h", "cuRAND's device API"),
        ("cuda_fp8.h", "fewer than 16 bits"),
        ("cuda_pipeline.h", "asynchronous copies"),
        ("cusolver_of_no_version.h", "give its folder with -I"),
    ] {
        assert_refused(&format!("\n#include <{header}>"), "sm_80", &[(2, feature)]);
    }
}

#[test]
fn a_feature_that_we_lack_is_named_with_its_line() {
    let text = "texture<float, 1> old;
__global__ void reads(cudaTextureObject_t image, float *out) { *out = tex2D<float>(image, 0, 0); }
__global__ void writes(cudaSurfaceObject_t image) { surf2Dwrite(1.0f, image, 0, 0); }
__global__ void parent() { writes<<<1, 1>>>(0); }
__global__ void waits() { cudaDeviceSynchronize(); }";
    let features = [
        (1, "does not support textures"),
        (2, "does not support textures"),
        (3, "does not support surfaces"),
        (4, "does not support dynamic parallelism"),
        (5, "runtime API in device code"),
    ];
    for target in ["sm_80", "gfx1100"] {
        assert_refused(text, target, &features);
    }
}

#[test]
fn what_only_some_devices_have_is_refused_for_the_others() {
    let ptx = "\n__global__ void k(float *out) { asm(\"mov.f32 %0, 1.5;\" : \"=f\"(*out)); }";
    assert_eq!(kernels_of(&[("k.cu", ptx)]), ["_Z1kPf"]);
    for target in ["gfx1100", "spirv64", "host"] {
        assert_refused(ptx, target, &[(2, "inline PTX")]);
    }
    let text = "__global__ void __cluster_dims__(2, 1, 1) k() {}
__global__ void times(long long *out) { *out = clock64(); }";
    assert_refused(
        text,
        "spirv64",
        &[(1, "clusters"), (2, "clock64() on SPIR-V")],
    );
}

#[test]
fn host_code_alone_has_no_kernel() {
    let files = [("k.cu", "int main() { return cudaSetDevice(0); }")];
    assert_eq!(kernels_of(&files), [""; 0]);
    let error = image(&files, "spirv64").unwrap_err().to_string();
    assert!(error.contains("there is no kernel"), "{error}");
}

#[test]
fn launches_may_have_spaces_in_their_chevrons() {
    let main = "\u{feff}#include \"more.cuh\"\r
void host() { k<1> << <1, 1 >> > (); k<2> < < < dim3(1),\r
  1 > > >(); }";
    let more = "template <int> __global__ void k() {}
inline void other() { k<3> << < 8 >> 1, 1 >>> (); }";
    assert_eq!(
        kernels_of(&[("k.cu", main), ("more.cuh", more)]),
        ["_Z1kILi1EEvv", "_Z1kILi2EEvv", "_Z1kILi3EEvv"]
    );
    let wrong = format!("{more}\nint number = 1 + ;");
    assert_refused(&wrong, "sm_80", &[(3, "expected expression")]);
}

/// A host library's header must go with all the others, and must not hide a kernel.
#[test]
fn host_code_parses_and_instantiates_the_kernels_that_it_names() {
    let headers = "cuda.h cuda_runtime_api.h device_launch_parameters.h math_constants.h omp.h \
        cuda_profiler_api.h nvtx3/nvToolsExt.h cublasLt.h curand.h cufft.h nccl.h malloc.h mm_malloc.h hip/hip_bf16.h memory";
    let includes: String = headers
        .split(' ')
        .map(|name| format!("#include <{name}>\n"))
        .collect();
    let text = includes
        + "template <int> __global__ void k(half *, nv_bfloat162, float4) {}
struct Stream { Stream(); Stream(const Stream &) = delete; operator cudaStream_t() const; };
void host(cublasHandle_t handle, float *data) {
  std::unique_ptr<void, decltype(&cudaFree)> owner(data, cudaFree);
  Stream stream;
  cudaMemsetAsync(data, 0, 4, stream);
  nvtxRangePush(\"work\");
  if (cublasSaxpy(handle, 1, data, data, 1, data, 1) != CUBLAS_STATUS_SUCCESS) throw clock();
  [&] { k<1><<<1, 1, 0, stream>>>(nullptr, {}, {}); }();
  cudaFuncSetAttribute(k<2>, cudaFuncAttributeMaxDynamicSharedMemorySize, 1);
  cudaLaunchKernel((void *)k<3>, {1, 1}, {1, 1}, nullptr);
  hipLaunchKernelGGL(HIP_KERNEL_NAME(k<4>), 1, 1, 0, 0, nullptr, {}, {});
}";
    // These are the symbols that nvcc gives the kernels.
    let symbols = [1, 2, 3, 4].map(|n| format!("_Z1kILi{n}EEvP6__half14__nv_bfloat1626float4"));
    assert_eq!(kernels_of(&[("k.cu", &text)]), symbols);
}

#[test]
fn spirv_has_a_product_fused_with_a_sum_only_where_the_source_allows_it() {
    // Each word is an opcode with its length: `OpFAdd` and `OpFSub`.
    let sums = |statement: &str| {
        let text = format!("__global__ void k(float *p) {{ {statement}; }}");
        let spirv = image(&[("k.cu", &text)], "spirv64").unwrap();
        let is_sum = |word: &&[u8]| matches!(word, [129 | 131, 0, 5, 0]);
        spirv.chunks(4).filter(is_sum).count()
    };
    assert_eq!(sums("p[0] = p[1] - p[2] * p[3] + p[4] * p[5]"), 0);
    assert_eq!(sums("p[0] = __fadd_rn(p[1], __fmul_rn(p[2], p[3]))"), 1);
}
