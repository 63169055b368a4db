//! Baselines, their comparison and the gate.
