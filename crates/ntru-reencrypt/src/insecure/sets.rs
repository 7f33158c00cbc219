//! The parameter sets of the paper's Tables 4 and 5.
//!
//! The paper gives neither NTRU's weights nor the primes, and its counts of hops are averages. The
//! limits here keep a failure below 2^-32, except at [`Ntru439Product`].

use alloc::vec::Vec;

use lattice_arith::WideRing;
use lattice_arith::pack::packed_len;
use peks_core::Info;

use super::classic::{Classic, Form, LOG_Q};
use super::provable::Provable;
use super::{NtruSet, Set};
use crate::MESSAGE_BITS;

macro_rules! classic {
    ($(#[$doc:meta])* $set:ident = $name:literal, n = $n:literal, $form:expr, hops = $hops:literal, claimed = $claimed:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub enum $set {}

        impl NtruSet for $set {}

        impl Set for $set {
            type Algebra = Classic;
            const ALGEBRA: &'static Classic = &Classic { n: $n, form: $form };
            const FACTS: Info = Info {
                name: $name,
                assumption: "NTRU, and more that is false",
                security_bits: 0,
                claimed_bits: Some($claimed),
                problems: Vec::new,
                leakage: "the delegator's secret key, to the delegate",
                insecure: Some(
                    "a delegate can compute the delegator's secret key from a few dozen ciphertexts",
                ),
            };
            const HOP_LIMIT: u16 = $hops;
            const ELEMENT_LEN: usize = packed_len($n, LOG_Q);
            const ELEMENTS: usize = 1;
        }
    };
}

macro_rules! provable {
    ($(#[$doc:meta])* $set:ident = $name:literal, n = $n:literal, q = $q:literal, k = $k:literal, bits = $bits:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub enum $set {}

        impl NtruSet for $set {}

        impl Set for $set {
            type Algebra = Provable;
            const ALGEBRA: &'static Provable = &Provable {
                ring: {
                    static RING: WideRing = WideRing::with_any_root($n, $q);
                    &RING
                },
                key_sigma: 1.5 * (1 << $k) as f64,
                key_bound: 64 << $k,
            };
            const FACTS: Info = Info {
                name: $name,
                assumption: "NTRU and ring-LWE",
                security_bits: $bits,
                claimed_bits: None,
                problems: || Self::ALGEBRA.problems(),
                leakage: "the count of hops",
                insecure: Some("it can be broken in under 2^60 steps, and its proof does not apply"),
            };
            const HOP_LIMIT: u16 = 10_000;
            const ELEMENT_LEN: usize = packed_len($n, u64::ilog2($q) + 1);
            const ELEMENTS: usize = MESSAGE_BITS.div_ceil($n);
        }
    };
}

classic! {
    /// NTRUReEncrypt at n = 439.
    Ntru439 = "ntru-439", n = 439, Form::Plain(146), hops = 1, claimed = 128
}
classic! {
    /// NTRUReEncrypt at n = 439, in product form. About one hop in 2^21 fails.
    Ntru439Product = "ntru-439-product",
    n = 439, Form::Product([9, 8, 5]), hops = 1, claimed = 128
}

classic! {
    /// NTRUReEncrypt at n = 1087.
    Ntru1087 = "ntru-1087", n = 1087, Form::Plain(120), hops = 3, claimed = 256
}
classic! {
    /// NTRUReEncrypt at n = 1087, in product form.
    Ntru1087Product = "ntru-1087-product",
    n = 1087, Form::Product([8, 8, 8]), hops = 2, claimed = 256
}

classic! {
    /// NTRUReEncrypt at n = 1171.
    Ntru1171 = "ntru-1171", n = 1171, Form::Plain(106), hops = 5, claimed = 256
}
classic! {
    /// NTRUReEncrypt at n = 1171, in product form.
    Ntru1171Product = "ntru-1171-product",
    n = 1171, Form::Product([8, 7, 7]), hops = 3, claimed = 256
}

classic! {
    /// NTRUReEncrypt at n = 1499.
    Ntru1499 = "ntru-1499", n = 1499, Form::Plain(79), hops = 12, claimed = 256
}
classic! {
    /// NTRUReEncrypt at n = 1499, in product form.
    Ntru1499Product = "ntru-1499-product",
    n = 1499, Form::Product([7, 6, 6]), hops = 8, claimed = 256
}

provable! {
    /// PS-NTRUReEncrypt at n = 32: at most 15 bits.
    Ps32 = "ps-32", n = 32, q = 5_931_649, k = 2, bits = 15
}
provable! {
    /// PS-NTRUReEncrypt at n = 64: at most 15 bits.
    Ps64 = "ps-64", n = 64, q = 134_219_009, k = 6, bits = 15
}
provable! {
    /// PS-NTRUReEncrypt at n = 128: at most 15 bits.
    Ps128 = "ps-128", n = 128, q = 3_037_001_729, k = 10, bits = 15
}
provable! {
    /// PS-NTRUReEncrypt at n = 256: at most 15 bits.
    Ps256 = "ps-256", n = 256, q = 68_719_484_929, k = 14, bits = 15
}
provable! {
    /// PS-NTRUReEncrypt at n = 512: an estimated 21 bits.
    Ps512 = "ps-512", n = 512, q = 1_554_944_260_097, k = 18, bits = 21
}
provable! {
    /// PS-NTRUReEncrypt at n = 1024: an estimated 58 bits.
    Ps1024 = "ps-1024", n = 1024, q = 35_184_372_103_169, k = 22, bits = 58
}
