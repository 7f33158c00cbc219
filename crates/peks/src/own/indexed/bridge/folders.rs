//! Each folder's mails in the order of their UIDs, which last from one run to the next.
//!
//! A UID is on disk before any client has seen it. If that file is damaged or lost, every folder gets
//! a new UIDVALIDITY, and clients begin anew.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};
use jiff::Timestamp;
use peks_imap::bridge::{Folder, Message};
use peks_index::Listed;
use peks_seal::ContentId;
use peks_seal::filing::Edit;
use peks_text::{Flags, State, folder};

use crate::Error;
use crate::own::filing::{Filing, Sealed};
use crate::sealed_file::SealedFile;

pub(super) struct Folders {
    file: SealedFile,
    /// The UIDVALIDITY of every folder. One that is removed keeps its next UID.
    validity: u32,
    folders: BTreeMap<String, Arc<Folder>>,
    /// Those that are there even if they are empty.
    lasting: BTreeSet<String>,
    mails: HashMap<ContentId, (Listed, Arc<State>)>,
    filing: Filing,
    /// Few sets of flags are in use, and the messages share them.
    flag_sets: HashSet<Arc<Flags>>,
}

/// An entry of the file: how some folders have changed.
#[derive(BorshSerialize, BorshDeserialize)]
struct Entry {
    validity: u32,
    folders: Vec<(String, Numbering)>,
}

#[derive(Default, BorshSerialize, BorshDeserialize)]
struct Numbering {
    next_uid: u32,
    removed: Vec<u32>,
    added: Vec<(u32, ContentId)>,
}

/// For the mails that have changed in one folder, their flags there, unless they have left it.
type News<'a> = HashMap<ContentId, Option<&'a Flags>>;

impl Folders {
    /// It has no flags, and lists no folder, until it is [loaded](Self::load).
    pub(super) fn open(file: SealedFile) -> Result<Self, Error> {
        let entries: Option<Vec<Entry>> = file.read()?.into_iter().collect();
        let entries = entries.unwrap_or_default();
        // It must be greater than any that a client knows.
        let now = Timestamp::now().as_second().clamp(1, u32::MAX.into()) as u32;
        let validity = entries.first().map_or(now, |entry| entry.validity);

        let mut known = BTreeMap::<String, (u32, BTreeMap<u32, ContentId>)>::new();
        for (path, numbering) in entries.into_iter().flat_map(|entry| entry.folders) {
            let (next_uid, mails) = known.entry(path).or_default();
            *next_uid = numbering.next_uid;
            for uid in numbering.removed {
                mails.remove(&uid);
            }
            mails.extend(numbering.added);
        }
        let whole = |(path, (next_uid, mails)): (String, (_, BTreeMap<_, _>))| {
            (path, Numbering { next_uid, removed: Vec::new(), added: mails.into_iter().collect() })
        };
        let compacted = Entry { validity, folders: known.into_iter().map(whole).collect() };
        file.replace(&compacted)?;

        let flags = Arc::<Flags>::default();
        let folders =
            compacted.folders.into_iter().map(|(path, Numbering { next_uid, added, .. })| {
                let message =
                    |(uid, id): (_, ContentId)| Message { uid, id: id.0, flags: flags.clone() };
                (
                    path,
                    Arc::new(Folder::new(
                        validity,
                        next_uid,
                        added.into_iter().map(message).collect(),
                    )),
                )
            });
        Ok(Self {
            file,
            validity,
            folders: folders.collect(),
            lasting: BTreeSet::new(),
            mails: HashMap::new(),
            filing: Filing::new(&[], &[]),
            flag_sets: HashSet::new(),
        })
    }

    /// Takes in all the mails that there are now.
    pub(super) fn load(
        &mut self,
        filing: Filing,
        listed: Vec<(Listed, Arc<State>)>,
    ) -> Result<(), Error> {
        let mut mails = HashMap::<ContentId, (Listed, Arc<State>)>::with_capacity(listed.len());
        for mail in listed {
            // Of a mail's copies, the first counts.
            let first = mails.entry(ContentId(mail.0.content_id)).or_insert_with(|| mail.clone());
            if mail.0 < first.0 {
                *first = mail;
            }
        }
        let mut news = BTreeMap::<String, News<'_>>::new();
        if self.mails.is_empty() {
            // These may have gone while no bridge ran.
            for (path, folder) in &self.folders {
                news.insert(
                    path.clone(),
                    folder.messages().iter().map(|m| (ContentId(m.id), None)).collect(),
                );
            }
        }
        for (&id, (_, old)) in self.mails.iter().filter(|(id, _)| !mails.contains_key(id)) {
            add_news(&mut news, id, Some(old), None);
        }
        for (&id, (_, new)) in &mails {
            add_news(&mut news, id, self.mails.get(&id).map(|(_, old)| &**old), Some(new));
        }
        self.apply(news, |id| mails[&id].0)?;
        self.lasting = filing.folders(mails.keys().copied());
        self.mails = mails;
        self.filing = filing;
        Ok(())
    }

