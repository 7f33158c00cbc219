//! Setup (Algorithm 3), and the two keys that it makes.

use alloc::vec::Vec;
use core::iter::repeat_n;
use core::marker::PhantomData;

use lattice_arith::ct::{self, Secret};
use lattice_arith::perturbation::GadgetTrapdoor;
use lattice_arith::{Coins, backend, hash, pack};
use peks_core::{DecodeError, Encoding};
use rand_core::CryptoRng;
use zeroize::Zeroizing;

use crate::opaque_debug;
use crate::parameters::{Parameters, Set};
use crate::ring::{Spectrum, chi};

/// The width of a stored coefficient of R.
const R_BITS: u32 = 2;

/// Makes an authority's key pair.
pub fn setup<P: Parameters>(rng: &mut dyn CryptoRng) -> (PublicKey<P>, MasterKey<P>) {
    let mut coins = Coins::from_rng(rng);
    let mut secret = Zeroizing::new([0; 32]);
    coins.fill(&mut *secret);
    let master = MasterKey::new(secret, draw_trapdoor(P::SET, &mut coins))
        .expect("the trapdoor bound keeps the covariance positive");
    (master.public.clone(), master)
}

/// What senders encrypt with, to any identity.
#[derive(Clone)]
pub struct PublicKey<P> {
    seed: [u8; 32],
    b: Vec<u32>,
    /// (a, b0, b1).
    pub(crate) row: Spectrum,
    digest: [u8; 32],
    set: PhantomData<P>,
}

impl<P: Parameters> PublicKey<P> {
    fn new(seed: [u8; 32], a: &[u32], b: Vec<u32>) -> Self {
        let row = P::SET.transform(&P::SET.centre(&[a, &b].concat()));
        let mut key = Self { seed, b, row, digest: [0; 32], set: PhantomData };
        key.digest = hash::digest("srnsg v1 public key", &[&key.to_bytes()]);
        key
    }

    /// The seed of H(id). The digest of the key also fixes the parameter set.
    pub(crate) fn identity_seed(&self, identity: &[u8]) -> Zeroizing<[u8; 32]> {
        Zeroizing::new(hash::digest("srnsg v1 identity", &[&self.digest, identity]))
    }
}

impl<P: Parameters> Encoding for PublicKey<P> {
    const LEN: usize = 32 + P::SET.packed_len(2 * P::SET.n);

    fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        let mut bytes = self.seed.to_vec();
        P::SET.pack(&self.b, &mut bytes);
        Zeroizing::new(bytes)
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        let (seed, b) = bytes.split_first_chunk().ok_or(DecodeError::Length)?;
        Ok(Self::new(*seed, &P::SET.uniform(seed), P::SET.unpack(b, 2 * P::SET.n)?))
    }
}

impl<P> PartialEq for PublicKey<P> {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

impl<P> Eq for PublicKey<P> {}

opaque_debug!(PublicKey);

/// What extracts every identity's key. It is wiped when dropped.
#[derive(Clone)]
pub struct MasterKey<P> {
    /// The key of Extract's coins. The public seed derives from it, so that a changed secret is
    /// another public key, and never a second user key for an identity.
    pub(crate) secret: Zeroizing<[u8; 32]>,
    /// R00, R01, R10, R11.
    pub(crate) r: Secret<i32>,
    pub(crate) trapdoor: GadgetTrapdoor,
    public: PublicKey<P>,
}

impl<P: Parameters> MasterKey<P> {
    /// The other half of the pair.
    pub fn public_key(&self) -> &PublicKey<P> {
        &self.public
    }

    fn new(secret: Zeroizing<[u8; 32]>, r: Secret<i32>) -> Option<Self> {
        let set = P::SET;
        let trapdoor = GadgetTrapdoor::new(&r, set.n, 2, set.widths())?;
        // Declassified: the seed is part of the public key.
        let seed = ct::declassify(hash::keyed(&*secret, "srnsg v1 public seed", &[]));
        let a = set.uniform(&seed);
        let public = PublicKey::new(seed, &a, hide_gadget(set, &a, &r));
        Some(Self { secret, r, trapdoor, public })
    }
}

impl<P: Parameters> Encoding for MasterKey<P> {
    const LEN: usize = 32 + pack::packed_len(4 * P::SET.n, R_BITS) + 32;

    fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        let mut bytes = Zeroizing::new(Vec::with_capacity(Self::LEN));
        bytes.extend_from_slice(&*self.secret);
        pack::pack_i32(&self.r, R_BITS, &mut bytes);
        bytes.extend_from_slice(&self.public.digest);
        bytes
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        let (secret, rest) = bytes.split_first_chunk().ok_or(DecodeError::Length)?;
        let (r, digest) = rest.split_last_chunk().ok_or(DecodeError::Length)?;
        // Declassified: it is the digest of the public key.
        let digest = ct::declassify(*digest);
        Self::new(Zeroizing::new(*secret), decode_trapdoor(P::SET, r)?)
            .filter(|key| key.public.digest == digest)
            .ok_or(DecodeError::Inconsistent)
    }
}

