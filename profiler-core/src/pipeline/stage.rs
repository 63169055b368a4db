//! One step of a pipeline: its description, and its work as prepared for each device.

use std::collections::BTreeSet;
use std::ops::Range;

use super::device_ref::DeviceRef;
use crate::kernel::grid::Share;
use crate::kernel::job::{Job, Recipe};
use crate::kernel::named::Resources;
use crate::kernel::setup::Uses;
use crate::kernel::{Error, Kernel, Setup, fail};
use crate::wgpu::{self, WasmNotSend, WasmNotSendSync};

/// One named step of a pipeline.
#[must_use]
pub struct Stage<'a> {
    pub(super) name: String,
    recipe: Recipe<'a>,
    pub(super) weights: Option<Vec<f64>>,
    pinned: Option<usize>,
    items: Option<u32>,
}

/// A stage's work on one device.
pub(super) struct Task<'a> {
    pub device: usize,
    pub job: Job<'a>,
    pub uses: Uses,
    pub range: Option<Range<u32>>,
}

/// A stage as it is divided now.
pub(super) struct DividedStage<'a> {
    pub stage: Stage<'a>,
    pub weights: Vec<f64>,
    pub tasks: Vec<Task<'a>>,
}

pub(super) fn check_weights(weights: &[f64], devices: usize) -> Result<(), Error> {
    if weights.len() != devices {
        fail!(
            Weight,
            "there are {} weights for {devices} devices; give one for each",
            weights.len()
        );
    }
    if let Some(bad) = weights.iter().find(|weight| !(weight.is_finite() && **weight >= 0.0)) {
        fail!(Weight, "a weight is {bad}, but each must be finite and not negative");
    }
    if weights.iter().all(|&weight| weight == 0.0) {
        fail!(Weight, "every weight is 0, so no device would do the work");
    }
    Ok(())
}

impl<'a> Stage<'a> {
    /// A kernel. On several devices its workgroups are divided between them.
    ///
    /// Invocations past its work size return at once, unless the shader has barriers or subgroup
    /// operations, takes [`Arg::work_range`](crate::kernel::Arg::work_range) or is a ready-made
    /// pipeline. Then whole workgroups run, and the shader checks its own bounds.
    pub fn kernel(name: impl Into<String>, kernel: Kernel) -> Self {
        let recipe = Recipe::Kernels(vec![kernel]);
        Self { name: name.into(), recipe, weights: None, pinned: None, items: None }
    }

    /// Any passes and copies. `prepare` builds what they need and returns the closure that encodes
    /// them. It runs on the first device, unless it is [`split`](Self::split) or
    /// [`on_device`](Self::on_device) says otherwise.
    pub fn closure<E>(
        name: impl Into<String>,
        prepare: impl Fn(&mut Setup<'_>) -> Result<E, Error> + WasmNotSendSync + 'a,
    ) -> Self
    where
        E: FnMut(&mut wgpu::CommandEncoder) + WasmNotSend + 'a,
    {
        let recipe = Recipe::closure(prepare);
        Self { name: name.into(), recipe, weights: None, pinned: None, items: None }
    }

    /// Divides `0..items` of a closure stage between the devices. It is prepared for each device that
    /// gets any, and finds its part in [`Setup::range`].
    pub fn split(mut self, items: u32) -> Self {
        self.items = Some(items);
        self
    }

    /// Divides this stage by these weights, one for each device, in place of the pipeline's.
    pub fn weights(mut self, weights: impl IntoIterator<Item: Into<f64>>) -> Self {
        self.weights = Some(weights.into_iter().map(Into::into).collect());
        self
    }

    /// Runs all of this stage on the device at this place in the pipeline's list.
    pub fn on_device(mut self, index: usize) -> Self {
        self.pinned = Some(index);
        self
    }

    pub(super) fn is_divisible(&self) -> bool {
        self.pinned.is_none() && (matches!(self.recipe, Recipe::Kernels(_)) || self.items.is_some())
    }

    /// The weights that apply to it, given the pipeline's.
    pub(super) fn weights_among(&self, default: &[f64]) -> Result<Vec<f64>, Error> {
        let devices = default.len();
        if self.items.is_some() && matches!(self.recipe, Recipe::Kernels(_)) {
            fail!(Usage, "`split` is for closures; a kernel is split by its work size");
        }
        if self.is_divisible() {
            let weights = self.weights.as_deref().unwrap_or(default);
            return check_weights(weights, devices).map(|()| weights.to_vec());
        }
        if self.weights.is_some() {
            fail!(
                Weight,
                "it has weights but runs on one device; drop `on_device`, or `split` a closure"
            );
        }
        let index = self.pinned.unwrap_or(0);
        if index >= devices {
            fail!(Weight, "it is to run on device {index}, but the last is device {}", devices - 1);
        }
        Ok((0..devices).map(|device| f64::from(device == index)).collect())
    }

    /// Its work on each device that has any under these weights.
    pub(super) async fn prepare(
        &self,
        weights: &[f64],
        devices: &[DeviceRef<'_>],
        buffers: &[Resources],
    ) -> Result<Vec<Task<'a>>, Error> {
        let sharers: Vec<_> = (0..devices.len()).filter(|&device| weights[device] > 0.0).collect();
        if let Recipe::Kernels(kernels) = &self.recipe
            && sharers.len() > 1
            && kernels.iter().any(Kernel::is_on_a_device)
        {
            fail!(
                Split,
                "its pipeline, buffer or texture belongs to one device; \
                 call `on_device`, or use a closure that is `split`"
            );
        }
        let mut tasks = Vec::new();
        for device in sharers {
            let share = Share { weights, device };
            let mut setup =
                Setup::new(devices[device].device, devices[device].queue, &buffers[device]);
            (setup.clip, setup.device_index) = (true, device);
            setup.range = self.items.map(|items| share.of(items));
            setup.share = matches!(self.recipe, Recipe::Kernels(_)).then_some(share);
            if setup.range.as_ref().is_some_and(Range::is_empty) {
                continue;
            }
            let job = self.recipe.prepare(&mut setup).await?;
            let range = match &job {
                Job::Kernels(dispatches) if dispatches[0].grid.is_empty() => continue,
                Job::Kernels(dispatches) => Some(dispatches[0].grid.range()),
                Job::Closure(_) => setup.range,
            };
            tasks.push(Task { device, job, uses: setup.uses, range });
        }
        if let Some(name) =
            tasks.iter().flat_map(|task| &task.uses.atomic).next().filter(|_| tasks.len() > 1)
        {
            fail!(
                Split,
                "it changes `{name}` with atomics, which devices cannot share; call `on_device`"
            );
        }
        Ok(tasks)
    }
}

/// Each task's device, with each buffer that the task uses.
pub(super) fn needs<'t>(tasks: &'t [Task<'_>]) -> Vec<(usize, &'t String)> {
    tasks.iter().flat_map(|task| task.uses.used.iter().map(|name| (task.device, name))).collect()
}

/// The buffers that any of these tasks may write to.
pub(super) fn written<'t>(tasks: &'t [Task<'_>]) -> BTreeSet<&'t String> {
    tasks.iter().flat_map(|task| &task.uses.written).collect()
}

impl std::fmt::Debug for Stage<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Stage").field("name", &self.name).finish_non_exhaustive()
    }
}
