//! Holds the outputs of a run to what they should be, each by its rule.

use std::collections::BTreeMap;

use super::arena::{Slot, Slots};
use super::mismatch::Mismatch;
use super::outputs::Outputs;
use super::panic::contain;
use super::problem::{Problem, Rule};
use super::rejection::Rejection;
use super::rule::Compare;
use super::standard::Standard;
use crate::kernel::schema::Schema;
use crate::kernel::text::list;
use crate::kernel::{Error, fail};
use crate::shader::reflect::scalar::Scalar;

/// Where the length of a list is kept.
struct Counter<'r> {
    output: &'r str,
    offset: usize,
    scalar: Scalar,
}

/// An output that is compared value by value.
struct Subject<'r> {
    schema: &'r Schema,
    rule: Compare,
    counter: Option<Counter<'r>>,
}

pub(super) struct Judge<'r> {
    problem: &'r Problem<'r>,
    subjects: Vec<Subject<'r>>,
    expected: Outputs,
    /// For the subjects of which `expected` says all that is needed.
    standards: BTreeMap<&'r str, Standard<'r>>,
}

fn subject<'r>(
    name: &str,
    rule: Compare,
    problem: &'r Problem<'_>,
    slots: &'r Slots,
) -> Result<Subject<'r>, Error> {
    let schema = &slots[name].schema;
    let len = schema.list().len;
    if let Some(part) = rule.part.as_ref().filter(|part| part.is_empty() || part.end > len) {
        fail!(Usage, "the part {part:?} is empty, or not within the {len} elements of `{name}`");
    }
    let find = |place: &String| {
        let found = problem.outputs.iter().find_map(|output| {
            let (offset, scalar) = slots[output].schema.find(place.trim())?;
            Some(Counter { output, offset, scalar })
        });
        match found.filter(|counter| counter.scalar.is_integer()) {
            Some(counter) => Ok(counter),
            None => fail!(
                Usage,
                "`up_to` names `{place}`, which is no integer in an output; the outputs are {}",
                list(&problem.outputs)
            ),
        }
    };
    Ok(Subject { schema, counter: rule.count.as_ref().map(find).transpose()?, rule })
}

impl<'r> Judge<'r> {
    pub fn new(problem: &'r Problem<'r>, slots: &'r Slots) -> Result<Self, Error> {
        let compared = problem.outputs.iter().filter_map(|name| match problem.rules.get(name) {
            Some(Rule::Closure(_)) => None,
            Some(Rule::Compare(rule)) => Some(subject(name, rule.clone(), problem, slots)),
            None => Some(subject(name, Compare::new(), problem, slots)),
        });
        let mut subjects = compared.collect::<Result<Vec<_>, _>>()?;
        // A wrong count says more than the wrong list that follows from it.
        subjects.sort_by_key(|subject| subject.counter.is_some());
        let (expected, standards) = Default::default();
        let mut judge = Self { problem, subjects, expected, standards };
        judge.expect(problem.expectations()?);
        Ok(judge)
    }

    /// Takes these as right, for the outputs that have no expected contents yet.
    pub fn expect(&mut self, outputs: Outputs) {
        for (name, data) in outputs.0 {
            self.expected.0.entry(name).or_insert(data);
        }
        for subject in &self.subjects {
            if !self.standards.contains_key(&*subject.schema.name)
                && let Some(standard) = self.standard(subject, &self.expected)
            {
                self.standards.insert(&subject.schema.name, standard);
            }
        }
    }

    fn standard(&self, subject: &Subject<'r>, outputs: &Outputs) -> Option<Standard<'r>> {
        let count = match &subject.counter {
            Some(Counter { output, offset, scalar }) => {
                Some(scalar.read(&outputs.0.get(*output)?.as_bytes()[*offset..]) as usize)
            }
            None => None,
        };
        let expected = outputs.0.get(&subject.schema.name)?.clone();
        Some(Standard::new(subject.schema, expected, &subject.rule, count, self.problem.tolerance))
    }

    /// The first output of `found` that is not as expected. Where nothing is expected, `own` stands
    /// in: the outputs of the candidate's first run. `unwritten` gives each output's test for values
    /// that nothing wrote.
    pub fn mismatch<F: Fn(usize, Scalar) -> bool>(
        &self,
        found: &Outputs,
        own: &Outputs,
        unwritten: impl Fn(&str) -> F,
    ) -> Option<Mismatch> {
        let mut best_known = own.clone();
        best_known.0.extend(self.expected.0.clone());
        self.subjects.iter().find_map(|subject| {
            let name = &*subject.schema.name;
            let standard = match self.standards.get(name) {
                Some(standard) => standard,
                None => &self.standard(subject, &best_known)?,
            };
            let mut mismatch = standard.compare(&found.0[name], unwritten(name))?;
            if !self.expected.0.contains_key(name) {
                let all = mismatch.first.iter_mut().chain([&mut mismatch.worst]);
                all.filter(|value| value.found.is_none()).for_each(|value| value.expected = None);
            }
            Some(mismatch)
        })
    }

    /// Whether a candidate that does nothing would get this output wrong. If it would not, the
    /// output says nothing about a result.
    pub fn demands_work(&self, slot: &Slot) -> bool {
        let name = &*slot.schema.name;
        let Some(expected) = self.expected.0.get(name) else { return false };
        match (self.standards.get(name), &slot.contents) {
            (Some(standard), Some(first)) => standard.compare(first, |_, _| false).is_some(),
            (Some(standard), None) => standard.compare(expected, |_, _| true).is_some(),
            // A closure judges the output, and we cannot know how closely.
            (None, first) => first.as_ref() != Some(expected),
        }
    }

    /// How one output differs between two runs of the same candidate.
    pub fn variation(&self, name: &str, first: &Outputs, second: &Outputs) -> Option<Mismatch> {
        let subject = self.subjects.iter().find(|subject| subject.schema.name == name)?;
        let changed = Some(&second.0[name]).filter(|data| **data != first.0[name])?;
        self.standard(subject, first)?.compare(changed, |_, _| false)
    }

    /// Asks the user's closures. The reference is its own expectation, which it passes as `own`.
    pub fn objection(&self, found: &Outputs, own: Option<&Outputs>) -> Option<Rejection> {
        let mut expected = own.cloned().unwrap_or_default();
        expected.0.extend(self.expected.0.clone());
        self.problem.rules.iter().find_map(|(name, rule)| {
            let Rule::Closure(verify) = rule else { return None };
            let verdict = contain(|| verify(found, &expected));
            let reason = verdict.unwrap_or_else(|panic| Err(panic.to_string())).err()?;
            Some(Rejection::Refused { output: name.clone(), reason })
        })
    }
}
