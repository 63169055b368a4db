//! Named stages that run in order.
