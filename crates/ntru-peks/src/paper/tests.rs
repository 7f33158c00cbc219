use lattice_arith::stats;

use super::*;
use crate::testing::{assert_near, coins, head_noise, keys, keyword};

const SUITES: [Paper; 2] = [PAPER_512, PAPER_1024];

impl Paper {
    /// An entry for each of the first `count` keywords.
    fn encrypted(&self, count: usize) -> Vec<u8> {
        let words = (0..count).map(keyword).collect::<Vec<_>>();
        let mut ciphertext = Vec::new();
        self.encrypt(&keys(self.params).0, &words, &mut coins(10), &mut ciphertext);
        ciphertext
    }

    fn trapdoor(&self, word: usize) -> Preimage {
        Preimage::sample(&keys(self.params).1, &keyword(word)).unwrap()
    }

    fn first<'a>(&self, ciphertext: &'a [u8]) -> Entry<'a> {
        self.entries(ciphertext).unwrap().next().unwrap()
    }

    /// Splits e + floor(q/2) k into e and k.
    fn noise_and_bit(&self, c: u32) -> (f64, f64) {
        let c = f64::from(c);
        let q = f64::from(self.params.q);
        match (2.0 * c / q).round() as u8 {
            0 => (c, 0.0),
            1 => (c - (q - 1.0) / 2.0, 1.0),
            _ => (c - q, 0.0),
        }
    }
}

#[test]
fn the_scan_agrees_with_the_literal_test() {
    for paper in SUITES {
        let trapdoors: Vec<_> = (0..24).map(|word| paper.trapdoor(word)).collect();
        for (word, bytes) in paper.encrypted(48).chunks(paper.entry_len()).enumerate() {
            let found = paper.scan_vartime(trapdoors.iter(), bytes).unwrap();
            let entry = paper.first(bytes);
            for (position, trapdoor) in trapdoors.iter().enumerate() {
                let literal = paper.literal_test_vartime(trapdoor, &entry).unwrap();
                assert_eq!(literal, position == word);
                assert_eq!(found.contains(position), literal);
                assert_eq!(paper.may_match_vartime(trapdoor, &entry), Ok(literal));
            }
        }
    }
}

#[test]
fn passing_the_filter_is_not_enough() {
    for paper in SUITES {
        let mut ciphertext = paper.encrypted(1);
        *ciphertext.last_mut().unwrap() ^= 1;
        assert_eq!(paper.scan_vartime([paper.trapdoor(0)].iter(), &ciphertext), Ok(Matches(0)));
    }
}

#[test]
fn the_noise_of_a_match_has_the_spread_that_the_filter_assumes() {
    for paper in SUITES {
        let params = paper.params;
        let mut noise = Vec::new();
        for (word, entry) in paper.entries(&paper.encrypted(100)).unwrap().enumerate() {
            let [c0, mut c1] = paper.decode(&entry).unwrap();
            let mut product = params.product(&c0, &params.ntt(&paper.trapdoor(word).t));
            params.ring().inverse(&mut product);
            params.modulus().sub(&mut c1, &product);
            noise.extend(c1.iter().map(|&c| paper.noise_and_bit(c).0));
        }
        assert_near(stats::sigma(noise), paper.noise_sigma.into(), 0.02);
    }
}

#[test]
fn r_e1_e2_and_k_are_all_there() {
    for paper in SUITES {
        let (public, secret) = keys(paper.params);
        // With H(w) = 0, c1 is e2 + floor(q/2) k.
        let mut ciphertext = Vec::new();
        paper.encrypt_to(&public.h, &vec![0; paper.params.n], &mut coins(11), &mut ciphertext);
        let [c0, c1] = paper.decode(&paper.first(&ciphertext)).unwrap();
        let (e2, k): (Vec<_>, Vec<_>) = c1.iter().map(|&c| paper.noise_and_bit(c)).unzip();
        let [r, e1] = head_noise(secret, &c0).map(|a| a.into_iter().map(f64::from).collect());
        assert!(r != e1 && r != e2 && e1 != e2);
        for noise in [r, e1, e2] {
            assert!(noise.iter().all(|c| c.abs() <= 1.0));
            assert_near(stats::sigma(noise), (2.0f64 / 3.0).sqrt(), 0.07);
        }
        assert_near(stats::mean(k), 0.5, 0.18);
    }
}

#[test]
fn a_zero_c0_matches_every_trapdoor() {
    for paper in SUITES {
        let zero = vec![0; paper.params.n];
        let mut ciphertext = vec![0; paper.entry_len() - SEED_LEN];
        ciphertext.extend(paper.h2(&vec![0; paper.params.n / 8], &zero));
        let found = paper.scan_vartime([paper.trapdoor(0), paper.trapdoor(1)].iter(), &ciphertext);
        assert_eq!(found, Ok(Matches(0b11)));
    }
}

#[test]
fn a_coefficient_of_c1_must_be_below_q() {
    for paper in SUITES {
        let params = paper.params;
        for (value, expected) in [(params.q - 1, Ok(1)), (params.q, Err(DecodeError::Range))] {
            let mut ciphertext = vec![0; paper.entry_len()];
            ciphertext[..4].copy_from_slice(&(value << params.q_bits()).to_le_bytes());
            ciphertext[4 * params.n..][..4]
                .copy_from_slice(&(value >> paper.low_bits()).to_le_bytes());
            assert_eq!(paper.check(&ciphertext), expected);
        }
    }
}
