//! Named stages that run in order, on one device or split between several.
//!
//! ```no_run
//! use gpu_profile::kernel::{Array, Kernel};
//! use gpu_profile::pipeline::{Pipeline, Stage};
//!
//! # fn run(profiler: &gpu_profile::Profiler, source: &str, samples: &[f32; 4096]) -> Result<(), gpu_profile::kernel::Error> {
//! let shader = Kernel::wgsl(source).work_size([4096]);
//! let mut pipeline = Pipeline::builder()
//!     .buffer("samples", Array::data([4096], samples))
//!     .buffer("smooth", Array::unfilled::<f32>([4096]))
//!     .buffer("peaks", Array::unfilled::<u32>([4096]))
//!     .stage(Stage::kernel("filter", shader.clone().entry("low_pass")))
//!     .stage(Stage::kernel("detect", shader.entry("find_peaks")))
//!     .read("peaks")
//!     .build([profiler])?;
//! let report = pipeline.run()?;
//! let peaks: &[u32] = report.output("peaks").unwrap();
//! println!("{report}");
//! # Ok(()) }
//! ```

mod balance;
mod builder;
mod device_ref;
mod display;
mod memory;
mod report;
mod run;
mod stage;
mod time;
mod transfer;

pub use builder::Builder;
pub use device_ref::DeviceRef;
pub use report::{DeviceReport, Part, Report, StageReport};
pub use run::Pipeline;
pub use stage::Stage;
pub use time::Time;
