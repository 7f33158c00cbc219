//! The edits that clients have made, until the store has them.
//!
//! A note costs some 6 kB however little it says, and a client may flag a thousand mails one by one.
//! So the first few edits go out at once, and later ones wait, on disk, for a pause.

use std::time::{Duration, Instant};

use peks_seal::filing::Edit;

use crate::Error;
use crate::sealed_file::SealedFile;

/// How many notes may go out in a row, and how soon each further one may.
const BURST: u32 = 8;
const INTERVAL: Duration = Duration::from_secs(3);
/// After this long without an edit, all go out.
const PAUSE: Duration = Duration::from_millis(500);

pub(super) struct Outbox {
    file: SealedFile,
    edits: Vec<Edit>,
    last_edit: Instant,
    /// When a whole burst is allowed again.
    rested: Instant,
}

impl Outbox {
    pub(super) fn open(file: SealedFile) -> Result<Self, Error> {
        let edits: Vec<Edit> = file.read::<Vec<Edit>>()?.into_iter().flatten().flatten().collect();
        file.replace(&edits)?;
        Ok(Self { file, edits, last_edit: Instant::now(), rested: Instant::now() })
    }

    pub(super) fn edits(&self) -> &[Edit] {
        &self.edits
    }

    pub(super) fn add(&mut self, edits: &[Edit]) -> Result<(), Error> {
        self.file.append(&edits)?;
        self.edits.extend_from_slice(edits);
        self.last_edit = Instant::now();
        Ok(())
    }

    /// Whether its edits should go to the store now.
    pub(super) fn is_due(&self) -> bool {
        let has_room = self.rested <= Instant::now() + INTERVAL * (BURST - 1);
        !self.edits.is_empty() && (has_room || self.last_edit.elapsed() >= PAUSE)
    }

    /// Forgets the edits that the store has taken.
    pub(super) fn remove_first(&mut self, count: usize) -> Result<(), Error> {
        let now = Instant::now();
        self.rested = (self.rested.max(now) + INTERVAL).min(now + INTERVAL * BURST);
        self.edits.drain(..count);
        self.file.replace(&self.edits)
    }
}
