//! Turns a device's raw timestamps into nanoseconds on one axis that never runs backwards.

use crate::Reason;

/// The start and the end of some work, in nanoseconds on its device's axis.
pub(super) type GpuInterval = Result<(u64, u64), Reason>;

/// A raw timestamp.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Ticks(pub u64);

/// Host times between which some work must have run.
#[derive(Clone, Copy, Debug)]
pub(super) struct Window {
    pub from: u64,
    pub to: u64,
}

/// A device's interval is impossible if it is longer than twice the host's window plus this many
/// nanoseconds. The factor allows for a wrongly stated period, and the slack for coarse clocks.
const SLACK: u64 = 5_000_000;

/// A timestamp with fewer bits cannot be about to wrap: Vulkan promises counters of at least 36 bits.
const MIN_COUNTER_BITS: u32 = 32;

/// The clock's step is estimated from the first `end` intervals, and is reported after the first
/// `start`.
const STEP_SAMPLES: std::ops::Range<u32> = 16..512;

/// Maps one device's timestamps to its axis, across wraps and resets of the counter.
#[derive(Clone)]
pub(super) struct Clock {
    /// Nanoseconds per tick.
    period: f64,
    /// Added to a raw timestamp, this gives ticks on the axis.
    shift: u64,
    /// The raw end timestamp of the last interval, and that interval's window.
    last: Option<(u64, Window)>,
    /// The greatest common divisor of the lengths and gaps so far, in ticks.
    step: u64,
    /// How many intervals have gone into `step`.
    samples: u32,
}

impl Clock {
    pub fn new(period: f64) -> Self {
        Self { period, shift: 0, last: None, step: 0, samples: 0 }
    }

    /// The step in which the clock moves, in nanoseconds.
    pub fn resolution(&self) -> Option<u64> {
        (self.samples >= STEP_SAMPLES.start && self.step > 0).then(|| self.nanos(self.step).max(1))
    }

    #[inline]
    fn nanos(&self, ticks: u64) -> u64 {
        if self.period == 1.0 { ticks } else { (ticks as f64 * self.period + 0.5) as u64 }
    }

    /// Whether `ticks` can have passed between the host times `from` and `to`.
    #[inline]
    fn fits(&self, ticks: u64, from: u64, to: u64) -> bool {
        self.nanos(ticks) <= to.saturating_sub(from).saturating_mul(2).saturating_add(SLACK)
    }

    /// The ticks from `earlier` to the smaller `later`, if the counter can have wrapped in between.
    fn across_wrap(&self, earlier: u64, later: u64, from: u64, to: u64) -> Option<u64> {
        let bits = u64::BITS - earlier.leading_zeros();
        let ticks = later.wrapping_sub(earlier) & (u64::MAX >> earlier.leading_zeros().min(63));
        (bits >= MIN_COUNTER_BITS && self.fits(ticks, from, to)).then_some(ticks)
    }

    /// Converts two timestamps to an interval on the axis. Equal timestamps give a length of 0: the
    /// work took less than one step of the clock.
    pub fn interval(
        &mut self,
        Ticks(begin): Ticks,
        Ticks(end): Ticks,
        window: Window,
    ) -> GpuInterval {
        // Metal gives all ones for a sample that failed.
        if [begin, end].iter().any(|&stamp| stamp == 0 || stamp == u64::MAX) {
            return Err(Reason::ZeroTimestamp);
        }
        let ticks = match end.checked_sub(begin) {
            Some(ticks) => Some(ticks).filter(|&ticks| self.fits(ticks, window.from, window.to)),
            None => self.across_wrap(begin, end, window.from, window.to),
        };
        let ticks = ticks.ok_or(Reason::ReversedTimestamps)?;

        match self.last {
            // Start the axis early, to leave room for work that ran before this interval but is read
            // later.
            None => {
                self.shift =
                    (((window.to + SLACK) as f64 * 2.0 / self.period) as u64).wrapping_sub(begin)
            }
            Some((last, before))
                if begin < last && !self.fits(last - begin, window.from, before.to) =>
            {
                // The counter wrapped or was reset. After a reset the gap is unknown, and is taken as
                // 0.
                let gap = self.across_wrap(last, begin, before.from, window.to).unwrap_or(0);
                self.shift = self.shift.wrapping_add(last.wrapping_add(gap).wrapping_sub(begin));
            }
            // The host's clock cannot explain this jump forwards, so the work is from before a wrap or
            // a reset.
            Some((last, before))
                if begin > last && !self.fits(begin - last, before.from, window.to) =>
            {
                self.shift = self.shift.wrapping_sub(begin - last);
            }
            // On a coarse clock short work has a length of 0, so the gaps also go into `step`.
            Some((last, _)) if self.samples < STEP_SAMPLES.end => {
                self.step = gcd(self.step, begin.abs_diff(last));
            }
            Some(_) => {}
        }
        let start = (begin.wrapping_add(self.shift) as i64).max(0) as u64;
        let reading = Ok((self.nanos(start), self.nanos(start + ticks)));
        self.shift = self.shift.wrapping_add(begin.wrapping_add(ticks).wrapping_sub(end));
        self.last = Some((end, window));
        if self.samples < STEP_SAMPLES.end {
            (self.step, self.samples) = (gcd(self.step, ticks), self.samples + 1);
        }
        reading
    }
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: u64 = 1_000_000;

