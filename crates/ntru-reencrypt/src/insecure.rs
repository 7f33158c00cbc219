//! The paper's two schemes, for study. Never protect data with them.
//!
//! - NTRUReEncrypt ([`Ntru1171`] and its like) is broken: a delegate finds the delegator's key
//!   from a few dozen honest ciphertexts.
//! - PS-NTRUReEncrypt ([`Ps1024`] and its like) is estimated at 58 bits or fewer, and its proof
//!   does not apply to any parameters that decrypt.
//!
//! In both, a re-encryption key is f_A / f_B. Three parties make it over private channels, so that
//! no one sees two secret keys:
//!
//! ```
//! use ntru_reencrypt::insecure::Ntru1171;
//! use ntru_reencrypt::{Scheme, rand_core::UnwrapErr};
//!
//! let rng = &mut UnwrapErr(getrandom::SysRng);
//! let a = Ntru1171::keygen(rng);
//! let b = Ntru1171::keygen(rng);
//! let (offer, mask) = a.offer(rng); // A sends the offer to B, and the mask to the proxy
//! let reply = b.accept(&offer); // B sends this to the proxy
//! let a_to_b = mask.combine(&reply)?;
//!
//! let for_a = Ntru1171::encrypt(Ntru1171::public_key(&a), &[7; 32], rng);
//! let for_b = Ntru1171::reencrypt(&a_to_b, &for_a, rng)?;
//! assert_eq!(*Ntru1171::decrypt(&b, &for_b), [7; 32]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod classic;
mod encoding;
mod provable;
mod sets;

use alloc::vec::Vec;

use lattice_arith::{Coins, ct::declassify};
use peks_core::{DecodeError, Info};
use rand_core::CryptoRng;
use zeroize::Zeroizing;

pub use self::sets::*;
use crate::{HopLimit, Message, Scheme, next_hop, opaque_debug};

/// A parameter set of one of the paper's schemes. Each is a [`Scheme`].
pub trait NtruSet: sealed::Set + Clone + Send + Sync + 'static {}

mod sealed {
    use super::*;

    pub trait Set {
        type Algebra: Algebra;
        const ALGEBRA: &'static Self::Algebra;
        const FACTS: Info;
        const HOP_LIMIT: u16;
        const ELEMENT_LEN: usize;
        /// How many ring elements a ciphertext has.
        const ELEMENTS: usize;
    }

    /// What differs between the two schemes: the ring, and how small things are drawn.
    pub trait Algebra: 'static {
        /// One ring element, or several in a ciphertext. Wiped when dropped.
        type Poly: Clone + Send + Sync;

        /// Draws f = 1 + p F and p g.
        fn key_candidates(&self, coins: &mut Coins) -> Option<[Self::Poly; 2]>;
        /// Whether f and p g have the form of `key_candidates`.
        fn is_key(&self, f: &Self::Poly, p_g: &Self::Poly) -> bool;
        fn encrypt(&self, h: &Self::Poly, message: &Message, coins: &mut Coins) -> Self::Poly;
        fn reencrypt(&self, rk: &Self::Poly, c: &Self::Poly, coins: &mut Coins) -> Self::Poly;
        fn decrypt(&self, f: &Self::Poly, c: &Self::Poly) -> Zeroizing<Message>;

        fn uniform(&self, coins: &mut Coins) -> Self::Poly;
        fn mul(&self, a: &Self::Poly, b: &Self::Poly) -> Self::Poly;
        /// Its time shows only whether `a` is a unit.
        fn invert(&self, a: &Self::Poly) -> Option<Self::Poly>;
        fn pack(&self, a: &Self::Poly, out: &mut Vec<u8>);
        fn unpack(&self, bytes: &[u8], elements: usize) -> Result<Self::Poly, DecodeError>;
    }
}
use sealed::{Algebra, Set};

type Poly<S> = <<S as Set>::Algebra as Algebra>::Poly;

/// Names one run of the three-party protocol.
type Run = [u8; 16];

