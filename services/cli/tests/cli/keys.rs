//! Key files, passphrases, suites, and moving to a new key.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::desk::{Desk, mail};

#[test]
fn a_secret_key_is_private_and_never_overwritten() {
    let desk = Desk::local();
    let fingerprint = desk.ok("umask 0; peks keygen new").err.lines().nth(2).unwrap().to_owned();
    let before = desk.read("new.key");
    desk.fails("peks keygen new", 2, "new.key");
    assert_eq!(desk.read("new.key"), before);
    assert_eq!(fs::metadata(desk.path("new.key")).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(desk.ok("peks inspect new.pub").out.contains(&fingerprint));
    assert!(desk.ok("chmod 644 new.key; peks inspect new.key").err.contains("chmod 600 new.key"));
}

#[test]
fn a_key_survives_windows_and_a_quoted_mail() {
    let desk = Desk::local();
    let public = desk.read("owner.pub");
    let secret = desk.read("owner.key");
    desk.write("owner.pub", format!("Here it is:\n\n> {}", public.replace('\n', "\n> ")));
    desk.write("owner.key", format!("\u{feff}{}", secret.replace('\n', "\r\n")));
    desk.ok("echo heron | peks put -");
    assert_eq!(desk.count("heron"), 1);
    let wide =
        format!("\u{feff}{secret}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    desk.write("owner.key", wide);
    desk.fails("peks search heron", 2, "UTF-16");
}

#[test]
fn a_passphrase_locks_changes_and_goes() {
    let desk = Desk::local();
    desk.write("first", "\u{feff}tall grey bird\r\n");
    desk.ok("echo tall grey bird > same; echo short white bird > second");
    desk.ok("peks keygen new --passphrase-file first; echo heron | peks put --to new.pub -");
    let search = |file| format!("peks search --key new.key --passphrase-file {file} heron");
    desk.ok(&search("same"));
    desk.fails(&search("second"), 2, "passphrase is wrong");
    desk.ok("peks passphrase --key new.key --passphrase-file same --new-passphrase-file second");
    desk.fails(&search("same"), 2, "passphrase is wrong");
    desk.ok("peks passphrase --key new.key --passphrase-file second --remove");
    desk.ok("peks search --key new.key heron");
}

#[test]
fn an_insecure_suite_needs_the_flag_and_says_why() {
    let desk = Desk::local();
    let listing = desk.ok("peks suites").out;
    for suite in peks::Suite::all() {
        assert!(listing.contains(suite.info().assumption));
        let Some(reason) = suite.info().insecure else { continue };
        desk.fails(&format!("peks keygen {suite} --suite {suite}"), 2, "--insecure");
        assert!(
            desk.ok(&format!("peks keygen {suite} --suite {suite} --insecure"))
                .err
                .contains(reason)
        );
    }
    desk.ok("echo heron | peks put --to ese.pub --only-keywords --keyword stork -");
    desk.ok("peks search --key ese.key stork");
    desk.fails("peks search --key ese.key heron", 1, "");
}

#[test]
fn an_inbox_moves_to_another_key_suite_and_place() {
    let desk = Desk::served();
    desk.write("in/a.eml", mail("Birds", 3, "heron"));
    desk.write("in/app.log", "heron\nstork\n");
    desk.ok("peks put in; peks keygen new --suite ntru-1024");
    let copy = |query| desk.ok(&format!("peks copy --to new.pub --to-store moved {query}")).err;
    assert!(copy("subject:birds").starts_with("Stored 1 mail."));
    assert!(copy("").starts_with("Stored 1 log (2 lines).\n  1 record there already"));
    assert_eq!(desk.ok("peks search --key new.key --store moved --count heron").out, "2\n");
}

#[test]
fn one_put_reaches_two_keys_and_one_search_reads_both() {
    let desk = Desk::local();
    desk.ok("peks keygen other; echo heron | peks put --to owner.pub --to other.pub -");
    assert_eq!(desk.ok("peks search --key owner.key --key other.key --count heron").out, "2\n");
}

#[test]
fn putting_a_folder_leaves_its_secret_keys_out() {
    let desk = Desk::local();
    assert!(desk.ok("peks put .").err.contains("owner.key: a secret key"));
    assert_eq!(desk.fields("peks ls --json", "name"), ["./owner.pub"]);
}

#[test]
fn a_passphrase_opens_its_key_from_any_keyboard() {
    let desk = Desk::local();
    desk.write("composed", "caf\u{e9}\n");
    desk.write("decomposed", "cafe\u{301}\n");
    desk.ok("peks keygen new --passphrase-file composed");
    desk.ok("peks trapdoor --key new.key --passphrase-file decomposed heron");
}

#[test]
fn no_output_replaces_a_key_or_a_credential() {
    let desk = Desk::served();
    desk.ok("echo heron > note; peks put note; peks encrypt note -o record");
    desk.ok("peks grant --until 1d -o grant heron; ln -s owner.pub link");
    desk.write("damaged.key", &desk.read("owner.key")[..500]);
    desk.write("token", format!("peks-token-{}\n", "5a".repeat(32)));
    desk.write("tls.pem", "-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n");
    let get = format!("get {}", desk.id("heron"));
    let grant = "grant --until 1d heron";
    for command in ["encrypt note", "trapdoor heron", "decrypt record", &get, grant] {
        for name in ["owner.key", "owner.pub", "link", "damaged.key", "token", "tls.pem", "grant"] {
            let line = format!("peks {command} -o {name}");
            let before = desk.read(name);
            if command == grant && name == "grant" {
                desk.ok(&line);
                assert_ne!(desk.read(name), before);
            } else {
                desk.fails(&line, 2, "which would be lost");
                assert_eq!(desk.read(name), before, "{line}");
            }
        }
        desk.ok(&format!("echo old > out; peks {command} -o out && ! grep -qx old out"));
    }
}

#[test]
fn no_output_replaces_an_input_that_it_cannot_bring_back() {
    let desk = Desk::local();
    desk.ok("echo heron > note; ln -s note link; echo tall bird > phrase");
    desk.ok("peks put --store store note; peks encrypt note -o record");
    let id = &desk.fields("peks ls --store store --json", "id")[0];
    for line in [
        "peks encrypt note -o ./note",
        "peks encrypt note -o link",
        "peks encrypt -o note < note",
        "peks trapdoor --passphrase-file phrase heron -o phrase",
        "peks decrypt --passphrase-file phrase record -o phrase",
        &format!("peks get --store store --passphrase-file phrase {id} -o phrase"),
        &format!("peks get --store store {id} -o store/catalogue.sqlite"),
    ] {
        desk.fails(line, 2, "it is an input of this command");
    }
    assert_eq!([desk.read("note"), desk.read("phrase")], ["heron\n", "tall bird\n"]);
    desk.ok("peks search --store store heron && peks decrypt record -o record");
    assert_eq!(desk.read("record"), "heron\n");
}
