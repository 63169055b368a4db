//! The guards that begin and end a call.

use std::fmt::{self, Write};

use super::frame::Origin;
use super::routing::is_recording;
use super::{dormant, thread, workers};
use crate::registry::Callsite;
use crate::timeline::Work;

/// The values of the options that are computed for each call.
#[derive(Debug, Default)]
pub struct Details {
    name: String,
    work: Work,
}

/// A number that can be an amount of work.
#[diagnostic::on_unimplemented(message = "an amount of work must be a number, not `{Self}`")]
pub trait Amount {
    /// Negative amounts count as none.
    fn amount(self) -> u64;
}

macro_rules! amounts {
    ($($number:ty),*) => {$(
        impl Amount for $number {
            #[inline]
            #[allow(clippy::unnecessary_cast)]
            fn amount(self) -> u64 {
                if self > 0 as $number { self as u64 } else { 0 }
            }
        }

        impl Amount for &$number {
            #[inline]
            fn amount(self) -> u64 {
                (*self).amount()
            }
        }
    )*};
}
amounts!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64);

impl Details {
    /// `None` when nothing is recording, so that the options are not evaluated.
    #[inline]
    #[must_use]
    pub fn wanted() -> Option<Self> {
        is_recording().then(Self::default)
    }

    /// Sets the call's name.
    #[inline]
    pub fn name(&mut self, name: &dyn fmt::Display) {
        self.name =
            thread::with(|thread| std::mem::take(&mut thread.spare_name)).unwrap_or_default();
        // A `Display` that fails leaves the name as far as it got.
        let _ = write!(self.name, "{name}");
    }

    /// Sets the bytes moved.
    #[inline]
    pub fn bytes(&mut self, bytes: impl Amount) {
        self.work.bytes = bytes.amount();
    }

    /// Sets the floating-point operations done.
    #[inline]
    pub fn flops(&mut self, flops: impl Amount) {
        self.work.flops = flops.amount();
    }

    /// Sets the elements processed.
    #[inline]
    pub fn elements(&mut self, elements: impl Amount) {
        self.work.elements = elements.amount();
    }

    /// Begins a call of `site` on this thread, and returns its token.
    pub(crate) fn begin(mut self, site: &'static Callsite) -> Option<u64> {
        thread::with(|thread| {
            let frame = thread.enter(site, Origin::Call);
            let token = frame.token;
            frame.work = self.work;
            if self.name.capacity() > 0 {
                std::mem::swap(&mut frame.name, &mut self.name);
                thread.spare_name = std::mem::take(&mut self.name);
            }
            workers::publish(thread);
            token
        })
    }
}

/// The guard at the top of an annotated function.
///
/// It holds one word, so that it stays in a register: the call's token, or for a call
/// that began while nothing was recording, the token that its frame gets if it is woken.
#[derive(Debug)]
pub struct Call(u64);

impl Call {
    /// No frame has this token.
    const UNRECORDED: u64 = u64::MAX;

    /// Begins a call that has no computed options.
    #[inline(always)]
    #[must_use]
    pub fn enter(site: &'static Callsite) -> Self {
        if is_recording() { Self::begin_plain(site) } else { Self::dormant(site) }
    }

    /// Begins a call. `details` is `None` when nothing is recording.
    #[inline(always)]
    #[must_use]
    pub fn enter_with(site: &'static Callsite, details: Option<Details>) -> Self {
        match details {
            None => Self::dormant(site),
            Some(details) => Self::begin_with(site, details),
        }
    }

    #[inline(always)]
    fn dormant(site: &'static Callsite) -> Self {
        Self(thread::woken_token(dormant::push(site)))
    }

    #[cold]
    fn begin_plain(site: &'static Callsite) -> Self {
        Self(thread::with(|thread| thread.enter_leaf(site, None)).unwrap_or(Self::UNRECORDED))
    }

    #[cold]
    fn begin_with(site: &'static Callsite, details: Details) -> Self {
        let token = if details.name.capacity() == 0 {
            thread::with(|thread| thread.enter_leaf(site, Some(details.work)))
        } else {
            details.begin(site)
        };
        Self(token.unwrap_or(Self::UNRECORDED))
    }

    /// The guard at the top of a closure that may run away from its function.
    #[inline]
    #[must_use]
    pub fn join(site: &'static Callsite) -> Option<Self> {
        let join = |thread: &mut thread::Thread| {
            thread.wake();
            workers::join(thread, site)
        };
        is_recording().then(|| thread::with(join))??.map(Self)
    }
}

impl Drop for Call {
    #[inline(always)]
    fn drop(&mut self) {
        if thread::woken_depth(self.0).is_none_or(dormant::pop) {
            exit(self.0);
        }
    }
}

// Cold for the sake of programs that are not recording, whose code should not make room for it.
#[cold]
pub(crate) fn exit(token: u64) {
    if thread::with_leaf(|thread| thread.exit_leaf(token)) == Some(false) {
        exit_frame(token);
    }
}

#[inline(never)]
fn exit_frame(token: u64) {
    thread::with(|thread| thread.exit(token));
}
