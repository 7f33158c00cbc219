//! A follower in a thread, and what tests do to its files.

use std::sync::Mutex;
use std::sync::atomic::Ordering;
use std::thread;
use std::time::Duration;

use peks::*;

use crate::world::World;

pub(crate) fn options(world: &World) -> FollowOptions {
    let mut options = FollowOptions::new(world.path("state/spool"));
    options.max_delay = Duration::from_millis(40);
    options
}

#[track_caller]
pub(crate) fn wait_until(what: &str, mut done: impl FnMut() -> bool) {
    for _ in 0..1200 {
        if done() {
            return;
        }
        thread::sleep(Duration::from_millis(50));
    }
    panic!("never saw {what:.200?}");
}

/// Waits until the inbox holds this log, and nothing else.
#[track_caller]
pub(crate) fn wait_for(world: &World, log: &str) {
    wait_until(log, || world.files().iter().map(File::size).sum::<u64>() >= log.len() as u64);
    assert_eq!(world.texts(), [log]);
}

/// What a follower has said so far.
#[derive(Default)]
pub(crate) struct Notices(Mutex<Vec<String>>);

impl Notices {
    /// Their kinds, in order.
    pub(crate) fn kinds(&self) -> Vec<String> {
        let kind = |notice: &String| notice.split('(').next().unwrap().to_owned();
        self.0.lock().unwrap().iter().map(kind).collect()
    }

    #[track_caller]
    pub(crate) fn wait_for(&self, start: &str) {
        wait_until(start, || self.0.lock().unwrap().iter().any(|n| n.starts_with(start)));
    }

    pub(crate) fn note(&self, notice: Notice<'_>) {
        // Few tests bother to stamp their lines.
        if !matches!(notice, Notice::Unstamped) {
            self.0.lock().unwrap().push(format!("{notice:?}"));
        }
    }
}

/// Follows an input while `meanwhile` runs.
pub(crate) fn follow_as(
    sender: &Sender,
    path: &std::path::Path,
    options: FollowOptions,
    meanwhile: impl FnOnce(&Notices),
) -> (Result<Report, Error>, Notices) {
    struct StopOnDrop<'a>(&'a FollowOptions);
    impl Drop for StopOnDrop<'_> {
        fn drop(&mut self) {
            self.0.stop.store(true, Ordering::Relaxed);
        }
    }
    let notices = Notices::default();
    let outcome = thread::scope(|scope| {
        let follower = scope
            .spawn(|| sender.follow(path, &PutOptions::default(), &options, |n| notices.note(n)));
        let stop = StopOnDrop(&options);
        meanwhile(&notices);
        drop(stop);
        follower.join().unwrap()
    });
    (outcome, notices)
}

/// Follows `a.log` while `meanwhile` runs, and gives the kinds of its notices.
pub(crate) fn follow(world: &World, meanwhile: impl FnOnce(&Notices)) -> Vec<String> {
    let (outcome, notices) =
        follow_as(&world.sender, &world.input("a.log"), options(world), meanwhile);
    outcome.unwrap();
    notices.kinds()
}

/// Follows `a.log` until the inbox holds this log, and once more to see that nothing is added.
#[track_caller]
pub(crate) fn follow_to(world: &World, log: &str) -> Vec<String> {
    let notices = follow(world, |_| wait_for(world, log));
    follow(world, |_| {});
    assert_eq!(world.texts(), [log]);
    // The inbox is told of a loss whenever the operator is.
    let has_loss = world.files().iter().any(|file| !file.losses().is_empty());
    assert!(has_loss || !notices.contains(&"Cut".into()));
    notices
}

/// A sender whose server is not there.
pub(crate) fn cut_off(world: &World) -> Sender {
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let sender = Sender::new(
        &Place::server(format!("http://{closed}")),
        world.owner.key().public_key().unwrap(),
    );
    sender.unwrap().with_state(&world.path("state")).unwrap()
}

/// Seals what `a.log` has gained into the spool, and leaves it there.
pub(crate) fn spool_only(world: &World) {
    let (outcome, _) = follow_as(&cut_off(world), &world.input("a.log"), options(world), |_| {});
    assert!(outcome.unwrap_err().is_temporary());
}
