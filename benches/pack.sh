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

# Builds targets with these features, and copies each binary under its name and this suffix.
build() {
    local features=$1 suffix=$2 file name
    shift 2
    cargo build --release --workspace --features "$features" --message-format json-render-diagnostics "$@" |
        sed -n 's/.*"executable":"\([^"]*\)".*/\1/p' >"$work/built"
    while read -r file; do
        name=$(basename "$file" | sed -E 's/-[0-9a-f]{16}$//')
        strip -o "$work/figures/$name$suffix" "$file"
    done <"$work/built"
}

build nvml "" --bench accuracy --bench overhead --bench stages --test gpu --bin cargo-gpu-profile \
    --example image --example frame_loop --example detection_rates
build wgpu-30 -30 --bench overhead --example lampshade
rm -f "$work/figures/cargo-gpu-profile-30"
cp benches/measure.sh "$work/figures"
# The binaries share most of their code, which a dictionary as large as two of them finds.
tar -c -C "$work" figures | xz --lzma2=preset=3,dict=32MiB >"$archive"
echo "Wrote $archive"
