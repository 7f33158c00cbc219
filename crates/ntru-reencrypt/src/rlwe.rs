//! The default scheme: ring-LWE encryption, re-encrypted by key switching.
//!
//! A ciphertext is a pair (c0, c1) with c0 + c1 s = floor(q/2) M + noise. Only the 256 coefficients
//! of c0 that carry the message are kept. Keys are in the NTT domain, ciphertexts are not.

mod encoding;
#[cfg(test)]
mod statistics;

use alloc::vec::Vec;

use lattice_arith::ct::{Secret, declassify, declassify_slice};
use lattice_arith::rlwe::{self, DEGREE, Q, RING};
use lattice_arith::{Coins, sample::WideGaussian};
use peks_core::{Info, Lwe, Problem};
use rand_core::CryptoRng;
use zeroize::Zeroizing;

use crate::{HopLimit, MESSAGE_BITS, Message, Scheme, bits, from_bits, next_hop, opaque_debug};

/// Key switching rounds away the low bits of c1, and cuts the rest into signed digits.
const DROPPED_BITS: usize = 18;
const DIGIT_BITS: usize = 11;
const DIGITS: usize = 4;

/// Hides the noise of key switching, which depends on the delegator's key, from the delegate.
static FLOOD: WideGaussian = WideGaussian::new(1.5 * (1u64 << 52) as f64);

/// Ring-LWE key switching: one-way delegation, 128 hops, an estimated 218 bits.
///
/// Use a re-encryption key at most 2^32 times. The parameters have had no outside review.
#[derive(Clone, Copy, Debug)]
pub enum Rlwe {}

/// (a, b = e - a s), with a expanded from a seed.
#[derive(Clone)]
pub struct PublicKey {
    seed: [u8; 32],
    a: Vec<u64>,
    b: Vec<u64>,
}

/// s, and its public key. Wiped when dropped.
#[derive(Clone)]
pub struct SecretKey {
    public: PublicKey,
    s: Secret<u64>,
}

/// The delegator's s, once for each digit, encrypted to the delegate. Wiped when dropped.
#[derive(Clone)]
pub struct ReKey {
    digits: [Pair; DIGITS],
    to: PublicKey,
}

/// An encrypted message.
#[derive(Clone, PartialEq, Eq)]
pub struct Ciphertext {
    hops: u16,
    c0: Vec<u64>,
    c1: Vec<u64>,
}

opaque_debug!(PublicKey, SecretKey, ReKey, Ciphertext);

type Pair = [Secret<u64>; 2];

impl Rlwe {
    /// Makes the key with which a proxy re-encrypts from one key to another. The delegate takes no
    /// part, and it does not work in the other direction.
    ///
    /// The result is an encryption of `from`. Ring-LWE is not known to cover a cycle of such keys,
    /// such as one from A to B beside one from B to A.
    pub fn rekey(from: &SecretKey, to: &PublicKey, rng: &mut dyn CryptoRng) -> ReKey {
        let coins = &mut Coins::from_rng(rng);
        let digits = core::array::from_fn(|j| {
            // K_j encrypts s times the weight of digit j.
            let mut scaled = from.s.clone();
            RING.modulus().scale(&mut scaled, 1 << (DROPPED_BITS + DIGIT_BITS * j));
            let mut pair = add_zero(to, [scaled, Secret::zeroed(DEGREE)], DEGREE, coins);
            pair.iter_mut().for_each(|part| RING.forward(part));
            pair
        });
        ReKey { digits, to: to.clone() }
    }
}

impl Scheme for Rlwe {
    const INFO: Info = Info {
        name: "rlwe",
        assumption: "ring-LWE",
        security_bits: 218,
        claimed_bits: None,
        problems: || {
            let lwe = Lwe::new(DEGREE, Q as f64, rlwe::SIGMA, 2 * DEGREE);
            alloc::vec![Problem::Lwe("the key, or a ciphertext", lwe)]
        },
        leakage: "the count of hops",
        insecure: None,
    };
    const MAX_HOPS: u16 = 128;

    type PublicKey = PublicKey;
    type SecretKey = SecretKey;
    type ReKey = ReKey;
    type Ciphertext = Ciphertext;

    fn keygen(rng: &mut dyn CryptoRng) -> SecretKey {
        let coins = &mut Coins::from_rng(rng);
        let mut seed = [0; 32];
        coins.fill(&mut seed);
        // Declassified: the seed is part of the public key.
        let seed = declassify(seed);
        let a = rlwe::expand(&seed, 0);
        let s = transformed_noise(coins);
        let mut b = transformed_noise(coins);
        let mut product = s.clone();
        RING.modulus().mul(&mut product, &a);
        RING.modulus().sub(&mut b, &product);
        SecretKey { public: PublicKey { seed, a, b: publish(&b) }, s }
    }

    fn public_key(key: &SecretKey) -> &PublicKey {
        &key.public
    }

