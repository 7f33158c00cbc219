//! Input that is no file, into a store of the application's own.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, SystemTime};

use peks::*;

use crate::spy::{killed, spy};
use crate::world::{World, key, mail, numbered, stored};

fn put<'a>(sender: &Sender, items: impl IntoIterator<Item = Item<&'a [u8]>>) -> Report {
    sender.put_items(items, &PutOptions::default(), |_| {}).unwrap()
}

#[test]
fn an_item_with_an_origin_is_stored_once_with_its_labels_and_date() {
    let folder = tempfile::tempdir().unwrap();
    let store = spy(folder.path(), |_| Ok(()));
    let sender = Sender::over(store.clone(), "mine", key().public_key().unwrap());
    // The middle of June 2019.
    let date = SystemTime::UNIX_EPOCH + Duration::from_secs(1_560_600_000);
    let mail = mail("One", "heron");
    let items = || {
        let ticket = Item::new("7.txt", &b"heron"[..]).with_origin("ticket 7");
        let mail = Item::new("1.eml", mail.as_bytes()).with_origin("imap 1").with_labels(["Tax"]);
        [ticket.with_labels(["Open"]).with_date(date), mail, Item::new("event", &b"heron"[..])]
    };
    assert_eq!(stored(&put(&sender, items())), 3);
    assert_eq!(stored(&put(&sender, items())), 1);

    let owner = Owner::over(store, key(), peks::Route::Trapdoors);
    for (query, hits) in [("heron", 4), ("label:tax", 1), ("label:open date:2019-06", 1)] {
        assert_eq!(owner.search(query).unwrap().hits.len(), hits, "{query}");
    }
}

#[test]
fn a_log_with_an_origin_gains_only_its_new_lines() {
    let world = World::local();
    let logs = [numbered(0..4000), numbered(0..4007), numbered(0..4010)];
    let item = |number: usize| Item::new("a.log", logs[number].as_bytes()).with_origin("host");
    assert_eq!(put(&world.sender, [item(0)]).lines, 4000);
    assert_eq!(put(&world.sender, [item(1), item(2)]).lines, 10);
    assert_eq!(world.texts(), [logs[2].as_str()]);
}

#[test]
fn an_item_that_cannot_be_read_costs_only_itself() {
    struct Broken;
    impl Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other("the line is down"))
        }
    }
    let world = World::local();
    let contents: [Box<dyn Read>; 2] = [Box::new(Broken), Box::new(&b"heron"[..])];
    let items = contents.map(|content| Item::new("a.txt", content));
    let report = world.sender.put_items(items, &PutOptions::default(), |_| {}).unwrap();
    assert_eq!(report.failures[0].to_string(), "a.txt: the line is down");
    assert_eq!(world.find("heron"), ["a.txt"]);
}

#[test]
fn the_workers_of_a_pool_can_all_put_at_once() {
    let world = World::local();
    let reports = rayon::broadcast(|_| {
        put(&world.sender, ["a.txt", "b.txt"].map(|name| Item::new(name, &b"heron"[..])))
    });
    assert!(reports.iter().all(|report| stored(report) == 2));
}

#[test]
fn nothing_is_stored_after_a_batch_that_failed() {
    let folder = tempfile::tempdir().unwrap();
    let puts = Arc::new(AtomicUsize::new(0));
    let counted = puts.clone();
    let store = spy(folder.path(), move |call| match call {
        "put" if counted.fetch_add(1, Ordering::Relaxed) == 0 => Err(killed()),
        _ => Ok(()),
    });
    let sender = Sender::over(store, "mine", key().public_key().unwrap());
    // It takes several batches, and has few words to encrypt.
    let log = "the same line\n".repeat(800_000);
    let outcome = sender.put_with("long.log", log.as_bytes(), &PutOptions::default(), |_| {});
    assert!(matches!(outcome, Err(Error::Store(_))), "{outcome:?}");
    assert_eq!(puts.load(Ordering::Relaxed), 1);
}
