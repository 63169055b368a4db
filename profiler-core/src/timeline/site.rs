//! Where an annotated function stands in the source.

use std::borrow::Cow;

/// A place in the source that records spans: an annotated function or a scope.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site {
    // The order of the fields is the order in which sites sort.
    pub(crate) module: Cow<'static, str>,
    pub(crate) file: Cow<'static, str>,
    pub(crate) line: u32,
    pub(crate) name: Cow<'static, str>,
    pub(crate) category: Option<Cow<'static, str>>,
}

impl Site {
    /// Stands for work that no annotated function encoded. Its texts are empty and its line is 0.
    pub(crate) const NONE: Self = Self {
        module: Cow::Borrowed(""),
        file: Cow::Borrowed(""),
        line: 0,
        name: Cow::Borrowed(""),
        category: None,
    };

    /// The function's name, such as `blur` or `Sorter::sort`, or the fixed name that it was given.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The path of the module that holds it.
    #[must_use]
    pub fn module(&self) -> &str {
        &self.module
    }

    /// The source file, as `file!()` gives it.
    #[must_use]
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The line of the function's name.
    #[must_use]
    pub fn line(&self) -> u32 {
        self.line
    }

    /// The value of the attribute's `category` option.
    #[must_use]
    pub fn category(&self) -> Option<&str> {
        self.category.as_deref()
    }
}
