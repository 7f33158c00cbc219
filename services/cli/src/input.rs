//! Reading the files that a command names.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};
use peks::Error;
use peks_record::{RecordReader, Searchable};
use zeroize::Zeroizing;

use crate::delivery::Stdin;
use crate::paths::{about, blame, is_dash};

/// A file, or standard input.
pub(crate) fn open(path: &Path) -> Result<Box<dyn Read + Send>, Error> {
    if is_dash(path) {
        return Ok(Box::new(Stdin));
    }
    let file = File::open(path).map_err(about(path))?;
    Ok(Box::new(BufReader::new(file)))
}

/// A secret in a file, as any editor may have saved it.
pub(crate) fn first_line(path: &Path) -> Result<Zeroizing<String>> {
    let bytes = peks_file::armor::read(path).map_err(about(path))?;
    first_line_of(&bytes).with_context(|| path.display().to_string())
}

pub(crate) fn first_line_of(bytes: &[u8]) -> Result<Zeroizing<String>> {
    let Ok(text) = str::from_utf8(bytes) else {
        bail!("it is not UTF-8; save it in that encoding");
    };
    match text.trim_start_matches('\u{feff}').lines().next() {
        None | Some("") => bail!("its first line is empty"),
        Some(line) => Ok(line.to_owned().into()),
    }
}

/// Reads and checks a file that holds one record.
pub(crate) fn read_record(path: &Path) -> Result<Searchable, Error> {
    let mut input = open(path)?;
    let record =
        RecordReader::new(&mut input).and_then(RecordReader::finish).map_err(blame(path))?;
    let has_more = input.read(&mut [0]).map_err(about(path))? > 0;
    if has_more {
        return Err(blame(path)(peks_record::Error::Altered));
    }
    Ok(record)
}
