//! Turns a shader in any of wgpu's languages into naga's IR, with the text that its lines refer to.

use std::error::Error;
use std::sync::Arc;

use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use wgpu::ShaderSource;

use crate::timeline::counts::SourceText;

/// A valid shader module.
#[derive(Debug)]
pub(crate) struct Shader {
    /// Its spans point into `text`, or are undefined.
    pub module: naga::Module,
    pub info: ModuleInfo,
    pub text: Arc<SourceText>,
    /// The offset in `text` at which each line starts.
    line_starts: Vec<usize>,
}

impl Shader {
    /// Parses `source` as wgpu would. `name` is what reports call its text.
    ///
    /// The error says in plain words why the shader cannot be read.
    pub fn read(source: &ShaderSource<'_>, name: &str) -> Result<Self, String> {
        let (module, text) = parse(source)?;
        let info = validate(&module).map_err(|why| format!("the shader is invalid: {why}"))?;
        let is_generated = text.is_none();
        let text = text.map(str::to_owned).unwrap_or_default();
        let breaks = text.match_indices('\n').map(|(offset, _)| offset + 1);
        let line_starts = std::iter::once(0).chain(breaks).collect();
        let text = Arc::new(SourceText { name: name.to_owned(), text, is_generated });
        Ok(Self { module, info, text, line_starts })
    }

    /// The line on which `span` starts, counted from 1.
    pub fn line(&self, span: naga::Span) -> Option<u32> {
        let start = span.to_range()?.start;
        let line = self.line_starts.partition_point(|&offset| offset <= start);
        (start < self.text.text.len()).then_some(line as u32)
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
        ShaderSource::Glsl { shader, stage, defines } => {
            let mut options = naga::front::glsl::Options::from(*stage);
            options.defines.extend(defines.iter().map(|&(key, value)| (key.into(), value.into())));
            let module = naga::front::glsl::Frontend::default().parse(&options, shader);
            Ok((module.map_err(|error| unreadable(&error))?, Some(shader)))
        }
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
