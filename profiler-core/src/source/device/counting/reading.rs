//! Copies an encoder's counters at its end, and decodes them once its work is complete.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::super::buffer::{Buffer, real_handle};
use super::counter::Counter;
use super::plan::parts;
use super::regions::{Region, Regions};
use crate::platform::errors::{contained, is_lost};
use crate::platform::{clock, versions};
use crate::record::batch::Ticket;
use crate::record::recorder::Recorder;
use crate::timeline::counts::Doubt;
use crate::wgpu::{self, BufferUsages as Usage, custom::*};

/// The word that ends each copy, to show that the copy ran. wgpu maps a buffer even if it rejects the
/// submission, and the buffer's zeros would then look like shaders that did nothing.
const WITNESS: [u8; 4] = *b"done";

/// The copy of one block, with the regions in it and their offsets.
struct BlockCopy {
    /// A real buffer.
    buffer: wgpu::Buffer,
    regions: Vec<(u64, Region)>,
}

/// The counters of a finished encoder.
pub(crate) struct CounterReadback {
    counter: Arc<Counter>,
    recorder: Arc<Recorder>,
    copies: Vec<BlockCopy>,
}

/// Ends a batch when the last of its copies has been decoded, or has failed.
struct Completion(Option<Ticket>);

impl Drop for Completion {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(|ticket| ticket.done(clock::now()));
    }
}

impl Regions {
    /// Encodes a copy of each block into `encoder`, which must have no open pass. `None` if there is
    /// nothing to read, or the buffers for the copies cannot be made.
    pub fn copy(
        self,
        recorder: &Arc<Recorder>,
        encoder: &DispatchCommandEncoder,
    ) -> Option<Box<CounterReadback>> {
        let Self { counter, blocks, list, .. } = self;
        if blocks.is_empty() {
            return None;
        }
        let last = WITNESS.len() as u64;
        let buffers = counter.attempt(|| {
            let witness = counter.buffer(last, Usage::MAP_WRITE | Usage::COPY_SRC);
            let view = witness.get_mapped_range_mut(..);
            #[cfg(not(wgpu_29))]
            let view = view.ok()?;
            { view }.copy_from_slice(&WITNESS);
            witness.unmap();
            let usage = Usage::MAP_READ | Usage::COPY_DST;
            let target = |used| counter.buffer(used + last, usage);
            Some((witness, Vec::from_iter(blocks.iter().map(|block| target(block.used)))))
        });
        let (witness, targets) = buffers.ok()??;
        let mut copies = Vec::new();
        for (block, target) in blocks.iter().zip(&targets) {
            let (from, to) = (inner(&block.buffer)?, inner(target)?);
            encoder.copy_buffer_to_buffer(from, 0, to, 0, Some(block.used));
            encoder.copy_buffer_to_buffer(inner(&witness)?, 0, to, block.used, Some(last));
            copies.push(BlockCopy { buffer: real_handle(target).clone(), regions: Vec::new() });
        }
        for region in list {
            if let Some((block, offset)) = region.place {
                copies[block].regions.push((offset, region));
            }
        }
        Some(Box::new(CounterReadback { counter, recorder: recorder.clone(), copies }))
    }
}

impl CounterReadback {
    /// Maps and decodes the copies, and then marks `ticket` as done. Call it once the encoder is
    /// submitted. It neither polls nor submits.
    pub fn map(self, ticket: Ticket) {
        let completion = Arc::new(Completion(Some(ticket)));
        for copy in self.copies {
            let (buffer, completion) = (copy.buffer.clone(), completion.clone());
            let (recorder, is_serial) = (self.recorder.clone(), self.counter.is_serial);
            let mapped = move |result: Result<(), _>| {
                if result.is_ok() {
                    // This runs inside the program's `poll`, so a panic of ours must not escape.
                    let _ = catch_unwind(AssertUnwindSafe(|| copy.decode(&recorder, is_serial)));
                }
                drop(completion);
            };
            contained(&self.counter.device, || buffer.map_async(wgpu::MapMode::Read, .., mapped));
        }
    }
}

fn inner(buffer: &wgpu::Buffer) -> Option<&DispatchBuffer> {
    Some(&buffer.as_custom::<Buffer>()?.inner)
}

impl BlockCopy {
    fn decode(self, recorder: &Recorder, is_serial: bool) -> Option<()> {
        let gpu = recorder.gpu()?;
        // On a lost device wgpu reports the mapping and then destroys the buffer. wgpu 29 panics on
        // reading such a buffer.
        if versions::WGPU_VERSION == 29 && is_lost(&gpu.device, &gpu.queue) {
            return None;
        }
        // The data is copied first, since mapped memory may be slow to read.
        let data = versions::mapped(&self.buffer, self.buffer.size())?.to_vec();
        let data = data.strip_suffix(&WITNESS)?;
        for (offset, region) in &self.regions {
            for part in parts(&region.stages, region.room) {
                let bytes = &data[(offset + part.offset) as usize..][..part.size as usize];
                let mut counts = part.decoder.decode(bytes);
                if part.decoder.may_vary() && !is_serial {
                    counts.doubt.get_or_insert(Doubt::Varies);
                }
                for binding in &mut counts.bindings {
                    let bound = region.bound.get(&(binding.group, binding.binding));
                    binding.bound = bound.copied().unwrap_or(0);
                }
                region.pending.stages[part.index].fill(counts);
            }
        }
        Some(())
    }
}