    /// Takes in edits. `sealed` gives the placements in the header of the mail at a position.
    pub(super) fn edit(
        &mut self,
        edits: &[Edit],
        sealed: impl Fn(u64) -> Result<Vec<peks_text::Placement>, Error>,
    ) -> Result<(), Error> {
        edits.iter().for_each(|edit| self.filing.add(edit));
        let ids: BTreeSet<ContentId> = edits.iter().flat_map(|edit| &edit.ids).copied().collect();
        if ids.contains(&Edit::FOLDER) {
            self.lasting = self.filing.folders(self.mails.keys().copied());
        }
        let mut edited = HashMap::new();
        for id in ids {
            let Some((listed, _)) = self.mails.get(&id) else { continue };
            let placements =
                if self.filing.has_sighting(id) { Vec::new() } else { sealed(listed.position)? };
            edited.insert(id, (*listed, self.filing.state(id, Sealed::Mail(&placements))));
        }
        let mut news = BTreeMap::new();
        for (&id, (_, new)) in &edited {
            add_news(&mut news, id, Some(&self.mails[&id].1), Some(new));
        }
        self.apply(news, |id| edited[&id].0)?;
        self.mails.extend(edited);
        Ok(())
    }

    fn apply(
        &mut self,
        news: BTreeMap<String, News<'_>>,
        listed: impl Fn(ContentId) -> Listed,
    ) -> Result<(), Error> {
        let mut entry = Entry { validity: self.validity, folders: Vec::new() };
        let mut changed = Vec::new();
        for (path, mut news) in news {
            let old = self.folder_or_empty(&path);
            let mut numbering = Numbering { next_uid: old.next_uid(), ..Numbering::default() };
            let mut messages = Vec::with_capacity(old.messages().len());
            for message in old.messages() {
                match news.remove(&ContentId(message.id)) {
                    None => messages.push(message.clone()),
                    Some(Some(flags)) => {
                        messages.push(Message { flags: self.shared(flags), ..*message })
                    }
                    Some(None) => numbering.removed.push(message.uid),
                }
            }
            // Clients that do not sort show mail in this order.
            let mut come: Vec<_> =
                news.into_iter().filter_map(|(id, flags)| Some((listed(id), flags?))).collect();
            come.sort_unstable_by_key(|(listed, _)| (listed.date, *listed));
            for (listed, flags) in come {
                messages.push(Message {
                    uid: numbering.next_uid,
                    id: listed.content_id,
                    flags: self.shared(flags),
                });
                numbering.added.push((numbering.next_uid, ContentId(listed.content_id)));
                numbering.next_uid += 1;
            }
            changed.push((
                path.clone(),
                Arc::new(Folder::new(self.validity, numbering.next_uid, messages)),
            ));
            if !numbering.added.is_empty() || !numbering.removed.is_empty() {
                entry.folders.push((path, numbering));
            }
        }
        if !entry.folders.is_empty() {
            self.file.append(&entry)?;
        }
        self.folders.extend(changed);
        Ok(())
    }

    fn shared(&mut self, flags: &Flags) -> Arc<Flags> {
        self.flag_sets.get(flags).cloned().unwrap_or_else(|| {
            let new = Arc::new(flags.clone());
            self.flag_sets.insert(new.clone());
            new
        })
    }

    /// The paths of the folders that clients see.
    pub(super) fn paths(&self) -> BTreeSet<String> {
        let with_mail = self.folders.iter().filter(|(_, folder)| !folder.messages().is_empty());
        let paths = with_mail.map(|(path, _)| path).chain(&self.lasting).cloned();
        paths.chain([folder::INBOX.to_owned()]).collect()
    }

    /// A folder that is there. The archive always is, but is listed only when it has mail.
    pub(super) fn folder(&self, path: &str) -> Option<Arc<Folder>> {
        let folder = self.folder_or_empty(path);
        let lasts = [folder::INBOX, folder::ARCHIVE].contains(&path) || self.lasting.contains(path);
        (lasts || !folder.messages().is_empty()).then_some(folder)
    }

    fn folder_or_empty(&self, path: &str) -> Arc<Folder> {
        self.folders
            .get(path)
            .cloned()
            .unwrap_or_else(|| Arc::new(Folder::new(self.validity, 1, Vec::new())))
    }

    /// Where a mail's row is in the index.
    pub(super) fn listed(&self, id: ContentId) -> Option<Listed> {
        self.mails.get(&id).map(|(listed, _)| *listed)
    }

    pub(super) fn filing(&self) -> &Filing {
        &self.filing
    }
}

/// Adds how one mail's state has changed to the news of each folder.
fn add_news<'a>(
    news: &mut BTreeMap<String, News<'a>>,
    id: ContentId,
    old: Option<&State>,
    new: Option<&'a State>,
) {
    let in_old = |path| old.and_then(|old| old.folders.get(path));
    let in_new = |path| new.and_then(|new| new.folders.get(path));
    for path in old.into_iter().chain(new).flat_map(|state| state.folders.keys()) {
        if in_old(path) != in_new(path) {
            news.entry(path.clone()).or_default().insert(id, in_new(path));
        }
    }
}
