//! The folders, flags and tags of an inbox's documents, as its notes have them.
//!
//! Senders say where they have seen each mail ([`claims`]), and the owner's edits go over that. A
//! note names a mail by its [`ContentId`], so it counts for every copy. Whoever knows that id has the
//! mail, and could as well store a copy and file it. So no note can hide a mail from a search by its
//! words, but any sender's may put one that it knows into a folder.

mod claims;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use peks_seal::filing::{Attribute, Edit, Sightings};
use peks_seal::{ContentId, Statement, Topic};
use peks_text::{Flag, Flags, Format, Placement, State, folder};

use self::claims::Claims;
use super::Record;
use super::notes::StoredNote;
use super::omissions::Omissions;
use super::source::Source;
use crate::Error;

/// All that the notes say.
pub(super) struct Filing {
    claims: Claims,
    /// Without their lists of documents, in the order in which they count.
    edits: Vec<Edit>,
    /// For each document that a note names, ascending, which of `recipes` is its own.
    named: Vec<(ContentId, u32)>,
    /// The first is empty.
    recipes: Vec<Recipe>,
    /// For each document, the edits that have been [added](Self::add) since the notes were read.
    added: HashMap<ContentId, Vec<u32>>,
    /// Whether the owner has made each of these folders, or removed it.
    own_folders: BTreeMap<String, bool>,
    /// The time of the owner's latest edit, and how many notes hold those.
    pub(super) last_edit: u64,
    pub(super) own_notes: usize,
}

/// The claims and edits that name a document. Many have the same, and so share their state.
#[derive(Default)]
struct Recipe {
    claims: Vec<u32>,
    edits: Vec<u32>,
    of_mail: OnceLock<Arc<State>>,
    of_other: OnceLock<Arc<State>>,
}

/// What counts of a document while no sender's note names it.
#[derive(Clone, Copy)]
pub(super) enum Sealed<'a> {
    /// A mail, with the placements in its header.
    Mail(&'a [Placement]),
    Other,
}

impl dyn Source {
    /// It is read once, and only the first caller learns of the notes that could not be.
    pub(super) fn filing(&self, omissions: &mut Omissions) -> Result<Arc<Filing>, Error> {
        if let Some(filing) = self.cache().filing.get() {
            return Ok(filing.clone());
        }
        let filing = Arc::new(self.read_filing(omissions)?);
        Ok(self.cache().filing.get_or_init(|| filing).clone())
    }

    pub(super) fn read_filing(&self, omissions: &mut Omissions) -> Result<Filing, Error> {
        let inbox = self.owner().key.inbox();
        let mut read = |topic| self.read_notes(topic, |note| note.note().inbox == inbox, omissions);
        Ok(Filing::new(&read(Topic::Sightings)?, &read(Topic::Edits)?))
    }
}

impl Record {
    /// Whether it has folders.
    pub(super) fn is_filed(&self) -> bool {
        matches!(self.description().format, Format::Mail | Format::SavedMail)
            && self.link().is_none()
    }

    pub(super) fn sealed(&self) -> Sealed<'_> {
        if self.is_filed() { Sealed::Mail(&self.description().placements) } else { Sealed::Other }
    }
}

