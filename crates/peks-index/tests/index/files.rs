//! What the index's files guarantee: against damage, other keys, and updates beside a reader.

use std::fs;
use std::path::PathBuf;

use peks_index::{Error, Index, Workload};
use peks_text::{Format, Query};
use rand_chacha::ChaCha20Rng;
use rand_core::{Rng, SeedableRng};

use crate::{Desk, Record, check, content, hits};

/// Texts that do not compress, so that the index has files beside its manifest.
fn records(positions: std::ops::Range<u64>) -> Vec<Record> {
    let rng = &mut ChaCha20Rng::seed_from_u64(positions.start);
    let mut text = || (0..400).map(|_| format!("heron {:x} ", rng.next_u64())).collect::<String>();
    positions.map(|position| Record::new(position, Format::Text, text())).collect()
}

fn files(desk: &Desk) -> Vec<PathBuf> {
    let mut files: Vec<_> =
        fs::read_dir(desk.index.folder()).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.metadata().unwrap().len() > 0);
    files.sort();
    files
}

#[test]
fn a_flipped_bit_gives_the_right_answer_or_says_that_the_index_is_unusable() {
    let records = records(1..5);
    let desk = Desk::with(&records);
    let query = Query::parse("\"heron 1*\"").unwrap();
    let read = || {
        let snapshot = desk.index.snapshot()?.unwrap();
        Ok((hits(&snapshot, &query)?, content(&snapshot, 1)?))
    };
    let right = read().unwrap();
    assert!(files(&desk).len() > 2);
    for file in files(&desk) {
        let sound = fs::read(&file).unwrap();
        let mut refusals = 0;
        for at in (0..sound.len()).step_by(4001).chain([sound.len() - 1]) {
            let mut flipped = sound.clone();
            flipped[at] ^= 4;
            fs::write(&file, flipped).unwrap();
            match read() {
                Err(Error::Unusable) => refusals += 1,
                answer => assert!(answer.unwrap() == right),
            }
        }
        assert!(refusals > 0, "{file:?}");
        fs::write(&file, sound).unwrap();
    }
}

#[test]
fn an_index_opens_only_with_its_key_for_its_store() {
    let desk = Desk::with(&records(1..2));
    for other in [
        Index::new(desk.folder.path(), &[8; 32], b"store"),
        Index::new(desk.folder.path(), &[7; 32], b"other"),
    ] {
        assert!(other.snapshot().unwrap().is_none());
        fs::rename(desk.index.folder(), other.folder()).unwrap();
        assert!(matches!(other.snapshot(), Err(Error::Unusable)));
        fs::rename(other.folder(), desk.index.folder()).unwrap();
    }
}

#[test]
fn what_is_not_published_is_not_seen_and_leaves_no_file() {
    let kept = records(1..3);
    let mut desk = Desk::with(&kept);
    let count_files = || fs::read_dir(desk.index.folder()).unwrap().count();
    let before = count_files();
    let lock = desk.index.lock(|| {}).unwrap();
    let mut writer = lock.writer(Workload::Small, &mut desk.rng).unwrap();
    writer.remove(1);
    records(3..9).iter().for_each(|record| record.add_to(&mut writer));
    drop(writer);
    assert!(count_files() > before);
    assert_eq!(check(&desk.snapshot(), &kept, "heron"), 2);
    lock.remove_strays().unwrap();
    assert_eq!(count_files(), before);
}

#[test]
fn purging_takes_a_removed_record_out_of_the_files() {
    let mut records = records(1..5);
    let mut desk = Desk::with(&records);
    let size_of_four = desk.index.size().unwrap();
    desk.update(|writer| writer.remove(records.pop().unwrap().position));
    assert!(desk.snapshot().has_remains());
    assert_eq!(check(&desk.snapshot(), &records, "heron"), 3);

    desk.purge();
    assert!(!desk.snapshot().has_remains());
    assert!(desk.index.size().unwrap() < size_of_four * 5 / 6);
    assert_eq!(check(&desk.snapshot(), &records, "heron"), 3);

    desk.update(|writer| (1..4).for_each(|position| writer.remove(position)));
    desk.purge();
    assert_eq!(files(&desk), [desk.index.folder().join("manifest")]);
}

#[test]
fn many_updates_leave_few_files_and_an_old_snapshot_gives_its_own_answers_or_none() {
    let mut all = records(1..5);
    let mut desk = Desk::with(&all);
    let unread = desk.snapshot();
    let first = desk.snapshot();
    assert_eq!(check(&first, &all, "heron"), 4);
    for position in 5..20 {
        all.extend(records(position..position + 1));
        desk.update(|writer| all.last().unwrap().add_to(writer));
    }
    assert!(files(&desk).len() < 19);
    assert_eq!(check(&desk.snapshot(), &all, "heron"), 19);
    assert_eq!(check(&first, &all[..4], "heron"), 4);
    assert!(matches!(unread.row(1), Err(Error::Superseded)));
}
