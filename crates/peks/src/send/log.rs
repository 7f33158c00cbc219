//! Cutting a log into chunks where earlier puts cut it, so that no line is stored twice.
//!
//! The ledger says where that was. Past what it knows, the sender asks the store about each line
//! end at which a chunk could have ended, until the store has none.

use std::collections::HashSet;
use std::io::Read;

use peks_seal::{Draft, Mark};
use peks_store::Presence;
use peks_text::Description;
use peks_text::log::{MAX_CHUNK_LEN, line_ends, next_chunk};

use super::Sender;
use super::ledger::Cut;
use super::recognise::{Recognised, Recogniser, head_marker};
use super::upload::Uploader;
use crate::log::chain::Chain;
use crate::log::file::Found;
use crate::log::sighting::WITNESS_LEN;
use crate::secret::random_mark;
use crate::{Error, Event};

/// Asking about up to this many line ends costs less than a call of its own for the likeliest.
const FEW_ENDS: usize = 64;
/// How many beginnings of a line one call asks about.
const MAX_FRAGMENTS: usize = 1024;

/// Stores a log that is no file. If it has an origin, only the lines that the store lacks are stored.
pub(super) fn put_stream(
    uploader: &mut Uploader<'_>,
    origin: Option<&str>,
    description: Description,
    content: impl Read,
) -> Result<(), Error> {
    let secret = &uploader.sender.secret;
    let mut cutter = Cutter::new(uploader.sender, &description, content)?;
    let reading = (description.encoding, description.keywords_only);
    let origin =
        origin.map(|name| secret.marker("lattice-peks 2 log item", (name, reading)).mark());
    if cutter.unread.is_empty() {
        return put_empty(uploader, origin.unwrap_or_else(random_mark), &description);
    }
    if let Some(origin) = origin {
        cutter.chain = Chain::after(origin);
        cutter.may_be_stored = true;
    }
    while let Some(chunk) = cutter.next(&HashSet::new())? {
        uploader.add(chunk.draft, chunk.bytes)?;
    }
    cutter.tell_if_unstamped(uploader);
    Ok(())
}

/// An empty log has no chunk, and is still stored and found by its name.
fn put_empty(uploader: &mut Uploader<'_>, mark: Mark, log: &Description) -> Result<(), Error> {
    uploader.add(Draft::new(&uploader.sender.secret, mark, log.clone()), Vec::new())
}

/// Stores the lines of a log file that the store lacks.
pub(super) fn put_file(
    uploader: &mut Uploader<'_>,
    recogniser: &mut Recogniser<'_>,
    file: &Found,
    description: Description,
    content: impl Read,
) -> Result<(), Error> {
    let sender = uploader.sender;
    let mut cutter = Cutter::new(sender, &description, content)?;
    if cutter.unread.is_empty() {
        let marker = sender.secret.marker("lattice-peks 1 empty log", file.path.to_string_lossy());
        return put_empty(uploader, marker.mark(), &description);
    }

    let Recognised { index, mut log } = cutter.resume(recogniser, file)?;
    let namesakes = recogniser.ledger.namesakes(log.first_line)?;
    let mut cuts = Vec::new();
    let mut last_bytes = Vec::new();
    while let Some(Chunk { draft, bytes, .. }) = cutter.next(&namesakes.first_cuts)? {
        if last_bytes.is_empty() {
            log.claim.head_len = bytes.len() as u32;
            log.claim.head = head_marker(&sender.secret).update(&bytes).mark();
        }
        if draft.link.is_some_and(|link| !link.fragment) {
            cuts.push(cut(bytes.len(), draft.mark));
        }
        // The log's last bytes may span two chunks.
        last_bytes.drain(..last_bytes.len().saturating_sub(WITNESS_LEN as usize));
        last_bytes.extend(&bytes[bytes.len().saturating_sub(WITNESS_LEN as usize)..]);
        uploader.add(draft, bytes)?;
    }

    cutter.tell_if_unstamped(uploader);

    // What any store was given now counts only as far as the cuts are still the same.
    let unchanged = log.cuts.iter().zip(&cuts).take_while(|(old, new)| old == new).count();
    let destination = sender.destination();
    log.given.iter_mut().for_each(|(_, count)| *count = (*count).min(unchanged as u64));
    match log.given.iter_mut().find(|(other, _)| *other == destination) {
        Some((_, count)) => *count = cuts.len() as u64,
        None => log.given.push((destination, cuts.len() as u64)),
    }
    log.cuts = cuts;
    log.has_left_path = false;
    log.seen.move_to(file);
    log.seen.modified = file.modified;
    log.seen.advance(cutter.chain.offset, &last_bytes);
    namesakes.record(index, log);
    Ok(())
}

