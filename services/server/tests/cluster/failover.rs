//! Losing an engine, a node, a disk, and the quorum.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{fs, thread};

use peks_record::RecordId;
use peks_server::Error;
use peks_store::testing::{Sample, body, find, ids, put};
use peks_store::{IfDeleted, Presence, Store};
use rustix::process::Signal;

use crate::Inbox;
use crate::common::{eventually, run};
use crate::rack::Rack;

/// Tries each node in turn, as clients of a balanced name do, until one answers.
pub(crate) fn at_any_node<T>(
    inbox: &Inbox,
    turn: &mut usize,
    call: impl Fn(&peks_client::Client) -> Result<T, Error>,
) -> T {
    let mut answer = None;
    eventually(|| {
        *turn += 1;
        match call(&inbox.at[*turn % 3]) {
            Err(Error::Unavailable(_)) => {}
            outcome => answer = Some(outcome.unwrap()),
        }
        answer.is_some()
    });
    answer.unwrap()
}

/// The ids of all hits, none of which is damaged or there twice.
fn stored(inbox: &Inbox, turn: &mut usize) -> BTreeSet<RecordId> {
    let found = at_any_node(inbox, turn, |client| find(client, inbox.owner.word("heron")));
    let distinct = BTreeSet::from_iter(found.ids());
    assert!(found.damaged.is_empty() && distinct.len() == found.hits.len());
    distinct
}

pub(crate) fn any_one_process_can_be_killed(rack: &mut Rack) {
    let inbox = Inbox::new(rack);
    let acknowledged = Mutex::new(Vec::<Sample>::new());
    let done = AtomicBool::new(false);
    // When each worker began the last call that it completed.
    let served = [(); 3].map(|()| Mutex::new(Instant::now()));
    let work = |number: usize| {
        let mut turn = number;
        while !done.load(Ordering::Relaxed) {
            let start = Instant::now();
            if number == 0 {
                let before = BTreeSet::from_iter(ids(&*acknowledged.lock().unwrap()));
                assert!(before.is_subset(&stored(&inbox, &mut turn)), "a search missed a record");
            } else {
                let len = if turn.is_multiple_of(16) { 1_200_000 } else { 100 };
                let records = [len, 100, 100].map(|len| inbox.owner.record(&["heron"], len));
                at_any_node(&inbox, &mut turn, |client| put(client, &records));
                acknowledged.lock().unwrap().extend(records);
            }
            *served[number].lock().unwrap() = start;
            thread::sleep(Duration::from_millis(50));
        }
    };
    let pause_from_now = || {
        let now = Instant::now();
        eventually(|| served.iter().all(|start| *start.lock().unwrap() > now));
        now.elapsed()
    };
    let pauses = thread::scope(|scope| {
        (0..3).for_each(|number| drop(scope.spawn(move || work(number))));
        let killer = scope.spawn(|| {
            [0, 1, 2].map(|number| {
                pause_from_now();
                rack.engines[number] = None;
                let without_engine = pause_from_now();
                rack.start_engine(number);
                rack.nodes[number] = None;
                let without_node = pause_from_now();
                rack.start_node(number, &[]);
                // The engine must have rejoined before the next one goes.
                thread::sleep(Duration::from_secs(3));
                [without_engine, without_node]
            })
        });
        let pauses = killer.join();
        done.store(true, Ordering::Relaxed);
        pauses.unwrap()
    });
    println!("pauses without each engine and node: {pauses:.1?}");
    assert!(pauses.as_flattened().iter().all(|pause| pause.as_secs() < 15));

    let records = acknowledged.into_inner().unwrap();
    assert_eq!(stored(&inbox, &mut 0), BTreeSet::from_iter(ids(&records)));
    for (turn, record) in records.iter().enumerate() {
        let sealed = at_any_node(&inbox, &mut { turn }, |client| {
            body(client, inbox.owner.inbox(), record.id)
        });
        assert!(sealed == record.sealed_body());
    }
}

pub(crate) fn a_lost_shard_is_named_and_a_wiped_node_rebuilds_it(rack: &mut Rack) {
    let inbox = Inbox::new(rack);
    let records = inbox.fill(30, 600_000);
    inbox.at[0].delete(inbox.owner.inbox(), &ids(&records[..5])).unwrap();
    rack.nodes[..2].fill_with(|| None);
    let failure = find(&inbox.at[2], inbox.owner.word("heron")).unwrap_err();
    assert!(matches!(&failure, Error::Unavailable(why) if why.contains("shard 1")), "{failure}");

    fs::remove_dir_all(rack.path("node0")).unwrap();
    rack.start_node(0, &[]);
    rack.nodes[2] = None;
    fs::remove_dir_all(rack.path("node2")).unwrap();
    rack.start_node(2, &[]);
    assert_eq!(stored(&inbox, &mut 0), BTreeSet::from_iter(ids(&records[5..])));
    rack.start_node(1, &[]);
}

pub(crate) fn without_a_quorum_put_exits_75_and_its_retry_doubles_nothing(rack: &mut Rack) {
    let inbox = Inbox::new(rack);
    let url = &rack.urls()[0];
    let record = inbox.owner.record(&["heron"], 100);
    fs::write(rack.path("record"), &record.bytes).unwrap();
    let mut peks =
        Command::new(Path::new(env!("CARGO_BIN_EXE_peks-server")).with_file_name("peks"));
    peks.args(["put", "--server", url, "--token", &inbox.token, "--sealed"])
        .arg(rack.path("record"));

    // Frozen servers commit what they were sent once they thaw, after the publish has timed out.
    // The node's own retry outlasts the first freeze, and the sender's the second.
    let late = [3500, 16_000].map(|millis| {
        let late = inbox.owner.record(&["heron"], 100);
        let (mut reader, mut writer) = std::io::pipe().unwrap();
        let first = thread::scope(|scope| {
            let upload = scope.spawn(|| inbox.at[0].put(&mut reader, IfDeleted::Skip));
            writer.write_all(&late.bytes).unwrap();
            thread::sleep(Duration::from_millis(300));
            (0..3).for_each(|number| rack.signal_engine(number, Signal::STOP));
            drop(writer);
            thread::sleep(Duration::from_millis(millis));
            (0..3).for_each(|number| rack.signal_engine(number, Signal::CONT));
            upload.join().unwrap()
        });
        let second = at_any_node(&inbox, &mut 0, |client| put(client, [&late]));
        println!("frozen for {millis} ms: {first:?}, and then {second:?}");
        assert!(
            first.is_err() || first == Ok(vec![Presence::Absent]) && second == [Presence::Stored]
        );
        late.id
    });

    rack.engines[1..].fill_with(|| None);
    assert_eq!(run(&mut peks).0, 75);
    (1..3).for_each(|number| rack.start_engine(number));
    eventually(|| run(&mut peks).0 == 0);
    assert_eq!(stored(&inbox, &mut 0), [record.id, late[0], late[1]].into());
}
