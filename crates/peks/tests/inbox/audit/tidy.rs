//! Merging small chunks changes no line, time or proof, wherever it is stopped.

use std::sync::atomic::{AtomicUsize, Ordering};

use peks::*;

use crate::spy::{killed, spy};
use crate::world::{World, key, stored};

const CHUNKS: [&str; 5] = [
    "starting\n",
    "2026-03-03T12:00:00+01:00 heron\n",
    "  at line 7\n2026-03-03T12:00:09+01:00 half a her",
    "on\n",
    "2026-03-03T12:00:05+01:00 egret\n",
];

/// Every line, with its number, its time and its provenance.
fn lines(owner: &Owner) -> Vec<(Option<u64>, Timestamp, String, Option<Provenance>)> {
    let hits = owner.search("name:a").unwrap().hits.into_iter();
    let mut lines =
        Vec::from_iter(hits.map(|hit| (hit.line, hit.instant, hit.text, hit.provenance)));
    lines.sort();
    lines
}

fn records(world: &World) -> u64 {
    let pages = world.store().search(peks_store::Search::everything(world.owner.key().inbox()));
    pages.unwrap().map(|page| page.unwrap().hits.len() as u64).sum()
}

#[test]
fn lines_stay_as_they_were_and_their_sender_goes_on() {
    for world in [World::local(), World::local().enrolled().indexed(), World::served().enrolled()] {
        world.put_chunks(&CHUNKS);
        let before = lines(&world.owner);
        assert_eq!(before.len(), 5);

        assert_eq!((world.owner.tidy().unwrap().made, records(&world)), (1, 1));
        assert_eq!((lines(&world.owner), world.texts()), (before, vec![CHUNKS.concat()]));
        assert_eq!((world.owner.tidy().unwrap().made, stored(&world.put())), (0, 0));

        world.put_chunks(&["stork\n"]);
        assert_eq!((world.owner.tidy().unwrap().merged, records(&world)), (2, 1));
        assert_eq!((world.find("stork"), world.findings()), (vec!["a.log:6".into()], vec![]));
    }
}

#[test]
fn a_tidy_that_is_stopped_at_any_change_loses_and_doubles_nothing() {
    for last_call in ["replace", "done replace", "delete", "done delete"] {
        let world = World::local().enrolled().indexed();
        world.put_chunks(&CHUNKS);
        let before = lines(&world.owner);
        let stops = AtomicUsize::new(0);
        let store = spy(&world.store_folder(), move |call| {
            let is_dead = call == last_call || stops.load(Ordering::Relaxed) > 0;
            stops.fetch_add(is_dead.into(), Ordering::Relaxed);
            if is_dead { Err(killed()) } else { Ok(()) }
        });
        assert!(Owner::over(store, key(), Route::Trapdoors).tidy().is_err(), "{last_call}");

        let assert_whole = || {
            assert_eq!(lines(&world.owner), before, "{last_call}");
            assert_eq!(lines(&world.owner.with_route(Route::Trapdoors)), before, "{last_call}");
            assert_eq!((world.texts(), world.findings()), (vec![CHUNKS.concat()], vec![]));
        };
        assert_whole();
        world.owner.rebuild_index().unwrap();
        assert_whole();
        world.owner.tidy().unwrap();
        assert_whole();
        assert_eq!(records(&world), 1, "{last_call}");
    }
}
