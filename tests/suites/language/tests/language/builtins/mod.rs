//! OpenCL's built-in functions, as our own compiler expands them from SPIR-V.

pub mod conversions;
pub mod floats;
pub mod groups;
pub mod integers;
mod kernel;
mod numbers;
mod table;
