//! The `peks-server` program: its commands, its log, and being stopped or killed.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;
use std::{fs, thread};

use peks_local::LocalStore;
use peks_record::rand_core::{Rng, SeedableRng};
use peks_server::Error;
use peks_store::testing::{Owner, Sample, body, find, ids, put};
use rand_chacha::ChaCha8Rng;
use rustix::process::{Pid, Signal, kill_process};

use crate::common::{self, Process, client, program};

fn run(data: &Path, arguments: &str) -> (i32, String, String) {
    common::run(program(data).args(arguments.split(' ')))
}

fn serve(data: &Path) -> (Process, String, impl Read + use<>) {
    common::serve(program(data).args(["--listen", "127.0.0.1:0", "--log-level", "trace"]))
}

#[test]
fn tokens_change_while_it_runs_and_sigterm_stops_it_with_no_secret_in_its_log() {
    let folder = tempfile::tempdir().unwrap();
    let owner = Owner::quick();
    let data = folder.path();
    let record = owner.record(&["heron"], 10);
    let (mut server, url, mut output) = serve(data);
    let (_, token, _) =
        run(data, &format!("token issue gate --quota 1MB --inbox {}", owner.inbox()));
    let client = client(&url, Some(&owner.key), Some(&token));
    put(&client, [&record]).unwrap();
    let mut search = owner.word("heron");
    search.follow = true;
    let mut watch = peks_store::Store::search(&client, search).unwrap();
    assert_eq!(watch.next().unwrap().unwrap().hits.len(), 1);

    let (_, listed, _) = run(data, "token list");
    assert!(listed.contains("\"gate\"  in force") && listed.contains("of 1.0 MB"), "{listed}");
    assert_eq!(run(data, &format!("token revoke {}", &listed[..12])).0, 0);
    assert!(matches!(put(&client, [&record]), Err(Error::Denied(_))));
    assert_eq!(run(data, "check"), (0, String::new(), "Records checked: 1. Damaged: 0.\n".into()));

    kill_process(Pid::from_child(&server.0), Signal::TERM).unwrap();
    assert!(matches!(watch.find_map(Result::err), Some(Error::Unavailable(_))));
    let mut log = String::new();
    output.read_to_string(&mut log).unwrap();
    assert!(server.0.wait().unwrap().success());
    assert!(
        log.contains("was revoked") && log.contains("Search") && log.contains("stopped"),
        "{log}"
    );
    // A token, a proof or a trapdoor would be a long word, or a long list, in any spelling.
    let is_short = |word: &str| word.len() < 32;
    assert!(log.split(|c: char| !c.is_alphanumeric()).all(is_short), "{log}");
    assert!(log.lines().all(|line| line.len() < 400), "{log}");
}

#[test]
fn it_refuses_to_be_exposed_without_tls_a_name_and_tokens() {
    let folder = tempfile::tempdir().unwrap();
    for (arguments, advice) in [
        ("--listen 192.0.2.1:7357", "--self-signed"),
        ("--listen 192.0.2.1:7357 --self-signed", "--name"),
        ("--listen 192.0.2.1:7357 --self-signed --name peks.example.org", "token issue"),
        ("--listen 127.0.0.1:0 --behind-proxy --name peks.example.org", "token issue"),
        ("--retention 6m", "6mo for months, or 6min"),
        ("token issue gate --lifetime 6M", "6mo for months, or 6min"),
        ("repair", "not a server's folder"),
        ("check", "not a server's folder"),
        ("token revoke 0", "token list"),
    ] {
        let (status, _, message) = run(folder.path(), arguments);
        assert!(status == 2 && message.contains(advice), "{arguments}: {message}");
    }
}

#[test]
fn check_reports_a_catalogue_that_cannot_be_opened_and_repair_rebuilds_it() {
    let owner = Owner::quick();
    // A local store's folder, and a server's.
    for inner in ["", "store"] {
        let folder = tempfile::tempdir().unwrap();
        let store = folder.path().join(inner);
        let record = owner.record(&["heron"], 10);
        put(&LocalStore::open(&store).unwrap(), [&record]).unwrap();
        assert_eq!(run(folder.path(), "check").0, 0);

        fs::write(store.join("catalogue.sqlite"), "not a catalogue").unwrap();
        let (status, report, _) = run(folder.path(), "check");
        assert!(status == 1 && report.contains("catalogue"), "{status}: {report}");
        let (status, report, said) = run(folder.path(), "repair");
        assert_eq!(status, 0, "{report}{said}");
        let found = find(&LocalStore::open_existing(&store).unwrap(), owner.word("heron"));
        assert_eq!(found.unwrap().ids(), [record.id]);
    }
}

#[test]
fn a_hundred_kills_lose_double_and_tear_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let owner = Owner::quick();
    let mut rng = ChaCha8Rng::seed_from_u64(7);
    // What each writer has sent. The last record was not acknowledged, and is sent again.
    let mut sent: [Vec<Sample>; 4] = std::array::from_fn(|_| vec![owner.record(&["heron"], 10)]);
    for _ in 0..100 {
        let (server, url, _) = serve(folder.path());
        let (client, (acknowledged, progress)) =
            (client(&url, Some(&owner.key), None), mpsc::channel());
        let write = |sent: &mut Vec<Sample>| loop {
            match put(&client, sent.last()) {
                Ok(_) => acknowledged.send(()).unwrap(),
                Err(error) => break assert!(matches!(error, Error::Unavailable(_)), "{error}"),
            }
            let len = if sent.len().is_multiple_of(16) { 200_000 } else { 500 };
            sent.push(owner.record(&["heron"], len));
        };
        thread::scope(|scope| {
            sent.iter_mut().for_each(|sent| drop(scope.spawn(move || write(sent))));
            let server = server;
            progress.recv_timeout(Duration::from_secs(60)).unwrap();
            thread::sleep(Duration::from_micros(rng.next_u64() % 20_000));
            drop(server);
        });
    }

    let (_server, url, _) = serve(folder.path());
    let client = client(&url, Some(&owner.key), None);
    let found = find(&client, owner.word("heron")).unwrap();
    let stored = BTreeSet::from_iter(found.ids());
    assert!(found.damaged.is_empty() && stored.len() == found.hits.len() && stored.len() >= 100);
    assert!(stored.is_subset(&BTreeSet::from_iter(ids(sent.iter().flatten()))));
    for records in &sent {
        let (last, acknowledged) = records.split_last().unwrap();
        for record in acknowledged.iter().chain(stored.contains(&last.id).then_some(last)) {
            assert!(stored.contains(&record.id));
            assert!(body(&client, owner.inbox(), record.id).unwrap() == record.sealed_body());
        }
    }
    assert_eq!(run(folder.path(), "check").0, 0);
}
