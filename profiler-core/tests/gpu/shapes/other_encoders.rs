//! Encoders that are not wgpu's, of text or images, whose borrows the hooks must not disturb.

#![forbid(unreachable_code)]

use gpu_profile::gpu_profile;

use crate::rig::{check, check_sources};

#[derive(Default)]
struct CommandEncoder(Vec<usize>);

impl CommandEncoder {
    fn push(&mut self, word: usize) {
        self.0.push(word);
    }

    fn count(&self) -> usize {
        self.0.len()
    }

    fn words(&self) -> &[usize] {
        &self.0
    }

    fn finish(&self) -> Vec<usize> {
        self.0.clone()
    }

    fn submit(&mut self, other: &mut Self) {
        self.0.append(&mut other.0);
    }
}

fn append(encoder: &mut CommandEncoder, word: usize) {
    encoder.push(word);
}

fn count(encoder: &CommandEncoder) -> usize {
    encoder.count()
}

#[test]
fn shared_borrows_stay_shared() {
    #[gpu_profile]
    fn given(encoder: &mut CommandEncoder, other: &mut CommandEncoder) {
        encoder.push(encoder.count());
        append(encoder, count(encoder));
        let words = encoder.words();
        other.push(count(encoder) + words.len());
        encoder.submit(other);
        other.push(0);
    }
    #[gpu_profile]
    fn local() -> Vec<usize> {
        let mut encoder = CommandEncoder(vec![7]);
        encoder.push(encoder.count());
        given(&mut encoder, &mut CommandEncoder::default());
        let words = encoder.words();
        let size = || encoder.count();
        let checked = || {
            assert!(encoder.count() > 1);
        };
        checked();
        let all = encoder.finish();
        assert_eq!((words.len(), size()), (5, 5));
        all
    }
    check_sources(
        0,
        "local!no-gpu-work(given!no-gpu-work)",
        "local!unbracketed(given!unbracketed)",
        |_| assert_eq!(local(), [7, 1, 2, 3, 8]),
    );
}

#[test]
fn a_closure_may_get_its_types_from_a_later_use() {
    #[gpu_profile]
    fn doubled() -> u32 {
        let doubles = [Some(|encoder| u32::pow(encoder, 1) * 2)];
        doubles.iter().flatten().map(|double| double(4)).sum()
    }
    check(0, "doubled!no-gpu-work", |_| assert_eq!(doubled(), 8));
}

#[test]
fn a_statement_that_is_compiled_out_takes_its_hooks_along() {
    #[gpu_profile]
    fn either() -> Vec<usize> {
        #[cfg(not(test))]
        let mut encoder = CommandEncoder(Vec::new());
        #[cfg(not(test))]
        assert!(encoder.finish().is_empty());
        vec![1]
    }
    check(0, "either!no-gpu-work", |_| assert_eq!(either(), [1]));
}
