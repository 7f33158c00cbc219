//! A folder as one client knows it, and what it must be told to know it as it is.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use imap_codec::imap_types::core::Vec1;
use imap_codec::imap_types::fetch::MessageDataItem;
use imap_codec::imap_types::flag::{Flag as WireFlag, FlagFetch, FlagPerm};
use imap_codec::imap_types::response::{Code, Data};
use imap_codec::imap_types::sequence::{SeqOrUid, Sequence, SequenceSet};
use peks_text::{Flag, Flags};

use super::client::{Client, Stop};
use super::session::{Outcome, Session};
use super::{Archive, Folder, Message};
use crate::convert::{flag_for, positive};

pub(super) struct Selected {
    pub(super) path: String,
    pub(super) is_read_only: bool,
    /// A message's number is its place here, from 1.
    known: Arc<Folder>,
    /// The flags that the command under way has told, by UID.
    told: HashMap<u32, Arc<Flags>>,
}

/// A message that a command names, with its flags as they are now.
pub(super) struct Named {
    pub(super) number: u32,
    pub(super) message: Message,
    /// It has left the folder, and the client has not yet been told.
    pub(super) is_gone: bool,
}

impl Session<'_> {
    pub(super) fn select(&mut self, path: String, is_read_only: bool) -> Outcome {
        self.selected = None;
        self.server.archive.refresh();
        let known = self.existing(&path)?;
        let client = &mut self.client;
        tell_flags_in_use(client, &known, is_read_only)?;
        client.data(Data::Exists(known.messages().len() as u32))?;
        client.data(Data::Recent(0))?;
        if let Some(first) = known.first_unseen {
            client.code(Code::Unseen(positive(first as u32 + 1)))?;
        }
        client.code(Code::UidValidity(positive(known.validity)))?;
        client.code(Code::UidNext(positive(known.next_uid())))?;
        self.selected = Some(Selected { path, is_read_only, known, told: HashMap::new() });
        Ok(Some(if is_read_only { Code::ReadOnly } else { Code::ReadWrite }))
    }

    pub(super) fn unselect(&mut self) -> Outcome {
        self.selected()?;
        self.selected = None;
        self.server.archive.settle();
        Ok(None)
    }

    pub(super) fn selected(&mut self) -> Result<&mut Selected, Stop> {
        self.selected.as_mut().ok_or_else(|| Stop::Bad("Select a folder first".into()))
    }

    /// The path of the selected folder, if the client may change that.
    pub(super) fn writable(&mut self) -> Result<String, Stop> {
        let selected = self.selected()?;
        if selected.is_read_only {
            Err(Stop::no("The folder was opened only for reading"))
        } else {
            Ok(selected.path.clone())
        }
    }

    /// The messages that a set of numbers or UIDs names, in order.
    pub(super) fn named(&mut self, set: &SequenceSet, is_uids: bool) -> Result<Vec<Named>, Stop> {
        let archive = self.server.archive;
        let selected = self.selected()?;
        let now = archive.folder(&selected.path);
        let known = selected.known.messages();
        let named = selected.places(set, is_uids).into_iter().flatten().map(|place| {
            let current = match &now {
                Some(now) if Arc::ptr_eq(now, &selected.known) => Some(&known[place]),
                now => now.as_ref().and_then(|now| now.with_uid(known[place].uid)),
            };
            Named {
                number: place as u32 + 1,
                message: current.unwrap_or(&known[place]).clone(),
                is_gone: current.is_none(),
            }
        });
        Ok(named.collect())
    }
}

impl Selected {
    /// Where the messages of a set stand, as ranges that ascend and do not overlap.
    pub(super) fn places(&self, set: &SequenceSet, is_uids: bool) -> Vec<RangeInclusive<usize>> {
        let messages = self.known.messages();
        let Some(last) = messages.last() else { return Vec::new() };
        let star = if is_uids { last.uid } else { messages.len() as u32 };
        let value = |end: &SeqOrUid| end.expand(positive(star)).get();
        // How many messages have a lower number or UID.
        let below = |bound: u64| {
            if is_uids {
                messages.partition_point(|m| u64::from(m.uid) < bound)
            } else {
                (bound - 1).min(star.into()) as usize
            }
        };
        let bounds = set.0.as_ref().iter().map(|sequence| {
            let (Sequence::Single(one @ other) | Sequence::Range(one, other)) = sequence;
            let low = value(one).min(value(other));
            let high = value(one).max(value(other));
            (below(low.into()), below(u64::from(high) + 1))
        });
        let mut bounds: Vec<_> = bounds.collect();
        bounds.sort_unstable();

        let mut places = Vec::new();
        let mut next = 0;
        for (start, end) in bounds {
            if start.max(next) < end {
                places.push(start.max(next)..=end - 1);
                next = end;
            }
        }
        places
    }

