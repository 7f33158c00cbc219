use lattice_arith::stats;

use super::*;
use crate::testing::{assert_near, coins, head_noise, keys, keyword, schoolbook};

fn encrypted(keywords: &[Keyword], coins: &mut Coins) -> Vec<u8> {
    let mut ciphertext = Vec::new();
    encrypt(&keys(&BUNDLE).0, keywords, coins, &mut ciphertext);
    ciphertext
}

fn trapdoor(word: usize) -> Preimage {
    Preimage::sample(&keys(&BUNDLE).1, &keyword(word)).unwrap()
}

fn only_bundle(ciphertext: &[u8]) -> (Poly<u32>, &[Tag]) {
    let (head, tags) = bundles(ciphertext).next().unwrap().unwrap().split_at(HEAD_LEN);
    (
        Poly::from_iter(head.as_chunks().0.iter().copied().map(u32::from_le_bytes)),
        tags.as_chunks().0,
    )
}

/// The top 8 bits of every 32nd coefficient.
fn rounded_window(product: impl Iterator<Item = i64>) -> Vec<i64> {
    let q = i64::from(BUNDLE.q);
    product.step_by(BUNDLE.n / WINDOW).map(|c| 256 * c.rem_euclid(q) / q).collect()
}

fn expected_window(head: &[u32], trapdoor: &Preimage) -> Vec<i64> {
    let product = BUNDLE.centred(BUNDLE.product(head, &BUNDLE.ntt(&trapdoor.t)));
    rounded_window(product.iter().map(|&c| c.into()))
}

fn differences(tag: &Tag, v: &[i64]) -> Vec<i64> {
    let nibbles = tag.iter().flat_map(|byte| [byte & 15, byte >> 4]);
    nibbles.zip(v).map(|(nibble, v)| i64::from((16 * i64::from(nibble) + 8 - v) as i8)).collect()
}

fn distance(tag: &Tag, v: &[i64]) -> i64 {
    differences(tag, v).iter().map(|d| d.abs()).sum()
}

#[test]
fn sums_have_the_predicted_means_and_spreads() {
    // 30 keywords and 2 padding tags a bundle.
    let words: Vec<_> = (0..30).map(keyword).collect();
    let trapdoors: Vec<_> = (0..30).map(trapdoor).collect();
    let mut coins = coins(3);
    let mut matches = Vec::new();
    let mut others = Vec::new();
    for _ in 0..100 {
        let ciphertext = encrypted(&words, &mut coins);
        let (head, tags) = only_bundle(&ciphertext);
        for trapdoor in &trapdoors {
            let v = expected_window(&head, trapdoor);
            let mut sums: Vec<_> = tags.iter().map(|tag| distance(tag, &v) as f64).collect();
            sums.sort_by(f64::total_cmp);
            matches.push(sums[0]);
            others.extend_from_slice(&sums[1..]);
        }
    }
    // Without the flood a match would sum to about 350, and without e1 to about 690.
    assert_near(stats::mean(matches.iter().copied()), 707.0, 0.008);
    assert_near(stats::sigma(matches), 67.0, 0.06);
    assert_near(stats::mean(others.iter().copied()), 4096.0, 0.002);
    assert_near(stats::sigma(others), 300.0, 0.03);
}

/// The distribution of a sum, where a tag and v differ by Gaussian noise of `sigma` times q/256.
fn distribution_of_sums(sigma: f64) -> Vec<f64> {
    // The product lies anywhere within a step of the tag, on a grid this much finer than v's.
    const STEPS: i64 = 64;
    let mut term = [0.0; 129];
    for noise in -(16.0 * sigma) as i64 * STEPS..=(16.0 * sigma) as i64 * STEPS {
        let weight = (-0.5 * (noise as f64 / STEPS as f64 / sigma).powi(2)).exp();
        for point in 0..16 * STEPS {
            let difference = 16 * (point + noise).div_euclid(16 * STEPS) + 8 - point / STEPS;
            term[usize::from((difference as i8).unsigned_abs())] += weight;
        }
    }
    let total: f64 = term.iter().sum();
    sums_of(&term.map(|weight| weight / total))
}

fn sums_of(term: &[f64; 129]) -> Vec<f64> {
    (0..WINDOW).fold(vec![1.0], |sums, _| {
        let mut next = vec![0.0; sums.len() + 128];
        for (size, chance) in term.iter().enumerate() {
            next[size..].iter_mut().zip(&sums).for_each(|(next, sum)| *next += sum * chance);
        }
        next
    })
}

