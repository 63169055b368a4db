//! The places in the source that carry the attribute.

#[cfg(gpu)]
mod callsite;

use crate::timeline::Site;

#[cfg(gpu)]
pub use callsite::{Callsite, Registration, Source};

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
