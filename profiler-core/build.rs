//! Sets `cfg(gpu)` where a wgpu version is selected, and `cfg(wgpu_31)` where that is 31.

fn main() {
    let feature = |name: &str| std::env::var_os(format!("CARGO_FEATURE_{name}")).is_some();
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(gpu, wgpu_31)");
    if feature("WGPU_30") || feature("WGPU_31") {
        println!("cargo::rustc-cfg=gpu");
    }
    if feature("WGPU_31") && !feature("WGPU_30") {
        println!("cargo::rustc-cfg=wgpu_31");
    }
}
