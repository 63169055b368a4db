//! Work that is ready to encode, and the recipe for it that a candidate or a stage holds.

use std::marker::PhantomData;

use super::bind::layouts;
use super::description::Kernel;
use super::device::Checks;
use super::dispatch::{Dispatch, bracketed, passes};
use super::error::{Error, ErrorKind};
use super::setup::Setup;
use crate::shader::reflect::layout::Layout;
use crate::wgpu::{self, WasmNotSend, WasmNotSendSync};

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

    /// The layouts that its shaders declare for named buffers, as far as they can be known without
    /// preparing it.
    pub fn layouts(&self) -> Vec<(String, Layout)> {
        let Self::Kernels(kernels) = self else { return Vec::new() };
        let declared = |kernel: &Kernel| Some(layouts(kernel, &kernel.reflect().ok()?));
        kernels.iter().filter_map(declared).flatten().collect()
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