impl Filing {
    pub(super) fn new(sightings: &[Arc<StoredNote>], edit_notes: &[Arc<StoredNote>]) -> Self {
        let mut mentions = Vec::new();
        let claims = Claims::new(sightings, &mut mentions);
        let mut filing = Self {
            claims,
            edits: Vec::new(),
            named: Vec::new(),
            recipes: vec![Recipe::default()],
            added: HashMap::new(),
            own_folders: BTreeMap::new(),
            last_edit: 0,
            own_notes: edit_notes.iter().filter(|note| note.signed.is_by_owner()).count(),
        };

        let mut edits = Vec::new();
        for note in edit_notes {
            if let Statement::Edits(of_note) = &note.signed.note().statement {
                edits.extend(of_note.iter().map(|edit| (note.signed.is_by_owner(), edit)));
            }
        }
        // The owner of an inbox that this one was copied from has a say, but is known by no key. So
        // all edits by others come first. The last field only settles ties.
        edits.sort_by_key(|(is_own, edit)| (*is_own, edit.time, edit.is_set));
        let first_edit = filing.claims.len();
        for (is_own, edit) in edits {
            let number = first_edit + filing.push(edit, is_own);
            mentions.extend(edit.ids.iter().map(|&id| (id, number)));
        }

        mentions.sort_unstable();
        let mut known = HashMap::<Vec<u32>, u32>::new();
        let mut numbers = Vec::new();
        for of_one in mentions.chunk_by(|a, b| a.0 == b.0) {
            numbers.clear();
            numbers.extend(of_one.iter().map(|&(_, number)| number));
            let recipe = known.get(&numbers).copied().unwrap_or_else(|| {
                let (claims, edits) =
                    numbers.split_at(numbers.partition_point(|&n| n < first_edit));
                let edits = edits.iter().map(|number| number - first_edit).collect();
                filing.recipes.push(Recipe { claims: claims.into(), edits, ..Recipe::default() });
                *known.entry(numbers.clone()).or_insert(filing.recipes.len() as u32 - 1)
            });
            filing.named.push((of_one[0].0, recipe));
        }
        filing
    }

    /// Takes in an edit of the owner's, which is later than all others.
    #[cfg(feature = "imap")]
    pub(super) fn add(&mut self, edit: &Edit) {
        let number = self.push(edit, true);
        edit.ids.iter().for_each(|&id| self.added.entry(id).or_default().push(number));
    }

    fn push(&mut self, edit: &Edit, is_own: bool) -> u32 {
        if is_own {
            self.last_edit = self.last_edit.max(edit.time);
        }
        if let Attribute::Folder(path) = &edit.attribute
            && edit.ids.contains(&Edit::FOLDER)
        {
            self.own_folders.insert(path.clone(), edit.is_set);
        }
        // A copy signs an edit as the owner's. With another's time, it could outlast all that follow.
        let time = if is_own { edit.time } else { 0 };
        self.edits.push(Edit { time, ids: Vec::new(), attribute: edit.attribute.clone(), ..*edit });
        self.edits.len() as u32 - 1
    }

    /// Whether a sender's note names a mail, so that the placements in its header no longer count.
    #[cfg(feature = "index")]
    pub(super) fn has_sighting(&self, id: ContentId) -> bool {
        !self.recipe(id).claims.is_empty()
    }

    pub(super) fn state_of(&self, record: &Record) -> Arc<State> {
        self.state(record.content_id(), record.sealed())
    }

    pub(super) fn state(&self, id: ContentId, sealed: Sealed<'_>) -> Arc<State> {
        let recipe = self.recipe(id);
        let added = self.added.get(&id).map_or(&[][..], Vec::as_slice);
        let resolve = || {
            let edits =
                recipe.edits.iter().chain(added).map(|&number| &self.edits[number as usize]);
            let mut placements = self.claims.placements(&recipe.claims);
            match sealed {
                Sealed::Mail(first) if placements.is_empty() => placements.extend(first),
                Sealed::Mail(_) => {}
                Sealed::Other => return Arc::new(edited(None, edits)),
            }
            Arc::new(edited(Some(placements), edits))
        };
        match sealed {
            _ if !added.is_empty() => resolve(),
            Sealed::Mail([_, ..]) if recipe.claims.is_empty() => resolve(),
            Sealed::Mail(_) => recipe.of_mail.get_or_init(resolve).clone(),
            Sealed::Other => recipe.of_other.get_or_init(resolve).clone(),
        }
    }

    /// The folders that are there even if they are empty: the owner's, and those of the accounts
    /// that have any of these mails.
    pub(super) fn folders(&self, mails: impl Iterator<Item = ContentId>) -> BTreeSet<String> {
        let mut folders = self.claims.folders(self.claims_on(mails));
        folders.extend(self.own_folders.keys().cloned());
        folders.retain(|path| self.own_folders.get(path) != Some(&false));
        folders
    }

