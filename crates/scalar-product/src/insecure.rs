//! The paper's protocol, on entries from 0 up, for study. Never protect data with it.
//!
//! Most of its parameter sets are far weaker than it claims. And its first message is a fixed
//! function of x, so Y can test guesses and see repeats. Each set here repairs that by appending
//! random bits to x; [`Literal`] leaves it as printed.
//!
//! With the feature `rayon`, the offer and the answer use all of its threads, and give the same bytes.
//!
//! ```
//! use scalar_product::insecure::{Literal, SetIV};
//! use scalar_product::{Terms, rand_core::UnwrapErr};
//!
//! let rng = &mut UnwrapErr(getrandom::SysRng);
//! let (state, offer) = Terms::<Literal<SetIV>>::widest(3)?.offer(&[3, 0, 1], rng)?;
//! assert_eq!(state.result(&offer.answer(&[5, 1, 0], rng)?)?, 15);
//! # Ok::<(), scalar_product::Error>(())
//! ```

mod columns;
mod limbs;
mod matrix;

use alloc::vec::Vec;
use core::marker::PhantomData;

use peks_core::Info;

use self::matrix::Matrix;
use crate::Protocol;
use crate::engine::{Engine, Sealed};

/// A set as the paper prints it, with nothing to hide x from a Y that guesses.
#[derive(Clone, Copy, Debug)]
pub struct Literal<S>(PhantomData<S>);

const WEAK: &str = "Y's vector can be found in under 2^90 steps";
const FOR_STUDY: &str = "it is kept only to compare with its paper";

macro_rules! set {
    (
        $(#[$doc:meta])* $set:ident = $name:literal,
        n = $n:literal, m = $m:expr, log_q = $log_q:literal, log_alpha_q = $log_alpha_q:literal,
        bits = $bits:literal, claimed = $claimed:literal
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub enum $set {}

        impl $set {
            const MATRIX: Matrix = Matrix::new($n, $m, $log_q, $log_alpha_q);
        }

        impl Protocol for $set {
            const INFO: Info = Info {
                name: $name,
                assumption: "LWE",
                security_bits: $bits,
                claimed_bits: Some($claimed),
                problems: || Self::MATRIX.problems(),
                leakage: "the length; to X, the result",
                insecure: Some(if $bits < 90 { WEAK } else { FOR_STUDY }),
            };
            const MAX_LEN: usize = $m;
        }

        impl Sealed for $set {
            const ENGINE: &'static dyn Engine = &Self::MATRIX.blinded();
        }

        impl Protocol for Literal<$set> {
            const INFO: Info = Info {
                name: concat!($name, "-literal"),
                security_bits: 0,
                problems: Vec::new,
                leakage: "the length; to X, the result; to Y, whether a guess of x is right",
                insecure: Some("Y can test guesses of X's vector, and solve for a short or sparse one"),
                ..$set::INFO
            };
            const MAX_LEN: usize = $m;
        }

        impl Sealed for Literal<$set> {
            const ENGINE: &'static dyn Engine = &$set::MATRIX;
        }
    };
}

set! {
    /// Set I of Table II: an estimated 53 bits, where the paper claims 128.
    SetI = "set-1", n = 50, m = 1 << 15, log_q = 570, log_alpha_q = 538,
    bits = 53, claimed = 128
}

set! {
    /// Set II of Table II: an estimated 48 bits, where the paper claims 128.
    SetII = "set-2", n = 100, m = 1 << 15, log_q = 270, log_alpha_q = 238,
    bits = 48, claimed = 128
}

set! {
    /// Set III of Table II: an estimated 60 bits, where the paper claims 128.
    SetIII = "set-3", n = 250, m = 1 << 15, log_q = 116, log_alpha_q = 85,
    bits = 60, claimed = 128
}

set! {
    /// Set IV of Table II: an estimated 55 bits, where the paper claims 128.
    SetIV = "set-4", n = 500, m = 1 << 15, log_q = 55, log_alpha_q = 24,
    bits = 55, claimed = 128
}

set! {
    /// Set V of Table II: an estimated 84 bits, where the paper claims 187.
    SetV = "set-5", n = 1000, m = 1 << 15, log_q = 39, log_alpha_q = 7,
    bits = 84, claimed = 187
}

set! {
    /// Set VI of Table II: an estimated 197 bits, where the paper claims 517.
    SetVI = "set-6", n = 2000, m = 1 << 16, log_q = 41, log_alpha_q = 7,
    bits = 197, claimed = 517
}

set! {
    /// The row of Table V that claims 80 bits: an estimated 43.
    Level80 = "level-80", n = 50, m = 23_500, log_q = 470, log_alpha_q = 439,
    bits = 43, claimed = 80
}

set! {
    /// The row of Table V that claims 112 bits: an estimated 50.
    Level112 = "level-112", n = 50, m = 27_500, log_q = 550, log_alpha_q = 518,
    bits = 50, claimed = 112
}

set! {
    /// The row of Table V that claims 128 bits: an estimated 53.
    Level128 = "level-128", n = 50, m = 28_500, log_q = 570, log_alpha_q = 538,
    bits = 53, claimed = 128
}

set! {
    /// The row of Table V that claims 192 bits: an estimated 81.
    Level192 = "level-192", n = 50, m = 40_500, log_q = 810, log_alpha_q = 777,
    bits = 81, claimed = 192
}

set! {
    /// The row of Table V that claims 256 bits: an estimated 110.
    ///
    /// The printed alpha q of 2^997 would drown the result; equation 23 gives 2^967.
    Level256 = "level-256", n = 50, m = 50_000, log_q = 1000, log_alpha_q = 967,
    bits = 110, claimed = 256
}
