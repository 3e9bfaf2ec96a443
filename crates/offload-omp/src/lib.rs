//! The C ABI of LLVM's libomptarget, on the engine. `docs/openmp.md` is its manual.
//!
//! Each module uses only those that are listed before it.
//!
//! | Module | Job |
//! |---|---|
//! | `source` | The names and source lines that compilers pass. |
//! | `abi` | The arrays and structs with which compilers describe a construct. |
//! | `libomp` | What we call of the host's OpenMP runtime. |
//! | `exit` | The order of things at the end of the process. |
//! | `report` | Errors, warnings, and the lines of `LIBOMPTARGET_INFO`. |
//! | `compiler` | Whether LLVM 23 built the program. |
//! | `tasks` | Work in a task of libomp's. |
//! | `shape` | Copies of a part of an array with any number of dimensions. |
//! | `check` | What `OFFLOAD_OMP_CHECK` adds. |
//! | `addresses` | The memory that a program has allocated or locked through us. |
//! | `mapping` | Which host memory is mapped on a device, and the copies that constructs cause. |
//! | `region` | Running a target region. |
//! | `library` | The programs and shared libraries that have registered device code. |
//! | `device`, `devices` | A device with its loaded code, and the devices' numbers. |
//! | `registration` | The functions that a library calls when it is loaded and when it ends. |
//! | `constructs` | The functions that compilers call for constructs. |
//! | `routines` | The functions with which programs allocate, copy and ask. |
//! | `interop` | Interop objects. |
//! | `kernel_language` | Launches with `<<<...>>>`. |
//! | `unsupported` | The entry points of RPC callbacks, OMPT, and record and replay. |

mod abi;
mod addresses;
mod check;
mod compiler;
mod constructs;
mod device;
mod devices;
mod exit;
mod interop;
mod kernel_language;
mod libomp;
mod library;
mod mapping;
mod region;
mod registration;
mod report;
mod routines;
mod shape;
mod source;
mod tasks;
mod unsupported;
