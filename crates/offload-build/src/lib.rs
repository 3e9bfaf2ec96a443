//! One C kernel source to a fat binary, through clang.
