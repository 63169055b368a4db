//! What watched passes of every kind have in common: their beginning and their end.

use std::sync::{Arc, Mutex};

use super::encoding::Encoding;
use super::segments::Segments;
use super::watch::Link;
use crate::platform::sync::lock;
use crate::record::batch::PassStamps;
use crate::record::log::Parent;
use crate::record::pipeline::Target;
use crate::record::slots::Stamp;
use crate::wgpu::custom::DispatchQuerySet;
use crate::{Reason, SpanKind};

/// The facts about a pass that come from its descriptor.
pub(super) struct Description<'a> {
    pub name: &'a str,
    pub is_render: bool,
    /// Whether the pass has `timestamp_writes` that the program left empty, so that ours can go there.
    pub takes_timestamps: bool,
    pub is_multiview: bool,
    /// Gives the size and sample count of the render target. It is called only while a profiler
    /// records.
    pub target: &'a dyn Fn() -> Target,
}

/// The part of a watched pass that is the same for compute, render and ray tracing passes.
pub(super) struct Pass {
    pub encoding: Arc<Mutex<Encoding>>,
    /// `None` if nothing in the pass is recorded.
    pub segments: Option<Segments>,
    /// The closing timestamp of a pass that cannot take our `timestamp_writes`. It is written on the
    /// encoder after the pass ends.
    pub after: Option<Stamp>,
    /// The query set for [nudges](crate::record::nudge), if the pass's timestamps need them.
    pub nudges: Option<DispatchQuerySet>,
    /// `Some` in a counting run.
    #[cfg(feature = "counts")]
    pub bindings: Option<Box<super::counting::Bindings>>,
}

impl Pass {
    /// A pass that has not begun. Put it in its wrapper first, and then call [`begin`](Self::begin).
    #[inline(always)]
    pub fn new(encoding: &Arc<Mutex<Encoding>>) -> Self {
        Self {
            encoding: encoding.clone(),
            segments: None,
            after: None,
            nudges: None,
            #[cfg(feature = "counts")]
            bindings: None,
        }
    }

    /// Records the pass, and calls the closure `begin` to open the real one. The closure gets the
    /// timestamps for its descriptor, if there are any.
    #[inline]
    pub fn begin<P>(
        &mut self,
        description: Description<'_>,
        begin: impl FnOnce(&Encoding, Option<&PassStamps>, Option<&Segments>) -> P,
    ) -> P {
        let mut encoding = lock(&self.encoding);
        // The encoder and this pass hold two references. A third means that another pass is open.
        encoding.spoiled |= Arc::strong_count(&self.encoding) > 2;
        encoding.interrupt();
        #[cfg(feature = "counts")]
        if let Some(counter) = encoding.watch.counter.get() {
            self.bindings = Some(Box::new(super::counting::Bindings::new(counter)));
        }
        let mut stamps = encoding
            .link()
            .and_then(|link| record(link, &mut encoding, &description, &mut self.segments));
        self.nudges = self.segments.as_ref().and_then(|_| encoding.nudges());
        if let Some(around) = stamps.take_if(|_| !description.takes_timestamps) {
            encoding.stamp_begin(&around);
            self.after = Some(around.end);
        }
        begin(&encoding, stamps.as_ref(), self.segments.as_ref())
    }

    /// The real set and index of one of our queries.
    pub fn query(&self, stamp: &Stamp) -> Option<(DispatchQuerySet, u32)> {
        Some((self.segments.as_ref()?.link.real_set(&stamp.set.queries)?, stamp.index()))
    }

    pub fn push_group(&mut self, label: &str) {
        if let Some(segments) = &mut self.segments {
            segments.groups.push(label);
            segments.regroup();
        }
    }

    pub fn pop_group(&mut self) {
        if let Some(segments) = &mut self.segments {
            segments.groups.pop();
            segments.regroup();
        }
    }
}

/// Opens the pass's span and fills `segments`. Returns the pass's timestamps, if it gets any.
fn record(
    link: Arc<Link>,
    encoding: &mut Encoding,
    description: &Description<'_>,
    segments: &mut Option<Segments>,
) -> Option<PassStamps> {
    let (recorder, policy) = (link.recorder(), &link.recorder().policy);
    let target = (description.target)();
    let mut log = recorder.lock_with_slots();
    let mut placed = encoding.place(recorder, &mut log, description.name)?;
    let (pass, stamps) = match placed.parent {
        Some(parent) => {
            let fits = description.takes_timestamps
                || (policy.on_encoders.is_ok() && !placed.owner.standing.passes_only);
            let allowed = if fits { Ok(()) } else { Err(Reason::OwnTimestamps) };
            let stamps = placed.batch.pair(&mut log, parent, allowed, true);
            if description.is_render {
                placed.batch.note_render_pass(&mut log, PassStamps::bounds(&stamps));
            }
            (log.open(parent, SpanKind::Pass, description.name, placed.start, target), stamps)
        }
        None => (Parent { id: 0, ..placed.owner.standing.span }, Err(Reason::Filtered)),
    };
    let first =
        (if pass.id == 0 { log.new_id() } else { pass.id }, log.records.list.len().wrapping_sub(1));
    drop(log);
    encoding.keep(&link, placed.batch);
    let inside = if description.is_multiview { Err(Reason::Multiview) } else { policy.in_passes };
    let bounds = PassStamps::bounds(&stamps);
    segments.get_or_insert_with(|| {
        Segments::new(link, &placed, pass, first, bounds, description.is_render, inside)
    });
    stamps.ok()
}

/// The real pass must have ended before this runs, so a wrapper declares that field before its `Pass`.
impl Drop for Pass {
    #[inline]
    fn drop(&mut self) {
        let segments = self.segments.as_ref();
        let has_more = self.after.is_some() || self.nudges.is_some();
        if let Some(segments) = segments.filter(|it| it.opened_at.is_none() || has_more) {
            let mut encoding = lock(&self.encoding);
            encoding.keep(&segments.link, segments.batch);
            match &self.after {
                Some(stamp) => encoding.stamp(stamp),
                None => encoding.nudge(self.nudges.as_ref()),
            }
        }
    }
}
