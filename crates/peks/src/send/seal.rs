//! Sealing with this machine's clock and randomness.

use std::collections::VecDeque;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::sync::Arc;
use std::thread;

use jiff::Timestamp;
use peks_record::{Batch, Identity, Month, PublicKey, os_rng};
use peks_seal::testimony::Signing;
use peks_seal::{Draft, Extras, SealError, SenderSecret, seal_with};
use peks_text::{Clock, Facts, Zone};
use rayon::prelude::*;
use tempfile::SpooledTempFile;

use super::extract::Body;
use super::rules::{self, Rule};
use crate::{Error, Sender};

const PIPE_BUFFER_LEN: usize = 1 << 16;
/// A longer record of a document waits in a temporary file.
const MAX_HELD_LEN: usize = 2 << 20;

/// Who seals, and for whom.
#[derive(Clone, Copy)]
pub(crate) struct Sealing<'a> {
    key: &'a PublicKey,
    voice: Voice<'a>,
    rules: &'a [Rule],
    batch: Option<&'a Batch<'a>>,
}

/// Who signs.
#[derive(Clone, Copy)]
enum Voice<'a> {
    Nobody,
    Device { name: &'a str, secret: &'a SenderSecret },
    Owner(&'a Identity),
}

/// What a sender seals with. Unlike a [`Sealing`], it can go to a thread that outlives a call.
pub(super) struct Kit {
    key: Arc<PublicKey>,
    device: Option<(String, SenderSecret)>,
    rules: Vec<Rule>,
}

impl Sender {
    pub(crate) fn sealing(&self) -> Sealing<'_> {
        let device = self.device_name().map(|name| (name, &self.secret));
        Sealing::by_sender(&self.key, device, &self.rules)
    }

    pub(super) fn kit(&self) -> Kit {
        let device = self.device_name().map(|name| (name.to_owned(), self.secret.clone()));
        Kit { key: self.key.clone(), device, rules: self.rules.clone() }
    }
}

impl Kit {
    pub(super) fn sealing(&self) -> Sealing<'_> {
        let device = self.device.as_ref().map(|(name, secret)| (&name[..], secret));
        Sealing::by_sender(&self.key, device, &self.rules)
    }
}

impl<'a> Sealing<'a> {
    /// Leaves a draft's signature as it is.
    pub(crate) fn to(key: &'a PublicKey) -> Self {
        Self { key, voice: Voice::Nobody, rules: &[], batch: None }
    }

    fn by_sender(
        key: &'a PublicKey,
        device: Option<(&'a str, &'a SenderSecret)>,
        rules: &'a [Rule],
    ) -> Self {
        let voice = device.map_or(Voice::Nobody, |(name, secret)| Voice::Device { name, secret });
        Self { voice, rules, ..Self::to(key) }
    }

    pub(crate) fn by_owner(key: &'a PublicKey, identity: &'a Identity) -> Self {
        Self { voice: Voice::Owner(identity), ..Self::to(key) }
    }

    /// Indexes and seals a body in one pass. A monthly key binds it to the current month.
    pub(crate) fn seal(
        self,
        draft: &Draft,
        mut body: Body<'_>,
        mut out: impl Write,
    ) -> Result<Facts, Error> {
        let name = &draft.description.name;
        let mut draft = draft.clone();
        let description = &mut draft.description;
        // The first release read stamps in their reader's zone, which is now that of who upgrades them.
        if description.has_lines() {
            description.clock.get_or_insert_with(|| Clock::new(Zone::system(), None));
        }
        let is_copy = !draft.history.inboxes.is_empty();
        let identity = match self.voice {
            Voice::Device { name, secret } if !is_copy => {
                description.source = name.into();
                Some(secret.identity())
            }
            Voice::Owner(identity) => Some(identity),
            Voice::Device { .. } | Voice::Nobody => None,
        };
        if !self.rules.is_empty() {
            body = rules::apply(self.rules, description, body).map_err(Error::file(name))?;
        }

        let month = self.key.is_monthly().then(Month::now);
        let signing = identity.map(|identity| Signing { identity, time: now() });
        let extras = Extras { extracted: body.extracted, signing, batch: self.batch };
        let sealed =
            seal_with(self.key, month, &draft, &mut body.bytes, extras, &mut os_rng(), &mut out);
        sealed.map_err(|error| match error {
            SealError::Body(cause) => Error::file(name)(cause),
            SealError::Output(cause) => Error::Output(cause),
            SealError::Record(cause) => Error::content(name)(cause),
        })
    }

