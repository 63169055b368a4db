//! The ways in which the command can end early.

/// A message for the user. It ends the command with exit code 2.
pub(super) type Failure = Box<dyn std::error::Error>;

/// The user pressed Ctrl-C, or the command was told to end.
#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub(super) struct Interrupted;
