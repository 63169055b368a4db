//! Runs a pipeline: encodes every stage, then submits them in order with the transfers between.

use std::collections::{BTreeMap, BTreeSet};

use super::device_ref::DeviceRef;
use super::memory::Memory;
use super::report::{Recorded, Report};
use super::stage::{DividedStage, needs, written};
use super::transfer::{Execution, Worker};
use crate::kernel::named::Resources;
use crate::kernel::text::list;
use crate::kernel::{Data, Element, Error, fail};
use crate::platform::errors::is_lost;
use crate::platform::wait::{Instant, Wait};
use crate::wgpu;

/// Stages that are compiled and bound, and can run any number of times.
pub struct Pipeline<'a> {
    pub(super) devices: Vec<DeviceRef<'a>>,
    /// Each device has a whole copy of every buffer and texture.
    pub(super) buffers: Vec<Resources>,
    pub(super) memory: BTreeMap<String, Memory>,
    pub(super) steps: Vec<DividedStage<'a>>,
    pub(super) reads: BTreeSet<String>,
}

impl<'a> Pipeline<'a> {
    /// Gives a buffer or texture new contents. A filled one begins every later run with them, and an
    /// unfilled one the next. Structs are given as `u8`.
    ///
    /// # Errors
    /// When no buffer has this name, type and length.
    pub fn write<T: Element>(&mut self, buffer: &str, values: &[T]) -> Result<(), Error> {
        let Some(memory) = self.memory.get_mut(buffer) else {
            fail!(Binding, "there is no buffer `{buffer}`; there are {}", list(self.memory.keys()));
        };
        memory.set(memory.array.accept(buffer, &Data::new(values))?);
        Ok(())
    }

    /// Runs the stages and the final reads, and waits for them.
    ///
    /// # Errors
    /// When wgpu refuses what a closure encodes, which is found before anything is submitted; when
    /// two devices write different values to one element; and when a device fails.
    #[cfg(not(target_family = "wasm"))]
    pub fn run(&mut self) -> Result<Report, Error> {
        crate::platform::wait::block_on(self.execute(Wait::Blocking))
    }

    /// Like [`run`](Self::run), but yields while it waits for the devices.
    ///
    /// # Errors
    /// As for [`run`](Self::run).
    pub async fn run_async(&mut self) -> Result<Report, Error> {
        self.execute(Wait::Yielding).await
    }

    /// Encodes the stages alone, for `iter_gpu` or for a frame of your own. Each is a span in the
    /// profiler's timeline, as if it were an annotated function.
    ///
    /// Contents that the device does not have yet are written through its queue. Nothing is read
    /// back, and buffers stay as the last run left them: see [`rewinder`](Self::rewinder).
    ///
    /// # Panics
    /// When the pipeline has several devices, since an encoder belongs to one.
    #[track_caller]
    pub fn encode(&mut self, encoder: &mut wgpu::CommandEncoder) {
        let target = self.only_device();
        for (name, memory) in &mut self.memory {
            if !std::mem::replace(&mut memory.current[0], true) {
                self.buffers[0][name].write(target.queue, 0, memory.on_host().words());
            }
        }
        // No `bind` here: it would take the spans away from a benchmark that is recording them.
        for (index, DividedStage { stage, tasks, .. }) in self.steps.iter_mut().enumerate() {
            for task in tasks {
                task.job.encode(&stage.name, encoder);
                for name in &task.uses.written {
                    self.memory.get_mut(name).expect("it was bound").mark_written(vec![0], index);
                }
            }
        }
    }

    /// A closure that encodes the copies which give the filled buffers that stages write to their
    /// first contents, as those are now. Call it before [`encode`](Self::encode) where a stage works
    /// in place. It does not borrow the pipeline, so it can be a benchmark's set-up.
    ///
    /// # Panics
    /// When the pipeline has several devices.
    #[track_caller]
    pub fn rewinder(&self) -> impl Fn(&mut wgpu::CommandEncoder) + use<> {
        let DeviceRef { device, queue, .. } = self.only_device();
        let names: BTreeSet<_> = self.steps.iter().flat_map(|step| written(&step.tasks)).collect();
        let copy = |name: &String| {
            let first = self.memory[name].first.as_ref()?;
            let named = &self.buffers[0][name];
            Some((named.stage(device, queue, first), named.clone()))
        };
        let _hidden = crate::unprofiled();
        let copies: Vec<_> = names.into_iter().filter_map(copy).collect();
        move |encoder| {
            for (from, to) in &copies {
                to.upload(encoder, from);
            }
        }
    }

