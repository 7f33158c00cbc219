//! Several inboxes as one.

use std::collections::HashSet;

use peks::{BestHits, Error, Owners, Query, SearchOptions};

use crate::world::{World, key, owner_without_index};

fn owners_of(worlds: &[World]) -> Owners {
    worlds.iter().map(|world| owner_without_index(&world.place, key())).collect()
}

fn ids(world: &World) -> Vec<String> {
    world.files().iter().map(|file| file.id().to_string()).collect()
}

#[test]
fn an_id_is_looked_up_in_every_inbox_and_must_be_unique_among_them() {
    let worlds = [World::local(), World::local()];
    let owners = owners_of(&worlds);
    worlds[0].sender.put("first", &b"heron"[..]).unwrap();
    let first = ids(&worlds[0]).remove(0);
    // Fill the second inbox until one of its ids begins with the same digit.
    let digit = &first[..1];
    let second = loop {
        worlds[1].sender.put("second", &b"egret"[..]).unwrap();
        if let Some(id) = ids(&worlds[1]).into_iter().find(|id| id.starts_with(digit)) {
            break id;
        }
    };

    let (owner, file) = owners.file(&second).unwrap();
    let mut content = Vec::new();
    owner.read(&file, &mut content).unwrap();
    assert_eq!(content, b"egret");
    assert!(matches!(owners.file(digit), Err(Error::AmbiguousId(_))));

    let unknown = "0".repeat(32);
    assert!(matches!(owners.delete(&[&first, &unknown]), Err(Error::UnknownId(_))));
    let deleted = owners.delete(&[&first, &second, &first]).unwrap();
    let deleted: Vec<_> = deleted.iter().map(ToString::to_string).collect();
    assert_eq!(deleted.len(), 2);
    assert_eq!(HashSet::<_>::from_iter(&deleted), [&first, &second].into());
    assert!(ids(&worlds[0]).is_empty() && !ids(&worlds[1]).contains(&second));
}

#[test]
fn the_newest_hits_are_chosen_among_all_inboxes() {
    let worlds = [World::local(), World::local()];
    for (inbox, day) in [(0, 5), (0, 1), (0, 8), (0, 2), (0, 3), (1, 4), (1, 9), (1, 6)] {
        let mail = format!("From: a@example.org\nDate: {day} Mar 2026 12:00 +0000\n\nheron\n");
        worlds[inbox].sender.put(&format!("{day}.eml"), mail.as_bytes()).unwrap();
    }
    let owners = owners_of(&worlds);
    let query = Query::parse("heron").unwrap();
    let expected = ["9.eml", "8.eml", "6.eml", "5.eml"];
    for limit in 0..=expected.len() {
        let mut newest = BestHits::new(limit);
        for found in owners.search_with(&query, &SearchOptions::default()).unwrap() {
            newest.add(found.unwrap().hits);
        }
        let hits = newest.into_sorted();
        let names: Vec<_> = hits.iter().map(|hit| &hit.record.description().name).collect();
        assert_eq!(names, expected[..limit]);
    }
}

#[test]
fn a_search_that_cannot_start_gives_no_batch() {
    let worlds = [World::local(), World::local()];
    let query = Query::parse("NOT heron").unwrap();
    let owners = owners_of(&worlds);
    let refused = owners.search_with(&query, &SearchOptions::default());
    assert!(matches!(refused, Err(Error::NeedsScan { .. })));
}
