//! Tracks which buffers and textures of a watched device are alive.
//!
//! wgpu does not say when a resource is freed. So the ledger holds a weak reference to each resource,
//! and from time to time *sweeps* the references to find the dead ones.

use std::any::Any;
use std::sync::{Mutex, Weak};

use super::log::{Allocation, Id, Record};
use super::recorder::Recorder;
use crate::platform::clock;
use crate::platform::collections::Map;
use crate::platform::sync::lock;

/// A weak reference that dies with a resource's handle, or with an object that holds the resource.
pub(crate) type Liveness = Weak<dyn Any + Send + Sync>;

/// A sweep is due once the bytes or resources added since the last sweep reach `1 / GROWTH` of the live
/// ones. So a peak is too high by at most that fraction, and the amortised cost per resource is
/// constant.
const GROWTH: u64 = 16;
/// A sweep is also due after `INTERVAL.0` nanoseconds, plus `INTERVAL.1` for each resource.
const INTERVAL: (u64, u64) = (40_000_000, 10_000);

/// Identifies a resource among the live ones of its device.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(target_family = "wasm", allow(dead_code))]
pub(crate) enum ResourceKey {
    Buffer(u64),
    Texture(u64),
}

struct LiveResource {
    /// Identifies the resource in `Record::Made` and `Record::Gone`.
    serial: u64,
    allocation: Allocation,
    own: Liveness,
    /// The objects that keep the resource alive even after `own` has died.
    holders: Vec<Liveness>,
    /// The id of the recorder whose log has this resource's `Record::Made`.
    told: Option<u64>,
}

/// The ledger's state, under its lock.
#[derive(Default)]
struct Book {
    entries: Map<ResourceKey, LiveResource>,
    last_serial: u64,
    swept_at: u64,
    /// How many more bytes and resources may be added before a sweep is due.
    bytes_left: u64,
    entries_left: u64,
}

#[derive(Default)]
pub(crate) struct Ledger(Mutex<Book>);

impl Ledger {
    /// Adds a new resource. `recorder` is the device's recorder, with the id of the running call's
    /// span.
    #[cfg_attr(target_family = "wasm", expect(dead_code))]
    pub fn add(
        &self,
        key: ResourceKey,
        allocation: Allocation,
        own: Liveness,
        recorder: Option<(&Recorder, Id)>,
    ) {
        let book = &mut *lock(&self.0);
        if allocation.bytes >= book.bytes_left || book.entries_left == 0 {
            book.sweep(recorder.map(|(recorder, _)| recorder));
        }
        book.bytes_left = book.bytes_left.saturating_sub(allocation.bytes);
        book.entries_left = book.entries_left.saturating_sub(1);
        book.last_serial += 1;
        let mut entry = LiveResource {
            serial: book.last_serial,
            allocation,
            own,
            holders: Vec::new(),
            told: None,
        };
        if let Some((recorder, maker)) = recorder {
            entry.tell(recorder, maker, clock::now());
        }
        book.entries.insert(key, entry);
    }

    /// Notes that `holder` keeps these resources alive, even after their own handles are dropped.
    #[cfg(not(any(wgpu_31, target_family = "wasm")))]
    pub fn hold(&self, keys: &mut dyn Iterator<Item = ResourceKey>, holder: &Liveness) {
        let book = &mut *lock(&self.0);
        for key in keys {
            let Some(LiveResource { holders, .. }) = book.entries.get_mut(&key) else { continue };
            if holders.len() == holders.capacity() {
                holders.retain(is_alive);
                holders.reserve(holders.len());
            }
            holders.push(holder.clone());
        }
    }

    /// If a sweep is due or `forced`, logs the allocations and frees that `recorder` has not seen yet.
    pub fn sweep(&self, recorder: &Recorder, forced: bool) {
        let book = &mut *lock(&self.0);
        let interval = INTERVAL.0 + INTERVAL.1 * book.entries.len() as u64;
        if forced || clock::now() >= book.swept_at + interval {
            book.sweep(Some(recorder));
        }
    }
}

fn is_alive(liveness: &Liveness) -> bool {
    liveness.strong_count() > 0
}

impl LiveResource {
    /// Logs the resource's `Record::Made` in `recorder`.
    fn tell(&mut self, recorder: &Recorder, maker: Id, at: u64) {
        self.told = Some(recorder.id);
        let (serial, allocation) = (self.serial, self.allocation.clone());
        recorder.lock().push(Record::Made { serial, maker, allocation, at });
    }
}

impl Book {
    fn sweep(&mut self, recorder: Option<&Recorder>) {
        let (at, mut live_bytes) = (clock::now(), 0_u64);
        self.entries.retain(|_, entry| {
            let is_live = is_alive(&entry.own) || entry.holders.iter().any(is_alive);
            match recorder.map(|recorder| (recorder, entry.told == Some(recorder.id))) {
                Some((recorder, false)) if is_live => entry.tell(recorder, 0, at),
                Some((recorder, true)) if !is_live => {
                    recorder.lock().push(Record::Gone { serial: entry.serial, at })
                }
                _ => {}
            }
            live_bytes =
                live_bytes.saturating_add(if is_live { entry.allocation.bytes } else { 0 });
            is_live
        });
        self.swept_at = at;
        (self.bytes_left, self.entries_left) =
            (live_bytes / GROWTH, self.entries.len() as u64 / GROWTH);
    }
}
