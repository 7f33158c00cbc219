//! Lines from a file that grows and is rotated.
//!
//! Each file that the log has been is a generation. All that are still on disk uncompressed stay
//! open, oldest first, because a writer may go on with one after it has been renamed.

use std::io;
use std::time::{Duration, Instant};

use super::entry::{Generation, Generations};
use super::journal::Journal;
use super::options::{Notice, Notify};
use super::reader::{QUIET, Reader};
use super::rotations::Watched;
use super::source::{Chunk, Flow, Source};
use super::survey::Survey;
use crate::Error;
use crate::log::file::{Found, Identity, if_readable};

pub(super) struct Tail<'a> {
    watched: &'a Watched,
    journal: Journal,
    notify: Notify<'a>,
    /// Oldest first.
    readers: Vec<Reader>,
    /// The generations of an earlier run, until their files have been looked for.
    unopened: Vec<Generation>,
    next_serial: u64,
    earlier: Vec<Identity>,
    /// When finished generations were last closed. `None` asks for that to be done.
    tidied: Option<Instant>,
    /// It ends when there is nothing more to read, or after the next look.
    ends_when_idle: bool,
    is_stopped: bool,
    /// Lines may have been lost, and the inbox has not been told.
    has_loss: bool,
}

impl<'a> Tail<'a> {
    pub(super) fn new(
        watched: &'a Watched,
        journal: Journal,
        generations: Generations,
        notify: Notify<'a>,
    ) -> Self {
        Self {
            watched,
            journal,
            notify,
            readers: Vec::new(),
            unopened: generations.open,
            next_serial: generations.next_serial,
            earlier: generations.earlier,
            tidied: None,
            ends_when_idle: false,
            is_stopped: false,
            has_loss: false,
        }
    }

    /// Has it end once it has given all the lines that there are.
    pub(super) fn until_idle(self) -> Self {
        Self { ends_when_idle: true, ..self }
    }

    /// Reads what is there now, and says whether the chunk must be sealed.
    fn poll(&mut self, chunk: &mut Chunk) -> Result<bool, Error> {
        let failed = Error::file(&self.watched.live);
        if self.has_rotated().map_err(&failed)? {
            // The journal must have all that was read before it is asked about it.
            if !chunk.bytes.is_empty() {
                return Ok(true);
            }
            self.reopen()?;
        }
        // Measuring the newest first means that no line is read before one written earlier.
        self.readers.iter_mut().rev().try_for_each(Reader::measure).map_err(&failed)?;
        let count = self.readers.len();
        for (index, reader) in self.readers.iter_mut().enumerate() {
            let is_retired = (index + 1 < count || reader.file.is_zipped()) && reader.is_quiet();
            match if_readable(reader.read(chunk, is_retired)).map_err(&failed)? {
                Some(true) => return Ok(true),
                Some(false) => {}
                None => {
                    reader.give_up();
                    self.has_loss = true;
                    (self.notify)(Notice::Cut);
                }
            }
        }
        Ok(false)
    }

    fn has_rotated(&mut self) -> io::Result<bool> {
        for reader in &mut self.readers {
            if reader.is_truncated()? {
                return Ok(true);
            }
        }
        let is_unknown = |live: Found| {
            self.readers.iter().all(|reader| !reader.generation.seen.identity.is(&live.identity))
        };
        Ok(!self.unopened.is_empty() || Found::at(&self.watched.live).is_ok_and(is_unknown))
    }

