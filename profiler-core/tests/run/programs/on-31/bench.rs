#[path = "../job.rs"]
mod job;

fn main() {
    job::Job::new(&job::instance()).run("add");
}
