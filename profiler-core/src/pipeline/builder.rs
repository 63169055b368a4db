//! Collects a pipeline's description, and checks and compiles all of it before anything runs.

use std::collections::{BTreeMap, BTreeSet};

use super::device_ref::DeviceRef;
use super::memory::Memory;
use super::run::Pipeline;
use super::stage::{DividedStage, Stage, check_weights};
use crate::kernel::device::checked;
use crate::kernel::named::{Named, Resources};
use crate::kernel::text::list;
use crate::kernel::{Array, Error, Texture, fail};

/// The description of a [`Pipeline`].
#[derive(Debug, Default)]
#[must_use]
pub struct Builder<'a> {
    buffers: Vec<(String, Array)>,
    stages: Vec<Stage<'a>>,
    reads: BTreeSet<String>,
    weights: Option<Vec<f64>>,
    seed: u64,
}

impl<'a> Pipeline<'a> {
    /// An empty description, to add buffers and stages to.
    pub fn builder() -> Builder<'a> {
        Builder::default()
    }
}

impl<'a> Builder<'a> {
    /// Adds a buffer that stages reach by name. A filled one begins every run with its contents. An
    /// unfilled one begins as zeros, and keeps what the last run left in it.
    pub fn buffer(mut self, name: impl Into<String>, array: Array) -> Self {
        self.buffers.push((name.into(), array));
        self
    }

    /// Adds a texture, which stages reach, and runs fill, write and read, as they do a buffer.
    pub fn texture(self, name: impl Into<String>, texture: Texture) -> Self {
        self.buffer(name, texture.into())
    }

    /// Adds a stage, which runs after those before it.
    pub fn stage(mut self, stage: Stage<'a>) -> Self {
        self.stages.push(stage);
        self
    }

    /// Reads this buffer or texture into host memory at the end of each run.
    pub fn read(mut self, buffer: impl Into<String>) -> Self {
        self.reads.insert(buffer.into());
        self
    }

    /// Divides stages between the devices by these weights, one for each. They are equal by default.
    pub fn weights(mut self, weights: impl IntoIterator<Item: Into<f64>>) -> Self {
        self.weights = Some(weights.into_iter().map(Into::into).collect());
        self
    }

    /// The seed of random buffers, 0 by default.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// Makes the buffers and compiles the stages on each device. Nothing is submitted.
    ///
    /// # Errors
    /// When a shader, binding, size or weight is wrong. The error names the stage.
    #[cfg(not(target_family = "wasm"))]
    pub fn build(
        self,
        devices: impl IntoIterator<Item: Into<DeviceRef<'a>>>,
    ) -> Result<Pipeline<'a>, Error> {
        crate::platform::wait::block_on(self.build_async(devices))
    }

    /// Like [`build`](Self::build), for browsers, which report errors later.
    ///
    /// # Errors
    /// As for [`build`](Self::build).
    pub async fn build_async(
        self,
        devices: impl IntoIterator<Item: Into<DeviceRef<'a>>>,
    ) -> Result<Pipeline<'a>, Error> {
        let devices: Vec<_> = devices.into_iter().map(Into::into).collect();
        self.validate(&devices)?;
        let default = self.weights.unwrap_or_else(|| vec![1.0; devices.len()]);

        let mut buffers = Vec::<Resources>::new();
        for DeviceRef { device, .. } in &devices {
            let named = |(name, array): &(String, Array)| {
                (name.clone(), Named::new(device, name, array, 0))
            };
            buffers.push(checked(device, || self.buffers.iter().map(named).collect()).await?);
        }
        let mut steps = Vec::new();
        for stage in self.stages {
            let named = |error: Error| error.in_stage(&stage.name);
            let weights = stage.weights_among(&default).map_err(named)?;
            let tasks = stage.prepare(&weights, &devices, &buffers).await.map_err(named)?;
            steps.push(DividedStage { stage, weights, tasks });
        }
        // Weights that no stage goes by are still a mistake.
        check_weights(&default, devices.len())?;

        let mut memory = BTreeMap::new();
        for (name, array) in self.buffers {
            let tasks = steps.iter().flat_map(|step| &step.tasks);
            let schema = array.schema(&name, tasks.flat_map(|task| &task.uses.layouts));
            let first = array.contents(&schema, self.seed)?;
            memory.insert(name, Memory::new(array, schema, first, devices.len()));
        }
        Ok(Pipeline { devices, buffers, memory, steps, reads: self.reads })
    }

    fn validate(&self, devices: &[DeviceRef<'_>]) -> Result<(), Error> {
        if devices.is_empty() || self.stages.is_empty() {
            fail!(Usage, "a pipeline needs at least one device and one stage");
        }
        let mut names = BTreeSet::new();
        if let Some(Stage { name, .. }) =
            self.stages.iter().find(|stage| !names.insert(&stage.name))
        {
            let message = "another stage has the same name; rename one";
            return Err(Error::new(crate::kernel::ErrorKind::Usage, message).in_stage(name));
        }
        let mut names = BTreeSet::new();
        for (name, array) in &self.buffers {
            if !names.insert(name) {
                fail!(Usage, "two buffers are named `{name}`; rename one");
            }
            devices.iter().try_for_each(|target| array.validate(name, target.device))?;
        }
        if let Some(name) = self.reads.iter().find(|name| !names.contains(name)) {
            fail!(Binding, "`read` names `{name}`, but the buffers are {}", list(names));
        }
        Ok(())
    }
}
