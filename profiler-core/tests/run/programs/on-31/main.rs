//! Knows nothing of gpu-profile. Each argument is a step.

#[path = "../job.rs"]
mod job;

use job::Job;
use wgpu::hal::api::Vulkan;
use wgpu::hal::{Adapter as _, Instance as _};

fn main() {
    let mut job = Job::new(&job::instance());
    for step in std::env::args().skip(1) {
        match &*step {
            "add" | "churn" => job.run(&step),
            "sum" => println!("sum {}", job.sum()),
            "hal" => job = unsafe { through_hal() },
            "textures" => make_textures(&job),
            "threads" => make_buffers_on_threads(&job.device),
            "watched" => println!("watched {}", format!("{:?}", job.device).contains("Custom")),
            "echo" => print!("{}", std::io::read_to_string(std::io::stdin()).unwrap()),
            "exit" => std::process::exit(7),
            "panic" => panic!("as asked"),
            "crash" => std::process::abort(),
            "sleep" => std::thread::sleep(std::time::Duration::from_secs(3)),
            "forever" => loop {
                job.run("add");
                println!("running");
                std::thread::sleep(std::time::Duration::from_millis(20));
            },
            other => println!("{other}"),
        }
    }
}

fn make_buffers_on_threads(device: &wgpu::Device) {
    let (label, usage) = (None, wgpu::BufferUsages::UNIFORM);
    let buffer = wgpu::BufferDescriptor { label, size: 16, usage, mapped_at_creation: false };
    std::thread::scope(|threads| {
        for _ in 0..4 {
            threads.spawn(|| (0..2000).for_each(|_| drop(device.create_buffer(&buffer))));
        }
    });
}

fn texture(device: &wgpu::Device, label: &str, format: wgpu::TextureFormat) -> wgpu::Texture {
    device.create_texture(&wgpu::TextureDescriptor {
        label: Some(label),
        size: wgpu::Extent3d { width: 16, height: 16, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
        view_formats: &[],
        #[cfg(not(feature = "before-31"))]
        texture_binding_view_dimension: None,
    })
}

/// Makes three textures, and keeps the last.
fn make_textures(job: &Job) {
    use wgpu::TextureFormat::{Depth24Plus, Rgba8Unorm};
    let textures = [("first", Rgba8Unorm), ("second", Rgba8Unorm), ("depth", Depth24Plus)];
    let [_, _, depth] = textures.map(|(label, format)| texture(&job.device, label, format));
    std::mem::forget(depth);
}

/// Makes an instance, an adapter and a device from the Vulkan back end's own, and looks beneath each.
unsafe fn through_hal() -> Job {
    unsafe {
        let raw = wgpu::hal::vulkan::Instance::init(&wgpu::hal::InstanceDescriptor {
            name: "test",
            flags: wgpu::InstanceFlags::empty(),
            memory_budget_thresholds: Default::default(),
            backend_options: Default::default(),
            telemetry: None,
            display: None,
        });
        let instance = wgpu::Instance::from_hal::<Vulkan>(raw.unwrap());
        let exposed = instance.as_hal::<Vulkan>().unwrap().enumerate_adapters(None).remove(0);
        let adapter = instance.create_adapter_from_hal(exposed);
        let wish = wgpu::DeviceDescriptor::default();
        let (features, limits) = (wish.required_features, &wish.required_limits);
        let open = adapter.as_hal::<Vulkan>().unwrap().open(features, limits, &wish.memory_hints);
        let (device, queue) = adapter.create_device_from_hal(open.unwrap(), &wish).unwrap();
        assert!(device.as_hal::<Vulkan>().is_some() && queue.as_hal::<Vulkan>().is_some());
        #[cfg(feature = "before-31")]
        assert!(instance.generate_report().is_some());

        let buffer = device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: 4,
            usage: wgpu::BufferUsages::MAP_READ,
            mapped_at_creation: false,
        });
        assert!(buffer.as_hal::<Vulkan>().is_some());
        let texture = texture(&device, "target", wgpu::TextureFormat::Rgba8Unorm);
        assert!(texture.as_hal::<Vulkan>().is_some());
        assert!(texture.create_view(&Default::default()).as_hal::<Vulkan>().is_some());
        let mut encoder = device.create_command_encoder(&Default::default());
        assert!(encoder.as_hal_mut::<Vulkan, _, _>(|raw| raw.is_some()));
        queue.submit([encoder.finish()]);
        Job::on((device, queue))
    }
}

#[test]
fn adds() {
    let job = Job::new(&job::instance());
    job.run("add");
    assert_eq!(job.sum(), 1);
}

#[test]
fn churns() {
    Job::new(&job::instance()).run("churn");
}
