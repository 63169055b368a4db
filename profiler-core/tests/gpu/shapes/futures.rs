//! Async functions.

use std::cell::RefCell;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};

use gpu_profile::gpu_profile;
use gpu_profile::wgpu::CommandEncoder;

use crate::rig::{self, Gpu, check, check_sources, labelled, leaf, shape, take_turn};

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
    check(2, "cut_short(leaf([p])) leaf([p])", |gpu| {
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
    fn by_hand(gpu: &Gpu) -> impl Future<Output = Box<dyn Send>> + Send {
        let label = "a";
        async move {
            inner(gpu, label).await;
            Box::new(1) as Box<dyn Send>
        }
    }
    let run = |stage: &dyn Stage, gpu: &Gpu| {
        assert!(gpu.run(|e| pollster::block_on(stage.run(e, gpu))).is_ok());
    };
    check_sources(2, "given([compute pass] [compute pass])", "given!unbracketed", |gpu| {
        run(&OnMethod("given"), gpu);
    });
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
        let gpu = Gpu::new(rig::best(true));
        let profiler = gpu.attach();
        inner(&gpu, "a").await;
        inner(&gpu, "b").await;
        profiler
    }
    take_turn();
    assert_eq!(
        shape(&pollster::block_on(program()).collect().unwrap()),
        "program(inner([a]) inner([b]))"
    );
}

#[test]
fn parameters_of_every_pattern_are_dropped_as_without_the_attribute() {
    struct Loud<'a>(&'a RefCell<String>, char);
    impl Drop for Loud<'_> {
        fn drop(&mut self) {
            self.0.borrow_mut().push(self.1);
        }
    }
    macro_rules! order {
        ([$($attribute:meta)?] $($wait:expr)?) => {{
            $(#[$attribute])?
            #[allow(clippy::unused_async, reason = "one of the cases")]
            async fn takes(a: Loud<'_>, _b: Loud<'_>, _: Loud<'_>, (_, e): (Loud<'_>, Loud<'_>)) {
                let _local = Loud(a.0, e.1.to_ascii_uppercase());
                $($wait.await;)?
            }
            let order = RefCell::default();
            let loud = |letter| Loud(&order, letter);
            pollster::block_on(takes(loud('a'), loud('b'), loud('c'), (loud('d'), loud('e'))));
            order.take()
        }};
    }
    assert_eq!(order!([gpu_profile]), order!([]));
    assert_eq!(order!([gpu_profile] pause()), order!([] pause()));
    assert_eq!(order!([]).len(), 6);
}

#[gpu_profile]
#[expect(dead_code, clippy::unused_async)]
async fn a_lint_about_the_function_still_fires(gpu: &Gpu) {
    gpu.run(|encoder| leaf(encoder, gpu));
}

#[test]
fn async_functions_nest_deeply() {
    macro_rules! chain {
        ($last:ident) => {
            #[gpu_profile]
            async fn $last(gpu: &Gpu) { inner(gpu, "a").await }
        };
        ($first:ident $second:ident $($rest:ident)*) => {
            #[gpu_profile]
            async fn $first(gpu: &Gpu) { $second(gpu).await }
            chain!($second $($rest)*);
        };
    }
    chain!(a b c d e f g h i j k l m n o p);
    let opening: String = ('a'..='p').flat_map(|name| [name, '(']).collect();
    check(1, &format!("{opening}inner([a]){}", ")".repeat(16)), |gpu| pollster::block_on(a(gpu)));
}

#[gpu_profile]
#[expect(dead_code, clippy::unused_async)]
async fn a_comparison_is_no_macro(a: u32, b: u32) -> bool {
    a != b
}

#[test]
fn return_types_and_parameters_keep_their_meaning() {
    type BoxFuture<T, E> = Pin<Box<dyn Future<Output = Result<T, E>>>>;
    #[expect(unused_macros)]
    macro_rules! line {
        () => {
            "the user's own"
        };
    }
    #[gpu_profile]
    fn aliased() -> BoxFuture<usize, String> {
        Box::pin(async { Ok(1) })
    }
    #[gpu_profile]
    fn length() -> impl AsyncFn(&str) -> usize {
        async |text| text.len()
    }
    #[gpu_profile]
    async fn sum(#[expect(unused_variables)] spare: u32) -> usize {
        aliased().await.unwrap() + length()("ab").await
    }
    take_turn();
    assert_eq!(pollster::block_on(sum(0)), 3);
}

#[test]
fn a_closure_gets_its_signature_from_the_return_type_after_an_await() {
    #[gpu_profile]
    async fn set_up(gpu: &Gpu) -> impl FnMut(&mut CommandEncoder) + Send {
        pause().await;
        move |encoder| gpu.dispatch(&mut encoder.begin_compute_pass(&labelled("a")))
    }
    #[gpu_profile]
    async fn borrows<T: AsRef<str>>(prefix: T) -> impl Fn(&str) -> &str {
        pause().await;
        move |text| text.trim_start_matches(prefix.as_ref())
    }
    #[gpu_profile]
    async fn both(
        text: String,
    ) -> (impl FnOnce(u32) -> Box<dyn ToString>, impl AsyncFn(&str) -> usize) {
        pause().await;
        (move |n| Box::new(text.repeat(n.count_ones() as usize)), async |text| text.len())
    }
    check(1, "set_up!no-gpu-work set_up([a])", |gpu| gpu.run(pollster::block_on(set_up(gpu))));
    assert_eq!(pollster::block_on(borrows("a"))("ab"), "b");
    let (repeat, length) = pollster::block_on(both("a".into()));
    assert_eq!(repeat(3).to_string(), "aa");
    assert_eq!(pollster::block_on(length("abc")), 3);
}