    /// Notes that the client knows a message's flags, or wants no word of them.
    pub(super) fn note_told(&mut self, message: &Message) {
        self.told.insert(message.uid, message.flags.clone());
    }

    /// Tells the client what has changed. Unless it may expunge, the messages that have left keep
    /// their places for now.
    pub(super) fn tell_news(
        &mut self,
        archive: &dyn Archive,
        client: &mut Client<'_>,
        may_expunge: bool,
    ) -> Result<(), Stop> {
        let told = std::mem::take(&mut self.told);
        let emptied =
            || Arc::new(Folder::new(self.known.validity, self.known.next_uid(), Vec::new()));
        let now = archive.folder(&self.path).unwrap_or_else(emptied);
        let is_true = |(&uid, flags)| now.with_uid(uid).is_some_and(|is| &is.flags == flags);
        if Arc::ptr_eq(&now, &self.known) && told.iter().all(is_true) {
            return Ok(());
        }
        if now.flags_in_use.difference(&self.known.flags_in_use).any(is_keyword) {
            tell_flags_in_use(client, &now, self.is_read_only)?;
        }

        let mut kept = Vec::new();
        let mut count = 0;
        let mut current = now.messages().iter().peekable();
        for old in self.known.messages() {
            match current.next_if(|new| new.uid == old.uid) {
                None if may_expunge => client.data(Data::Expunge(positive(count + 1)))?,
                None => {
                    count += 1;
                    kept.push(old.clone());
                }
                Some(new) => {
                    count += 1;
                    let believed = if told.is_empty() { None } else { told.get(&old.uid) };
                    if *believed.unwrap_or(&old.flags) != new.flags {
                        tell_flags(client, count, new, true)?;
                    }
                }
            }
        }
        if current.len() > 0 {
            client.data(Data::Exists(count + current.len() as u32))?;
        }

        self.known = if kept.is_empty() {
            now
        } else {
            kept.extend_from_slice(now.messages());
            kept.sort_by_key(|message| message.uid);
            Arc::new(Folder::new(now.validity, now.next_uid(), kept))
        };
        Ok(())
    }
}

pub(super) fn flags_item(flags: &Flags) -> MessageDataItem<'static> {
    MessageDataItem::Flags(flags.iter().map(|flag| FlagFetch::Flag(flag_for(flag))).collect())
}

pub(super) fn tell_flags(
    client: &mut Client<'_>,
    number: u32,
    message: &Message,
    with_uid: bool,
) -> Result<(), Stop> {
    let uid = with_uid.then(|| MessageDataItem::Uid(positive(message.uid)));
    let items = Vec1::unvalidated(uid.into_iter().chain([flags_item(&message.flags)]).collect());
    Ok(client.data(Data::Fetch { seq: positive(number), items })?)
}

fn is_keyword(flag: &Flag) -> bool {
    matches!(flag, Flag::Tag(_))
}

fn tell_flags_in_use(
    client: &mut Client<'_>,
    folder: &Folder,
    is_read_only: bool,
) -> Result<(), Stop> {
    let always =
        [Flag::Answered, Flag::Flagged, Flag::Deleted, Flag::Seen, Flag::Draft, Flag::Forwarded];
    let keywords = folder.flags_in_use.iter().filter(|flag| is_keyword(flag));
    let flags: Vec<WireFlag<'_>> = always.iter().chain(keywords).map(flag_for).collect();
    let permanent = flags.iter().cloned().map(FlagPerm::Flag).chain([FlagPerm::Asterisk]);
    let permanent = permanent.filter(|_| !is_read_only).collect();
    client.data(Data::Flags(flags))?;
    Ok(client.code(Code::PermanentFlags(permanent))?)
}
