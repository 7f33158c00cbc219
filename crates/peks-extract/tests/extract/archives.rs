use std::io::{self, Cursor, Read, Seek, SeekFrom};

use peks_extract::samples::{compressed, mail_with, nested_zip, page, pdf, tar, zip};
use peks_extract::{Decompressed, InProcess};
use peks_text::extract::{Kind, MAX_DEPTH, extract};
use peks_text::{Date, Description, Format, Unindexed};

use crate::Record;

const COMPRESSIONS: [Kind; 4] = [Kind::Gzip, Kind::Zstd, Kind::Xz, Kind::Bzip2];

#[test]
fn any_compression_goes_around_any_format() {
    let deed = pdf(&[&page(&["Easement"])], &[]);
    for kind in COMPRESSIONS {
        for content in
            [b"easement".to_vec(), deed.clone(), tar(&[("a", &deed)]), zip(&[("a", &deed)])]
        {
            Record::of(compressed(kind, &content)).check(&["easement"], &[]).is_marked(&[]);
        }
        let end_to_end = [compressed(kind, b"water"), compressed(kind, b"wheel")].concat();
        Record::of(end_to_end).check(&["waterwheel"], &[]).is_marked(&[]);
    }
}

#[test]
fn a_hit_names_the_path_through_all_layers() {
    let deed = pdf(&[&page(&["Easement"])], &[]);
    let inner = tar(&[("./deeds/mill.pdf", &deed), ("deeds/._mill.pdf", b"\0\x05\x16\x07")]);
    let outer = zip(&[
        ("old.tar.gz", &compressed(Kind::Gzip, &inner)),
        ("index.html", b"<i>Cat</i>alogue"),
    ]);
    let record = Record::of(mail_with("files.zip", "application/zip", &outer));
    record
        .check(&["catalogue", "name:mill", "from:clerk"], &["\"easement catalogue\""])
        .is_marked(&[]);
    let path = "files.zip/old.tar.gz/deeds/mill.pdf";
    assert_eq!(record.hit("easement").unwrap().attachment.unwrap(), path);
    assert_eq!(record.hit("attached").unwrap().attachment, None);
    assert!(record.shown().text.contains(&format!("[{path}]\nEasement")));
}

#[test]
fn a_bad_member_costs_only_its_own_words() {
    let archive =
        zip(&[("a.pdf", b"%PDF-1.4 no more"), ("b.png", b"\x89PNG\0\0"), ("c", b"intact")]);
    Record::of(archive)
        .check(&["intact", "name:png"], &[])
        .is_marked(&[Unindexed::Damaged, Unindexed::NotText]);

    let mut locked = zip(&[("secret.txt", b"hidden"), ("open.txt", b"intact")]);
    let entry = locked.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap();
    // The lowest of an entry's flags says that it is encrypted.
    locked[entry + 8] |= 1;
    Record::of(locked)
        .check(&["intact", "name:secret"], &["hidden"])
        .is_marked(&[Unindexed::Locked]);
}

#[test]
fn a_file_that_is_cut_short_is_marked() {
    let text: String = (0..30_000).map(|number| format!("w{number} ")).collect();
    for kind in COMPRESSIONS {
        for content in [text.clone().into_bytes(), tar(&[("a", text.as_bytes())])] {
            let whole = compressed(kind, &content);
            Record::of(&whole[..whole.len() - 3]).is_marked(&[Unindexed::Damaged]);
        }
    }
}

#[test]
fn nesting_ends_at_its_limit() {
    Record::of(nested_zip(MAX_DEPTH, b"kernel")).check(&["kernel"], &[]).is_marked(&[]);
    Record::of(nested_zip(MAX_DEPTH + 1, b"kernel"))
        .check(&[], &["kernel"])
        .is_marked(&[Unindexed::TooDeep]);
}

