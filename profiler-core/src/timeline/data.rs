//! What a timeline stores for each span. Times are nanoseconds.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use super::metric::{Metric, Metrics};
use super::reason::Reason;
use super::site::Site;
use crate::platform::collections::Set;

/// What a span stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum SpanKind {
    /// One call of an annotated function, or one run of a scope.
    Function,
    /// One compute or render pass.
    Pass,
    /// The dispatches of one compute pipeline in a pass, or a single one where each is timed.
    Kernel,
    /// A run of copies and clears. Its [`Work::bytes`] are the bytes that it wrote.
    Copy,
    /// A debug group, a labelled encoder or a thread, around work that no attribute names.
    Group,
    /// The draws of one render pipeline in a pass, or one run of them where each run is timed.
    Draw,
}

impl SpanKind {
    /// Whether it stands for the work of one pipeline in a pass.
    pub(crate) fn is_pipeline(self) -> bool {
        matches!(self, Self::Kernel | Self::Draw)
    }

    /// Its name in files.
    pub(crate) fn key(self) -> &'static str {
        match self {
            Self::Function => "function",
            Self::Pass => "pass",
            Self::Kernel => "kernel",
            Self::Copy => "copy",
            Self::Group => "group",
            Self::Draw => "draw",
        }
    }
}

/// The dispatches that a [`SpanKind::Kernel`] span stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dispatches {
    pub(crate) count: u32,
    pub(crate) indirect: u32,
    /// Of the direct dispatches.
    pub(crate) workgroups: u64,
    /// Zeros where the dispatches differ or are indirect.
    pub(crate) size: [u32; 3],
    /// The time lies between timestamps that were added to tell it from its neighbours'.
    pub(crate) stamped: bool,
}

impl Dispatches {
    /// How many there were, indirect ones included.
    #[must_use]
    pub fn count(&self) -> u32 {
        self.count
    }

    /// How many of them were indirect.
    #[must_use]
    pub fn indirect(&self) -> u32 {
        self.indirect
    }

    /// The workgroups of them all. `None` if any was indirect, since only the GPU knows its size.
    #[must_use]
    pub fn workgroups(&self) -> Option<u64> {
        (self.indirect == 0).then_some(self.workgroups)
    }

    /// The workgroups in x, y and z, if they were the same in each.
    #[must_use]
    pub fn size(&self) -> Option<[u32; 3]> {
        (self.size != [0; 3]).then_some(self.size)
    }
}

/// The work that a call declared through the options `bytes`, `flops` and `elements`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Work {
    // Zero stands for an amount that was not declared.
    pub(crate) bytes: u64,
    pub(crate) flops: u64,
    pub(crate) elements: u64,
}

impl Work {
    /// Bytes read and written.
    #[must_use]
    pub fn bytes(&self) -> Option<u64> {
        (self.bytes > 0).then_some(self.bytes)
    }

    /// Floating-point operations.
    #[must_use]
    pub fn flops(&self) -> Option<u64> {
        (self.flops > 0).then_some(self.flops)
    }

    /// Elements processed.
    #[must_use]
    pub fn elements(&self) -> Option<u64> {
        (self.elements > 0).then_some(self.elements)
    }
}

impl From<Work> for Metrics {
    #[inline]
    fn from(Work { bytes, flops, elements }: Work) -> Self {
        let declared = [
            (Metric::DeclaredBytes, bytes),
            (Metric::DeclaredFlops, flops),
            (Metric::DeclaredElements, elements),
        ];
        declared.into_iter().filter(|&(_, amount)| amount > 0).collect()
    }
}

/// A place in the call tree, shared by the spans that ran there.
///
/// Two equal paths need not be one allocation.
pub(crate) struct Path {
    pub parent: Option<PathRef>,
    pub kind: SpanKind,
    /// The function's name, which may be computed, or the pass's label.
    pub name: Box<str>,
    /// A generic function's arguments, such as `<4>` or `<f32, 64>`, or a pipeline's constants, such
    /// as `N=8, M=2`. Otherwise empty.
    pub generics: Box<str>,
    /// For a pipeline, a hash of its shaders, entry points and constants, which is the same in every
    /// run. 0 for other kinds, and where it is unknown.
    pub key: u64,
    /// For all but a function, the site of the nearest function above it, or [`Site::NONE`].
    pub site: Site,
}

/// What ran at the last step of a path, whoever called it. Every table of rows is keyed by this.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PathKey<'a> {
    kind: SpanKind,
    name: &'a str,
    generics: &'a str,
    key: u64,
    /// Only for a function. Another kind's site is its caller's.
    site: Option<&'a Site>,
}

impl Hash for PathKey<'_> {
    // The line stands in for the site, whose texts are long.
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.name, self.generics, self.key, self.site.map(Site::line)).hash(state);
    }
}

impl Path {
    /// What tells its last step from every other function, pass or pipeline.
    pub fn identity(&self) -> PathKey<'_> {
        let site = (self.kind == SpanKind::Function).then_some(&self.site);
        PathKey { kind: self.kind, name: &self.name, generics: &self.generics, key: self.key, site }
    }

    /// The same last step under another parent.
    pub fn under(&self, parent: Option<PathRef>) -> Self {
        let (name, generics, site) = (self.name.clone(), self.generics.clone(), self.site.clone());
        Self { parent, kind: self.kind, name, generics, key: self.key, site }
    }

    /// The names from the top-level call down to this one.
    pub fn names(&self) -> Vec<&str> {
        let paths = std::iter::successors(Some(self), |path| path.parent.as_deref());
        let mut names: Vec<_> = paths.map(|path| &*path.name).collect();
        names.reverse();
        names
    }
}

