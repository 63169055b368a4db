//! Following what an event or a sample refers to in its timeline.

use super::event::{CounterSample, Event, MemoryEvent, Resource};
use super::span::Span;
use super::store::Timeline;

impl Event {
    /// The name of the thread that it happened on, if `timeline` has it.
    #[must_use]
    pub fn thread<'a>(&self, timeline: &'a Timeline) -> Option<&'a str> {
        timeline.threads.get(&self.thread).map(String::as_str)
    }

    /// The call that it happened in, if there was one and `timeline` holds it.
    #[must_use]
    pub fn span<'a>(&self, timeline: &'a Timeline) -> Option<Span<'a>> {
        timeline.find(self.owner?)
    }
}

impl CounterSample {
    /// The call that set it, if there was one and `timeline` holds it.
    #[must_use]
    pub fn span<'a>(&self, timeline: &'a Timeline) -> Option<Span<'a>> {
        timeline.find(self.owner?)
    }
}

impl Resource {
    /// The index in [`Timeline::devices`] of the device that it belongs to, if it belongs to one.
    #[must_use]
    pub fn device_index(&self, timeline: &Timeline) -> Option<usize> {
        timeline.device_index(self.device?)
    }
}

impl MemoryEvent {
    /// The index in [`Timeline::devices`] of the device whose memory it is, if that is known.
    #[must_use]
    pub fn device_index(&self, timeline: &Timeline) -> Option<usize> {
        timeline.device_index(self.device?)
    }
}
