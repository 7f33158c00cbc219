//! What the kernel lets a parser's process spend.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use peks_text::Unindexed;
use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};

pub(super) const ARE_KNOWN: bool = true;

/// A document may take this much processor time, and as much again for each of its MiB.
const SECONDS: u64 = 5;
const MAX_MEMORY: u64 = 1 << 30;
/// The status with which Rust ends after a panic.
const PANICKED: i32 = 101;

/// Limits this process for good, for a document of this length.
pub(super) fn impose(len: u64) -> io::Result<()> {
    // A core dump would put the document on disk, and Linux's handlers of them need heed no limit.
    #[cfg(target_os = "linux")]
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    for (resource, limit) in [
        (Resource::Core, 0),
        (Resource::Cpu, SECONDS * (1 + (len >> 20))),
        (Resource::Data, MAX_MEMORY),
        (Resource::Fsize, 0),
        (Resource::Nofile, 0),
    ] {
        // The user may have set a lower one.
        let limit = Some(getrlimit(resource).current.map_or(limit, |set| set.min(limit)));
        setrlimit(resource, Rlimit { current: limit, maximum: limit })?;
    }
    Ok(())
}

/// Why a process that has failed left its document unread.
pub(super) fn reason_for(status: ExitStatus) -> Unindexed {
    // Rust aborts when it is refused memory or runs out of stack.
    let at_a_limit = [Signal::KILL, Signal::XCPU, Signal::ABORT, Signal::SEGV].map(Signal::as_raw);
    match status.signal() {
        Some(signal) if at_a_limit.contains(&signal) => Unindexed::TooCostly,
        None if status.code() == Some(PANICKED) => Unindexed::Damaged,
        // This was not the document's doing, so another try may succeed.
        _ => Unindexed::NotExtracted,
    }
}
