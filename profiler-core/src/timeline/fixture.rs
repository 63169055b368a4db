//! Timelines with known times, for tests.

use std::time::Duration;

use super::counts::{BindingBytes, Counted, Doubt, ShaderCounts, SourceText, Stage};
use super::data::{Bracket, Dispatches, GpuTimes, Path, PathRef, SpanData, SpanKind, Work};
use super::device::{ClockSync, Device, DeviceInfo, Peaks};
use super::event::{
    CounterSample, Event, MemoryChange, MemoryEvent, Owner, Pause, Resource, SessionData,
};
use super::host::{HostKind, HostSpan};
use super::metric::{Metric, Metrics};
use super::names::Identity;
use super::reason::Reason;
use super::site::Site;
use super::store::Timeline;
use super::totals::Totals;
use super::value::Value;

pub fn timeline(device: u64) -> Timeline {
    let info = DeviceInfo {
        adapter: format!("Test GPU {device}"),
        driver: "driver 1.0".into(),
        backend: "vulkan".into(),
        wgpu_version: 31,
        timestamp_period: 1.0,
        ..DeviceInfo::default()
    };
    Timeline {
        devices: vec![Device { id: device, info, clock: Vec::new() }],
        threads: [(1, "main".into())].into(),
        host_epoch: 1_700_000_000_000_000_000,
        ..Timeline::default()
    }
}

/// The same on a device from `gpu_profile::instance`.
pub fn watched(device: u64) -> Timeline {
    let mut run = timeline(device);
    run.devices[0].info.watched = true;
    run
}

/// A new path from text such as `frame/bloom::blur<4>/#rows/@sum`. A pass has `#` before it, a kernel
/// `@`, a copy `>`, a group `%` and a render pipeline `~`. A function may have a module and generic
/// arguments, and a pipeline its constants and key, as in `@sum|N=8|77`.
pub fn path(text: &str) -> PathRef {
    text.split('/').fold(None, |parent, step| Some(child(parent, step))).unwrap()
}

pub fn child(parent: Option<PathRef>, step: &str) -> PathRef {
    let marks = [
        ('#', SpanKind::Pass),
        ('@', SpanKind::Kernel),
        ('>', SpanKind::Copy),
        ('%', SpanKind::Group),
        ('~', SpanKind::Draw),
    ];
    let marked = marks.into_iter().find_map(|(mark, kind)| Some((kind, step.strip_prefix(mark)?)));
    if let Some((kind, name)) = marked {
        let site = parent.as_ref().map_or(Site::NONE, |parent| parent.site.clone());
        let mut parts = name.split('|');
        let [name, generics, key] = [(); 3].map(|()| parts.next().unwrap_or(""));
        let (name, generics, key) = (name.into(), generics.into(), key.parse().unwrap_or(0));
        return PathRef::new(Path { key, parent, kind, name, generics, site });
    }
    let (name, generics) = step.split_at(step.find('<').unwrap_or(step.len()));
    let (module, name) = name.rsplit_once("::").unwrap_or(("app", name));
    let site = Site { module: module.to_owned().into(), ..site(name) };
    let (kind, name, generics) = (SpanKind::Function, name.into(), generics.into());
    PathRef::new(Path { key: 0, parent, kind, name, generics, site })
}

pub fn site(name: &str) -> Site {
    let name = name.to_owned().into();
    Site { module: "app".into(), file: "src/app.rs".into(), line: 7, name, category: None }
}

/// A span that was busy from `start` to `end` with work of its own.
pub fn span(id: u64, parent: u64, path: &PathRef, start: u64, end: u64) -> SpanData {
    SpanData {
        dispatches: Default::default(),
        id,
        parent,
        path: path.clone(),
        gpu: Ok(GpuTimes { start, end, busy: end - start, own: end - start }),
        partial: None,
        device: 0,
        thread: 1,
        host_start: 0,
        host_end: 0,
        metrics: Default::default(),
    }
}

impl SpanData {
    pub fn with_busy(mut self, busy: u64, own: u64) -> Self {
        self.gpu = self.gpu.map(|times| GpuTimes { busy, own, ..times });
        self
    }

    pub fn with_host(self, host_start: u64, host_end: u64) -> Self {
        Self { host_start, host_end, ..self }
    }

    pub fn with_loss(self, reason: Reason) -> Self {
        Self { gpu: Err(reason), ..self }
    }

