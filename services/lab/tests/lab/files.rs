//! What `ibe`, `alwe` and `proxy` have in common.

use crate::Lab;

const SCHEMES: [&str; 3] = ["ibe", "alwe", "proxy"];

/// Makes `NAME.pub`, and `NAME.key` to decrypt with. Returns the command that encrypts.
fn keys(lab: &Lab, scheme: &str, name: &str, options: &str) -> String {
    if scheme != "ibe" {
        lab.run(&format!("{scheme} keygen {name}{options}"));
        return format!("{scheme} encrypt --to {name}.pub");
    }
    lab.run(&format!("ibe setup {name}-master -o {name}.pub{options}"));
    lab.run(&format!("ibe extract --key {name}-master.key owner@example.org -o {name}.key"));
    format!("ibe encrypt --to {name}.pub --id owner@example.org")
}

fn contents(len: usize) -> Vec<u8> {
    (0..len).map(|i| (i % 251) as u8).collect()
}

#[test]
fn files_of_any_length_come_back() {
    for scheme in SCHEMES {
        let lab = Lab::new();
        let encrypt = keys(&lab, scheme, "a", "");
        for len in [0, 1, 24_576, 65_534, 300_000] {
            lab.write("plain", contents(len));
            lab.run(&format!("{encrypt} -o sealed plain"));
            assert!(lab.run(&format!("{scheme} decrypt --key a.key < sealed")) == contents(len));
            lab.write("piped", lab.run(&format!("{encrypt} < plain")));
            assert!(lab.read("piped") != lab.read("sealed"));
            lab.run(&format!("{scheme} decrypt --key a.key -o piped piped"));
            assert!(lab.read("piped") == contents(len));
        }
    }
}

#[test]
fn every_set_works_and_the_weak_ones_need_the_opt_in() {
    for (scheme, keygen, sound) in
        [("ibe", "setup", 2), ("alwe", "keygen", 3), ("proxy", "keygen", 1)]
    {
        let lab = Lab::new();
        lab.write("plain", "text");
        for (position, set) in lab.sets(scheme).iter().enumerate() {
            let weak = position >= sound;
            if weak {
                lab.refuses(&format!("{scheme} {keygen} a --set {set}"), "add --insecure");
            }
            let options = format!(" --set {set}{}", if weak { " --insecure" } else { "" });
            let encrypted = lab.output(&(keys(&lab, scheme, set, &options) + " plain"));
            assert_eq!(encrypted.stderr.starts_with(b"warning"), weak, "{set}");
            lab.write("sealed", encrypted.stdout);
            assert_eq!(lab.run(&format!("{scheme} decrypt --key {set}.key sealed")), b"text");
        }
    }
}

#[test]
fn any_change_is_refused_and_writes_nothing() {
    for scheme in SCHEMES {
        let lab = Lab::new();
        lab.write("plain", contents(100_000));
        let sealed = lab.run(&(keys(&lab, scheme, "a", "") + " plain"));
        let decrypt = format!("{scheme} decrypt --key a.key -o out changed");
        let body = sealed.iter().position(|&byte| byte == b'\n').unwrap() + 1;
        // A lattice ciphertext with a changed low bit would still decrypt.
        for place in
            [0, 9, 12, body, body + 16, body + 18, 9000, sealed.len() / 2, sealed.len() - 1]
        {
            let mut changed = sealed.clone();
            changed[place] ^= 1;
            for changed in [&changed[..], &sealed[..place]] {
                lab.write("changed", changed);
                lab.refuses(&decrypt, "error: changed: ");
            }
        }
        lab.write("changed", [&sealed[..], b"\n"].concat());
        lab.refuses(&decrypt, "added at its end");
        lab.write("changed", [&sealed[..body - 1], b"\r", &sealed[body - 1..]].concat());
        lab.refuses(&decrypt, "line ends were converted");
    }
}

#[test]
fn the_wrong_key_or_file_is_named() {
    for (scheme, other_key) in
        SCHEMES.into_iter().zip(["was not made for", "another key", "is for the key"])
    {
        let lab = Lab::new();
        lab.write("plain", "text");
        lab.run(&(keys(&lab, scheme, "a", "") + " -o sealed plain"));
        keys(&lab, scheme, "b", "");
        keys(&lab, scheme, "c", &format!(" --insecure --set {}", lab.sets(scheme)[1]));
        lab.refuses(&format!("{scheme} decrypt --key b.key sealed"), other_key);
        lab.refuses(&format!("{scheme} decrypt --key c.key sealed"), "its parameter set is");
        lab.refuses(&format!("{scheme} decrypt --key a.pub sealed"), "public key, where");
        lab.refuses(&format!("{scheme} decrypt --key a.key plain"), "plain: it is not a peks-lab");
        lab.refuses(&format!("{scheme} decrypt --key a.key missing"), "missing: ");
    }
}

#[test]
fn an_identity_opens_only_its_own_files() {
    let lab = Lab::new();
    lab.run(&(keys(&lab, "ibe", "a", "") + " -o sealed"));
    let extract = |identity| lab.run(&format!("ibe extract --key a-master.key {identity}"));
    assert_eq!(extract("owner@example.org"), lab.read("a.key"));
    lab.write("other.key", extract("Owner@example.org"));
    lab.refuses("ibe decrypt --key other.key sealed", "not made for \"Owner@example.org\"");
    lab.refuses("ibe decrypt --key a-master.key sealed", "user secret key is needed");
}

#[test]
fn keys_are_private_never_overwritten_and_survive_a_mail() {
    let lab = Lab::new();
    let encrypt = keys(&lab, "alwe", "a.v1", "");
    let key = String::from_utf8(lab.read("a.v1.key")).unwrap();
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        assert_eq!(lab.path("a.v1.key").metadata().unwrap().mode() & 0o777, 0o600);
    }
    lab.refuses("alwe keygen a.v1", "already exists");
    lab.refuses("alwe keygen b -o a.v1.pub", "already exists");
    lab.refuses("alwe keygen b -o b.key", "b.key");
    lab.refuses(&format!("{encrypt} -o a.v1.key"), "holds a secret key");

    lab.write("mailed", format!("\u{feff}Here:\r\n> {}", key.replace('\n', "\r\n> ")));
    lab.run(&format!("{encrypt} -o sealed a.v1.key"));
    assert_eq!(lab.run("alwe decrypt --key mailed sealed"), key.as_bytes());
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_worth_retrying() {
    let lab = Lab::new();
    for scheme in SCHEMES {
        let encrypt = keys(&lab, scheme, scheme, "");
        assert_eq!(lab.output(&format!("{encrypt} -o /dev/full")).status.code(), Some(75));
    }
}
