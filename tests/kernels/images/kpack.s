# A library whose device code ROCm's packaging has moved to other files.
.section .hipFatBinSegment, "aw"
.ascii "HIPK"
.long 1
.quad reference, 0

.section .rocm_kpack_ref, "a"
reference:
.byte 0x81, 0xb2
.ascii "kpack_search_paths"
.byte 0x91, 0xb1
.ascii ".kpack/rand.kpack"

.section .hip_fatbin, "a", @nobits
.zero 4096
