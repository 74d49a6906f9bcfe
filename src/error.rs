//! The one error type.

use serde::{Deserialize, Serialize};

use crate::origin::Origin;

/// A result whose failure is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The kind of an [`Error`], for callers that react to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The program is malformed or ill-typed.
    InvalidProgram,
    /// The program is well formed, but uses an op or a type that tensorlift does not have.
    Unsupported,
    /// An argument, a file or an option is wrong.
    InvalidArgument,
    /// Nothing has this name.
    NotFound,
    /// Something has this name already.
    AlreadyExists,
    /// A device is stopped or, for now, has no room in its queue.
    Unavailable,
    /// A size is past a limit, or memory ran out.
    ResourceExhausted,
    /// A check in the program did not hold.
    CheckFailed,
    /// A host function is missing, returned an error or panicked.
    HostFunction,
    /// A comparison found that the two back ends disagree.
    Mismatch,
    /// The run was cancelled.
    Cancelled,
    /// The time that a run or a wait was given has passed.
    TimedOut,
    /// A feed was closed.
    Closed,
    /// The replicas fell out of step, so that some would have waited for ever.
    Collective,
    /// A bug in tensorlift.
    Internal,
}

/// What went wrong, and where in the user's source.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}{}", .0.origin.as_ref().map(|origin| format!("{origin}: ")).unwrap_or_default(), .0.message)]
pub struct Error(Box<Details>);

#[derive(Clone, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    origin: Option<Origin>,
}

impl Error {
    /// An error with no place yet.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, message: message.into(), origin: None }))
    }

    pub(crate) fn invalid_program(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidProgram, message)
    }

    pub(crate) fn unsupported(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unsupported, message)
    }

    pub(crate) fn invalid_argument(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }

    pub(crate) fn internal(message: impl std::fmt::Display) -> Self {
        Self::new(ErrorKind::Internal, format!("internal error: {message}"))
    }

    /// Gives the error a place, unless it has one: the innermost place is the most useful.
    pub(crate) fn at(mut self, origin: &Origin) -> Self {
        self.0.origin.get_or_insert_with(|| origin.clone());
        self
    }

    /// Changes the label of the error's place, if it has a place and there is a label.
    pub(crate) fn with_label(mut self, label: Option<std::sync::Arc<str>>) -> Self {
        if let Some(origin) = &mut self.0.origin {
            origin.label = label.or(origin.label.take());
        }
        self
    }

    /// Says what was being done, unless the error has a place: it is then complete.
    pub(crate) fn within(mut self, context: &str) -> Self {
        if self.0.origin.is_none() {
            self.0.message = format!("{context}: {}", self.0.message);
        }
        self
    }

    /// Adds a clause to the end of the message.
    pub(crate) fn with_note(mut self, note: impl std::fmt::Display) -> Self {
        self.0.message += &format!("; {note}");
        self
    }

    pub(crate) fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause, without the place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The place in the user's source, if the error has one.
    pub fn origin(&self) -> Option<&Origin> {
        self.0.origin.as_ref()
    }
}

// `unwrap` and a `main` that returns `Result` print this form, so it is the readable one.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{self}")
    }
}
