//! `against`: runs two builds of the benches at once, and alternates their batches.
//!
//! Every child process and temporary folder belongs to a value that removes it when dropped, and a
//! signal becomes the error `Interrupted`, so all ways out clean up alike.
//!
//! Paths are made canonical with `dunce`. On Windows the standard library gives `\\?\` paths, which
//! git refuses.

mod binary;
mod build;
mod checkout;
mod pairing;
mod run;
mod sources;

pub(super) use run::run;
