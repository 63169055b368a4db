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
pub(crate) enum FilterMatch {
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
    ) -> FilterMatch {
        let matches = |pattern: &Pattern| match pattern {
            Pattern::Name(pattern) => {
                names.clone().into_iter().any(|name| crate::text::glob::matches(pattern, name))
            }
            Pattern::Category(pattern) => {
                category.is_some_and(|category| crate::text::glob::matches(pattern, category))
            }
        };
        if self.unwanted.iter().any(matches) {
            FilterMatch::Unwanted
        } else if self.wanted.is_empty() || self.wanted.iter().any(matches) {
            FilterMatch::Wanted
        } else {
            FilterMatch::Neutral
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Filter, FilterMatch};

    #[test]
    fn judges_by_name_and_category_with_exclusions_first() {
        let filter = Filter::parse(" blur*, cat: post ,-blur_debug,, cat::run");
        assert_eq!(filter.judge(["blur_x"], None), FilterMatch::Wanted);
        assert_eq!(filter.judge(["tonemap"], Some("post")), FilterMatch::Wanted);
        assert_eq!(filter.judge(["cat::run"], None), FilterMatch::Wanted);
        assert_eq!(filter.judge(["post"], None), FilterMatch::Neutral);
        assert_eq!(filter.judge(["blur_debug"], Some("post")), FilterMatch::Unwanted);
        assert_eq!(Filter::parse("-a").judge(["b"], None), FilterMatch::Wanted);
    }
}
