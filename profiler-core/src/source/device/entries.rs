//! Finds the entry points in WGSL, and their workgroup sizes, without the cost of parsing it.

use crate::shader::tokens::{Token, closing, declaration, tokens};

/// Definitions that refer to one another more deeply than this are not followed.
const MAX_DEPTH: u32 = 8;

pub(super) struct EntryPoint {
    /// The WGSL attribute of the entry point's stage, without the `@`.
    pub stage: &'static str,
    pub name: Box<str>,
    /// The arguments of its `@workgroup_size`.
    extents: Vec<Extent>,
}

/// One argument of `@workgroup_size`. Only numbers, constants, overrides and their products are
/// understood.
enum Extent {
    Number(u32),
    /// An override: the keys by which a pipeline can set it (its name and its `@id`), and its default.
    Override(Vec<Box<str>>, Box<Extent>),
    Product(Vec<Extent>),
    Unknown,
}

pub(super) fn entry_points(source: &str) -> Vec<EntryPoint> {
    let tokens = tokens(source);
    let (mut entries, mut stage, mut extents) = (Vec::new(), None, Vec::new());
    for (at, pair) in tokens.windows(2).enumerate() {
        match (pair[0].text, pair[1].text) {
            ("@", "workgroup_size") => {
                let arguments = closing(&tokens, at).and_then(|end| tokens.get(at + 3..end));
                let arguments = arguments.unwrap_or_default().split(|token| token.text == ",");
                let arguments = arguments.filter(|argument| !argument.is_empty());
                extents = arguments.map(|argument| Extent::of(argument, &tokens, 0)).collect();
            }
            ("@", name) => {
                let stages = ["compute", "vertex", "fragment", "task", "mesh"];
                stage = stages.into_iter().find(|stage| *stage == name).or(stage);
            }
            ("fn", name) => {
                let extents = std::mem::take(&mut extents);
                entries.extend(stage.take().map(|stage| EntryPoint {
                    stage,
                    name: name.into(),
                    extents,
                }));
            }
            _ => {}
        }
    }
    entries
}

impl EntryPoint {
    /// `None` unless each side is a number, a constant, an override, or a product of those.
    pub fn workgroup_size(&self, constants: &[(&str, f64)]) -> Option<[u32; 3]> {
        let side = |axis: usize| self.extents.get(axis).map(|extent| extent.value(constants));
        Some([side(0)??, side(1).unwrap_or(Some(1))?, side(2).unwrap_or(Some(1))?])
    }
}

impl Extent {
    fn of(expression: &[Token<'_>], all: &[Token<'_>], depth: u32) -> Self {
        match expression {
            _ if depth > MAX_DEPTH => Self::Unknown,
            [word] => match word.text.trim_end_matches(['u', 'i']).parse() {
                Ok(number) => Self::Number(number),
                Err(_) => Self::of_name(word.text, all, depth).unwrap_or(Self::Unknown),
            },
            _ if expression.iter().any(|token| token.text == "*") => {
                let factors = expression.split(|token| token.text == "*");
                Self::Product(factors.map(|factor| Self::of(factor, all, depth + 1)).collect())
            }
            _ => Self::Unknown,
        }
    }

    fn of_name(name: &str, all: &[Token<'_>], depth: u32) -> Option<Self> {
        let at = declaration(all, "const", name).or_else(|| declaration(all, "override", name))?;
        let statement = all[at..].split(|token| token.text == ";").next()?;
        let value = statement.splitn(2, |token| token.text == "=").nth(1);
        let value = Self::of(value.unwrap_or_default(), all, depth + 1);
        if all[at - 1].text == "const" {
            return Some(value);
        }
        let id = match all[..at - 1] {
            [.., attribute, _, id, _] if attribute.text == "id" => Some(id.text),
            _ => None,
        };
        Some(Self::Override([name].into_iter().chain(id).map(Box::from).collect(), Box::new(value)))
    }

    fn value(&self, constants: &[(&str, f64)]) -> Option<u32> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Override(names, default) => {
                let given =
                    constants.iter().find(|(name, _)| names.iter().any(|own| **own == **name));
                given.map(|&(_, value)| value as u32).or_else(|| default.value(constants))
            }
            Self::Product(factors) => factors
                .iter()
                .try_fold(1_u32, |product, factor| product.checked_mul(factor.value(constants)?)),
            Self::Unknown => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_neither_name_nor_add_an_entry_point() {
        let entries = entry_points(
            "// @compute fn old() {}
            fn helper() {}
            @ compute /* fn no */ @workgroup_size(1) // this fn blurs
            fn blur() {}
            @fragment fn shade(@location(0) x: f32) {}",
        );
        let found: Vec<_> = entries.iter().map(|entry| (entry.stage, &*entry.name)).collect();
        assert_eq!(found, [("compute", "blur"), ("fragment", "shade")]);
    }

    #[test]
    fn a_workgroup_size_follows_constants_and_overrides_or_is_unknown() {
        let size = |arguments: &str, constants: &[(&str, f64)]| {
            let source = format!(
                "const SIDE: u32 = 4u; const AREA = SIDE * SIDE; const LOOP = LOOP;
                override WIDE = 2 * SIDE; @id(7) override OPEN: u32;
                @compute @workgroup_size({arguments}) fn main() {{}}"
            );
            entry_points(&source)[0].workgroup_size(constants)
        };
        assert_eq!(size("64", &[]), Some([64, 1, 1]));
        assert_eq!(size("AREA, WIDE, 2i,", &[]), Some([16, 8, 2]));
        assert_eq!(size("WIDE, OPEN", &[("WIDE", 32.0), ("7", 3.0)]), Some([32, 3, 1]));
        for unknown in ["OPEN", "SIDE + 1", "2 * SIDE + 1", "max(1, 2)", "LOOP", "8, MISSING", ""] {
            assert_eq!(size(unknown, &[]), None, "{unknown}");
        }
    }
}