    /// Finds every generation's file, and the generations that are new.
    fn reopen(&mut self) -> Result<(), Error> {
        let watched = self.watched;
        let failed = Error::file(&watched.live);
        let mut intact = Vec::new();
        for reader in &mut self.readers {
            if !reader.is_truncated().map_err(&failed)? {
                intact.push(reader.generation.serial);
            }
        }
        let survey = Survey::take(watched, &self.journal, &self.generations(), &intact)?;

        for generation in survey.gone.iter().filter(|gone| gone.seen.offset > 0) {
            self.journal.close(generation)?;
        }
        let mut readers = Vec::new();
        for (generation, file) in survey.open {
            let kept = || self.readers.iter().find(|r| r.generation.serial == generation.serial);
            let file = file.map_or_else(|| kept().expect("it was open").file.try_clone(), Ok);
            readers.push(file.and_then(|file| Reader::new(generation, file)).map_err(&failed)?);
        }
        self.readers = readers;
        self.unopened.clear();
        self.next_serial = survey.next_serial;
        self.earlier = survey.earlier;
        self.tidied = None;
        self.has_loss |= survey.notices.iter().any(|notice| matches!(notice, Notice::Cut));
        survey.notices.into_iter().for_each(self.notify);
        Ok(())
    }

    /// Closes the generations that can give no more, and forgets those that have left the disk.
    fn tidy(&mut self) -> Result<(), Error> {
        let failed = Error::file(&self.watched.live);
        let open = self.generations().open;
        let look = |closed: &[Generation]| {
            self.watched.rotations(open.iter().chain(closed).map(|known| &known.seen))
        };
        let around = look(&[]).map_err(&failed)?;
        // The newest stays, since those that come after it are told by their place beside it.
        for index in (0..self.readers.len().saturating_sub(1)).rev() {
            let reader = &mut self.readers[index];
            reader.measure().map_err(&failed)?;
            let may_grow = !reader.file.is_zipped()
                && (around.with_identity(&reader.generation.seen.identity).is_some()
                    || !reader.is_quiet());
            if reader.is_read() && !may_grow {
                self.journal.close(&reader.generation)?;
                self.readers.remove(index);
            }
        }

        let mut closed = self.journal.closed()?;
        let mut around = look(&closed).map_err(&failed)?.besides(&self.earlier);
        closed.retain(|closed| around.rotated(&closed.seen.identity).is_none());
        for mut generation in closed {
            // Its file may be open still, if this run began before it was closed.
            if self.readers.iter().any(|reader| reader.generation.serial == generation.serial) {
                continue;
            }
            match around.locate(&generation.seen).map_err(&failed)? {
                // The live file has been emptied, and reads as it did before.
                Some((found, _)) if found.identity.is(&generation.seen.identity) => {}
                Some((found, _)) => {
                    generation.seen.move_to(&found);
                    self.journal.close(&generation)?;
                }
                None => self.journal.forget(generation.serial)?,
            }
        }
        self.tidied = Some(Instant::now());
        Ok(())
    }
}

impl Source for Tail<'_> {
    fn read(&mut self, chunk: &mut Chunk, patience: Duration) -> Result<Flow, Error> {
        let is_due = self.tidied.is_none_or(|tidied| tidied.elapsed() > 6 * QUIET);
        if is_due && chunk.bytes.is_empty() && self.unopened.is_empty() {
            self.tidy()?;
        }
        let is_full = self.poll(chunk)?;
        if self.is_stopped || self.ends_when_idle && !is_full {
            return Ok(Flow::Ended);
        }
        if is_full {
            return Ok(Flow::Full);
        }
        std::thread::sleep(patience);
        Ok(Flow::Open)
    }

    fn generations(&self) -> Generations {
        let open = self.readers.iter().map(|reader| &reader.generation).chain(&self.unopened);
        Generations {
            open: open.cloned().collect(),
            next_serial: self.next_serial,
            earlier: self.earlier.clone(),
        }
    }

    fn take_loss(&mut self) -> bool {
        std::mem::take(&mut self.has_loss)
    }

    fn sync(&self, serial: u64) {
        let reader = self.readers.iter().find(|reader| reader.generation.serial == serial);
        // Some systems sync no file that is open only for reading. The sums of lines cover them.
        let _: Option<io::Result<()>> = reader.map(|reader| reader.file.file.sync_data());
    }

    fn stop(&mut self) {
        self.is_stopped = true;
    }
}
