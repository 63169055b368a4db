//! Runs rewritten shaders, and checks their counts against closed forms.

mod drawing;
mod exact;
mod languages;
mod random;
mod rig;
mod sampled;
