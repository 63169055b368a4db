//! The faults that findings are about, each with its title and remedy.

macro_rules! kinds {
    ($($variant:ident $key:literal, $title:literal, $remedy:literal;)*) => {
        /// The fault that a [`Finding`](super::Finding) is about.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum FindingKind {
            $(#[doc = concat!($title, ".")] $variant,)*
        }

        impl FindingKind {
            /// A short name that stays the same across releases, as JSON gives it.
            #[must_use]
            pub fn key(self) -> &'static str {
                match self { $(Self::$variant => $key,)* }
            }

            pub(super) fn texts(self) -> (&'static str, &'static str) {
                match self { $(Self::$variant => ($title, $remedy),)* }
            }
        }
    };
}

kinds! {
    RoundTrips "round-trips",
        "The GPU idles while the host waits for each step",
        "Submit the next step before you wait for this one, and read results a step late or once \
         at the end.";
    Recompilation "recompilation",
        "The same shader or pipeline is compiled again and again",
        "Create it once and keep it.";
    LateCompilation "late-compilation",
        "Compilation interrupts the run",
        "Create shaders and pipelines before the run, or on another thread.";
    Reallocation "reallocation",
        "Buffers or textures are made anew again and again",
        "Create them once and use them again.";
    RepeatedUpload "repeated-upload",
        "A large upload is repeated",
        "Upload only what has changed, or compute the data on the GPU.";
    SmallPasses "small-passes",
        "Passes are so small and many that launching them dominates",
        "Put many dispatches into one pass, or give each dispatch more to do.";
    SmallSubmissions "small-submissions",
        "Submissions are so small and many that making them dominates",
        "Encode many steps and submit them together.";
    HostBound "host-bound",
        "The host's encoding limits the rate",
        "Do less on the host between submissions: keep bind groups, give each dispatch or draw \
         more to do, or encode on several threads. A debug build is several times slower here.";
    LowClock "low-clock",
        "The GPU's clock was low",
        "Warm the GPU up for half a second before you measure, and keep it busy, or lock its clock.";
    Throttling "throttling",
        "The GPU's clock fell under load",
        "Check its cooling and its power limit. To compare runs, lock the clock at a rate that it \
         can hold.";
    HostBusy "host-busy",
        "The host is busy outside wgpu while the GPU idles",
        "Profile the host with a CPU profiler, or move that work to other threads. A faster shader \
         would gain nothing.";
    SlowCallbacks "slow-callbacks",
        "The program's callbacks hold up the thread that submits",
        "Let a callback only hand its result on, and do the work on another thread.";
    ManyBindGroups "many-bind-groups",
        "Many bind groups are made in each step",
        "Keep them, or put the objects' data into one buffer and use dynamic offsets or an index.";
    ManyDraws "many-draws",
        "Draws are so small and many that issuing them dominates",
        "Draw many objects at once with instances, or record the draws once in a render bundle.";
    SmallWrites "small-writes",
        "Many small uploads are made in each step",
        "Gather the data on the host, and upload it with one `write_buffer`.";
    GrowingMemory "growing-memory",
        "GPU memory grows without end",
        "Drop what is no longer needed, or use a fixed ring of buffers. A bind group keeps \
         its buffers and textures alive.";
    Hitches "hitches",
        "Some frames are far slower than the rest",
        "Spread that work over several frames, do it beforehand, or move it to another thread.";
    Overdraw "overdraw",
        "Each pixel is shaded many times over",
        "Draw opaque things front to back with a depth test, cull what is hidden, and trim \
         transparent quads or draw them at a lower resolution.";
    DominantPipeline "dominant-pipeline",
        "One pipeline takes most of a render pass",
        "Simplify its shaders or draw less with it. GPU_PROFILE_COUNTS=on shows their costliest lines.";
    FewWorkgroups "few-workgroups",
        "A long kernel has too few workgroups to fill the GPU",
        "Split the work among hundreds of workgroups, and combine their results in a second dispatch.";
    SmallWorkgroups "small-workgroups",
        "A kernel's workgroups are too small to fill the GPU's lanes",
        "Give `@workgroup_size` at least 64 invocations, and dispatch fewer workgroups.";
    IndirectChecks "indirect-checks",
        "wgpu checks each of many indirect calls on the GPU",
        "Make fewer indirect calls. If their arguments are always valid, take \
         `InstanceFlags::VALIDATION_INDIRECT_CALL` out of the instance's flags.";
    Validation "validation",
        "Encoding limits the rate, and the instance asks for validation layers",
        "Measure a release build, or take `InstanceFlags::VALIDATION` out of the instance's flags.";
    MappableStorage "mappable-storage",
        "A storage buffer is mappable, so a discrete GPU may reach it only over the bus",
        "Take `MAP_READ` and `MAP_WRITE` off storage buffers, and copy through a staging buffer.";
    SettingUp "setting-up",
        "Compiling, creating and transferring cost far more than the job itself",
        "Keep pipelines and buffers from job to job, and transfer only what is needed. A job this \
         small may be faster on the CPU.";
}
