//! The constant that the attribute plants in each function.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Mutex;

use crate::Site;
use crate::platform::sync::lock;

/// Describes one annotated function or scope. It is plain data, which is the cheapest to compile.
#[derive(Debug)]
#[allow(missing_docs)]
pub struct Callsite {
    /// The function's identifier, or empty for a scope.
    pub ident: &'static str,
    /// The option `name`, or empty.
    pub name: &'static str,
    /// The option `category`, or empty.
    pub category: &'static str,
    /// Gives the path of an item inside the function, since only that reveals a method's type.
    pub inner_item: fn() -> &'static str,
    pub module: &'static str,
    pub file: &'static str,
    pub line: u32,
    pub flags: u8,
}

impl Callsite {
    // The bits of `flags`. `profiler-macros` defines the same values.
    pub(crate) const PASSES_ONLY: u8 = 1;
    pub(crate) const ALL_THREADS: u8 = 2;
    /// The function has closures that may run on other threads.
    pub(crate) const SPAWNS: u8 = 4;
    /// The function returns a closure, whose runs are the calls that matter. The function's own call
    /// leaves no span unless it has work.
    pub(crate) const QUIET: u8 = 8;
    /// The function has no hooks, so on a plain device the work in its body is not seen.
    pub(crate) const UNHOOKED: u8 = 16;

    /// Use this only as a cache key: an inlined site may have several addresses.
    #[inline]
    pub(crate) fn address(&'static self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    #[inline]
    pub(crate) fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    /// The public `Site` for this callsite. This takes a lock, so keep it off the path of every call.
    pub(crate) fn site(&'static self) -> &'static Site {
        static SITES: Mutex<BTreeMap<usize, &'static Site>> = Mutex::new(BTreeMap::new());
        lock(&SITES).entry(self.address()).or_insert_with(|| {
            let name = match owner((self.inner_item)(), self.ident) {
                _ if !self.name.is_empty() => self.name.into(),
                Some(owner) => format!("{owner}::{}", self.ident).into(),
                None => self.ident.into(),
            };
            let category = Some(Cow::Borrowed(self.category)).filter(|text| !text.is_empty());
            let (module, file) = (self.module.into(), self.file.into());
            Box::leak(Box::new(Site { module, file, line: self.line, name, category }))
        })
    }
}

/// What a site hands to `inventory`.
#[derive(Debug)]
pub struct Registration(pub &'static Callsite);

inventory::collect!(Registration);

/// Every site that the linker has listed, in no order.
pub(crate) fn registered() -> impl Iterator<Item = &'static Site> {
    inventory::iter::<Registration>().map(|entry| entry.0.site())
}

/// The type or trait that `function` is a method of. `inner_item` is the path of an item inside the
/// function.
fn owner<'a>(inner_item: &'a str, function: &str) -> Option<&'a str> {
    let segments = segments(inner_item);
    let at = segments.iter().rposition(|segment| segment.trim_start_matches("r#") == function)?;
    let before = *segments.get(at.checked_sub(1)?)?;
    let Some(qualified) = before.strip_prefix('<').and_then(|rest| rest.strip_suffix('>')) else {
        // A name in lower case is a module or an enclosing function, not a type.
        return Some(bare(before)).filter(|name| name.starts_with(char::is_uppercase));
    };
    Some(bare(self_type(qualified)?)).filter(|name| name.starts_with(char::is_alphabetic))
}

/// The type in `Type as Trait`, `impl Type` or `impl Trait for Type`.
fn self_type(qualified: &str) -> Option<&str> {
    match qualified.strip_prefix("impl ") {
        Some(block) => block.rsplit(" for ").next(),
        None => qualified.split(" as ").next(),
    }
}

/// Splits at each `::` outside angle brackets.
fn segments(path: &str) -> Vec<&str> {
    let bytes = path.as_bytes();
    let (mut depth, mut start, mut segments) = (0, 0, Vec::new());
    for (at, &byte) in bytes.iter().enumerate().skip_while(|(_, byte)| **byte == b':') {
        let previous = at.checked_sub(1).map(|before| bytes[before]);
        match byte {
            b'<' => depth += 1,
            b'>' if previous != Some(b'-') => depth -= 1,
            b':' if depth == 0 && previous == Some(b':') && at > start => {
                segments.push(&path[start..at - 1]);
                start = at + 1;
            }
            _ => {}
        }
    }
    segments.push(&path[start..]);
    segments
}

/// A type's name without its path, generic arguments and leading `&mut` or `dyn`.
fn bare(ty: &str) -> &str {
    let ty = ty.split(['<', '+']).next().unwrap_or(ty).trim();
    ty.rsplit([':', ' ', '&']).next().unwrap_or(ty)
}

/// The generic arguments in the name of a closure, without their paths: `<f32, 64>` for
/// `app::Matrix<f32>::tile<64>::{{closure}}`.
pub(crate) fn generic_arguments(closure: &str) -> String {
    fn arguments(segment: &str) -> Option<&str> {
        let ty = match segment.strip_prefix('<') {
            Some(qualified) => self_type(qualified.strip_suffix('>')?)?,
            None => segment,
        };
        ty.split_once('<')?.1.strip_suffix('>')
    }
    let lists = segments(closure).into_iter().filter_map(arguments);
    let lists: Vec<_> =
        lists.map(|list| list.replace("'_, ", "")).filter(|list| list != "'_").collect();
    let mut short = String::new();
    for part in lists.join(", ").split_inclusive("::") {
        let kept = part.strip_suffix("::").map(|path| {
            path.trim_end_matches(|letter: char| letter.is_alphanumeric() || letter == '_')
        });
        short += kept.unwrap_or(part);
    }
    if short.is_empty() { short } else { format!("<{short}>") }
}

#[cfg(test)]
mod tests {
    use super::{generic_arguments, owner};

    #[test]
    fn generic_arguments_lose_their_paths_and_lifetimes() {
        for (closure, expected) in [
            ("app::blur::{{closure}}", ""),
            ("app::Frame<'_>::draw::{{closure}}", ""),
            ("app::tile<4>::{{closure}}", "<4>"),
            ("app::Matrix<'_, f32>::tile<64>::{{closure}}", "<f32, 64>"),
            ("<app::Sum<alloc::vec::Vec<app::Key>> as app::Job>::run::{{closure}}", "<Vec<Key>>"),
        ] {
            assert_eq!(generic_arguments(closure), expected, "{closure}");
        }
    }

    #[test]
    fn finds_the_type_in_each_form_that_the_compiler_prints() {
        for (path, expected) in [
            ("app::sort::item", None),
            ("app::outer::sort::item", None),
            ("app::Sorter::sort::item", Some("Sorter")),
            ("app::Sorter<_, alloc::vec::Vec<u8>>::sort::{{closure}}::item", Some("Sorter")),
            ("<app::Sorter<fn() -> u8> as app::Job<u8>>::sort::item", Some("Sorter")),
            ("<&mut app::Sorter as app::Job>::sort::item", Some("Sorter")),
            ("app::m::<impl app::Sorter>::sort::item", Some("Sorter")),
            (
                "app::m::<impl app::Job for wgpu::api::CommandEncoder>::sort::item",
                Some("CommandEncoder"),
            ),
            ("<dyn app::Job + core::marker::Send>::sort::item", Some("Job")),
            ("<_ as app::Job>::sort::item", None),
            ("app::Sorter::run::sort::item", None),
        ] {
            assert_eq!(owner(path, "sort"), expected, "{path}");
        }
    }
}
