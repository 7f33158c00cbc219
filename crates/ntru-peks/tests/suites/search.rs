//! What a scan finds.

use lattice_arith::scan::FletcherSums;
use ntru_peks::Bundle;
use peks_core::{Encoding, Matches, Scheme};

use crate::{Owner, for_every_suite, keyword};

for_every_suite!(
    a_scan_finds_exactly_the_keywords_of_a_document,
    every_key_works_and_no_other_key_matches,
    a_keyword_has_one_trapdoor,
    encryption_appends_and_never_repeats,
);

fn a_scan_finds_exactly_the_keywords_of_a_document<S: Scheme>() {
    let mut owner = Owner::<S>::new(1);
    // These lie on both sides of every edge of padding and of a bundle.
    let mut words = vec![0, 1, 14, 15, 16, 17, 510, 511, 512, 513, 1023, 1024];
    words.extend((words.len()..Matches::CAPACITY).map(|i| 20 * i + 1));
    let trapdoors: Vec<_> = words.iter().map(|&word| owner.trapdoor(word)).collect();
    for count in [0, 1, 15, 16, 17, 511, 512, 513, 1025] {
        let ciphertext = owner.encrypt(0..count);
        assert_eq!(ciphertext.len(), S::ciphertext_len(count));
        assert_eq!(S::check(&ciphertext), Ok(S::padded_count(count)));
        let found = S::scan(&trapdoors, &ciphertext).unwrap();
        for (position, &word) in words.iter().enumerate() {
            assert_eq!(found.contains(position), word < count, "word {word} of {count}");
        }
        let mut sums = FletcherSums::default();
        assert_eq!(S::scan_and_sum(&trapdoors, &ciphertext, &mut sums), Ok(found));
        assert_eq!(sums, FletcherSums::of(&ciphertext));
        assert_eq!(S::scan(&[], &ciphertext), Ok(Matches(0)));
    }
}

fn every_key_works_and_no_other_key_matches<S: Scheme>() {
    let mut owners: Vec<_> = (10..18).map(Owner::<S>::new).collect();
    let trapdoors: Vec<_> = owners.iter_mut().map(|owner| owner.trapdoor(0)).collect();
    for (position, owner) in owners.iter_mut().enumerate() {
        assert_eq!(S::scan(&trapdoors, &owner.encrypt([0])), Ok(Matches(1 << position)));
    }
}

fn a_keyword_has_one_trapdoor<S: Scheme>() {
    let mut owner = Owner::<S>::new(2);
    let first = owner.trapdoor(5).to_bytes();
    assert_ne!(owner.trapdoor(6).to_bytes(), first);
    assert_eq!(owner.trapdoor(5).to_bytes(), first);
    owner.secret = Encoding::from_bytes(&owner.secret.to_bytes()).unwrap();
    assert_eq!(owner.trapdoor(5).to_bytes(), first);
}

fn encryption_appends_and_never_repeats<S: Scheme>() {
    let mut owner = Owner::<S>::new(3);
    let first = owner.encrypt([0]);
    let mut out = vec![7; 5];
    S::peks(&owner.public, &[keyword(0)], &mut owner.rng, &mut out);
    let (before, second) = out.split_at(5);
    assert_eq!(before, [7; 5]);
    assert_eq!(S::test(&owner.trapdoor(0), second), Ok(true));
    assert!(first.chunks(32).zip(second.chunks(32)).all(|(a, b)| a != b));
}

/// This is why the owner must confirm each hit.
#[test]
fn a_zero_head_matches_every_trapdoor() {
    let mut owner = Owner::<Bundle>::new(4);
    let trapdoors = [0, 1, 2].map(|word| owner.trapdoor(word));
    let crafted = vec![0; Bundle::ciphertext_len(1)];
    assert_eq!(Bundle::check(&crafted), Ok(16));
    assert_eq!(Bundle::scan(&trapdoors, &crafted), Ok(Matches(0b111)));
}

#[test]
#[should_panic(expected = "too many trapdoors")]
fn a_scan_refuses_more_trapdoors_than_it_can_report() {
    let trapdoor = Owner::<Bundle>::new(5).trapdoor(0);
    let _ = Bundle::scan(&vec![trapdoor; Matches::CAPACITY + 1], &[]);
}
