//! One node of a timeline's tree.

use std::fmt;
use std::time::Duration;

use super::data::{Dispatches, GpuTimes, SpanData, SpanKind, Work};
use super::device::DeviceInfo;
use super::event::Owner;
use super::metric::Metrics;
use super::reason::Reason;
use super::site::Site;
use super::store::Timeline;

/// One call of an annotated function, a pass, a pipeline's dispatches or draws, a run of copies,
/// or a group.
///
/// Its times are `None` where nothing was measured, and [`not_measured`](Self::not_measured) then
/// says why.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    pub(crate) timeline: &'a Timeline,
    pub(crate) index: usize,
}

impl<'a> Span<'a> {
    pub(crate) fn data(self) -> &'a SpanData {
        &self.timeline.spans[self.index]
    }

    fn gpu(self, pick: impl FnOnce(GpuTimes) -> u64) -> Option<Duration> {
        self.data().gpu.ok().map(pick).map(Duration::from_nanos)
    }

    /// The function's name, or the label of a pass, a kernel's pipeline or a group. A pass with no
    /// label is `compute pass` or `render pass`, and a copy is named for what it does, as `clear`.
    #[must_use]
    pub fn name(self) -> &'a str {
        &self.data().path.name
    }

    /// The name that reports show. Where functions share a [`name`](Self::name), it has their module
    /// or generic arguments too, as in `bloom::encode` or `tile::<64>`. Pipelines that share one get
    /// the constants that differ or a number, as in `blur (N=8)` or `blur #2`.
    #[must_use]
    pub fn display_name(self) -> &'a str {
        self.timeline.names().of(&self.data().path)
    }

    /// The names from the top-level call down to this span, even where its callers' spans are in
    /// another timeline.
    #[must_use]
    pub fn path(self) -> Vec<&'a str> {
        self.data().path.names()
    }

    /// What it stands for.
    #[must_use]
    pub fn kind(self) -> SpanKind {
        self.data().path.kind
    }

    /// Where the function stands in the source. For other kinds it is the nearest function above,
    /// and its texts are empty where there is none.
    #[must_use]
    pub fn site(self) -> &'a Site {
        &self.data().path.site
    }

    /// The device that it ran on.
    #[must_use]
    pub fn device(self) -> &'a DeviceInfo {
        &self.timeline.devices[usize::from(self.data().device)].info
    }

    /// Its first timestamp, on the device's clock. Only differences between such times mean anything.
    #[must_use]
    pub fn start(self) -> Option<Duration> {
        self.gpu(|times| times.start)
    }

    /// Its last timestamp, on the device's clock.
    #[must_use]
    pub fn end(self) -> Option<Duration> {
        self.gpu(|times| times.end)
    }

    /// From its first timestamp to its last, with any gaps between its passes.
    #[must_use]
    pub fn duration(self) -> Option<Duration> {
        self.gpu(|times| times.end - times.start)
    }

    /// The GPU time of all the work beneath it, with gaps left out and overlap counted once.
    /// Reports and benchmarks show this time.
    #[must_use]
    pub fn busy(self) -> Option<Duration> {
        self.gpu(|times| times.busy)
    }

    /// The part of [`busy`](Self::busy) that lies in no annotated function that it called.
    #[must_use]
    pub fn self_time(self) -> Option<Duration> {
        self.gpu(|times| times.own)
    }

    /// When the call began, on the host's clock. For other kinds, a time shortly before their encoding.
    #[must_use]
    pub fn host_start(self) -> Duration {
        Duration::from_nanos(self.data().host_start)
    }

    /// How long the call took on the host. `None` for all but a function.
    #[must_use]
    pub fn host_duration(self) -> Option<Duration> {
        let data = self.data();
        (self.kind() == SpanKind::Function)
            .then(|| Duration::from_nanos(data.host_end.saturating_sub(data.host_start)))
    }

    /// The name of the thread that encoded it, if that is known.
    #[must_use]
    pub fn thread(self) -> Option<&'a str> {
        self.timeline.threads.get(&self.data().thread).map(String::as_str)
    }

    /// Its first timestamp on the host's clock, never before [`host_start`](Self::host_start), and
    /// right to within [`clock_error`](crate::report::DeviceActivity::clock_error). `None` also if
    /// the clocks were never compared.
    #[must_use]
    pub fn aligned_start(self) -> Option<Duration> {
        let axis = &self.timeline.axes()[usize::from(self.data().device)];
        axis.error.and(self.gpu(|times| axis.place(times.start)))
    }

    /// From the start of its encoding to the start of its execution.
    #[must_use]
    pub fn delay(self) -> Option<Duration> {
        Some(self.aligned_start()?.saturating_sub(self.host_start()))
    }

    /// Why it has no time. `None` for a span that has one.
    #[must_use]
    pub fn not_measured(self) -> Option<Reason> {
        self.data().gpu.err()
    }

    /// Why its time may leave some of its work out. `None` for a whole time, and for no time.
    #[must_use]
    pub fn partial(self) -> Option<Reason> {
        self.data().partial
    }

    /// The work that the call declared.
    #[must_use]
    pub fn work(self) -> Work {
        self.data().work()
    }

    /// How many compute shader invocations a pass ran, where they were counted.
    #[must_use]
    pub fn invocations(self) -> Option<u64> {
        self.data().invocations()
    }

    /// The dispatches that a kernel's span stands for. `None` for any other kind.
    #[must_use]
    pub fn dispatches(self) -> Option<Dispatches> {
        Some(self.data().dispatches).filter(|dispatches| dispatches.count > 0)
    }

    /// What was counted of the span itself, without its children: declared work, commands, sizes
    /// and the device's statistics.
    #[must_use]
    pub fn metrics(self) -> Metrics {
        let mut metrics = Metrics::default();
        self.data().count_into(&mut metrics, |_| true);
        metrics
    }

    /// Its commands, with those of the spans and host calls beneath it that the timeline holds.
    #[must_use]
    pub fn commands(self) -> &'a Metrics {
        &self.timeline.commands()[self.index]
    }

    /// The call that it ran in, if that is in this timeline.
    #[must_use]
    pub fn parent(self) -> Option<Self> {
        let index = self.timeline.tree().parent(self.index)?;
        Some(Self { index, ..self })
    }

    /// The spans directly beneath it, in encoding order.
    pub fn children(self) -> impl ExactSizeIterator<Item = Span<'a>> {
        self.timeline.spans_at(self.timeline.tree().children(self.index))
    }
}

