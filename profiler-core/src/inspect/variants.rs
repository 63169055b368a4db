//! The variants of a kernel that are worth trying.

use super::inspection::Change;
use super::protocol::{Error, Request};
use crate::kernel::Kernel;
use crate::shader::reflect::interface::{Input, Reflection};
use crate::shader::reflect::loops::Guarded;
use crate::shader::reflect::rewrite::set_workgroup_size;
use crate::tune::Sweep;
use crate::wgpu::{self, ShaderRuntimeChecks};

/// All variants are compiled and timed together, so a sweep cannot have any number.
const MAX_POINTS: usize = 256;

pub(super) struct Variant {
    pub name: String,
    pub change: Change,
    /// The variant with each size of dispatch that may suit it. The first that is right is timed.
    pub kernels: Vec<Kernel>,
}

/// `kernel` with these checks. Only a worker may run it.
pub(super) fn with_checks(kernel: &Kernel, checks: ShaderRuntimeChecks) -> Kernel {
    // SAFETY: nothing proves that the shader needs no checks. It runs in the worker, a process that
    // holds only the snapshot, and whose crash the inspector reports.
    #[allow(unsafe_code, reason = "the experiments are about wgpu's checks")]
    unsafe {
        kernel.clone().runtime_checks(checks)
    }
}

/// The kernel without each of wgpu's checks that is on and has something to guard.
pub(super) fn unchecked(kernel: &Kernel, shader: &Reflection, guarded: &Guarded) -> Vec<Variant> {
    let checks = |kernel: &Kernel| kernel.options.checks.unwrap_or_default();
    let remove = |kernel: Kernel, change: Change| match change {
        Change::LoopBounding => with_checks(
            &kernel,
            ShaderRuntimeChecks { force_loop_bounding: false, ..checks(&kernel) },
        ),
        Change::BoundsChecks => {
            with_checks(&kernel, ShaderRuntimeChecks { bounds_checks: false, ..checks(&kernel) })
        }
        _ => kernel.zero_workgroup_memory(false),
    };
    let has_loops = checks(kernel).force_loop_bounding && !guarded.loops.is_empty();
    let has_indices = checks(kernel).bounds_checks && guarded.has_indices;
    let has_memory = !kernel.options.skips_zeroing && shader.workgroup_bytes > 0;
    let mut variants: Vec<_> = [
        ("without loop bounding", Change::LoopBounding, has_loops),
        ("without bounds checks", Change::BoundsChecks, has_indices),
        ("without zeroing", Change::Zeroing, has_memory),
    ]
    .into_iter()
    .filter(|&(.., applies)| applies)
    .map(|(name, change, _)| Variant {
        name: name.into(),
        change,
        kernels: vec![remove(kernel.clone(), change)],
    })
    .collect();
    if variants.len() > 1 {
        let bare = variants.iter().map(|variant| variant.change).fold(kernel.clone(), remove);
        variants.push(Variant {
            name: "without any of these".into(),
            change: Change::AllChecks,
            kernels: vec![bare],
        });
    }
    variants
}

/// Whether an invocation can tell nothing of its workgroup, so that any size gives the same result.
pub(super) fn ignores_workgroups(shader: &Reflection) -> bool {
    fn is_global(input: &Input) -> bool {
        match input {
            Input::Struct { members, .. } => members.iter().all(|(_, member)| is_global(member)),
            input => matches!(input, Input::GlobalId),
        }
    }
    !shader.cooperates && shader.workgroup_bytes == 0 && shader.inputs.iter().all(is_global)
}

fn invocations(shader: &Reflection, workgroups: [u32; 3]) -> [u32; 3] {
    [0, 1, 2].map(|axis| workgroups[axis].saturating_mul(shader.workgroup[axis]))
}

