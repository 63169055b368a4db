#!/usr/bin/env bash
# Runs the binaries that pack.sh put beside it. All that they print goes to RESULTS/log.txt too.
set -uo pipefail
here=$(cd "$(dirname "$0")" && pwd)
all=(accuracy examples overhead custom tests rates)
mkdir -p "${1:?usage: measure.sh RESULTS [PART...], where the parts are: ${all[*]}}" && cd "$1" || exit 2
shift
[ $# -gt 0 ] || set -- "${all[@]}"

part() {
    case $1 in
    accuracy) "$here/accuracy" --bench ;;
    examples) for example in image lampshade frame_loop diagnose peaks; do "$here/$example" || return; done ;;
    overhead) "$here/overhead" --bench ;;
    custom) for _ in {1..10}; do "$here/wgpu-with-default" && "$here/wgpu-with-custom" || return; done ;;
    tests) "$here/gpu" --skip diagnostics ;;
    rates)
        local runs status=0
        runs=$(mktemp -d)
        # shellcheck disable=SC2086 # RATES is a list of that example's arguments.
        "$here/detection_rates" --stages "$here/stages" --cli "$here/cargo-gpu-profile" --folder "$runs" ${RATES:-library=20 rare=5 neighbour=10 against-loaded=5} || status=$?
        rm -r "$runs"
        return $status
        ;;
    *)
        echo "$1 is none of the parts: ${all[*]}"
        return 2
        ;;
    esac
}

failed=()
for name in "$@"; do
    start=$SECONDS
    part "$name" 2>&1 | tee -a log.txt || failed+=("$name")
    echo "== $name took $((SECONDS - start)) s" | tee -a log.txt
done
[ ${#failed[@]} = 0 ] || { echo "failed: ${failed[*]}" | tee -a log.txt && exit 1; }
