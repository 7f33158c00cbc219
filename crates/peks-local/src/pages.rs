//! A running search: batches are scanned, and their hits handed out in pages.

use std::collections::VecDeque;
use std::thread;
use std::time::{Duration, Instant};

use peks_record::{InboxId, RecordId};
use peks_store::{Cursor, Error, Hit, Page, Pages, Search};

use crate::LocalStore;
use crate::batch::{Batch, Budget, Scope};
use crate::catalogue::Identity;
use crate::entry::{Entry, MAX_INLINE_BODY, nanoseconds};
use crate::fault::{Fault, Result};
use crate::query::Query;
use crate::read::Reader;
use crate::scan::{judge, scan};

/// A page ends once its hits hold this many bytes.
pub(crate) const PAGE_LEN: u64 = 1 << 20;
/// The first batch scans this many bytes, so that the first page comes soon. Each later one may
/// scan four times as many as the last, up to a whole segment.
const FIRST_SCAN_LEN: u64 = 4 << 20;
/// How often a search that follows its inbox looks for new records. Looking, rather than being told, sees other
/// processes' records, costs writers nothing, and gathers many commits into one scan.
const POLL: Duration = Duration::from_millis(250);
/// The longest that such a search waits before it gives an empty page.
const HEARTBEAT: Duration = Duration::from_secs(2);

const CURSOR_VERSION: u8 = 1;
const _: () = assert!(MAX_INLINE_BODY == Hit::MAX_BODY_LEN as u64, "hits carry inline bodies");

/// A [`Page`] that gives positions in place of a cursor.
#[derive(Debug)]
#[non_exhaustive]
pub struct PositionedPage {
    /// The hits in order, each after its position.
    pub hits: Vec<(u64, Hit)>,
    /// Records that are damaged, so that the search cannot say whether they are hits.
    pub damaged: Vec<RecordId>,
    /// The position up to which every record was considered.
    pub reached: u64,
}

pub(crate) struct LocalPages {
    store: LocalStore,
    query: Query,
    bodies: bool,
    follow: bool,
    /// What is not yet scanned.
    scope: Scope,
    scan_len: u64,
    /// What was scanned and is not yet in a page: hits, and `None` for what could not be read.
    found: VecDeque<(Entry, Option<bool>)>,
    state: State,
}

#[derive(PartialEq)]
enum State {
    New,
    Running,
    Failed,
}

impl LocalStore {
    pub(crate) fn pages(&self, search: &Search) -> Result<Pages> {
        let inbox = search.inbox;
        let identity = self.0.catalogue.read(|tx| tx.totals())?.identity;
        let bounds = |last| match &search.after {
            Some(after) => Ok((seq_of(after, identity, inbox, last)?, last)),
            None => Ok((0, last)),
        };
        let with_cursor = move |PositionedPage { hits, damaged, reached }| {
            let hits = hits.into_iter().map(|(_, hit)| hit).collect();
            Page::new(hits, damaged, cursor(identity, inbox, reached))
        };
        let pages = LocalPages::start(self, search, bounds, search.follow)?;
        Ok(Box::new(pages.map(move |page| page.map(with_cursor))))
    }
}

/// The cursor after the record at `seq`.
pub(crate) fn cursor(identity: Identity, inbox: InboxId, seq: u64) -> Cursor {
    let parts: [&[u8]; 4] =
        [&[CURSOR_VERSION], &identity, &inbox.as_bytes()[..8], &seq.to_le_bytes()];
    Cursor(parts.concat())
}

fn seq_of(after: &Cursor, identity: Identity, inbox: InboxId, last_seq: u64) -> Result<u64> {
    let seq = after.0.last_chunk().map(|seq| u64::from_le_bytes(*seq));
    let is_ours = |&seq: &u64| seq <= last_seq && *after == cursor(identity, inbox, seq);
    Ok(seq.filter(is_ours).ok_or(Error::StaleCursor)?)
}

