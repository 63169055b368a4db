//! The list of the places in the source that carry the attribute.

use crate::timeline::Site;

/// Every site in the program, those of its dependencies too, sorted by module, file and line.
///
/// The linker puts this list together. Where it leaves it empty, calls are still recorded. Functions
/// with the option `no_hooks` are not in it.
#[must_use]
pub fn sites() -> Vec<&'static Site> {
    #[cfg(gpu)]
    let all = crate::record::site::registered();
    #[cfg(not(gpu))]
    let all = std::iter::empty::<&Site>();
    // Those of our own tools are not the user's.
    let mut sites: Vec<_> = all
        .filter(|site| site.module().split("::").next() != Some(env!("CARGO_CRATE_NAME")))
        .collect();
    sites.sort_unstable();
    sites
}
