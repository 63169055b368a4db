//! Joining timelines.

use std::mem::take;

use super::counts::Counted;
use super::device::Device;
use super::event::Resource;
use super::order::sort_by_number;
use super::reason::Reason;
use super::stats::{add, add_counts};
use super::store::Timeline;

impl Timeline {
    /// Adds everything in `other`, which is taken to be the newer of the two.
    ///
    /// What one profiler recorded stays one device, and children find their parents again. The
    /// devices of other profilers are added after those already here. It takes time in proportion
    /// to `other`. Timelines of different processes are lined up by the wall clock.
    pub fn merge(&mut self, mut other: Self) {
        self.tree.take();
        (self.whole_frames, self.caught_up) = (None, other.caught_up);
        if self.host_epoch == 0 {
            self.host_epoch = other.host_epoch;
        } else if other.host_epoch != 0 {
            let epoch = self.host_epoch.min(other.host_epoch);
            self.rebase(epoch);
            other.rebase(epoch);
        }
        let devices: Vec<_> = other.devices.into_iter().map(|new| self.merge_device(new)).collect();
        if devices.iter().enumerate().any(|(old, new)| new.map(usize::from) != Some(old)) {
            let renumber =
                |device: &mut u16| devices[usize::from(*device)].map(|new| *device = new).is_some();
            let before = other.spans.len();
            other.spans.retain_mut(|span| renumber(&mut span.device));
            other.brackets.retain_mut(|bracket| renumber(&mut bracket.device));
            if other.spans.len() < before {
                let lost = (before - other.spans.len()) as u64;
                add(self.skipped.entry(Reason::AmbiguousDevice).or_default(), lost);
            }
        }
        append(&mut self.spans, other.spans);
        append(&mut self.brackets, other.brackets);
        append(&mut self.events, other.events);
        append(&mut self.counters, other.counters);
        // A peak depends on the order, so nothing older than the evicted events may stay behind.
        if !other.totals.memory.sums.is_empty() {
            self.evict_memory(self.memory.len());
        }
        append(&mut self.memory, other.memory);
        append(&mut self.host, other.host);
        self.merge_counted(other.counted);
        append(&mut self.pauses, other.pauses);
        append_sorted(&mut self.frames, other.frames, |&time| time);
        add_counts(&mut self.skipped, &other.skipped);
        self.threads.extend(other.threads);
        other.totals.0.into_iter().for_each(|totals| self.totals.merge(*totals, &devices));
        self.notes.extend(other.notes);
        self.cut_short |= other.cut_short;
        for resource in other.resources {
            self.merge_resource(resource);
        }
        for (id, session) in other.sessions {
            // Whichever came first, the closed form of a session is the later one.
            if session.end.is_some() || self.sessions.get(&id).is_none_or(|old| old.end.is_none()) {
                self.sessions.insert(id, session);
            }
        }
    }

