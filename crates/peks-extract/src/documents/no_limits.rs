//! A system on which no way to limit a process is known here, so that no parser is started.

use std::io;
use std::process::ExitStatus;

use peks_text::Unindexed;

pub(super) const ARE_KNOWN: bool = false;

pub(super) fn impose(_len: u64) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(super) fn reason_for(_status: ExitStatus) -> Unindexed {
    Unindexed::NotExtracted
}
