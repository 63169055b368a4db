//! The guard that an annotated function holds while it runs.
//!
//! Little in this file is inlined or generic, since such code is compiled again for each annotated
//! function.

use std::fmt::{self, Write};

use crate::platform::{exit, variables};
use crate::record::calls::{self, late_token};
use crate::record::recorder::{changes, is_recording, may_be_recording, take_first_use};
use crate::record::site::Callsite;
use crate::record::{dormant, thread};
use crate::timeline::Work;

/// The values of the attribute's options that are evaluated at each call: the name and the work.
#[derive(Clone, Debug, Default)]
pub struct Details {
    name: Option<String>,
    work: Work,
}

/// A number that can be an amount of work.
#[diagnostic::on_unimplemented(message = "an amount of work must be a number, not `{Self}`")]
pub trait Amount {
    /// A negative amount counts as 0.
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
    pub fn name(&mut self, name: &dyn fmt::Display) {
        let mut text =
            thread::with(|thread| thread.spare_names.pop()).flatten().unwrap_or_default();
        text.clear();
        // If `Display` fails, the name is whatever it had written by then.
        let _ = write!(text, "{name}");
        self.name = Some(text).filter(|text| !text.is_empty());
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

    /// Stores the name and the work in the running call's frame.
    #[inline]
    fn apply(self, thread: &mut thread::Thread) {
        thread
            .top()
            .into_iter()
            .zip([self])
            .for_each(|(frame, this)| (frame.name, frame.work) = (this.name, this.work));
    }

    /// Begins a call, and returns its token.
    #[inline]
    pub(super) fn begin(self, site: &'static Callsite, generics: &'static str) -> Option<u64> {
        thread::with(|thread| {
            let token = thread.enter(site, generics);
            self.apply(thread);
            thread.share();
            token
        })
    }
}

/// Ends a call when it is dropped.
#[derive(Debug)]
pub struct Call {
    /// [`NONE`], a frame's token, or the [`late_token`] of a dormant call.
    pub(super) token: u64,
}

/// The token of a guard that has no call to end.
const NONE: u64 = 0;

impl Call {
    /// Begins a call. `generics` is the type name of a closure inside the function, which shows the
    /// function's generic arguments.
    #[must_use]
    #[inline]
    pub fn enter(site: &'static Callsite, generics: &'static str) -> Self {
        if may_be_recording() { Self::enter_slowly(site, generics) } else { Self::dormant(site) }
    }

    #[inline(never)]
    fn enter_slowly(site: &'static Callsite, generics: &'static str) -> Self {
        Self::enter_with(site, generics, Details::wanted())
    }

    /// Like `enter`, with the values of the options. `details` is `None` when nothing is recording.
    #[must_use]
    #[inline(never)]
    pub fn enter_with(
        site: &'static Callsite,
        generics: &'static str,
        details: Option<Details>,
    ) -> Self {
        let Some(details) = details else {
            if take_first_use() {
                expect_profiler();
            }
            return Self::dormant(site);
        };
        Self { token: details.begin(site, generics).unwrap_or(NONE) }
    }

    /// Begins a run of one of the function's closures, which may be on another thread or after the
    /// function has returned.
    #[must_use]
    pub fn closure(
        site: &'static Callsite,
        generics: &'static str,
        details: &Option<Details>,
    ) -> Self {
        let enter = |thread: &mut thread::Thread| {
            let token = thread.enter_closure(site, generics)?;
            details.iter().for_each(|details| details.clone().apply(thread));
            Some(token)
        };
        Self {
            token: is_recording().then(|| thread::with(enter)).flatten().flatten().unwrap_or(NONE),
        }
    }

    /// Begins a call while nothing is recording. The call gets a frame only if recording starts before
    /// it returns.
    #[inline(always)]
    pub(super) fn dormant(site: &'static Callsite) -> Self {
        Self { token: late_token(dormant::push(site)) }
    }

    /// The call's depth if it began as a dormant call, and otherwise a negative number.
    #[inline(always)]
    fn depth(&self) -> i64 {
        !self.token as i64
    }

    /// Disarms the guard, and pops the call from the dormant stack if it began there. Returns the token
    /// of the call's frame, or `None` if it has no frame.
    pub(super) fn take_token(&mut self) -> Option<u64> {
        let (depth, token) = (self.depth(), std::mem::replace(&mut self.token, NONE));
        if token == NONE || dormant::pop_unwoken(depth) {
            return None;
        }
        usize::try_from(depth).into_iter().for_each(dormant::pop_woken);
        Some(token)
    }

    #[inline(never)]
    fn exit(token: u64) {
        std::mem::ManuallyDrop::new(Self { token }).take_token().into_iter().for_each(calls::exit);
    }
}

impl Drop for Call {
    #[inline]
    fn drop(&mut self) {
        if !dormant::pop_unwoken(self.depth()) {
            Self::exit(self.token);
        }
    }
}

/// If the environment asks for output and no profiler is ever attached, tells the user so at exit.
#[cold]
fn expect_profiler() {
    fn asked_for() -> Option<&'static str> {
        ["GPU_PROFILE", "GPU_PROFILE_TRACE", "GPU_PROFILE_CAPTURE"]
            .into_iter()
            .find(|name| variables::read(name).is_some_and(|value| value.switch() != Some(false)))
    }
    if asked_for().is_some() {
        exit::at_exit(|_| {
            // An earlier complaint, such as one about a variable's value, is the better explanation.
            if let Some(name) =
                asked_for().filter(|_| changes() == 0 && !crate::live::has_complained())
            {
                crate::live::complain(&format!(
                    "{name} is set and annotated functions ran, but no device had a profiler; create \
                     the instance with `gpu_profile::instance`, or call `Profiler::attach`"
                ));
            }
        });
    }
}

/// Notes that the running call is about to hand its encoder to a function named `callee`.
///
/// An annotated callee removes the note as it begins. A note that stays means that a plain device could
/// not time the callee's work.
pub fn hands_encoder_to(callee: &'static str) {
    if is_recording() {
        thread::with(|thread| {
            thread.wake();
            let Some(frame) = thread.top() else { return };
            match frame.handed_to.iter_mut().find(|name| name.is_none()) {
                Some(free) => *free = Some(callee),
                // Both places are taken. No function has the empty name, so that note is never removed.
                None => frame.handed_to = [Some(""), Some(callee)],
            }
        });
    }
}
