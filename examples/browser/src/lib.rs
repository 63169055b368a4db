//! Profiles a frame loop in the browser, and tunes a kernel there. `index.html` is its page.

mod job;

use std::time::Duration;

use gpu_profile::kernel::{Array, Kernel};
use gpu_profile::tune::{Candidate, Sweep, Tuner};
use gpu_profile::{Profiler, Settings, Timeline, wgpu};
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

fn instance(watched: bool) -> wgpu::Instance {
    let descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    if watched { gpu_profile::instance(descriptor) } else { wgpu::Instance::new(descriptor) }
}

async fn attach(adapter: &wgpu::Adapter, settings: Settings) -> Result<Profiler, JsError> {
    // A watched device would get these features unasked.
    let required_features = gpu_profile::features(adapter);
    let descriptor = wgpu::DeviceDescriptor { required_features, ..Default::default() };
    let (device, queue) = adapter.request_device(&descriptor).await?;
    let profiler = Profiler::attach_with(&device, &queue, settings)?;
    if !profiler.device_info().watched {
        // Meanwhile the browser says whether the profiler's first query set could be made.
        profiler.collect_async().await?;
    }
    Ok(profiler)
}

/// What a run measured.
#[wasm_bindgen(getter_with_clone)]
pub struct Profile {
    pub table: String,
    pub report: Vec<u8>,
}

/// Runs the frames, and collects either in each of them or once at the end.
#[wasm_bindgen]
pub async fn profile(
    canvas: web_sys::HtmlCanvasElement,
    steps: u32,
    watched: bool,
    kernels: bool,
    each_frame: bool,
) -> Result<Profile, JsError> {
    let instance = instance(watched);
    let surface = instance.create_surface(wgpu::SurfaceTarget::Canvas(canvas))?;
    let options =
        wgpu::RequestAdapterOptions { compatible_surface: Some(&surface), ..Default::default() };
    let adapter = instance.request_adapter(&options).await?;
    let profiler = attach(&adapter, Settings::new().kernels(kernels)).await?;
    let (device, queue) = (profiler.device(), profiler.queue());
    let config = surface.get_default_config(&adapter, 256, 64);
    let config = config.ok_or_else(|| JsError::new("the adapter cannot draw on the canvas"))?;
    surface.configure(device, &config);
    let job = job::Job::new(device, config.format, steps);

    let mut run = Timeline::default();
    profiler.mark_frame();
    for _ in 0..FRAMES {
        let wgpu::CurrentSurfaceTexture::Success(target) = surface.get_current_texture() else {
            return Err(JsError::new("the canvas gave no texture"));
        };
        let mut encoder = device.create_command_encoder(&Default::default());
        // The browser does not say which device a plain encoder belongs to.
        let binding = (!watched).then(|| profiler.bind());
        job::frame(&mut encoder, &job, &target.texture.create_view(&Default::default()));
        drop(binding);
        queue.submit([encoder.finish()]);
        queue.present(target);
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
    const VALUES: u32 = 1 << 12;
    let adapter = instance(watched).request_adapter(&Default::default()).await?;
    let profiler = attach(&adapter, Settings::new()).await?;
    let kernel = |source: &str| Kernel::wgsl(source).work_size([VALUES]);
    let mut candidates =
        Sweep::new("squares").over("WIDTH", [32, 256]).candidates(|_| kernel(SQUARES));
    candidates.push(Candidate::kernel("sums", kernel(&SQUARES.replace('*', "+"))));
    let tuner = Tuner::new(&profiler)
        .input("x", Array::random::<f32>([VALUES]))
        .output("y", Array::unfilled::<f32>([VALUES]))
        .reference(Candidate::kernel("reference", kernel(SQUARES)))
        .warm_up(Duration::from_millis(200))
        .budget(Duration::from_millis(300));
    Ok(tuner.run_async(&candidates).await?.to_string())
}
