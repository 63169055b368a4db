//! A snapshot on its way from an encoder, through a submission, to its file.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::copies::Staging;
use super::request::{Obstacle, WantedDispatch};
use crate::platform::errors::contained;
use crate::platform::sync::lock;
use crate::platform::versions::mapped;
use crate::snapshot::Snapshot;
use crate::source::device::forward::debug_as_name;
use crate::wgpu::{self, custom::*};

/// The most staging memory that a device's snapshots may hold together, since the program needs memory
/// too. A snapshot that would exceed it is put off to a later dispatch, unless it is the only one.
const BUDGET: u64 = 8 << 30;

/// The offsets in a snapshot's buffer of facts. Each is aligned for a binding and for a query resolve.
pub(super) mod facts {
    /// Three words that are each 1 if the commands ran. wgpu maps a buffer even if it rejects the
    /// submission.
    pub const WITNESS: u64 = 0;
    pub const WORKGROUPS: u64 = 256;
    pub const TIMESTAMPS: u64 = 512;
    pub const BYTES: u64 = TIMESTAMPS + 16;
}

#[derive(Default)]
struct Traffic {
    staging_bytes: u64,
    /// How many snapshots have been submitted so far.
    submissions: u64,
    /// The serial numbers of the submitted snapshots that are not yet saved or refused, oldest first.
    unfinished: Vec<u64>,
    /// How many threads are writing a snapshot's file.
    writers: usize,
}

/// Tracks the snapshots of one device that are encoded, but not yet saved or refused.
#[derive(Default)]
pub(super) struct Flights(Mutex<Traffic>);

impl Flights {
    /// Reserves staging memory for one snapshot, within `BUDGET`.
    pub fn reserve(self: &Arc<Self>, staging_bytes: u64) -> Result<Seat, Obstacle> {
        let mut traffic = lock(&self.0);
        if traffic.staging_bytes > 0 && traffic.staging_bytes + staging_bytes > BUDGET {
            let problem = "other snapshots are using the memory for copies; ask for fewer kernels";
            return Err(Obstacle::Passing(problem.into()));
        }
        traffic.staging_bytes += staging_bytes;
        Ok(Seat { flights: self.clone(), staging_bytes, number: None, is_writing: false })
    }

    pub fn submissions(&self) -> u64 {
        lock(&self.0).submissions
    }

    /// Whether the first `submissions` snapshots have all been saved or refused.
    pub fn have_landed(&self, submissions: u64) -> bool {
        lock(&self.0).unfinished.first().is_none_or(|&first| first >= submissions)
    }

    /// Whether some thread is writing a file. Waits do not time out meanwhile, since that may take any
    /// time.
    pub fn is_writing(&self) -> bool {
        lock(&self.0).writers > 0
    }
}

/// One snapshot's entry in the [`Flights`]. Dropping it removes the entry and frees its share of
/// `BUDGET`.
pub(super) struct Seat {
    flights: Arc<Flights>,
    staging_bytes: u64,
    /// The snapshot's serial number, once it is submitted.
    number: Option<u64>,
    is_writing: bool,
}

impl Seat {
    fn submit(&mut self) {
        let traffic = &mut *lock(&self.flights.0);
        traffic.unfinished.push(*self.number.insert(traffic.submissions));
        traffic.submissions += 1;
    }

    fn begin_writing(&mut self) {
        self.is_writing = true;
        lock(&self.flights.0).writers += 1;
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut traffic = lock(&self.flights.0);
        traffic.staging_bytes -= self.staging_bytes;
        traffic.writers -= usize::from(self.is_writing);
        traffic.unfinished.retain(|&number| Some(number) != self.number);
    }
}

/// A snapshot whose copies are in an encoder.
pub(super) struct Take {
    pub claim: WantedDispatch,
    pub cargo: Cargo,
    pub seat: Seat,
}

/// A snapshot without its contents, and the staging buffers that will receive the contents.
pub(super) struct Cargo {
    pub snapshot: Snapshot,
    /// The size of each of the snapshot's buffers and then of each texture.
    pub sizes: Vec<u64>,
    /// For each entry of `sizes`, whether the dispatch may write that resource, so that it is copied
    /// after the dispatch too.
    pub may_change: Vec<bool>,
    pub before: Vec<Staging>,
    pub after: Vec<Staging>,
    pub facts: wgpu::Buffer,
    /// Nanoseconds per timestamp tick.
    pub period: f64,
}

fn unreadable() -> Obstacle {
    Obstacle::Passing("its copies could not be read, as happens when the device is lost".into())
}

impl Cargo {
    fn buffers(&self) -> Vec<wgpu::Buffer> {
        let stagings = self.before.iter().chain(&self.after).map(|staging| &staging.buffer);
        stagings.chain([&self.facts]).cloned().collect()
    }