opaque_debug!(MasterKey);

/// b_j = p g^j - R0j - a R1j.
fn hide_gadget(set: &Set, a: &[u32], r: &[i32]) -> Vec<u32> {
    let n = set.n;
    let a = set.transform(&set.centre(a));
    let mut b = alloc::vec![0; 2 * n];
    b[0] = set.p();
    b[n] = set.p() * set.g();
    let (upper, lower) = r.split_at(2 * n);
    set.q.sub(&mut b, &set.lift(upper));
    for (b, lower) in b.chunks_exact_mut(n).zip(lower.chunks_exact(n)) {
        set.q.sub(b, &set.dot(&a, &set.transform(lower)));
    }
    // Declassified: b is part of the public key.
    ct::declassify_slice(&mut b);
    b
}

/// Draws R within the trapdoor bound.
///
/// Drawing whole matrices, as the paper does, takes about 160,000 tries at NIST-5. Pairing each
/// column with every earlier one takes about 500 columns.
fn draw_trapdoor(set: &Set, coins: &mut Coins) -> Secret<i32> {
    let mut survivors = Vec::<Column>::new();
    loop {
        let Some(right) = Column::new(set, chi(coins, 2 * set.n)) else { continue };
        if let Some(left) = survivors.iter().find(|left| left.pairs_with(&right)) {
            let [left, right] = [left, &right].map(|column| column.coefficients.split_at(set.n));
            // R is stored by rows.
            return [left.0, right.0, left.1, right.1].concat().into();
        }
        survivors.push(right);
    }
}

fn decode_trapdoor(set: &Set, bytes: &[u8]) -> Result<Secret<i32>, DecodeError> {
    let n = set.n;
    let mut r = Secret::zeroed(4 * n);
    pack::unpack_i32(bytes, R_BITS, &mut r).map_err(|_| DecodeError::Length)?;
    // Two bits hold -2 to 1, so only -2 needs to be refused.
    let ternary = ct::declassify(r.iter().fold(0, |signs, x| signs | (x + 1)) >= 0);
    let column =
        |j: usize| Column::new(set, [&r[j * n..][..n], &r[(j + 2) * n..][..n]].concat().into());
    match (column(0), column(1)) {
        (Some(left), Some(right)) if ternary && left.pairs_with(&right) => Ok(r),
        _ => Err(DecodeError::Range),
    }
}

/// A column of R that is short enough on its own.
///
/// Its two tests read every slot, so their time shows the verdict and not where it fell.
struct Column {
    coefficients: Secret<i32>,
    spectrum: Spectrum,
    /// For each slot, the bound less the column's squared norm.
    slack: Secret<f64>,
}

impl Column {
    fn new(set: &Set, coefficients: Secret<i32>) -> Option<Self> {
        let spectrum = set.transform(&coefficients);
        let mut slack: Secret<f64> = repeat_n(set.trapdoor_bound(), set.n / 2).collect();
        for part in parts(&spectrum) {
            slack.iter_mut().zip(part).for_each(|(slack, x)| *slack -= x * x);
        }
        let short = slack.iter().fold(true, |all, &slack| all & (slack > 0.0));
        ct::declassify(short).then_some(Self { coefficients, spectrum, slack })
    }

    /// Whether `bound I - R* R` has a positive determinant in every slot, and so is definite.
    fn pairs_with(&self, other: &Self) -> bool {
        let [a, b, c, d] = parts(&self.spectrum);
        let [e, f, g, h] = parts(&other.spectrum);
        let left = &self.slack[..a.len()];
        let right = &other.slack[..a.len()];
        ct::declassify(backend::vectorised(
            #[inline(always)]
            || {
                let mut positive = true;
                for k in 0..a.len() {
                    // The columns' inner product: (a + ib) (e - if) + (c + id) (g - ih).
                    let re = a[k] * e[k] + b[k] * f[k] + (c[k] * g[k] + d[k] * h[k]);
                    let im = b[k] * e[k] - a[k] * f[k] + (d[k] * g[k] - c[k] * h[k]);
                    positive &= left[k] * right[k] > re * re + im * im;
                }
                positive
            },
        ))
    }
}

/// The real and imaginary parts of a column's upper entry, then those of its lower.
fn parts(spectrum: &[f64]) -> [&[f64]; 4] {
    let slots = spectrum.len() / 4;
    [0, 1, 2, 3].map(|i| &spectrum[i * slots..][..slots])
}
