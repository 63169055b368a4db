//! The kernel table by itself.

use std::fmt::{self, Display, Formatter};

use super::row::Row;
use super::summary::Summary;

/// Calls and times for each kernel of a run, wherever it was dispatched. It displays as a table,
/// with that of the render pipelines after it.
///
/// A kernel is named by its pipeline's label. Only a device from `gpu_profile::instance` shows them.
///
/// ```
/// # let timeline = gpu_profile::Timeline::default();
/// let kernels = timeline.kernels();
/// for kernel in kernels.rows().take(3) {
///     println!("{}: {} dispatches, {:?}", kernel.name(), kernel.calls(), kernel.total());
/// }
/// println!("{}", kernels.split_by_size());
/// ```
#[derive(Clone, Debug)]
pub struct Kernels(pub(crate) Summary);

impl Kernels {
    /// The rows of each device in turn, the most time first.
    pub fn rows(&self) -> impl Iterator<Item = &Row> {
        self.0.kernels()
    }

    /// The first row with this name.
    #[must_use]
    pub fn get(&self, name: &str) -> Option<&Row> {
        self.0.kernel(name)
    }

    /// Gives each kernel a row for each size of dispatch. Indirect dispatches share one.
    #[must_use]
    pub fn split_by_size(self) -> Self {
        Self(self.0.split_by_size(true))
    }
}

impl Display for Kernels {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
