//! The limits beyond which a module is refused.

/// The size of a module.
pub const MODULE_BYTES: usize = 64 << 20;
/// The scalar instructions of one kernel, once all its calls are inlined.
pub const KERNEL_INSTRUCTIONS: usize = 1 << 20;
/// The scalar instructions of all kernels together, once all their calls are inlined.
pub const MODULE_INSTRUCTIONS: usize = 8 << 20;
/// The scalars in one value, such as a struct that is loaded whole.
pub const VALUE_SCALARS: usize = 1 << 14;
/// How deeply types may be nested.
pub const TYPE_DEPTH: u32 = 64;
/// The private memory of one work-item. It is the most that an NVIDIA GPU has.
pub const PRIVATE_BYTES: u64 = 512 << 10;
/// The shared variables of one kernel.
pub const SHARED_BYTES: u64 = 16 << 20;
/// The variables of a module together.
pub const VARIABLE_BYTES: u64 = 2 << 30;
/// The initial values of a module's variables together, without the zeros that end them.
pub const INITIAL_BYTES: u64 = 64 << 20;
/// The arguments of one kernel.
pub const ARGUMENT_BYTES: u64 = 32 << 10;
