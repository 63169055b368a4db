//! The two sources of records: the attribute says who called, and a watched device what was encoded.

#[cfg(gpu)]
pub(crate) mod attribute;
#[cfg(gpu)]
pub(crate) mod device;
#[cfg(not(gpu))]
pub(crate) mod inert;