/// Gives `each` the chunks that earlier puts made of a file, with the chain before each, and
/// returns the chain after them. That is `None` if the file was never put.
///
/// If the store cannot be asked, what the ledger knows must do.
pub(crate) fn replay(
    sender: &Sender,
    file: &Found,
    description: &Description,
    content: impl Read,
    mut each: impl FnMut(&Chain, &Draft, &[u8]) -> Result<(), Error>,
) -> Result<Option<Chain>, Error> {
    let mut recogniser = Recogniser::new(&sender.secret, sender.state.as_deref());
    let mut cutter = Cutter::new(sender, description, content)?;
    let first_line = cutter.resume(&mut recogniser, file)?.log.first_line;
    let taken = &recogniser.ledger.namesakes(first_line)?.first_cuts;
    // A stored fragment of the first line needs this chain too, to be superseded.
    let mut was_put = cutter.has_stored_fragment().unwrap_or(false);
    loop {
        let before = cutter.chain.clone();
        match cutter.next(taken) {
            Ok(Some(chunk)) if chunk.is_old => {
                was_put = true;
                each(&before, &chunk.draft, &chunk.bytes)?;
            }
            Ok(_) => return Ok(was_put.then_some(before)),
            Err(Error::Store(_)) => cutter.may_be_stored = false,
            Err(error) => return Err(error),
        }
    }
}

struct Chunk {
    draft: Draft,
    bytes: Vec<u8>,
    /// An earlier put cut it so.
    is_old: bool,
}

/// A log, one chunk at a time.
struct Cutter<'a, R> {
    sender: &'a Sender,
    description: &'a Description,
    content: R,
    /// As much as a chunk can hold, unless the content has ended.
    unread: Vec<u8>,
    has_ended: bool,
    chain: Chain,
    /// The ledger's cuts from here on, and how many of them this store is known to share.
    known: std::vec::IntoIter<Cut>,
    shared: u64,
    /// After a chunk that the store lacks, it lacks all later ones.
    may_be_stored: bool,
    /// When its file had last been changed at the earlier put, in microseconds since 1970.
    written_before: Option<i64>,
    has_new_chunk: bool,
}

impl<'a, R: Read> Cutter<'a, R> {
    fn new(sender: &'a Sender, description: &'a Description, content: R) -> Result<Self, Error> {
        let mut cutter = Self {
            sender,
            description,
            content,
            unread: Vec::new(),
            has_ended: false,
            chain: Chain::random(),
            known: Vec::new().into_iter(),
            shared: 0,
            may_be_stored: false,
            written_before: None,
            has_new_chunk: false,
        };
        cutter.fill()?;
        Ok(cutter)
    }

    /// Takes the content for the log that this file is.
    fn resume(
        &mut self,
        recogniser: &mut Recogniser<'_>,
        file: &Found,
    ) -> Result<Recognised, Error> {
        let recognised = recogniser.recognise(file, self.description, &self.unread)?;
        let log = &recognised.log;
        let destination = self.sender.destination();
        let given = log.given.iter().find(|(other, _)| *other == destination);
        self.chain = Chain::after(log.origin);
        self.known = log.cuts.clone().into_iter();
        self.shared = given.map_or(0, |(_, count)| *count);
        self.may_be_stored = true;
        self.written_before = recognised.index.map(|_| log.seen.modified / 1000);
        Ok(recognised)
    }

    fn tell_if_unstamped(&self, uploader: &Uploader<'_>) {
        if self.has_new_chunk && self.chain.lacks_stamps(self.description) {
            uploader.progress.tell(Event::Unstamped(self.description));
        }
    }

    /// What is written after the end waits for the next run, since a fragment must come last.
    fn fill(&mut self) -> Result<(), Error> {
        if !self.has_ended {
            let room = MAX_CHUNK_LEN - self.unread.len();
            let read = self.content.by_ref().take(room as u64).read_to_end(&mut self.unread);
            self.has_ended = read.map_err(Error::file(&self.description.name))? < room;
        }
        Ok(())
    }

