//! Small edits to WGSL source, for what wgpu has no setting for. None adds or removes a line, so
//! line numbers in error messages stay true.

use std::ops::Range;

use super::error::{ShaderError, refuse};
use super::interface::{Input, Reflection};
use crate::shader::tokens::{closing, declaration, tokens};

/// Replaces a range of the source. The ranges of one set of edits do not overlap.
pub(crate) type Edit = (Range<usize>, String);

pub(crate) fn apply(source: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let mut result = String::with_capacity(source.len());
    let mut done = 0;
    for (range, text) in edits {
        result.push_str(&source[done..range.start]);
        result.push_str(&text);
        done = range.end;
    }
    result + &source[done..]
}

/// Gives a module-scope `const` a new value of the same type. `None` where there is no such `const`.
pub(crate) fn set_const(
    source: &str,
    name: &str,
    value: f64,
) -> Result<Option<String>, ShaderError> {
    let tokens = tokens(source);
    let Some(at) = declaration(&tokens, "const", name) else { return Ok(None) };
    let find = |text| (at..tokens.len()).find(|&index| tokens[index].text == text);
    let (Some(equals), Some(end)) = (find("="), find(";")) else { return Ok(None) };
    if end <= equals + 1 {
        return Ok(None);
    }
    let join = |range: Range<usize>| tokens[range].iter().map(|t| t.text).collect::<String>();
    let (annotation, old) = (join(at + 1..equals), join(equals + 1..end));

    let digits = old.trim_start_matches('-');
    let hex = digits.starts_with("0x") || digits.starts_with("0X");
    let body = digits.trim_end_matches(if hex { &['u', 'i'][..] } else { &['u', 'i', 'f', 'h'] });
    let suffix = &digits[body.len()..];
    let whole =
        if hex { u64::from_str_radix(&body[2..], 16).is_ok() } else { body.parse::<u64>().is_ok() };
    let new = if annotation == ":bool" || old == "true" || old == "false" {
        (value != 0.0).to_string()
    } else if !annotation.is_empty() {
        value.to_string()
    } else if whole && !matches!(suffix, "f" | "h") {
        if value.fract() != 0.0 {
            refuse!(Compile, "constant `{name}` is an integer and cannot be {value}");
        }
        format!("{value}{suffix}")
    } else if body.parse::<f64>().is_ok() {
        format!("{value:?}{suffix}")
    } else {
        refuse!(
            Compile,
            "the type of `const {name}` is not plain; write it, as in `const {name}: u32`"
        );
    };
    let range = tokens[equals].range().end..tokens[end].start;
    let lines = "\n".repeat(source[range.clone()].matches('\n').count());
    Ok(Some(apply(source, vec![(range, format!(" {new}{lines}"))])))
}

/// The text between the brackets of the entry point's `@workgroup_size`.
pub(crate) fn workgroup_size(shader: &Reflection) -> Option<Range<usize>> {
    let tokens = tokens(&shader.source);
    let name = declaration(&tokens, "fn", &shader.entry)?;
    let is_attribute =
        |&at: &usize| tokens[at - 1].text == "@" && tokens[at].text == "workgroup_size";
    let attribute = (1..name).rfind(is_attribute)?;
    Some(tokens[attribute + 1].range().end..tokens[closing(&tokens, attribute)?].start)
}

/// The source with another size of workgroup.
pub(crate) fn set_workgroup_size(shader: &Reflection, [x, y, z]: [u32; 3]) -> Option<String> {
    let range = workgroup_size(shader)?;
    let lines = "\n".repeat(shader.source[range.clone()].matches('\n').count());
    Some(apply(&shader.source, vec![(range, format!("{x}, {y}, {z}{lines}"))]))
}

/// Takes `hidden` elements off the result of the `arrayLength` call that starts at byte `start`.
pub(crate) fn shorten_length(source: &str, start: usize, hidden: u64) -> Vec<Edit> {
    let tokens = tokens(&source[start..]);
    let Some(close) = closing(&tokens, 0) else { return Vec::new() };
    let end = start + tokens[close].range().end;
    vec![(start..start, "(".to_owned()), (end..end, format!(" - {hidden}u)"))]
}

