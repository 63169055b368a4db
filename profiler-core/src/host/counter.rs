//! Reads the host's clock through the processor's cycle counter, where Linux keeps its own time by it.
//!
//! Asking the system twice for each call would add a third to what recording costs. So a thread asks
//! it about every half millisecond, and counts cycles in between.

use std::cell::Cell;
use std::sync::LazyLock;

/// How many ticks a reading of the system's clock is carried forward: 0.5 ms at 2 GHz.
const REACH: u64 = 1 << 20;
/// A reading that took more ticks than this was interrupted, and ties the clocks together too loosely.
const LONGEST_READING: u64 = 512;
/// Two stretches agree if their rates differ by less than one part in this many.
const AGREEMENT: u32 = 2048;

/// The kernel chooses the counter only if it runs at one rate, and alike on all cores.
static IS_SOUND: LazyLock<bool> = LazyLock::new(|| {
    let source = "/sys/devices/system/clocksource/clocksource0/current_clocksource";
    std::fs::read(source).is_ok_and(|name| name == b"tsc\n")
});

/// The last time that a thread read both clocks together.
struct Anchor {
    ticks: Cell<u64>,
    nanos: Cell<u64>,
    /// Nanoseconds to 2³² ticks, over the stretch that ended here.
    rate: Cell<u32>,
    /// [`REACH`], or 0 while the last two stretches disagree, as after a suspension.
    reach: Cell<u64>,
    /// The last answer, since time must not run backwards when the anchor moves.
    latest: Cell<u64>,
}

thread_local! {
    static ANCHOR: Anchor = const { Anchor::new() };
}

/// What `system` would say, to within half a microsecond while the system keeps its pace.
#[inline(always)]
pub(super) fn now(system: fn() -> u64) -> u64 {
    ANCHOR.with(|anchor| anchor.now(ticks, || *IS_SOUND, system))
}

#[inline(always)]
#[allow(unsafe_code)]
fn ticks() -> u64 {
    // SAFETY: every x86-64 processor has the instruction, which touches no memory.
    unsafe { std::arch::x86_64::_rdtsc() }
}

impl Anchor {
    const fn new() -> Self {
        Self {
            ticks: Cell::new(0),
            nanos: Cell::new(0),
            rate: Cell::new(0),
            reach: Cell::new(0),
            latest: Cell::new(0),
        }
    }

    #[inline(always)]
    fn now(
        &self,
        ticks: impl Fn() -> u64,
        is_sound: impl FnOnce() -> bool,
        system: impl FnOnce() -> u64,
    ) -> u64 {
        let reach = self.reach.get();
        // The counter is not even read before it is trusted: a sandbox may emulate it, slowly.
        let passed = if reach > 0 { ticks().wrapping_sub(self.ticks.get()) } else { 0 };
        let now = if passed < reach {
            self.nanos.get() + ((passed * u64::from(self.rate.get())) >> 32)
        } else {
            self.ask(ticks, is_sound, system)
        };
        self.latest.set(self.latest.get().max(now));
        self.latest.get()
    }

    #[inline(never)]
    fn ask(
        &self,
        ticks: impl Fn() -> u64,
        is_sound: impl FnOnce() -> bool,
        system: impl FnOnce() -> u64,
    ) -> u64 {
        if !is_sound() {
            return system();
        }
        let (before, nanos) = (ticks(), system());
        let took = ticks().wrapping_sub(before);
        let at = before.wrapping_add(took / 2);
        let passed = at.wrapping_sub(self.ticks.get());
        if took <= LONGEST_READING && passed >= REACH {
            let lasted = nanos.saturating_sub(self.nanos.get());
            // A counter of less than 1 GHz has no rate that fits, and is never trusted.
            let rate = u32::try_from((u128::from(lasted) << 32) / u128::from(passed)).unwrap_or(0);
            let holds = rate.abs_diff(self.rate.replace(rate)) < rate / AGREEMENT;
            self.reach.set(if holds { REACH } else { 0 });
            self.ticks.set(at);
            self.nanos.set(nanos);
        }
        nanos
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Reads the clock every 5 ns for 20 ms, where `counter` gives the ticks at a true time.
    /// Returns the greatest error, and how many readings of the second half asked the system.
    fn run(is_sound: bool, counter: impl Fn(u64) -> u64) -> (u64, usize) {
        let (anchor, mut random) = (Anchor::new(), fastrand::Rng::with_seed(1));
        let (time, mut asked, mut last) = (Cell::new(7_000_000), 0, 0);
        let errors = (0..4_000_000).map(|reading| {
            time.set(time.get() + 5);
            let system = || {
                asked += usize::from(reading >= 2_000_000);
                let interruption = if random.u8(..4) == 0 { 30_000 } else { 0 };
                time.set(time.get() + random.u64(20..60) + interruption);
                time.get() - random.u64(..20)
            };
            let now = anchor.now(|| counter(time.get()), || is_sound, system);
            assert!(now >= std::mem::replace(&mut last, now));
            now.abs_diff(time.get())
        });
        (errors.max().unwrap(), asked)
    }

    #[test]
    fn a_steady_counter_gives_the_time_and_spares_the_system() {
        let (error, asked) = run(true, |time| (time * 27 / 10).wrapping_sub(50_000_000));
        assert!(error < 100 && asked < 50, "{error} {asked}");
    }

    #[test]
    fn a_counter_that_jumps_or_is_slow_gives_no_wrong_time() {
        assert!(run(true, |time| time % 19_000_000 * 3).0 < 100);
        assert!(run(true, |time| time * 3 + (time / 15_000_000) * (1 << 40)).0 < 100);
        assert!(run(true, |time| time / 40).0 < 100);
    }

    #[test]
    fn a_counter_that_the_kernel_does_not_use_is_never_read() {
        assert_eq!(run(false, |_| unreachable!()).1, 2_000_000);
    }

    #[test]
    fn this_machines_time_lies_between_two_readings_of_the_system() {
        let system = crate::host::system_now;
        let end = system() + 20_000_000;
        while system() < end {
            let (before, now, after) = (system(), now(system), system());
            assert!(
                (before.saturating_sub(2_000)..after + 2_000).contains(&now),
                "{before} {now} {after}"
            );
        }
    }
}
