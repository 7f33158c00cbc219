//! A private scalar product. X holds a vector x and Y a vector y; after one message each way, X
//! knows <x, y>, and neither has learnt more of the other's vector.
//!
//! ```
//! use scalar_product::{Offer, Ring, Terms, rand_core::UnwrapErr};
//!
//! let rng = &mut UnwrapErr(getrandom::SysRng);
//! // Public: three entries a side, none larger than 100.
//! let terms = Terms::<Ring>::new(3, 100, 100)?;
//!
//! let (state, offer) = terms.offer(&[1, -2, 3], rng)?; // X
//! let answer = Offer::<Ring>::from_bytes(&offer.to_bytes())?.answer(&[40, 5, 6], rng)?; // Y
//! assert_eq!(state.result(&answer)?, 48); // X
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Ring`] is the protocol to use. That of Rahulamathavan et al., "Scalar Product Lattice
//! Computation for Efficient Privacy-Preserving Systems", is in [`insecure`].
//!
//! # What no protocol here resists
//!
//! - **A party that cheats.** Y can force any result, and X can read several entries of y in one
//!   run by choosing x out of bounds. The channel must be authenticated.
//! - **The result itself.** A unit vector x reads one entry of y, and as many runs as entries
//!   reveal all of it. Y must limit how often it answers.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;
#[cfg(test)]
extern crate std;

mod encoding;
mod engine;
pub mod insecure;
mod ring;

use alloc::vec::Vec;
use core::fmt;
use core::marker::PhantomData;
use core::ops::RangeInclusive;

use lattice_arith::Coins;
use lattice_arith::ct::{Secret, declassify, declassify_slice};
pub use peks_core::{DecodeError, Info};
pub use rand_core;
use rand_core::CryptoRng;

use crate::engine::{Sealed, Shape};
pub use crate::ring::Ring;

/// A protocol at one parameter set. Only this crate can add one.
pub trait Protocol: Sealed + 'static {
    /// Its name and estimated security.
    const INFO: Info;
    /// The most entries that a vector may have.
    const MAX_LEN: usize;
}

/// What both parties know: the vectors' length, and bounds on the size of their entries.
pub struct Terms<P = Ring> {
    shape: Shape,
    protocol: PhantomData<P>,
}

/// X's message to Y.
pub struct Offer<P = Ring> {
    terms: Terms<P>,
    id: OfferId,
    u: Vec<u64>,
}

/// Y's message to X.
pub struct Answer<P = Ring> {
    terms: Terms<P>,
    id: OfferId,
    reply: Vec<u64>,
}

/// What X keeps until the answer comes. It holds x, and is wiped when dropped.
pub struct State<P = Ring> {
    terms: Terms<P>,
    id: OfferId,
    blinded_x: Secret<i32>,
}

/// The hash of an offer.
type OfferId = [u8; 32];

/// Why a step was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The protocol takes no vectors of this length.
    #[error("a vector must have from 1 to {max} entries, not {found}")]
    UnsupportedLength {
        /// The length asked for.
        found: usize,
        /// [`Protocol::MAX_LEN`].
        max: usize,
    },
    /// A bound is zero, or the bounds leave the noise too little room.
    #[error("the bounds do not suit vectors of this length: lower them, but keep them above 0")]
    Bounds,
    /// A vector is longer or shorter than the terms say.
    #[error("the vector has {found} entries, where {expected} were agreed")]
    UnequalLengths {
        /// The length in the terms.
        expected: usize,
        /// The length of the vector.
        found: usize,
    },
    /// An entry lies outside its range.
    #[error("the entry at index {index} is outside the range {min} to {max}")]
    OutOfRange {
        /// The first such entry, counted from 0.
        index: usize,
        /// The least value allowed.
        min: i32,
        /// The greatest value allowed.
        max: i32,
    },
    /// The answer and the state come from different runs.
    #[error("it answers another offer than the one that this state was made with")]
    OtherOffer,
    /// The result is one that no vectors within the bounds have.
    #[error("it gives an impossible result, so it was not made by following the protocol")]
    Impossible,
}

impl<P: Protocol> Terms<P> {
    /// Terms for vectors of `len` entries, with |x_i| <= `x_bound` and |y_i| <= `y_bound`. The
    /// paper's protocol takes no negative entries.
    pub fn new(len: usize, x_bound: u32, y_bound: u32) -> Result<Self, Error> {
        if !(1..=P::MAX_LEN).contains(&len) {
            return Err(Error::UnsupportedLength { found: len, max: P::MAX_LEN });
        }
        let shape = Shape { len, x_bound, y_bound };
        let fit = [x_bound, y_bound].iter().all(|bound| (1..1 << 31).contains(bound));
        if !(fit && P::ENGINE.admits(shape)) {
            return Err(Error::Bounds);
        }
        Ok(Self { shape, protocol: PhantomData })
    }

    /// The largest equal bounds for this length. They say nothing about either vector.
    pub fn widest(len: usize) -> Result<Self, Error> {
        Self::largest(|bound| Self::new(len, bound, bound))
    }

    /// The largest bound on y that goes with this bound on x.
    pub fn widest_for(len: usize, x_bound: u32) -> Result<Self, Error> {
        Self::largest(|bound| Self::new(len, x_bound, bound))
    }

    /// The length of both vectors.
    pub fn entries(&self) -> usize {
        self.shape.len
    }

    /// The values that an entry of x may take.
    pub fn x_range(&self) -> RangeInclusive<i32> {
        P::ENGINE.range(self.shape.x_bound)
    }

    /// The values that an entry of y may take.
    pub fn y_range(&self) -> RangeInclusive<i32> {
        P::ENGINE.range(self.shape.y_bound)
    }

    /// X's first step: keep the state, and send the offer to Y.
    pub fn offer(self, x: &[i32], rng: &mut dyn CryptoRng) -> Result<(State<P>, Offer<P>), Error> {
        check_vector(x, self.shape.len, self.x_range())?;
        let (blinded_x, mut u) = P::ENGINE.offer(x, &mut Coins::from_rng(rng));
        // Declassified: u is sent to Y.
        declassify_slice(&mut u);
        let offer = Offer::new(self, u);
        Ok((State { terms: self, id: offer.id, blinded_x }, offer))
    }

    fn largest(with_bound: impl Fn(u32) -> Result<Self, Error>) -> Result<Self, Error> {
        // A binary search, which sets each bit that it can from the top down.
        let mut bound = 0;
        for bit in (0..31).rev() {
            let raised = bound | 1 << bit;
            if with_bound(raised).is_ok() {
                bound = raised;
            }
        }
        with_bound(bound)
    }
}

impl<P: Protocol> Offer<P> {
    /// The terms that X chose.
    pub fn terms(&self) -> Terms<P> {
        self.terms
    }

    /// Y's step: send the answer to X.
    pub fn answer(&self, y: &[i32], rng: &mut dyn CryptoRng) -> Result<Answer<P>, Error> {
        let terms = self.terms;
        let id = self.id;
        check_vector(y, terms.shape.len, terms.y_range())?;
        let mut reply = P::ENGINE.answer(terms.shape, &self.u, y, &mut Coins::from_rng(rng));
        // Declassified: the reply is sent to X.
        declassify_slice(&mut reply);
        Ok(Answer { terms, id, reply })
    }
}

impl<P: Protocol> Answer<P> {
    /// The terms of the offer that it answers.
    pub fn terms(&self) -> Terms<P> {
        self.terms
    }
}

impl<P: Protocol> State<P> {
    /// The terms of its offer.
    pub fn terms(&self) -> Terms<P> {
        self.terms
    }

    /// X's last step: <x, y>.
    pub fn result(&self, answer: &Answer<P>) -> Result<i64, Error> {
        let shape = self.terms.shape;
        if answer.id != self.id || answer.terms.shape != shape {
            return Err(Error::OtherOffer);
        }
        let result = P::ENGINE.result(shape, &self.blinded_x, &answer.reply);
        let possible = declassify(u128::from(result.unsigned_abs()) <= shape.largest_result());
        if possible { Ok(result) } else { Err(Error::Impossible) }
    }
}

/// Reads the whole vector before it looks for the entry to name, so a valid one leaks nothing.
fn check_vector(vector: &[i32], expected: usize, range: RangeInclusive<i32>) -> Result<(), Error> {
    if vector.len() != expected {
        return Err(Error::UnequalLengths { expected, found: vector.len() });
    }
    let min = *range.start();
    let max = *range.end();
    // One of the two margins is negative exactly if x is out of range.
    let margins =
        |x: i32| i64::from(x).wrapping_sub(min.into()) | i64::from(max).wrapping_sub(x.into());
    if declassify(vector.iter().fold(0, |signs, &x| signs | margins(x)) >= 0) {
        return Ok(());
    }
    let index = vector.iter().take_while(|x| range.contains(x)).count();
    Err(Error::OutOfRange { index, min, max })
}

impl<P> Clone for Terms<P> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<P> Copy for Terms<P> {}

impl<P: Protocol> fmt::Debug for Terms<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let x = self.x_range();
        let y = self.y_range();
        write!(f, "{}: {} entries, x in {x:?}, y in {y:?}", P::INFO.name, self.shape.len)
    }
}

macro_rules! debug_by_terms {
    ($($name:ident),*) => {$(
        impl<P: Protocol> fmt::Debug for $name<P> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_tuple(stringify!($name)).field(&self.terms).finish()
            }
        }
    )*};
}
debug_by_terms!(Offer, Answer, State);
