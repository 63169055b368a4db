//! Running totals of the host's calls, by kind and by the row of the function that made them.

use std::sync::Arc;

use super::host::{HostKind, HostSpan};
use super::kernels::OVERFLOW_NAME;
use super::metric::Metrics;
use super::stats::add;
use crate::platform::collections::Map;

/// What the calls of one row have in common.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct HostKey {
    pub device: u16,
    /// The caller's row in the totals. `None` outside any function.
    pub row: Option<u32>,
    pub kind: HostKind,
    /// Only buffers and textures are told apart by label and size. A size of 0 is unknown or varies.
    pub label: Option<Arc<str>>,
    pub size: u64,
}

/// What some of the host's calls add up to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct HostSum {
    pub calls: u64,
    /// Their time, without the callbacks that they ran.
    pub total: u64,
    pub max: u64,
    pub bytes: u64,
    /// The calls whose size is unknown, and so missing from `bytes`.
    pub sizeless: u64,
}

impl HostSum {
    /// One call, of whose duration `time` was its own.
    pub fn of(call: &HostSpan, time: u64) -> Self {
        let sizeless = call.kind.lacks_size(call.bytes).into();
        Self { calls: 1, total: time, max: time, bytes: call.bytes, sizeless }
    }

    pub fn merge(&mut self, other: &Self) {
        add(&mut self.calls, other.calls);
        add(&mut self.total, other.total);
        add(&mut self.bytes, other.bytes);
        add(&mut self.sizeless, other.sizeless);
        self.max = self.max.max(other.max);
    }

    /// Adds the commands that these calls of `kind` count as to `commands`.
    pub fn count_into(&self, kind: HostKind, commands: &mut Metrics) {
        kind.count_into(commands, self.calls, self.bytes, self.sizeless == 0);
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct HostTotals {
    pub sums: Vec<(HostKey, HostSum)>,
    index: Map<HostKey, usize>,
}

impl HostTotals {
    /// Beyond `limit` rows new sizes are pooled, and beyond twice that, new labels.
    pub fn add(&mut self, mut key: HostKey, sum: &HostSum, limit: usize) {
        if self.sums.len() >= limit && !self.index.contains_key(&key) {
            key.size = 0;
        }
        if self.sums.len() >= limit.saturating_mul(2) && !self.index.contains_key(&key) {
            key.label = key.label.map(|_| OVERFLOW_NAME.into());
        }
        let row = *self.index.entry(key).or_insert_with_key(|key| {
            self.sums.push((key.clone(), HostSum::default()));
            self.sums.len() - 1
        });
        self.sums[row].1.merge(sum);
    }

    /// How many calls the rows hold.
    pub fn calls(&self) -> u64 {
        self.sums.iter().map(|(_, sum)| sum.calls).fold(0, u64::saturating_add)
    }
}

/// The duration of each of `calls`, less the callbacks that ran inside it. The calls must be in the
/// order in which they ended, so that a callback comes before the call that ran it.
pub(crate) fn own_times(calls: &[HostSpan]) -> Vec<u64> {
    /// A thread's callbacks wait for the call that ran them, which may not have been recorded.
    type Waiting<'a> = Map<u32, Vec<&'a HostSpan>>;
    let mut waiting = Waiting::default();
    let mut times = Vec::with_capacity(calls.len());
    for call in calls {
        let mut time = call.end.saturating_sub(call.start);
        if let Some(callbacks) =
            waiting.get_mut(&call.thread).filter(|_| call.kind != HostKind::Map)
        {
            let is_inside =
                |inner: &mut &HostSpan| call.start <= inner.start && inner.end <= call.end;
            while let Some(inner) = callbacks.pop_if(is_inside) {
                time = time.saturating_sub(inner.end.saturating_sub(inner.start));
            }
        }
        if call.kind == HostKind::Callback {
            waiting.entry(call.thread).or_default().push(call);
        }
        times.push(time);
    }
    times
}
