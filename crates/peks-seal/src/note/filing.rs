//! What notes say of folders, flags and tags. The Borsh forms are part of the record format.
//!
//! A *location* is one maildir, mbox or IMAP folder, and an *account* is all of those on one server
//! or under one directory. Times are in microseconds since 1970, by their writer's clock.

use borsh::{BorshDeserialize, BorshSerialize};
use peks_text::{Flag, Placement, folder};

use crate::ContentId;

/// Statements are cut into notes of about this many bytes.
const PART_LEN: usize = 2 << 20;
/// A list of mails is cut into pieces of this many, which is half a part.
const IDS_A_PIECE: usize = 1 << 16;

/// Names an account or a location. Two devices that look at the same one give it the same name.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, BorshSerialize, BorshDeserialize,
)]
pub struct SourceId([u8; 16]);

impl SourceId {
    /// The name of what has this path or URL.
    pub fn of(address: &[u8]) -> Self {
        let hash = blake3::derive_key("lattice-peks 2 source id", address);
        Self(std::array::from_fn(|i| hash[i]))
    }
}

/// What a sender has seen since its last note, or in a snapshot all that it has ever seen.
#[derive(Clone, Debug, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Sightings {
    /// The accounts whose list of folders has changed.
    pub accounts: Vec<Account>,
    /// The locations in which anything has.
    pub locations: Vec<Location>,
}

/// All the locations that an account had at one time.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Account {
    /// Its name.
    pub id: SourceId,
    /// That time.
    pub looked: u64,
    /// Each location, and if it is one folder the path of that.
    pub locations: Vec<(SourceId, Option<String>)>,
}

/// News of one location.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Location {
    /// Its name.
    pub id: SourceId,
    /// That of its account.
    pub account: SourceId,
    /// When the sender last listed all of it and found it changed, or 0 if it never has.
    pub looked: u64,
    /// Whatever the sender has said of it before is out of date.
    pub is_whole: bool,
    /// Its mails, those that stand alike together.
    pub groups: Vec<Group>,
}

/// Mails that stand alike in a location.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Group {
    /// Whether they are still there.
    pub standing: Standing,
    /// Their folder and flags. In an mbox from Gmail, a mail may have several folders.
    pub placements: Vec<Placement>,
    /// The mails.
    pub mails: Vec<ContentId>,
}

/// Whether a mail is still in a location.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, BorshSerialize, BorshDeserialize,
)]
pub enum Standing {
    /// It is.
    Here,
    /// It has vanished, and the archive keeps it where it last was.
    Gone,
    /// It is somewhere else.
    Moved,
}

/// One change that an owner has made to some documents.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Edit {
    /// Of two edits of one attribute of a document, the later counts.
    pub time: u64,
    /// What is changed.
    pub attribute: Attribute,
    /// Whether they now have it.
    pub is_set: bool,
    /// The documents.
    pub ids: Vec<ContentId>,
}

/// What a document has, or has not.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, BorshSerialize, BorshDeserialize)]
pub enum Attribute {
    /// A flag or a tag, in all its folders.
    Flag(Flag),
    /// A place in this folder. For [`Edit::FOLDER`], the folder is there even when it is empty.
    Folder(#[borsh(deserialize_with = "folder::deserialize")] String),
    /// The flag [`Deleted`](Flag::Deleted), in this folder alone.
    DeletedIn(#[borsh(deserialize_with = "folder::deserialize")] String),
}

impl Edit {
    /// Stands for a folder itself, in the place of a mail in it.
    pub const FOLDER: ContentId = ContentId(0);

    /// Cuts edits into lists that each fit in a note.
    pub fn into_parts(edits: Vec<Self>) -> Vec<Vec<Self>> {
        let pieces = |mut edit: Self| {
            let ids = std::mem::take(&mut edit.ids);
            Vec::from_iter(
                ids.chunks(IDS_A_PIECE).map(|ids| Self { ids: ids.into(), ..edit.clone() }),
            )
        };
        packed(edits.into_iter().flat_map(pieces))
    }
}

impl Sightings {
    /// Cuts it into parts that each fit in a note, and that say the same if they are read in order.
    pub fn into_parts(self) -> Vec<Self> {
        let locations = packed(self.locations.into_iter().flat_map(Location::into_pieces));
        let mut parts: Vec<Self> = locations
            .into_iter()
            .map(|locations| Self { locations, accounts: Vec::new() })
            .collect();
        for (number, accounts) in packed(self.accounts).into_iter().enumerate() {
            match parts.get_mut(number) {
                Some(part) => part.accounts = accounts,
                None => parts.push(Self { accounts, locations: Vec::new() }),
            }
        }
        parts
    }
}

impl Location {
    fn into_pieces(mut self) -> Vec<Self> {
        let pieces = |mut group: Group| {
            let mails = std::mem::take(&mut group.mails);
            let piece = |mails: &[ContentId]| Group { mails: mails.into(), ..group.clone() };
            Vec::from_iter(mails.chunks(IDS_A_PIECE).map(piece))
        };
        let mut lists = packed(std::mem::take(&mut self.groups).into_iter().flat_map(pieces));
        // An empty location is news too.
        lists.resize_with(lists.len().max(1), Vec::new);
        let piece =
            |(number, groups)| Self { is_whole: self.is_whole && number == 0, groups, ..self };
        lists.into_iter().enumerate().map(piece).collect()
    }
}

/// Puts items into lists of about [`PART_LEN`] bytes, in order.
fn packed<T: BorshSerialize>(items: impl IntoIterator<Item = T>) -> Vec<Vec<T>> {
    let mut lists = Vec::<Vec<T>>::new();
    let mut room = 0;
    for item in items {
        let len = borsh::object_length(&item).expect("a counter takes every write");
        match lists.last_mut().filter(|_| len <= room) {
            Some(list) => list.push(item),
            None => {
                lists.push(vec![item]);
                room = PART_LEN;
            }
        }
        room = room.saturating_sub(len);
    }
    lists
}