    /// Makes it a kernel's `count` dispatches of one size. A size of zeros makes them indirect.
    pub fn with_dispatches(self, count: u32, size: [u32; 3]) -> Self {
        let indirect = if size == [0; 3] { count } else { 0 };
        let workgroups = u64::from(count * size.iter().product::<u32>());
        Self {
            dispatches: Dispatches { count, indirect, workgroups, size, stamped: false },
            ..self
        }
    }

    pub fn with_stamps(self) -> Self {
        Self { dispatches: Dispatches { stamped: true, ..self.dispatches }, ..self }
    }

    pub fn with_bytes(self, bytes: u64) -> Self {
        let is_copy = self.path.kind == SpanKind::Copy;
        self.with(&[(if is_copy { Metric::CopiedBytes } else { Metric::DeclaredBytes }, bytes)])
    }

    pub fn with(mut self, amounts: &[(Metric, u64)]) -> Self {
        amounts.iter().for_each(|&(metric, amount)| self.metrics.add(metric, amount));
        self
    }

    pub fn with_partial(self, reason: Reason) -> Self {
        Self { partial: Some(reason), ..self }
    }
}

pub fn bracket(span: &SpanData, start: u64, end: u64) -> Bracket {
    Bracket {
        span: span.id,
        path: span.path.clone(),
        device: span.device,
        host: span.host_start,
        start,
        end,
    }
}

/// A call to device 1 from the main thread, outside any function.
pub fn host(kind: HostKind, start: u64, end: u64) -> HostSpan {
    HostSpan {
        kind,
        label: None,
        start,
        end,
        bytes: 0,
        key: 0,
        thread: 1,
        device: 1,
        span: 0,
        path: None,
    }
}

pub fn session(id: u64, name: &str, start: u64, end: Option<u64>) -> (u64, SessionData) {
    (id, SessionData { id, name: name.into(), metadata: Vec::new(), start, end })
}

pub fn resource(name: &str, unit: &str, samples: &[(u64, f64)]) -> Resource {
    let (name, unit, samples) = (name.into(), unit.into(), samples.into());
    Resource { name, unit, device: None, samples, unavailable: None }
}

pub fn event(name: &str, time: u64) -> Event {
    Event { time, name: name.into(), data: Vec::new(), thread: 1, owner: None }
}

/// A name that means something in each format that reports use.
pub const HOSTILE: &str = "=1+\"</script><!--\\;\u{1b}[2J\n\u{202e}測 7";

