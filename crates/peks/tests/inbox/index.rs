//! The life of an index: building it, erasing from it, mending it, and ranking by it.

use std::fs;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use peks::*;
use peks_local::LocalStore;
use peks_store::{ChangePages, Changes};

use crate::spy::{Conduct, Result, Spy, killed, spy};
use crate::world::{World, keeping_state, key, numbered, tree};

/// A store whose feeds can break off after two pages.
#[derive(Default)]
struct Flaky {
    breaks: AtomicBool,
    changes_sent: Arc<AtomicUsize>,
}

impl Conduct for Flaky {
    fn hook(&self, _: &str) -> Result<()> {
        Ok(())
    }

    fn changes(&self, store: &LocalStore, changes: Changes) -> Result<ChangePages> {
        let sent = self.changes_sent.clone();
        let pages = store.changes(changes)?.inspect(move |page| {
            sent.fetch_add(page.as_ref().unwrap().changes.len(), Ordering::Relaxed);
        });
        if self.breaks.load(Ordering::Relaxed) {
            return Ok(Box::new(pages.take(2).chain([Err(killed())])));
        }
        Ok(Box::new(pages))
    }
}

#[test]
fn a_first_index_that_broke_off_answers_nothing_and_is_resumed() {
    const FILES: usize = 24;
    let world = World::local();
    // Enough for three pages, and quick to index.
    (0..FILES)
        .for_each(|n| world.write(&format!("{n}.txt"), "heron".to_owned() + &" ".repeat(150_000)));
    world.put();
    let store = Spy::new(&world.store_folder(), Flaky::default());
    let owner = Owner::over(store.clone(), key(), keeping_state(&world.path("i"), Route::Private));
    let query = Query::parse("heron").unwrap();
    let count = |owner: &Owner| owner.count(&query, &SearchOptions::default()).map(|all| all.hits);

    store.conduct.breaks.store(true, Ordering::Relaxed);
    assert!(count(&owner).unwrap_err().is_temporary());
    let status = owner.index_status().unwrap().unwrap();
    assert!((1..FILES as u64).contains(&status.records) && status.as_of.is_none(), "{status:?}");
    assert!(matches!(count(&owner.with_route(Route::Offline)), Err(Error::NeedsIndex(_))));

    store.conduct.breaks.store(false, Ordering::Relaxed);
    assert_eq!(count(&owner).unwrap(), FILES as u64);
    assert_eq!(store.conduct.changes_sent.load(Ordering::Relaxed), FILES);
    assert!(owner.index_status().unwrap().unwrap().as_of.is_some());
}

#[test]
fn what_is_deleted_after_the_very_first_page_broke_off_is_no_hit() {
    let world = World::local();
    world.write("a.txt", "heron");
    world.write("b.txt", "heron".to_owned() + &" ".repeat(200_000));
    world.put();
    // The first comes with the page, and the second must be fetched.
    let has_broken = AtomicBool::new(false);
    let store = spy(&world.store_folder(), move |call| {
        if call == "body" && !has_broken.swap(true, Ordering::Relaxed) {
            Err(killed())
        } else {
            Ok(())
        }
    });
    let owner = Owner::over(store, key(), keeping_state(&world.path("i"), Route::Private));
    assert!(owner.update_index().unwrap_err().is_temporary());

    let small = world.files().into_iter().find(|file| file.size() == 5).unwrap();
    world.owner.delete(&[small.id().to_string()]).unwrap();
    assert_eq!(owner.search("heron").unwrap().hits.len(), 1);
}

#[test]
fn a_log_of_tiny_lines_is_indexed_whole() {
    let world = World::local().indexed();
    world.write("a.log", "a\n".repeat(5000) + "b\n");
    world.put();
    assert_eq!(world.find("b"), ["a.log:5001"]);
    assert_eq!(world.find("a").len(), 5000);
}

#[test]
fn the_newest_files_come_with_every_log_and_no_others() {
    let world = World::local().indexed();
    for day in [4, 9, 2, 7] {
        world
            .write(&format!("{day}.eml"), format!("Date: {day} Mar 2026 12:00 +0000\nFrom: a\n\n"));
    }
    world.write("a.log", "2001-01-01T00:00:00 old\n");
    world.put();
    let files = world.owner.newest_files(2).unwrap().files;
    let name = |file: &File| file.first().description().name.rsplit('/').next().unwrap().to_owned();
    assert_eq!(files.iter().map(name).collect::<Vec<_>>(), ["7.eml", "9.eml", "a.log"]);
}

fn index_size(owner: &Owner) -> u64 {
    owner.index_status().unwrap().unwrap().size
}

/// Words that do not compress.
fn noise() -> String {
    (0..600_u32).map(|n| format!("{} ", blake3::hash(&n.to_le_bytes()))).collect()
}

