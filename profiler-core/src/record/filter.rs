//! Chooses work by name or category.

#[derive(Clone, Debug, Default)]
pub(crate) struct Filter {
    wanted: Vec<Pattern>,
    unwanted: Vec<Pattern>,
}

#[derive(Clone, Debug)]
enum Pattern {
    Name(String),
    Category(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    /// The call and its callees are recorded.
    Wanted,
    /// The call is recorded only beneath a wanted function.
    Neutral,
    /// The call and its callees are left out.
    Unwanted,
}

impl Filter {
    /// Parses comma-separated globs. The prefix `-` excludes, and `cat:` matches the category.
    pub fn parse(patterns: &str) -> Self {
        let mut filter = Self::default();
        for text in patterns.split(',').map(str::trim).filter(|text| !text.is_empty()) {
            let (list, text) = match text.strip_prefix('-') {
                Some(rest) => (&mut filter.unwanted, rest.trim()),
                None => (&mut filter.wanted, text),
            };
            list.push(match text.strip_prefix("cat:").filter(|rest| !rest.starts_with(':')) {
                Some(category) => Pattern::Category(category.trim().into()),
                None => Pattern::Name(text.into()),
            });
        }
        filter
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.wanted.is_empty() && self.unwanted.is_empty()
    }

    /// The verdict on work that has all of these `names`. A pattern needs to match only one of them.
    pub fn judge<'a>(
        &self,
        names: impl IntoIterator<Item = &'a str> + Clone,
        category: Option<&str>,
    ) -> Verdict {
        let matches = |pattern: &Pattern| match pattern {
            Pattern::Name(pattern) => {
                names.clone().into_iter().any(|name| crate::text::glob::matches(pattern, name))
            }
            Pattern::Category(pattern) => {
                category.is_some_and(|category| crate::text::glob::matches(pattern, category))
            }
        };
        if self.unwanted.iter().any(matches) {
            Verdict::Unwanted
        } else if self.wanted.is_empty() || self.wanted.iter().any(matches) {
            Verdict::Wanted
        } else {
            Verdict::Neutral
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Filter, Verdict};

    #[test]
    fn judges_by_name_and_category_with_exclusions_first() {
        let filter = Filter::parse(" blur*, cat: post ,-blur_debug,, cat::run");
        assert_eq!(filter.judge(["blur_x"], None), Verdict::Wanted);
        assert_eq!(filter.judge(["tonemap"], Some("post")), Verdict::Wanted);
        assert_eq!(filter.judge(["cat::run"], None), Verdict::Wanted);
        assert_eq!(filter.judge(["post"], None), Verdict::Neutral);
        assert_eq!(filter.judge(["blur_debug"], Some("post")), Verdict::Unwanted);
        assert_eq!(Filter::parse("-a").judge(["b"], None), Verdict::Wanted);
    }
}
