//! The hook around a path call, such as `CommandEncoder::begin_compute_pass(encoder, descriptor)`.

use std::any::Any;

use super::Probe;
use super::pass::Ours;
use crate::record::routing::is_recording;
use crate::registry::Callsite;
use crate::wgpu::{self, CommandEncoder};

macro_rules! callee {
    ($Trait:ident, $Kind:ident, $begin:ident, $Pass:ident, $Descriptor:ident) => {
        /// Chosen for a function with the signature of wgpu's.
        pub trait $Trait {
            /// The kind of function.
            #[inline(always)]
            fn __gpu_profile_callee(&self) -> $Kind {
                $Kind
            }
        }

        impl<F> $Trait for &Probe<F> where
            F: for<'e> Fn(&'e mut CommandEncoder, &wgpu::$Descriptor<'_>) -> wgpu::$Pass<'e>
        {
        }

        /// A function with the signature of wgpu's.
        pub struct $Kind;

        impl $Kind {
            /// Records the pass if `function` is wgpu's, and otherwise just calls it.
            #[inline(always)]
            pub fn wrap<F>(
                self,
                function: F,
                site: &'static Callsite,
            ) -> impl for<'e> Fn(&'e mut CommandEncoder, &wgpu::$Descriptor<'_>) -> wgpu::$Pass<'e>
            where
                F: Any
                    + for<'e> Fn(&'e mut CommandEncoder, &wgpu::$Descriptor<'_>) -> wgpu::$Pass<'e>,
            {
                move |encoder, descriptor| {
                    if is_recording() && function.type_id() == CommandEncoder::$begin.type_id() {
                        Ours::$begin(Some(site), encoder, descriptor)
                    } else {
                        function(encoder, descriptor)
                    }
                }
            }
        }
    };
}

callee!(ComputeCallee, OpensCompute, begin_compute_pass, ComputePass, ComputePassDescriptor);
callee!(RenderCallee, OpensRender, begin_render_pass, RenderPass, RenderPassDescriptor);

/// Chosen for any other function.
pub trait OtherCallee {
    /// The kind of function.
    #[inline(always)]
    fn __gpu_profile_callee(&self) -> OpensNothing {
        OpensNothing
    }
}

impl<F> OtherCallee for Probe<F> {}

/// Any other function.
pub struct OpensNothing;

impl OpensNothing {
    /// Hands the function back.
    #[inline(always)]
    pub fn wrap<F>(self, function: F, _: &'static Callsite) -> F {
        function
    }
}
