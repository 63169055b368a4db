//! Counting runs: the counts equal closed forms, and the program sees what it sees on a plain device.

mod drawing;
mod kernels;
mod places;
mod programs;
mod rig;