#[test]
fn the_bound_makes_both_errors_as_rare_as_documented() {
    let accepted = usize::from(MATCH_BOUND) + 1;
    // The spread of r s - e1 t, for the longest preimage that Trapdoor releases.
    let noise = 6.0 * (BUNDLE.norm_bound() as f64).sqrt() / f64::from(BUNDLE.q);
    let sums = distribution_of_sums(256.0 * f64::hypot(1.0 / 21.0, noise));
    let missed = sums[accepted..].iter().sum::<f64>().log2();
    assert!((-74.0..-73.0).contains(&missed), "a miss: 2^{missed}");

    // A wrong tag is uniform. Its chance depends on the entries of v modulo 16.
    let wrong = (0..16).map(|v| {
        let mut term = [0.0; 129];
        for nibble in 0..16 {
            term[usize::from(((16 * nibble + 8 - v) as i8).unsigned_abs())] += 1.0 / 16.0;
        }
        sums_of(&term)[..accepted].iter().sum::<f64>().log2()
    });
    let worst = wrong.fold(f64::MIN, f64::max);
    assert!((-68.0..-66.0).contains(&worst), "a wrong tag: 2^{worst}");
}

#[test]
fn every_value_of_every_tag_gets_its_own_flood() {
    // With one keyword throughout, only the flood makes the tags differ.
    let ciphertext = encrypted(&vec![keyword(0); MAX_TAGS], &mut coins(4));
    let (head, tags) = only_bundle(&ciphertext);
    let v = expected_window(&head, &trapdoor(0));
    let rows: Vec<_> = tags.iter().map(|tag| differences(tag, &v)).collect();
    let spreads: Vec<_> =
        (0..WINDOW).map(|i| stats::sigma(rows.iter().map(|row| row[i] as f64))).collect();
    // In units of q/256: the flood, and rounding to a multiple of 16.
    let expected = f64::hypot(256.0 / 21.0, 16.0 / 12f64.sqrt());
    assert_near(stats::mean(spreads.iter().copied()), expected, 0.015);
    spreads.iter().for_each(|&spread| assert_near(spread, expected, 0.15));
    // Independent values add up in squares.
    let totals = rows.iter().map(|row| row.iter().sum::<i64>() as f64);
    assert_near(stats::sigma(totals), 8.0 * expected, 0.15);
}

#[test]
fn a_head_holds_both_r_and_e1_and_is_fresh_for_each_bundle() {
    let words: Vec<_> = (0..MAX_TAGS + 1).map(keyword).collect();
    let ciphertext = encrypted(&words, &mut coins(5));
    let mut seen = Vec::new();
    for bundle in ciphertext.chunks(FULL_BUNDLE_LEN) {
        for noise in head_noise(&keys(&BUNDLE).1, &only_bundle(bundle).0) {
            assert_near(stats::sigma(noise.iter().map(|&c| f64::from(c))), 6.0, 0.06);
            assert!(!seen.contains(&noise));
            seen.push(noise);
        }
    }
    assert_eq!(seen.len(), 4);
}

#[test]
fn the_scan_accepts_exactly_the_sums_up_to_the_bound() {
    let trapdoor = trapdoor(0);
    let mut coins = coins(6);
    let mut sums = Vec::new();
    // A head fixes the parity of all its sums, so it takes several to meet both sides of the bound.
    for _ in 0..8 {
        let mut ciphertext = encrypted(&[keyword(1)], &mut coins);
        let head = BUNDLE.centred(only_bundle(&ciphertext).0);
        let v = rounded_window(schoolbook(&head, &trapdoor.t).into_iter());

        // Wander among the tags whose sums lie around the bound.
        let mut tag = [0; TAG_LEN];
        for _ in 0..5000 {
            let mut change = [0; 2];
            let mut next = tag;
            coins.fill(&mut change);
            next[usize::from(change[0]) % TAG_LEN] = change[1];
            let sum = distance(&next, &v);
            if (sum - 1487).abs() <= (distance(&tag, &v) - 1487).abs().max(20) {
                tag = next;
                *ciphertext.last_chunk_mut().unwrap() = tag;
                let found = scan_vartime([&trapdoor].into_iter(), &ciphertext, None).unwrap();
                assert_eq!(found.contains(0), sum <= 1487, "sum {sum}");
                sums.push(sum);
            }
        }
    }
    assert!(sums.contains(&1487) && sums.contains(&1488));
}

#[test]
fn real_and_padding_tags_are_sorted_together() {
    let ciphertext = encrypted(&[keyword(0), keyword(1), keyword(2)], &mut coins(8));
    let tags = only_bundle(&ciphertext).1;
    assert_eq!(tags.len(), TAG_STEP);
    assert!(tags.is_sorted_by(|a, b| a < b));
}

#[test]
fn the_network_sorts_every_count() {
    let mut coins = coins(9);
    for count in (0..40).chain((48..=MAX_TAGS).step_by(TAG_STEP)) {
        let mut tags = vec![[0; TAG_LEN]; count];
        coins.fill(tags.as_flattened_mut());
        let mut expected = tags.clone();
        expected.sort_unstable();
        sort(&mut tags);
        assert_eq!(tags, expected, "{count} tags");
    }
}
