//! Turns a shader in any of wgpu's languages into naga's IR, with the text that its lines refer to.

mod listing;

use std::error::Error;
use std::sync::Arc;

use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use wgpu::ShaderSource;

pub(crate) use self::listing::writable_copy;
use crate::timeline::counts::SourceText;

/// A valid shader module.
#[derive(Debug)]
pub(crate) struct Shader {
    /// The spans of its statements and expressions point into `text`, unless that is empty.
    pub module: naga::Module,
    pub info: ModuleInfo,
    pub text: Arc<SourceText>,
    /// The offset in `text` at which each line starts.
    line_starts: Vec<usize>,
    /// In GLSL, a span that contains a macro starts at the macro's definition, so its end counts.
    has_macros: bool,
}

impl Shader {
    /// Parses `source` as wgpu would. `name` is what reports call its text.
    ///
    /// The error says in plain words why the shader cannot be read.
    pub fn read(source: &ShaderSource<'_>, name: &str) -> Result<Self, String> {
        let (mut module, text) = parse(source)?;
        let info = validate(&module).map_err(|why| format!("the shader is invalid: {why}"))?;
        let is_generated = text.is_none();
        let text = text.map(str::to_owned).or_else(|| listing::write(&mut module));
        let text = text.unwrap_or_default();
        let breaks = text.match_indices('\n').map(|(offset, _)| offset + 1);
        let line_starts = std::iter::once(0).chain(breaks).collect();
        let text = Arc::new(SourceText { name: name.to_owned(), text, is_generated });
        let has_macros = !is_generated && !matches!(source, ShaderSource::Wgsl(_));
        Ok(Self { module, info, text, line_starts, has_macros })
    }

    /// The line of `span`, counted from 1.
    pub fn line(&self, span: naga::Span) -> Option<u32> {
        let range = span.to_range()?;
        self.line_at(if self.has_macros { range.end.saturating_sub(1) } else { range.start })
    }

    /// The line that declares the entry point at `index`, or 0. naga keeps no span for it.
    pub fn entry_line(&self, index: usize) -> u32 {
        let (text, name) = (&self.text.text, &self.module.entry_points[index].name);
        let declares = |&(start, _): &(usize, &str)| {
            let (before, after) = (text[..start].trim_end(), &text[start + name.len()..]);
            // In a listing, a name that ends in a digit gains an underscore.
            let has_parameters = after.trim_start_matches('_').trim_start().starts_with('(');
            has_parameters && (before.ends_with("fn") || before.ends_with("void"))
        };
        let found = text.rmatch_indices(name.as_str()).find(declares);
        found.and_then(|(start, _)| self.line_at(start)).unwrap_or(0)
    }

    fn line_at(&self, offset: usize) -> Option<u32> {
        let line = self.line_starts.partition_point(|&start| start <= offset);
        (offset < self.text.text.len()).then_some(line as u32)
    }
}

/// Validates `module` for a device that can do everything. wgpu checks it against the real one.
pub(super) fn validate(module: &naga::Module) -> Result<ModuleInfo, String> {
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
    validator.validate(module).map_err(|error| with_causes(error.as_inner()))
}

fn with_causes(error: &dyn Error) -> String {
    match error.source() {
        Some(cause) => format!("{error}: {}", with_causes(cause)),
        None => error.to_string(),
    }
}

fn parse<'a>(source: &'a ShaderSource<'_>) -> Result<(naga::Module, Option<&'a str>), String> {
    let unreadable = |error: &dyn Error| format!("the shader does not parse: {error}");
    match source {
        ShaderSource::Wgsl(text) => {
            let module = naga::front::wgsl::parse_str(text).map_err(|error| unreadable(&error))?;
            Ok((module, Some(text)))
        }
        #[cfg(not(wgpu_lacks = "glsl"))]
        ShaderSource::Glsl { shader, stage, defines } => {
            let mut options = naga::front::glsl::Options::from(*stage);
            options.defines.extend(defines.iter().map(|&(key, value)| (key.into(), value.into())));
            let module = naga::front::glsl::Frontend::default().parse(&options, shader);
            Ok((module.map_err(|error| unreadable(&error))?, Some(shader)))
        }
        #[cfg(not(wgpu_lacks = "spirv"))]
        ShaderSource::SpirV(words) => {
            let options = naga::front::spv::Options {
                adjust_coordinate_space: false,
                strict_capabilities: true,
                block_ctx_dump_prefix: None,
            };
            let module = naga::front::spv::Frontend::new(words.iter().copied(), &options).parse();
            Ok((module.map_err(|error| unreadable(&error))?, None))
        }
        ShaderSource::Naga(module) => Ok((module.as_ref().clone(), None)),
        _ => Err("the shader is in a language that the profiler does not know".into()),
    }
}
