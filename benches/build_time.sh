#!/usr/bin/env bash
# The processor time that gpu-profile's own crates add to a program's release build, beside that of the crate `wgpu`.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}/build-time
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
mkdir "$work/src"
cd "$work"
cp "$root/Cargo.lock" .
: >src/lib.rs
cat >Cargo.toml <<EOF
[package]
name = "empty"
edition = "2024"

[dependencies]
gpu-profile = { path = "$root/profiler-core", default-features = false }
wgpu = "31"
EOF

# Takes the features, and the crates to build again.
TIMEFORMAT='%1U %1S'
rebuild() {
    cargo build --quiet --release --features "$1"
    for crate in "${@:2}"; do cargo clean --quiet --release --package "$crate"; done
    { time cargo build --quiet --release --features "$1"; } 2>&1 | awk '{ print $1 + $2 " s" }'
}

ours=(gpu-profile gpu-profile-macros inventory cpu-time memory-stats)
echo "wgpu             $(rebuild "" wgpu@31)"
echo "default          $(rebuild gpu-profile/default "${ours[@]}")"
echo "off              $(rebuild gpu-profile/default,gpu-profile/off "${ours[@]}")"
echo "no wgpu version  $(rebuild "" "${ours[@]}")"
