; Runs a group of one item, which never has to wait, through the entry that its kernel has for fibers.
; The compiler has vectorised that entry's own loops. `include/offload/cpu.h` declares the structs.

define internal void @offload.go_on(ptr %fiber) {
  ret void
}

define internal void @offload.gather(ptr %fiber, i64 %place) {
  ret void
}

define internal void @offload.run_alone(ptr %entry, ptr %described) noinline {
  %group = alloca [72 x i8], align 8
  %fiber = alloca [40 x i8], align 8
  %extension = alloca [296 x i8], align 8
  %barrier_at = getelementptr i8, ptr %group, i64 64
  %extension_at = getelementptr i8, ptr %fiber, i64 24
  %gather_at = getelementptr i8, ptr %extension, i64 8
  %lanes_at = getelementptr i8, ptr %extension, i64 32
  call void @llvm.memcpy.p0.p0.i64(ptr %group, ptr %described, i64 64, i1 false)
  call void @llvm.memset.p0.i64(ptr %fiber, i8 0, i64 40, i1 false)
  store ptr @offload.go_on, ptr %barrier_at
  store ptr %extension, ptr %extension_at
  store ptr @offload.gather, ptr %gather_at
  store i32 1, ptr %lanes_at
  call void %entry(ptr %group, ptr %fiber)
  ret void
}

; Runs a group through `%alone` if it has one item, and otherwise through `%split`.
define internal void @offload.run_group(ptr %alone, ptr %split, ptr %group) alwaysinline {
  %size_at = getelementptr i8, ptr %group, i64 32
  %size = load <3 x i32>, ptr %size_at, align 4
  %items = call i32 @llvm.vector.reduce.mul.v3i32(<3 x i32> %size)
  %is_alone = icmp eq i32 %items, 1
  br i1 %is_alone, label %one, label %many
one:
  call void @offload.run_alone(ptr %alone, ptr %group)
  ret void
many:
  call void %split(ptr %group)
  ret void
}
