#!/usr/bin/env bash
# How much the attribute adds to the compile time of a crate with 500 one-pass functions.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}/compile-time CARGO_INCREMENTAL=0
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
mkdir "$work/src"
cd "$work"
cp "$root/Cargo.lock" .
cat >Cargo.toml <<EOF
[package]
name = "many"
edition = "2024"

[dependencies]
gpu-profile = { path = "$root/profiler-core" }

# The dependencies' own build is not what is measured.
[profile.release.package."*"]
opt-level = 0
EOF

write() {
    echo "use gpu_profile::wgpu;"
    for number in $(seq 500); do
        echo "$1 pub fn stage$number(encoder: &mut wgpu::CommandEncoder, pipeline: &wgpu::ComputePipeline) {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(pipeline);
            pass.dispatch_workgroups($number, 1, 1);
        }"
    done
}

# Processor time, and the least of five builds, since other load on the machine only adds to it.
TIMEFORMAT=%2U
printf '%-18s%12s%12s%12s\n' "seconds of CPU" plain annotated no_hooks
for command in check build "build --release"; do
    printf '%-18s' "$command"
    for attribute in "" "#[gpu_profile::gpu_profile]" "#[gpu_profile::gpu_profile(no_hooks)]"; do
        : >src/lib.rs
        cargo $command --quiet
        printf '%12s' "$(for _ in 1 2 3 4 5; do
            write "$attribute" >src/lib.rs
            { time cargo $command --quiet; } 2>&1
        done | sort -n | sed -n 1p)"
    done
    echo
done
