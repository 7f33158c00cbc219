//! Watches and their bookmarks.

use std::cell::RefCell;
use std::fs;
use std::sync::mpsc;
use std::thread;

use peks::{Bookmark, Error, Found, Query, SearchOptions, Watch, WatchNotice};

use crate::world::World;

fn bookmark(world: &World) -> Result<Bookmark, Error> {
    Bookmark::open(&world.path("watches"), &[b"urgent"])
}

fn watch<'a>(world: &'a World, query: &'a Query) -> Watch<'a, Found> {
    Watch::inbox(&world.owner, query, &SearchOptions::default(), bookmark(world).unwrap())
}

fn put(world: &World, name: &str) {
    world.sender.put(name, &b"urgent"[..]).unwrap();
}

/// The names in the next batch that has hits.
fn next_hits(watch: &mut Watch<'_, Found>) -> Vec<String> {
    let found = watch.map(Result::unwrap).find(|found| !found.hits.is_empty()).unwrap();
    found.hits.iter().map(|hit| hit.record.description().name.clone()).collect()
}

#[test]
fn a_batch_comes_again_until_the_next_is_asked_for() {
    let query = Query::parse("urgent").unwrap();
    for world in World::all() {
        put(&world, "before");
        let mut first_run = watch(&world, &query);
        assert!(first_run.next().unwrap().unwrap().hits.is_empty());
        put(&world, "one");
        assert_eq!(next_hits(&mut first_run), ["one"]);
        drop(first_run);

        let mut second_run = watch(&world, &query);
        assert_eq!(next_hits(&mut second_run), ["one"]);
        put(&world, "two");
        assert_eq!(next_hits(&mut second_run), ["two"]);
        drop(second_run);

        assert_eq!(next_hits(&mut watch(&world, &query)), ["two"]);
    }
}

#[test]
fn an_outage_is_reported_once_and_costs_no_hit() {
    for world in &[World::served(), World::served().indexed()] {
        let query = Query::parse("urgent").unwrap();
        let notices = RefCell::new(Vec::new());
        let (report_outage, outage) = mpsc::channel();
        let mut watch = watch(world, &query).with_notices(|notice| {
            if let WatchNotice::Waiting(_) = notice {
                notices.borrow_mut().push("waiting");
                let _ = report_outage.send(());
            } else {
                notices.borrow_mut().push("connected");
            }
        });
        watch.next().unwrap().unwrap();
        thread::scope(|scope| {
            scope.spawn(move || {
                world.restart(|| outage.recv().unwrap());
                peks::with_retries(
                    || world.sender.put("after", &b"urgent"[..]),
                    Error::is_temporary,
                )
                .unwrap();
            });
            assert_eq!(next_hits(&mut watch), ["after"]);
        });
        assert_eq!(*notices.borrow(), ["connected", "waiting", "connected"]);
    }
}

#[test]
fn a_file_that_is_no_bookmark_is_refused() {
    let world = World::local();
    let path = bookmark(&world).unwrap().path().to_owned();
    for content in [&b""[..], b"\x02cursor"] {
        fs::write(&path, content).unwrap();
        let message = bookmark(&world).unwrap_err().to_string();
        assert!(message.contains("remove it to start anew"), "{message}");
    }
}
