//! Async functions.

use std::cell::RefCell;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};

use gpu_profile::gpu_profile;
use gpu_profile::wgpu::CommandEncoder;

use crate::rig::{Gpu, Tier, check, check_bracketed, labelled, leaf, shape, turn};

/// Is pending once.
async fn pause() {
    let mut ready = false;
    std::future::poll_fn(|context| {
        context.waker().wake_by_ref();
        if std::mem::replace(&mut ready, true) { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
}

fn step<F: Future + ?Sized>(future: Pin<&mut F>) -> bool {
    future.poll(&mut Context::from_waker(Waker::noop())).is_ready()
}

#[gpu_profile]
async fn inner(gpu: &Gpu, label: &str) {
    pause().await;
    gpu.run(|encoder| gpu.dispatch(&mut encoder.begin_compute_pass(&labelled(label))));
}

#[gpu_profile(name = label)]
async fn outer(gpu: &Gpu, label: &str) {
    let mut encoder = gpu.encoder();
    leaf(&mut encoder, gpu);
    inner(gpu, label).await;
    let _scope = gpu_profile::scope!("late");
    pause().await;
    leaf(&mut encoder, gpu);
    gpu.queue.submit([encoder.finish()]);
}

#[test]
fn interleaved_tasks_keep_their_own_children() {
    let expected =
        "a(leaf([p]) inner([a]) late(leaf([p]))) b(leaf([p]) inner([b]) late(leaf([p]))) leaf([p])";
    check(7, expected, |gpu| {
        let (mut a, mut b) = (pin!(outer(gpu, "a")), pin!(outer(gpu, "b")));
        assert!(!step(a.as_mut()) && !step(b.as_mut()));
        gpu.run(|encoder| leaf(encoder, gpu));
        assert!(!step(b.as_mut()) && !step(a.as_mut()));
        assert!(step(a.as_mut()) && step(b.as_mut()));
    });
}

#[test]
fn a_task_may_move_to_a_new_thread_at_every_await() {
    check(3, "a(leaf([p]) inner([a]) late(leaf([p])))", |gpu| {
        let mut task = pin!(outer(gpu, "a"));
        while !std::thread::scope(|threads| threads.spawn(|| step(task.as_mut())).join().unwrap()) {
        }
    });
}

#[test]
fn a_task_that_is_dropped_ends_its_call() {
    #[gpu_profile]
    async fn cut_short(gpu: &Gpu) {
        gpu.run(|encoder| leaf(encoder, gpu));
        inner(gpu, "never").await;
    }
    check(2, "cut_short(leaf([p]) inner!no-gpu-work) leaf([p])", |gpu| {
        assert!(!step(pin!(cut_short(gpu))));
        gpu.run(|encoder| leaf(encoder, gpu));
    });
}

#[test]
fn async_trait_and_returned_futures() {
    #[async_trait::async_trait]
    trait Stage: Sync {
        async fn run(
            &self,
            encoder: &mut CommandEncoder,
            gpu: &Gpu,
        ) -> Result<Box<dyn Send>, String>;
    }
    struct OnMethod(&'static str);
    #[async_trait::async_trait]
    impl Stage for OnMethod {
        #[gpu_profile(name = self.0)]
        async fn run(
            &self,
            encoder: &mut CommandEncoder,
            gpu: &Gpu,
        ) -> Result<Box<dyn Send>, String> {
            gpu.library(encoder);
            pause().await;
            gpu.library(encoder);
            Ok(Box::new("1".parse::<u32>().map_err(|error| error.to_string())?))
        }
    }
    struct OnBlock;
    #[gpu_profile]
    #[async_trait::async_trait]
    impl Stage for OnBlock {
        async fn run(
            &self,
            encoder: &mut CommandEncoder,
            gpu: &Gpu,
        ) -> Result<Box<dyn Send>, String> {
            pause().await;
            leaf(encoder, gpu);
            Ok(Box::new(()))
        }
    }
    #[gpu_profile]
    #[allow(clippy::manual_async_fn)]
    fn by_hand(gpu: &Gpu) -> impl Future<Output = Box<dyn Send>> + Send {
        async move {
            inner(gpu, "a").await;
            Box::new(1) as Box<dyn Send>
        }
    }
    let run = |stage: &dyn Stage, gpu: &Gpu| {
        assert!(gpu.run(|e| pollster::block_on(stage.run(e, gpu))).is_ok());
    };
    check_bracketed(2, "given", |gpu| run(&OnMethod("given"), gpu));
    check(1, "OnBlock::run(leaf([p]))", |gpu| run(&OnBlock, gpu));
    check(1, "by_hand(inner([a]))", |gpu| drop(pollster::block_on(by_hand(gpu))));
}

#[test]
fn a_future_stays_send_and_drops_its_parameters_in_order() {
    struct Noisy<'a>(&'a RefCell<Vec<u32>>, u32);
    impl Drop for Noisy<'_> {
        fn drop(&mut self) {
            self.0.borrow_mut().push(self.1);
        }
    }
    #[gpu_profile]
    async fn drops(first: Noisy<'_>, mut second: Noisy<'_>) -> impl Into<u32> {
        second.1 += 1;
        pause().await;
        let last = Noisy(first.0, 3);
        last.1
    }
    #[gpu_profile]
    async fn not_sync(cell: std::cell::Cell<u32>) -> u32 {
        pause().await;
        cell.get()
    }
    fn sent<F: Future + Send>(future: F) -> F::Output {
        pollster::block_on(future)
    }
    check(0, "drops!no-gpu-work not_sync!no-gpu-work", |_| {
        let order = RefCell::default();
        assert_eq!(pollster::block_on(drops(Noisy(&order, 1), Noisy(&order, 1))).into(), 3);
        assert_eq!(*order.borrow(), [3, 2, 1]);
        assert_eq!(sent(not_sync(4.into())), 4);
    });
}

#[test]
fn an_async_function_may_attach_the_profiler_itself() {
    #[gpu_profile]
    async fn program() -> gpu_profile::Profiler {
        pause().await;
        let gpu = Gpu::new(Tier::Full);
        let profiler = gpu.attach();
        inner(&gpu, "a").await;
        inner(&gpu, "b").await;
        profiler
    }
    let _turn = turn();
    assert_eq!(
        shape(&pollster::block_on(program()).collect().unwrap()),
        "program(inner([a]) inner([b]))"
    );
}
