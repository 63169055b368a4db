//! Lists the sites of a library, none of which it calls.

fn main() {
    assert_eq!(library::answer(), 42);
    let names: Vec<_> = gpu_profile::sites().iter().map(|site| site.name()).collect();
    println!("sites: {}", names.join(" "));
}
