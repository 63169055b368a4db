//! One running call of an annotated function.

use super::invocations::CountedPass;
use super::ledger::NodeId;
use super::routing::LaneIx;
use crate::registry::Callsite;
use crate::timeline::{Reason, Work};

/// How a call stands with one profiler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    Recorded(NodeId),
    /// The filter does not ask for it, but may ask for something that it calls.
    Outside,
    /// It is left out, with all that it calls.
    Skipped(Reason),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    pub lane: LaneIx,
    pub standing: Standing,
}

/// How a frame came to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Call,
    /// The call began before recording did.
    Woken,
    /// A closure of the function runs here, on behalf of a call on another thread.
    Worker,
    /// A closure of the function runs outside any one call of it.
    Stray,
}

/// Frames are reused in place, so that their buffers are too.
pub(crate) struct Frame {
    pub site: &'static Callsite,
    /// What its guard finds it by.
    pub token: u64,
    pub origin: Origin,
    /// Empty unless the name is computed.
    pub name: String,
    pub work: Work,
    pub host_start: u64,
    /// One for each profiler whose device the call has touched.
    pub places: Vec<Place>,
    pub open_brackets: u32,
    pub counted: Vec<CountedPass>,
    pub gap: Option<Reason>,
    /// The function to which an encoder just went unbracketed. If that turns out to be annotated,
    /// nothing is missing.
    pub handed_to: Option<(&'static str, Reason)>,
    /// The function to which it last handed an encoder, bracketed or not.
    pub last_callee: &'static str,
    /// It worked for a device that has no profiler, or a paused one.
    pub worked_elsewhere: bool,
    /// The key under which workers can find it.
    pub published: Option<u64>,
}

impl Frame {
    pub fn new(site: &'static Callsite) -> Self {
        Self {
            site,
            token: 0,
            origin: Origin::Call,
            name: String::new(),
            work: Work::default(),
            host_start: 0,
            places: Vec::new(),
            open_brackets: 0,
            counted: Vec::new(),
            gap: None,
            handed_to: None,
            last_callee: "",
            worked_elsewhere: false,
            published: None,
        }
    }

    #[inline(always)]
    pub fn reset(&mut self, site: &'static Callsite, token: u64, origin: Origin, now: u64) {
        (self.site, self.token, self.origin, self.host_start) = (site, token, origin, now);
        self.name.clear();
        self.places.clear();
        self.counted.clear();
        (self.work, self.open_brackets, self.handed_to) = (Work::default(), 0, None);
        self.gap = site.source.encodes_raw.then_some(Reason::Unbracketed);
        (self.worked_elsewhere, self.published, self.last_callee) = (false, None, "");
    }

    #[inline(always)]
    pub fn standing(&self, lane: LaneIx) -> Option<Standing> {
        self.places.iter().find(|place| place.lane == lane).map(|place| place.standing)
    }

    pub fn add_gap(&mut self, reason: Reason) {
        self.gap = self.gap.filter(|known| known.is_fault()).or(Some(reason));
    }

    /// Counts the last unbracketed hand-off as a gap, since no annotated callee has explained it.
    #[inline(always)]
    pub fn settle_hand_off(&mut self) {
        if let Some((_, reason)) = self.handed_to.take() {
            self.add_gap(reason);
        }
    }
}
