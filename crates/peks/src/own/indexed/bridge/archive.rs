//! What the commands of mail clients come to.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use peks_imap::bridge::{Archive, Change, Failure, Folder, Id, Summary};
use peks_seal::filing::{Attribute, Edit};
use peks_seal::{ContentId, Fingerprint};
use peks_text::mail::Node;
use peks_text::{Flag, Flags, Format, Placement, Query, folder};

use super::{Shared, locked};
use crate::own::indexed::row::{self, Held};
use crate::own::source::Source;
use crate::send::item::Input;
use crate::send::seal::next_counter;
use crate::{Error, File};

/// A mail, and its bytes if they came with its row.
type Found = (File, Option<Vec<u8>>);

impl Archive for Shared {
    fn refresh(&self) {
        self.try_store(|link| self.update(link));
    }

    fn settle(&self) {
        if !self.view().outbox.edits().is_empty() {
            self.try_store(|link| self.flush(link));
        }
    }

    fn paths(&self) -> BTreeSet<String> {
        self.view().folders.paths()
    }

    fn folder(&self, path: &str) -> Option<Arc<Folder>> {
        self.view().folders.folder(path)
    }

    fn summary(&self, id: Id) -> Result<Option<Summary>, Failure> {
        let Some((file, small_body)) = self.file(id)? else { return Ok(None) };
        let record = file.first();
        let crlf_len = record.metadata.fingerprint.map(|mail| mail.crlf_len);
        // The text part of a large mail has its headers, so listing that calls no server.
        let is_in_text = small_body.is_none() && crlf_len.is_some();
        let text = if is_in_text { file.source.text(record)? } else { None };
        let head = text.and_then(|text| {
            peks_text::mail::Mail::from_text(record.description(), &text[..]).ok()?.head
        });
        let (head, len) = match head.zip(crlf_len) {
            Some(known) => known,
            None => {
                let mail = small_body.map_or_else(|| self.bytes(&file), Ok)?;
                let len = crlf_len
                    .map_or_else(|| Fingerprint::of(&mail[..]).map(|mail| mail.crlf_len), Ok)?;
                (Node::head_of(&mail).to_vec(), len)
            }
        };
        // A mail that lay in no mailbox has no better time of arrival than its own date.
        let was_filed = !record.description().placements.is_empty();
        let received =
            if was_filed { record.modified() } else { record.modified().min(record.instant()) };
        Ok(Some(Summary { head, len, received, sent: record.facts().first }))
    }

    fn content(&self, id: Id) -> Result<Option<Vec<u8>>, Failure> {
        let Some((file, small_body)) = self.file(id)? else { return Ok(None) };
        Ok(Some(small_body.map_or_else(|| self.bytes(&file), Ok)?))
    }

    fn text(&self, id: Id) -> Result<String, Failure> {
        let Some((file, _)) = self.file(id)? else { return Ok(String::new()) };
        Ok(self.owner.mail(&file)?.text)
    }

    fn find(&self, query: &Query) -> Result<HashSet<Id>, Failure> {
        let index = self.view().index.clone();
        let listed = index.read(|snapshot| {
            Ok(snapshot.find(query, &Default::default())?.listed(row::MAILS)?)
        })?;
        Ok(listed.iter().map(|listed| listed.content_id).collect())
    }

    fn change(&self, changes: Vec<Change>) -> Result<(), Failure> {
        let mut view = self.view();
        let mut time = view.folders.filing().last_edit;
        let mut edits = Vec::new();
        for (attribute, is_set, ids) in changes.into_iter().flat_map(edits_for) {
            if !ids.is_empty() {
                time = next_counter(time);
                edits.push(Edit {
                    time,
                    attribute,
                    is_set,
                    ids: ids.into_iter().map(ContentId).collect(),
                });
            }
        }
        if edits.is_empty() {
            return Ok(());
        }
        view.outbox.add(&edits)?;
        let index = view.index.clone();
        view.folders.edit(&edits, |position| {
            let held = index.read(|snapshot| Ok(Held::at(snapshot, position)?))?;
            Ok(held.map(|held| held.record.description().placements.clone()).unwrap_or_default())
        })?;
        let is_due = view.outbox.is_due();
        drop(view);
        if is_due {
            self.settle();
        }
        Ok(())
    }

    fn append(
        &self,
        path: &str,
        flags: Flags,
        received: Timestamp,
        mail: &[u8],
    ) -> Result<Id, Failure> {
        let id = Fingerprint::of(mail)?.id;
        let is_there = || self.view().folders.listed(id).is_some();
        if !is_there() {
            let placement = Placement { folder: path.into(), flags: flags.clone() };
            let input = Input::mail(&format!("imap/{path}"), Some(received), placement);
            let mut link = locked(&self.link);
            let report = self.sender.put_mail(&input, &self.options.put, mail)?;
            report.failures.into_iter().next().map_or(Ok(()), Err)?;
            self.update(&mut link)?;
        }
        if !is_there() {
            return Err(
                "this mail was deleted or has expired; `peks put --again` brings it back".into()
            );
        }
        // Its header's word would give way to any sender's.
        let mut changes = vec![Change::Add { folder: path.into(), ids: vec![id.0] }];
        let flag = |flag| Change::Flag { folder: path.into(), flag, is_set: true, ids: vec![id.0] };
        changes.extend(flags.into_iter().map(flag));
        self.change(changes)?;
        Ok(id.0)
    }
}

impl Shared {
    /// A mail that is still there.
    fn file(&self, id: Id) -> Result<Option<Found>, Error> {
        let view = self.view();
        let Some(listed) = view.folders.listed(ContentId(id)) else { return Ok(None) };
        let index = view.index.clone();
        drop(view);
        let held = index.read(|snapshot| Ok(Held::matched(snapshot, &listed.matched())?))?;
        // After a restore, another record may stand there.
        Ok(held.filter(|held| held.record.content_id().0 == id).map(|held| {
            let is_mail = held.form == Some(peks_index::Form::Body)
                && held.record.description().format == Format::Mail;
            (
                File::whole(&(index as Arc<dyn Source>), held.record),
                held.content.filter(|_| is_mail),
            )
        }))
    }

    fn bytes(&self, file: &File) -> Result<Vec<u8>, Error> {
        if file.first().description().format == Format::SavedMail {
            return self.owner.mail_bytes(file);
        }
        let mut bytes = Vec::new();
        self.owner.read(file, &mut bytes)?;
        Ok(bytes)
    }
}

fn edits_for(change: Change) -> Vec<(Attribute, bool, Vec<Id>)> {
    match change {
        Change::Flag { folder, flag: Flag::Deleted, is_set, ids } => {
            vec![(Attribute::DeletedIn(folder), is_set, ids)]
        }
        Change::Flag { flag, is_set, ids, .. } => vec![(Attribute::Flag(flag), is_set, ids)],
        // It may have been expunged from there before.
        Change::Add { folder, ids } => {
            vec![
                (Attribute::DeletedIn(folder.clone()), false, ids.clone()),
                (Attribute::Folder(folder), true, ids),
            ]
        }
        // One that is in no other folder stays in the archive, and must not seem deleted there.
        Change::Remove { folder, ids } if folder == folder::ARCHIVE => {
            vec![
                (Attribute::DeletedIn(folder.clone()), false, ids.clone()),
                (Attribute::Folder(folder), false, ids),
            ]
        }
        Change::Remove { folder, ids } => vec![(Attribute::Folder(folder), false, ids)],
        Change::Folder { folder, exists } => {
            vec![(Attribute::Folder(folder), exists, vec![Edit::FOLDER.0])]
        }
    }
}