    /// `taken` are the first chunks of known logs, which the store has but not as this log's.
    fn next(&mut self, taken: &HashSet<Cut>) -> Result<Option<Chunk>, Error> {
        if self.unread.is_empty() {
            return Ok(None);
        }
        let known = self.known.as_slice().first().copied().filter(|known| self.fits(known));
        let mut old = known;
        // The ledger's cut needs no asking only if this store is known to have been given it.
        if self.may_be_stored && (known.is_none() || self.shared == 0) {
            let stored = self.longest_stored(|cut| Some(*cut) == known || !taken.contains(cut))?;
            self.may_be_stored = stored.is_some();
            old = stored.or(known);
        }
        if old.is_some() && old == known {
            self.known.next();
            self.shared = self.shared.saturating_sub(1);
        } else {
            // Each mark depends on the one before, so no later cut of the ledger can fit.
            self.known = Vec::new().into_iter();
        }

        let fullest = || next_chunk(&self.unread, self.description.encoding, false);
        let len = old.map(|cut| cut.len as usize).or_else(|| fullest().map(|chunk| chunk.len));
        let bytes: Vec<u8> = self.unread.drain(..len.unwrap_or(self.unread.len())).collect();
        let mut draft = match len {
            Some(_) => self.chain.extend(&self.sender.secret, self.description, &bytes),
            None => self.chain.end_with(&self.sender.secret, self.description, &bytes),
        };
        self.has_new_chunk |= old.is_none();
        if let Some(written) = self.written_before.filter(|_| old.is_some()) {
            self.chain.trail.written = written;
        }
        self.fill()?;
        draft.has_more = !self.unread.is_empty();
        Ok(Some(Chunk { draft, bytes, is_old: old.is_some() }))
    }

    /// Whether the text still begins with a chunk that the ledger has.
    fn fits(&self, known: &Cut) -> bool {
        let mut marker = self.chain.marker(&self.sender.secret);
        let bytes = self.unread.get(..known.len as usize);
        bytes.is_some_and(|bytes| cut(bytes.len(), marker.update(bytes).mark()) == *known)
    }

    /// Whether the store has a beginning of the next line, among the first [`MAX_FRAGMENTS`].
    fn has_stored_fragment(&self) -> Result<bool, Error> {
        let line_end = line_ends(&self.unread, self.description.encoding).next();
        let line = &self.unread[..line_end.map_or(self.unread.len(), |end| end - 1)];
        let mut marker = self.chain.marker(&self.sender.secret);
        let marks = line.iter().take(MAX_FRAGMENTS).map(|&byte| marker.update(&[byte]).mark());
        Ok(self.sender.presence(marks)?.contains(&Presence::Stored))
    }

    /// The longest next chunk that the store has or had, other than a fragment.
    fn longest_stored(&self, is_ours: impl Fn(&Cut) -> bool) -> Result<Option<Cut>, Error> {
        let encoding = self.description.encoding;
        let Some(fullest) = next_chunk(&self.unread, encoding, false) else { return Ok(None) };
        let mut ends: Vec<usize> = line_ends(&self.unread, encoding).collect();
        if ends.is_empty() {
            // A line that no chunk holds was cut after a hole in it, or at the limit.
            ends = vec![fullest.len, MAX_CHUNK_LEN];
        }
        let likeliest = (ends.len() > FEW_ENDS).then(|| vec![fullest.len]);
        for ends in likeliest.into_iter().chain([ends]) {
            let mut marker = self.chain.marker(&self.sender.secret);
            let mut candidates = Vec::new();
            let mut hashed = 0;
            for end in ends {
                let mark = marker.update(&self.unread[hashed..end]).mark();
                candidates.push((cut(end, mark), mark));
                hashed = end;
            }
            candidates.retain(|(cut, _)| is_ours(cut));
            let presences = self.sender.presence(candidates.iter().map(|(_, mark)| *mark))?;
            if let Some(longest) = presences.iter().rposition(|&found| found != Presence::Absent) {
                return Ok(Some(candidates[longest].0));
            }
        }
        Ok(None)
    }
}

fn cut(len: usize, mark: Mark) -> Cut {
    Cut { len: len as u32, mark: mark.prefix() }
}
