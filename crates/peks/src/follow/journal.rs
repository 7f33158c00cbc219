//! Which bytes of which file each chunk of a followed log was made of.
//!
//! With it a follower can make a chunk again, with the same id, if the store or the spool has lost
//! it. Each generation of the log has one file, which lasts as long as that generation is on disk.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use borsh::{BorshDeserialize, BorshSerialize};
use peks_seal::{Draft, Mark};
use peks_text::log::{MIN_HOLE_LEN, ends_in_hole, line_ends, line_feed};
use peks_text::{Date, Encoding};

use super::entry::{Generation, VERSION};
use crate::log::chain::Chain;
use crate::log::file::{LogFile, if_readable, name_of};
use crate::log::sighting::Sighting;
use crate::{Error, checked};

/// One chunk.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub(super) struct Piece {
    pub(super) extent: Extent,
    /// The chain before it.
    pub(super) before: Chain,
    pub(super) mark: Mark,
    /// When it was read, in UTC.
    pub(super) date: Date,
    pub(super) encoding: Encoding,
    pub(super) lines: u64,
    /// A CRC-32 of each line, which shows how many a power cut has spared.
    pub(super) line_sums: Vec<u32>,
}

/// The bytes of a generation that a chunk holds.
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub(super) struct Extent {
    pub(super) serial: u64,
    pub(super) start: u64,
    pub(super) end: u64,
    /// They end within the generation's last line, to which the chunk adds a line end.
    pub(super) adds_line_end: bool,
}

impl Piece {
    pub(super) fn new(extent: Extent, before: Chain, draft: &Draft, bytes: &[u8]) -> Self {
        let encoding = draft.description.encoding;
        let line_sums: Vec<u32> = lines(bytes, encoding).map(crc32fast::hash).collect();
        let date = draft.description.date.shifted(-draft.description.offset.unwrap_or(0));
        let lines = line_sums.len() as u64;
        Self { extent, before, mark: draft.mark, date, encoding, lines, line_sums }
    }

    /// The length of its chunk, or in UTF-16 perhaps a byte or two less.
    pub(super) fn len(&self) -> u64 {
        self.extent.end - self.extent.start + u64::from(self.extent.adds_line_end)
    }

    /// What a file now has at its position.
    pub(super) fn read_from(&self, file: &mut LogFile) -> io::Result<Vec<u8>> {
        let mut bytes = file.read(self.extent.start, self.extent.end)?;
        if self.extent.adds_line_end {
            add_line_end(&mut bytes, self.encoding);
        }
        Ok(bytes)
    }
}

/// Ends a line that nobody will finish, also within a character of UTF-16.
pub(super) fn add_line_end(bytes: &mut Vec<u8>, encoding: Encoding) {
    let line_end = line_feed(encoding);
    bytes.resize(bytes.len().next_multiple_of(line_end.len()), 0);
    bytes.extend(line_end);
}

/// The whole lines at the start of some bytes.
fn lines(bytes: &[u8], encoding: Encoding) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    line_ends(bytes, encoding).map(move |end| &bytes[std::mem::replace(&mut start, end)..end])
}

#[derive(BorshSerialize, BorshDeserialize)]
enum Line {
    /// The generation has been read to its end. This is the first line of its file.
    Closed(Sighting),
    Piece(Piece),
}

/// How much of what was read a file still has.
#[derive(Default)]
pub(super) struct Survivors {
    pub(super) len: u64,
    pub(super) lines: u64,
    pub(super) lost_lines: u64,
}

#[derive(Clone)]
pub(super) struct Journal(PathBuf);

impl Journal {
    pub(super) fn of_spool(spool: &Path) -> Self {
        Self(spool.join("journal"))
    }

    /// Adds the pieces of one generation, durably. Adding one twice is harmless.
    pub(super) fn append(&self, pieces: &[Piece]) -> Result<(), Error> {
        let Some(first) = pieces.first() else { return Ok(()) };
        let path = self.path(first.extent.serial);
        if !path.exists() {
            self.write(&path, [])?;
        }
        // An append that was cut short has left its line open.
        let mut text = String::from("\n");
        text.extend(
            pieces.iter().map(|piece| checked::encode(VERSION, Line::Piece(piece.clone()))),
        );
        let append = || {
            let mut file = File::options().append(true).open(&path)?;
            file.write_all(text.as_bytes())?;
            file.sync_data()
        };
        append().map_err(Error::file(&path))
    }

