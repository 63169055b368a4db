//! What shaders did in a counting run, by kernel, function and line.

use std::sync::Arc;

use super::function::Function;
use crate::platform::collections::Map;
use crate::shader::work;
use crate::timeline::counts::{ShaderCounts, SourceText};
use crate::timeline::data::PathRef;
use crate::timeline::order::largest_first;
use crate::timeline::stats::add;
use crate::timeline::{BindingBytes, Doubt, Metrics, Site, SpanKind, Stage, Timeline};

/// What the shaders of a counting run did. It displays as tables of the heaviest kernels and lines.
///
/// *Work* is one figure made from the counts. It has no unit of time.
///
/// ```
/// use gpu_profile::timeline::Metric;
///
/// # let timeline = gpu_profile::Timeline::default();
/// for kernel in timeline.counts().kernels() {
///     println!("{}: {:?} flops", kernel.name(), kernel.metrics().get(Metric::Flops));
/// }
/// ```
#[derive(Clone, Debug, Default)]
pub struct Counts {
    pub(super) kernels: Vec<KernelCounts>,
    pub(super) functions: Vec<FunctionCounts>,
}

/// What one kernel, or one stage of a render pipeline, did wherever it ran.
#[derive(Clone, Debug)]
pub struct KernelCounts {
    path: PathRef,
    display_name: String,
    stage: Stage,
    pub(super) source: Arc<SourceText>,
    runs: u64,
    /// Its `lines` have moved to the field of that name.
    counts: ShaderCounts,
    lines: Vec<LineCounts>,
}

/// What one line of a shader did.
#[derive(Clone, Debug)]
pub struct LineCounts {
    line: u32,
    text: String,
    metrics: Metrics,
}

/// What the shaders beneath one annotated function did, those of its callees included.
#[derive(Clone, Debug)]
pub struct FunctionCounts {
    path: PathRef,
    function: Function,
    metrics: Metrics,
    is_whole: bool,
}

impl Counts {
    /// Each kernel, and each stage of each render pipeline, the most work first.
    #[must_use]
    pub fn kernels(&self) -> &[KernelCounts] {
        &self.kernels
    }

    /// The heaviest of the [kernels](Self::kernels) with this name or display name.
    #[must_use]
    pub fn kernel(&self, name: &str) -> Option<&KernelCounts> {
        self.kernels.iter().find(|kernel| kernel.is_named(name))
    }

    /// One stage of the pipeline with this name or display name.
    #[must_use]
    pub fn stage(&self, name: &str, stage: Stage) -> Option<&KernelCounts> {
        self.kernels.iter().find(|kernel| kernel.stage == stage && kernel.is_named(name))
    }

    /// Each annotated function that ran a shader, the most work first.
    #[must_use]
    pub fn functions(&self) -> &[FunctionCounts] {
        &self.functions
    }

    /// The heaviest of the [functions](Self::functions) with this name or display name.
    #[must_use]
    pub fn function(&self, name: &str) -> Option<&FunctionCounts> {
        self.functions.iter().find(|row| *row.path.name == *name || row.function.name == name)
    }

    /// The work of all shaders that were counted.
    #[must_use]
    pub fn work(&self) -> f64 {
        self.kernels.iter().fold(0.0, |sum, kernel| sum + kernel.work())
    }
}

