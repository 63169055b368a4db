//! Keeps a panic in one candidate's code from ending the run.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::kernel::{Error, ErrorKind};

/// The candidate is not run again afterwards, so whatever state the panic left does not matter.
pub(super) fn contain<R>(work: impl FnOnce() -> R) -> Result<R, Error> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied());
        Error::new(ErrorKind::Panic, text.unwrap_or("with no message"))
    })
}