    fn encrypt(key: &PublicKey, message: &Message, rng: &mut dyn CryptoRng) -> Ciphertext {
        let [mut c0, c1] = add_zero(key, zero_pair(), MESSAGE_BITS, &mut Coins::from_rng(rng));
        let mut scaled = Secret::zeroed(MESSAGE_BITS);
        scaled.iter_mut().zip(bits(message)).for_each(|(x, bit)| *x = bit.into());
        RING.modulus().scale(&mut scaled, Q / 2);
        RING.modulus().add(&mut c0[..MESSAGE_BITS], &scaled);
        Ciphertext { hops: 0, c0: publish(&c0[..MESSAGE_BITS]), c1: publish(&c1) }
    }

    fn reencrypt(
        key: &ReKey,
        ciphertext: &Ciphertext,
        rng: &mut dyn CryptoRng,
    ) -> Result<Ciphertext, HopLimit> {
        let hops = next_hop(ciphertext.hops, Self::MAX_HOPS)?;
        let coins = &mut Coins::from_rng(rng);
        let [mut c0, c1] = switch_key(key, ciphertext, coins);
        let c0 = &mut c0[..MESSAGE_BITS];
        RING.modulus().add(c0, &rlwe::flood(coins, &FLOOD, MESSAGE_BITS));
        Ok(Ciphertext { hops, c0: publish(c0), c1: publish(&c1) })
    }

    fn decrypt(key: &SecretKey, ciphertext: &Ciphertext) -> Zeroizing<Message> {
        const QUARTER: i64 = (Q / 4) as i64;
        // A bit is 1 where the phase lies outside [-q/4, q/4], which the sign bits tell.
        let outside = |x: &i64| (QUARTER.wrapping_sub(*x) | QUARTER.wrapping_add(*x)) >> 63 & 1;
        from_bits(phase(key, &ciphertext.c0, &ciphertext.c1).iter().map(|x| outside(x) as u8))
    }

    fn hops(ciphertext: &Ciphertext) -> u16 {
        ciphertext.hops
    }
}

/// Adds (b u + e0, a u + e1), a fresh encryption of zero, to a pair in the NTT domain, and returns
/// coefficients. Only the first `kept` of c0 get their noise, so only they may be published.
fn add_zero(key: &PublicKey, mut pair: Pair, kept: usize, coins: &mut Coins) -> Pair {
    let u = transformed_noise(coins);
    for (part, (factor, len)) in pair.iter_mut().zip([(&key.b, kept), (&key.a, DEGREE)]) {
        RING.modulus().mul_add(part, factor, &u);
        RING.inverse(part);
        RING.modulus().add(&mut part[..len], &rlwe::noise(coins, len));
    }
    pair
}

/// (c0, 0) + sum of d_j K_j + an encryption of zero, for the digits d_j of c1. It still needs
/// its flood.
fn switch_key(key: &ReKey, ciphertext: &Ciphertext, coins: &mut Coins) -> Pair {
    let mut rest = rlwe::centre(&ciphertext.c1);
    rest.iter_mut().for_each(|x| *x = round_off(*x, DROPPED_BITS));
    let mut digit = alloc::vec![0; DEGREE];
    let mut sum = zero_pair();
    for (j, k_j) in key.digits.iter().enumerate() {
        for (digit, rest) in digit.iter_mut().zip(rest.iter_mut()) {
            // Rounding makes the digit signed, and so half as large. The last takes all that is
            // left.
            let higher = if j + 1 < DIGITS { round_off(*rest, DIGIT_BITS) } else { 0 };
            *digit = (*rest - (higher << DIGIT_BITS)) as i32;
            *rest = higher;
        }
        let mut d_j = rlwe::lift(&digit, DEGREE);
        RING.forward(&mut d_j);
        sum.iter_mut().zip(k_j).for_each(|(sum, k)| RING.modulus().mul_add(sum, &d_j, k));
    }
    let mut pair = add_zero(&key.to, sum, MESSAGE_BITS, coins);
    RING.modulus().add(&mut pair[0][..MESSAGE_BITS], &ciphertext.c0);
    pair
}

/// c0 + c1 s, centred, as far as c0 goes.
fn phase(key: &SecretKey, c0: &[u64], c1: &[u64]) -> Secret<i64> {
    let mut sum = Secret::from(c1);
    RING.forward(&mut sum);
    RING.modulus().mul(&mut sum, &key.s);
    RING.inverse(&mut sum);
    RING.modulus().add(&mut sum[..c0.len()], c0);
    rlwe::centre(&sum[..c0.len()])
}

fn round_off(x: i64, bits: usize) -> i64 {
    (x + (1 << (bits - 1))) >> bits
}

fn transformed_noise(coins: &mut Coins) -> Secret<u64> {
    let mut noise = rlwe::noise(coins, DEGREE);
    RING.forward(&mut noise);
    noise
}

fn zero_pair() -> Pair {
    [Secret::zeroed(DEGREE), Secret::zeroed(DEGREE)]
}

/// Copies out a ring-LWE sample, which anyone may see.
fn publish(sample: &[u64]) -> Vec<u64> {
    let mut public = sample.to_vec();
    declassify_slice(&mut public);
    public
}