    /// The buffer of this name on one of the devices, to use the results of
    /// [`encode`](Self::encode) without reading them back.
    #[must_use]
    pub fn buffer(&self, device: usize, name: &str) -> Option<&wgpu::Buffer> {
        self.buffers.get(device)?.get(name)?.buffer()
    }

    /// Like [`buffer`](Self::buffer), for a texture.
    #[must_use]
    pub fn texture(&self, device: usize, name: &str) -> Option<&wgpu::Texture> {
        self.buffers.get(device)?.get(name)?.texture()
    }

    #[track_caller]
    fn only_device(&self) -> DeviceRef<'a> {
        assert!(
            self.devices.len() == 1,
            "a pipeline on several devices has no one encoder; call `run`"
        );
        self.devices[0]
    }

    pub(super) async fn execute(&mut self, wait: Wait) -> Result<Report, Error> {
        let result = self.run_stages(wait).await;
        // wgpu reports a lost device through whichever of its objects is used first.
        let _hidden = crate::unprofiled();
        if result.is_err() && self.devices.iter().any(|gpu| is_lost(gpu.device, gpu.queue)) {
            fail!(Device, "the device was lost; open a new one");
        }
        result
    }

    async fn run_stages(&mut self, wait: Wait) -> Result<Report, Error> {
        let began = Instant::now();
        let devices = self.devices.iter().zip(&self.buffers);
        let workers = devices.map(|(&gpu, buffers)| Worker::new(gpu, buffers, wait)).collect();
        let names: Vec<_> = self.steps.iter().map(|step| step.stage.name.clone()).collect();
        let mut run =
            Execution { workers, memory: &mut self.memory, stages: &names, wait, in_doubt: false };

        // All of it first, so that a mistake in the last stage stops the first from being submitted.
        let mut commands = Vec::new();
        for DividedStage { stage, tasks, .. } in &mut self.steps {
            for task in tasks {
                let encoded = run.workers[task.device]
                    .encode(|encoder| task.job.encode(&stage.name, encoder));
                commands.push(encoded.await.map_err(|error| error.in_stage(&stage.name))?);
            }
        }
        run.in_doubt = true;
        run.memory.values_mut().for_each(Memory::rewind);
        let mut commands = commands.into_iter();
        for (index, step) in self.steps.iter_mut().enumerate() {
            run.supply(needs(&step.tasks)).await?;
            for (task, commands) in step.tasks.iter().zip(&mut commands) {
                run.workers[task.device].waiting.push(commands);
            }
            for name in written(&step.tasks) {
                let writers = step.tasks.iter().filter(|task| task.uses.written.contains(name));
                run.buffer(name).mark_written(writers.map(|task| task.device).collect(), index);
            }
        }
        run.gather(self.reads.clone()).await?;
        run.finish().await?;
        let wall = began.elapsed();

        let outputs = self
            .reads
            .iter()
            .map(|name| (name.clone(), run.buffer(name).on_host().clone()))
            .collect();
        let mut recorded = Vec::new();
        for worker in &run.workers {
            let timeline = match &worker.meter {
                Some(meter) => Some(meter.collect().await?),
                None => None,
            };
            let adapter = worker.target.device.adapter_info();
            let software = adapter.device_type == crate::wgpu::DeviceType::Cpu;
            recorded.push(Recorded {
                adapter: adapter.name,
                software,
                timeline,
                bytes: worker.bytes,
            });
        }
        Ok(Report::new(&self.steps, recorded, outputs, wall))
    }
}

impl std::fmt::Debug for Pipeline<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let stages: Vec<_> = self.steps.iter().map(|step| &step.stage.name).collect();
        f.debug_struct("Pipeline").field("stages", &stages).finish_non_exhaustive()
    }
}
