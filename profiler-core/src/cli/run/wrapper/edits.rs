//! The changes to the copy of wgpu. They add no line before the end of a file, so wgpu's panics and
//! backtraces name the same lines as ever.

use std::fs;
use std::path::Path;

use super::sources;
use crate::cli::failure::Failure;

const HOOK: &str = "crate::__gpu_profile";

/// Gives the first method of a name in a file a new body.
struct Edit {
    file: &'static str,
    method: &'static str,
    /// Makes the new body from the old.
    body: fn(&str) -> String,
}

/// An instance that is made from another does not tell its flags, so none is reported.
fn adopted_instance(body: &str) -> String {
    format!("{HOOK}::instance(crate::InstanceFlags::empty(), move || {{{body}}})")
}

/// Every `as_hal` goes through one of the two methods that get this. Only wrappers pay for it.
fn unwrapping(method: &str, body: &str) -> String {
    format!(
        "if let Self::Custom(_) = self {{ if let Some(real) = {HOOK}::inside(self) {{ \
         return real.{method}(); }} }} {body}"
    )
}

const EDITS: [Edit; 8] = [
    Edit {
        file: "api/instance.rs",
        method: "new",
        body: |body| format!("{HOOK}::instance(desc.flags, move || {{{body}}})"),
    },
    Edit { file: "api/instance.rs", method: "from_hal", body: adopted_instance },
    Edit { file: "api/instance.rs", method: "from_core", body: adopted_instance },
    Edit {
        file: "api/instance.rs",
        method: "create_adapter_from_hal",
        body: |body| format!("{HOOK}::adapter(self, move || {{{body}}})"),
    },
    Edit {
        file: "api/adapter.rs",
        method: "create_device_from_hal",
        body: |body| format!("{HOOK}::device(self, desc, move |desc| {{{body}}})"),
    },
    Edit {
        file: "api/command_encoder.rs",
        method: "as_hal_mut",
        body: |body| {
            let body = body.replace("self.inner", "real");
            format!("{HOOK}::lend(&mut self.inner, move |real| {{{body}}})")
        },
    },
    Edit { file: "dispatch.rs", method: "as_core", body: |it| unwrapping("as_core", it) },
    Edit { file: "dispatch.rs", method: "as_core_opt", body: |it| unwrapping("as_core_opt", it) },
];

/// Changes the copy of wgpu's folder `src` that is at `copy`.
pub(super) fn apply(copy: &Path) -> Result<(), Failure> {
    for edit in EDITS {
        let path = copy.join(edit.file);
        let text = fs::read_to_string(&path).ok().and_then(|text| edited(&text, &edit));
        fs::write(path, text.ok_or(format!("its {} has no method `{}`", edit.file, edit.method))?)?;
    }
    // Without its feature `std`, as in Bevy, wgpu before 31 has one stack of error scopes for all
    // threads. Ours would then take other threads' errors, or panic when two are closed out of order.
    let path = copy.join("backend/wgpu_core/thread_id.rs");
    if path.exists() {
        fs::write(&path, fs::read_to_string(&path)?.replace("feature = \"std\"", "std"))?;
    }
    let path = copy.join("api/instance.rs");
    Ok(fs::write(&path, [&fs::read(&path)?, &b"\n"[..], sources::get(sources::IN_WGPU)].concat())?)
}

/// The body ends at the first brace that is indented as the method is, which rustfmt guarantees.
fn edited(text: &str, edit: &Edit) -> Option<String> {
    let pattern = format!(r"(?m)^( +)pub (?:unsafe )?fn {}[<(][^{{]*\{{", edit.method);
    let signature = regex::Regex::new(&pattern).ok()?.captures(text)?;
    let start = signature.get(0)?.end();
    let closing = format!("\n{}}}", &signature[1]);
    let end = start + text[start..].find(&closing)? + closing.len() - 1;
    Some([&text[..start], &(edit.body)(&text[start..end]), &text[end..]].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_methods_own_body_changes_and_no_line_moves() {
        let text = "impl I {\r\n    /// pub fn new() {\r\n    pub fn new(\r\n        d: D,\r\n    ) -> Self {\r\n        \
                    if d {\r\n        }\r\n    }\r\n    pub fn newer() {\r\n    }\r\n}";
        let expected = text
            .replace("Self {", "Self {crate::__gpu_profile::instance(desc.flags, move || {")
            .replace("    }\r\n    pub fn newer", "    })}\r\n    pub fn newer");
        assert_eq!(edited(text, &EDITS[0]), Some(expected));
        assert_eq!(edited(text, &EDITS[1]), None);
    }
}
