//! Checks the replay against the saved output, and each variant against the replay.

use std::collections::BTreeMap;

use super::inspection::{Agreement, Check};
use crate::kernel::Error;
use crate::kernel::replay::Written;
use crate::kernel::text::list;
use crate::tune::track::{Contestant, Expectation, Track};
use crate::tune::{Mismatch, Outputs};

/// How often the original runs again after a mismatch, to see whether its own output varies.
const RETRIALS: usize = 8;

/// The original's output, and what is known of how it varies.
pub(super) struct Verifier<'t> {
    track: &'t Track<'t>,
    pub original: Contestant,
    pub names: Vec<String>,
    /// The output of the original's first run.
    own: Outputs,
    expectation: Expectation<'t>,
    /// The outputs that differed between two of the original's runs.
    varying: BTreeMap<String, Mismatch>,
    retrials: usize,
    /// Called before each run, since the worker must not fall silent.
    pulse: &'t dyn Fn(),
}

fn check(agreement: Agreement, detail: impl Into<Option<String>>) -> Check {
    Check { agreement, detail: detail.into() }
}

impl<'t> Verifier<'t> {
    /// Runs the original once.
    pub fn new(
        track: &'t Track<'t>,
        mut original: Contestant,
        outputs: &[Written],
        pulse: &'t dyn Fn(),
    ) -> Result<Self, Error> {
        let names: Vec<_> = outputs.iter().map(|output| output.name.clone()).collect();
        pulse();
        let own = track.run(&mut original, &names)?;
        let (expectation, varying) = (track.expect(own.clone()), BTreeMap::new());
        Ok(Self { track, original, names, own, expectation, varying, retrials: 0, pulse })
    }

    /// How the original's output agrees with what the snapshot saved.
    ///
    /// With `follows_order`, the order of its invocations decides its output. Replays can then all
    /// run in one order by chance, so their agreement does not show that the saved output is wrong.
    pub fn against_saved(
        &mut self,
        outputs: &[Written],
        follows_order: bool,
    ) -> Result<Check, Error> {
        let saved = outputs.iter().map(|output| (output.name.clone(), output.saved.clone()));
        let saved = self.track.expect(Outputs(saved.collect()));
        if saved.is_identical(&self.own) {
            return Ok(check(Agreement::Identical, None));
        }
        let mismatches = saved.mismatches(&self.own);
        let verdict = self.explain(&mismatches)?;
        if verdict.agreement != Agreement::Differs || !follows_order {
            return Ok(verdict);
        }
        self.varying.extend(mismatches.into_iter().map(|it| (it.buffer.clone(), it)));
        let cause = "it uses the result of an atomic, so the order of its invocations matters, \
                     although the replays agree with each other";
        Ok(check(Agreement::Varies, verdict.detail.map(|mismatch| format!("{cause}; {mismatch}"))))
    }

    /// How a variant's output agrees with the original's.
    pub fn judge(&mut self, found: &Outputs) -> Result<Check, Error> {
        let first = self.track.first_contents(&self.names);
        let (verdict, is_idle) = match self.expectation.is_identical(found) {
            true => (check(Agreement::Identical, None), self.expectation.is_identical(&first)),
            false => {
                let verdict = self.explain(&self.expectation.mismatches(found))?;
                let is_close = verdict.agreement == Agreement::Close;
                (verdict, is_close && self.expectation.mismatches(&first).is_empty())
            }
        };
        Ok(if is_idle { check(Agreement::Unproven, None) } else { verdict })
    }

    /// Tells the mismatches that the original's own variation explains from real ones.
    fn explain(&mut self, mismatches: &[Mismatch]) -> Result<Check, Error> {
        let unexplained = |varying: &BTreeMap<String, Mismatch>| {
            mismatches.iter().find(|mismatch| !varying.contains_key(&mismatch.buffer))
        };
        while self.retrials < RETRIALS && unexplained(&self.varying).is_some() {
            self.retrials += 1;
            (self.pulse)();
            let again = self.track.run(&mut self.original, &self.names)?;
            let variations = self.expectation.mismatches(&again).into_iter();
            self.varying.extend(variations.map(|mismatch| (mismatch.buffer.clone(), mismatch)));
        }
        let buffers = list(mismatches.iter().map(|mismatch| &mismatch.buffer));
        Ok(match unexplained(&self.varying) {
            Some(mismatch) => check(Agreement::Differs, mismatch.to_string()),
            None if mismatches.is_empty() => check(Agreement::Close, None),
            None if mismatches.iter().all(|mismatch| mismatch.reordered) => check(
                Agreement::Reordered,
                format!("the order of {buffers} varies from run to run"),
            ),
            None => {
                check(Agreement::Varies, format!("two replays of the original differ in {buffers}"))
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::{Array, Data, Kernel};
    use crate::platform::versions::test_device;
    use crate::{Profiler, wgpu};

    /// Checks a kernel that writes `body` to `y[i]` against these saved values. A buffer that is
    /// never restored tells it which run it is in.
    fn replay(body: &str, saved: [u32; 4]) -> Agreement {
        let (device, queue) = test_device();
        let profiler = Profiler::attach(&device, &queue).unwrap();
        let (label, usage) = (None, wgpu::BufferUsages::STORAGE);
        let runs = device.create_buffer(&wgpu::BufferDescriptor {
            label,
            size: 4,
            usage,
            mapped_at_creation: false,
        });
        let kernel = Kernel::wgsl(format!(
            "@group(0) @binding(0) var<storage, read_write> y: array<u32>;
             @group(0) @binding(1) var<storage, read_write> run: u32;
             @compute @workgroup_size(1) fn main() {{ for (var i = 0u; i < 4u; i++) {{ y[i] = {body}; }} run++; }}"
        ));
        let track = Track::new(&profiler, &[("y".into(), Array::zeros::<u32>([4]))]).unwrap();
        let original = track.enter(&kernel.arg("run", &runs).work_size([1]), Vec::new()).unwrap();
        let outputs =
            [Written { name: "y".into(), saved: Data::new(&saved), was_rewritten: false }];
        let mut verifier = Verifier::new(&track, original, &outputs, &|| {}).unwrap();
        verifier.against_saved(&outputs, false).unwrap().agreement
    }

    #[test]
    fn a_mismatch_is_excused_only_if_the_kernel_is_seen_to_vary() {
        assert_eq!(replay("i", [0, 1, 2, 3]), Agreement::Identical);
        assert_eq!(replay("i", [3, 2, 1, 0]), Agreement::Differs);
        assert_eq!(replay("(i + run) % 4u", [3, 2, 1, 0]), Agreement::Reordered);
        assert_eq!(replay("i + u32(run == 5u)", [7, 7, 7, 7]), Agreement::Varies);
    }
}
