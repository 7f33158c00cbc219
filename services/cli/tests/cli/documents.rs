//! Documents, archives and languages, through real parsers' processes and both ways of searching.

use std::fs;

use peks_extract::samples::{self, compressed, mail_with, page, pdf, tar, wide, zip};
use peks_text::extract::Kind;

use crate::desk::{Desk, mail};

/// Checks the counts of some queries by trapdoors, and then through an index.
#[track_caller]
pub(crate) fn check_counts(desk: &Desk, setting: &str, counts: &[(&str, usize)]) {
    desk.ok(&format!("{setting} peks index"));
    for (query, count) in counts {
        let [by_test, by_index] = ["--trapdoors --scan", "--offline"]
            .map(|way| desk.run(&format!("{setting} peks search {way} -- '{query}'")).out);
        assert_eq!(by_test.lines().count(), *count, "{query}: {by_test}");
        assert_eq!(by_test, by_index, "{query}");
    }
}

fn mbox(bodies: &[&str]) -> Vec<u8> {
    let entry = |body| {
        format!("From desk at example.org  Tue Mar  3 12:00:00 2026\n{}\n", mail("Post", 3, body))
    };
    bodies.iter().copied().map(entry).collect::<String>().into_bytes()
}

fn saved(name: &str) -> Vec<u8> {
    fs::read(format!("../../crates/peks-extract/tests/saved/{name}")).unwrap()
}

#[test]
fn every_kind_is_found_both_ways_and_put_once() {
    let desk = Desk::served();
    let card =
        "BEGIN:VCALENDAR\r\nDESCRIPTION:At the light\r\n house.\\nWear boots.\r\nEND:VCALENDAR\r\n";
    let winmail = samples::tnef(&[
        (0x2_800C, b"damson\0"),
        (0x6_9002, &[]),
        (0x1_8010, b"roster\0"),
        (0x6_800F, b"nougat"),
    ]);
    let outlook = samples::msg(&[
        ("__substg1.0_0037001F", &wide("Crane")),
        ("__substg1.0_1000001F", &wide("girder")),
    ]);
    let apple = mail("Doves", 4, "columbarium");
    for (name, content) in [
        ("lease.pdf", saved("lease.pdf")),
        ("lease.eml", mail_with("lease.docx", "application/octet-stream", &saved("lease.docx"))),
        ("memo.rtf", br"{\rtf1{\fonttbl{\f0 Optima;}}A cr\'eape in the tea{\i pot}}".to_vec()),
        ("meet.ics", card.into()),
        ("meet.eml", mail_with("meet.ics", "text/calendar", card.as_bytes())),
        ("winmail.eml", mail_with("winmail.dat", "application/ms-tnef", &winmail)),
        ("crane.msg", outlook),
        ("7.emlx", format!("{}\n{apple}<?xml?>\n<plist></plist>\n", apple.len()).into()),
        (
            "signed.eml",
            mail_with(
                "smime.p7m",
                "application/pkcs7-mime",
                &samples::signed(b"Content-Type: text/plain\n\nwitnessed"),
            ),
        ),
        ("table.eml", mail_with("a.csv", "application/octet-stream", b"spelt,12\n")),
        ("list.txt.gz", compressed(Kind::Gzip, &mbox(&["badger", "marten"]))),
        ("Mail/cur/1.host:2,S", compressed(Kind::Zstd, mail("Packed", 5, "hedgehog").as_bytes())),
        ("Mail/new/2.host", mail("Loose", 5, "hedgehog").into()),
        ("Mail/tmp/.keep", Vec::new()),
        ("a.log.1.xz", compressed(Kind::Xz, b"one valve leaks\nit holds\n")),
        ("b.log.1.bz2", compressed(Kind::Bzip2, b"two valve leaks\n")),
        ("c.log.1.zst", compressed(Kind::Zstd, b"three valve leaks\n")),
        (
            "app.log",
            br#"{"m":"kiln\nCooling in M\u00fchlheim"} latch#011stuck /autumn%20prices"#.to_vec(),
        ),
        ("words.txt", "Wrocław ёлка كِتَابٌ \u{643}وچه 도서관에서".into()),
    ] {
        desk.write(&format!("in/{name}"), content);
    }
    let report = desk.ok("peks put in").err;
    assert!(!report.contains("Not all indexed"), "{report}");
    assert!(desk.ok("peks put in").err.contains("Stored nothing new."));
    check_counts(
        &desk,
        "",
        &[
            ("\"its beehives\"", 2),
            ("crêpe teapot NOT optima", 1),
            ("lighthouse wear NOT light", 2),
            ("damson nougat name:roster", 1),
            ("subject:crane girder", 1),
            ("columbarium from:desk date:2026-03-04 NOT plist", 1),
            ("witnessed", 1),
            ("spelt", 1),
            ("subject:post (badger OR marten)", 2),
            ("hedgehog label:mail from:desk", 2),
            ("valve", 3),
            ("\"kiln cooling\" mühlheim stuck prices NOT u00fchlheim", 1),
            ("wroclaw елка كتاب \u{6A9}وچه 도서관", 1),
            ("is:unindexed", 0),
        ],
    );
}

