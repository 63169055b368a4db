//! Sets `cfg(gpu)` where a wgpu version is selected, and `cfg(wgpu_NN)` for that version.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(gpu, wgpu_29, wgpu_30, wgpu_31)");
    // The oldest wins, so that naming one is enough where the default is left on.
    let named = |version: &u32| std::env::var_os(format!("CARGO_FEATURE_WGPU_{version}")).is_some();
    if let Some(version) = [29, 30, 31].into_iter().find(named) {
        println!("cargo::rustc-cfg=gpu");
        println!("cargo::rustc-cfg=wgpu_{version}");
    }
}
