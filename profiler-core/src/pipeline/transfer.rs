//! Moves buffers between the host and the devices during a run, only when and where they are needed.

use std::collections::{BTreeMap, BTreeSet};

use super::device_ref::DeviceRef;
use super::memory::Memory;
use crate::kernel::Error;
use crate::kernel::device::{checked, readback};
use crate::kernel::named::Resources;
use crate::measure::{Meter, encode};
use crate::platform::wait::Wait;
use crate::{always_profiled, wgpu};

/// The category of the spans of [`transfer`].
pub(super) const TRANSFER: &str = "transfer";

#[always_profiled(name = format!("{verb} {name}"), category = "transfer", bytes = bytes, bracket = encoder)]
fn transfer(
    verb: &str,
    name: &str,
    bytes: u64,
    encoder: &mut wgpu::CommandEncoder,
    copy: &mut dyn FnMut(&mut wgpu::CommandEncoder),
) {
    copy(encoder);
}

/// One device during a run.
pub(super) struct Worker<'r> {
    pub target: DeviceRef<'r>,
    buffers: &'r Resources,
    /// `None` with profiling off.
    pub meter: Option<Meter<'r>>,
    /// Held back until the host needs a result, so that one device gets one submission.
    pub waiting: Vec<wgpu::CommandBuffer>,
    /// Whether work was submitted that nothing has waited for.
    busy: bool,
    /// Copied to and from it so far.
    pub bytes: u64,
}

impl<'r> Worker<'r> {
    pub fn new(target: DeviceRef<'r>, buffers: &'r Resources, wait: Wait) -> Self {
        let meter = target.profiler.filter(|p| p.is_recording()).map(|p| Meter::new(p, wait));
        Self { target, buffers, meter, waiting: Vec::new(), busy: false, bytes: 0 }
    }

    pub async fn encode(
        &self,
        work: impl FnOnce(&mut wgpu::CommandEncoder),
    ) -> Result<wgpu::CommandBuffer, Error> {
        let device = self.target.device;
        let recorded = |encoder: &mut _| match &self.meter {
            Some(meter) => meter.record(|| work(encoder)),
            None => work(encoder),
        };
        checked(device, || encode(device, recorded).1).await
    }

    async fn submit(&mut self) -> Result<(), Error> {
        if !self.waiting.is_empty() {
            self.busy = true;
            checked(self.target.device, || self.target.queue.submit(self.waiting.drain(..)))
                .await?;
        }
        Ok(())
    }
}

pub(super) struct Execution<'r> {
    pub workers: Vec<Worker<'r>>,
    pub memory: &'r mut BTreeMap<String, Memory>,
    pub stages: &'r [String],
    pub wait: Wait,
    /// Whether `memory` counts on work that may not have been submitted.
    pub in_doubt: bool,
}

impl Execution<'_> {
    pub fn buffer(&mut self, name: &str) -> &mut Memory {
        self.memory.get_mut(name).expect("names were checked when the pipeline was built")
    }

    /// Gives each of these devices the current contents of the buffer beside it.
    pub async fn supply(&mut self, needs: Vec<(usize, &String)>) -> Result<(), Error> {
        let mut stale = needs;
        stale.retain(|&(device, name)| !self.memory[name].current[device]);
        // Of several devices at most one is current while the host is not, so a buffer that several
        // are about to write to is gathered here, and the host has what their changes start from.
        self.gather(stale.iter().map(|(_, name)| (*name).clone()).collect()).await?;
        for (device, name) in stale {
            let data = self.buffer(name).on_host().clone();
            let worker = &mut self.workers[device];
            let (DeviceRef { device: gpu, queue, .. }, to) = (worker.target, &worker.buffers[name]);
            let upload = worker.encode(|encoder| {
                let staged = to.stage(gpu, queue, &data);
                transfer("upload", name, to.array.size(), encoder, &mut |encoder| {
                    to.upload(encoder, &staged)
                });
            });
            let upload = upload.await?;
            worker.waiting.push(upload);
            worker.bytes += to.array.size();
            self.buffer(name).current[device] = true;
        }
        Ok(())
    }

    /// Brings the host's copies of these buffers up to date.
    pub async fn gather(&mut self, names: BTreeSet<String>) -> Result<(), Error> {
        let mut reads = BTreeMap::<_, Vec<_>>::new();
        for name in names {
            for &device in &self.memory[&name].writers {
                let worker = &mut self.workers[device];
                let (gpu, from) = (worker.target.device, &worker.buffers[&name]);
                let staging = checked(gpu, || from.readback(gpu, 0)).await?;
                let download = worker.encode(|encoder| {
                    let copy = &mut |encoder: &mut _| from.download(encoder, &staging);
                    transfer("download", &name, from.array.size(), encoder, copy);
                });
                let download = download.await?;
                worker.waiting.push(download);
                worker.bytes += from.array.size();
                reads.entry(name.clone()).or_default().push((device, staging));
            }
        }
        if reads.is_empty() {
            return Ok(());
        }
        // Every device gets its work before any is waited for.
        for worker in &mut self.workers {
            worker.submit().await?;
        }
        for (name, stagings) in reads {
            let mut copies = Vec::new();
            for (device, staging) in stagings {
                let worker = &mut self.workers[device];
                let staged = self.wait.read(worker.target.device, &staging).await?;
                copies.push(worker.buffers[&name].unstage(staged));
                worker.busy = false;
            }
            let stage = &self.stages[self.memory[&name].written_in];
            self.buffer(&name).gather(copies).map_err(|error| error.in_stage(stage))?;
        }
        Ok(())
    }

    /// Submits what is left, and waits until every device is done.
    pub async fn finish(&mut self) -> Result<(), Error> {
        let mut fences = Vec::new();
        for worker in
            self.workers.iter_mut().filter(|worker| worker.busy || !worker.waiting.is_empty())
        {
            // A buffer maps once the last submission that uses it is done.
            let device = worker.target.device;
            let untimed = checked(device, || {
                let fence = readback(device, 4);
                let ((), clear) = encode(device, |encoder| encoder.clear_buffer(&fence, 0, None));
                (fence, clear)
            });
            let (fence, clear) = untimed.await?;
            worker.waiting.push(clear);
            worker.submit().await?;
            fences.push((device, fence));
        }
        self.in_doubt = false;
        for (device, fence) in fences {
            self.wait.read(device, &fence).await?;
        }
        Ok(())
    }
}

impl Drop for Execution<'_> {
    fn drop(&mut self) {
        if self.in_doubt {
            self.memory.values_mut().for_each(Memory::distrust_devices);
        }
    }
}
