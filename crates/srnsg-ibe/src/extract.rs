//! Extract (Algorithms 4 to 10): a short y with y0 + e + a y1 + b0 y2 + b1 y3 = H(id).
//!
//! Five different keys for one identity decrypt everyone's ciphertexts, so the coins are a function
//! of the identity. That makes every operation here, and its order, part of the key format.

use alloc::vec::Vec;
use core::marker::PhantomData;

use lattice_arith::ct::{self, Secret};
use lattice_arith::perturbation::GadgetTrapdoor;
use lattice_arith::sample::{self, NarrowGaussian};
use lattice_arith::{Coins, float, hash, pack};
use peks_core::{DecodeError, Encoding};
use zeroize::Zeroizing;

use crate::opaque_debug;
use crate::parameters::{Parameters, R_BAR, Set};
use crate::ring::Spectrum;
use crate::setup::MasterKey;

static SAMPLER: NarrowGaussian = NarrowGaussian::new(R_BAR);

impl<P: Parameters> MasterKey<P> {
    /// Makes the key of an identity, which is the same every time and on every machine.
    pub fn extract(&self, identity: &[u8]) -> Result<UserKey<P>, ExtractError> {
        let public = self.public_key();
        let seed = public.identity_seed(identity);
        let u = P::SET.uniform(&seed);
        let coins = Zeroizing::new(hash::keyed(&*self.secret, "srnsg v1 extract", &[&*seed]));
        let mut coins = Coins::new(&coins);
        loop {
            let y = preimage(P::SET, &self.trapdoor, &public.row, &u, &mut coins)?;
            // Dec needs no y0, so the key leaves it out.
            if fits(P::SET, &y[P::SET.n..]) {
                return Ok(UserKey::new(y[P::SET.n..].into()));
            }
        }
    }
}

/// What decrypts one identity's ciphertexts. It is wiped when dropped.
#[derive(Clone)]
pub struct UserKey<P> {
    /// (y1, y2, y3).
    y: Secret<i32>,
    pub(crate) spectrum: Spectrum,
    set: PhantomData<P>,
}

impl<P: Parameters> UserKey<P> {
    fn new(y: Secret<i32>) -> Self {
        Self { spectrum: P::SET.transform(&y), y, set: PhantomData }
    }
}

impl<P: Parameters> Encoding for UserKey<P> {
    const LEN: usize = {
        let [y1, y2, y3] = P::SET.key_bits;
        pack::packed_len(P::SET.n, y1 + y2 + y3)
    };

    fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        let mut bytes = Zeroizing::new(Vec::with_capacity(Self::LEN));
        for (y, bits) in self.y.chunks_exact(P::SET.n).zip(P::SET.key_bits) {
            pack::pack_i32(y, bits, &mut bytes);
        }
        bytes
    }

    fn from_bytes(mut bytes: &[u8]) -> Result<Self, DecodeError> {
        if bytes.len() != Self::LEN {
            return Err(DecodeError::Length);
        }
        let mut y = Secret::zeroed(3 * P::SET.n);
        for (y, bits) in y.chunks_exact_mut(P::SET.n).zip(P::SET.key_bits) {
            let (packed, rest) = bytes.split_at(pack::packed_len(y.len(), bits));
            pack::unpack_i32(packed, bits, y).map_err(|_| DecodeError::Range)?;
            bytes = rest;
        }
        Ok(Self::new(y))
    }
}

opaque_debug!(UserKey);

/// A key failed its own check and was withheld, since a wrong one can reveal the master key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the user key failed its self-check: the master key is damaged or this machine is faulty")]
pub struct ExtractError;

/// Samples (y0, y1, y2, y3), and checks it against u.
pub(crate) fn preimage(
    set: &Set,
    trapdoor: &GadgetTrapdoor,
    row: &[f64],
    u: &[u32],
    coins: &mut Coins,
) -> Result<Secret<i32>, ExtractError> {
    let remainder = |y: &[i32]| {
        let mut v = Secret::from(u);
        set.q.sub(&mut v, &set.lift(&y[..set.n]));
        set.q.sub(&mut v, &set.dot(row, &set.transform(&y[set.n..])));
        v
    };
    let narrow = |y: &[i64]| y.iter().map(|&y| y as i32).collect::<Secret<_>>();

    let mut y = perturbation(set, trapdoor, coins);
    let (z, e) = gadget(set, &remainder(&narrow(&y)), coins);
    trapdoor.add_image(&mut y, &z);
    let y = narrow(&y);

    // Floating point made y, so check in exact arithmetic that it leaves e of u.
    let difference = remainder(&y).iter().zip(e.iter()).fold(0, |bits, (a, b)| bits | (a ^ b));
    if ct::declassify(difference == 0) { Ok(y) } else { Err(ExtractError) }
}

/// SampleP: (p0, p1, p2, p3).
fn perturbation(set: &Set, trapdoor: &GadgetTrapdoor, coins: &mut Coins) -> Secret<i64> {
    let mut p = Secret::zeroed(4 * set.n);
    let (upper, lower) = p.split_at_mut(2 * set.n);

    // The integer sampler adds r-bar squared to the variance of these centres.
    let width = float::sqrt(set.widths().lower_variance() - R_BAR * R_BAR);
    let mut centres = normals(coins, lower.len());
    centres.iter_mut().for_each(|x| *x *= width);
    sample_z(coins, &centres, lower);

    let centres = trapdoor.centres(lower, normals(coins, upper.len()));
    sample_z(coins, &centres, upper);
    p
}

/// ApproxGadget on each coefficient: Gaussian (z0, z1) and centred e with p z0 + p g z1 + e = v.
pub(crate) fn gadget(set: &Set, v: &[u32], coins: &mut Coins) -> (Secret<i64>, Secret<u32>) {
    // t is v / p, rounded to the nearest.
    let mut t: Secret<u32> = v.iter().map(|_| set.p() / 2).collect();
    set.q.add(&mut t, v);
    set.q.quantize(&mut t, 2 * set.log_g);
    let mut e = Secret::from(v);
    set.q.sub(&mut e, &t.iter().map(|t| t * set.p()).collect::<Secret<_>>());

    let mut t: Secret<i64> = t.iter().map(|&t| t.into()).collect();
    let mut z = Secret::zeroed(2 * v.len());
    let step = -1.0 / f64::from(set.g());
    for z in z.chunks_exact_mut(v.len()) {
        sample_z(coins, &t.iter().map(|&t| t as f64 * step).collect::<Secret<_>>(), z);
        for (z, t) in z.iter_mut().zip(t.iter_mut()) {
            // With k the sample, z = t + g k, and (t - z) / g = -k is carried to the next digit.
            let k = *z;
            *z = *t + (k << set.log_g);
            *t = -k;
        }
    }
    (z, e)
}

pub(crate) fn sample_z(coins: &mut Coins, centres: &[f64], out: &mut [i64]) {
    SAMPLER.fill(coins, centres, out);
}

fn normals(coins: &mut Coins, len: usize) -> Secret<f64> {
    let mut values = Secret::zeroed(len);
    sample::normals(coins, &mut values);
    values
}

/// Whether (y1, y2, y3) can be stored. It cannot, at worst, one time in 2^28.
pub(crate) fn fits(set: &Set, y: &[i32]) -> bool {
    // Adding half the range moves a value that fits into [0, 2^bits).
    let excess = y.chunks_exact(set.n).zip(set.key_bits).fold(0, |excess, (y, bits)| {
        y.iter().fold(excess, |excess, y| excess | (y + (1 << (bits - 1))) >> bits)
    });
    ct::declassify(excess == 0)
}