// Not derived, which would recurse as deep as the path is long.
impl fmt::Debug for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {:?}{} at {:?}", self.kind, self.names(), self.generics, self.site)
    }
}

impl Drop for Path {
    // A loop, so that the path of a deep recursion cannot overflow the stack of whoever drops it.
    fn drop(&mut self) {
        let mut next = self.parent.take();
        while let Some(PathRef(path)) = next {
            next = Arc::into_inner(path).and_then(|mut path| path.parent.take());
        }
    }
}

/// A handle on a [`Path`].
#[derive(Clone, Debug)]
pub(crate) struct PathRef(Arc<Path>);

impl PathRef {
    pub fn new(path: Path) -> Self {
        Self(Arc::new(path))
    }

    /// This path, then its parent, and so on up to the top-level call.
    pub fn upwards(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |path| path.parent.as_ref())
    }

    /// The annotated function at or above it.
    pub fn function(&self) -> Option<&Self> {
        self.upwards().find(|path| path.kind == SpanKind::Function)
    }

    /// Tells one allocation from every other that is alive.
    #[inline]
    pub fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }
}

/// Each of `paths` and of their ancestors once, parents first. Equal paths that are not one
/// allocation count as different.
pub(crate) fn with_ancestors<'a>(paths: impl IntoIterator<Item = &'a PathRef>) -> Vec<&'a PathRef> {
    let mut seen = Set::default();
    let mut all = Vec::new();
    for path in paths {
        let from = all.len();
        all.extend(path.upwards().take_while(|path| seen.insert(path.address())));
        all[from..].reverse();
    }
    all
}

impl Deref for PathRef {
    type Target = Path;

    #[inline]
    fn deref(&self) -> &Path {
        &self.0
    }
}

/// When a span ran, on its device's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct GpuTimes {
    pub start: u64,
    pub end: u64,
    /// The union of all that was timed between `start` and `end` on the span's behalf.
    pub busy: u64,
    /// The part of `busy` that lies in no annotated callee.
    pub own: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct SpanData {
    /// Unique on its device, and never 0. One thread's ids rise in the order of encoding.
    pub id: u64,
    /// 0 for a top-level call. The parent may come in another timeline, or have been evicted.
    pub parent: u64,
    pub path: PathRef,
    pub gpu: Result<GpuTimes, Reason>,
    /// Set where `gpu` holds a time that leaves something out.
    pub partial: Option<Reason>,
    /// An index into the timeline's devices.
    pub device: u16,
    /// A key of the timeline's threads.
    pub thread: u32,
    /// When the call began and ended on the host's clock. Other kinds have one time in both:
    /// their function's start or their encoder's first use if that is later, or with no function
    /// their own encoding.
    pub host_start: u64,
    pub host_end: u64,
    /// What was counted of the span itself, without its children.
    pub metrics: Metrics,
    /// A count of 0 for all but a kernel.
    pub dispatches: Dispatches,
}

impl SpanData {
    /// The work that a call declared, or the bytes that a run of copies wrote.
    pub fn work(&self) -> Work {
        let amount = |metric| self.metrics.amount(metric);
        Work {
            bytes: amount(Metric::DeclaredBytes).max(amount(Metric::CopiedBytes)),
            flops: amount(Metric::DeclaredFlops),
            elements: amount(Metric::DeclaredElements),
        }
    }

    /// The shader invocations of a pass, where they were counted.
    pub fn invocations(&self) -> Option<u64> {
        self.metrics.get(Metric::Invocations)
    }

    /// How many calls it counts for: one, or a kernel's dispatches.
    pub fn calls(&self) -> u64 {
        self.dispatches.count.max(1).into()
    }

    /// How many of its dispatches, or runs of draws, got a timestamp of their own.
    pub fn stamped(&self) -> u64 {
        if self.dispatches.stamped { self.calls() } else { 0 }
    }

    /// A render pass's width, height and samples, or a kernel's workgroup size, where it is known.
    pub fn shape(&self) -> Option<[u32; 3]> {
        let sides = match self.path.kind {
            SpanKind::Pass => [Metric::TargetWidth, Metric::TargetHeight, Metric::TargetSamples],
            _ => [Metric::WorkgroupWidth, Metric::WorkgroupHeight, Metric::WorkgroupDepth],
        };
        self.metrics.get(sides[0])?;
        let side = |metric| self.metrics.get(metric).unwrap_or(1).try_into().unwrap_or(u32::MAX);
        Some(sides.map(side))
    }

    /// The stretch in which it kept its device busy, if it is a measured pass or copy.
    pub fn stretch(&self) -> Option<(u64, u64)> {
        let times =
            self.gpu.ok().filter(|_| matches!(self.path.kind, SpanKind::Pass | SpanKind::Copy));
        times.map(|times| (times.start, times.end))
    }
}

/// A stretch that a function timed with timestamps of its own, outside any pass descriptor.
///
/// It is no span, but the GPU was busy in it: a device's busy time is the union of its passes,
/// copies and brackets.
#[derive(Clone, Debug)]
pub(crate) struct Bracket {
    /// The id of the function's span.
    pub span: u64,
    pub path: PathRef,
    pub device: u16,
    /// A host time shortly before it was encoded, as for a pass.
    pub host: u64,
    pub start: u64,
    pub end: u64,
}
