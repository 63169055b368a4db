//! Compute pipelines, which are wrapped so that each carries its kernel's name.

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use super::forward::{debug_as_name, forward};
use super::watch::{Shader, Watch, label};
use crate::platform::sync::lock;
use crate::platform::versions::reused_identity;
use crate::wgpu::{self, custom::*};

/// So many kernels with no label and the same entry point get numbers of their own.
const MAX_NAMESAKES: usize = 1000;

pub(super) struct ComputePipeline {
    pub inner: DispatchComputePipeline,
    pub name: Arc<str>,
}

debug_as_name!(ComputePipeline);

impl ComputePipelineInterface for ComputePipeline {
    forward! {
        fn get_bind_group_layout(index: u32) -> DispatchBindGroupLayout;
        #[cfg(wgpu_31)]
        fn get_subgroup_size() -> Option<u32>;
    }
}

pub(super) fn hash(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}

impl Shader {
    pub fn new(descriptor: &wgpu::ShaderModuleDescriptor<'_>) -> Self {
        let (key, only_entry) = match &descriptor.source {
            wgpu::ShaderSource::Wgsl(source) => (hash(source), only_entry(source)),
            _ => (0, None),
        };
        Self { label: label(descriptor.label), only_entry: label(only_entry), key }
    }

    /// Equal for pipelines that compile the same stage of the same source. 0 if that is unknown.
    pub fn stage_key(
        &self,
        entry: Option<&str>,
        options: &wgpu::PipelineCompilationOptions<'_>,
    ) -> u64 {
        let constants = options.constants.iter().map(|(name, value)| (name, value.to_bits()));
        if self.key == 0 { 0 } else { hash((self.key, entry, constants.collect::<Vec<_>>())) }
    }
}

/// The name of the one function that is marked `@compute`.
fn only_entry(source: &str) -> Option<&str> {
    let (_, rest) = source.split_once("@compute").filter(|(_, rest)| !rest.contains("@compute"))?;
    let mut words = rest.split(|letter: char| !(letter.is_alphanumeric() || letter == '_'));
    words.find(|&word| word == "fn")?;
    words.find(|word| !word.is_empty())
}

impl Watch {
    pub(super) fn shader(&self, module: &wgpu::ShaderModule) -> Shader {
        lock(&self.shaders).get(&reused_identity(module)).cloned().unwrap_or_default()
    }

    /// The pipeline's label, or else its shader's label and entry point.
    pub(super) fn kernel_name(
        &self,
        descriptor: &wgpu::ComputePipelineDescriptor<'_>,
        shader: &Shader,
    ) -> Arc<str> {
        let entry = descriptor.entry_point.or(shader.only_entry.as_deref());
        match (label(descriptor.label), &shader.label, entry) {
            (Some(label), ..) => label,
            (_, Some(shader), Some(entry)) => format!("{shader}::{entry}").into(),
            (_, Some(shader), None) => shader.clone(),
            // Most are `main`, and must not share a row.
            (_, None, entry) => {
                let entry = entry.unwrap_or("kernel");
                let mut nameless = lock(&self.nameless);
                let keys = nameless.entry(entry.into()).or_default();
                let place = keys.iter().position(|&key| key == shader.key).unwrap_or(keys.len());
                keys.extend((place == keys.len() && place < MAX_NAMESAKES).then_some(shader.key));
                if place == 0 { entry.into() } else { format!("{entry} #{}", place + 1).into() }
            }
        }
    }
}
