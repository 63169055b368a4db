// Each invocation does 32 rounds of 256 fused multiply-adds on 16 values, so that few wait for each
// other. `WIDTH` and the type `Real` are set before this text.

alias Four = vec4<Real>;
alias Chains = array<Four, 4>;

// Always zero, which the compiler cannot know. So it can neither fold the sums nor unroll the loop.
@group(0) @binding(0) var<storage, read_write> zero: u32;

fn start(local: u32) -> Chains {
    let x = (Four(1.0, 2.0, 3.0, 4.0) + Real(local % 16u)) / 64.0;
    return Chains(x, -0.5 * x, x + 0.25, 0.125 - x);
}

fn keep(v: Chains) {
    // Never true, as no value grows past 2.
    if dot(v[0] + v[1] + v[2] + v[3], Four(1.0)) > 1000.0 {
        zero = 1u;
    }
}

// `x * x + k` reads the fewest registers.
fn square(v: Chains, k: Four) -> Chains {
    return Chains(fma(v[0], v[0], k), fma(v[1], v[1], k), fma(v[2], v[2], k), fma(v[3], v[3], k));
}

fn square_4(v: Chains, k: Four) -> Chains {
    return square(square(square(square(v, k), k), k), k);
}

@compute @workgroup_size(WIDTH)
fn squares(@builtin(local_invocation_index) local: u32) {
    let rounds = 32u + zero;
    let k = Four(Real(zero) - 0.5);
    var v = start(local);
    for (var done = 0u; done < rounds; done++) {
        v = square_4(square_4(square_4(square_4(v, k), k), k), k);
    }
    keep(v);
}

// `x += k * y` is the form that some GPUs issue two of at once. It turns points around a circle.
fn turn(v: Chains, k: Four) -> Chains {
    let x = array(fma(v[2], k, v[0]), fma(v[3], k, v[1]));
    return Chains(x[0], x[1], fma(x[0], -k, v[2]), fma(x[1], -k, v[3]));
}

fn turn_4(v: Chains, k: Four) -> Chains {
    return turn(turn(turn(turn(v, k), k), k), k);
}

@compute @workgroup_size(WIDTH)
fn turns(@builtin(local_invocation_index) local: u32) {
    let rounds = 32u + zero;
    let k = Four(Real(zero) + 0.25);
    var v = start(local);
    for (var done = 0u; done < rounds; done++) {
        v = turn_4(turn_4(turn_4(turn_4(v, k), k), k), k);
    }
    keep(v);
}
