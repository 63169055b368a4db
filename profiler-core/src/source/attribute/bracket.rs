//! Brackets: a pair of timestamps around what other code encodes into a plain encoder or pass.

use std::ops::{Deref, DerefMut};

use super::plain::{self, Found, Nudged};
use crate::platform::versions::{WGPU_VERSION, has_open_pass, identity, owns_encoder, owns_pass};
use crate::record::batch::{Batch, Ticket};
use crate::record::log::{Parent, Record, Timed};
use crate::record::recorder::{Status, is_recording};
use crate::record::slots::Slot;
use crate::record::thread;
use crate::record::writer::Writer;
use crate::source::device;
use crate::{Reason, wgpu};

/// A `CommandEncoder`, `ComputePass` or `RenderPass`. It cannot be implemented for other types.
#[diagnostic::on_unimplemented(
    message = "a bracket goes around an encoder or a pass, not `{Self}`"
)]
pub trait Target: Stamped {}

/// The operations that a bracket needs of a [`Target`]. Users cannot name this trait, which seals
/// `Target`.
#[expect(private_interfaces)]
pub trait Stamped: std::hash::Hash {
    /// The profiler of the target's device. `None` if it has none, or if the device is watched and so
    /// times the work without a bracket.
    fn profiler(&self) -> Option<Found>;

    /// Has wgpu mark `ticket` as done when the target's work is complete.
    fn carry(&self, ticket: Ticket);

    /// Writes a timestamp, and unlocks the log.
    fn stamp(&mut self, log: Writer<'_>, batch: &mut Batch, span: Parent) -> Result<Slot, Reason>;
}

impl Target for wgpu::CommandEncoder {}

#[expect(private_interfaces)]
impl Stamped for wgpu::CommandEncoder {
    fn profiler(&self) -> Option<Found> {
        self.as_custom::<device::Encoder>()
            .is_none()
            .then(|| plain::find(|device| owns_encoder(device, self)))?
    }

    fn carry(&self, ticket: Ticket) {
        self.on_submitted_work_done(plain::when_done(ticket));
    }

    fn stamp(
        &mut self,
        mut log: Writer<'_>,
        batch: &mut Batch,
        span: Parent,
    ) -> Result<Slot, Reason> {
        log.recorder.policy.on_encoders?;
        if has_open_pass(self) {
            return Err(Reason::PassMayBeOpen);
        }
        let stamp = batch.stamp(&mut log, span)?;
        let recorder = log.recorder;
        plain::finish(log, batch, self);
        self.write_timestamp(&stamp.set.queries, stamp.index());
        self.nudge(recorder);
        Ok(stamp.slot)
    }
}

macro_rules! pass_target {
    ($pass:ident, $is_render:literal) => {
        impl Target for wgpu::$pass<'_> {}

        #[expect(private_interfaces)]
        impl Stamped for wgpu::$pass<'_> {
            fn profiler(&self) -> Option<Found> {
                if self.as_custom::<device::$pass>().is_some() {
                    return None;
                }
                let (found, is_multiview) = plain::known_pass(identity(self)).or_else(|| {
                    let found = plain::find(|device| owns_pass(device, self))?;
                    let features = found.collector.recorder.gpu()?.device.features();
                    Some((found, $is_render && features.contains(wgpu::Features::MULTIVIEW)))
                })?;
                Some(Found {
                    allowed: if is_multiview { Err(Reason::Multiview) } else { found.allowed },
                    ..found
                })
            }

            fn carry(&self, ticket: Ticket) {
                self.on_submitted_work_done(plain::when_done(ticket));
            }

            fn stamp(
                &mut self,
                mut log: Writer<'_>,
                batch: &mut Batch,
                span: Parent,
            ) -> Result<Slot, Reason> {
                log.recorder.policy.in_passes?;
                // A witness cannot be cleared inside a pass. Without one, wgpu 29 could hang the GPU by
                // resolving a query of a rejected submission.
                if WGPU_VERSION == 29 {
                    return Err(Reason::PassMayBeOpen);
                }
                let stamp = batch.stamp(&mut log, span)?;
                let recorder = log.recorder;
                // In a render pass each nudge needs a query of its own.
                let needs_query = $is_render && recorder.policy.quirks.has_late_stamps;
                let nudge = needs_query.then(|| batch.stamp(&mut log, span).ok()).flatten();
                drop(log);
                for stamp in std::iter::once(&stamp).chain(&nudge) {
                    self.write_timestamp(&stamp.set.queries, stamp.index());
                }
                if !$is_render {
                    self.nudge(recorder);
                }
                Ok(stamp.slot)
            }
        }
    };
}

pass_target!(ComputePass, false);
pass_target!(RenderPass, true);

/// The state of a bracket between its opening and its end.
struct Opened {
    found: Found,
    /// The target's identity at the opening. The user could replace the target through the guard.
    identity: u64,
    batch: Batch,
    span: Parent,
    start: u64,
    begin: Result<Slot, Reason>,
}

/// An encoder or pass between two timestamps. From [`Scope::bracket`](crate::Scope::bracket).
#[must_use = "the closing timestamp is written when this is dropped"]
pub struct Bracket<'a, T: Target> {
    target: &'a mut T,
    opened: Option<Opened>,
}

/// Opens a bracket for the running call, if `wanted`.
pub fn bracket<T: Target>(target: &mut T, wanted: bool) -> Bracket<'_, T> {
    let opened = (wanted && is_recording()).then(|| open(target)).flatten();
    Bracket { target, opened }
}

fn open<T: Target>(target: &mut T) -> Option<Opened> {
    let found = target.profiler()?;
    found.collector.note_work();
    let recorder = &found.collector.recorder;
    let mut log = recorder.lock_with_slots();
    let owner = thread::with(|thread| thread.owner(recorder, &mut log))?;
    let span = Some(owner.standing.span).filter(|_| owner.standing.status == Status::Recorded)?;
    let (mut batch, ticket) = Batch::new(recorder, &mut log);
    log.push(Record::Hold { id: span.id, pass: 0 });
    let begin = found.allowed.and_then(|()| target.stamp(log, &mut batch, span));
    target.carry(ticket);
    Some(Opened { identity: identity(target), batch, span, start: batch.start, begin, found })
}

impl<T: Target> Drop for Bracket<'_, T> {
    fn drop(&mut self) {
        let Some(Opened { found, identity: known, mut batch, span, start, begin }) =
            self.opened.take()
        else {
            return;
        };
        let recorder = &found.collector.recorder;
        let is_same = |now: Found| std::sync::Arc::ptr_eq(&now.collector, &found.collector);
        let bounds = begin.and_then(|begin| {
            if identity(self.target) != known || !self.target.profiler().is_some_and(is_same) {
                return Err(Reason::Unbracketed);
            }
            Ok((begin, self.target.stamp(recorder.lock_with_slots(), &mut batch, span)?))
        });
        let mut log = recorder.lock();
        batch.time(&mut log, span, bounds, start, Timed::Bracket);
        log.push(Record::Release { id: span.id });
    }
}

impl<T: Target> Deref for Bracket<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.target
    }
}

impl<T: Target> DerefMut for Bracket<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.target
    }
}

impl<T: Target + std::fmt::Debug> std::fmt::Debug for Bracket<'_, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Bracket").field("target", &self.target).finish_non_exhaustive()
    }
}
