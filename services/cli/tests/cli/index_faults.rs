//! Whatever befalls the index, the next search answers rightly, and no word lies on the device.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use rand_core::Rng;

use crate::corpus::{Corpus, SEARCH, len, subjects};
use crate::desk::{Desk, mail};

const REBUILDING: &str = "building it anew";
const KILLS: u32 = 4;

/// How long a command takes here, so that kills fall within it on any machine.
fn duration_of(desk: &Desk, line: &str) -> Duration {
    let start = Instant::now();
    desk.ok(line);
    start.elapsed()
}

/// Kills a command at a random moment within one of [`KILLS`] equal parts of its duration.
fn kill(corpus: &mut Corpus, line: &str, duration: Duration, part: u32) {
    let fraction = f64::from(part) + f64::from(corpus.rng.next_u32()) / f64::from(u32::MAX);
    let running = corpus.desk.spawn(&format!("{line} > /dev/null 2> said"));
    thread::sleep(duration.mul_f64(fraction) / KILLS);
    drop(running);
    assert!(!corpus.desk.read("said").contains("panicked"), "{}", corpus.desk.read("said"));
    corpus.assert_no_word_on_device();
}

#[test]
fn a_build_that_is_killed_is_finished_by_the_next_search() {
    let mut corpus = Corpus::new(1);
    let duration = duration_of(&corpus.desk, "peks index");
    for part in 0..KILLS {
        corpus.desk.ok("rm -r home/.local/share/peks/indexes");
        kill(&mut corpus, SEARCH, duration, part);
        assert_eq!(corpus.check(), "");
        kill(&mut corpus, "peks index --rebuild", duration, part);
        assert_eq!(corpus.check(), "");
    }
}

#[test]
fn an_update_that_is_killed_loses_and_doubles_nothing() {
    let mut corpus = Corpus::new(2);
    corpus.check();
    corpus.put(4);
    let duration = duration_of(&corpus.desk, "peks index");
    for part in 0..KILLS {
        corpus.put(4);
        kill(&mut corpus, "peks index", duration, part);
        assert_eq!(corpus.check(), "");
    }
}

#[test]
fn an_erasure_that_is_killed_is_finished_by_the_next_update() {
    let mut corpus = Corpus::new(3);
    corpus.put(24);
    corpus.check();
    let size = |corpus: &Corpus| corpus.index_files().iter().map(|file| len(file)).sum::<u64>();
    // Eight mails take more room in the index than the notes that their deletion leaves.
    let next_removal = |corpus: &mut Corpus| {
        let subjects = corpus.forget(8).join(" OR ");
        format!("peks rm --yes --query {subjects}")
    };
    let first = next_removal(&mut corpus);
    let duration = duration_of(&corpus.desk, &first);
    for part in 0..KILLS {
        let before = size(&corpus);
        let removal = next_removal(&mut corpus);
        kill(&mut corpus, &removal, duration, part);
        // The kill may have come before the server deleted them. This leaves the index alone.
        assert!(corpus.desk.run(&format!("{removal} --trapdoors --state elsewhere")).status <= 1);
        assert_eq!(corpus.check(), "");
        corpus.desk.ok("peks index");
        assert!(size(&corpus) < before, "their words still take room after `{removal}`");
    }
}

#[test]
fn a_full_disk_fails_a_search_and_gets_its_room_back() {
    let mut corpus = Corpus::new(4);
    // With that signal ignored, a limit on file sizes fails writes as a full disk does.
    let fails_within = |corpus: &Corpus, blocks: u32| {
        let line = format!("trap '' XFSZ; ulimit -f {blocks}; {SEARCH}");
        corpus.desk.fails(&line, 2, "File too large");
    };
    for blocks in [0, 8, 40] {
        fails_within(&corpus, blocks);
        assert!(corpus.index_files().len() <= 1, "{:?}", corpus.index_files());
    }
    assert_eq!(corpus.check(), "");

    let before = corpus.index_files();
    let answer = corpus.hits();
    corpus.put(16);
    for blocks in [0, 8, 40] {
        fails_within(&corpus, blocks);
        assert_eq!(corpus.index_files(), before);
    }
    assert_eq!(subjects(&corpus.desk.ok(&format!("{SEARCH} --offline"))), answer);
    assert_eq!(corpus.check(), "");
}

