//! A stand-in `libcuda`.