    /// Seals items on all cores, as one [`Batch`]. Their records must go to a store in one call.
    pub(crate) fn seal_together<T: Send, R: Send>(
        self,
        items: Vec<T>,
        seal: impl Fn(Sealing<'_>, T) -> R + Sync,
    ) -> Vec<R> {
        let batch = Batch::new(self.key, &mut os_rng());
        let sealing = Sealing { batch: Some(&batch), ..self };
        items.into_par_iter().map(|item| seal(sealing, item)).collect()
    }

    /// Seals a small body for a batch. A small archive can still have a huge text, so that a batch of
    /// them might not fit in memory.
    pub(crate) fn seal_to_hold(
        self,
        draft: &Draft,
        body: Body<'_>,
    ) -> Result<(Facts, SpooledTempFile), Error> {
        let max_held_len = if body.extracted.is_some() { MAX_HELD_LEN } else { usize::MAX };
        let mut record = SpooledTempFile::new(max_held_len);
        Ok((self.seal(draft, body, &mut record)?, record))
    }

    /// Seals a body of any length while `upload`, on another thread, reads the record.
    pub(crate) fn seal_and_upload<T: Send>(
        self,
        draft: &Draft,
        body: Body<'_>,
        upload: impl FnOnce(&mut (dyn Read + Send)) -> Result<T, peks_store::Error> + Send,
    ) -> Result<(Facts, T), Error> {
        let (reader, writer) = io::pipe().map_err(Error::Output)?;
        thread::scope(|scope| {
            let uploading =
                scope.spawn(|| upload(&mut BufReader::with_capacity(PIPE_BUFFER_LEN, reader)));
            let mut writer = BufWriter::with_capacity(PIPE_BUFFER_LEN, writer);
            let sealed = self
                .seal(draft, body, &mut writer)
                .and_then(|facts| writer.flush().map(|()| facts).map_err(Error::Output));
            // A record that ends here unfinished has no checksum, so the store refuses it.
            drop(writer);
            let uploaded =
                uploading.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            match (sealed, uploaded) {
                (Ok(facts), Ok(answer)) => Ok((facts, answer)),
                // A store that refuses closes the pipe, so its reason is the cause.
                (Ok(_) | Err(Error::Output(_)), Err(refusal)) => Err(refusal.into()),
                (Err(error), _) => Err(error),
            }
        })
    }
}

/// The records of a batch, to be read end to end.
#[derive(Default)]
pub(crate) struct Records {
    unread: VecDeque<SpooledTempFile>,
    len: u64,
}

impl Records {
    pub(crate) fn push(&mut self, mut record: SpooledTempFile) -> io::Result<()> {
        self.len += record.stream_position()?;
        record.rewind()?;
        self.unread.push_back(record);
        Ok(())
    }

    pub(crate) fn len(&self) -> u64 {
        self.len
    }
}

impl Read for Records {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(record) = self.unread.front_mut() {
            match record.read(buffer)? {
                0 if !buffer.is_empty() => drop(self.unread.pop_front()),
                len => return Ok(len),
            }
        }
        Ok(0)
    }
}

/// The counter of a writer's next note on a subject.
///
/// It is the time in microseconds, so that it still grows if the writer has lost the last one.
pub(crate) fn next_counter(last: u64) -> u64 {
    last.saturating_add(1).max(now().try_into().unwrap_or(0))
}

/// The time in microseconds since 1970.
pub(crate) fn now() -> i64 {
    Timestamp::now().as_microsecond()
}
