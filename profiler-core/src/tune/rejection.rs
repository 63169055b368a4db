//! Why a candidate cannot win.

use super::mismatch::Mismatch;
use crate::Reason;
use crate::kernel::Error;

/// Writes that landed in a buffer's red zone.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Overrun {
    /// The buffer's name.
    pub buffer: String,
    /// How many elements the buffer has.
    pub len: u64,
    /// The index of the first element written out of bounds.
    pub index: u64,
    /// What the shader calls that place, as `particles[1000].at.x`.
    pub place: String,
    /// The same place in bytes from the buffer's start.
    pub offset: u64,
    /// How many elements of the red zone were written.
    pub count: u64,
}

/// Why a candidate cannot win.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Rejection {
    /// It could not run. [`Error::kind`] tells a shader that does not compile from a limit that is
    /// exceeded, a wrong binding and a closure that panicked.
    Failed(Error),
    /// It wrote past the end of a buffer.
    Overrun(Overrun),
    /// An output is wrong, or not all written.
    Wrong(Mismatch),
    /// An output is right in a plain run, but not when the red zones and unfilled buffers hold other
    /// values. So it reads past the end of a buffer, or what was never written.
    StrayRead(Mismatch),
    /// An output differs between two runs of the candidate, as the mismatch shows. Either atomics
    /// decide its order, which [`Compare::unordered`](crate::tune::Compare::unordered) allows, or
    /// there is a data race.
    Varies(Mismatch),
    /// The closure given to [`Tuner::compare_with`](crate::tune::Tuner::compare_with) refused it.
    #[non_exhaustive]
    Refused {
        /// The output's name.
        output: String,
        /// What the closure returned, or what it panicked with.
        reason: String,
    },
    /// It has no time.
    NotMeasured(Reason),
}
