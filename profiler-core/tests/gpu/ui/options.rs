use gpu_profile::gpu_profile;

#[gpu_profile(nmae = "blur")]
fn unknown() {}

#[gpu_profile("blur")]
fn no_key() {}

#[gpu_profile(name = "a", name = "b")]
fn repeated() {}

#[gpu_profile(bytes)]
fn no_value() {}

#[gpu_profile(name = "")]
fn empty() {}

#[gpu_profile(category = 3)]
fn not_a_string() {}

#[gpu_profile(passes_only = true)]
fn a_value_too_many() {}

#[gpu_profile(skip, name = "a")]
fn pointless() {}

#[gpu_profile]
#[gpu_profile(name = "a")]
fn twice() {}

// The functions are still there, so using them adds no error.
fn main() {
    let _ = [unknown, no_key, repeated, no_value, empty, not_a_string, a_value_too_many, pointless, twice];
}
