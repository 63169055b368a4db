//! `against` a git revision.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::sandbox::{LAX, Run, Sandbox, row};

crate::tests! {
    a_revision_is_built_without_touching_the_checkout,
    the_revision_gets_its_own_code_or_what_is_shared_is_named,
}

/// Plans that call `varied` once and three times. Those counts show which code each side ran.
const OLD: &str = "job 100 job";
const NEW: &str = "thrice 100 job";

#[track_caller]
fn ran_old_against_new(run: Run) -> Run {
    let report = run.json();
    let calls = ["baseline", "now"].map(|side| &row(&report, "job > varied")[side]["calls"]);
    assert_eq!(calls, [1.0, 3.0], "{report:#}");
    run.exits(0)
}

/// A git repository `work/project` whose bench only hands over to one of ours, which saves building
/// wgpu for it.
struct Project(Sandbox);

impl Project {
    fn new(dependencies: &str) -> Self {
        let this = Self(Sandbox::new());
        let benches =
            "[[bench]]\nname = 'gpu'\nharness = false\n[[bench]]\nname = 'plain'\nharness = false";
        this.write(
            "Cargo.toml",
            &format!("[workspace]\n{}[dependencies]\n{dependencies}\n{benches}", package("demo")),
        );
        this.write("benches/plain.rs", "fn main() { panic!(\"not one of ours\") }");
        this.write(".gitignore", "target\nCargo.lock\n");
        this
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.0.path("work/project").join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// `binary` is an expression for the path of one of ours.
    fn hand_over_to(&self, binary: &str) {
        let source = format!(
            "fn main() {{
                println!(\"{{}}\", std::hint::black_box(\"<gpu-profile paired protocol 1>\").len());
                let mut command = std::process::Command::new({binary});
                panic!(\"{{}}\", std::os::unix::process::CommandExt::exec(command.args(std::env::args().skip(1))));
            }}"
        );
        self.write("benches/gpu.rs", &source);
    }

    fn git(&self, args: &str) -> String {
        let identity =
            ["-C", "work/project", "-c", "user.name=test", "-c", "user.email=test@example.invalid"];
        Run::of(self.0.command("git").args(identity).args(args.split(' '))).exits(0).out
    }

    fn commit(&self) {
        for args in ["init -q", "add .", "commit -q --no-gpg-sign -m next"] {
            self.git(args);
        }
    }

    fn against(&self, args: &str) -> Command {
        let mut command =
            self.0.cli(&format!("against {args} --time 0.5 --gate {LAX} -f json --offline"));
        command.current_dir(self.0.path("work/project"));
        command
    }
}

fn package(name: &str) -> String {
    format!("[package]\nname = '{name}'\nedition = '2021'\n")
}

fn the_revision_gets_its_own_code_or_what_is_shared_is_named() {
    let project = Project::new("");
    let root = project.0.path("work/project");
    let manifest = fs::read_to_string(root.join("Cargo.toml")).unwrap();
    let dependency = format!("[dependencies]\ninner.path = {:?}", root.join("inner"));
    project.write("Cargo.toml", &manifest.replace("[dependencies]", &dependency));
    project.write("inner/Cargo.toml", &package("inner"));
    project.write(".cargo/config.toml", "[env]\nSIDE = { value = 'side', relative = true }");
    std::os::unix::fs::symlink(root.join("side"), root.join("link")).unwrap();
    let set = |name: &str, plan: &str| {
        let binary = project.0.binary(name, plan);
        project.write("inner/src/lib.rs", &format!("pub const SIDE: &str = {binary:?};"));
        project.write("side", binary.to_str().unwrap());
    };
    let run = |binary: &str| {
        project.hand_over_to(binary);
        set("old", OLD);
        project.commit();
        set("new", NEW);
        Run::of(&mut project.against("HEAD"))
    };

    // A side with any of the three from the other's tree does not start.
    let all = "{ let all = [inner::SIDE, include_str!(env!(\"SIDE\")), include_str!(\"../link\")]; \
               assert_eq!(all, [all[0]; 3]); all[0] }";
    assert!(!ran_old_against_new(run(all)).out.contains("both sides"));
    let side = root.join("side");
    run(&format!("include_str!({side:?})"))
        .exits(2)
        .says("project/side, so both sides have the new code");
}

fn a_revision_is_built_without_touching_the_checkout() {
    let project = Project::new("neighbour.path = '../../neighbour'");
    let (sandbox, git) = (&project.0, |args| project.git(args));
    project.write("../../neighbour/Cargo.toml", &format!("[workspace]\n{}", package("neighbour")));
    project.write("../../neighbour/src/lib.rs", "");
    project.hand_over_to(&format!("{:?}", sandbox.binary("old", OLD)));
    project.commit();
    project.hand_over_to(&format!("{:?}", sandbox.binary("new", NEW)));
    let state = || (git("status --porcelain"), git("worktree list"), git("reflog"), git("diff"));
    let before = state();
    let command = |args| project.against(args);

    ran_old_against_new(Run::of(&mut command("HEAD")))
        .says("neighbour, which the revision does not hold")
        .says(&git("rev-parse HEAD")[..10]);
    Run::of(&mut command("no-such-branch")).exits(2).says("does not know the revision");

    // Interrupted while one side hangs.
    sandbox.binary("new", "hang 1 job");
    let pid_files = ["old.pid", "new.pid"].map(|file| sandbox.path(file));
    pid_files.iter().for_each(|file| fs::remove_file(file).unwrap());
    let mut child = command("HEAD").stderr(Stdio::null()).spawn().unwrap();
    let pids = loop {
        let pids = pid_files.each_ref().map(|file| fs::read_to_string(file).unwrap_or_default());
        if pids.iter().all(|pid| !pid.is_empty()) {
            break pids;
        }
        assert!(child.try_wait().unwrap().is_none(), "the command ended by itself");
        std::thread::sleep(Duration::from_millis(50));
    };
    let kill =
        |args: String| Run::of(sandbox.command("sh").args(["-c", &format!("kill {args}")])).code;
    assert_eq!(kill(format!("-INT {}", child.id())), Some(0));
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert!(pids.iter().all(|pid| kill(format!("-0 {pid}")) != Some(0)), "a side is still running");
    assert_eq!(fs::read_dir(sandbox.path("tmp")).unwrap().count(), 0);
    assert!(sandbox.path("neighbour/Cargo.toml").exists());
    assert_eq!(state(), before);
}