    /// Fills the snapshot from the staging buffers and the facts, which must all be mapped.
    fn unload(self) -> Result<Snapshot, Obstacle> {
        let Self { mut snapshot, sizes, may_change, before, after, facts, period } = self;
        let view = mapped(&facts, facts::BYTES).ok_or_else(unreadable)?;
        let (words, _) = view.as_chunks::<4>();
        let word = |offset: u64| u32::from_le_bytes(words[offset as usize / 4]);
        let vector = |offset| [word(offset), word(offset + 4), word(offset + 8)];
        if vector(facts::WITNESS) != [1; 3] {
            return Err(Obstacle::Passing("wgpu rejected its submission".into()));
        }
        if snapshot.is_indirect {
            snapshot.workgroups = vector(facts::WORKGROUPS);
        }
        let ticks = |offset| u64::from(word(offset)) | u64::from(word(offset + 4)) << 32;
        snapshot.time = elapsed(ticks(facts::TIMESTAMPS), ticks(facts::TIMESTAMPS + 8), period);

        let before = contents(before, sizes.iter().copied())?;
        let changing =
            sizes.iter().zip(&may_change).map(|(&size, &may)| if may { size } else { 0 });
        let after = contents(after, changing)?;
        let buffers = snapshot.buffers.iter_mut().map(|buffer| &mut buffer.contents);
        let textures = snapshot.textures.iter_mut().map(|texture| &mut texture.contents);
        for (contents, (before, after)) in
            buffers.chain(textures).zip(before.into_iter().zip(after))
        {
            contents.changed = Some(after).filter(|after| !after.is_empty() && *after != before);
            contents.before = before;
        }
        Ok(snapshot)
    }
}

/// `None` for timestamps that were not written, or that a driver got wrong.
fn elapsed(begin: u64, end: u64, period: f64) -> Option<Duration> {
    let are_valid = 0 < begin && begin < end && end < u64::MAX;
    are_valid.then(|| Duration::try_from_secs_f64((end - begin) as f64 * period / 1e9).ok())?
}

fn contents(
    stagings: Vec<Staging>,
    sizes: impl Iterator<Item = u64>,
) -> Result<Vec<Vec<u8>>, Obstacle> {
    let room = |size| {
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(usize::try_from(size).ok()?).ok().map(|()| bytes)
    };
    let no_memory =
        || Obstacle::Lasting("the host has too little memory; run it on a smaller input".into());
    let mut contents = sizes.map(room).collect::<Option<Vec<_>>>().ok_or_else(no_memory)?;
    let unloaded = stagings.into_iter().try_for_each(|staging| staging.unload(&mut contents));
    unloaded.map(|()| contents).ok_or_else(unreadable)
}

/// The state that the callbacks of a snapshot's mappings share. The last callback to drop it writes the
/// file.
struct Landing {
    take: Option<Take>,
    /// How many of the buffers have not been mapped successfully.
    unmapped: AtomicUsize,
}

impl Drop for Landing {
    fn drop(&mut self) {
        let Some(Take { claim, cargo, mut seat }) = self.take.take() else { return };
        seat.begin_writing();
        let is_mapped = self.unmapped.load(SeqCst) == 0;
        match if is_mapped { cargo.unload() } else { Err(unreadable()) } {
            Ok(snapshot) => claim.save(&snapshot),
            Err(obstacle) => claim.refuse(obstacle),
        }
    }
}

/// The snapshots in one encoder, or in one submission. Usually there are none.
#[derive(Default)]
pub(in crate::source::device) struct Takes(Vec<Take>);

/// A command buffer, wrapped together with the snapshots in it.
struct Carrier(Mutex<Option<(DispatchCommandBuffer, Takes)>>);

debug_as_name!(Carrier);

impl CommandBufferInterface for Carrier {}

impl Takes {
    pub(super) fn push(&mut self, take: Take) {
        self.0.push(take);
    }

    /// Moves the snapshots into a wrapper around `buffer`. If there are none, `buffer` stays unwrapped.
    #[inline]
    pub fn carry(&mut self, buffer: DispatchCommandBuffer) -> DispatchCommandBuffer {
        if self.0.is_empty() {
            return buffer;
        }
        DispatchCommandBuffer::custom(Carrier(Mutex::new(Some((buffer, std::mem::take(self))))))
    }

    /// Undoes [`carry`](Self::carry), and moves the command buffer's snapshots into `self`.
    #[inline]
    pub fn unwrap(&mut self, buffer: DispatchCommandBuffer) -> DispatchCommandBuffer {
        let carried = buffer.as_custom::<Carrier>().and_then(|carrier| lock(&carrier.0).take());
        let Some((inner, takes)) = carried else { return buffer };
        self.0.extend(takes.0);
        inner
    }

    /// Maps the snapshots' buffers. Call it once they are submitted. Each file is written in the poll
    /// that finds its snapshot's work complete.
    pub(super) fn map(self, device: &wgpu::Device) {
        for mut take in self.0 {
            take.seat.submit();
            let buffers = take.cargo.buffers();
            let landing = Arc::new(Landing { take: Some(take), unmapped: buffers.len().into() });
            contained(device, || {
                for buffer in buffers {
                    let landing = landing.clone();
                    buffer.map_async(wgpu::MapMode::Read, .., move |result| {
                        landing.unmapped.fetch_sub(result.is_ok().into(), SeqCst);
                    });
                }
            });
        }
    }
}

#[cfg(test)]
#[test]
fn timestamps_that_cannot_be_right_give_no_time() {
    assert_eq!(elapsed(1000, 1250, 8.0), Some(Duration::from_micros(2)));
    for (begin, end) in [(0, 0), (0, 9), (9, 9), (9, 8), (9, u64::MAX)] {
        assert_eq!(elapsed(begin, end, 1.0), None);
    }
}
