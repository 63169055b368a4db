#!/usr/bin/env bash
# Saves the first dispatch of each kernel of a program, replays each, and counts how the outputs agree.
# benches/replays.sh PROGRAM [ARGUMENT...]   needs `cargo-gpu-profile` in PATH, and a program with a watched device
set -euo pipefail
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT

GPU_PROFILE_SNAPSHOT=on GPU_PROFILE_SNAPSHOT_DIR=$folder "$@" 2>&1 >/dev/null | grep 'not saved' || true
for file in "$folder"/*.gpusnap; do
    { cargo-gpu-profile inspect --no-experiments --format json "$file" || true; } |
        grep -m1 -oE '"agreement": ?"[a-z]+"' | cut -d'"' -f4 || echo failed
done | sort | uniq -c