#[test]
fn no_word_is_on_the_device_during_a_build_or_after_it() {
    let corpus = Corpus::new(5);
    // The signal for too large a file ends the build while it is writing.
    corpus.desk.run("ulimit -c 0; ulimit -f 40; peks index; true");
    assert!(corpus.index_files().len() > 1);
    corpus.assert_no_word_on_device();
    corpus.check();
    corpus.desk.ok("peks export out heron; peks rm --yes --query no1");
    corpus.assert_no_word_on_device();
}

#[test]
fn damage_to_any_file_of_the_index_changes_no_answer() {
    let corpus = Corpus::new(6);
    corpus.check();
    let files = corpus.index_files();
    assert!(files.len() >= 4, "{files:?}");
    corpus.desk.ok("cp -r home sound");
    let after = |damage: &dyn Fn()| {
        damage();
        let said = corpus.check();
        corpus.desk.ok("rm -r home; cp -r sound home");
        said.contains(REBUILDING)
    };

    for file in &files {
        let bytes = fs::read(file).unwrap();
        let flip = |offset: usize| {
            let mut bytes = bytes.clone();
            bytes[offset] ^= 1;
            after(&|| fs::write(file, &bytes).unwrap())
        };
        // A search reads only some frames of a file, but always the last, which has its footer.
        flip(0);
        flip(bytes.len() / 2);
        assert!(flip(bytes.len() - 1));
        assert!(after(&|| fs::write(file, &bytes[..bytes.len() / 2]).unwrap()));
        // Without its manifest there is no index, and so none to call damaged.
        assert_eq!(after(&|| fs::remove_file(file).unwrap()), !file.ends_with("manifest"));
    }
    for pair in files[..3].windows(2) {
        assert!(after(&|| {
            let spare = corpus.desk.path("spare");
            for (from, to) in [(&pair[0], &spare), (&pair[1], &pair[0]), (&spare, &pair[1])] {
                fs::rename(from, to).unwrap();
            }
        }));
    }
}

#[test]
fn a_damaged_index_is_refused_offline_and_mended_on_request() {
    let corpus = Corpus::new(7);
    corpus.check();
    for file in [0, 1] {
        fs::write(&corpus.index_files()[file], "rubbish").unwrap();
        corpus.desk.fails(&format!("{SEARCH} --offline"), 2, "`peks index --rebuild`");
        assert!(corpus.desk.ok("peks index").err.contains(REBUILDING));
        assert_eq!(subjects(&corpus.desk.ok(&format!("{SEARCH} --offline"))), corpus.hits());
    }
}

#[test]
fn eight_searches_at_once_beside_updates_all_answer_rightly() {
    let corpus = Corpus::new(8);
    let desk = &corpus.desk;
    let is_done = AtomicBool::new(false);
    let _follower = desk.spawn("peks index --follow 2> said");
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                assert_eq!(corpus.check(), "");
                while !is_done.load(Ordering::Relaxed) {
                    assert_eq!(corpus.check(), "");
                }
            });
        }
        // These mails are no hits, so the right answer stays the same.
        let updates = scope.spawn(|| {
            for update in ["peks index --rebuild", "peks rm --yes --query swan", "peks index"] {
                desk.write("mail", mail("Other", 4, "swan"));
                desk.ok(&format!("peks put --again - < mail && {update}"));
            }
        });
        let outcome = updates.join();
        is_done.store(true, Ordering::Relaxed);
        outcome.unwrap();
    });
    assert_eq!(desk.count("swan"), 1);
    assert!(!desk.read("said").contains("peks:"), "{}", desk.read("said"));
}
