//! Seeded random kernels. Each adds up its own flops, which makes a reference for the counters.

use std::fmt::Write;

use super::rig::{Rig, kernel};
use crate::shader::count::lockstep::replay;
use crate::timeline::Metric::Flops;

/// Where a statement stands.
#[derive(Clone, Copy)]
struct Place {
    depth: u32,
    in_loop: bool,
    /// The functions that it may call.
    callees: u32,
}

struct Generator {
    random: fastrand::Rng,
    text: String,
}

impl Generator {
    fn block(&mut self, place: Place) {
        self.text.push_str("{\n");
        (0..self.random.u32(1..4)).for_each(|_| self.statement(place));
        let jumps = if place.in_loop { &["return", "break", "continue"][..] } else { &["return"] };
        if place.depth > 0 && self.random.u32(..3) == 0 {
            let jump = jumps[self.random.usize(..jumps.len())];
            writeln!(self.text, "if roll(3u) == 0u {{ {jump}; }}").unwrap();
        }
        self.text.push_str("}\n");
    }

    fn statement(&mut self, place: Place) {
        let inner = Place { depth: place.depth + 1, ..place };
        let looped = Place { in_loop: true, ..inner };
        match self.random.u32(..if place.depth < 2 { 9 } else { 3 }) {
            0 if place.callees > 0 => {
                writeln!(self.text, "f{}();", self.random.u32(..place.callees)).unwrap();
            }
            1 => self.text.push_str("state ^= input[roll(999u)]; flops = flops + 1.0 + 1.0;\n"),
            3 | 4 => {
                self.text.push_str("if roll(3u) < 2u && roll(5u) > 0u ");
                self.block(inner);
                if self.random.bool() {
                    self.text.push_str("else ");
                    self.block(inner);
                }
            }
            5 => {
                self.text.push_str("switch roll(4u) { case 0u, 2u: ");
                self.block(inner);
                self.text
                    .push_str("case 1u: { if roll(2u) == 0u { break; } flops += 1.0; } default: ");
                self.block(inner);
                self.text.push_str("}\n");
            }
            6 | 7 => {
                self.text.push_str("for (var k = roll(2u); k < 1u; k++) ");
                self.block(looped);
            }
            8 => {
                self.text.push_str("{ var k = roll(2u); loop { ");
                self.block(looped);
                self.text.push_str("continuing { flops += 1.0; k++; break if k > 1u; } } }\n");
            }
            _ => self.text.push_str("flops += 1.0;\n"),
        }
    }
}

#[test]
fn random_kernels_count_their_flops_and_keep_their_outputs() {
    let rig = Rig::new();
    for seed in 0..8 {
        let text = "var<private> flops: f32; var<private> state: u32;
            fn roll(n: u32) -> u32 { state = state * 747796405u + 1u; return (state >> 9u) % n; }\n";
        let mut generator = Generator { random: fastrand::Rng::with_seed(seed), text: text.into() };
        for callees in 0..2 {
            write!(generator.text, "fn f{callees}() ").unwrap();
            generator.block(Place { depth: 0, in_loop: false, callees });
        }
        let body = "state = i * 2654435761u; f1(); f0(); output[i] = u32(flops); output[i + 256u] = state;";
        let outcome = rig.run(kernel(&generator.text, "256", body), &[], &[[1, 1, 1]]);
        let flops: u64 = outcome.output[..256].iter().map(|&flops| u64::from(flops)).sum();
        assert_eq!(outcome.total(Flops), flops, "{}", generator.text);

        // The sample holds every lane and round here, so its replay must find the same flops.
        let (plan, layout) = (&outcome.decoder.plan, outcome.decoder.layout);
        let sample = &outcome.bytes.as_chunks().0[layout.sample_start() as usize..];
        let seen = replay(plan, layout.sample.unwrap(), sample);
        let costs = plan.sites.iter().map(|site| site.cost.get(Flops).unwrap_or(0) as f64);
        let replayed: f64 = costs.zip(seen).map(|(cost, seen)| cost * seen.lanes).sum();
        assert_eq!(replayed, flops as f64, "{}", generator.text);
    }
}
