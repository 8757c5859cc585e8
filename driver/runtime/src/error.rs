//! Why a call failed.

use std::fmt;

/// The kind of a failure, numbered as `terrace_code` in a library's header.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(i32)]
pub enum Code {
    Ok,
    WrongType,
    BadArgument,
    OutOfBounds,
    AssertionFailed,
    OutOfMemory,
    DeviceError,
    InternalError,
}

/// What went wrong, as one line for the user.
#[derive(Clone, Debug)]
pub struct Error {
    pub(crate) code: Code,
    pub(crate) message: String,
}

impl Error {
    pub(crate) fn new(code: Code, message: impl Into<String>) -> Error {
        Error { code, message: message.into() }
    }

    pub(crate) fn device(message: impl Into<String>) -> Error {
        Error::new(Code::DeviceError, message)
    }

    pub(crate) fn host_is_full(bytes: usize) -> Error {
        Error::new(Code::OutOfMemory, format!("the host has no room for a buffer of {bytes} bytes"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

pub type Result<T = ()> = std::result::Result<T, Error>;
