//! Monthly keys, which are the default, and records of other months than this one.

use std::fs::File;

use peks::{Month, RecordId, os_rng};

use crate::desk::{Desk, eventually};

fn month(from_now: i16) -> Month {
    Month::from_number(Month::now().number().wrapping_add_signed(from_now)).unwrap()
}

/// Writes a record with the word `heron`, as a sender would whose clock shows that month.
fn seal_in(desk: &Desk, month: Month, name: &str) -> RecordId {
    let key = peks::read_public_key(&desk.path("owner.pub")).unwrap();
    let terms = peks::Query::parse("heron").unwrap().plan().unwrap().terms;
    let rng = &mut os_rng();
    let id = RecordId::random(rng);
    let sealer = key.seal_in(Some(month), id, rng, File::create(desk.path(name)).unwrap());
    sealer.unwrap().finish(b"", terms.iter().map(|term| term.as_bytes()), rng).unwrap();
    id
}

#[test]
fn a_key_is_monthly_unless_that_is_declined() {
    let desk = Desk::local();
    for (flag, answer) in [("", "yes"), ("--monthly", "yes"), ("--no-monthly", "no")] {
        let line = format!("peks keygen k{flag} {flag}; peks inspect k{flag}.pub | grep Monthly");
        assert_eq!(desk.ok(&line).out.split_whitespace().last(), Some(answer));
    }
    desk.fails("peks keygen both --monthly --no-monthly", 2, "cannot be used with");

    desk.ok("echo heron | peks encrypt --to k--no-monthly.pub -o record");
    let tested = desk.ok("peks trapdoor --key k--no-monthly.key -o t heron && peks test t record");
    assert_eq!(tested.err, "");
}

#[test]
fn test_names_the_records_of_other_months_and_the_trapdoor_for_them() {
    let desk = Desk::local();
    for (name, from_now) in [("old", -1), ("old too", -1), ("present", 0), ("future", 1)] {
        seal_in(&desk, month(from_now), name);
    }
    assert!(desk.ok("peks trapdoor -o t heron").err.contains(&month(0).to_string()));
    assert_eq!(desk.ok("peks test t present").err, "");

    let tested = desk.ok("peks test t future old present 'old too'");
    assert_eq!(tested.out, "present\n");
    let [past, future] = tested.err.lines().collect::<Vec<_>>().try_into().unwrap();
    let advice = format!("peks trapdoor --month {}", month(-1));
    assert!(past.contains("old and 1 other record") && past.contains(&advice), "{past}");
    assert!(future.contains("future") && future.contains("clock"), "{future}");

    desk.ok(&format!("{advice} -o t heron && peks test t old"));
    desk.fails("peks test t present", 1, &format!("--month {}", month(0)));
    desk.fails(&format!("peks trapdoor --month {} heron", month(1)), 2, "has not begun");
}

#[test]
fn a_gateway_warns_of_a_month_that_its_grant_lacks_and_takes_it_for_no_match() {
    let desk = Desk::served();
    desk.write("note", "#!/bin/sh\necho $PEKS_HIT_ID >> ran\n");
    desk.ok("chmod +x note; peks grant --until 1d -o grant heron");
    let late = seal_in(&desk, month(-1), "late");
    let present = seal_in(&desk, month(0), "present");
    desk.ok("peks put --sealed late; peks put --sealed present");

    let _gateway = desk.spawn("peks watch --grant grant --exec ./note > seen 2> said");
    eventually(|| desk.read("ran").contains(&present.to_string()));
    assert_eq!(desk.read("ran").lines().count(), 1);
    assert_eq!(desk.read("seen").lines().count(), 1);
    let said = desk.read("said");
    assert!(said.contains(&format!("record {late} was sealed in {}", month(-1))), "{said}");
}

#[test]
fn a_grant_of_too_many_months_says_so() {
    let desk = Desk::served();
    desk.fails("peks grant --until 3000d -o grant heron OR stork", 2, "fewer words or months");
    desk.fails("peks grant --until 4000d -o grant heron", 2, "choose an earlier end");
}
