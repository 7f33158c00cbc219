//! Writing what a command makes: to the file of `--output`, or to standard output.

use std::io::{self, IsTerminal, Write};
use std::path::Path;

use anyhow::Result;
use peks_file::{Access, Output};

use crate::paths::{about, is_dash};
use crate::terminal::{Stdout, lines};

/// Lets `write` fill a file, which appears only if it succeeds, or else standard output.
/// A terminal gets harmless text in place of the bytes. The file may be none of the `inputs`.
pub(crate) fn write_to(
    path: Option<&Path>,
    inputs: &[impl AsRef<Path>],
    access: Access,
    write: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    if let Some(path) = path.filter(|path| !is_dash(path)) {
        check_is_no_input(path, inputs)?;
        let mut file = Output::replace(path, access).map_err(about(path))?;
        write(&mut file)?;
        return Ok(file.commit().map_err(about(path))?);
    }
    if io::stdout().is_terminal() {
        return as_text(peks::Encoding::default(), write);
    }
    write(&mut Stdout)?;
    Ok(Stdout.flush()?)
}

/// Refuses an `output` that would replace one of the `inputs`. Keys need not be among those, since
/// no output replaces one.
pub(crate) fn check_is_no_input(output: &Path, inputs: &[impl AsRef<Path>]) -> Result<()> {
    for input in inputs {
        peks_file::spare_input(output, input.as_ref()).map_err(about(output))?;
    }
    Ok(())
}

/// Decodes what `write` writes, and prints it as harmless lines.
pub(crate) fn as_text(
    encoding: peks::Encoding,
    write: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let encoding = encoding_rs::Encoding::for_label(encoding.to_string().as_bytes());
    let mut text = Text { decoder: encoding.unwrap_or(encoding_rs::UTF_8).new_decoder() };
    write(&mut text)?;
    // The input may have ended within a character.
    text.print(&[], true)?;
    Ok(Stdout.flush()?)
}

struct Text {
    decoder: encoding_rs::Decoder,
}

impl Text {
    fn print(&mut self, data: &[u8], is_last: bool) -> io::Result<()> {
        let room =
            self.decoder.max_utf8_buffer_length(data.len()).ok_or(io::ErrorKind::OutOfMemory)?;
        let mut text = String::with_capacity(room);
        // With that much room, it takes all of the data.
        let _ = self.decoder.decode_to_string(data, &mut text, is_last);
        Stdout.write_all(lines(&text).as_bytes())
    }
}

impl Write for Text {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        self.print(data, false).map(|()| data.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Stdout.flush()
    }
}
