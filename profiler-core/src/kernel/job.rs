//! Work that is ready to encode, and the recipe for it that a candidate or a stage holds.

use std::marker::PhantomData;

use super::device::Checks;
use super::grid::Grid;
use super::{Error, ErrorKind, Kernel, Setup};
use crate::always_profiled;
use crate::wgpu::{self, WasmNotSend, WasmNotSendSync};

/// A kernel that is compiled and bound, from [`Setup::prepare`].
#[derive(Clone, Debug)]
pub struct Dispatch {
    pub(super) name: String,
    pub(super) pipeline: wgpu::ComputePipeline,
    pub(super) groups: Vec<(u32, wgpu::BindGroup)>,
    pub(super) immediates: Vec<u8>,
    pub(crate) grid: Grid,
}

impl Dispatch {
    /// Encodes it as one pass, which is timed under the name of its entry point.
    pub fn encode(&self, encoder: &mut wgpu::CommandEncoder) {
        passes(&self.name, encoder, std::slice::from_ref(self));
    }

    pub(super) fn record(&self, pass: &mut wgpu::ComputePass<'_>) {
        pass.set_pipeline(&self.pipeline);
        for (index, group) in &self.groups {
            pass.set_bind_group(*index, group, &[]);
        }
        if !self.immediates.is_empty() {
            pass.set_immediates(0, &self.immediates);
        }
        let [x, y, z] = self.grid.groups;
        pass.dispatch_workgroups(x, y, z);
    }
}

#[always_profiled(name = name, category = "kernel", passes_only)]
fn passes(name: &str, encoder: &mut wgpu::CommandEncoder, dispatches: &[Dispatch]) {
    for dispatch in dispatches.iter().filter(|dispatch| !dispatch.grid.is_empty()) {
        let label = Some(dispatch.name.as_str());
        let mut pass = encoder
            .begin_compute_pass(&wgpu::ComputePassDescriptor { label, timestamp_writes: None });
        dispatch.record(&mut pass);
    }
}

#[always_profiled(name = name, category = "kernel")]
fn bracketed(
    name: &str,
    encoder: &mut wgpu::CommandEncoder,
    encode: &mut dyn FnMut(&mut wgpu::CommandEncoder),
) {
    encode(encoder);
}

pub(crate) trait Encode: FnMut(&mut wgpu::CommandEncoder) + WasmNotSend {}
impl<F: FnMut(&mut wgpu::CommandEncoder) + WasmNotSend> Encode for F {}

/// The lifetime is the method's and not the trait's, which keeps a [`Recipe`] covariant: one that
/// borrows nothing can stand in a list beside one that does.
pub(crate) trait Prepare: WasmNotSendSync {
    fn prepare<'a>(&self, setup: &mut Setup<'_>) -> Result<Job<'a>, Error>
    where
        Self: 'a;
}

struct Closure<F, E>(F, PhantomData<fn() -> E>);

impl<F, E: Encode> Prepare for Closure<F, E>
where
    F: Fn(&mut Setup<'_>) -> Result<E, Error> + WasmNotSendSync,
{
    fn prepare<'a>(&self, setup: &mut Setup<'_>) -> Result<Job<'a>, Error>
    where
        Self: 'a,
    {
        Ok(Job::Closure(Box::new(self.0(setup)?)))
    }
}

pub(crate) enum Job<'a> {
    Kernels(Vec<Dispatch>),
    Closure(Box<dyn Encode + 'a>),
}

impl Job<'_> {
    /// Encodes it as one span of this name.
    pub fn encode(&mut self, name: &str, encoder: &mut wgpu::CommandEncoder) {
        match self {
            Self::Kernels(dispatches) => passes(name, encoder, dispatches),
            Self::Closure(encode) => bracketed(name, encoder, encode),
        }
    }

    /// Like [`encode`](Self::encode), but times kernels as a closure must be timed. That adds a few
    /// microseconds, which a comparison has to add to both sides.
    pub fn encode_as_closure(&mut self, name: &str, encoder: &mut wgpu::CommandEncoder) {
        match self {
            Self::Kernels(dispatches) => bracketed(name, encoder, &mut |encoder| {
                dispatches.iter().for_each(|dispatch| dispatch.encode(encoder));
            }),
            Self::Closure(encode) => bracketed(name, encoder, encode),
        }
    }
}

pub(crate) enum Recipe<'a> {
    Kernels(Vec<Kernel>),
    Closure(Box<dyn Prepare + 'a>),
}

impl<'a> Recipe<'a> {
    pub fn closure<E: Encode + 'a>(
        prepare: impl Fn(&mut Setup<'_>) -> Result<E, Error> + WasmNotSendSync + 'a,
    ) -> Self {
        Self::Closure(Box::new(Closure(prepare, PhantomData)))
    }

    /// Prepares the work, and waits for wgpu's verdict on all that was created for it.
    pub async fn prepare(&self, setup: &mut Setup<'_>) -> Result<Job<'a>, Error> {
        let mut outer = Checks::default();
        let job = outer.catch(setup.device(), ErrorKind::Validation, || match self {
            Self::Kernels(kernels) => {
                kernels.iter().map(|k| setup.prepare(k)).collect::<Result<_, _>>().map(Job::Kernels)
            }
            Self::Closure(closure) => closure.prepare(setup),
        });
        setup.checks.verdict().await?;
        outer.verdict().await?;
        job
    }
}
