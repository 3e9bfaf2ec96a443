//! The `offload` command as its users run it, and the registry.

mod check;
mod files;
mod inspect;
mod registry;
mod run;
mod shell;
mod terminal;