#[test]
fn nothing_of_a_deleted_record_stays_in_the_index() {
    for route in [Some(Route::Private), Some(Route::Trapdoors), None] {
        let world = World::local();
        // The others share its segment, and are so many that no merge is due.
        world.write("a.txt", noise());
        world.write("b.log", numbered(0..20));
        world.put();
        let world = world.indexed();
        let with_it = index_size(&world.owner);

        let id = world.files()[0].id();
        match route {
            Some(route) => drop(world.owner.with_route(route).delete(&[id.to_string()]).unwrap()),
            // Another device deletes it, and a search hears of that before an update does.
            None => {
                world.store().delete(key().inbox(), &[id]).unwrap();
                assert_eq!(world.files().len(), 1);
                world.owner.update_index().unwrap();
            }
        }
        let erased = index_size(&world.owner);
        assert_eq!(world.texts(), [numbered(0..20)]);
        world.owner.rebuild_index().unwrap();
        let never_had_it = index_size(&world.owner);
        assert!(with_it > never_had_it + 40_000, "{with_it} {never_had_it}");
        // Each segment has a few bytes for every field.
        assert!(erased < never_had_it + 4500, "{route:?}: {erased} {never_had_it}");
    }
}

#[test]
fn a_damaged_index_is_built_anew() {
    let world = World::local();
    world.write("a.txt", format!("heron {}", noise().repeat(4)));
    world.put();
    let events = Arc::new(Mutex::new(Vec::new()));
    let heard = events.clone();
    let mut options = keeping_state(&world.path("index"), Route::Private);
    options.progress = Arc::new(move |event| heard.lock().unwrap().push(event));
    let owner = Owner::with_options(&world.place, key(), options).unwrap();
    owner.update_index().unwrap();

    let folder = owner.index_status().unwrap().unwrap().folder;
    for ending in ["manifest", ".sealed"] {
        for (name, mut bytes) in tree(&folder).into_iter().filter(|(n, _)| n.ends_with(ending)) {
            bytes.iter_mut().step_by(1000).for_each(|byte| *byte ^= 1);
            fs::write(folder.join(name), bytes).unwrap();
        }
        let offline = owner.with_route(Route::Offline).search("heron").unwrap_err();
        assert!(offline.to_string().contains("--rebuild"), "{offline}");
        assert_eq!(owner.search("heron").unwrap().hits.len(), 1);
        assert_eq!(std::mem::take(&mut *events.lock().unwrap()), [IndexEvent::Rebuilding]);
    }
}

#[test]
fn what_has_expired_and_is_then_put_again_and_deleted_is_a_gap() {
    for world in World::both_ways() {
        let mut moment = Timestamp::now();
        for line in ["one\n", "two\n"] {
            moment = Timestamp::now();
            world.append("a.log", line);
            world.put();
        }
        let first = world.files()[0].id();
        world.store().expire(Timestamp::UNIX_EPOCH..moment).unwrap();
        let mut again = PutOptions::default();
        again.again = true;
        world.put_with(&again);
        world.store().delete(key().inbox(), &[first]).unwrap();
        assert_eq!(world.files()[0].gaps().first(), Some(&(0..4)));
    }
}

#[test]
fn relevance_favours_rare_words_repeats_and_short_texts() {
    let world = World::local();
    let filler = "and so on ".repeat(30);
    for (name, text) in [
        ("a-rare", "egret in the pond".into()),
        ("b-long", format!("heron in the pond {filler}")),
        ("c-twice", "heron meets another heron".into()),
        ("d-both", "heron meets an egret".into()),
        ("e-once", "heron in the pond".into()),
        ("f-neither", "stork in the pond".into()),
        ("g-long", format!("heron in the pond {filler} {filler}")),
    ] {
        world.write(name, text);
    }
    world.put();
    let ranked = |owner: &Owner, limit| {
        let mut options = SearchOptions::default();
        options.best = Some(Best::Relevant(limit));
        let mut best = BestHits::new(limit);
        best.add(owner.search_with(&Query::parse("heron OR egret")?, &options)?.all()?.hits);
        let name =
            |hit: &Hit| hit.record.description().name.rsplit(['/', '\\']).next().map(String::from);
        Ok(Vec::from_iter(best.into_sorted().iter().filter_map(name)))
    };
    assert!(matches!(ranked(&world.owner, 9), Err(Error::NeedsIndex(_))));
    let world = world.indexed();
    let order = ["d-both", "a-rare", "c-twice", "e-once", "b-long", "g-long"];
    assert_eq!(ranked(&world.owner, 9).unwrap(), order);
    assert_eq!(ranked(&world.owner, 2).unwrap(), order[..2]);
}
