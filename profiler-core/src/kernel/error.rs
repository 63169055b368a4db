//! What can go wrong with a kernel, a tuning run or a pipeline.

use super::text::plain_lines;
use crate::shader::reflect::error::ShaderError;
use crate::text::plain;

/// The class of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The shader, its entry point or its constants are not valid on this device.
    Compile,
    /// A limit of the device is exceeded, or its memory is used up.
    Limit,
    /// An argument is missing, unknown or of the wrong type.
    Binding,
    /// A buffer, shape or work size does not fit its use.
    Size,
    /// The weights of a split are not usable.
    Weight,
    /// The work cannot be split between devices.
    Split,
    /// wgpu refused what was created or encoded.
    Validation,
    /// The device did not finish the work or give its results back.
    Device,
    /// The tuner's reference candidate was rejected, so nothing can be compared with it.
    Reference,
    /// The tuner or pipeline is not set up in a way that can run.
    Usage,
    /// A candidate's closure panicked.
    Panic,
}

/// Why a kernel, a tuning run or a pipeline could not go ahead.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}{}", heading(stage.as_deref()), plain_lines(message))]
pub struct Error {
    kind: ErrorKind,
    stage: Option<String>,
    message: String,
}

impl Error {
    /// An error for a set-up closure to return.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, stage: None, message: message.into() }
    }

    /// Its class.
    #[must_use]
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The stage of a pipeline that it is about, if it is about one.
    #[must_use]
    pub fn stage(&self) -> Option<&str> {
        self.stage.as_deref()
    }

    pub(crate) fn in_stage(self, stage: &str) -> Self {
        Self { stage: Some(stage.to_owned()), ..self }
    }
}

impl From<ShaderError> for Error {
    fn from(error: ShaderError) -> Self {
        match error {
            ShaderError::Compile(message) => Self::new(ErrorKind::Compile, message),
            ShaderError::Limit(message) => Self::new(ErrorKind::Limit, message),
            ShaderError::Binding(message) => Self::new(ErrorKind::Binding, message),
        }
    }
}

// `main` prints its error this way, so it must read as the message does.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

fn heading(stage: Option<&str>) -> String {
    stage.map(|stage| format!("stage `{}`: ", plain(stage))).unwrap_or_default()
}

/// Returns an error of the named kind with a formatted message.
macro_rules! fail {
    ($kind:ident, $($message:tt)*) => {
        return Err($crate::kernel::error::Error::new(
            $crate::kernel::error::ErrorKind::$kind,
            format!($($message)*),
        ))
    };
}
pub(crate) use fail;

/// Holds `needed` to the device's limit of this name.
pub(crate) fn within(
    what: &str,
    needed: impl Into<u64>,
    limit: &str,
    allowed: impl Into<u64>,
) -> Result<(), Error> {
    let (needed, allowed) = (needed.into(), allowed.into());
    if needed > allowed {
        fail!(
            Limit,
            "{what} is {needed}, over the device's {limit} of {allowed}; \
             use less, or request a higher limit"
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::{Error, ErrorKind};

    #[test]
    fn main_prints_the_message() {
        let error = Error::new(ErrorKind::Binding, "call `arg(\"n\", ..)`").in_stage("blur");
        assert_eq!(format!("{error:?}"), "stage `blur`: call `arg(\"n\", ..)`");
    }
}
