//! Profiles a frame loop in the browser, and tunes a kernel there. `index.html` is its page.

mod job;

use std::time::Duration;

use gpu_profile::kernel::{Array, Kernel};
use gpu_profile::tune::{Candidate, Sweep, Tuner};
use gpu_profile::{Profiler, Settings, Timeline};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

const FRAMES: usize = 20;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = requestAnimationFrame)]
    fn request_animation_frame(callback: &js_sys::Function);
    #[wasm_bindgen(js_namespace = console)]
    fn error(message: &str);
}

#[wasm_bindgen(start)]
fn start() {
    std::panic::set_hook(Box::new(|panic| error(&panic.to_string())));
}

async fn next_frame() {
    let promise = js_sys::Promise::new(&mut |resolve, _| request_animation_frame(&resolve));
    JsFuture::from(promise).await.expect("nothing rejects it");
}

async fn attach(watched: bool) -> Result<Profiler, JsError> {
    let descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    let instance =
        if watched { wgpu::Instance::new(descriptor) } else { wgpu::Instance::new(descriptor) };
    let adapter = instance.request_adapter(&Default::default()).await?;
    let required_features = gpu_profile::features(&adapter);
    let descriptor = wgpu::DeviceDescriptor { required_features, ..Default::default() };
    let (device, queue) = adapter.request_device(&descriptor).await?;
    Ok(Profiler::attach_with(&device, &queue, Settings::new())?)
}

/// What a run measured.
#[wasm_bindgen(getter_with_clone)]
pub struct Profile {
    pub table: String,
    pub report: Vec<u8>,
}

/// Runs the frames, and collects either in each of them or once at the end.
#[wasm_bindgen]
pub async fn profile(watched: bool, each_frame: bool) -> Result<Profile, JsError> {
    let profiler = attach(watched).await?;
    let (device, queue) = (profiler.device(), profiler.queue());
    let job = job::Job::new(device);

    let mut run = Timeline::default();
    profiler.mark_frame();
    for _ in 0..FRAMES {
        let mut encoder = device.create_command_encoder(&Default::default());
        // The browser does not say which device a plain encoder belongs to.
        let binding = (!watched).then(|| profiler.bind());
        job::frame(&mut encoder, &job);
        drop(binding);
        queue.submit([encoder.finish()]);
        if each_frame {
            run.merge(profiler.try_collect());
        }
        next_frame().await;
        profiler.mark_frame();
    }
    if each_frame {
        // Results come some frames late.
        while run.functions("frame").count() < FRAMES {
            next_frame().await;
            run.merge(profiler.try_collect());
        }
    } else {
        run = profiler.collect_async().await?;
    }

    let mut report = Vec::new();
    run.write_html_to(&mut report)?;
    Ok(Profile { table: run.summary().to_string(), report })
}

const SQUARES: &str = "
    override WIDTH: u32 = 64;
    @group(0) @binding(0) var<storage> x: array<f32>;
    @group(0) @binding(1) var<storage, read_write> y: array<f32>;

    @compute @workgroup_size(WIDTH)
    fn main(@builtin(global_invocation_id) id: vec3u) {
        y[id.x] = x[id.x] * x[id.x];
    }";

/// Finds the best workgroup size of a kernel, and rejects a variant that is wrong.
#[wasm_bindgen]
pub async fn tune(watched: bool) -> Result<String, JsError> {
    const VALUES: u32 = 1 << 16;
    let profiler = attach(watched).await?;
    let kernel = |source: &str| Kernel::wgsl(source).work_size([VALUES]);
    let mut candidates =
        Sweep::new("squares").over("WIDTH", [32, 256]).candidates(|_| kernel(SQUARES));
    candidates.push(Candidate::kernel("sums", kernel(&SQUARES.replace('*', "+"))));
    let tuner = Tuner::new(&profiler)
        .input("x", Array::random::<f32>([VALUES]))
        .output("y", Array::unfilled::<f32>([VALUES]))
        .reference(Candidate::kernel("reference", kernel(SQUARES)))
        .budget(Duration::from_millis(300));
    Ok(tuner.run_async(&candidates).await?.to_string())
}