#[test]
fn a_hit_names_its_attachment_and_show_prints_it() {
    let desk = Desk::local();
    let deed = pdf(&[&page(&["A right of way"])], &[]);
    desk.write(
        "in/a.eml",
        mail_with("deeds\x1b.zip", "application/zip", &zip(&[("mill.pdf", &deed)])),
    );
    desk.write("in/b.pdf", pdf(&[&page(&["A fishing right"])], &[]));
    let file = "__attach_version1.0_#00000000/__substg1.0_37010102";
    desk.write(
        "in/c.msg",
        samples::msg(&[("__substg1.0_0037001F", &wide("Plans")), (file, b"weir")]),
    );
    desk.ok("peks put in");
    for _ in ["by trapdoors", "through the index"] {
        let hit = desk.ok("peks search way").out;
        assert!(hit.ends_with(".zip/mill.pdf] A right of way\n") && !hit.contains('\x1b'), "{hit}");
        assert_eq!(desk.fields("peks search --json way", "attachment"), ["deeds\x1b.zip/mill.pdf"]);
        let show = |query| desk.ok(&format!("peks show {}", desk.id(query)));
        assert!(show("way").out.contains(".zip/mill.pdf]\nA right of way\n"));
        assert_eq!(show("fishing").out, "A fishing right\n");
        assert!(show("fishing").err.contains("extracted"));
        assert!(show("weir").out.starts_with("Subject: Plans\n"));
        assert_eq!(desk.ok(&format!("peks get --part 1 {}", desk.id("weir"))).out, "weir");
        desk.ok("peks export out && cd out/files && cmp in/b.pdf ../../in/b.pdf");
        desk.ok("peks index");
    }
}

#[test]
fn the_mails_of_an_archive_become_mails() {
    let labelled = String::from_utf8(mbox(&["badger", "marten"])).unwrap();
    let labelled = labelled.replace("Subject:", "X-Gmail-Labels: Travel\nSubject:");
    // Beyond a megabyte, the archive streams.
    let mut noise = vec![0; 1 << 20];
    rand_core::Rng::fill_bytes(
        &mut <rand_chacha::ChaCha8Rng as rand_core::SeedableRng>::seed_from_u64(1),
        &mut noise,
    );
    let files: [(&str, &[u8]); 3] = [
        ("Mail/All.mbox", labelled.as_bytes()),
        ("Drive/plan.txt", b"itinerary"),
        ("Photos/a.jpg", &noise),
    ];
    for archive in [zip(&files), compressed(Kind::Zstd, &tar(&files))] {
        for put in ["peks put takeout", "peks put - < takeout"] {
            let desk = Desk::local();
            desk.write("takeout", &archive);
            assert!(desk.ok(put).err.contains("Stored 2 mails, 1 document."));
            check_counts(
                &desk,
                "",
                &[("badger", 1), ("label:travel from:desk", 2), ("itinerary name:jpg", 1)],
            );
            assert_eq!(desk.ok(&format!("peks get {}", desk.id("itinerary"))).bytes, archive);
            assert_eq!(desk.ok(put).err.contains("Stored nothing new."), !put.contains('<'));
        }
    }
}

#[test]
fn a_hostile_file_costs_only_its_own_words() {
    let desk = Desk::local();
    desk.write("in/1-endless.pdf", samples::endless_pdf("prologue"));
    desk.write("in/2-deep.zip", samples::nested_zip(100, b"kernel"));
    let zeros = compressed(Kind::Zstd, &tar(&[("nothing", &vec![0; 99 << 20])]));
    desk.write("in/3-bomb.zip", zip(&[("bomb", &zeros)]));
    desk.write("in/4-plain.pdf", pdf(&[&page(&["epilogue"])], &[]));
    let report = desk.ok("ulimit -t 3; peks put in").err;
    for reason in ["too much time or memory", "nested too deeply", "Stored 4 documents."] {
        assert!(report.contains(reason), "{report}");
    }
    check_counts(
        &desk,
        "",
        &[("prologue", 1), ("epilogue", 1), ("kernel", 0), ("is:unindexed", 3)],
    );
    desk.ok("peks export out && diff -r in out/files/in");
}

