//! A streamed trace that stays valid JSON, since Perfetto refuses one that is not closed.
//!
//! The file holds the events, then spaces, then the ending. New events take the place of spaces, so
//! a full disk shows when the spaces are added, and spoils nothing. A kill can cut a write short
//! only between two pages, so no event lies across two.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};

use super::claim::ClaimedFile;
use super::sink::Sink;
use crate::report::trace::TraceWriter;
use crate::timeline::Timeline;

const PAGE: usize = 4096;
/// The file grows by a quarter, but by no more spaces than this.
const MOST_SPARE: u64 = 1 << 24;

pub(super) struct Trace {
    writer: TraceWriter<Vec<u8>>,
    file: Padded<File>,
    /// A pipe cannot take an ending back, so there the trace is valid only at the end.
    is_stream: bool,
}

impl Trace {
    pub fn new(ClaimedFile { file, is_stream, .. }: ClaimedFile) -> io::Result<Self> {
        let mut trace =
            Self { writer: TraceWriter::new(Vec::new())?, file: Padded::new(file), is_stream };
        trace.store().map(|()| trace)
    }

    fn store(&mut self) -> io::Result<()> {
        let (events, ending) = self.writer.take()?;
        if self.is_stream {
            return self.file.file.write_all(&events);
        }
        self.file.append(&events, ending.as_bytes()).inspect_err(|_| self.file.trim())
    }
}

impl Sink for Trace {
    fn write(&mut self, results: &Timeline) -> io::Result<()> {
        self.writer.write(results)?;
        self.store()
    }

    fn finish(self: Box<Self>) -> io::Result<()> {
        let Self { mut writer, mut file, is_stream } = *self;
        let (_, ending) = writer.take()?;
        let last = writer.finish()?;
        if is_stream {
            return file.file.write_all(&last);
        }
        // The last text has an ending of its own, after which the file is cut off.
        file.append(&last, ending.as_bytes()).inspect_err(|_| file.trim())?;
        file.file.set_len(file.events_end)
    }
}

struct Padded<F> {
    file: F,
    events_end: u64,
    ending_start: u64,
    length: u64,
}

impl Padded<File> {
    /// Takes back the spaces that a failed write left after the ending.
    fn trim(&self) {
        let _ = self.file.set_len(self.length);
    }
}

impl<F: Write + Seek> Padded<F> {
    fn new(file: F) -> Self {
        Self { file, events_end: 0, ending_start: 0, length: 0 }
    }

    fn append(&mut self, events: &[u8], ending: &[u8]) -> io::Result<()> {
        let events = within_pages(events, self.events_end);
        let events_end = self.events_end + events.len() as u64;
        let old_ending = (self.length - self.ending_start) as usize;
        let needed = events_end + ending.len().max(old_ending) as u64;
        if needed <= self.length {
            let mut text = vec![b' '; old_ending.saturating_sub(ending.len())];
            text.extend(ending);
            self.write_at(self.length - text.len() as u64, &text)?;
        } else {
            let length = needed.max(self.length + ending.len() as u64);
            let length = (length + (length / 4).min(MOST_SPARE)).next_multiple_of(PAGE as u64);
            self.write_at(self.length, &vec![b' '; (length - self.length) as usize])?;
            // Between these two small writes the file has two endings. No order of writes avoids that.
            self.write_at(length - ending.len() as u64, ending)?;
            self.write_at(self.ending_start, &vec![b' '; old_ending])?;
            self.length = length;
        }
        self.ending_start = self.length - ending.len() as u64;
        self.write_at(self.events_end, &events)?;
        self.events_end = events_end;
        Ok(())
    }

    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(offset))?;
        self.file.write_all(bytes)
    }
}

/// `events` as they are to be written at `offset`. Each begins with a comma and a line break.
fn within_pages(events: &[u8], offset: u64) -> Vec<u8> {
    let starts = (1..events.len()).filter(|&at| events[at..].starts_with(b",\n"));
    let (mut text, mut start) = (Vec::with_capacity(events.len() + events.len() / 16), 0);
    for end in starts.chain([events.len()]) {
        let room = PAGE - ((offset + text.len() as u64) % PAGE as u64) as usize;
        if (room + 1..=PAGE).contains(&(end - start)) {
            text.resize(text.len() + room, b' ');
        }
        text.extend(&events[start..end]);
        start = end;
    }
    text
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use super::*;
    use crate::live::claim::claim;
    use crate::timeline::fixture;

    fn results(first: u64, count: u64) -> Timeline {
        let mut results = fixture::timeline(1);
        let path = fixture::path("blur");
        let span = |id: u64| fixture::span(id, 0, &path, id * 10, id * 10 + 5);
        results.spans = (first..first + count).map(span).collect();
        results.notes.insert(format!("Note {}.", first % 7));
        results
    }

    /// How many calls the trace holds. `None` if it is no JSON.
    fn calls(text: &[u8]) -> Option<usize> {
        let trace: serde_json::Value = serde_json::from_slice(text).ok()?;
        let events = trace["traceEvents"].as_array()?.iter();
        Some(events.filter(|event| event["cat"] == "gpu.function" && event["ph"] == "X").count())
    }

    /// Writes a page at a time, and notes what a kill would leave after each.
    struct Disk {
        bytes: Cursor<Vec<u8>>,
        capacity: usize,
        states: Vec<Option<usize>>,
    }

    impl Write for Disk {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            let at = self.bytes.position() as usize;
            let count = bytes.len().min(PAGE - at % PAGE);
            if at + count > self.capacity {
                return Err(io::ErrorKind::StorageFull.into());
            }
            self.bytes.write_all(&bytes[..count])?;
            self.states.push(calls(self.bytes.get_ref()));
            Ok(count)
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    impl Seek for Disk {
        fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
            self.bytes.seek(to)
        }
    }

    #[test]
    fn a_kill_or_a_full_disk_leaves_valid_json_with_all_that_was_written() {
        let disk = Disk { bytes: Cursor::default(), capacity: 100_000, states: Vec::new() };
        let (mut file, mut writer) = (Padded::new(disk), TraceWriter::new(Vec::new()).unwrap());
        let mut written = 0;
        for count in [0, 1, 3, 30].into_iter().cycle() {
            writer.write(&results(written + 1, count)).unwrap();
            let (events, ending) = writer.take().unwrap();
            let length = file.length;
            if file.append(&events, ending.as_bytes()).is_err() {
                break;
            }
            written += count;
            let states = std::mem::take(&mut file.file.states);
            let broken = states.iter().filter(|state| state.is_none()).count();
            assert!(length == 0 || broken == usize::from(file.length > length), "{states:?}");
            assert_eq!(states.last(), Some(&Some(written as usize)));
        }
        assert!(written > 60, "{written}");
        assert_eq!(calls(file.file.bytes.get_ref()), Some(written as usize));
    }

    #[test]
    fn a_finished_trace_has_no_spare_room() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("run.json");
        let mut trace = Box::new(Trace::new(claim(&path, false).unwrap()).unwrap());
        assert_eq!(calls(&std::fs::read(&path).unwrap()), Some(0));
        trace.write(&results(1, 200)).unwrap();
        trace.finish().unwrap();
        let text = std::fs::read(&path).unwrap();
        assert_eq!(calls(&text), Some(200));
        assert!(text.ends_with(b"}}\n") && !text.windows(1000).any(|run| run == [b' '; 1000]));
    }
}
