//! The places in the source that carry the attribute.

#[cfg(gpu)]
mod callsite;

use std::borrow::Cow;

#[cfg(gpu)]
pub use callsite::{Callsite, Registration, Source};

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
    #[allow(dead_code, reason = "a build without wgpu has no recorder")]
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

/// Every site in the program, those of its dependencies too, sorted by module, file and line.
///
/// Recording does not use this list, so it works where the linker leaves the list empty.
#[must_use]
pub fn sites() -> Vec<&'static Site> {
    #[cfg(gpu)]
    let all = inventory::iter::<Registration>().map(|entry| entry.0.site());
    #[cfg(not(gpu))]
    let all = std::iter::empty::<&Site>();
    // Those of our own tools are not the user's.
    let mut sites: Vec<_> = all
        .filter(|site| site.module().split("::").next() != Some(env!("CARGO_CRATE_NAME")))
        .collect();
    sites.sort_unstable();
    sites
}

/// Whether an annotated function of this name encodes raw commands.
#[cfg(gpu)]
pub(crate) fn encodes_raw(function: &str) -> bool {
    static NAMES: std::sync::LazyLock<Vec<&str>> = std::sync::LazyLock::new(|| {
        let sources = inventory::iter::<Registration>().map(|entry| &entry.0.source);
        sources.filter(|source| source.encodes_raw).map(|source| source.ident).collect()
    });
    NAMES.contains(&function)
}