    fn read(clock: &mut Clock, begin: u64, end: u64, at_ms: u64) -> GpuInterval {
        clock.interval(Ticks(begin), Ticks(end), Window { from: at_ms * MS, to: (at_ms + 1) * MS })
    }

    fn length(reading: GpuInterval) -> Result<u64, Reason> {
        reading.map(|(start, end)| end - start)
    }

    #[test]
    fn applies_the_period_even_far_into_the_counter() {
        for (period, expected) in [(0.5, 6_000), (1.0, 12_000), (83.333, 999_996)] {
            let mut clock = Clock::new(period);
            let first = read(&mut clock, 1 << 62, (1 << 62) + 12_000, 0).unwrap();
            let second = read(&mut clock, (1 << 62) + 24_000, (1 << 62) + 36_000, 1).unwrap();
            assert_eq!([first.1 - first.0, second.0 - first.1, second.1 - second.0], [expected; 3]);
        }
    }

    #[test]
    fn zero_reversed_and_impossible_stamps_give_no_time() {
        let mut clock = Clock::new(1.0);
        assert_eq!(read(&mut clock, 0, 500, 0), Err(Reason::ZeroTimestamp));
        assert_eq!(read(&mut clock, 500, 0, 0), Err(Reason::ZeroTimestamp));
        assert_eq!(length(read(&mut clock, 500, 500, 0)), Ok(0));
        assert_eq!(read(&mut clock, 900, 500, 0), Err(Reason::ReversedTimestamps));
        assert_eq!(read(&mut clock, 5 << 40, 500, 0), Err(Reason::ReversedTimestamps));
        assert_eq!(read(&mut clock, 500, 5 << 40, 0), Err(Reason::ReversedTimestamps));
        for (begin, end) in [(500, u64::MAX), (u64::MAX, 500), (u64::MAX, u64::MAX)] {
            assert_eq!(read(&mut clock, begin, end, 0), Err(Reason::ZeroTimestamp));
        }
        assert_eq!(length(read(&mut clock, 500, 900, 0)), Ok(400));
    }

    #[test]
    fn a_wrap_inside_or_between_intervals_keeps_times_and_gaps() {
        for top in [1u64 << 36, 1 << 48, 0] {
            let mut clock = Clock::new(1.0);
            let inside = read(&mut clock, top.wrapping_sub(100), 300, 0).unwrap();
            let after = read(&mut clock, 1_000, 1_200, 0).unwrap();
            assert_eq!(
                (inside.1 - inside.0, after.0 - inside.1, after.1 - after.0),
                (400, 700, 200)
            );

            let mut clock = Clock::new(1.0);
            let before = read(&mut clock, top.wrapping_sub(500), top.wrapping_sub(100), 0).unwrap();
            assert_eq!(read(&mut clock, 50, 60, 0), Ok((before.1 + 150, before.1 + 160)));
        }
    }

    #[test]
    fn after_a_reset_the_axis_goes_on() {
        let mut clock = Clock::new(1.0);
        let before = read(&mut clock, 5 << 40, (5 << 40) + 100, 0).unwrap();
        assert_eq!(read(&mut clock, 70, 100, 50), Ok((before.1, before.1 + 30)));
        assert_eq!(read(&mut clock, 170, 200, 50), Ok((before.1 + 100, before.1 + 130)));
    }

    #[test]
    fn work_that_is_read_late_keeps_its_earlier_place() {
        let mut clock = Clock::new(1.0);
        let later = read(&mut clock, 900 * MS, 901 * MS, 100).unwrap();
        assert_eq!(
            read(&mut clock, 810 * MS, 811 * MS, 10),
            Ok((later.0 - 90 * MS, later.1 - 90 * MS))
        );
    }

    #[test]
    fn finds_the_step_of_a_coarse_clock() {
        let mut clock = Clock::new(1.0);
        for round in 1..=16 {
            assert_eq!(clock.resolution(), None);
            let begin = round * 10 * 65_536;
            assert!(read(&mut clock, begin, begin + round % 2 * 65_536, round).is_ok());
        }
        assert_eq!(clock.resolution(), Some(65_536));
    }
}
