#pragma once

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long u64;

#define EXPORT __attribute__((visibility("protected")))
#define KERNEL EXPORT __attribute__((amdgpu_kernel)) void
#define CONSTANT __attribute__((address_space(4)))
#define LDS __attribute__((address_space(3)))

#define IMPLICIT(type, offset) (*(CONSTANT type *)((CONSTANT char *)__builtin_amdgcn_implicitarg_ptr() + (offset)))
#define PACKET(type, offset) (*(CONSTANT type *)((CONSTANT char *)__builtin_amdgcn_dispatch_ptr() + (offset)))
