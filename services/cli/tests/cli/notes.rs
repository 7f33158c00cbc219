//! What stays true across copies, versions and rotations.

use crate::desk::{Desk, Running, eventually};

#[test]
fn a_copy_of_the_whole_inbox_keeps_its_deletions_and_a_copy_of_some_files_does_not() {
    let desk = Desk::local();
    desk.write("in/gone.txt", "heron");
    desk.write("in/kept.txt", "egret");
    desk.ok(
        "peks put in; peks rm $(peks ls heron | cut -c 1-12); peks keygen new; peks keygen friend",
    );
    desk.ok("peks copy --to new.pub; peks copy --to friend.pub egret");
    assert!(desk.ok("peks put --to new.pub in").err.contains("Deleted before: in/gone.txt"));
    assert!(desk.ok("peks put --to friend.pub in").err.contains("Stored 1 text file"));
}

#[test]
fn a_file_that_goes_back_exports_as_it_is_now() {
    let desk = Desk::served();
    for text in ["A", "B", "A"] {
        desk.write("a.txt", text);
        desk.ok("peks put a.txt");
    }
    assert_eq!(desk.ok("peks export out; cat out/files/a.txt out/files/a~2.txt").out, "AB");
}

#[test]
fn the_auditor_sees_where_a_follower_has_lost_lines() {
    let desk = Desk::served();
    let follow_until = |word: &str| {
        let command = "exec peks put --follow --max-delay 40ms a.log 2> said";
        let follower = Running(desk.command(command).spawn().unwrap());
        eventually(|| desk.run(&format!("peks search {word}")).status == 0);
        assert_eq!(follower.terminate(), Some(0));
    };
    desk.write("a.log", "one\n");
    follow_until("one");
    assert!(desk.ok("peks sources").out.ends_with("none\n"));
    desk.ok("echo two >> a.log; rm a.log; echo three > a.log");
    follow_until("three");
    assert!(desk.ok("peks sources").out.ends_with("a.log before line 2\n"));
    assert!(desk.ok("peks sources --json").out.contains(r#""before_line":2"#));
}