/// h = p g / f.
#[derive(Clone)]
pub struct PublicKey<S: NtruSet> {
    h: Poly<S>,
}

/// f, and its public key. Wiped when dropped.
#[derive(Clone)]
pub struct SecretKey<S: NtruSet> {
    public: PublicKey<S>,
    f: Poly<S>,
}

/// f_A / f_B. Wiped when dropped.
#[derive(Clone)]
pub struct ReKey<S: NtruSet> {
    rk: Poly<S>,
}

/// An encrypted message.
#[derive(Clone)]
pub struct Ciphertext<S: NtruSet> {
    hops: u16,
    c: Poly<S>,
}

/// r f_A: from the delegator to the delegate, and to no one else.
pub struct Offer<S: NtruSet>(Share<S>);

/// r: from the delegator to the proxy, and to no one else.
pub struct Mask<S: NtruSet>(Share<S>);

/// r f_A / f_B: from the delegate to the proxy, and to no one else.
pub struct Reply<S: NtruSet>(Share<S>);

struct Share<S: NtruSet> {
    run: Run,
    unit: Poly<S>,
}

opaque_debug!(
    PublicKey<S: NtruSet>, SecretKey<S: NtruSet>, ReKey<S: NtruSet>, Ciphertext<S: NtruSet>,
    Offer<S: NtruSet>, Mask<S: NtruSet>, Reply<S: NtruSet>
);

/// A mask was combined with the reply to another offer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the reply answers another offer than the one that came with this mask")]
#[non_exhaustive]
pub struct RunMismatch;

impl<S: NtruSet> SecretKey<S> {
    /// The delegator's step towards a re-encryption key.
    pub fn offer(&self, rng: &mut dyn CryptoRng) -> (Offer<S>, Mask<S>) {
        let coins = &mut Coins::from_rng(rng);
        let mut run = Run::default();
        coins.fill(&mut run);
        // Public: it only names the run.
        let run = declassify(run);
        // The paper takes any r, but the proxy must divide by it.
        let r = loop {
            let r = S::ALGEBRA.uniform(coins);
            if S::ALGEBRA.invert(&r).is_some() {
                break r;
            }
        };
        let offer = Offer(Share { run, unit: S::ALGEBRA.mul(&r, &self.f) });
        let mask = Mask(Share { run, unit: r });
        (offer, mask)
    }

    /// The delegate's step.
    pub fn accept(&self, Offer(offer): &Offer<S>) -> Reply<S> {
        Reply(Share { run: offer.run, unit: divide::<S>(&offer.unit, &self.f) })
    }
}

impl<S: NtruSet> Mask<S> {
    /// The proxy's step.
    pub fn combine(&self, Reply(reply): &Reply<S>) -> Result<ReKey<S>, RunMismatch> {
        if reply.run != self.0.run {
            return Err(RunMismatch);
        }
        Ok(ReKey { rk: divide::<S>(&reply.unit, &self.0.unit) })
    }
}

impl<S: NtruSet> ReKey<S> {
    /// The key for the opposite direction. Any proxy can compute it.
    pub fn reversed(&self) -> Self {
        Self { rk: inverse::<S>(&self.rk) }
    }
}

impl<S: NtruSet> Scheme for S {
    const INFO: Info = S::FACTS;
    const MAX_HOPS: u16 = S::HOP_LIMIT;

    type PublicKey = PublicKey<S>;
    type SecretKey = SecretKey<S>;
    type ReKey = ReKey<S>;
    type Ciphertext = Ciphertext<S>;

    fn keygen(rng: &mut dyn CryptoRng) -> SecretKey<S> {
        let coins = &mut Coins::from_rng(rng);
        loop {
            if let Some([f, p_g]) = S::ALGEBRA.key_candidates(coins)
                && let Some(f_inverse) = S::ALGEBRA.invert(&f)
            {
                return SecretKey { public: PublicKey { h: S::ALGEBRA.mul(&p_g, &f_inverse) }, f };
            }
        }
    }

    fn public_key(key: &SecretKey<S>) -> &PublicKey<S> {
        &key.public
    }