/// The kernel with other sizes of workgroup and just the same invocations.
pub(super) fn resized(
    kernel: &Kernel,
    shader: &Reflection,
    workgroups: [u32; 3],
    limits: &wgpu::Limits,
) -> Vec<Variant> {
    let all = invocations(shader, workgroups);
    let sizes: &[[u32; 3]] = match all {
        _ if !ignores_workgroups(shader) => &[],
        [_, 1, 1] => &[[64, 1, 1], [128, 1, 1], [256, 1, 1], [512, 1, 1]],
        [_, _, 1] => &[[8, 8, 1], [16, 16, 1], [32, 8, 1], [64, 4, 1], [256, 1, 1]],
        _ => &[[4, 4, 4], [8, 8, 4], [32, 4, 2], [16, 16, 1]],
    };
    let most = [
        limits.max_compute_workgroup_size_x,
        limits.max_compute_workgroup_size_y,
        limits.max_compute_workgroup_size_z,
    ];
    let fits = |size: &&[u32; 3]| {
        let fits_axis = |axis: usize| {
            size[axis] <= all[axis].min(most[axis])
                && all[axis].div_ceil(size[axis]) <= limits.max_compute_workgroups_per_dimension
        };
        **size != shader.workgroup
            && size.iter().product::<u32>() <= limits.max_compute_invocations_per_workgroup
            && (0..3).all(fits_axis)
    };
    let variant = |&size: &[u32; 3]| {
        let mut kernel = kernel.clone().source(set_workgroup_size(shader, size)?).work_size(all);
        kernel.options.clips = true;
        let sides = &size[..size.iter().rposition(|&side| side > 1).map_or(1, |last| last + 1)];
        let sides: Vec<_> = sides.iter().map(u32::to_string).collect();
        let name = format!("@workgroup_size({})", sides.join(", "));
        Some(Variant { name, change: Change::WorkgroupSize, kernels: vec![kernel] })
    };
    sizes.iter().filter(fits).filter_map(variant).collect()
}

/// The user's edit and sweep.
pub(super) fn requested(
    kernel: &Kernel,
    shader: &Reflection,
    workgroups: [u32; 3],
    request: &Request,
) -> Result<Vec<Variant>, Error> {
    let sized = |kernel: Kernel| match request.workgroups {
        Some(workgroups) => vec![kernel.workgroups(workgroups)],
        None if kernel.reflect().is_ok_and(|other| other.workgroup != shader.workgroup) => {
            vec![kernel.clone().work_size(invocations(shader, workgroups)), kernel]
        }
        None => vec![kernel],
    };
    let (mut base, mut variants) = (kernel.clone(), Vec::new());
    if let Some(source) = &request.shader {
        base = base.source(source);
        base.reflect()
            .map_err(|error| Error(format!("the edited shader does not compile: {error}")))?;
        variants.push(Variant {
            name: "edited shader".into(),
            change: Change::Shader,
            kernels: sized(base.clone()),
        });
    }
    if request.sweep.is_empty() {
        return Ok(variants);
    }
    let points = request
        .sweep
        .iter()
        .fold(1, |points: usize, (_, values)| points.saturating_mul(values.len()));
    if points > MAX_POINTS {
        return Err(Error(format!(
            "the sweep has {points} combinations, and the most is {MAX_POINTS}; name fewer values"
        )));
    }
    let over = |sweep: Sweep, (name, values): &(String, Vec<f64>)| {
        sweep.over(name, values.iter().copied())
    };
    let sweep = request.sweep.iter().fold(Sweep::new("with"), over);
    let mut errors = sweep.points().iter().map(|point| point.apply(base.clone()).reflect().err());
    if let Some(error) = errors.next().flatten().filter(|_| errors.all(|error| error.is_some())) {
        return Err(Error(format!("no value of the sweep compiles: {error}")));
    }
    for point in sweep.points() {
        let name = point.to_string();
        if variants.iter().all(|variant| variant.name != name) {
            variants.push(Variant {
                name,
                change: Change::Constants,
                kernels: sized(point.apply(base.clone())),
            });
        }
    }
    Ok(variants)
}
