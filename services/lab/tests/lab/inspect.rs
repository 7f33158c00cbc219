//! Saying what a file is.

use crate::Lab;

/// The value that `inspect` gives for that name.
#[track_caller]
fn fact(lab: &Lab, file: &str, name: &str) -> String {
    let report = String::from_utf8(lab.run(&format!("inspect {file}"))).unwrap();
    let value = report.lines().find_map(|line| line.strip_prefix(name));
    value.unwrap_or_else(|| panic!("no {name} in {report}")).trim().to_owned()
}

#[test]
fn keys_and_files_name_each_other() {
    let lab = Lab::new();
    lab.write("plain", "1.5 2");
    for line in [
        "ibe setup authority",
        "ibe extract --key authority.key desk\u{1b}[2J -o desk.key",
        "ibe encrypt --to authority.pub --id desk plain -o ibe",
        "alwe keygen owner --set alwe-1024-wide",
        "alwe encrypt --to owner.pub plain -o alwe",
        "proxy keygen a",
        "proxy keygen b",
        "proxy rekey --key a.key --to b.pub -o rekey",
        "proxy encrypt --to a.pub plain -o for-a",
        "proxy reencrypt --with rekey for-a -o for-b",
        "dot offer --state state plain --scale 10 --bound 20 -o offer",
        "dot answer offer plain -o answer",
    ] {
        lab.run(line);
    }
    let fingerprint = |file| fact(&lab, file, "Fingerprint");
    for (file, name, value) in [
        ("authority.key", "Fingerprint", fingerprint("authority.pub")),
        ("owner.key", "Fingerprint", fingerprint("owner.pub")),
        ("a.key", "Fingerprint", fingerprint("a.pub")),
        ("desk.key", "Authority", fingerprint("authority.pub")),
        ("desk.key", "Identity", "desk\\u{1b}[2J".into()),
        ("ibe", "Kind", "ibe file".into()),
        ("- < alwe", "Set", "alwe-1024-wide".into()),
        ("rekey", "From", fingerprint("a.pub")),
        ("rekey", "To", fingerprint("b.pub")),
        ("for-b", "For", fingerprint("b.pub")),
        ("for-b", "Hops", "1 of 128".into()),
        ("offer", "Scale", "10".into()),
        ("answer", "Entries", "2".into()),
        ("state", "First vector", "-2 to 2".into()),
    ] {
        assert_eq!(fact(&lab, file, name), value, "{file}");
    }
    assert_ne!(fingerprint("a.pub"), fingerprint("b.pub"));
}

#[test]
fn a_weak_a_foreign_and_a_damaged_file_are_named() {
    let lab = Lab::new();
    lab.run("proxy keygen a --set ps-32 --insecure");
    assert!(fact(&lab, "a.pub", "Insecure").contains("can be broken"));
    lab.write("plain", "heron");
    lab.refuses("inspect plain", "plain: peks-lab did not write it");
    lab.write("foreign", peks_file::armor::encode("PEKS PUBLIC KEY", "", b"").as_bytes());
    lab.refuses("inspect foreign", "try `peks inspect`");
    let file = lab.run("proxy encrypt --to a.pub plain");
    lab.write("cut", &file[..100]);
    lab.refuses("inspect cut", "cut short");
}
