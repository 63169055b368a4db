//! What the runs that went into a baseline were asked to cover.
//!
//! One file gathers many runs. This tells a benchmark that a filter left out from one that is gone,
//! and a fresh result from one that an earlier run left behind.

use regex::Regex;
use serde::{Deserialize, Serialize};

/// The names that a run was asked for, as a regular expression.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Filter(Regex);

impl Filter {
    pub fn new(pattern: &str) -> Result<Self, regex::Error> {
        Regex::new(pattern).map(Self)
    }

    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }

    pub fn matches(&self, name: &str) -> bool {
        // criterion filters namesakes before they are numbered.
        let numbered = name.rsplit_once(" #").filter(|(_, number)| number.parse::<u32>().is_ok());
        self.0.is_match(name) || numbered.is_some_and(|(name, _)| self.0.is_match(name))
    }
}

impl PartialEq for Filter {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl TryFrom<String> for Filter {
    type Error = regex::Error;

    fn try_from(pattern: String) -> Result<Self, regex::Error> {
        Self::new(&pattern)
    }
}

impl From<Filter> for String {
    fn from(filter: Filter) -> Self {
        filter.as_str().to_owned()
    }
}

/// The runs of one bench target at the commit where it last ran.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Runs {
    target: String,
    commit: Option<String>,
    /// Empty once a run had no filter.
    filters: Vec<Filter>,
    last_was_empty: bool,
}

/// The latest bench target comes last. Empty where nothing is known, as in version 1.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Coverage(Vec<Runs>);

impl Coverage {
    pub fn of_run(target: &str, commit: Option<&str>, filter: Option<Filter>, ran: usize) -> Self {
        Self(vec![Runs {
            target: target.to_owned(),
            commit: commit.map(|commit| revision(commit).to_owned()),
            filters: filter.into_iter().collect(),
            last_was_empty: ran == 0,
        }])
    }

    pub fn merge(&mut self, later: Self) {
        for mut runs in later.0 {
            let earlier = self.0.iter().position(|earlier| earlier.target == runs.target);
            let earlier = earlier.map(|index| self.0.remove(index));
            if let Some(mut earlier) = earlier.filter(|earlier| earlier.commit == runs.commit) {
                if earlier.filters.is_empty() || runs.filters.is_empty() {
                    runs.filters.clear();
                } else {
                    earlier.filters.retain(|filter| !runs.filters.contains(filter));
                    runs.filters.append(&mut earlier.filters);
                }
            }
            self.0.push(runs);
        }
    }

    pub fn is_filtered_out(&self, (target, name): (&str, &str)) -> bool {
        self.0.iter().find(|runs| runs.target == target).is_some_and(|runs| {
            !runs.filters.is_empty() && !runs.filters.iter().any(|filter| filter.matches(name))
        })
    }

    /// Whether a result from `commit` says nothing about the code of the latest run.
    pub fn is_stale(&self, commit: Option<&str>) -> bool {
        let latest = self.0.last().and_then(|runs| runs.commit.as_deref());
        let nothing_ran = !self.0.is_empty() && self.0.iter().all(|runs| runs.last_was_empty);
        nothing_ran || latest.zip(commit).is_some_and(|(latest, commit)| latest != revision(commit))
    }
}

/// A bench that exports to a tracked file makes the tree dirty for the next, with the same code.
fn revision(commit: &str) -> &str {
    commit.trim_end_matches("-dirty")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(runs: &[(&str, &str, &str, usize)]) -> Coverage {
        let mut coverage = Coverage::default();
        for &(target, commit, filter, ran) in runs {
            let filter = (!filter.is_empty()).then(|| Filter::new(filter).unwrap());
            coverage.merge(Coverage::of_run(target, Some(commit), filter, ran));
        }
        coverage
    }

    #[test]
    fn the_filters_of_one_commit_add_up() {
        let left_out = |runs| {
            let coverage = after(runs);
            ["sort", "scan #2", "blur"].map(|name| coverage.is_filtered_out(("a", name)))
        };
        assert_eq!(
            left_out(&[("a", "1", "sort", 1), ("a", "1", "^scan$", 1)]),
            [false, false, true]
        );
        assert_eq!(left_out(&[("a", "1", "", 3), ("a", "1-dirty", "scan", 1)]), [false; 3]);
        assert_eq!(left_out(&[("a", "1", "", 3), ("a", "2", "scan", 1)]), [true, false, true]);
        assert_eq!(left_out(&[("b", "1", "scan", 1)]), [false; 3]);
    }

    #[test]
    fn results_are_stale_after_a_run_at_another_commit_or_one_of_nothing() {
        let is_stale = |runs| after(runs).is_stale(Some("1"));
        assert!(!is_stale(&[]));
        assert!(!is_stale(&[("a", "1", "", 1), ("b", "1-dirty", "sort", 0)]));
        assert!(is_stale(&[("a", "1", "", 1), ("b", "2", "", 1)]));
        assert!(is_stale(&[("a", "1", "", 1), ("a", "1", "typo", 0)]));
    }
}