/// A small timeline with something in every field of version 1. That capture among the fixtures
/// holds exactly this, so it must not change.
pub fn everything() -> Timeline {
    let mut run = timeline(1);
    let (frame, rows) = (path("frame"), path("frame/#rows"));
    for call in 0..3 {
        let (id, at) = (call * 4 + 1, call * 10_000);
        let mut whole = span(id, 0, &frame, 5000 + at, 9000 + at).with_host(at, at + 700);
        whole.metrics = Work { bytes: 1 << 40, flops: 1 << 41, elements: 9 }.into();
        let mut pass = span(id + 1, id, &rows, 5000 + at, 6500 + at).with_host(at, at);
        pass.metrics.add(Metric::Invocations, 64);
        let mut site = site("odd");
        site.category = Some("filters".into());
        let (parent, kind) = (Some(frame.clone()), SpanKind::Function);
        let odd = PathRef::new(Path {
            key: 0,
            generics: Box::default(),
            parent,
            kind,
            name: HOSTILE.into(),
            site,
        });
        let lost = span(id + 2, id, &odd, 0, 0).with_host(at + 9, at + 90);
        run.brackets.push(bracket(&whole, 7000 + at, 9000 + at));
        run.spans.extend([
            pass,
            lost.with_loss(Reason::NeedsEncoderTimestamps),
            whole.with_busy(3500, 3500).with_partial(Reason::NeedsEncoderTimestamps),
        ]);
    }
    run.retain_newest(6);
    run.devices[0].clock = vec![
        ClockSync { gpu: 19_000, offset: -3000, error: 40 },
        ClockSync { gpu: 29_000, offset: -2990, error: 50 },
    ];
    run.skipped.insert(Reason::Filtered, 12);
    let data = vec![
        ("yes".into(), true.into()),
        ("big".into(), u64::MAX.into()),
        ("less".into(), (-3).into()),
        ("ratio".into(), Value::Float(f64::NEG_INFINITY)),
        (HOSTILE.into(), HOSTILE.into()),
    ];
    let owner = Some(Owner { device: 1, span: 5 });
    run.events = vec![Event { data: data.clone(), owner, ..event(HOSTILE, 10_100) }];
    let name = HOSTILE.into();
    run.counters = vec![CounterSample { time: 10_200, name, value: 2.5, delta: -1.0, owner }];
    run.sessions = [session(1, "warm", 100, Some(21_000)), session(2, HOSTILE, 9000, None)].into();
    run.sessions.get_mut(&1).unwrap().metadata = data;
    run.frames = vec![0, 10_000, 20_000, 30_000];
    run.resources = vec![
        Resource { device: Some(1), ..resource("power", "W", &[(0, 100.0), (30_000, 400.0)]) },
        Resource { unavailable: Some(HOSTILE.into()), ..resource("GPU memory", "B", &[]) },
    ];
    for (time, change) in [(50, MemoryChange::Allocation), (25_000, MemoryChange::Free)] {
        run.memory.push(MemoryEvent {
            time,
            change,
            label: "image".into(),
            size: 4096,
            device: Some(1),
            maker: None,
        });
    }
    run.notes.insert("A note.".into());

    let mut second = timeline(2);
    let info = &mut second.devices[0].info;
    (info.software, info.light_mode, info.sample_one_in) = (true, true, 4);
    (info.encoder_timestamps, info.timestamp_period) = (true, 83.333);
    info.resolution = Some(Duration::from_nanos(65_536));
    second.threads.insert(2, HOSTILE.into());
    let far = span(1, 0, &path("scan/#up"), 1 << 60, (1 << 60) + 65_536).with_host(12_000, 12_000);
    second.spans.push(SpanData { thread: 2, ..far });
    run.merge(second);
    run
}

/// [`everything`], and a watched device with all that version 2 added. That capture among the
/// fixtures holds exactly this, so it must not change.
pub fn everything_watched() -> Timeline {
    let mut run = watched(3);
    let info = &mut run.devices[0].info;
    (info.kernels, info.stamp_cost) = (true, Some(Duration::from_nanos(40)));
    info.peaks = Some(Peaks { bandwidth: 3e12, f32_flops: 6e13, f16_flops: Some(1e14) });
    for (call, function) in (0..).zip(["tile<4>", "tile<64>", "tile<4>"]) {
        let (id, at) = (call * 8 + 1, call * 10_000);
        let function = path(&format!("%worker/{function}"));
        let [pass, copy] = ["#p", ">copy"].map(|step| child(Some(function.clone()), step));
        let [sum, scan] =
            ["@sum", &format!("@{HOSTILE}")].map(|step| child(Some(pass.clone()), step));
        let (start, end) = (5000 + at, 8000 + at);
        let spans = [
            span(id + 3, id + 2, &sum, start, start + 500)
                .with_dispatches(1, [8, 4, 2])
                .with_stamps(),
            span(id + 4, id + 2, &sum, start + 500, start + 900).with_dispatches(2, [0; 3]),
            span(id + 5, id + 2, &scan, 0, 0)
                .with_dispatches(3, [7, 1, 1])
                .with_loss(Reason::MixedPass),
            span(id + 2, id + 1, &pass, start, start + 2000),
            span(id + 6, id + 1, &copy, start + 2000, end).with_bytes(4096),
            span(id + 1, id, &function, start, end).with_host(0, 900),
            span(id, 0, function.parent.as_ref().unwrap(), start, end),
        ];
        run.spans.extend(spans.map(|span| {
            let end = at + span.host_end;
            span.with_host(at, end)
        }));
        run.host.extend((0..10).zip(HostKind::ALL).map(|(index, kind)| HostSpan {
            label: (index % 2 == 1).then(|| HOSTILE.into()),
            bytes: index * 100,
            key: u64::MAX - index,
            device: 3,
            span: if index < 8 { id + 1 } else { 0 },
            path: (index < 8).then(|| function.clone()),
            ..host(kind, at + 100 * index + 110, at + 100 * index + 150)
        }));
    }
    run.retain_newest(16);
    let mut all = everything();
    all.merge(run);
    all
}

