//! The one loop that submits a tool's work, collects it and reads its times.
