//! What a reader needs to know to judge a replay's figures.

use super::inspection::Time;
use super::protocol::Request;
use crate::kernel::text::list;
use crate::snapshot::Snapshot;
use crate::timeline::DeviceInfo;

/// Two times that differ by no more than this fraction agree.
const MARGIN: f64 = 0.05;

/// How the replay differs from the dispatch in the program.
pub(super) fn first_notes(
    snapshot: &Snapshot,
    device: &DeviceInfo,
    request: &Request,
) -> Vec<String> {
    let Snapshot { shader, origin, .. } = snapshot;
    let mut notes = Vec::new();
    if device.software {
        notes.push("this driver runs on the CPU, so its times say little about a GPU".to_owned());
    }
    if origin.adapter != device.adapter {
        notes.push(format!(
            "the snapshot was taken on {}, whose arithmetic may differ",
            origin.adapter
        ));
    }
    if shader.is_translated {
        notes.push("the program gave wgpu no WGSL, so the source is as naga writes it".to_owned());
    }
    if !shader.disabled_checks.is_empty() {
        let then = if request.checked { "but they are on here" } else { "and so does the replay" };
        notes.push(format!("the program turns {} off, {then}", list(&shader.disabled_checks)));
    }
    notes
}

/// Why the program's time differs from the replay's on a real GPU, if it does.
pub(super) fn explain_gap(time: &Time) -> Option<String> {
    let (warm, cold, in_program) = (time.median_ns, time.cold_ns?, time.in_program_ns?);
    if (in_program / warm - 1.0).abs() <= MARGIN {
        return None;
    }
    let by_cache = warm.min(cold) * (1.0 - MARGIN)..=warm.max(cold) * (1.0 + MARGIN);
    Some(String::from(match by_cache.contains(&in_program) {
        true => {
            "the cache explains the program's time, which lies between the replay's with warm and with empty caches"
        }
        false if in_program > warm => {
            "the program's time is one sample, and the cache does not explain it; a GPU slows down while it waits for a snapshot's copies, so go by the median in the run's summary"
        }
        false => {
            "the program's time is one sample, and the cache does not explain it; check whether the GPU is busy or hot"
        }
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cache_is_named_only_where_the_cold_replay_bears_it_out() {
        let explain = |in_program| {
            let (cold_ns, in_program_ns) = (Some(140.0), Some(in_program));
            explain_gap(&Time { median_ns: 100.0, cold_ns, in_program_ns, ..Time::default() })
        };
        assert_eq!(explain(104.0), None);
        assert!(explain(130.0).unwrap().starts_with("the cache explains"));
        assert!(explain(500.0).unwrap().contains("does not explain"));
    }
}
