//! Counts of commands in words.

use crate::text::{Count, bytes};
use crate::timeline::{Metric, Metrics};

/// Each count that is shown, what one and several are called, and the metric of their bytes.
const SHOWN: [(Metric, &str, &str, Option<Metric>); 13] = [
    (Metric::Passes, "pass", "passes", None),
    (Metric::Dispatches, "dispatch", "dispatches", None),
    (Metric::Workgroups, "workgroup", "workgroups", None),
    (Metric::Draws, "draw", "draws", None),
    (Metric::Copies, "copy", "copies", Some(Metric::CopiedBytes)),
    (Metric::Uploads, "upload", "uploads", Some(Metric::UploadedBytes)),
    (Metric::Submissions, "submission", "submissions", None),
    (Metric::Waits, "wait", "waits", None),
    (Metric::Shaders, "new shader", "new shaders", None),
    (Metric::Pipelines, "new pipeline", "new pipelines", None),
    (Metric::BindGroups, "new bind group", "new bind groups", None),
    (Metric::Buffers, "new buffer", "new buffers", Some(Metric::BufferBytes)),
    (Metric::Textures, "new texture", "new textures", Some(Metric::TextureBytes)),
];

/// The amount of `metric` as `show` writes it, with `≥` if it is partial. Empty if it is absent.
pub(super) fn cell(metrics: &Metrics, metric: Metric, show: fn(u64) -> String) -> String {
    match (metrics.get(metric), metrics.is_partial(metric)) {
        (None, _) => String::new(),
        (Some(0), true) => "unknown".into(),
        (Some(amount), true) => format!("≥ {}", show(amount)),
        (Some(amount), false) => show(amount),
    }
}

pub(super) fn count(amount: u64) -> String {
    Count(amount).to_string()
}

/// Such as `2 passes, 1 draw, 4 uploads (≥ 200 B)`. Empty if there were no commands.
pub(super) fn in_words(commands: &Metrics) -> String {
    let shown = SHOWN.iter().filter(|(metric, ..)| commands.amount(*metric) > 0);
    let parts = shown.map(|&(metric, one, several, size)| {
        let noun = if commands.amount(metric) == 1 { one } else { several };
        let size = size.map(|size| cell(commands, size, bytes)).filter(|size| !size.is_empty());
        let size = size.map(|size| format!(" ({})", size.replace("unknown", "size unknown")));
        format!("{} {noun}{}", cell(commands, metric, count), size.unwrap_or_default())
    });
    parts.collect::<Vec<_>>().join(", ")
}
