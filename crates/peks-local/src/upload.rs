//! Taking records in: all the work of a put or a replacement that needs no lock.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use peks_file::WriteBehind;
use peks_record::{InboxId, RecordReader};
use peks_store::{IfDeleted, Presence};

use crate::LocalStore;
use crate::append::{Contents, Keywords};
use crate::commit::Put;
use crate::disk::Output;
use crate::entry::{Ciphertext, Class, Entry, MAX_INLINE_BODY, Span};
use crate::fault::{At, Fault, Result};
use crate::folder::{Folder, Part};

/// A put or a replacement commits whenever it holds this many bytes in memory.
const BATCH_LEN: u64 = 4 << 20;
/// It also commits when it holds this many staged bodies, since each is an open file.
const BATCH_FILES: usize = 8;

/// A record that was read and checked, and waits for its commit.
pub(crate) struct Upload {
    pub(crate) inbox: InboxId,
    /// Its `seq`, revision, arrival, segment and offsets are still to be filled in.
    pub(crate) entry: Entry,
    pub(crate) contents: Contents,
    staged_body: Option<StagedBody>,
}

enum Body {
    Inline(Vec<u8>),
    Staged(StagedBody),
}

/// A large body, durable under a passing name. That name is removed on drop.
struct StagedBody(Output);

impl LocalStore {
    pub(crate) fn upload(
        &self,
        input: &mut dyn Read,
        if_deleted: IfDeleted,
    ) -> Result<Vec<Presence>> {
        let mut input = buffered(input);
        let mut presences = Vec::new();
        loop {
            let mut uploads = Vec::new();
            let more = self.read_batch(&mut input, &mut uploads);
            // The records before one that is refused are stored.
            if !uploads.is_empty() {
                presences.extend(self.commit(Put { uploads, if_deleted })?);
            }
            if !more? {
                return Ok(presences);
            }
        }
    }

    /// Reads records until the batch is full, and says whether more may come.
    pub(crate) fn read_batch(
        &self,
        input: &mut impl Read,
        batch: &mut Vec<Upload>,
    ) -> Result<bool> {
        // A batch is refused whole, so on a disk that is filling up it must be small.
        let max_len = (self.0.free_len()? / 16).clamp(1, BATCH_LEN) as usize;
        let mut len = 0;
        let mut files = 0;
        while len < max_len && files < BATCH_FILES {
            let Some(upload) = Upload::next(&self.0.folder, &mut *input)? else { return Ok(false) };
            len += upload.contents.len();
            files += usize::from(upload.staged_body().is_some());
            batch.push(upload);
        }
        Ok(true)
    }
}

pub(crate) fn buffered(input: impl Read) -> impl BufRead {
    BufReader::with_capacity(64 << 10, input)
}

/// How many of the first uploads all have different ids. A commit looks up the records that it
/// replaces before it writes any, so it can take each id only once.
pub(crate) fn distinct_len(uploads: &[Upload]) -> usize {
    let mut seen = HashSet::new();
    uploads.iter().take_while(|upload| seen.insert((upload.inbox, upload.entry.id))).count()
}

impl Upload {
    /// Reads a record, or gives `None` at the end of the input.
    pub(crate) fn next(folder: &Folder, input: impl Read) -> Result<Option<Self>> {
        let Some(mut reader) = RecordReader::next(input).map_err(refused)? else { return Ok(None) };
        let (body, body_span) = Body::read(folder, &mut reader)?;
        let record = reader.finish().map_err(refused)?;
        let preamble = &record.envelope.preamble;
        let envelope = record.envelope.to_bytes();
        let entry = Entry {
            kind: preamble.kind,
            class: Class::new(preamble.suite, preamble.month),
            rules: preamble.rules,
            keywords: Span::of(Part::Keywords, &record.keywords),
            envelope: Span::of(Part::Payload, &envelope),
            body: body_span,
            text: Span::of(Part::Payload, &record.text),
            ..Entry::lost(0, preamble.id)
        };
        let keywords = match preamble.suite.index() {
            Some(index) => {
                let each = record.keywords.chunks(index.entry_len);
                let each = each.map(|bytes| Ciphertext::new(index, bytes.to_vec()));
                Keywords::Shared(each.collect::<Result<_, _>>().map_err(refused)?)
            }
            None => Keywords::Whole(record.keywords),
        };
        let (body, staged_body) = match body {
            Body::Inline(body) => (body, None),
            Body::Staged(staged) => (Vec::new(), Some(staged)),
        };
        let contents = Contents { keywords, envelope, body, text: record.text };
        Ok(Some(Self { inbox: preamble.inbox, entry, contents, staged_body }))
    }

    pub(crate) fn staged_body(&self) -> Option<&Path> {
        self.staged_body.as_ref().map(|staged| staged.0.path.as_path())
    }
}

impl Body {
    fn read(folder: &Folder, input: &mut impl Read) -> Result<(Self, Span)> {
        let mut chunk = Vec::new();
        let mut fill = |chunk: &mut Vec<u8>| {
            chunk.clear();
            input.take(MAX_INLINE_BODY + 1).read_to_end(chunk).map_err(refused)
        };
        // One byte more than the limit is read, which tells a small body from a large one.
        if fill(&mut chunk)? as u64 <= MAX_INLINE_BODY {
            let span = Span::of(Part::Payload, &chunk);
            return Ok((Self::Inline(chunk), span));
        }
        let mut staged = StagedBody(folder.stage(&folder.bodies())?);
        let mut len = 0;
        let mut sum = crc32fast::Hasher::new();
        let mut behind = WriteBehind::default();
        while !chunk.is_empty() {
            staged.0.write_all(&chunk).at(&staged.0.path)?;
            behind.wrote(&staged.0.file, chunk.len());
            sum.update(&chunk);
            len += chunk.len() as u64;
            fill(&mut chunk)?;
        }
        staged.0.sync().at(&staged.0.path)?;
        Ok((Self::Staged(staged), Span { offset: 0, len, sum: sum.finalize() }))
    }
}

impl Drop for StagedBody {
    fn drop(&mut self) {
        // If this fails, the next sweep removes it.
        let _: io::Result<()> = self.0.disk.remove(&self.0.path);
    }
}

fn refused(error: impl Into<peks_record::Error>) -> Fault {
    Fault::Other(error.into().into())
}
