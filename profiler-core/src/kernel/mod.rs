//! The description of a kernel that the tuner and pipelines share.