impl LocalPages {
    /// Given the inbox's last `seq`, `bounds` says after which to begin and with which to end.
    pub(crate) fn start(
        store: &LocalStore,
        search: &Search,
        bounds: impl FnOnce(u64) -> Result<(u64, u64)>,
        follow: bool,
    ) -> Result<Self> {
        let query = Query::new(search)?;
        let scope = store.0.catalogue.read(|tx| {
            let inbox = tx.inbox(search.inbox)?;
            let (after, last) = bounds(inbox.last_seq)?;
            let since = search.since.map_or(i64::MIN, nanoseconds);
            let mut scope =
                Scope { inbox_id: search.inbox, inbox: inbox.number, after, last, since };
            // The table of arrivals lacks the notes that never expire.
            if search.since.is_some() && after == 0 && !search.notes {
                let first = tx.first_since(scope.inbox, since)?;
                scope.after = first.map_or(last, |seq| last.min(seq.saturating_sub(1)));
            }
            Ok(scope)
        })?;
        Ok(Self {
            store: store.clone(),
            query,
            bodies: search.bodies,
            follow,
            scope,
            scan_len: FIRST_SCAN_LEN,
            found: VecDeque::new(),
            state: State::New,
        })
    }

    fn next_page(&mut self) -> Result<Option<PositionedPage>> {
        // Even a search with nothing to do gives one page, which carries its cursor.
        if self.found.is_empty() && self.is_at_end() && self.state != State::New {
            if !self.follow {
                return Ok(None);
            }
            self.wait_for_records()?;
        }
        if self.found.is_empty() && !self.is_at_end() {
            self.scan_batch()?;
        }
        self.fill_page().map(Some)
    }

    fn is_at_end(&self) -> bool {
        self.scope.after >= self.scope.last
    }

    fn wait_for_records(&mut self) -> Result<()> {
        let deadline = Instant::now() + HEARTBEAT - POLL;
        while self.is_at_end() && Instant::now() < deadline {
            thread::sleep(POLL);
            let inbox = self.store.0.catalogue.read(|tx| tx.inbox(self.scope.inbox_id))?;
            // An inbox has no number until it has a record.
            self.scope.inbox = inbox.number;
            self.scope.last = inbox.last_seq;
        }
        Ok(())
    }

    fn scan_batch(&mut self) -> Result<()> {
        let shared = &self.store.0;
        let segment_len = shared.limits.segment_len;
        let budget = Budget { enough: segment_len / 16, most: self.scan_len.min(segment_len) };
        let batch = shared.catalogue.read(|tx| Batch::next(tx, &self.query, self.scope, budget))?;
        let verdicts = scan(shared, &self.query, &batch)?;
        let judged = batch.candidates.into_iter().zip(verdicts);
        self.found.extend(judged.filter(|(_, verdict)| *verdict != Some(false)));
        self.scope.after = batch.reached;
        self.scan_len = self.scan_len.saturating_mul(4);
        Ok(())
    }

    fn fill_page(&mut self) -> Result<PositionedPage> {
        let mut reader = Reader::new(&self.store, self.scope.inbox);
        let mut hits = Vec::new();
        let mut damaged = Vec::new();
        let mut len = 0;
        while len < PAGE_LEN
            && let Some((entry, verdict)) = self.found.pop_front()
        {
            match reader.current(entry, |reader, entry| self.hit(reader, entry, verdict)) {
                Ok(Some(Some(hit))) => hits.push((entry.seq, hit)),
                // It has been deleted since the scan, or proved on a second look to be no hit.
                Ok(None | Some(None)) => {}
                Err(Fault::Damaged(id)) => damaged.push(id),
                Err(fault) => return Err(fault),
            }
            len += if self.bodies { entry.feed_len() } else { entry.envelope.len };
        }
        // The cursor must not pass hits that are still to be handed out.
        let reached = self.found.front().map_or(self.scope.after, |(entry, _)| entry.seq - 1);
        Ok(PositionedPage { hits, damaged, reached })
    }

    /// Reads a hit. A record that the scan could not judge is first read and judged again.
    fn hit(
        &self,
        reader: &mut Reader<'_>,
        entry: &Entry,
        verdict: Option<bool>,
    ) -> Result<Option<Hit>> {
        if verdict.is_none() {
            let verdict = judge(&self.query, entry, Some(&reader.keywords(entry)?));
            if !verdict.ok_or(Fault::Damaged(entry.id))? {
                return Ok(None);
            }
        }
        reader.hit(entry, self.bodies).map(Some)
    }
}

impl Iterator for LocalPages {
    type Item = Result<PositionedPage, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.state == State::Failed {
            return None;
        }
        let page = self.next_page();
        self.state = if page.is_ok() { State::Running } else { State::Failed };
        page.map_err(Error::from).transpose()
    }
}
