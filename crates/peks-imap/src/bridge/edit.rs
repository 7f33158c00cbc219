//! The commands that flag, copy, move, add and expunge mail. None of them erases any.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use imap_codec::imap_types::core::Vec1;
use imap_codec::imap_types::datetime::DateTime;
use imap_codec::imap_types::extensions::binary::LiteralOrLiteral8;
use imap_codec::imap_types::extensions::uidplus::{UidElement, UidSet};
use imap_codec::imap_types::flag::{Flag as WireFlag, StoreResponse, StoreType};
use imap_codec::imap_types::response::Code;
use imap_codec::imap_types::sequence::SequenceSet;
use jiff::Timestamp;
use peks_text::{Flag, Flags, folder};

use super::client::Stop;
use super::selected::{Named, tell_flags};
use super::session::{Outcome, Session};
use super::{Change, Folder, Id};
use crate::convert::{flag_from, positive, time_from, without_returns};

impl Session<'_> {
    pub(super) fn store(
        &mut self,
        set: &SequenceSet,
        kind: StoreType,
        response: StoreResponse,
        flags: &[WireFlag<'_>],
        is_uids: bool,
    ) -> Outcome {
        let folder = self.writable()?;
        let given: Flags = flags.iter().filter_map(flag_from).collect();
        let mut due = BTreeMap::<(Flag, bool), Vec<Id>>::new();
        let mut expected = Vec::new();
        for Named { mut message, .. } in
            self.named(set, is_uids)?.into_iter().filter(|named| !named.is_gone)
        {
            let wanted = match kind {
                StoreType::Replace => given.clone(),
                StoreType::Add => &*message.flags | &given,
                StoreType::Remove => &*message.flags - &given,
            };
            for flag in wanted.symmetric_difference(&message.flags) {
                due.entry((flag.clone(), wanted.contains(flag))).or_default().push(message.id);
            }
            message.flags = Arc::new(wanted);
            expected.push(message);
        }
        let change =
            |((flag, is_set), ids)| Change::Flag { folder: folder.clone(), flag, is_set, ids };
        self.change(due.into_iter().map(change).collect())?;

        // If another client has come between, this one still hears of that afterwards.
        let selected = self.selected()?;
        if response == StoreResponse::Silent {
            expected.iter().for_each(|message| selected.note_told(message));
            return Ok(None);
        }
        for Named { number, message, .. } in
            self.named(set, is_uids)?.into_iter().filter(|named| !named.is_gone)
        {
            tell_flags(&mut self.client, number, &message, is_uids)?;
            self.selected()?.note_told(&message);
        }
        Ok(None)
    }

    pub(super) fn copy(
        &mut self,
        set: &SequenceSet,
        to: &str,
        is_uids: bool,
        is_move: bool,
    ) -> Outcome {
        let from = if is_move { self.writable()? } else { self.selected()?.path.clone() };
        self.destination(to)?;
        let named = self.named(set, is_uids)?;
        let ids: Vec<Id> = named.iter().map(|named| named.message.id).collect();
        if from == to {
            // A client would go on to expunge the originals, and a folder has a mail only once.
            return Err(Stop::no("These mails are in that folder already"));
        }
        let mut changes = vec![Change::Add { folder: to.into(), ids: ids.clone() }];
        if is_move {
            changes.extend(self.removal(&from, ids)?);
        } else if from == folder::ARCHIVE {
            // They may be there only for want of any other folder.
            changes.push(Change::Add { folder: from, ids });
        }
        self.change(changes)?;

        let now = self.destination(to)?;
        let mut uids: HashMap<Id, Option<u32>> =
            named.iter().map(|named| (named.message.id, None)).collect();
        for message in now.messages() {
            uids.entry(message.id).and_modify(|uid| *uid = Some(message.uid));
        }
        let pairs = named
            .iter()
            .filter_map(|Named { message, .. }| Some((message.uid, uids[&message.id]?)));
        let (sources, destinations): (Vec<_>, Vec<_>) = pairs.unzip();
        let code = uid_set(&sources).zip(uid_set(&destinations));
        let code = code.map(|(source, destination)| Code::CopyUid {
            uid_validity: positive(now.validity),
            source,
            destination,
        });
        match code {
            // It must come before the messages are expunged (RFC 6851, 4.3).
            Some(code) if is_move => Ok(self.client.code(code).map(|()| None)?),
            code => Ok(code),
        }
    }

    pub(super) fn append(
        &mut self,
        to: &str,
        flags: &[WireFlag<'_>],
        time: Option<DateTime>,
        mail: &LiteralOrLiteral8<'_>,
    ) -> Outcome {
        self.destination(to)?;
        let mail = match mail {
            LiteralOrLiteral8::Literal(literal) => literal.data(),
            LiteralOrLiteral8::Literal8(literal) => &literal.data,
        };
        if mail.trim_ascii().is_empty() {
            return Err(Stop::no("The mail is empty"));
        }
        let flags = flags.iter().filter_map(flag_from).collect();
        let received = time.as_ref().and_then(time_from).unwrap_or_else(Timestamp::now);
        let id = self.server.archive.append(to, flags, received, &without_returns(mail))?;
        let now = self.destination(to)?;
        let appended = now.messages().iter().rfind(|message| message.id == id);
        Ok(appended.map(|message| Code::AppendUid {
            uid_validity: positive(now.validity),
            uid: positive(message.uid),
        }))
    }

    /// Takes the messages that are marked as deleted out of the folder, or those of them with some UIDs.
    pub(super) fn expunge(&mut self, uids: Option<&SequenceSet>) -> Outcome {
        let path = self.writable()?;
        let named = self.named(uids.unwrap_or(&(..).into()), true)?.into_iter();
        let marked =
            named.filter(|named| !named.is_gone && named.message.flags.contains(&Flag::Deleted));
        let changes = self.removal(&path, marked.map(|named| named.message.id).collect())?;
        self.change(changes)
    }

    pub(super) fn close(&mut self) -> Outcome {
        if !self.selected()?.is_read_only {
            self.expunge(None)?;
        }
        self.unselect()
    }

    fn removal(&self, path: &str, ids: Vec<Id>) -> Result<Vec<Change>, Stop> {
        // One of Gmail's labels is a folder only for the mail in it, and must outlast that.
        let empties = !ids.is_empty() && self.existing(path)?.messages().len() <= ids.len();
        let keeps = empties.then(|| Change::Folder { folder: path.into(), exists: true });
        Ok(keeps.into_iter().chain([Change::Remove { folder: path.into(), ids }]).collect())
    }

    fn destination(&self, path: &str) -> Result<Arc<Folder>, Stop> {
        self.server
            .archive
            .folder(path)
            .ok_or(Stop::No(Some(Code::TryCreate), "There is no such folder".into()))
    }
}

/// Some UIDs in their order, unless there is none.
fn uid_set(uids: &[u32]) -> Option<UidSet> {
    let element = |run: &[u32]| match *run {
        [first, .., last] => UidElement::Range(positive(first), positive(last)),
        _ => UidElement::Single(positive(run[0])),
    };
    let elements: Vec<_> = uids.chunk_by(|a, b| a + 1 == *b).map(element).collect();
    Vec1::try_from(elements).ok().map(UidSet)
}
