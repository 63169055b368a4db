//! Random programs must do the same on a watched device as on a plain one without a profiler: the
//! same buffers, errors and order of callbacks. Every dispatch that ran must be counted once.

use std::sync::mpsc;

use gpu_profile::wgpu::{self, BufferUsages as Usage, CommandEncoder, ComputePass, Features};
use gpu_profile::{Profiler, Reason, Settings, SpanKind, Timeline, scope};

use crate::rig::{self, Gpu, Kind, labelled, take_turn};

/// The result depends on the order of the dispatches, and on all of the state that each one had.
const SHADER: &str = "
@group(0) @binding(0) var<storage, read_write> cells: array<u32>;
@group(1) @binding(0) var<uniform> given: vec4u;
var<immediate> extra: vec2u;
override factor: u32;

fn mix_in(value: u32) {
    cells[0] += 1u;
    cells[1] = cells[1] * factor + value + given.x + cells[2];
}
@compute @workgroup_size(1) fn without() { mix_in(1u); }
@compute @workgroup_size(1) fn having() { mix_in(extra.x + 3u * extra.y); }";

struct Program<'a> {
    gpu: &'a Gpu,
    random: fastrand::Rng,
    /// The last two take immediates.
    pipelines: [wgpu::ComputePipeline; 4],
    groups: [wgpu::BindGroup; 2],
    /// The words 0, 1, 2 and so on.
    numbers: wgpu::Buffer,
    ones: wgpu::Buffer,
}

impl<'a> Program<'a> {
    fn new(gpu: &'a Gpu, seed: u64) -> Self {
        let (device, label) = (&gpu.device, None);
        let numbers = rig::buffer(device, 1024, Usage::UNIFORM | Usage::COPY_SRC | Usage::COPY_DST);
        let ones = rig::buffer(device, 12, Usage::INDIRECT | Usage::COPY_DST);
        gpu.queue.write_buffer(&numbers, 0, bytemuck::cast_slice(&Vec::from_iter(0..256_u32)));
        gpu.queue.write_buffer(&ones, 0, bytemuck::bytes_of(&[1_u32; 3]));

        let storage = wgpu::BufferBindingType::Storage { read_only: false };
        let bound =
            [(storage, false, &gpu.cells), (wgpu::BufferBindingType::Uniform, true, &numbers)];
        let [first, second] = bound.map(|(ty, has_dynamic_offset, buffer)| {
            let ty = wgpu::BindingType::Buffer { ty, has_dynamic_offset, min_binding_size: None };
            let visibility = wgpu::ShaderStages::COMPUTE;
            let entries = &[wgpu::BindGroupLayoutEntry { binding: 0, visibility, ty, count: None }];
            let layout = device
                .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries });
            let part = wgpu::BufferBinding { buffer, offset: 0, size: wgpu::BufferSize::new(16) };
            let entries = &[wgpu::BindGroupEntry {
                binding: 0,
                resource: wgpu::BindingResource::Buffer(part),
            }];
            (
                device.create_bind_group(&wgpu::BindGroupDescriptor {
                    label,
                    layout: &layout,
                    entries,
                }),
                layout,
            )
        });
        let source = wgpu::ShaderSource::Wgsl(SHADER.into());
        let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source });
        let pipelines = [0, 1, 2, 3].map(|index| {
            let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                label,
                bind_group_layouts: &[Some(&first.1), Some(&second.1)],
                immediate_size: index / 2 * 8,
            });
            let constants = &[("factor", f64::from(2 * index + 3))];
            device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some(&format!("kernel {index}")),
                layout: Some(&layout),
                module,
                entry_point: Some(if index < 2 { "without" } else { "having" }),
                compilation_options: wgpu::PipelineCompilationOptions {
                    constants,
                    ..Default::default()
                },
                cache: None,
            })
        });
        let random = fastrand::Rng::with_seed(seed);
        Self { gpu, random, pipelines, groups: [first.0, second.0], numbers, ones }
    }

    fn one_in(&mut self, chances: u32) -> bool {
        self.random.u32(..chances) == 0
    }

    fn fill(&mut self, pass: &mut ComputePass<'_>, is_new: bool) {
        let (mut depth, mut has_immediates) = (0, false);
        for step in 0..self.random.u32(3..14) {
            let _call = self.one_in(5).then(|| scope!("inside"));
            match if step < 3 { step } else { self.random.u32(..11) } {
                0 => {
                    let index = self.random.usize(..4);
                    pass.set_pipeline(&self.pipelines[index]);
                    // Immediates outlast a change of pipeline within one layout's size.
                    if index >= 2 && (!has_immediates || self.random.bool()) {
                        pass.set_immediates(0, &self.random.u64(..).to_le_bytes());
                    }
                    has_immediates = index >= 2;
                }
                1 if is_new => pass.set_bind_group(0, &self.groups[0], &[]),
                2 => pass.set_bind_group(1, &self.groups[1], &[256 * self.random.u32(..4)]),
                3 if has_immediates => {
                    pass.set_immediates(
                        4 * self.random.u32(..2),
                        &self.random.u32(..).to_le_bytes(),
                    );
                }
                4 => {
                    pass.push_debug_group("group");
                    depth += 1;
                }
                5 if depth > 0 || self.one_in(30) => {
                    pass.pop_debug_group();
                    depth -= 1;
                }
                6 => pass.dispatch_workgroups_indirect(&self.ones, 0),
                _ if step < 3 => {}
                _ if self.one_in(100) => pass.dispatch_workgroups(u32::MAX, 1, 1),
                _ => pass.dispatch_workgroups(1, 1, 1),
            }
        }
        (i32::from(self.one_in(40))..depth).for_each(|_| pass.pop_debug_group());
    }

    fn encode(&mut self, encoder: &mut CommandEncoder, kept: &mut Option<ComputePass<'static>>) {
        let _call = self.random.bool().then(|| scope!("call"));
        if let Some(pass) = kept {
            self.fill(pass, false);
            // To use the encoder beside its open pass is a mistake.
            if !self.one_in(10) {
                *kept = None;
            }
        }
        match self.random.u32(..8) {
            0 => encoder.copy_buffer_to_buffer(
                &self.numbers,
                4 * self.random.u64(..256),
                &self.gpu.cells,
                8,
                4,
            ),
            1 => encoder.clear_buffer(&self.gpu.cells, 8 + u64::from(self.one_in(6)), Some(4)),
            2 => {
                encoder.push_debug_group("outer");
                self.fill(&mut encoder.begin_compute_pass(&labelled("grouped")), true);
                encoder.pop_debug_group();
            }
            3 => {
                let pass = encoder.begin_compute_pass(&labelled("kept")).forget_lifetime();
                self.fill(kept.insert(pass), true);
            }
            _ => self.fill(&mut encoder.begin_compute_pass(&labelled("p")), true),
        }
    }

    /// Returns the order in which the callbacks ran.
    fn run(&mut self, mut meanwhile: impl FnMut(bool)) -> Vec<(char, u32)> {
        let (gpu, (sender, order)) = (self.gpu, mpsc::channel());
        let note = |what| {
            let sender = sender.clone();
            move || sender.send(what).unwrap()
        };
        let mut open = [(); 3].map(|()| (None, gpu.encoder()));
        for step in 0..120 {
            let (kept, encoder) = &mut open[self.random.usize(..3)];
            match self.random.u32(..12) {
                0..3 => {
                    let kept = kept.take().filter(|_| self.one_in(10));
                    let encoder = std::mem::replace(encoder, gpu.encoder());
                    encoder.on_submitted_work_done(note(('e', step)));
                    match self.random.u32(..12) {
                        0 => drop(encoder),
                        1 => drop(encoder.finish()),
                        _ => gpu.submit(encoder),
                    }
                    drop(kept);
                    gpu.queue.on_submitted_work_done(note(('q', step)));
                    // Otherwise the order would depend on how far the GPU has got.
                    gpu.wait();
                }
                3 => meanwhile(self.one_in(3)),
                _ => self.encode(encoder, kept),
            }
        }
        order.try_iter().collect()
    }
}