impl Timeline {
    /// Every span, by device, and for each thread in encoding order: a parent before its children.
    pub fn spans(&self) -> impl ExactSizeIterator<Item = Span<'_>> {
        self.spans_at(self.tree().order())
    }

    /// The spans that have no parent in this timeline.
    pub fn roots(&self) -> impl ExactSizeIterator<Item = Span<'_>> {
        self.spans_at(self.tree().roots())
    }

    /// The calls of the functions with this [name](Span::name) or [display name](Span::display_name).
    pub fn functions<'a>(&'a self, name: &'a str) -> impl Iterator<Item = Span<'a>> {
        self.named(SpanKind::Function, name)
    }

    /// The passes with this label.
    pub fn passes<'a>(&'a self, label: &'a str) -> impl Iterator<Item = Span<'a>> {
        self.named(SpanKind::Pass, label)
    }

    pub(crate) fn find(&self, owner: Owner) -> Option<Span<'_>> {
        self.span_by_id(self.device_index(owner.device)? as u16, owner.span)
    }

    pub(crate) fn span_by_id(&self, device: u16, id: u64) -> Option<Span<'_>> {
        let key = (device, id);
        let order = self.tree().order();
        let found = order.binary_search_by_key(&key, |&index| {
            let span = &self.spans[index as usize];
            (span.device, span.id)
        });
        Some(Span { timeline: self, index: order[found.ok()?] as usize })
    }

    fn named<'a>(&'a self, kind: SpanKind, name: &'a str) -> impl Iterator<Item = Span<'a>> {
        let named = move |span: &Span<'_>| span.name() == name || span.display_name() == name;
        self.spans().filter(move |span| span.kind() == kind && named(span))
    }

    fn spans_at<'a>(&'a self, indices: &'a [u32]) -> impl ExactSizeIterator<Item = Span<'a>> {
        indices.iter().map(move |&index| Span { timeline: self, index: index as usize })
    }
}

impl fmt::Debug for Span<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Span")
            .field("path", &self.path())
            .field("kind", &self.kind())
            .field("gpu", &self.data().gpu)
            .field("partial", &self.partial())
            .finish_non_exhaustive()
    }
}
