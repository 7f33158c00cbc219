//! The line that opens every file and every key: `peks-lab VERSION SET KIND`.
//!
//! Version 2 is for the files of `dot` whose vectors are scaled. Their scale follows the line.

use std::io::{BufRead, Read};

use anyhow::{Context, Result, bail, ensure};

const PROGRAM: &str = "peks-lab";
const MAX_LEN: u64 = 128;

pub(crate) struct Header {
    /// The name of the parameter set.
    pub(crate) set: String,
    pub(crate) kind: String,
    /// What the entries of a vector were multiplied by.
    pub(crate) scale: u32,
}

impl Header {
    pub(crate) fn of_kind(self, kind: &str) -> Result<Self> {
        let found = &self.kind;
        ensure!(found == kind, "it is a {PROGRAM} {found}, where a {PROGRAM} {kind} is needed");
        Ok(self)
    }
}

pub(crate) fn line(set: &str, kind: &str) -> Vec<u8> {
    format!("{PROGRAM} 1 {set} {kind}\n").into_bytes()
}

pub(crate) fn with_scale(set: &str, kind: &str, scale: u32) -> Vec<u8> {
    if scale == 1 {
        return line(set, kind);
    }
    [format!("{PROGRAM} 2 {set} {kind}\n").as_bytes(), &scale.to_le_bytes()].concat()
}

/// Returns nothing if the input does not begin with a header.
pub(crate) fn read(mut input: impl BufRead) -> Result<Option<Header>> {
    let mut line = Vec::new();
    // The limit keeps a wrong file, which may have no line end, out of memory.
    input.by_ref().take(MAX_LEN).read_until(b'\n', &mut line)?;
    ensure!(!line.ends_with(b"\r\n") || !line.starts_with(PROGRAM.as_bytes()), {
        "its line ends were converted, which ruins it; copy it again as a binary file"
    });
    let Some([version, set, kind]) = fields(&line) else { return Ok(None) };
    let scale = match version {
        "1" => 1,
        "2" if kind.starts_with("dot ") => read_scale(input)?,
        _ => bail!("its format has version {version}; use a newer {PROGRAM}"),
    };
    Ok(Some(Header { set: set.to_owned(), kind: kind.to_owned(), scale }))
}

/// Reads the header of a file that must be of that kind.
pub(crate) fn expect(input: impl BufRead, kind: &str) -> Result<Header> {
    let header = read(input)?;
    header.with_context(|| format!("it is not a {PROGRAM} {kind}; check the path"))?.of_kind(kind)
}

fn read_scale(mut input: impl BufRead) -> Result<u32> {
    let mut bytes = [0; 4];
    input.read_exact(&mut bytes).context("it is cut short; get a whole copy")?;
    let scale = u32::from_le_bytes(bytes);
    ensure!(scale > 1, "it is damaged; get an intact copy");
    Ok(scale)
}

fn fields(line: &[u8]) -> Option<[&str; 3]> {
    let mut fields = str::from_utf8(line).ok()?.strip_suffix('\n')?.splitn(4, ' ');
    fields.next().filter(|&program| program == PROGRAM)?;
    Some([fields.next()?, fields.next()?, fields.next()?])
}
