use library::job::{Job, instance};

fn main() {
    library::of_the_library(&Job::new(&instance()));
}
