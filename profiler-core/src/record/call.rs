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
    )*};
}
amounts!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64);

impl<T: Amount + Copy> Amount for &T {
    #[inline]
    fn amount(self) -> u64 {
        (*self).amount()
    }
}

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
#[derive(Debug)]
pub struct Call(CallState);

#[derive(Debug)]
enum CallState {
    Dormant(usize),
    Running(u64),
    Unrecorded,
}

impl Call {
    /// Begins the call. `details` is `None` when nothing is recording.
    #[inline]
    #[must_use]
    pub fn enter(site: &'static Callsite, details: Option<Details>) -> Self {
        Self(match details {
            None => CallState::Dormant(dormant::push(site)),
            Some(details) => details.begin(site).map_or(CallState::Unrecorded, CallState::Running),
        })
    }

    /// The guard at the top of a closure that may run away from its function.
    #[inline]
    #[must_use]
    pub fn join(site: &'static Callsite) -> Self {
        let join = |thread: &mut thread::Thread| {
            thread.wake();
            workers::join(thread, site)
        };
        let token = is_recording().then(|| thread::with(join)).flatten().flatten();
        Self(token.map_or(CallState::Unrecorded, CallState::Running))
    }
}

impl Drop for Call {
    #[inline]
    fn drop(&mut self) {
        match self.0 {
            CallState::Dormant(depth) if dormant::pop(depth) => exit(thread::woken_token(depth)),
            CallState::Running(token) => exit(token),
            _ => {}
        }
    }
}

pub(crate) fn exit(token: u64) {
    thread::with(|thread| thread.exit(token));
}