    /// What gives these documents the same state in another inbox, and tells nothing of any other.
    pub(super) fn excerpt(&self, ids: &BTreeSet<ContentId>) -> (Sightings, Vec<Edit>) {
        let mut edits = BTreeMap::<u32, Edit>::new();
        for &id in ids {
            let mut seen = HashSet::new();
            for &number in self.recipe(id).edits.iter().rev() {
                let edit = &self.edits[number as usize];
                if seen.insert(&edit.attribute) {
                    edits.entry(number).or_insert_with(|| edit.clone()).ids.push(id);
                }
            }
        }
        let claims = ids.iter().map(|&id| (id, &self.recipe(id).claims[..]));
        (self.claims.excerpt(claims), edits.into_values().collect())
    }

    /// What makes and removes the same folders in another inbox.
    pub(super) fn edits_of_folders(&self) -> Vec<Edit> {
        self.excerpt(&BTreeSet::from([Edit::FOLDER])).1
    }

    /// Whether the latest edit of a document's flag has set it, if there has been any.
    pub(super) fn edited_flag(&self, id: ContentId, flag: &Flag) -> Option<bool> {
        let mut edits = self.recipe(id).edits.iter().map(|&number| &self.edits[number as usize]);
        let latest =
            edits.rfind(|edit| matches!(&edit.attribute, Attribute::Flag(of) if of == flag));
        latest.map(|edit| edit.is_set)
    }

    /// The lists of folders of all accounts.
    pub(super) fn accounts(&self) -> Sightings {
        self.claims.accounts()
    }

    fn claims_on(&self, ids: impl Iterator<Item = ContentId>) -> impl Iterator<Item = u32> {
        let recipes: BTreeSet<u32> = ids.map(|id| self.recipe_number(id)).collect();
        recipes.into_iter().flat_map(|number| self.recipes[number as usize].claims.iter().copied())
    }

    fn recipe(&self, id: ContentId) -> &Recipe {
        &self.recipes[self.recipe_number(id) as usize]
    }

    fn recipe_number(&self, id: ContentId) -> u32 {
        self.named.binary_search_by_key(&id, |&(id, _)| id).map_or(0, |at| self.named[at].1)
    }
}

/// The state of a mail with these placements, or of another document, after some edits.
fn edited<'a>(placements: Option<Vec<&Placement>>, edits: impl Iterator<Item = &'a Edit>) -> State {
    let latest: BTreeMap<&Attribute, bool> = edits.map(|e| (&e.attribute, e.is_set)).collect();
    let mut state = State::default();
    if let Some(placements) = placements {
        let State { folders, flags, .. } = &mut state;
        folders.extend(placements.iter().map(|at| (at.folder.clone(), at.flags.clone())));
        if folders.is_empty() {
            folders.insert(folder::INBOX.into(), Flags::new());
        }
        flags.extend(folders.values().flatten().filter(|&flag| *flag != Flag::Deleted).cloned());
        for (attribute, &is_set) in &latest {
            match attribute {
                Attribute::Folder(path) if is_set => {
                    folders.entry(path.clone()).or_insert_with(|| flags.clone());
                }
                Attribute::Folder(path) => drop(folders.remove(path)),
                _ => {}
            }
        }
        if folders.is_empty() {
            folders.insert(folder::ARCHIVE.into(), flags.clone());
        }
    }

    for (attribute, is_set) in latest {
        let set = |flags: &mut Flags, flag: &Flag| {
            if is_set {
                flags.insert(flag.clone())
            } else {
                flags.remove(flag)
            };
        };
        match attribute {
            Attribute::Flag(flag) => {
                state.folders.values_mut().for_each(|flags| set(flags, flag));
                set(&mut state.flags, flag);
            }
            Attribute::DeletedIn(path) => {
                state
                    .folders
                    .get_mut(path)
                    .into_iter()
                    .for_each(|flags| set(flags, &Flag::Deleted));
            }
            Attribute::Folder(_) => {}
        }
    }
    if state.folders.values().any(|flags| flags.contains(&Flag::Deleted)) {
        state.flags.insert(Flag::Deleted);
    }
    state
}
