//! A distribution of times in bounded memory.

/// Each power of two has `1 << BITS` buckets, so a bucket's middle is within 0.8% of its values.
const BITS: u32 = 6;

/// Counts in buckets whose width grows with their value.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Histogram {
    /// The buckets in use and their counts, sorted.
    pub buckets: Vec<(u16, u64)>,
}

impl Histogram {
    pub const LAST_BUCKET: u16 = Self::bucket(u64::MAX);

    pub const fn bucket(value: u64) -> u16 {
        let shift = (u64::BITS - value.leading_zeros()).saturating_sub(BITS + 1);
        ((shift << BITS) + (value >> shift) as u32) as u16
    }

    /// The value that stands for all those in `bucket`.
    pub fn middle(bucket: u16) -> u64 {
        let shift = (u32::from(bucket) >> BITS).saturating_sub(1);
        let lowest = (u64::from(bucket) - u64::from(shift << BITS)) << shift;
        lowest + ((1 << shift) >> 1)
    }

    pub fn add(&mut self, value: u64) {
        self.add_to(Self::bucket(value), 1);
    }

    pub fn merge(&mut self, other: &Self) {
        for &(bucket, count) in &other.buckets {
            self.add_to(bucket, count);
        }
    }

    /// The value with `rank` others below it.
    pub fn at_rank(&self, rank: u64) -> Option<u64> {
        let mut seen = 0_u64;
        self.buckets.iter().find_map(|&(bucket, count)| {
            seen = seen.saturating_add(count);
            (seen > rank).then(|| Self::middle(bucket))
        })
    }

    fn add_to(&mut self, bucket: u16, count: u64) {
        match self.buckets.binary_search_by_key(&bucket, |entry| entry.0) {
            Ok(at) => self.buckets[at].1 = self.buckets[at].1.saturating_add(count),
            Err(at) => self.buckets.insert(at, (bucket, count)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Histogram;

    #[test]
    fn a_bucket_stands_for_its_values_within_the_stated_error() {
        let mut random = fastrand::Rng::with_seed(1);
        let values = (0..100_000).map(|_| random.u64(..) >> random.u32(..64));
        for value in values.chain(0..1000).chain([u64::MAX]) {
            let middle = Histogram::middle(Histogram::bucket(value));
            assert!(middle.abs_diff(value) <= value / 128, "{value} became {middle}");
        }
    }
}
