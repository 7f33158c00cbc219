//! Putting from IMAP. The source is another inbox's bridge, and CI has Dovecot as well.

use std::io::{self, Read};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;
use std::{fs, thread};

use peks::*;

use super::letter;
use super::wire::PASSWORD;
use crate::follower::wait_until;
use crate::world::{World, stored, tree};

fn source(address: SocketAddr, folder: &str, password: &'static str) -> ImapSource {
    let credential = move || Ok(Credential::Password(password.to_owned().into()));
    ImapSource::new(&format!("imap://ann@{address}/{folder}"), credential).unwrap()
}

fn pull(world: &World, source: &ImapSource) -> Result<Report, Error> {
    world.sender.put_imap(source, &PutOptions::default(), |_| {})
}

/// Passes one connection on, until so many bytes have come back. Returns how many did.
fn relay(listener: &TcpListener, to: SocketAddr, limit: u64) -> u64 {
    let (client, _) = listener.accept().unwrap();
    let server = TcpStream::connect(to).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| io::copy(&mut &client, &mut &server));
        let passed = io::copy(&mut (&server).take(limit), &mut &client).unwrap();
        let _ = client.shutdown(Shutdown::Both);
        passed
    })
}

#[test]
fn a_broken_connection_and_new_uids_lose_and_double_nothing() {
    let origin = World::local();
    origin.deliver(&["Mail/cur/otter:2,S", "Mail/.Clients.Vertr&AOQ-ge/cur/otter:2,F"]);
    for number in 0..20 {
        origin.write(
            &format!("Mail/new/{number}"),
            letter(&format!("m{number}")) + &"filler ".repeat(500),
        );
    }
    origin.put_one("Mail");
    let mut bridge = origin.bridge();
    let world = World::local();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let account = source(listener.local_addr().unwrap(), "", PASSWORD);
    let through = |to, limit| {
        thread::scope(|scope| {
            let relayed = scope.spawn(|| relay(&listener, to, limit));
            (pull(&world, &account), relayed.join().unwrap())
        })
    };

    let error = through(bridge.address, 40_000).0.unwrap_err();
    assert!(
        error.is_temporary() && error.to_string().contains("has closed the connection"),
        "{error}"
    );
    let first = world.holdings().0;
    assert!((5..15).contains(&first));
    let (report, fetched) = through(bridge.address, u64::MAX);
    assert_eq!(first + stored(&report.unwrap()), 21);
    assert!(fetched < 55_000);
    assert_eq!(world.filing(), origin.filing());
    assert!(world.texts().contains(&letter("otter")));
    let before = world.holdings();
    assert!(through(bridge.address, u64::MAX).1 < 5000 && world.holdings() == before);

    bridge.select("INBOX").ok("MOVE 2:4 Archive");
    bridge.select("INBOX").ok("STORE 1:5 FLAGS (\\Answered work)");
    drop(bridge);
    fs::remove_dir_all(origin.path("owner/bridges")).unwrap();
    // Its new UIDVALIDITY is the time in seconds.
    thread::sleep(Duration::from_secs(1));
    bridge = origin.bridge();
    assert_eq!(stored(&through(bridge.address, u64::MAX).0.unwrap()), 0);
    assert_eq!(world.filing(), origin.filing());
    assert_eq!(world.subjects("is:answered tag:work").split(' ').count(), 5);
    let holds = |bytes: &[u8], word: &[u8]| bytes.windows(word.len()).any(|window| window == word);
    assert!(
        tree(&world.path("state"))
            .iter()
            .all(|(_, bytes)| !holds(bytes, b"Clients") && !holds(bytes, b"filler"))
    );
}

#[test]
fn a_follower_waits_for_new_mail_in_its_folder() {
    let origin = World::local();
    origin.deliver(&[
        "Mail/cur/a:2,",
        "Mail/.Work/cur/b:2,",
        "Mail/.Work.Old/cur/c:2,",
        "Mail/.Workshop/cur/d:2,",
    ]);
    origin.put_one("Mail");
    let bridge = origin.bridge();
    let world = World::local();
    for (folder, password, words) in
        [("Work", "wrong", "refused the login"), ("Play", PASSWORD, "has no folder Play")]
    {
        let error = pull(&world, &source(bridge.address, folder, password)).unwrap_err();
        assert!(!error.is_temporary() && error.to_string().contains(words), "{error}");
    }

    let stop = AtomicBool::new(false);
    let count = AtomicU64::new(0);
    let report = thread::scope(|scope| {
        let follower = scope.spawn(|| {
            let progress = |event: Event<'_>| {
                count.fetch_add(matches!(event, Event::Stored(..)).into(), Ordering::Relaxed);
            };
            let source = source(bridge.address, "Work", PASSWORD);
            world.sender.follow_imap(
                &source,
                &PutOptions::default(),
                Duration::from_secs(999),
                &stop,
                progress,
                |_| {},
            )
        });
        wait_until("the old mail", || count.load(Ordering::Relaxed) == 2);
        bridge.select("INBOX").append("Work", &letter("e"));
        wait_until("the new mail", || count.load(Ordering::Relaxed) == 3);
        stop.store(true, Ordering::Relaxed);
        follower.join().unwrap().unwrap()
    });
    assert_eq!((stored(&report), report.unchanged), (3, 0));
    assert_eq!(world.filing(), "b@Work c@Work/Old e@Work");
}
