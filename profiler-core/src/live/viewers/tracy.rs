//! GPU spans as zones of Tracy's GPU contexts, whose clock is the host's.

use std::io;

use tracy_client::{Client, GpuContext, GpuContextType};

use super::nesting::{Nesting, Step, track_name};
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
            for step in steps {
                self.query = self.query.wrapping_add(1);
                if let Step::Begin(span, name, _) = step {
                    let site = &span.path.site;
                    let [name, function, file] = [name.as_str(), site.name(), site.file()].map(cut);
                    context.begin_span_alloc(name, function, file, site.line(), self.query);
                } else {
                    context.end_span(self.query);
                }
                let (Step::Begin(.., time) | Step::End(time)) = *step;
                context.upload_gpu_timestamp(self.query, time as i64);
            }
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> io::Result<()> {
        self.nesting.finish()
    }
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
