//! However a run ends, its outputs hold all of its work, and the program ends as it would have.

use std::sync::{Arc, Mutex};

use gpu_profile::wgpu::{self, BufferUsages as Usage};
use gpu_profile::{Level, LogOutput, Settings, Timeline};

use crate::live::{functions_in, heads};
use crate::processes::stderr;
use crate::rig::{self, each_watched, leaf, shape};

#[cfg(unix)]
pub use signals::{
    idle, install_chaining_handler, is_default, restore_default_handler, set_up_signals,
};

const THREE_CALLS: &str = "leaf([p]) leaf([p]) leaf([p])";

/// The log of a program that takes these steps, and the shape of its capture.
fn outputs(steps: &str) -> (String, String) {
    let folder = tempfile::tempdir().unwrap();
    let capture = folder.path().join("run");
    let variables = [("GPU_PROFILE", "on"), ("GPU_PROFILE_CAPTURE", capture.to_str().unwrap())];
    let log = stderr(steps, &variables);
    let run = Timeline::load(&capture).unwrap();
    assert!(!run.is_cut_short() && folder.path().read_dir().unwrap().count() == 1, "{steps}");
    (log, shape(&run))
}

#[test]
fn each_ending_keeps_all_the_work() {
    for steps in [
        "leaf leaf leaf panic",
        "attach leaf leaf leaf panic",
        "leaf leaf leaf wait destroy",
        "named-main leaf leaf leaf",
        "look leaf leaf leaf",
        "leaf attach leaf drop leaf",
        "leaf attach-badly leaf leaf",
        "leaf leaf leaf callback-exit",
        "leaf leaf leaf locked-exit",
        "leaf leaf leaf fatal-callbacks exit",
        "leaf leaf leaf fatal-callbacks destroy exit",
    ] {
        let (log, shape) = outputs(steps);
        assert_eq!(shape, THREE_CALLS, "{steps}: {log}");
        let calls =
            log.lines().find_map(|line| line.strip_prefix("leaf ")?.split_whitespace().next());
        assert_eq!((heads(&log), calls), (vec!["summary"], Some("3")), "{steps}: {log}");
    }
}

#[test]
fn the_files_of_the_environment_go_on_through_a_profiler_with_another_log() {
    assert_eq!(outputs("leaf attach-quietly leaf drop leaf").1, THREE_CALLS);
}

#[test]
fn where_a_plain_device_cannot_be_polled_its_last_work_is_reported_as_unmeasured() {
    for (end, reason) in [
        ("panic", "cut-short"),
        ("locked-exit", "cut-short"),
        ("fatal-callbacks destroy exit", "device-lost"),
    ] {
        let (log, shape) = outputs(&format!("plain attach leaf collect leaf {end}"));
        assert_eq!(shape, format!("leaf([p]) leaf!{reason}([p]!{reason})"), "{end}: {log}");
    }
}

#[test]
fn only_a_device_with_work_takes_a_file_and_no_other_file_is_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let [asked, earlier, free] =
        ["run.json", "run-2.json", "run-3.json"].map(|name| folder.path().join(name));
    let variables = [("GPU_PROFILE_TRACE", asked.to_str().unwrap())];
    std::fs::write(&earlier, "an earlier trace").unwrap();

    let log = stderr("wait", &variables);
    assert!(!asked.exists() && log.contains("no work was recorded"), "{log}");

    let log = stderr("look second-device leaf leaf", &variables);
    assert!(log.contains(&format!("this trace goes to {}", free.display())), "{log}");
    assert_eq!([&asked, &free].map(|path| functions_in(&std::fs::read(path).unwrap())), [1, 2]);
    assert_eq!(std::fs::read_to_string(earlier).unwrap(), "an earlier trace");
}

#[test]
fn callbacks_that_our_poll_finds_due_wait_in_order_for_the_programs_next() {
    each_watched(|gpu| {
        let folder = tempfile::tempdir().unwrap();
        let log = LogOutput::File(folder.path().join("log"));
        let profiler = gpu.attach_with(Settings::new().level(Level::Basic).log_output(log));
        let ran = Arc::new(Mutex::new(Vec::new()));
        let buffers = [0, 1, 2].map(|_| rig::buffer(&gpu.device, 4, Usage::MAP_READ));
        let map = |number: usize| {
            let ran = ran.clone();
            buffers[number]
                .map_async(wgpu::MapMode::Read, .., move |_| ran.lock().unwrap().push(number));
        };
        gpu.run(|encoder| leaf(encoder, gpu));
        (0..2).for_each(map);
        drop(profiler);
        assert_eq!(*ran.lock().unwrap(), [0; 0]);
        map(2);
        gpu.wait();
        assert_eq!(*ran.lock().unwrap(), [0, 1, 2]);
    });
}

#[cfg(unix)]
#[allow(unsafe_code, reason = "the standard library has no signals")]
mod signals {
    use std::io::{BufRead, BufReader};
    use std::os::unix::process::ExitStatusExt;
    use std::process::{ExitStatus, Stdio};
    use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
    use std::time::{Duration, Instant};

    use super::*;
    use crate::processes::command;

