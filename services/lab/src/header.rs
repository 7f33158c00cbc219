//! The line that opens every file and every key: `peks-lab VERSION SET KIND`.

use std::io::BufRead;

use anyhow::{Context, Result, ensure};

const PROGRAM: &str = "peks-lab";
const VERSION: &str = "1";
const MAX_LEN: u64 = 128;

pub(crate) fn line(set: &str, kind: &str) -> Vec<u8> {
    format!("{PROGRAM} {VERSION} {set} {kind}\n").into_bytes()
}

/// Reads the line of a file of that kind, and returns the name of its parameter set.
pub(crate) fn read(input: impl BufRead, kind: &str) -> Result<String> {
    let mut line = Vec::new();
    // The limit keeps a wrong file, which may have no line end, out of memory.
    input.take(MAX_LEN).read_until(b'\n', &mut line)?;
    ensure!(!line.ends_with(b"\r\n") || !line.starts_with(PROGRAM.as_bytes()), {
        "its line ends were converted, which ruins it; copy it again as a binary file"
    });
    let [version, set, found] =
        fields(&line).with_context(|| format!("it is not a {PROGRAM} {kind}; check the path"))?;
    ensure!(version == VERSION, "its format has version {version}; use a newer {PROGRAM}");
    ensure!(found == kind, "it is a {PROGRAM} {found}, where a {PROGRAM} {kind} is needed");
    Ok(set.to_owned())
}

fn fields(line: &[u8]) -> Option<[&str; 3]> {
    let mut fields = str::from_utf8(line).ok()?.strip_suffix('\n')?.splitn(4, ' ');
    fields.next().filter(|&program| program == PROGRAM)?;
    Some([fields.next()?, fields.next()?, fields.next()?])
}
