//! The spans that have become complete since they were last delivered.

use std::sync::Arc;

use crate::Timeline;
use crate::platform::collections::Map;
use crate::record::log::StreamId;

#[derive(Default)]
pub(super) struct Results {
    streams: Vec<(StreamId, Timeline)>,
    /// The name of each thread that may yet have a span.
    pub threads: Map<u32, Arc<str>>,
    /// Caches the last arguments of `of`, and the index of that stream in `streams`.
    latest: Option<((StreamId, u32), usize)>,
}

impl Results {
    pub fn is_empty(&self) -> bool {
        self.streams.is_empty()
    }

    /// The timeline of `stream`, with the name of `thread` added to it. Pass 0 for no thread.
    #[inline(always)]
    pub fn of(&mut self, stream: StreamId, thread: u32) -> &mut Timeline {
        let place = match self.latest {
            Some((latest, place)) if latest == (stream, thread) => place,
            _ => self.find(stream, thread),
        };
        &mut self.streams[place].1
    }

    #[inline(never)]
    fn find(&mut self, stream: StreamId, thread: u32) -> usize {
        let place = self.streams.iter().position(|(known, _)| *known == stream);
        let place = place.unwrap_or_else(|| {
            self.streams.push((stream, Timeline::default()));
            self.streams.len() - 1
        });
        if let Some(name) = self.threads.get(&thread) {
            self.streams[place].1.threads.entry(thread).or_insert_with(|| name.to_string());
        }
        self.latest = Some(((stream, thread), place));
        place
    }

    /// Adds a note to each stream that has results.
    pub fn note_everywhere(&mut self, note: &str) {
        self.streams.iter_mut().for_each(|(_, results)| _ = results.notes.insert(note.into()));
    }

    pub fn take(&mut self) -> impl Iterator<Item = (StreamId, Timeline)> {
        self.latest = None;
        self.streams.drain(..)
    }
}
