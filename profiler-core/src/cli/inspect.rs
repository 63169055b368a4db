//! `cargo gpu-profile inspect`.

use super::args::Inspect;
use super::failure::Failure;
use super::output::Output;

#[cfg(not(all(gpu, not(target_family = "wasm"))))]
pub(super) fn run(_: Inspect, _: &Output) -> Result<(), Failure> {
    Err("this build of the command has no wgpu, so it cannot replay a snapshot; install it with the \
         feature `wgpu-31`, `wgpu-30` or `wgpu-29`"
        .into())
}

#[cfg(all(gpu, not(target_family = "wasm")))]
pub(super) fn run(options: Inspect, output: &Output) -> Result<(), Failure> {
    use crate::inspect::{Inspection, Inspector};

    let render: fn(&Output, &Inspection) -> String = match output.format().as_str() {
        "text" => |output, inspection| output.fit(inspection),
        "json" => |_, inspection| inspection.to_json(),
        "html" => |_, inspection| inspection.to_html(),
        other => {
            return Err(format!("{other:?} is no format for this; use text, json or html").into());
        }
    };
    output.must_not_be(&options.snapshot)?;
    let mut inspector = Inspector::new(options.snapshot)
        .experiments(!options.no_experiments)
        .roofline(!options.no_roofline)
        .checked(options.checked)
        .budget(options.time)
        .timeout(options.timeout)
        .progress(!options.quiet);
    if let Some(path) = &options.shader {
        output.must_not_be(path)?;
        let bytes = std::fs::read(path)
            .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        // An editor may have put a byte order mark first, or saved the file as UTF-16.
        inspector = inspector.shader(encoding_rs::UTF_8.decode(&bytes).0);
    }
    for sweep in options.sweep {
        inspector = inspector.sweep(&sweep.constant, sweep.values);
    }
    if let Some(workgroups) = options.workgroups {
        inspector = inspector.workgroups(workgroups);
    }
    let inspection = inspector.run()?;
    // The text comes first, so that a file that cannot be written does not cost the result.
    let text = || crate::regression::terminal::for_terminal(&inspection);
    let printed = output.output.as_ref().map(|_| super::output::print(text().as_bytes()));
    output.write(&render(output, &inspection))?;
    printed.transpose().map(drop)
}
