//! Where a result goes: a file that appears whole or not at all, a pipe, or a terminal.

use std::fs;
use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use peks_file::{Access, Output};
use zeroize::Zeroizing;

/// The most that a terminal is shown.
const MAX_SHOWN: usize = 1 << 20;

/// The option that names a result's file.
#[derive(clap::Args, Default)]
pub(crate) struct Destination {
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
}

impl Destination {
    pub(crate) fn open(&self, access: Access) -> Result<Sink> {
        let target = match self.file() {
            Some(path) => return Sink::file(path, Output::replace(path, access)),
            None if io::stdout().is_terminal() => {
                // Reserved whole, since growth would leave copies of the plaintext behind.
                Target::Terminal(Zeroizing::new(Vec::with_capacity(MAX_SHOWN)))
            }
            None => Target::Pipe(BufWriter::new(io::stdout().lock())),
        };
        Ok(Sink { name: "standard output".into(), target })
    }

    /// Writes a whole result that anyone may see.
    pub(crate) fn save(&self, bytes: &[u8]) -> Result<()> {
        self.open(Access::Ordinary)?.save(bytes)
    }

    /// Refuses to replace `inputs`, which the result cannot bring back. Keys are spared anyway.
    pub(crate) fn sparing(&self, inputs: &[&Path]) -> Result<&Self> {
        if let Some(path) = self.file() {
            for input in inputs {
                let name = path.display().to_string();
                peks_file::spare_input(path, input).map_err(|error| named(&name, &error))?;
            }
        }
        Ok(self)
    }

    /// Refuses to share a file with the command's `other` result. `both` names the two.
    pub(crate) fn apart_from(&self, other: &Path, both: &str) -> Result<()> {
        let is_shared = self.file().is_some_and(|path| resolve(path) == resolve(other));
        ensure!(!is_shared, "{both} need a file each");
        Ok(())
    }

    fn file(&self) -> Option<&Path> {
        self.output.as_deref().filter(|&path| path != Path::new("-"))
    }
}

/// A path without links, `.` and `..`, also if its file does not exist yet.
fn resolve(path: &Path) -> PathBuf {
    let through_folder = || {
        // Joining to `.` gives a bare file name a folder.
        let folder = fs::canonicalize(Path::new(".").join(path).parent()?).ok()?;
        Some(folder.join(path.file_name()?))
    };
    fs::canonicalize(path).ok().or_else(through_folder).unwrap_or(path.into())
}

/// A result under construction, whose errors name it. It is whole after [`Self::commit`].
pub(crate) struct Sink {
    name: String,
    target: Target,
}

enum Target {
    File(Output),
    Pipe(BufWriter<StdoutLock<'static>>),
    /// Held back until it is known to be plain text.
    Terminal(Zeroizing<Vec<u8>>),
}

impl Sink {
    /// Starts a file that must not exist yet.
    pub(crate) fn create(path: &Path, access: Access) -> Result<Self> {
        Self::file(path, Output::create(path, access))
    }

    pub(crate) fn file(path: &Path, output: io::Result<Output>) -> Result<Self> {
        let name = path.display().to_string();
        Ok(Self { target: Target::File(output.map_err(|error| named(&name, &error))?), name })
    }

    /// Writes the last bytes, and commits.
    pub(crate) fn save(mut self, bytes: &[u8]) -> Result<()> {
        self.write_all(bytes)?;
        self.commit()
    }

    pub(crate) fn commit(self) -> Result<()> {
        let outcome = match self.target {
            Target::File(file) => file.commit(),
            Target::Pipe(mut pipe) => pipe.flush(),
            Target::Terminal(held) if is_plain_text(&held) => io::stdout().write_all(&held),
            Target::Terminal(_) => Err(not_for_a_terminal()),
        };
        Ok(outcome.map_err(|error| named(&self.name, &error))?)
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let outcome = match &mut self.target {
            Target::File(file) => file.write(bytes),
            Target::Pipe(pipe) => pipe.write(bytes),
            Target::Terminal(held) if held.len() + bytes.len() <= MAX_SHOWN => held.write(bytes),
            Target::Terminal(_) => Err(not_for_a_terminal()),
        };
        outcome.map_err(|error| named(&self.name, &error))
    }

    /// Only [`Sink::commit`] delivers.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn named(name: &str, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{name}: {error}"))
}

fn not_for_a_terminal() -> io::Error {
    io::Error::other("a terminal is shown only plain text, up to 1 MiB; use -o FILE or a pipe")
}

fn is_plain_text(bytes: &[u8]) -> bool {
    let is_plain = |line: &str| line.chars().all(|c| c == '\t' || !c.is_control());
    str::from_utf8(bytes).is_ok_and(|text| text.lines().all(is_plain))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_control_code_counts_as_plain_text() {
        assert!(is_plain_text("größer\tals\r\n日本\n".as_bytes()));
        for text in [&b"\x1b[2J"[..], b"\xc2\x9b2J", b"\x9b2J", b"shown\rhidden", b"\x7f", b"\0"] {
            assert!(!is_plain_text(text), "{text:?}");
        }
    }
}
