//! Work that must grow no faster than the job, counted in calls and hits and not in time.

use peks::*;

use crate::world::{World, stored};

#[test]
fn unfinished_lines_cost_a_few_searches_however_many_there_are() {
    let world = World::served();
    let mut count = 0;
    for (logs, most_searches) in [(8, 2), (300, 6)] {
        for n in count..logs {
            world.write(&format!("{n}.log"), format!("log {n}\nheron"));
        }
        count = logs;
        world.put();
        let searches = world.calls("Search", || assert_eq!(world.find("heron").len(), logs));
        assert!(searches <= most_searches, "{searches} searches");

        let query = Query::parse("heron").unwrap();
        let list = || world.owner.files_matching(&query, &SearchOptions::default()).unwrap();
        let searches = world.calls("Search", || assert_eq!(list().files.len(), logs));
        // One more is for the notes.
        assert!(searches <= 2 * most_searches + 1, "{searches} searches");
    }
}

#[test]
fn a_search_never_waits_for_the_pool_that_it_runs_on() {
    let world = World::served();
    // So many keywords that the server scans them on the pool.
    let words: String = (0..3000).map(|n| format!("w{n} ")).collect();
    for n in 0..24 {
        world.write(&format!("{n}.txt"), &words);
    }
    for n in 0..4 * rayon::current_num_threads() {
        world.write(&format!("{n}.log"), "heron");
    }
    let logs = world.put().stored[&Format::Log];
    assert_eq!(world.find("heron").len() as u64, logs);
}

#[test]
fn a_batch_holds_the_lines_of_a_few_chunks() {
    let world = World::local();
    // Twenty chunks of 16,384 lines.
    world.write("a.log", "a heron\n".repeat(20 << 14));
    world.put();
    let query = Query::parse("heron").unwrap();
    let batches = world.owner.search_with(&query, &SearchOptions::default()).unwrap();
    let lens: Vec<usize> = batches.map(|found| found.unwrap().hits.len()).collect();
    assert_eq!(lens.iter().sum::<usize>(), 20 << 14);
    assert!(lens.iter().all(|&len| len <= 16 << 14), "{lens:?}");
}

#[test]
fn a_listing_since_a_moment_opens_no_older_record() {
    let world = World::local();
    world.write("a.log", "one\n");
    world.put();
    // A record that does not open is reported by whatever tries.
    crate::hostile::upload_altered(&world, |parts, _| {
        parts.envelope.preamble.id = RecordId::from_bytes([1; 16])
    });
    let moment = Timestamp::now();
    world.append("a.log", "two\n");
    world.put();
    let listing = world.owner.files_since(moment).unwrap();
    assert_eq!(listing.files.iter().map(File::size).collect::<Vec<_>>(), [8]);
    assert_eq!((listing.unreadable.len(), world.owner.files().unwrap().unreadable.len()), (0, 1));
}

#[test]
fn an_unchanged_log_takes_one_call_however_often_it_was_put() {
    let world = World::served();
    for n in 0..30 {
        world.append("a.log", &format!("run {n}\n"));
        world.put();
    }
    assert_eq!(world.calls("GetPresence", || assert_eq!(world.put().unchanged, 30)), 1);
    world.append("a.log", "one more\n");
    assert_eq!(world.calls("GetPresence", || assert_eq!(world.put().lines, 1)), 2);
}

#[test]
fn equal_logs_take_one_call_each_and_then_one_in_all() {
    let world = World::served();
    for n in 0..100 {
        world.write(&format!("a.log.{n}"), "backup done\n");
    }
    assert_eq!(world.calls("GetPresence", || assert_eq!(stored(&world.put()), 100)), 101);
    assert_eq!(world.calls("GetPresence", || assert_eq!(world.put().unchanged, 100)), 1);
}
