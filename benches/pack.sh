#!/usr/bin/env bash
# Packs all that measures the docs' figures, for a Linux machine that has a GPU and no Rust.
#
#   benches/pack.sh figures.tar.xz
#   tar -xf figures.tar.xz && figures/measure.sh RESULTS [PART...]     # on that machine
set -euo pipefail
archive=$(realpath "${1:?usage: benches/pack.sh ARCHIVE.tar.xz}")
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
mkdir "$work/figures"

# Builds targets with these features, and copies each binary under its name.
build() {
    local features=$1 file name
    shift
    cargo build --release --workspace --features "$features" --message-format json-render-diagnostics "$@" |
        sed -n 's/.*"executable":"\([^"]*\)".*/\1/p' >"$work/built"
    while read -r file; do
        name=$(basename "$file" | sed -E 's/-[0-9a-f]{16}$//')
        strip -o "$work/figures/$name" "$file"
    done <"$work/built"
}

# wgpu-profiler and lampshade are on wgpu 30.
build wgpu-30,nvml --bench accuracy --bench overhead --bench stages --test gpu --bin cargo-gpu-profile \
    --example image --example frame_loop --example lampshade --example diagnose --example peaks \
    --example detection_rates
target=${CARGO_TARGET_DIR:-$PWD/target}
for features in "" custom; do
    cargo build --release --manifest-path benches/custom_feature/Cargo.toml --target-dir "$target" --features "$features"
    cp "$target/release/custom-feature" "$work/figures/wgpu-with-${features:-default}"
done
cp benches/measure.sh "$work/figures"
# The binaries share most of their code, which a dictionary as large as two of them finds.
tar -c -C "$work" figures | xz --lzma2=preset=3,dict=32MiB >"$archive"
echo "Wrote $archive"