    /// Moves to the earlier clock of another process, and to ids that are unlikely to be its ids.
    fn rebase(&mut self, epoch: u64) {
        let shift = self.host_epoch - epoch;
        if shift == 0 {
            return;
        }
        self.host_epoch = epoch;
        // In proportion to the shift, so that two moves give the same ids as one move as far.
        let salt = shift.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let id = |id: &mut u64| *id = id.wrapping_add(salt);
        let thread = |thread: u32| thread.wrapping_add(salt as u32);
        let time = |time: &mut u64| add(time, shift);
        for device in &mut self.devices {
            id(&mut device.id);
            for sync in &mut device.clock {
                sync.offset = sync.offset.saturating_add_unsigned(shift);
            }
        }
        for span in &mut self.spans {
            span.thread = thread(span.thread);
            time(&mut span.host_start);
            time(&mut span.host_end);
        }
        self.brackets.iter_mut().for_each(|bracket| time(&mut bracket.host));
        for span in &mut self.host {
            span.thread = thread(span.thread);
            id(&mut span.device);
            time(&mut span.start);
            time(&mut span.end);
        }
        self.counted.iter_mut().for_each(|counted| id(&mut counted.device));
        for pause in &mut self.pauses {
            id(&mut pause.device);
            time(&mut pause.start);
            time(&mut pause.end);
        }
        for event in &mut self.events {
            event.thread = thread(event.thread);
            time(&mut event.time);
            event.owner.iter_mut().for_each(|owner| id(&mut owner.device));
        }
        for sample in &mut self.counters {
            time(&mut sample.time);
            sample.owner.iter_mut().for_each(|owner| id(&mut owner.device));
        }
        for event in &mut self.memory {
            time(&mut event.time);
            event.device.iter_mut().for_each(id);
        }
        for resource in &mut self.resources {
            resource.device.iter_mut().for_each(id);
            resource.samples.iter_mut().for_each(|sample| time(&mut sample.0));
        }
        for mut session in take(&mut self.sessions).into_values() {
            id(&mut session.id);
            time(&mut session.start);
            session.end.iter_mut().for_each(time);
            self.sessions.insert(session.id, session);
        }
        self.frames.iter_mut().for_each(time);
        if self.totals.spans > 0 {
            time(&mut self.totals.host_until);
        }
        let threads = take(&mut self.threads).into_iter();
        self.threads.extend(threads.map(|(key, name)| (thread(key), name)));
    }

    /// The device's index here. `None` if a span has no room for so high an index.
    fn merge_device(&mut self, new: Device) -> Option<u16> {
        if let Some(index) = self.device_index(new.id) {
            let known = &mut self.devices[index];
            known.info = new.info;
            // A recorder may repeat its latest observation with every readback.
            let mut clock = new.clock;
            clock.retain(|sync| known.clock.last() != Some(sync));
            append_sorted(&mut known.clock, clock, |sync| sync.gpu);
            return u16::try_from(index).ok();
        }
        let index = u16::try_from(self.devices.len()).ok()?;
        self.devices.push(new);
        Some(index)
    }

    /// Each readback of a counting run repeats its places, so they are joined as the list doubles.
    fn merge_counted(&mut self, new: Vec<Counted>) {
        const FEW: usize = 256;
        let doublings = |list: &[Counted]| list.len().max(FEW).ilog2();
        let before = doublings(&self.counted);
        append(&mut self.counted, new);
        if doublings(&self.counted) > before {
            self.counted = Counted::joined(&self.counted);
        }
    }

    fn merge_resource(&mut self, new: Resource) {
        let known = self.resources.iter_mut().find(|known| {
            (known.device, &known.name, &known.unit) == (new.device, &new.name, &new.unit)
        });
        let Some(known) = known else {
            return self.resources.push(new);
        };
        if new.unavailable.is_some() || !new.samples.is_empty() {
            known.unavailable = new.unavailable;
        }
        append_sorted(&mut known.samples, new.samples, |sample| sample.0);
    }
}

impl Extend<Timeline> for Timeline {
    fn extend<I: IntoIterator<Item = Timeline>>(&mut self, timelines: I) {
        timelines.into_iter().for_each(|timeline| self.merge(timeline));
    }
}

impl FromIterator<Timeline> for Timeline {
    fn from_iter<I: IntoIterator<Item = Timeline>>(timelines: I) -> Self {
        let mut merged = Self::default();
        merged.extend(timelines);
        merged
    }
}

fn append<T>(list: &mut Vec<T>, mut new: Vec<T>) {
    if list.is_empty() && list.capacity() < new.len() {
        *list = new;
    } else {
        list.append(&mut new);
    }
}

/// Joins two sorted lists, touching only the end of `list` that `new` reaches into.
fn append_sorted<T>(list: &mut Vec<T>, new: Vec<T>, key: impl Fn(&T) -> u64) {
    let Some(first) = new.iter().map(&key).min() else { return };
    let from = list.partition_point(|item| key(item) <= first);
    append(list, new);
    sort_by_number(&mut list[from..], &|item| key(item).into());
}
