//! The timing loops that benchmarks call.

use std::fmt;
use std::time::Duration;

use criterion::Bencher;

use super::args::ARGS;
use super::batch::{Job, Routine};
use super::measurement::GpuTime;
use super::{counting, session, worker};
use crate::Profiler;
use crate::wgpu::CommandEncoder;

/// GPU timing loops for criterion's `Bencher`.
pub trait GpuBencher<'b>: sealed::Sealed {
    /// Times the work of `routine`, and each annotated function, pass and kernel in it.
    ///
    /// Many iterations share one encoder and one submission. On a watched device all of an
    /// iteration's work is timed, also what a library encodes on threads of its own. On a plain
    /// device it is the work on this encoder, or only the annotated functions' passes where the
    /// device cannot write timestamps between passes.
    ///
    /// # Panics
    /// When the GPU does not finish, or the device is lost.
    fn iter_gpu<R>(&mut self, profiler: &Profiler, routine: impl FnMut(&mut CommandEncoder) -> R) {
        self.gpu(profiler).iter(routine);
    }

    /// A timing loop with options: set-up, a cold cache, or code that submits by itself.
    fn gpu<'a>(&'a mut self, profiler: &'a Profiler) -> GpuLoop<'a, 'b>;
}

impl<'b> GpuBencher<'b> for Bencher<'b, GpuTime> {
    fn gpu<'a>(&'a mut self, profiler: &'a Profiler) -> GpuLoop<'a, 'b> {
        GpuLoop { bencher: self, profiler, setup: None, cold: false, annotated_only: false }
    }
}

mod sealed {
    pub trait Sealed {}

    impl Sealed for criterion::Bencher<'_, crate::bench::measurement::GpuTime> {}
}

type Setup<'a> = Box<dyn FnMut(&mut CommandEncoder) + 'a>;

/// A timing loop being put together. See [`GpuBencher::gpu`].
#[must_use = "nothing runs until `iter` or `iter_submitting` is called"]
pub struct GpuLoop<'a, 'b> {
    bencher: &'a mut Bencher<'b, GpuTime>,
    profiler: &'a Profiler,
    setup: Option<Setup<'a>>,
    cold: bool,
    annotated_only: bool,
}

impl<'a> GpuLoop<'a, '_> {
    /// Runs `setup` before each iteration, untimed, such as to reset the input of an in-place sort.
    ///
    /// Each iteration is then submitted by itself once its set-up has finished, so both may also
    /// write through the queue.
    pub fn setup(mut self, setup: impl FnMut(&mut CommandEncoder) + 'a) -> Self {
        self.setup = Some(Box::new(setup));
        self
    }

    /// Evicts the GPU's cache before each iteration, after the set-up, by reading 256 MiB of other
    /// data.
    pub fn cold(mut self, on: bool) -> Self {
        self.cold = on;
        self
    }

    /// Makes the benchmark's time that of its annotated functions alone.
    ///
    /// This leaves out any work that the routine does outside them. On a plain device it also leaves
    /// out the gaps between them and the cost of their timestamps, some microseconds for each pass.
    pub fn annotated_only(mut self, on: bool) -> Self {
        self.annotated_only = on;
        self
    }

    /// Times the work that `routine` puts on the encoder, as [`GpuBencher::iter_gpu`] does.
    ///
    /// # Panics
    /// When the GPU does not finish, or the device is lost.
    pub fn iter<R>(self, mut routine: impl FnMut(&mut CommandEncoder) -> R) {
        self.run(Routine::Encodes(&mut |encoder| drop(routine(encoder))));
    }

    /// Times a routine that makes its own encoders and submits them, and may wait for them.
    ///
    /// On a watched device all the work that any thread encodes during the call is timed, so the
    /// routine must not return before a library's thread has submitted it. On a plain device the
    /// annotated functions that it calls are. The host's time between submissions is left out.
    ///
    /// # Panics
    /// When the GPU does not finish, or the device is lost.
    pub fn iter_submitting<R>(self, mut routine: impl FnMut() -> R) {
        self.run(Routine::Submits(&mut || drop(routine())));
    }

    fn run(self, routine: Routine<'_>) {
        let Self { bencher, profiler, mut setup, cold, annotated_only } = self;
        let setup = setup.as_mut().map(|setup| &mut **setup as &mut dyn FnMut(&mut CommandEncoder));
        let mut job = Job { profiler, routine, setup, cold, annotated_only };
        if worker::is_serving() {
            return bencher.iter_custom(|_| worker::serve(&mut job));
        } else if counting::is_serving() {
            return bencher.iter_custom(|_| counting::serve(&mut job));
        }

        let mut iterations = 0;
        bencher.iter_custom(|wanted| {
            iterations = wanted;
            Duration::ZERO
        });
        let mut sampler = session::with(|session| session.lend_sampler(iterations));
        // Outside `iter_custom`, from whose wall time criterion plans its iterations.
        if !ARGS.testing {
            sampler.warm_up(&mut job);
        }
        if ARGS.quick && ARGS.measuring {
            sampler.take_enough(&mut job);
        }
        let mut samples = Vec::new();
        bencher.iter_custom(|iterations| sampler.time(&mut job, iterations, &mut samples));
        session::with(|session| session.take_back(sampler, samples));
    }
}

impl fmt::Debug for GpuLoop<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GpuLoop")
            .field("setup", &self.setup.is_some())
            .field("cold", &self.cold)
            .field("annotated_only", &self.annotated_only)
            .finish_non_exhaustive()
    }
}