    /// A generation's pieces, in order.
    pub(super) fn pieces(
        &self,
        serial: u64,
    ) -> Result<impl Iterator<Item = Result<Piece, Error>> + use<>, Error> {
        let mut previous = None;
        Ok(checked::read(VERSION, &self.path(serial))?.filter_map(move |line| match line {
            Ok(Line::Piece(piece)) if previous.replace(piece.mark) != Some(piece.mark) => {
                Some(Ok(piece))
            }
            Ok(_) => None,
            Err(error) => Some(Err(error)),
        }))
    }

    /// Notes where a generation that will give no more lines was last seen.
    ///
    /// The sums of its lines go, since they would let a thief guess lines that have left the disk.
    pub(super) fn close(&self, generation: &Generation) -> Result<(), Error> {
        let without_sums = |piece| Line::Piece(Piece { line_sums: Vec::new(), ..piece });
        let pieces = self.pieces(generation.serial)?.map(|piece| piece.map(without_sums));
        let lines = [Ok(Line::Closed(generation.seen.clone()))].into_iter().chain(pieces);
        self.write(&self.path(generation.serial), lines)
    }

    /// The generations that are closed, oldest first.
    pub(super) fn closed(&self) -> Result<Vec<Generation>, Error> {
        let mut closed = Vec::new();
        for serial in self.serials()? {
            let first = checked::read(VERSION, &self.path(serial))?.next().transpose()?;
            if let Some(Line::Closed(seen)) = first {
                closed.push(Generation { serial, seen });
            }
        }
        Ok(closed)
    }

    /// Every generation that has a file, oldest first.
    pub(super) fn serials(&self) -> Result<Vec<u64>, Error> {
        let failed = Error::file(&self.0);
        let mut serials = Vec::new();
        for entry in if_readable(fs::read_dir(&self.0)).map_err(&failed)?.into_iter().flatten() {
            serials.extend(name_of(&entry.map_err(&failed)?.path()).parse::<u64>());
        }
        serials.sort_unstable();
        Ok(serials)
    }

    pub(super) fn forget(&self, serial: u64) -> Result<(), Error> {
        fs::remove_file(self.path(serial)).map_err(Error::file(self.path(serial)))
    }

    pub(super) fn clear(&self) -> Result<(), Error> {
        self.serials()?.into_iter().try_for_each(|serial| self.forget(serial))
    }

    /// Adds all that another journal has.
    pub(super) fn copy_from(&self, other: &Self) -> Result<(), Error> {
        for serial in other.serials()? {
            self.write(&self.path(serial), checked::read(VERSION, &other.path(serial))?)?;
        }
        Ok(())
    }

    /// Compares a generation's lines with those that a file has now, up to the first difference.
    pub(super) fn survivors(&self, serial: u64, file: &mut LogFile) -> Result<Survivors, Error> {
        let mut survivors = Survivors::default();
        for piece in self.pieces(serial)? {
            let piece = piece?;
            // After an earlier power cut, the next piece began where the survivors ended, or after
            // the hole that stands there.
            let mut is_hole = || {
                let next = file.read(survivors.len, survivors.len + MIN_HOLE_LEN as u64);
                next.is_ok_and(|next| ends_in_hole(&next))
            };
            if survivors.lost_lines > 0 && piece.extent.start > survivors.len && !is_hole() {
                survivors.lost_lines += piece.lines;
                continue;
            }
            let bytes =
                if_readable(piece.read_from(file)).map_err(Error::file(self.path(serial)))?;
            let bytes = bytes.unwrap_or_default();
            let compared = lines(&bytes, piece.encoding).zip(&piece.line_sums);
            let kept = compared.take_while(|(line, sum)| crc32fast::hash(line) == **sum);
            let (lines, len) = kept.fold((0, 0), |(n, len), (line, _)| (n + 1, len + line.len()));
            if lines > 0 {
                survivors.len = piece.extent.start + len as u64;
            }
            survivors.lines += lines;
            let lost_before = if lines > 0 { 0 } else { survivors.lost_lines };
            survivors.lost_lines = lost_before + piece.lines - lines;
        }
        Ok(survivors)
    }

    fn write(
        &self,
        path: &Path,
        lines: impl IntoIterator<Item = Result<Line, Error>>,
    ) -> Result<(), Error> {
        fs::create_dir_all(&self.0).map_err(Error::file(&self.0))?;
        checked::write(path, lines.into_iter().map(|line| Ok(checked::encode(VERSION, line?))))
    }

    fn path(&self, serial: u64) -> PathBuf {
        self.0.join(serial.to_string())
    }
}
