//! Parameter sets, and the sizes that follow from them.
//!
//! A *row* is one polynomial of the public vector A, of the error e or of the ciphertext. The
//! *head* is the rows that the trapdoor needs: those of a, then one for each power of two below q.
//! The *extra* rows after it only carry more of the message.

use alloc::vec;
use alloc::vec::Vec;

use lattice_arith::sample::TableGaussian;
use lattice_arith::{Modulus, Ring};
use peks_core::{Info, Lwe, Problem};

/// The bit length of q, which is also the length of the gadget.
pub(crate) const LOG_Q: usize = 23;
pub(crate) const SEED_LEN: usize = 32;
pub(crate) const MAC_LEN: usize = 32;
/// The most rows in a block after the head.
pub(crate) const BLOCK_ROWS: usize = 24;
/// The paper gives widths; a standard deviation is a width over this.
pub(crate) const SQRT_2_PI: f64 = 2.506_628_274_631_000_2;
/// The standard deviation of an error, over p.
pub(crate) const SIGMA: f64 = 4.7 / SQRT_2_PI;

pub(crate) static RING_512: Ring = Ring::new(512, 8_383_489, 42_205);
static RING_1024: Ring = Ring::new(1024, 8_380_417, 1306);

/// A choice of ring, trapdoor and error distribution. Only this crate can add one.
pub trait ParameterSet: Sealed + 'static {
    /// Its name and estimated security.
    const INFO: Info;

    /// The longest message, in bytes, that the shortest ciphertext holds.
    const HEAD_CAPACITY: usize = Self::PARAMS.head_len() - 1;

    /// The length of the ciphertext of a message of that many bytes.
    fn ciphertext_len(message_len: usize) -> usize {
        let params = Self::PARAMS;
        // The end mark takes a byte.
        let beyond_head = (message_len + 1).saturating_sub(params.head_len());
        let extra_rows = beyond_head.div_ceil(params.message_row_len(params.extra));
        let rows = params.head_rows() + extra_rows;
        let blocks = 1 + extra_rows.div_ceil(BLOCK_ROWS);
        SEED_LEN + rows * params.row_len() + blocks * MAC_LEN
    }
}

pub trait Sealed {
    const PARAMS: &'static Params;
}

pub struct Params {
    /// The domain of the hash that derives a ciphertext's keys.
    pub(crate) label: &'static str,
    pub(crate) ring: &'static Ring,
    pub(crate) n: usize,
    pub(crate) trapdoor: Trapdoor,
    pub(crate) head: Errors,
    /// The trapdoor never meets these, so they may be wider than the head's (section 5.2).
    pub(crate) extra: Errors,
}

/// The two instantiations of section 3.4.
#[expect(clippy::large_enum_variant, reason = "only ever a constant")]
pub(crate) enum Trapdoor {
    /// b_i = a r_i + r'_i with Gaussian r_i and r'_i; s is Gaussian.
    Computational { sigma: f64, gaussian: TableGaussian },
    /// b_i = <a, r_i> over `m` polynomials, with r_i uniform in [-bound, bound]; s is uniform.
    Statistical { m: usize, bound: u32 },
}

/// The errors of some rows: the two embeddings of section 3.2, each with the logarithm of its p.
#[derive(Clone, Copy)]
pub(crate) enum Errors {
    /// Gaussian of width 4.7 p, and congruent to the message modulo p.
    Gaussian(u32),
    /// Uniform in [-4p, 4p).
    Uniform(u32),
}

impl Errors {
    pub(crate) const fn log_p(self) -> u32 {
        let (Self::Gaussian(log_p) | Self::Uniform(log_p)) = self;
        log_p
    }

    /// The bits of message in a coefficient.
    pub(crate) const fn message_bits(self) -> u32 {
        match self {
            Self::Gaussian(log_p) => log_p,
            Self::Uniform(log_p) => log_p + 3,
        }
    }

    /// The largest coefficient that decryption accepts.
    pub(crate) const fn bound(self) -> i32 {
        32 << self.log_p()
    }
}

impl Params {
    pub(crate) fn modulus(&self) -> &Modulus {
        self.ring.modulus()
    }

    /// The number of polynomials in a.
    pub(crate) const fn m(&self) -> usize {
        match self.trapdoor {
            Trapdoor::Computational { .. } => 1,
            Trapdoor::Statistical { m, .. } => m,
        }
    }

