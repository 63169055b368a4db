//! GPU spans as zones of Tracy's GPU contexts, whose clock is the host's.

use std::io;

use tracy_client::{Client, GpuContext, GpuContextType};

use super::nesting::{Nesting, SpanEdge, track_name};
use crate::live::sink::Sink;
use crate::timeline::Timeline;

/// Tracy's clock drifts against ours, so the two are compared again after so many nanoseconds.
const SYNC_INTERVAL: u64 = 1_000_000_000;
/// Tracy keeps a zone's texts in a record whose length has 16 bits.
const LONGEST_TEXT: usize = 1000;

#[derive(Default)]
pub(in crate::live) struct Tracy {
    nesting: Nesting,
    /// One for each track.
    contexts: Vec<GpuContext>,
    synced: u64,
    query: u16,
}

impl Sink for Tracy {
    fn write(&mut self, results: &Timeline) -> io::Result<()> {
        // Without `enable` the client is a shell that takes everything and shows nothing.
        if size_of::<GpuContext>() == 0 {
            let why = "turn on the feature `enable` of `tracy-client` 0.19 in your Cargo.toml";
            return Err(io::Error::other(why));
        }
        let Some(client) = Client::running() else { return Ok(()) };
        if crate::platform::clock::now().saturating_sub(self.synced) > SYNC_INTERVAL {
            self.contexts.iter().for_each(|context| context.sync_gpu_time(now()));
            self.synced = crate::platform::clock::now();
        }
        for (track, steps) in self.nesting.tracks(results).iter().enumerate() {
            if track == self.contexts.len() {
                let (name, api) = (track_name(results, track), api(results));
                let context = client.clone().new_gpu_context(Some(&name), api, now(), 1.0);
                self.contexts.push(context.map_err(io::Error::other)?);
            }
            let context = &self.contexts[track];
            for Stamp { query, time, begins } in stamps(steps, &mut self.query) {
                match begins {
                    Some(Zone { name, function, file, line }) => {
                        context.begin_span_alloc(name, function, file, line, query)
                    }
                    None => context.end_span(query),
                }
                context.upload_gpu_timestamp(query, time);
            }
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> io::Result<()> {
        self.nesting.finish()
    }
}

/// The start or the end of a zone, as Tracy takes it.
#[derive(Debug, PartialEq)]
struct Stamp<'a> {
    query: u16,
    time: i64,
    /// `None` ends the innermost open zone.
    begins: Option<Zone<'a>>,
}

#[derive(Debug, PartialEq)]
struct Zone<'a> {
    name: &'a str,
    function: &'a str,
    file: &'a str,
    line: u32,
}

/// `query` is the last query id that was used.
fn stamps<'a>(steps: &'a [SpanEdge<'_>], query: &mut u16) -> impl Iterator<Item = Stamp<'a>> {
    steps.iter().map(|step| {
        *query = query.wrapping_add(1);
        let (time, begins) = match step {
            SpanEdge::Begin(span, name, time) => {
                let site = &span.path.site;
                let [name, function, file] = [name.as_str(), site.name(), site.file()].map(cut);
                (*time, Some(Zone { name, function, file, line: site.line() }))
            }
            SpanEdge::End(time) => (*time, None),
        };
        Stamp { query: *query, time: time as i64, begins }
    })
}

fn now() -> i64 {
    crate::platform::clock::now() as i64
}

fn cut(text: &str) -> &str {
    text.char_indices().nth(LONGEST_TEXT).map_or(text, |(at, _)| &text[..at])
}

fn api(results: &Timeline) -> GpuContextType {
    match results.devices().next().map(|device| &*device.backend) {
        Some("vulkan") => GpuContextType::Vulkan,
        Some("dx12") => GpuContextType::Direct3D12,
        Some("gl") => GpuContextType::OpenGL,
        _ => GpuContextType::Invalid,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::timeline::fixture::{self, path, span};

    #[test]
    fn each_step_gets_a_query_of_its_own_and_texts_that_tracy_can_hold() {
        let (span, long) = (span(1, 0, &path("blur"), 10, 20), "é".repeat(40_000));
        let (steps, mut query) =
            ([SpanEdge::Begin(&span, long, 110), SpanEdge::End(120)], u16::MAX - 1);
        let stamps: Vec<_> = stamps(&steps, &mut query).collect();
        let zone = stamps[0].begins.as_ref().unwrap();
        assert_eq!((zone.name.chars().count(), zone.function), (LONGEST_TEXT, "blur"));
        assert_eq!((stamps[0].query, stamps[0].time), (u16::MAX, 110));
        assert_eq!(stamps[1..], [Stamp { query: 0, time: 120, begins: None }]);
    }

    #[test]
    fn a_client_that_is_compiled_out_is_reported() {
        let error = Tracy::default().write(&fixture::timeline(1)).unwrap_err();
        assert!(error.to_string().contains("the feature `enable`"), "{error}");
    }
}
