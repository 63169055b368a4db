//! Reads and rewrites shaders, and turns what they counted into figures. Nothing here uses a device.
