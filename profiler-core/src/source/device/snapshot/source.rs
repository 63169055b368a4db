//! A shader module's source, and its conversion to the WGSL that a snapshot stores.

use crate::snapshot::{Shader, names};
use crate::wgpu;

enum Code {
    Wgsl(String),
    #[cfg(feature = "counts")]
    Other(Box<crate::shader::source::Shader>),
    /// Why the shader cannot be saved, with the remedy.
    Unreadable(String),
}

pub(super) struct ShaderText {
    code: Code,
    checks: wgpu::ShaderRuntimeChecks,
}

impl ShaderText {
    pub fn new(source: &wgpu::ShaderSource<'_>, checks: wgpu::ShaderRuntimeChecks) -> Self {
        let code = match source {
            wgpu::ShaderSource::Wgsl(text) => Code::Wgsl(text.to_string()),
            #[cfg(feature = "counts")]
            other => crate::shader::source::Shader::read(other, "")
                .map_or_else(Code::Unreadable, |shader| Code::Other(Box::new(shader))),
            #[cfg(not(feature = "counts"))]
            _ => Code::Unreadable(
                "its shader is not WGSL; turn on gpu-profile's cargo feature `counts`".into(),
            ),
        };
        Self { code, checks }
    }

    pub fn passthrough() -> Self {
        let problem = "its shader went straight to the driver, so there is no WGSL to replay";
        Self { code: Code::Unreadable(problem.into()), checks: Default::default() }
    }

    /// The shader for a snapshot: `options`, which has a pipeline's entry point and compilation
    /// options, with this module's WGSL and disabled checks added.
    pub fn compiled_with(&self, options: &Shader) -> Result<Shader, String> {
        let mut checks = self.checks;
        let disabled = names::checks(&mut checks).into_iter().filter(|(_, is_on)| !**is_on);
        let disabled_checks = disabled.map(|(name, _)| name.into()).collect();
        let shader = Shader { disabled_checks, ..options.clone() };
        match &self.code {
            Code::Wgsl(text) => Ok(Shader { wgsl: text.clone(), ..shader }),
            #[cfg(feature = "counts")]
            Code::Other(other) => {
                let wgsl = translate(other, options)
                    .map_err(|why| format!("naga cannot write its shader as WGSL: {why}"))?;
                let (entry, constants) = (None, Vec::new());
                Ok(Shader { wgsl, is_translated: true, entry, constants, ..shader })
            }
            Code::Unreadable(problem) => Err(problem.clone()),
        }
    }
}

/// Writes a shader of another language as WGSL. naga's writer renames entry points and overrides, so
/// the text keeps only the pipeline's entry point, and the overrides are replaced by their values.
#[cfg(feature = "counts")]
fn translate(shader: &crate::shader::source::Shader, options: &Shader) -> Result<String, String> {
    use naga::back::{pipeline_constants::process_overrides, wgsl};
    use naga::valid::{Capabilities, ValidationFlags, Validator};

    let mut module = shader.module.clone();
    let stage = naga::ShaderStage::Compute;
    module.entry_points.retain(|entry| {
        entry.stage == stage && options.entry.as_ref().is_none_or(|name| *name == entry.name)
    });
    let write = || -> Result<String, Box<dyn std::error::Error>> {
        let entry = module.entry_points.first().ok_or("it has no such entry point")?;
        let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module)?;
        let constants = options.constants.iter().cloned().collect();
        let (module, info) =
            process_overrides(&module, &info, Some((stage, &entry.name)), &constants)?;
        let module = crate::shader::source::writable_copy(&module)
            .ok_or("it has ray queries, or constants that are not plain values")?;
        let text = wgsl::write_string(&module, &info, wgsl::WriterFlags::empty())?;
        // A file that nothing can replay is worse than a refusal now.
        naga::front::wgsl::parse_str(&text)?;
        Ok(text)
    };
    write().map_err(|error| error.to_string())
}

#[cfg(all(test, feature = "counts"))]
#[test]
fn a_shader_that_would_make_nagas_writer_panic_is_refused() {
    let text = "
        enable wgpu_ray_query;
        @group(0) @binding(0) var scene: acceleration_structure;
        @compute @workgroup_size(1) fn main() {
            var query: ray_query;
            rayQueryInitialize(&query, scene, RayDesc(0, 255, 0.1, 9, vec3f(), vec3f(1)));
        }";
    let module = std::borrow::Cow::Owned(naga::front::wgsl::parse_str(text).unwrap());
    let source = ShaderText::new(&wgpu::ShaderSource::Naga(module), Default::default());
    assert!(source.compiled_with(&Shader::default()).unwrap_err().contains("ray queries"));
}
