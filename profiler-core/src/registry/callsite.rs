//! The static that the attribute plants in each function.

use std::borrow::Cow;
use std::sync::OnceLock;

use super::Site;

/// What is known of a site when it is compiled.
#[derive(Debug)]
pub struct Source {
    /// The function's own name, or a scope's.
    pub ident: &'static str,
    /// The name given to it, if that is a literal.
    pub name: Option<&'static str>,
    /// Gives the path of an item inside the function. Only this reveals a method's type.
    pub inner_item: fn() -> &'static str,
    /// The `category` option.
    pub category: Option<&'static str>,
    /// `module_path!()`.
    pub module: &'static str,
    /// `file!()`.
    pub file: &'static str,
    /// `line!()`.
    pub line: u32,
    /// Whether a pass may outlive the borrow of its encoder in this function.
    pub keeps_passes: bool,
    /// Whether it returns a pass.
    pub returns_pass: bool,
    /// Whether it has closures that may encode on other threads.
    pub spawns: bool,
    /// Whether it encodes raw commands, beside which wgpu allows none of its own.
    pub encodes_raw: bool,
}

/// A site, as the recorder refers to it.
#[derive(Debug)]
pub struct Callsite {
    pub(crate) source: Source,
    site: OnceLock<Site>,
}

impl Callsite {
    /// A site that has not run yet.
    #[must_use]
    pub const fn new(source: Source) -> Self {
        Self { source, site: OnceLock::new() }
    }

    pub(crate) fn site(&self) -> &Site {
        self.site.get_or_init(|| {
            let source = &self.source;
            let name = source.name.map_or_else(
                || match owner((source.inner_item)(), source.ident) {
                    Some(owner) => format!("{owner}::{}", source.ident).into(),
                    None => source.ident.into(),
                },
                Cow::Borrowed,
            );
            Site {
                module: source.module.into(),
                file: source.file.into(),
                line: source.line,
                name,
                category: source.category.map(Cow::Borrowed),
            }
        })
    }
}

/// What a site hands to `inventory`.
#[derive(Debug)]
pub struct Registration(pub &'static Callsite);

inventory::collect!(Registration);

/// The type or trait whose method `function` is, from the path of an item inside it.
fn owner<'a>(inner_item: &'a str, function: &str) -> Option<&'a str> {
    let segments = segments(inner_item);
    let at = segments.iter().rposition(|segment| segment.trim_start_matches("r#") == function)?;
    let before = *segments.get(at.checked_sub(1)?)?;
    let Some(qualified) = before.strip_prefix('<').and_then(|rest| rest.strip_suffix('>')) else {
        // A module or an enclosing function is in lower case.
        return Some(bare(before)).filter(|name| name.starts_with(char::is_uppercase));
    };
    // `<Type as Trait>`, `<impl Type>` or `<impl Trait for Type>`.
    let ty = match qualified.strip_prefix("impl ") {
        Some(block) => block.rsplit(" for ").next()?,
        None => qualified.split(" as ").next()?,
    };
    Some(bare(ty)).filter(|name| name.starts_with(char::is_alphabetic))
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

#[cfg(test)]
mod tests {
    use super::owner;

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
