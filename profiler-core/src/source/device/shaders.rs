//! The facts that are kept about each shader module, and the pipeline identities that are made from
//! them.

use std::fmt::{Debug, Write};
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::{Arc, Mutex};

use super::entries::{EntryPoint, entry_points};
use super::table::{Table, label};
use crate::platform::collections::Map;
use crate::platform::sync::lock;
use crate::record::pipeline::PipelineId;
use crate::timeline::Metric;
use crate::timeline::order::sort_by;
use crate::{SpanKind, wgpu};

/// At most this many unlabelled pipelines with the same entry point get distinct numbers. Further ones
/// share the next number.
const MAX_NAMESAKES: usize = 1000;

/// A hash that is the same in every run.
pub(super) fn hash(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}

/// A hash of what `Debug` writes. No other way can see a `ShaderSource` variant whose cargo feature the
/// program has turned on, but this crate has not.
fn hash_of_debug(value: &dyn Debug) -> u64 {
    struct Feed<H>(H);

    impl<H: Hasher> Write for Feed<H> {
        fn write_str(&mut self, text: &str) -> std::fmt::Result {
            self.0.write(text.as_bytes());
            Ok(())
        }
    }

    let mut feed = Feed(foldhash::quality::FixedState::default().build_hasher());
    let _ = write!(feed, "{value:?}");
    feed.0.finish()
}

#[derive(Default)]
pub(super) struct KnownShader {
    pub label: Option<Arc<str>>,
    /// Empty unless the source is WGSL.
    entries: Vec<EntryPoint>,
    /// A hash of the source, or 0 for a module that we did not see being made.
    pub key: u64,
}

impl KnownShader {
    pub fn new(descriptor: &wgpu::ShaderModuleDescriptor<'_>) -> Self {
        let (key, entries) = match &descriptor.source {
            wgpu::ShaderSource::Wgsl(source) => (hash(source), entry_points(source)),
            other => (hash_of_debug(other), Vec::new()),
        };
        Self { label: label(descriptor.label), entries, key }
    }

    pub fn passthrough(descriptor: &wgpu::ShaderModuleDescriptorPassthrough<'_>) -> Self {
        Self { label: label(descriptor.label), entries: Vec::new(), key: hash_of_debug(descriptor) }
    }

    /// The entry point that `stage` names, or else the module's only entry point for that stage.
    fn entry(&self, stage: &StageDescriptor<'_>) -> Option<&EntryPoint> {
        let is_it = |entry: &&EntryPoint| {
            entry.stage == stage.stage && stage.entry.is_none_or(|name| *name == *entry.name)
        };
        let mut found = self.entries.iter().filter(is_it);
        found.next().filter(|_| found.next().is_none())
    }
}

/// One programmable stage of a pipeline's descriptor.
pub(super) struct StageDescriptor<'a> {
    /// The WGSL attribute that marks the stage's entry points, without the `@`.
    pub stage: &'static str,
    pub module: &'a wgpu::ShaderModule,
    pub entry: Option<&'a str>,
    pub options: &'a wgpu::PipelineCompilationOptions<'a>,
}

/// The shader modules of one device.
#[derive(Default)]
pub(super) struct Shaders {
    pub modules: Table<Arc<KnownShader>>,
    /// For each entry point's name, the shader hashes of the pipelines that have no label and whose
    /// shader has none. A hash's position gives the pipeline its number.
    nameless: Mutex<Map<String, Vec<u64>>>,
}

impl Shaders {
    /// The identity of a pipeline with these stages. A pipeline with no label is named for its last
    /// stage.
    pub fn identify(
        &self,
        pipeline_label: Option<&str>,
        stages: &[Option<StageDescriptor<'_>>],
    ) -> Arc<PipelineId> {
        let (mut key, mut shader_keys, mut constants) = (0, 0, Vec::new());
        let (mut kind, mut shader_label, mut entry) = (SpanKind::Draw, None, None);
        let mut size = None;
        for stage in stages.iter().flatten() {
            let shader = self.modules.get(stage.module).unwrap_or_default();
            let point = shader.entry(stage);
            entry = stage.entry.or(point.map(|point| &*point.name)).map(String::from);
            let values = stage.options.constants.iter();
            let mut own: Vec<_> = values.map(|(name, value)| format!("{name}={value}")).collect();
            sort_by(&mut own, &Ord::cmp);
            key = hash((key, shader.key, &entry, &own));
            shader_keys = hash((shader_keys, shader.key));
            shader_label = shader.label.clone();
            constants.append(&mut own);
            if stage.stage == "compute" {
                kind = SpanKind::Kernel;
                size = point.and_then(|point| point.workgroup_size(stage.options.constants));
            }
        }
        sort_by(&mut constants, &Ord::cmp);
        constants.dedup();
        let unnamed = if kind == SpanKind::Kernel { "kernel" } else { "pipeline" };
        let name = match (label(pipeline_label), shader_label, entry) {
            (Some(label), ..) | (None, Some(label), None) => label,
            (None, Some(shader), Some(entry)) => format!("{shader}::{entry}").into(),
            (None, None, entry) => self.number(entry.as_deref().unwrap_or(unnamed), shader_keys),
        };
        let constants = constants.join(", ").into();
        let sides = [Metric::WorkgroupWidth, Metric::WorkgroupHeight, Metric::WorkgroupDepth];
        let metrics = sides.into_iter().zip(size.into_iter().flatten().map(u64::from)).collect();
        Arc::new(PipelineId { hash: hash((key, &name)), kind, name, constants, key, metrics })
    }

    /// The name of an unlabelled pipeline: `main` for the first set of shaders with that entry point,
    /// `main #2` for the second, and so on.
    fn number(&self, entry: &str, shaders: u64) -> Arc<str> {
        let mut nameless = lock(&self.nameless);
        let known = nameless.entry(entry.into()).or_default();
        let place = known.iter().position(|&known| known == shaders).unwrap_or(known.len());
        if place == known.len() && place < MAX_NAMESAKES {
            known.push(shaders);
        }
        if place == 0 { entry.into() } else { format!("{entry} #{}", place + 1).into() }
    }
}
