//! A tuning problem and its settings, as plain data.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use super::candidate::Candidate;
use super::outputs::Outputs;
use super::rule::{Compare, check_not_negative};
use crate::Profiler;
use crate::kernel::text::list;
use crate::kernel::{Array, Data, Error, Layout, fail};
use crate::wgpu::WasmNotSendSync;

/// A user's own comparison of what was found with what was expected.
pub(super) trait Verify:
    Fn(&Outputs, &Outputs) -> Result<(), String> + WasmNotSendSync
{
}
impl<F: Fn(&Outputs, &Outputs) -> Result<(), String> + WasmNotSendSync> Verify for F {}

pub(super) enum Rule<'a> {
    Compare(Compare),
    Closure(Box<dyn Verify + 'a>),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Pace {
    pub warm_up: Duration,
    pub budget: Duration,
    pub exhaustive: bool,
    pub tie_percent: f64,
}

pub(super) struct Problem<'a> {
    pub profiler: &'a Profiler,
    pub buffers: Vec<(String, Array)>,
    pub outputs: Vec<String>,
    pub expected: BTreeMap<String, Data>,
    pub rules: BTreeMap<String, Rule<'a>>,
    pub reference: Option<Candidate<'a>>,
    /// The layouts by which `contents` made random data for the user, who then counts on that data.
    pub shown: Mutex<BTreeMap<String, Layout>>,
    pub trusting: bool,
    pub tolerance: Option<f64>,
    pub red_zone: u64,
    pub seed: u64,
    pub pace: Pace,
    pub progress: bool,
    pub cache: Option<PathBuf>,
}

fn repeated<'a>(mut names: impl Iterator<Item = &'a String>) -> Option<&'a String> {
    let mut seen = BTreeSet::new();
    names.find(|name| !seen.insert(*name))
}

impl Problem<'_> {
    pub fn array(&self, name: &str) -> Option<&Array> {
        self.buffers.iter().find(|(known, _)| known == name).map(|(_, array)| array)
    }

    fn output(&self, method: &str, name: &String) -> Result<&Array, Error> {
        match self.array(name).filter(|_| self.outputs.contains(name)) {
            Some(array) => Ok(array),
            None => {
                let outputs = list(&self.outputs);
                fail!(Usage, "`{method}` names `{name}`, but the outputs are {outputs}")
            }
        }
    }

    /// Whether the user said what this output should be.
    pub fn is_specified(&self, name: &str) -> bool {
        self.expected.contains_key(name) || matches!(self.rules.get(name), Some(Rule::Closure(_)))
    }

    /// The outputs of which nothing says what they should be.
    pub fn uncompared(&self) -> impl Iterator<Item = &String> {
        self.outputs.iter().filter(|name| self.reference.is_none() && !self.is_specified(name))
    }

    /// What `expect` gave, each of its output's type and length.
    pub fn expectations(&self) -> Result<Outputs, Error> {
        let accept = |(name, data): (&String, &Data)| {
            let array = self.output("expect", name)?;
            let data = match self.rules.get(name) {
                // The CPU's list ends where its count does.
                Some(Rule::Compare(Compare { count: Some(_), .. })) => {
                    &data.padded_to(array.data_size() as usize / data.element_type().size())
                }
                _ => data,
            };
            Ok((name.clone(), array.accept(name, data)?))
        };
        self.expected.iter().map(accept).collect::<Result<_, _>>().map(Outputs)
    }

    pub fn validate(&self, candidates: &[Candidate<'_>]) -> Result<(), Error> {
        if candidates.is_empty() {
            fail!(Usage, "there are no candidates; check that the sweep has points left");
        }
        if let Some(name) = repeated(candidates.iter().map(|candidate| &candidate.name)) {
            fail!(Usage, "two candidates are named `{name}`; rename one");
        }
        if let Some(name) = repeated(self.buffers.iter().map(|(name, _)| name)) {
            fail!(
                Usage,
                "two buffers are named `{name}`; for work in place, use one filled output"
            );
        }
        check_not_negative("tolerance", self.tolerance)?;
        check_not_negative("tie percentage", Some(self.pace.tie_percent))?;
        for (name, rule) in &self.rules {
            self.output("compare", name)?;
            if let Rule::Compare(rule) = rule {
                check_not_negative(&format!("relative tolerance of `{name}`"), rule.relative)?;
                check_not_negative(&format!("absolute tolerance of `{name}`"), rule.absolute)?;
            }
        }
        // One candidate is worth running for its time alone, but a contest is not.
        if candidates.len() > 1 && !self.trusting {
            if self.outputs.is_empty() {
                fail!(
                    Usage,
                    "with no output a wrong candidate could win; call `output` or `trust_outputs`"
                );
            }
            if let Some(name) = self.uncompared().next() {
                fail!(
                    Usage,
                    "nothing says what `{name}` should be, so a wrong candidate could win; \
                     call `expect`, `reference` or `trust_outputs`"
                );
            }
        }
        Ok(())
    }

    /// All that a cached choice depends on, or why that cannot be known.
    ///
    /// Stored keys are made of this text. What is added to it must be left out where it is not
    /// used, so that the choices of earlier releases are still found.
    pub fn fingerprint(&self, candidates: &[Candidate<'_>]) -> Result<String, String> {
        let fingerprint = |candidate: &Candidate<'_>| {
            let name = &candidate.name;
            candidate
                .fingerprint()
                .ok_or(format!("the source of `{name}` is not known; call its `version`"))
        };
        let candidates = candidates.iter().map(fingerprint).collect::<Result<BTreeSet<_>, _>>()?;
        let buffers: BTreeSet<_> =
            self.buffers.iter().map(|(name, a)| (name, a.fingerprint())).collect();
        let judging = (&self.outputs, self.uncompared().count(), self.tolerance, self.red_zone);
        let Pace { warm_up, budget, exhaustive, tie_percent } = self.pace;
        let timing = (warm_up, budget, exhaustive, tie_percent);
        // They decide which candidates can run at all.
        let device = (self.profiler.device().features(), self.profiler.device().limits());
        let rules = self.rules.iter().map(|(name, rule)| match rule {
            Rule::Compare(rule) => format!(" {name:?} {rule:?}"),
            Rule::Closure(_) => format!(" {name:?} by a closure"),
        });
        let rules: String = rules.collect();
        Ok(format!("{:?}{rules}", (candidates, buffers, judging, timing, device)))
    }
}
