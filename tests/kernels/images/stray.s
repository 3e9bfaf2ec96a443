# Device code that a program keeps as ordinary data, at no particular alignment.
.data
.ascii "odd"
.incbin "lz4.fatbin"
.fill 70000, 1, 0x55
.incbin "compressed-v3.bundle"

.section .rodata
.byte 0x50, 0xed, 0x55, 0xba, 1, 0, 16, 0
.asciz "__CLANG_OFFLOAD_BUNDLE__ and CCOB are only words here"
.incbin "sample.spv"
