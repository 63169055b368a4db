//! The places in the source that carry the attribute.

mod callsite;

use std::borrow::Cow;

pub use callsite::{Callsite, Source};

/// A place in the source that records spans: an annotated function or a [`scope!`](crate::scope).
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

/// What a site hands to `inventory`.
#[derive(Debug)]
pub struct Registration(pub &'static Callsite);

inventory::collect!(Registration);

/// Every site in the program, those of its dependencies too, sorted by module, file and line.
///
/// Recording does not use this list, so it works where the linker leaves the list empty.
#[must_use]
pub fn sites() -> Vec<&'static Site> {
    let mut sites: Vec<_> = inventory::iter::<Registration>().map(|entry| entry.0.site()).collect();
    sites.sort_unstable();
    sites
}
