//! The `offload` command as its users run it, and the registry.

mod cache;
mod check;
mod files;
mod folders;
mod inspect;
mod libraries;
mod limits;
mod made;
mod packages;
mod placement;
mod registry;
mod results;
mod run;
mod selftest;
mod selftest_faults;
mod shell;
mod shrinking;
mod signals;
mod spirv;
mod stdout;
mod terminal;
mod types;
