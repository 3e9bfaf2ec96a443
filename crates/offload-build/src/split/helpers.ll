; What a split kernel has in place of the runtime's fibers. `include/offload/cpu.h` declares the structs
; and the functions that start with `offload_split_`. The mangled names are SPIR-V's built-in functions.

%offload.group = type { i32, i32, [3 x i32], [3 x i32], [3 x i32], i32, ptr, ptr, ptr }
%offload.fiber = type { [3 x i32], i32, ptr, ptr, i32, i32 }
%offload.item = type { [3 x i32], [3 x i32], %offload.group, ptr, ptr }

declare spir_func i64 @_Z12get_local_idj(i32) nounwind willreturn memory(none)
declare spir_func i64 @_Z12get_group_idj(i32) nounwind willreturn memory(none)
declare spir_func i64 @_Z14get_num_groupsj(i32) nounwind willreturn memory(none)
declare spir_func i64 @_Z14get_local_sizej(i32) nounwind willreturn memory(none)
declare spir_func i32 @_Z16get_sub_group_idv() nounwind willreturn memory(none)
declare spir_func i32 @_Z22get_sub_group_local_idv() nounwind willreturn memory(none)
declare spir_func void @_Z22__spirv_ControlBarrieriii(i32, i32, i32) nounwind convergent nomerge
declare spir_func <4 x i32> @_Z29__spirv_GroupNonUniformBallotib(i32, i1) nounwind convergent nomerge
declare spir_func i32 @_Z30__spirv_GroupNonUniformShuffleijj(i32, i32, i32) nounwind convergent nomerge

; The launch's shared memory becomes a parameter after the optimiser has run.
declare ptr @offload.dynamic_shared() nounwind willreturn memory(none)
; These give what only fibers have. A kernel that still calls one after the optimiser has run is not split.
declare i32 @offload.polls() nounwind willreturn memory(none)
declare i32 @offload.is_cooperative() nounwind willreturn memory(none)
declare ptr @offload.fiber() nounwind willreturn memory(none)

define internal void @offload.fill_axis(ptr %item, ptr %fiber, i32 %axis) {
  %wide_id = call spir_func i64 @_Z12get_local_idj(i32 %axis)
  %wide_group = call spir_func i64 @_Z12get_group_idj(i32 %axis)
  %wide_count = call spir_func i64 @_Z14get_num_groupsj(i32 %axis)
  %wide_size = call spir_func i64 @_Z14get_local_sizej(i32 %axis)
  %id = trunc i64 %wide_id to i32
  %group = trunc i64 %wide_group to i32
  %count = trunc i64 %wide_count to i32
  %size = trunc i64 %wide_size to i32
  %first = mul i32 %group, %size
  %global = add i32 %first, %id
  %global_at = getelementptr %offload.item, ptr %item, i32 0, i32 0, i32 %axis
  %id_at = getelementptr %offload.item, ptr %item, i32 0, i32 1, i32 %axis
  %group_at = getelementptr %offload.item, ptr %item, i32 0, i32 2, i32 2, i32 %axis
  %count_at = getelementptr %offload.item, ptr %item, i32 0, i32 2, i32 3, i32 %axis
  %size_at = getelementptr %offload.item, ptr %item, i32 0, i32 2, i32 4, i32 %axis
  %own_id_at = getelementptr %offload.fiber, ptr %fiber, i32 0, i32 0, i32 %axis
  store i32 %global, ptr %global_at
  store i32 %id, ptr %id_at
  store i32 %group, ptr %group_at
  store i32 %count, ptr %count_at
  store i32 %size, ptr %size_at
  store i32 %id, ptr %own_id_at
  ret void
}

; Describes the running item in `%item` and `%fiber`.
define internal void @offload.fill(ptr %item, ptr %fiber) {
  call void @offload.fill_axis(ptr %item, ptr %fiber, i32 0)
  call void @offload.fill_axis(ptr %item, ptr %fiber, i32 1)
  call void @offload.fill_axis(ptr %item, ptr %fiber, i32 2)
  %shared = call ptr @offload.dynamic_shared()
  %polls = call i32 @offload.polls()
  %is_cooperative = call i32 @offload.is_cooperative()
  %unknown = call ptr @offload.fiber()
  %is_cooperative_at = getelementptr %offload.item, ptr %item, i32 0, i32 2, i32 5
  %shared_at = getelementptr %offload.item, ptr %item, i32 0, i32 2, i32 7
  %own_at = getelementptr %offload.item, ptr %item, i32 0, i32 3
  %is_extended_at = getelementptr %offload.fiber, ptr %fiber, i32 0, i32 1
  %extension_at = getelementptr %offload.fiber, ptr %fiber, i32 0, i32 3
  store i32 %is_cooperative, ptr %is_cooperative_at
  store ptr %shared, ptr %shared_at
  store ptr %fiber, ptr %own_at
  store i32 %polls, ptr %is_extended_at
  store ptr %unknown, ptr %extension_at
  ret void
}

; Calls `%entry`, which takes what the runtime gives a kernel on a fiber.
define internal void @offload.run(ptr %entry, ptr %arguments) {
  %item = alloca %offload.item
  %fiber = alloca %offload.fiber
  call void @offload.fill(ptr %item, ptr %fiber)
  %group = getelementptr %offload.item, ptr %item, i32 0, i32 2
  %arguments_at = getelementptr %offload.group, ptr %group, i32 0, i32 6
  store ptr %arguments, ptr %arguments_at
  call void %entry(ptr %group, ptr %fiber)
  ret void
}

define internal i32 @offload_split_is_on_() {
  ret i32 1
}

define internal void @offload_split_barrier_() {
  call spir_func void @_Z22__spirv_ControlBarrieriii(i32 2, i32 2, i32 784)
  ret void
}

define internal void @offload_split_subgroup_barrier_() {
  call spir_func void @_Z22__spirv_ControlBarrieriii(i32 3, i32 3, i32 784)
  ret void
}

define internal i32 @offload_split_subgroup_() {
  %id = call spir_func i32 @_Z16get_sub_group_idv()
  ret i32 %id
}

define internal i32 @offload_split_lane_() {
  %lane = call spir_func i32 @_Z22get_sub_group_local_idv()
  ret i32 %lane
}

define internal i32 @offload_split_ballot_(i32 %condition) {
  %is_true = icmp ne i32 %condition, 0
  %words = call spir_func <4 x i32> @_Z29__spirv_GroupNonUniformBallotib(i32 3, i1 %is_true)
  %votes = extractelement <4 x i32> %words, i32 0
  ret i32 %votes
}

define internal i32 @offload_split_shuffle_(i32 %word, i32 %lane) {
  %read = call spir_func i32 @_Z30__spirv_GroupNonUniformShuffleijj(i32 3, i32 %word, i32 %lane)
  ret i32 %read
}