/// The part of a kernel's work that one dispatch covers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Extent {
    /// The workgroups of the whole kernel, on all devices.
    pub all_groups: [u32; 3],
    pub first_group: [u32; 3],
    pub groups: [u32; 3],
    /// In invocations, with the kernel's offset.
    pub start: [u32; 3],
    pub end: [u32; 3],
}

/// Makes the entry point see the ids of `grid`'s part of the work, since wgpu has no base for a
/// dispatch. With `clip`, invocations past the end of that part return at once.
pub(crate) fn place(
    shader: &Reflection,
    grid: &Extent,
    clip: bool,
) -> Result<Vec<Edit>, ShaderError> {
    if !clip && grid.start == [0; 3] && grid.groups == grid.all_groups {
        return Ok(Vec::new());
    }
    let tokens = tokens(&shader.source);
    let header = declaration(&tokens, "fn", &shader.entry).and_then(|name| {
        let close = closing(&tokens, name)?;
        Some((name + 1, close, tokens[close..].iter().find(|token| token.text == "{")?))
    });
    let Some((open, close, body)) = header else {
        refuse!(
            Compile,
            "`fn {}` was not found in the source; use `Arg::work_range`",
            shader.entry
        );
    };
    let vector = |[x, y, z]: [u32; 3]| format!("vec3({x}u, {y}u, {z}u)");
    let after = |range: Range<usize>| range.end..range.end;

    let mut edits = Vec::new();
    let mut prologue = String::new();
    let mut global_id = None;
    let names = (open..close).filter(|&index| tokens[index + 1].text == ":").map(|i| tokens[i]);
    for (index, (name, input)) in names.zip(&shader.inputs).enumerate() {
        let raw = format!("gpu_profile_input_{index}");
        let mut placed = |value: String, input: &Input| match input {
            Input::GlobalId => {
                global_id.insert(format!("{value} + {}", vector(grid.start))).clone()
            }
            Input::WorkgroupId => format!("{value} + {}", vector(grid.first_group)),
            // Still made from the input, so that it does not turn into a constant expression.
            Input::WorkgroupCount => {
                format!(
                    "{value} + {}",
                    vector([0, 1, 2].map(|i| grid.all_groups[i] - grid.groups[i]))
                )
            }
            _ => value,
        };
        let value = match input {
            Input::Other => continue,
            Input::Struct { name, members } => {
                let members: Vec<_> = members
                    .iter()
                    .map(|(field, input)| placed(format!("{raw}.{field}"), input))
                    .collect();
                format!("{name}({})", members.join(", "))
            }
            builtin => placed(raw.clone(), builtin),
        };
        prologue += &format!(" let {} = {value};", name.text);
        edits.push((name.range(), raw));
    }
    if clip {
        let id = global_id.unwrap_or_else(|| {
            let input = "@builtin(global_invocation_id) gpu_profile_id: vec3<u32>, ";
            edits.push((after(tokens[open].range()), input.to_owned()));
            format!("gpu_profile_id + {}", vector(grid.start))
        });
        let [x, y, z] = grid.end;
        prologue +=
            &format!(" if ({id}).x >= {x}u || ({id}).y >= {y}u || ({id}).z >= {z}u {{ return; }}");
    }
    edits.push((after(body.range()), prologue));
    Ok(edits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_const_keeps_its_type() {
        for (old, value, new) in [
            ("const N = 4u;", 16.0, "const N = 16u;"),
            ("const N = -4;", 2.0, "const N = 2;"),
            ("const N = 0xffu;", 2.0, "const N = 2u;"),
            ("const N = 0x1f;", 2.0, "const N = 2;"),
            ("const N = 1.5e-3;", 2.0, "const N = 2.0;"),
            ("const N = 1f;", 0.5, "const N = 0.5f;"),
            ("const N = false;", 1.0, "const N = true;"),
            ("const N: u32 = M *\n2;", 8.0, "const N: u32 = 8\n;"),
        ] {
            assert_eq!(set_const(old, "N", value).unwrap().as_deref(), Some(new));
        }
        assert!(set_const("const N = M * 2;", "N", 1.0).is_err());
        assert!(set_const("const N = 2;", "N", 1.5).is_err());
    }

    #[test]
    fn only_module_scope_counts() {
        let source = "// const N = 1;\nfn f() { const N = 2; } override N = 3;";
        assert_eq!(set_const(source, "N", 9.0).unwrap(), None);
    }
}
