//! Where the encoder of a pass comes from.

use std::cell::{Cell, RefCell};
use std::ops::{Deref, DerefMut};
use std::sync::Mutex;

use gpu_profile::gpu_profile;
use gpu_profile::wgpu::{self, CommandEncoder};

use crate::rig::{Gpu, check, labelled};

type Alias<'a> = &'a mut CommandEncoder;

struct Wrapper(CommandEncoder);

impl Deref for Wrapper {
    type Target = CommandEncoder;

    fn deref(&self) -> &CommandEncoder {
        &self.0
    }
}

impl DerefMut for Wrapper {
    fn deref_mut(&mut self) -> &mut CommandEncoder {
        &mut self.0
    }
}

struct Context<'a> {
    commands: &'a mut CommandEncoder,
    gpu: &'a Gpu,
    asked: Cell<bool>,
}

impl Context<'_> {
    fn once(&mut self) -> &mut CommandEncoder {
        assert!(!self.asked.replace(true), "the accessor ran twice");
        self.commands
    }

    #[gpu_profile]
    fn field(&mut self) {
        let mut pass = self.commands.begin_compute_pass(&labelled("p"));
        self.gpu.dispatch(&mut pass);
    }
}

#[test]
fn parameters_under_any_name_pattern_alias_or_wrapper() {
    #[gpu_profile]
    fn alias(x: Alias<'_>, gpu: &Gpu) {
        gpu.dispatch(&mut x.begin_compute_pass(&labelled("p")));
    }
    #[gpu_profile]
    fn tuple((r#type, gpu): (&mut CommandEncoder, &Gpu)) {
        gpu.dispatch(&mut r#type.begin_compute_pass(&labelled("p")));
    }
    #[gpu_profile]
    fn pattern(Context { commands, gpu, .. }: &mut Context<'_>) {
        gpu.dispatch(&mut commands.begin_compute_pass(&labelled("p")));
    }
    #[gpu_profile]
    fn wrapped(w: &mut Wrapper, gpu: &Gpu) {
        gpu.dispatch(&mut w.begin_compute_pass(&labelled("p")));
    }
    #[gpu_profile]
    fn generic<E: DerefMut<Target = CommandEncoder>>(mut e: E, gpu: &Gpu) -> E {
        gpu.dispatch(&mut e.begin_compute_pass(&labelled("p")));
        e
    }
    check(5, "alias([p]) tuple([p]) pattern([p]) wrapped([p]) generic([p])", |gpu| {
        let mut wrapper = Wrapper(gpu.encoder());
        alias(&mut wrapper, gpu);
        tuple((&mut wrapper, gpu));
        pattern(&mut Context { commands: &mut wrapper, gpu, asked: Cell::new(false) });
        wrapped(&mut wrapper, gpu);
        gpu.submit(*generic(Box::new(wrapper.0), gpu));
    });
}

#[test]
fn fields_and_accessors_are_evaluated_once_and_before_the_descriptor() {
    #[gpu_profile]
    fn accessor(context: &mut Context<'_>, order: &RefCell<Vec<&str>>) {
        let gpu = context.gpu;
        let mut pass = {
            order.borrow_mut().push("receiver");
            context.once()
        }
        .begin_compute_pass({
            order.borrow_mut().push("descriptor");
            &wgpu::ComputePassDescriptor { label: Some("p"), timestamp_writes: None }
        });
        gpu.dispatch(&mut pass);
    }
    check(2, "Context::field([p]) accessor([p])", |gpu| {
        gpu.run(|commands| {
            let (mut context, order) =
                (Context { commands, gpu, asked: Cell::new(false) }, RefCell::default());
            context.field();
            accessor(&mut context, &order);
            assert_eq!(*order.borrow(), ["receiver", "descriptor"]);
        });
    });
}

#[test]
fn locks_and_cells_are_taken_once_and_held_as_long_as_before() {
    struct Frame {
        encoder: CommandEncoder,
    }
    #[gpu_profile]
    fn locked(frame: &Mutex<Frame>, gpu: &Gpu) {
        gpu.dispatch(&mut frame.lock().unwrap().encoder.begin_compute_pass(&labelled("a")));
        let mut guard = frame.try_lock().unwrap();
        gpu.dispatch(&mut guard.encoder.begin_compute_pass(&labelled("b")));
    }
    #[gpu_profile]
    fn celled(
        cell: &RefCell<Option<CommandEncoder>>,
        plain: &RefCell<&mut CommandEncoder>,
        gpu: &Gpu,
    ) {
        gpu.dispatch(&mut cell.borrow_mut().as_mut().unwrap().begin_compute_pass(&labelled("a")));
        gpu.dispatch(&mut plain.borrow_mut().begin_compute_pass(&labelled("b")));
    }
    check(4, "locked([a] [b]) celled([a] [b])", |gpu| {
        let frame = Mutex::new(Frame { encoder: gpu.encoder() });
        locked(&frame, gpu);
        let cell = RefCell::new(Some(frame.into_inner().unwrap().encoder));
        gpu.run(|encoder| celled(&cell, &RefCell::new(encoder), gpu));
        gpu.submit(cell.take().unwrap());
    });
}

#[test]
fn locals_that_are_submitted_or_returned_and_several_at_once() {
    #[gpu_profile]
    fn submits(gpu: &Gpu) {
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        gpu.dispatch(&mut encoder.begin_compute_pass(&labelled("p")));
        gpu.queue.submit(Some(encoder.finish()));
    }
    #[gpu_profile]
    fn returns(gpu: &Gpu) -> Vec<wgpu::CommandBuffer> {
        let mut encoders = vec![gpu.encoder(), gpu.encoder()];
        let mut turns = (0..4).map(|turn| turn % 2);
        for label in ["a", "b", "c"] {
            gpu.dispatch(&mut encoders[turns.next().unwrap()].begin_compute_pass(&labelled(label)));
        }
        let last = turns.next().unwrap();
        gpu.dispatch(&mut encoders[last].begin_compute_pass(&labelled("d")));
        encoders.into_iter().rev().map(CommandEncoder::finish).collect()
    }
    check(5, "submits([p]) returns([a] [b] [c] [d])", |gpu| {
        submits(gpu);
        gpu.queue.submit(returns(gpu));
    });
}