#[test]
fn a_chosen_format_is_kept_and_a_copy_keeps_the_text() {
    let desk = Desk::local();
    desk.write("a.pdf", pdf(&[&page(&["covenant"])], &[]));
    desk.ok("peks put --format binary a.pdf && peks upgrade");
    assert_eq!(desk.count("covenant"), 0);
    desk.ok("mv a.pdf a2.pdf && peks put a2.pdf");
    desk.ok("peks keygen other && peks copy --to other.pub --to-store second");
    check_counts(
        &desk,
        "PEKS_KEY=other.key PEKS_STORE=second",
        &[("covenant", 1), ("name:pdf", 2)],
    );
}

/// This test's own program enables no parsers, as a small device's build has none.
#[test]
fn an_upgrade_opens_what_its_sender_could_not() {
    let desk = Desk::local();
    let deed = pdf(&[&page(&["covenant"])], &[]);
    let key = peks::read_public_key(&desk.path("owner.pub")).unwrap();
    let sender = peks::Sender::new(&peks::Place::folder(desk.path("store")), key).unwrap();
    let attached = mail_with("a.pdf", "application/pdf", &deed);
    let archive = zip(&[("a.pdf", &deed), ("1.eml", mail("Loose", 3, "unbound").as_bytes())]);
    for content in [&deed, &attached, &archive] {
        let report = sender.put("sample", &content[..]).unwrap();
        assert_eq!(Vec::from_iter(report.unindexed), [(peks::Unindexed::NotExtracted, 1)]);
    }
    drop(sender);
    let setting = "PEKS_STORE=store";
    check_counts(&desk, setting, &[("covenant", 0), ("is:unindexed", 3), ("unbound", 1)]);
    assert_eq!(desk.ok("peks upgrade --store store").err, "Upgraded 3 records.\n");
    check_counts(&desk, setting, &[("covenant", 3), ("is:unindexed", 0), ("unbound", 1)]);
    assert_eq!(desk.ok("peks upgrade --store store").err, "Every record is up to date.\n");
}

#[test]
fn text_that_is_not_valid_names_the_flag() {
    let desk = Desk::local();
    desk.write("a.txt", b"cr\xEApe");
    assert!(desk.ok("peks put a.txt").err.contains("--encoding"));
}

#[test]
fn a_large_mbox_is_known_through_any_compression_and_in_a_plain_tar() {
    // It must be larger than the head that tells a format, even when compressed.
    let filler: String = (0..9000_u64)
        .map(|n| format!("{:x}", n.wrapping_mul(n + 7).wrapping_pow(9) % 65_521))
        .collect();
    let mbox = |name: &str| mbox(&[&format!("{filler} {name}"), &format!("marten {name}")]);
    let desk = Desk::local();
    for kind in [Kind::Gzip, Kind::Zstd, Kind::Xz, Kind::Bzip2] {
        desk.write(&format!("in/{kind:?}"), compressed(kind, &mbox(&format!("{kind:?}"))));
    }
    desk.write("in/tar", tar(&[("inbox", &mbox("tar"))]));
    desk.write("in/APP.LOG.GZ", compressed(Kind::Gzip, b"no stamp\n"));
    assert!(desk.ok("peks put in").err.contains("Stored 10 mails, 1 log (1 line), 1 document."));

    desk.ok("peks rm --yes --query marten && peks put in");
    assert_eq!(desk.count("marten"), 0);
    assert!(desk.ok("peks put --again in").err.contains("Stored 5 mails."));
}

#[test]
fn a_full_disk_loses_no_mail_of_an_archive() {
    let desk = Desk::local();
    let large = "word ".repeat(300_000);
    desk.write("a.zip", zip(&[("inbox", &mbox(&[&large, "marten"]))]));
    assert_eq!(desk.run("TMPDIR=nowhere peks put a.zip").status, 2);
    assert!(desk.ok("peks put a.zip").err.contains("Stored 2 mails, 1 document."));
}