    static WAS_INTERRUPTED: AtomicBool = AtomicBool::new(false);
    static PREVIOUS: AtomicUsize = AtomicUsize::new(libc::SIG_DFL);

    extern "C" fn handler(signal: i32) {
        let previous = PREVIOUS.load(SeqCst);
        if previous > libc::SIG_IGN {
            // SAFETY: any other value is a handler.
            unsafe { std::mem::transmute::<usize, extern "C" fn(i32)>(previous)(signal) };
        }
        WAS_INTERRUPTED.store(true, SeqCst);
    }

    pub fn install_chaining_handler() {
        let handler = handler as extern "C" fn(i32) as usize;
        // SAFETY: the handler only uses atomics.
        PREVIOUS.store(unsafe { libc::signal(libc::SIGINT, handler) }, SeqCst);
    }

    pub fn set_up_signals(steps: &str) {
        // A shell has its background jobs ignore Ctrl-C, and `nohup` a closed terminal.
        for signal in [libc::SIGINT, libc::SIGHUP] {
            // SAFETY: the default needs no handler.
            unsafe { libc::signal(signal, libc::SIG_DFL) };
        }
        if steps.contains("early-handler") {
            install_chaining_handler();
        }
    }

    pub fn is_default() -> bool {
        // SAFETY: zeros are a valid `sigaction`, and a null action only reads the present one.
        unsafe {
            let mut present: libc::sigaction = std::mem::zeroed();
            libc::sigaction(libc::SIGINT, std::ptr::null(), &mut present);
            present.sa_sigaction == libc::SIG_DFL
        }
    }

    /// Puts Ctrl-C back to its default, and waits until the profiler has noticed.
    pub fn restore_default_handler() {
        set_up_signals("");
        let deadline = Instant::now() + Duration::from_secs(30);
        while is_default() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// Polls until the program's own handler has run, and goes on for a little after that.
    pub fn idle(gpu: &rig::Gpu) {
        println!("\nidle");
        while !WAS_INTERRUPTED.load(SeqCst) {
            gpu.device.poll(wgpu::PollType::Poll).unwrap();
            std::thread::sleep(Duration::from_millis(5));
        }
        std::thread::sleep(Duration::from_millis(300));
        gpu.run(|encoder| leaf(encoder, gpu));
    }

    /// Sends the idle program a signal, with `when_streamed` only once its capture has three calls.
    /// Returns how it ended, its log, and the capture.
    fn signal(steps: &str, signal: i32, when_streamed: bool) -> (ExitStatus, String, Timeline) {
        let folder = tempfile::tempdir().unwrap();
        let capture = folder.path().join("run");
        let variables = [("GPU_PROFILE", "on"), ("GPU_PROFILE_CAPTURE", capture.to_str().unwrap())];
        let mut program = command(1, steps, &variables);
        let mut child = program.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
        assert!(lines.map(Result::unwrap).any(|line| line == "idle"));
        let deadline = Instant::now() + Duration::from_secs(60);
        let is_streamed = || Timeline::load(&capture).is_ok_and(|run| shape(&run) == THREE_CALLS);
        while when_streamed && !is_streamed() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(20));
        }
        // SAFETY: the process is our child.
        unsafe { libc::kill(child.id() as i32, signal) };
        let output = child.wait_with_output().unwrap();
        (
            output.status,
            String::from_utf8(output.stderr).unwrap(),
            Timeline::load(&capture).unwrap(),
        )
    }

    #[test]
    fn a_fatal_signal_completes_the_outputs_and_still_kills() {
        for fatal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
            let (status, log, run) = signal("leaf leaf leaf idle", fatal, false);
            assert_eq!((status.signal(), heads(&log)), (Some(fatal), vec!["summary"]), "{log}");
            assert_eq!((shape(&run).as_str(), run.is_cut_short()), (THREE_CALLS, false));
        }
    }

    #[test]
    fn no_handler_is_installed_before_the_first_work() {
        let log = stderr("show-handler leaf show-handler", &[("GPU_PROFILE", "on")]);
        assert!(log.contains("default true\ndefault false"), "{log}");
    }

    #[test]
    fn a_signal_that_is_put_back_to_its_default_still_completes_the_outputs() {
        let steps = "leaf late-handler leaf leaf default-handler idle";
        let (status, log, _) = signal(steps, libc::SIGINT, false);
        assert_eq!((status.signal(), heads(&log)), (Some(libc::SIGINT), vec!["summary"]), "{log}");
    }

    #[test]
    fn a_program_with_a_handler_of_its_own_goes_on_and_is_profiled() {
        for steps in ["early-handler leaf leaf idle", "leaf late-handler leaf idle"] {
            let (status, log, run) = signal(steps, libc::SIGINT, false);
            assert_eq!((status.code(), shape(&run).as_str()), (Some(0), THREE_CALLS), "{log}");
        }
    }

    #[test]
    fn work_reaches_the_files_while_the_program_only_polls() {
        let (_, log, run) = signal("leaf leaf leaf idle", libc::SIGKILL, true);
        assert_eq!(shape(&run), THREE_CALLS, "{log}");
    }
}