/// What a shader did at the end of `path` on device 1, with the flops of each of its lines.
pub fn counted(path_text: &str, flops: &[u64]) -> Counted {
    let text = (1..=flops.len()).map(|line| format!("  statement {line};\n")).collect();
    let of = |flops: u64| Metrics::from_iter([(Metric::Flops, flops), (Metric::Issued, flops)]);
    let mut totals = of(flops.iter().sum());
    totals.add(Metric::Invocations, 64);
    Counted {
        device: 1,
        path: path(path_text),
        stage: Stage::Compute,
        source: SourceText { name: "stir.wgsl".into(), text, is_generated: false }.into(),
        runs: 1,
        counts: ShaderCounts {
            totals,
            lines: (1..).zip(flops.iter().copied().map(of)).collect(),
            ..ShaderCounts::default()
        },
    }
}

/// [`everything_watched`], and a device with all that version 3 added. That capture among the
/// fixtures holds exactly this.
pub fn everything_counted() -> Timeline {
    let mut run = watched(4);
    let info = &mut run.devices[0].info;
    (info.discrete, info.validation, info.indirect_validation) = (true, true, true);
    (info.mappable_storage, info.exact_memory) = (true, true);
    info.passed_over = Some(HOSTILE.into());
    for call in 0..3 {
        let (id, at) = (call * 8 + 1, call * 10_000);
        let target = [(Metric::TargetWidth, 64), (Metric::TargetHeight, 32)];
        let mut draws = span(id + 2, id + 1, &path("draw/#scene/~lit|N=2|9"), at, at + 700);
        draws.metrics.add_at_least(Metric::Vertices, 36, false);
        let spans = [
            draws.with(&[(Metric::Draws, 12), (Metric::Fragments, 4096)]).with_stamps(),
            span(id + 1, id, &path("draw/#scene"), at, at + 900).with(&target),
            span(id, 0, &path("draw"), at, at + 900),
        ];
        run.spans.extend(spans.map(|span| span.with_host(at, at)));
        run.host.extend((0..).zip(&HostKind::ALL[8..17]).map(|(index, &kind)| HostSpan {
            label: Some(HOSTILE.into()),
            bytes: index * 100,
            device: 4,
            span: id,
            path: Some(path("draw")),
            ..host(kind, at + 100 * index, at + 100 * index + 50)
        }));
        let (label, change) = (HOSTILE.to_owned(), MemoryChange::Allocation);
        let maker = Some(Identity(path("draw")));
        let event = MemoryEvent { time: at, change, label, size: 4096, device: Some(4), maker };
        run.memory.extend([event.clone(), event.clone()]);
        run.memory.push(MemoryEvent { change: MemoryChange::Free, ..event });
        run.pauses.push(Pause { device: 4, start: at + 5000, end: at + 6000, is_total: call > 0 });
    }
    run.retain_newest(6);
    let doubts = [None, Some(Doubt::NotCounted(HOSTILE.into())), Some(Doubt::LoopCap)];
    for (stage, doubt) in [Stage::Compute, Stage::Vertex, Stage::Fragment].into_iter().zip(doubts) {
        let mut counted =
            Counted { device: 4, stage, ..counted("draw/#scene/~lit|N=2|9", &[5, 70]) };
        let (name, read, written, bound) = (HOSTILE.into(), 256, 128, 1024);
        counted.counts.bindings.push(BindingBytes {
            group: 1,
            binding: 2,
            name,
            read,
            written,
            bound,
        });
        counted.counts.doubt = doubt;
        run.counted.push(counted);
    }
    let mut all = everything_watched();
    all.merge(run);
    all
}

/// Every field as text, for comparing timelines.
pub fn contents(run: &Timeline) -> String {
    let mut run = run.clone();
    run.tree.take();
    let totals = std::mem::take(&mut *run.totals);
    let Totals { spans, records, frames, host_spans, host_until, pauses, .. } = totals;
    let counts = [spans, records, frames, host_spans, host_until, pauses];
    let rest = (
        totals.busy,
        totals.pooled_sites,
        totals.kernels.sums,
        totals.host.sums,
        totals.memory.sums,
    );
    let keys: Vec<_> = run.paths().map(|path| path.key).collect();
    format!("{run:#?} {counts:?} {:#?} {rest:?} {keys:?}", totals.nodes)
}
