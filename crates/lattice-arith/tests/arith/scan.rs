use bytemuck::cast_slice;
use lattice_arith::Ring;
use lattice_arith::scan::{self, Window};
use lattice_arith::stats::on_every_backend;

use crate::{coins, values, values32};

static RINGS: [Ring; 5] = [
    Ring::new(2048, 1073692673, 42341),
    Ring::new(1024, 134215681, 282116),
    Ring::new(512, 8383489, 42205),
    Ring::with_any_root(64, 257),
    Ring::with_any_root(4096, 1073692673),
];

fn residues(seed: u8, ring: &Ring) -> Vec<u32> {
    values32(seed, ring.degree(), ring.modulus().q().into())
}

fn by_full_product(ring: &Ring, multiplier: &[u32], words: &[u32]) -> [u32; 64] {
    let mut product: Vec<_> = words.iter().map(|x| x % ring.modulus().q()).collect();
    ring.modulus().mul(&mut product, multiplier);
    ring.inverse(&mut product);
    std::array::from_fn(|i| product[i * ring.degree() / 64])
}

#[test]
fn a_window_is_part_of_the_full_product() {
    for ring in &RINGS {
        let modulus = ring.modulus();
        let n = ring.degree();
        let top = ring.modulus().q() - 1;
        // The second multiplier is q - 1 once prepared, which makes the largest sums.
        let largest = modulus.q() - modulus.pow_vartime(top / 2 + 1, 32 - n.ilog2());
        for (multiplier, head, words) in [
            (residues(1, ring), residues(2, ring), values32(3, n, 1 << 32)),
            (vec![largest; n], vec![top; n], vec![u32::MAX; n]),
        ] {
            let window = Window::new(ring, &multiplier);
            let full = |x| by_full_product(ring, &multiplier, x);
            let misaligned = [&[0], cast_slice(&head)].concat();
            let marked: Vec<_> = head.iter().map(|x| x | 3 << 30).collect();
            on_every_backend(|| {
                assert_eq!(window.of(&words), full(&words));
                assert_eq!(window.of_masked_bytes(&misaligned[1..], u32::MAX), Some(full(&head)));
                assert_eq!(window.of_masked_bytes(cast_slice(&marked), !0 >> 2), Some(full(&head)));
                let entry = [cast_slice(&marked), &[0xff; 300][..]].concat();
                assert_eq!(window.of_masked_bytes(&entry, !0 >> 2), Some(full(&head)));
            });
        }
    }
}

#[test]
fn one_word_out_of_range_is_noticed_anywhere() {
    let ring = &RINGS[2];
    let window = Window::new(ring, &residues(4, ring));
    let good = residues(5, ring);
    on_every_backend(|| {
        assert!(scan::in_range(ring.modulus(), cast_slice(&good)));
        assert!(!scan::in_range(ring.modulus(), &[0; 5]));
        for i in 0..good.len() {
            let mut bad = good.clone();
            bad[i] = [ring.modulus().q(), u32::MAX, 1 << 31][i % 3];
            let head = cast_slice(&bad);
            assert!(!scan::in_range(ring.modulus(), head));
            assert_eq!(window.of_masked_bytes(head, u32::MAX), None);
            assert_eq!(scan::match_tags_vartime([&window; 2].into_iter(), head, 0, None), None);
        }
    });
}

fn distance(tag: &[u8; 32], v: &[u32; 64]) -> u16 {
    let nibble = |i: usize| i32::from(tag[i / 2] >> (4 * (i % 2)) & 15);
    (0..64).map(|i| i32::from((16 * nibble(i) + 8 - v[i] as i32) as i8).unsigned_abs() as u16).sum()
}

fn random_tags(seed: u8, count: usize) -> Vec<[u8; 32]> {
    let mut tags = vec![[0; 32]; count];
    coins(seed).fill(tags.as_flattened_mut());
    tags
}

#[test]
fn distances_follow_the_formula() {
    assert_eq!(scan::tag_distance(&[0; 32], &[136; 64]), 64 * 128);
    for (seed, tag) in (0..).zip(random_tags(6, 100)) {
        let v = values32(seed, 64, 256).try_into().unwrap();
        assert_eq!(scan::tag_distance(&tag, &v), distance(&tag, &v));
    }
}

#[test]
fn a_tag_matches_exactly_up_to_the_bound_at_any_position() {
    let ring = &RINGS[0];
    let q = u64::from(RINGS[0].modulus().q());
    let head = residues(7, ring);
    let windows = [8, 9, 10].map(|seed| Window::new(ring, &residues(seed, ring)));
    let v = windows.each_ref().map(|w| w.of(&head).map(|x| (256 * u64::from(x) / q) as u32));
    for position in 0..21 {
        // All the noise is in the high nibbles, which the first of the two comparisons sees.
        let mut tags = random_tags(11, 21);
        let chosen = position % 3;
        for (i, noise) in values(position as u8, 32, 5).into_iter().enumerate() {
            let [low, high] = [0, 1].map(|j| v[chosen][2 * i + j] as u8);
            tags[position][i] = (high & 0xf0).wrapping_add(16 * noise as u8) | low >> 4;
        }
        let exact = distance(&tags[position], &v[chosen]);
        let bundle = [cast_slice(&head), tags.as_flattened()].concat();
        let matches = |bound| {
            on_every_backend(|| {
                let mut sums = scan::FletcherSums::default();
                let found =
                    scan::match_tags_vartime(windows.iter(), &bundle, bound, Some(&mut sums));
                assert_eq!(sums, scan::FletcherSums::of(&bundle));
                found
            })
        };
        assert_eq!(matches(exact), Some(1 << chosen));
        assert_eq!(matches(exact - 1), Some(0));
        assert_eq!(matches(u16::MAX), Some(0b111));
    }
}
