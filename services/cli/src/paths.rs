//! Paths on the command line, and errors that name them.

use std::io;
use std::path::Path;

use peks::Error;

/// Whether a path stands for standard input or output.
pub(crate) fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Whether a path is standard input, a pipe or a device.
pub(crate) fn is_stream(path: &Path) -> bool {
    is_dash(path) || path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// Names the file that an I/O error is about.
pub(crate) fn about(path: &Path) -> impl Fn(io::Error) -> Error {
    |cause| Error::File { path: path.to_owned(), cause }
}

/// Names the file that a decoding error is about.
pub(crate) fn blame(path: &Path) -> impl Fn(peks_record::Error) -> Error {
    |cause| match cause {
        peks_record::Error::Io(cause) => about(path)(cause),
        cause => Error::Content { path: path.to_owned(), cause },
    }
}
