//! The command `cargo gpu-profile`. It is in the library so that it can share what is private to
//! it, and is no part of the API.

mod against;
mod args;
mod command;
mod failure;
mod input;
mod inspect;
mod output;
mod run;
mod saved;

pub use command::main;
