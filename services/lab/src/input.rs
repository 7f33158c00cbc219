//! A file or standard input, whose errors name it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use peks_core::Encoding;
use peks_file::stream;
use zeroize::Zeroizing;

use crate::header::{self, Header};

/// The most that is read into memory: above the longest vector, answer or state of `dot`.
const MAX_WHOLE_LEN: u64 = 512 << 20;

/// The argument that names what to encrypt or decrypt.
#[derive(clap::Args)]
pub(crate) struct Source {
    /// The file to read, or - for standard input
    #[arg(default_value = "-")]
    pub(crate) file: PathBuf,
}

impl Source {
    pub(crate) fn open(&self) -> Result<Input> {
        Input::open(&self.file)
    }
}

pub(crate) struct Input {
    pub(crate) name: String,
    pub(crate) reader: Box<dyn BufRead>,
}

impl Input {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        if path == Path::new("-") {
            return Ok(Self {
                name: "standard input".into(),
                reader: Box::new(io::stdin().lock()),
            });
        }
        let name = path.display().to_string();
        let file = File::open(path).context(name.clone())?;
        Ok(Self { name, reader: Box::new(BufReader::new(file)) })
    }

    /// Reads the header of a file that must have that kind.
    pub(crate) fn header(&mut self, kind: &str) -> Result<Header> {
        header::expect(&mut self.reader, kind).context(self.name.clone())
    }

    /// Reads the header of a file that must have that kind and parameter set.
    pub(crate) fn expect_header(&mut self, set: &str, kind: &str) -> Result<Header> {
        let header = self.header(kind)?;
        let found = &header.set;
        let name = &self.name;
        ensure!(found == set, "{name}: its parameter set is {found}, not {set}; check the paths");
        Ok(header)
    }

    pub(crate) fn take<T: Encoding>(&mut self) -> Result<T> {
        let mut bytes = vec![0; T::LEN];
        stream::read_exact(&mut self.reader, &mut bytes).context(self.name.clone())?;
        T::from_bytes(&bytes).with_context(|| damaged(&self.name))
    }

    /// Reads all that is left into memory.
    pub(crate) fn rest(&mut self) -> Result<Zeroizing<Vec<u8>>> {
        let mut bytes = Zeroizing::new(Vec::new());
        // One byte more tells a file that is too long from one that just fits.
        pump(self.reader.by_ref().take(MAX_WHOLE_LEN + 1), &self.name, |piece| {
            // A `Vec` that grew by itself would leave copies behind.
            if bytes.spare_capacity_mut().len() < piece.len() {
                let mut larger = Vec::with_capacity(2 * bytes.len() + piece.len());
                larger.extend_from_slice(&bytes);
                bytes = Zeroizing::new(larger);
            }
            bytes.extend_from_slice(piece);
            Ok(())
        })?;
        let name = &self.name;
        let limit = MAX_WHOLE_LEN >> 20;
        ensure!(
            bytes.len() as u64 <= MAX_WHOLE_LEN,
            "{name}: it is over {limit} MiB; check the path"
        );
        Ok(bytes)
    }

    /// Checks that nothing is left.
    pub(crate) fn finish(mut self) -> Result<()> {
        let ended = self.reader.fill_buf().context(self.name.clone())?.is_empty();
        ensure!(ended, "{}: it has bytes added at its end; get an intact copy", self.name);
        Ok(())
    }
}

/// The context of an error in decoding a file.
pub(crate) fn damaged(name: &str) -> String {
    format!("{name}: it is damaged; get an intact copy")
}

/// Hands all that `reader` holds to `consume`, piece by piece.
pub(crate) fn pump(
    mut reader: impl Read,
    name: &str,
    mut consume: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let mut piece = Zeroizing::new(vec![0; PIECE_LEN]);
    loop {
        match reader.read(&mut piece) {
            Ok(0) => return Ok(()),
            Ok(len) => consume(&piece[..len])?,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error).context(name.to_owned()),
        }
    }
}

/// The longest piece of [`pump`].
pub(crate) const PIECE_LEN: usize = 64 << 10;
