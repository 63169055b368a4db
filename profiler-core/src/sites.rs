//! The list of the places in the source that carry the attribute.

use crate::timeline::Site;

/// Every site in the program, those of its dependencies too, sorted by module, file and line.
///
/// The linker puts this list together. Where it leaves it empty, calls are still recorded. Functions
/// with the option `no_hooks` are not in it.
#[must_use]
pub fn sites() -> Vec<&'static Site> {
    #[cfg(gpu)]
    {
        // Those of our own tools are not the user's.
        let is_ours =
            |site: &Site| site.module().split("::").next() == Some(env!("CARGO_CRATE_NAME"));
        let mut sites: Vec<_> =
            crate::record::site::registered().filter(|site| !is_ours(site)).collect();
        crate::timeline::order::sort_by(&mut sites, &Ord::cmp);
        sites
    }
    #[cfg(not(gpu))]
    Vec::new()
}