impl KernelCounts {
    /// The label of its pipeline.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.path.name
    }

    /// The [name that reports show](crate::Span::display_name).
    #[must_use]
    pub fn display_name(&self) -> &str {
        &self.display_name
    }

    /// Whether it is a kernel, a vertex shader or a fragment shader.
    #[must_use]
    pub fn stage(&self) -> Stage {
        self.stage
    }

    /// The name of the text that its lines refer to: the label of its module, or else its own name.
    #[must_use]
    pub fn source_name(&self) -> &str {
        &self.source.name
    }

    /// How many dispatches or draws the counts cover.
    #[must_use]
    pub fn runs(&self) -> u64 {
        self.runs
    }

    /// The counts of all its runs.
    #[must_use]
    pub fn metrics(&self) -> &Metrics {
        &self.counts.totals
    }

    /// The work of all its runs.
    #[must_use]
    pub fn work(&self) -> f64 {
        work::of(self.metrics())
    }

    /// The lines that did something, in their order.
    #[must_use]
    pub fn lines(&self) -> &[LineCounts] {
        &self.lines
    }

    /// The bytes that it asked for through each binding.
    #[must_use]
    pub fn bindings(&self) -> &[BindingBytes] {
        &self.counts.bindings
    }

    /// Why its counts are missing or not exact, if they are.
    #[must_use]
    pub fn doubt(&self) -> Option<&Doubt> {
        self.counts.doubt.as_ref()
    }

    fn is_named(&self, name: &str) -> bool {
        self.name() == name || self.display_name == name
    }
}

impl LineCounts {
    /// Its number, from 1. Line 0 holds the costs that have no place in the source.
    #[must_use]
    pub fn line(&self) -> u32 {
        self.line
    }

    /// Its text, without the indentation.
    #[must_use]
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Its counts.
    #[must_use]
    pub fn metrics(&self) -> &Metrics {
        &self.metrics
    }

    /// Its work.
    #[must_use]
    pub fn work(&self) -> f64 {
        work::of(&self.metrics)
    }
}

impl FunctionCounts {
    /// The function's name as reports show it.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.function.name
    }

    /// Where it stands in the source.
    #[must_use]
    pub fn site(&self) -> &Site {
        &self.function.site
    }

    /// The counts of all its calls. A recursive call counts once.
    #[must_use]
    pub fn metrics(&self) -> &Metrics {
        &self.metrics
    }

    /// The work of all its calls.
    #[must_use]
    pub fn work(&self) -> f64 {
        work::of(&self.metrics)
    }

    /// Whether every shader beneath it was counted. If not, its figures are lower bounds.
    #[must_use]
    pub fn is_whole(&self) -> bool {
        self.is_whole
    }
}

pub(super) fn counts_of(run: &Timeline) -> Counts {
    let Counts { mut kernels, mut functions } = Counts::default();
    // A function has no stage. The values are indices of `kernels` or `functions`.
    let mut index = Map::default();
    for counted in &run.counted {
        let (path, stage, source) = (&counted.path, counted.stage, counted.source.clone());
        let at = *index.entry((path.identity(), Some(stage))).or_insert(kernels.len());
        if at == kernels.len() {
            let (path, display_name) = (path.clone(), run.names().of(path).into());
            let (counts, lines) = Default::default();
            kernels.push(KernelCounts {
                path,
                display_name,
                stage,
                source,
                runs: 0,
                counts,
                lines,
            });
        }
        add(&mut kernels[at].runs, counted.runs);
        kernels[at].counts.merge(&counted.counts);

        let mut seen = Vec::new();
        for path in path.upwards().filter(|path| path.kind == SpanKind::Function) {
            let at = *index.entry((path.identity(), None)).or_insert(functions.len());
            if at == functions.len() {
                let (path, function) = (path.clone(), Function::new(run, path));
                functions.push(FunctionCounts {
                    path,
                    function,
                    metrics: Metrics::default(),
                    is_whole: true,
                });
            }
            if !seen.contains(&at) {
                seen.push(at);
                functions[at].metrics.merge(&counted.counts.totals);
                functions[at].is_whole &=
                    !matches!(counted.counts.doubt, Some(Doubt::NotCounted(_)));
            }
        }
    }
    for kernel in &mut kernels {
        let texts: Vec<_> = kernel.source.text.lines().collect();
        for (line, metrics) in std::mem::take(&mut kernel.counts.lines) {
            let text = texts.get((line as usize).wrapping_sub(1)).map_or("", |text| text.trim());
            kernel.lines.push(LineCounts { line, text: text.into(), metrics });
        }
    }
    largest_first(&mut kernels, &|kernel| kernel.work() as u128);
    largest_first(&mut functions, &|function| function.work() as u128);
    Counts { kernels, functions }
}
