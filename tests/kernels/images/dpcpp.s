# DPC++'s layout: images on 16-byte boundaries, each raw or one zstd frame.
.section __CLANG_OFFLOAD_BUNDLE__sycl-spir64, "a"
.incbin "sample.spv"
.balign 16
.incbin "sample.spv.zst"
.balign 16
.incbin "library.spv"

.section __CLANG_OFFLOAD_BUNDLE__sycl-spir64_gen, "a"
.incbin "intel.ar"
.balign 16
.incbin "tgllp.zebin"