    fn encrypt(key: &PublicKey<S>, message: &Message, rng: &mut dyn CryptoRng) -> Ciphertext<S> {
        Ciphertext { hops: 0, c: S::ALGEBRA.encrypt(&key.h, message, &mut Coins::from_rng(rng)) }
    }

    fn reencrypt(
        key: &ReKey<S>,
        ciphertext: &Ciphertext<S>,
        rng: &mut dyn CryptoRng,
    ) -> Result<Ciphertext<S>, HopLimit> {
        let hops = next_hop(ciphertext.hops, S::HOP_LIMIT)?;
        let c = S::ALGEBRA.reencrypt(&key.rk, &ciphertext.c, &mut Coins::from_rng(rng));
        Ok(Ciphertext { hops, c })
    }

    fn decrypt(key: &SecretKey<S>, ciphertext: &Ciphertext<S>) -> Zeroizing<Message> {
        S::ALGEBRA.decrypt(&key.f, &ciphertext.c)
    }

    fn hops(ciphertext: &Ciphertext<S>) -> u16 {
        ciphertext.hops
    }
}

/// The experiment of the paper's Table 4: passes a message on from one new key to the next, with no
/// regard for [`Scheme::MAX_HOPS`], and counts the hops that it survives, up to `most`.
pub fn hops_survived<S: NtruSet>(most: usize, rng: &mut dyn CryptoRng) -> usize {
    let coins = &mut Coins::from_rng(rng);
    let mut message = Message::default();
    coins.fill(&mut message);
    let mut holder = S::keygen(coins);
    let mut c = S::ALGEBRA.encrypt(&holder.public.h, &message, coins);
    for hops in 0..most {
        let delegate = S::keygen(coins);
        c = S::ALGEBRA.reencrypt(&divide::<S>(&holder.f, &delegate.f), &c, coins);
        if *S::ALGEBRA.decrypt(&delegate.f, &c) != message {
            return hops;
        }
        holder = delegate;
    }
    most
}

fn inverse<S: NtruSet>(unit: &Poly<S>) -> Poly<S> {
    S::ALGEBRA.invert(unit).expect("keys and shares are made and decoded as units")
}

fn divide<S: NtruSet>(a: &Poly<S>, unit: &Poly<S>) -> Poly<S> {
    S::ALGEBRA.mul(a, &inverse::<S>(unit))
}

#[cfg(test)]
mod tests {
    use peks_core::Encoding;

    use super::*;
    use crate::testing::coins;

    #[test]
    fn a_message_survives_its_limit_of_hops_and_fails_some_way_past_it() {
        let rng = &mut coins(1);
        let hops: Vec<_> = (0..20).map(|_| hops_survived::<Ntru439>(100, rng)).collect();
        assert!(hops.iter().all(|&hops| hops >= Ntru439::MAX_HOPS.into()), "{hops:?}");
        // The paper's mean is 5.
        assert!((4 * 20..9 * 20).contains(&hops.iter().sum::<usize>()), "{hops:?}");
        assert_eq!(hops_survived::<Ps32>(100, rng), 100);
    }

    #[test]
    fn three_parties_reach_the_quotient_of_the_keys_by_fresh_messages() {
        fn check<S: NtruSet>() {
            let a = S::keygen(&mut coins(1));
            let b = S::keygen(&mut coins(2));
            let quotient = ReKey::<S> { rk: divide::<S>(&a.f, &b.f) }.to_bytes();
            let [first, second] = [3, 4].map(|seed| {
                let (offer, mask) = a.offer(&mut coins(seed));
                let reply = b.accept(&offer);
                assert_eq!(mask.combine(&reply).unwrap().to_bytes(), quotient);
                [offer.0, mask.0, reply.0].map(|share| ReKey::<S> { rk: share.unit }.to_bytes())
            });
            assert!(first.iter().all(|message| !second.contains(message)));
        }
        check::<Ntru439>();
        check::<Ntru1171Product>();
        check::<Ps32>();
        check::<Ps1024>();
    }
}