#[test]
fn expansion_ends_at_its_limit() {
    let bomb = compressed(Kind::Zstd, &vec![0; 1 << 20]).repeat(1000);
    let error = io::copy(&mut Decompressed::new(Kind::Zstd, &bomb[..]).unwrap(), &mut io::sink());
    assert_eq!(Unindexed::of(&error.unwrap_err()), Unindexed::Expands);

    // Each of these is within the limit by itself.
    let member = compressed(Kind::Zstd, &tar(&[("nothing", &vec![0; 20 << 20])]));
    let archive = zip(&[("first", b"early"), ("1", &member), ("2", &member), ("last", b"late")]);
    let record = Record::of(archive);
    record.check(&["early"], &["late"]).is_marked(&[Unindexed::NotText, Unindexed::Expands]);
}

#[test]
fn mails_are_left_out_only_if_they_are_taken() {
    let mail = b"From: a@example.org\nSubject: Loose\n\nunbound\n";
    let archive = zip(&[
        ("in/1.eml", mail),
        ("note.txt", b"bound"),
        ("deeper.zip", &zip(&[("2.eml", mail)])),
    ]);
    Record::of(zip(&[("1.eml", mail)])).check(&["unbound", "loose"], &["subject:loose"]);

    let mut taken = Vec::new();
    let mut take = |path: &str, content: &mut dyn Read| {
        taken.push((path.to_owned(), io::read_to_string(content)?.into_bytes()));
        Ok(())
    };
    let mut description = Description::new(Format::Binary, "a", Date::MIN);
    let extracted =
        extract(&mut description, &mut Cursor::new(archive), &InProcess, Some(&mut take));
    let text = String::from_utf8_lossy(&extracted.unwrap().unwrap().text).into_owned();
    assert_eq!(taken, [("in/1.eml".to_owned(), mail.to_vec())]);
    assert!(description.has_mails_apart);
    assert_eq!(text.matches("unbound").count(), 1);
}

#[test]
fn a_disk_that_fails_is_no_damage_in_the_file() {
    struct Failing(Cursor<Vec<u8>>, usize);
    impl Read for Failing {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            self.1 = self.1.checked_sub(1).ok_or_else(|| io::Error::other("bad sector"))?;
            self.0.read(buffer)
        }
    }
    impl Seek for Failing {
        fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
            self.0.seek(to)
        }
    }
    for sound_reads in 0.. {
        let mut file = Failing(Cursor::new(zip(&[("a", b"word")])), sound_reads);
        let mut description = Description::new(Format::Binary, "a", Date::MIN);
        match extract(&mut description, &mut file, &InProcess, None) {
            Ok(extracted) => return assert_eq!(extracted.unwrap().facts.unindexed, []),
            Err(error) => assert_eq!(error.to_string(), "bad sector"),
        }
    }
}

#[test]
fn mails_that_pose_as_files_nest_no_deeper() {
    let mail = "Subject: x\nContent-Type: application/x\n\n".repeat(20_000);
    Record::of(mail).is_marked(&[Unindexed::TooDeep]);
}

#[test]
fn an_mbox_without_blank_lines_is_read_once() {
    let mbox = "From -\nA: b\n".repeat(50_000) + "\nfinale";
    Record::of(compressed(Kind::Gzip, mbox.as_bytes())).check(&["finale"], &[]);
}

#[test]
fn a_name_without_end_is_damage() {
    let archive = tar(&[("first", b"early"), (&"n".repeat(2 << 20), b"late")]);
    Record::of(archive).check(&["early"], &["late"]).is_marked(&[Unindexed::Damaged]);
}

#[test]
fn files_of_a_zip_that_share_a_name_or_their_bytes_are_marked() {
    let long: String = (0..999).map(|number| format!("{} ", number * 7919)).collect();
    let archive = zip(&[("a", long.as_bytes()), ("b", b"")]);
    let entries = (0..archive.len()).filter(|&at| archive[at..].starts_with(b"PK\x01\x02"));
    let [first, second] = Vec::from_iter(entries).try_into().unwrap();
    // An entry of the directory has its name after 46 bytes, which say where the file is.
    for shared in [46..47, 0..46] {
        let mut archive = archive.clone();
        archive.copy_within(first + shared.start..first + shared.end, second + shared.start);
        Record::of(archive).is_marked(&[Unindexed::Damaged]);
    }
}
