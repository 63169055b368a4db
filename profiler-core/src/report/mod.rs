//! Tables, traces and files made from a timeline.