    pub(crate) const fn head_rows(&self) -> usize {
        self.m() + LOG_Q
    }

    /// The bytes of a packed row.
    pub(crate) const fn row_len(&self) -> usize {
        self.n * LOG_Q / 8
    }

    /// The bytes of message in a row with those errors.
    pub(crate) const fn message_row_len(&self, errors: Errors) -> usize {
        self.n * errors.message_bits() as usize / 8
    }

    /// The bytes of message in the head.
    pub(crate) const fn head_len(&self) -> usize {
        self.head_rows() * self.message_row_len(self.head)
    }

    /// The most bytes of message in any block.
    pub(crate) fn longest_block(&self) -> usize {
        self.head_len().max(BLOCK_ROWS * self.message_row_len(self.extra))
    }

    /// The largest squared norm of e_a, with s if that is short, that decryption accepts.
    pub(crate) const fn norm_bound(&self) -> i64 {
        let polynomials = match self.trapdoor {
            Trapdoor::Computational { .. } => 2,
            Trapdoor::Statistical { m, .. } => m,
        };
        ((6 * polynomials * self.n) as i64) << (2 * self.head.log_p())
    }

    pub(crate) fn problems(&self) -> Vec<Problem> {
        let n = self.n;
        let q = self.modulus().q().into();
        // Uniform errors and those of the extra rows are no narrower than this.
        let sigma = SIGMA * f64::from(1 << self.head.log_p());
        let ciphertext = Problem::Lwe("a ciphertext", Lwe::new(n, q, sigma, self.head_rows() * n));
        match self.trapdoor {
            Trapdoor::Computational { sigma, .. } => {
                vec![Problem::Lwe("the secret key", Lwe::new(n, q, sigma, n)), ciphertext]
            }
            Trapdoor::Statistical { .. } => vec![ciphertext],
        }
    }
}

macro_rules! parameter_set {
    (
        $(#[$doc:meta])* $set:ident = $name:literal,
        $ring:ident, n = $n:literal, $trapdoor:expr, head = $head:expr, extra = $extra:expr,
        $assumption:literal, bits = $bits:literal, claimed = $claimed:expr, $insecure:expr
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub enum $set {}

        impl Sealed for $set {
            const PARAMS: &'static Params = &Params {
                label: concat!("alwe-pke 1 session ", $name),
                ring: &$ring,
                n: $n,
                trapdoor: $trapdoor,
                head: $head,
                extra: $extra,
            };
        }

        impl ParameterSet for $set {
            const INFO: Info = Info {
                name: $name,
                assumption: $assumption,
                security_bits: $bits,
                claimed_bits: $claimed,
                problems: || Self::PARAMS.problems(),
                leakage: "the length of the message, rounded up to a row",
                insecure: $insecure,
            };
        }
    };
}
pub(crate) use parameter_set;

pub(crate) const fn computational(r_sec: f64) -> Trapdoor {
    let sigma = r_sec / SQRT_2_PI;
    Trapdoor::Computational { sigma, gaussian: TableGaussian::new(sigma) }
}

pub(crate) const fn gaussian(p: u32) -> Errors {
    Errors::Gaussian(p.ilog2())
}

const fn uniform(p: u32) -> Errors {
    Errors::Uniform(p.ilog2())
}

parameter_set! {
    /// The default: an estimated 142 bits, and 2.88 bytes of ciphertext for a byte of message.
    Alwe1024 = "alwe-1024", RING_1024, n = 1024, computational(8.0),
    head = gaussian(256), extra = gaussian(256),
    "ring-LWE", bits = 142, claimed = None, None
}

parameter_set! {
    /// [`Alwe1024`] with uniform errors: faster, and 2.09 bytes of ciphertext for a byte of
    /// message, but it assumes that ring-LWE is as hard with such errors. Keys convert with `From`.
    Alwe1024Uniform = "alwe-1024-uniform",
    RING_1024, n = 1024, computational(8.0), head = uniform(256), extra = uniform(256),
    "ring-LWE with uniform errors", bits = 142, claimed = None, None
}

parameter_set! {
    /// [`Alwe1024`] with errors 256 times as wide on its extra rows: a long message takes 1.44 bytes
    /// of ciphertext for each of its own.
    Alwe1024Wide = "alwe-1024-wide",
    RING_1024, n = 1024, computational(8.0), head = gaussian(256), extra = gaussian(65_536),
    "ring-LWE", bits = 142, claimed = None, None
}
