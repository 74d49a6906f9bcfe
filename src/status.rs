//! The status codes by which other languages know errors.

use crate::error::{Error, ErrorKind};

/// How a call ended. The names and the numbers are gRPC's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C)]
pub enum Status {
    /// Nothing failed.
    Ok = 0,
    /// The work was cancelled.
    Cancelled = 1,
    /// A host function failed.
    Unknown = 2,
    /// A program, an argument, a file or an option is wrong.
    InvalidArgument = 3,
    /// The time that a run or a wait was given has passed.
    DeadlineExceeded = 4,
    /// Nothing has this name.
    NotFound = 5,
    /// Something has this name already.
    AlreadyExists = 6,
    /// Reserved.
    PermissionDenied = 7,
    /// A size is past a limit, or memory ran out.
    ResourceExhausted = 8,
    /// A feed or a context is closed.
    FailedPrecondition = 9,
    /// A check in the program did not hold, or replicas fell out of step.
    Aborted = 10,
    /// Reserved.
    OutOfRange = 11,
    /// The program uses an op or a type that tensorlift does not have.
    Unimplemented = 12,
    /// A bug in tensorlift.
    Internal = 13,
    /// A device is stopped, or its queue is full.
    Unavailable = 14,
    /// Reserved.
    DataLoss = 15,
    /// Reserved.
    Unauthenticated = 16,
}

impl Error {
    /// The code of this kind of failure.
    pub fn status(&self) -> Status {
        match self.kind() {
            ErrorKind::Cancelled => Status::Cancelled,
            ErrorKind::HostFunction => Status::Unknown,
            ErrorKind::InvalidProgram | ErrorKind::InvalidArgument => Status::InvalidArgument,
            ErrorKind::TimedOut => Status::DeadlineExceeded,
            ErrorKind::NotFound => Status::NotFound,
            ErrorKind::AlreadyExists => Status::AlreadyExists,
            ErrorKind::ResourceExhausted => Status::ResourceExhausted,
            ErrorKind::Closed => Status::FailedPrecondition,
            ErrorKind::CheckFailed | ErrorKind::Collective => Status::Aborted,
            ErrorKind::Unsupported => Status::Unimplemented,
            ErrorKind::Mismatch | ErrorKind::Internal => Status::Internal,
            ErrorKind::Unavailable => Status::Unavailable,
        }
    }
}
