//! Random changes, made both to an inbox and to its model.

use std::io::Read;
use std::time::{Duration, UNIX_EPOCH};

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use peks::{Item, PutOptions, Store, Timestamp, os_rng};
use peks_store::{Replacement, Search};
use proptest::prelude::*;
use proptest::sample::Index;

use super::model::{Content, File, Label, Lines, Model, content, label, lines};
use crate::world::{World, copy_tree, tree};

#[derive(Clone, Debug)]
pub(super) enum Step {
    Put(Label, Content),
    Grow(Index, Lines),
    /// Which log, how much of it stays, and what follows that.
    Rewrite(Index, Index, Lines),
    Delete(Index),
    PutAgain,
    /// Seals a record again in its place, as an upgrade does.
    Replace(Index),
    /// Goes back to the backup if there is one, and otherwise makes one.
    BackUpOrRestore,
}

pub(super) struct History {
    pub(super) world: World,
    pub(super) model: Model,
    /// When each step began.
    pub(super) moments: Vec<Timestamp>,
    deleted: Vec<File>,
    /// A copy of the store and of its sender's state, and what goes with them.
    backup: Option<(World, Model, Vec<File>)>,
}

impl History {
    pub(super) fn new() -> Self {
        let world = World::local();
        let model = Model::default();
        Self { world, model, moments: Vec::new(), deleted: Vec::new(), backup: None }
    }

    /// A step that has nothing to work on does nothing.
    pub(super) fn apply(&mut self, step: Step) {
        let number = self.moments.len();
        self.moments.push(Timestamp::now());
        match step {
            Step::Put(label, content) => self.add(File::new(number, label, content), false),
            Step::Grow(which, lines) => {
                let Some(log) = self.model.current_log(which) else { return };
                log.grow(number, lines);
                put(&self.world, log, false);
            }
            Step::Rewrite(which, kept, lines) => {
                let Some(log) = self.model.current_log(which) else { return };
                let version = log.rewritten(number, kept, lines);
                self.add(version, false);
            }
            Step::Delete(which) => self.delete(which),
            Step::PutAgain => {
                let Some(file) = self.deleted.pop() else { return };
                self.add(file.again(number), true);
            }
            Step::Replace(which) => self.replace(which),
            Step::BackUpOrRestore => match self.backup.take() {
                Some(backup) => (self.world, self.model, self.deleted) = backup,
                None => self.back_up(),
            },
        }
    }

    fn add(&mut self, file: File, again: bool) {
        put(&self.world, &file, again);
        self.model.0.push(file);
    }

    /// Another device deletes, so that the index must hear of it from the store.
    fn delete(&mut self, which: Index) {
        if self.model.0.is_empty() {
            return;
        }
        let file = self.model.0.remove(which.index(self.model.0.len()));
        let owner = &self.world.owner;
        let is_it = |listed: &&peks::File| {
            let mut bytes = Vec::new();
            listed.first().description().name == file.name
                && owner.read(listed, &mut bytes).is_ok_and(|()| bytes == file.bytes())
        };
        let id = self.world.files().iter().find(is_it).expect("it is listed").id();
        owner.delete(&[id.to_string()]).unwrap();
        // What another version of a log shares with it would not be put again.
        if self.model.0.iter().chain(&self.deleted).all(|other| other.name != file.name) {
            self.deleted.push(file);
        }
    }

    fn replace(&self, which: Index) {
        let store = self.world.store();
        let key = self.world.owner.key();
        let pages = store.search(Search::everything(key.inbox())).unwrap();
        let stored: Vec<_> = pages.flat_map(|page| page.unwrap().hits).collect();
        let Some(old) = stored.get(which.index(stored.len().max(1))) else { return };
        let (metadata, header) = peks_seal::open(key, &old.envelope).unwrap();
        let body = store.body(key.inbox(), old.envelope.preamble.id).unwrap();
        let body: &mut dyn Read = &mut header.body(std::io::BufReader::new(body));
        let mut new = Vec::new();
        let public = self.world.sender.key();
        peks_seal::seal(public, None, &metadata.draft, body, &mut os_rng(), &mut new).unwrap();
        let outcomes = store.replace(key.inbox(), &[old.envelope.digest()], &mut &new[..]);
        assert_eq!(outcomes.unwrap(), [Replacement::Done]);
    }

    fn back_up(&mut self) {
        let copy = World::local_with(|folder| {
            self.world.store().backup(folder.join("store")).unwrap();
            copy_tree(&tree(&self.world.path("state")), &folder.join("state"));
        });
        self.backup = Some((copy, self.model.clone(), self.deleted.clone()));
    }
}

fn put(world: &World, file: &File, again: bool) {
    let mut options = PutOptions::default();
    options.source = file.label.source.into();
    options.keywords = file.keywords.iter().map(ToString::to_string).collect();
    options.only_keywords = !file.keywords.is_empty();
    options.again = again;
    // A file's date is its local time.
    let noon: DateTime = format!("2026-03-0{}T12:00", file.label.day).parse().unwrap();
    let seconds = noon.to_zoned_datetime(TimeZone::system()).unwrap().timestamp().as_second();
    let date = UNIX_EPOCH + Duration::from_secs(seconds as u64);
    let bytes = file.bytes();
    let item = Item::new(&file.name, &bytes[..]).with_origin(&file.name);
    let item = item.with_date(date);
    let report = world.sender.put_items([item], &options, |_| {}).unwrap();
    assert!(report.failures.is_empty(), "{:?}", report.failures);
}

pub(super) fn step() -> impl Strategy<Value = Step> {
    let index = any::<Index>;
    prop_oneof![
        8 => (label(), content()).prop_map(|(label, content)| Step::Put(label, content)),
        4 => (index(), lines()).prop_map(|(which, lines)| Step::Grow(which, lines)),
        2 => (index(), index(), lines())
            .prop_map(|(which, kept, lines)| Step::Rewrite(which, kept, lines)),
        3 => index().prop_map(Step::Delete),
        2 => Just(Step::PutAgain),
        2 => index().prop_map(Step::Replace),
        2 => Just(Step::BackUpOrRestore),
    ]
}
