//! Following a folder or a pattern.

use std::sync::atomic::Ordering;
use std::thread;

use peks::*;

use crate::follower::{options, wait_until};
use crate::world::World;

#[test]
fn every_live_log_is_followed_once_also_one_that_comes_later() {
    for pattern in ["", "*.log*"] {
        let world = World::local().enrolled();
        world.write("a.log", "one\n");
        world.write("wtmp.log", [0, 1, 2, 3, 255].repeat(99));
        let options = options(&world);
        let wait_for = |texts: &[&str]| wait_until(texts[0], || world.texts() == texts);
        thread::scope(|scope| {
            let follower = scope.spawn(|| {
                let put = PutOptions::default();
                world.sender.follow_many(&world.input(pattern), &put, &options, |_, _| {})
            });
            let steps = scope.spawn(|| {
                wait_for(&["one\n"]);
                world.rename("a.log", "a.log.1");
                world.write("a.log", "two\n");
                wait_for(&["one\ntwo\n"]);
                world.write("b.log", "six\n");
                wait_for(&["one\ntwo\n", "six\n"]);
            });
            let outcome = steps.join();
            options.stop.store(true, Ordering::Relaxed);
            assert_eq!(follower.join().unwrap().unwrap().lines, 3);
            outcome.unwrap();
        });
        assert_eq!(world.findings(), [""; 0]);
    }
}
