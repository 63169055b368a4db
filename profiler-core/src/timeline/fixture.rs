//! Timelines with known times, for tests.

use std::sync::Arc;

use super::data::{Bracket, GpuTimes, Path, SpanData};
use super::device::Device;
use super::{DeviceInfo, Reason, SpanKind, Timeline, Work};
use crate::Site;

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

/// A new path from text such as `frame/blur/#rows`, where `#` marks a pass.
pub fn path(text: &str) -> Arc<Path> {
    text.split('/').fold(None, |parent, step| Some(child(parent, step))).unwrap()
}

pub fn child(parent: Option<Arc<Path>>, step: &str) -> Arc<Path> {
    let (kind, name, site) = match (step.strip_prefix('#'), &parent) {
        (Some(label), Some(parent)) => (SpanKind::Pass, label, parent.site.clone()),
        _ => (SpanKind::Function, step, site(step)),
    };
    Arc::new(Path { parent, kind, name: name.into(), site })
}

pub fn site(name: &str) -> Site {
    let name = name.to_owned().into();
    Site { module: "app".into(), file: "src/app.rs".into(), line: 7, name, category: None }
}

/// A span that was busy from `start` to `end` with work of its own.
pub fn span(id: u64, parent: u64, path: &Arc<Path>, start: u64, end: u64) -> SpanData {
    SpanData {
        id,
        parent,
        path: path.clone(),
        gpu: Ok(GpuTimes { start, end, busy: end - start, own: end - start }),
        partial: None,
        device: 0,
        thread: 1,
        host_start: 0,
        host_end: 0,
        work: Work::default(),
        invocations: None,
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

    pub fn with_partial(self, reason: Reason) -> Self {
        Self { partial: Some(reason), ..self }
    }
}

pub fn bracket(span: &SpanData, start: u64, end: u64) -> Bracket {
    Bracket { span: span.id, path: span.path.clone(), device: span.device, start, end }
}
