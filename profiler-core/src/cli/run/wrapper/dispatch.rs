//! Decides what becomes of one call of rustc.

use std::env;
use std::ffi::OsString;

use super::fitting::Fitting;
use super::injection::inject;
use super::invocation::Invocation;
use super::own;
use crate::cli::failure::Failure;
use crate::cli::run::child::exit_code;
use crate::cli::run::setup::{MARK, Setup, supported_major};

/// `command` is rustc and its arguments. Returns the exit code.
pub(in crate::cli) fn wrap_rustc(setup: &Setup, command: &[OsString]) -> i32 {
    compile(setup, command).unwrap_or_else(|error| {
        // cargo shows a diagnostic as it is. After any other failure it prints the whole command line.
        let diagnostic = serde_json::json!({
            "$message_type": "diagnostic",
            "message": error.to_string(),
            "code": null,
            "level": "error",
            "spans": [],
            "children": [],
            "rendered": format!("error: {error}\n"),
        });
        eprintln!("{diagnostic}");
        1
    })
}

fn compile(setup: &Setup, command: &[OsString]) -> Result<i32, Failure> {
    let wrapper = setup.users_wrapper.as_deref();
    let Some(mut rustc) = Invocation::of_a_crate(command) else {
        let mut words = wrapper.into_iter().chain(command.iter().map(|word| &**word));
        let program = words.next().ok_or("the wrapper was given no command")?;
        let status = std::process::Command::new(program).args(words).status();
        let status =
            status.map_err(|error| format!("cannot run {}: {error}", program.display()))?;
        return Ok(exit_code(status));
    };
    let is_marked = rustc.remove("-C", MARK) && !rustc.has("--test");
    let package = env::var("CARGO_PKG_NAME").unwrap_or_default();
    let version = env::var("CARGO_PKG_VERSION").unwrap_or_default();
    let is_library_of =
        |name: &str| package == name && rustc.crate_name() == name.replace('-', "_");
    let (is_wgpu, is_naga, is_own) =
        (is_library_of("wgpu"), is_library_of("naga"), is_library_of("gpu-profile"));

    if let Some(major) = supported_major(&version).filter(|_| is_wgpu && is_marked) {
        return inject(setup, rustc, major, &version);
    }
    if is_naga && is_marked {
        rustc.add_cfgs(["wgsl_out", "feature=\"wgsl-out\""]);
    }
    let fittings = Fitting::beneath(&rustc);
    Fitting::hand_on(&fittings, &rustc)?;
    if is_own {
        own::prepare(&mut rustc, &fittings, is_marked)?;
    } else if let Some(fitting) = fittings.first() {
        own::wake_if_dormant(&mut rustc, fitting)?;
    }
    rustc.run(wrapper)
}