fn outcome(
    kind: Kind,
    settings: Option<Settings>,
    seed: u64,
) -> (Vec<u32>, Vec<String>, Vec<(char, u32)>) {
    let gpu = Gpu::on(rig::adapter(kind.watched), kind, Features::IMMEDIATES);
    let errors = gpu.keep_errors();
    let (profiler, mut timeline) =
        (settings.map(|settings| gpu.attach_with(settings)), Timeline::default());
    let mut collect = |waits| {
        let collect = |it: &Profiler| if waits { it.collect().unwrap() } else { it.try_collect() };
        profiler.iter().for_each(|profiler| timeline.merge(collect(profiler)));
    };
    let order = Program::new(&gpu, seed).run(&mut collect);
    collect(true);
    let cells: Vec<u32> = bytemuck::pod_collect_to_vec(&gpu.read(&gpu.cells)[..12]);
    if let Some(profiler) = profiler {
        rig::shape(&timeline);
        let kernels = timeline.spans().filter(|span| span.kind() == SpanKind::Kernel);
        let ran = kernels.filter(|span| !span.not_measured().is_some_and(Reason::is_fault));
        assert_eq!(ran.map(|span| span.dispatches().unwrap().count()).sum::<u32>(), cells[0]);
        let untimed = rig::lost(&timeline, Reason::MixedPass).0;
        assert_eq!(untimed == 0, profiler.device_info().kernels);
    }
    (cells, errors.lock().unwrap().clone(), order)
}

#[test]
fn random_programs_do_the_same_when_they_are_watched() {
    take_turn();
    let (mut dispatches, mut errors) = (0, 0);
    for seed in 0..if std::env::var_os("TEST_STRESS").is_some() { 100 } else { 6 } {
        let expected = outcome(rig::best(false), None, seed);
        (dispatches, errors) = (dispatches + expected.0[0], errors + expected.1.len());
        assert_eq!(outcome(rig::best(true), None, seed), expected, "seed {seed}, no profiler");
        for kind in rig::kinds().filter(|kind| kind.watched) {
            for kernels in [false, true] {
                println!("seed {seed}, {kind:?}, kernels {kernels}");
                let settings = Settings::new().kernels(kernels).light_mode(seed % 3 == 2);
                assert_eq!(outcome(kind, Some(settings), seed), expected);
            }
        }
    }
    assert!(dispatches > 300 && errors > 10, "{dispatches} dispatches, {errors} errors");
}
