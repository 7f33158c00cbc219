use blake2::digest::{KeyInit, Mac, consts::U32};
use blake2::{Blake2b512, Blake2bMac, Digest};
use lattice_arith::backend::{self, Backend};
use lattice_arith::ct::Secret;
use lattice_arith::stats::on_every_backend;
use lattice_arith::{Coins, hash, pack, wrapping};
use rand_chacha::ChaCha20Rng;
use rand_core::{Rng, SeedableRng};

use crate::{values, values32};

#[test]
fn coins_are_the_stream_of_rand_chacha_however_they_are_cut() {
    for nonce in [0, 1, 0x0102_0304_0506_0708] {
        let cuts = [0, 1, 3, 252, 256, 1024, 7, 8192, 300, 64, 1500];
        let mut expected = vec![0; cuts.iter().sum()];
        let mut reference = ChaCha20Rng::from_seed([9; 32]);
        reference.set_stream(nonce);
        reference.fill_bytes(&mut expected);

        let mut coins = Coins::with_nonce(&[9; 32], nonce);
        let mut pieces = cuts.map(|len| vec![0; len]);
        pieces.iter_mut().for_each(|piece| coins.fill(piece));
        assert_eq!(pieces.concat(), expected);
    }
}

#[test]
fn hashes_are_blake2b_of_the_label_and_parts() {
    for len in [0, 1, 120, 121, 122, 500] {
        let part = vec![7; len];
        let message = [b"\x05label", &part[..], b"!"].concat();
        assert_eq!(
            hash::digest::<64>("label", &[&part, b"!"])[..],
            Blake2b512::digest(&message)[..]
        );
        let mac = Blake2bMac::<U32>::new_from_slice(b"key").unwrap().chain_update(&message);
        assert_eq!(
            hash::keyed::<32>(b"key", "label", &[&part, b"!"])[..],
            mac.finalize().into_bytes()[..]
        );
    }
}

fn pack_bit_by_bit(values: &[u64], bits: usize) -> Vec<u8> {
    let mut bytes = vec![0; (values.len() * bits).div_ceil(8)];
    for i in 0..values.len() * bits {
        bytes[i / 8] |= ((values[i / bits] >> (i % bits) & 1) as u8) << (i % 8);
    }
    bytes
}

#[test]
fn packing_is_low_bit_first_at_every_width() {
    for (bits, len) in (1..=64).flat_map(|bits| [0, 1, 7, 8, 13, 64, 203].map(|len| (bits, len))) {
        let values = values(1, len, 1 << bits);
        let expected = pack_bit_by_bit(&values, bits as usize);
        let mut bytes = vec![0xff];
        let mut unpacked = vec![0; len];
        pack::pack_u64(&values, bits, &mut bytes);
        assert_eq!((bytes[0], &bytes[1..]), (0xff, &expected[..]));
        assert_eq!(pack::unpack_u64(&expected, bits, 1 << bits, &mut unpacked), Ok(()));
        assert_eq!(unpacked, values);
        if bits <= 32 {
            let signed: Vec<_> =
                values.iter().map(|&x| (x as i32) << (32 - bits) >> (32 - bits)).collect();
            let mut bytes = vec![];
            let mut unpacked = vec![0; len];
            pack::pack_i32(&signed, bits, &mut bytes);
            assert_eq!(bytes, expected);
            assert_eq!(pack::unpack_i32(&bytes, bits, &mut unpacked), Ok(()));
            assert_eq!(unpacked, signed);
        }
    }
}

#[test]
fn unpacking_refuses_what_packing_cannot_write() {
    let unpack = |bytes: &[u8]| pack::unpack_u32(bytes, 14, 12289, &mut [0; 37]);
    let pack = |values: &[u32]| {
        let mut bytes = vec![];
        pack::pack_u32(values, 14, &mut bytes);
        bytes
    };
    let good = values32(2, 37, 12289);
    let mut bytes = pack(&good);
    assert_eq!(unpack(&bytes), Ok(()));
    assert_eq!(unpack(&bytes[1..]), Err(pack::Error::Length));
    assert_eq!(unpack(&[&bytes[..], &[0]].concat()), Err(pack::Error::Length));
    *bytes.last_mut().unwrap() |= 0x80;
    assert_eq!(unpack(&bytes), Err(pack::Error::Range));
    for i in 0..good.len() {
        let mut bad = good.clone();
        bad[i] = 12289;
        assert_eq!(unpack(&pack(&bad)), Err(pack::Error::Range));
    }
}

#[test]
fn cyclic_convolution_equals_schoolbook() {
    for n in [0, 1, 5, 127, 128, 129, 256, 257, 439, 1087, 1499] {
        let [a, b] = [3, 4].map(|seed| values(seed, n, 1 << 16));
        let sum = |k| (0..n).map(|i| a[i] * b[(n + k - i) % n]).sum::<u64>() as u16;
        let short = |x: &[u64]| x.iter().map(|&x| x as u16).collect::<Vec<_>>();
        let product = on_every_backend(|| {
            let mut product = vec![1; n];
            wrapping::convolve_u16(&short(&a), &short(&b), &mut product);
            product
        });
        assert_eq!(product, (0..n).map(sum).collect::<Vec<_>>());
    }
}

#[test]
fn word_products_wrap() {
    on_every_backend(|| {
        assert_eq!(wrapping::dot_u64(&[u64::MAX; 37], &[2; 37]), 74u64.wrapping_neg());
    });
}

#[test]
fn a_secret_is_aligned_and_hidden_and_keeps_its_values() {
    let unknown_length: Secret<u32> = (0..100).filter(|x| x % 2 == 0).collect();
    for secret in [unknown_length.clone(), unknown_length, (0..50).map(|x| 2 * x).collect()] {
        assert!(secret.iter().copied().eq((0..100).step_by(2)));
        assert_eq!(secret.as_ptr().addr() % 64, 0);
        assert_eq!(format!("{secret:?}"), "Secret(..)");
    }
    assert_eq!(*Secret::from(vec![1, 2]), [1, 2]);
}

#[test]
fn only_available_backends_can_be_forced() {
    let mut visited = vec![];
    on_every_backend(|| visited.push(backend::current()));
    assert_eq!(visited, backend::available().collect::<Vec<_>>());
    assert!(visited.iter().all(|backend| backend.name().to_uppercase().parse() == Ok(*backend)));
    assert_eq!("sse".parse::<Backend>(), Err(backend::Error::Unknown));

    let foreign = if cfg!(target_arch = "aarch64") { Backend::Avx2 } else { Backend::Neon };
    assert_eq!(backend::force(foreign), Err(backend::Error::Unavailable(foreign)));
    assert_eq!(visited.contains(&Backend::Neon), cfg!(target_arch = "aarch64"));
}
