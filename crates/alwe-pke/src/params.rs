//! Parameter sets, and the sizes that follow from them.
//!
//! A *row* is one polynomial of the public vector A, of the error e or of the ciphertext. The
//! *head* is the rows that the trapdoor needs: those of a, then one for each power of two below q.

use lattice_arith::sample::TableGaussian;
use lattice_arith::{Modulus, Ring};
use peks_core::Info;

/// The bit length of q, which is also the length of the gadget.
pub(crate) const LOG_Q: usize = 23;
pub(crate) const SEED_LEN: usize = 32;
pub(crate) const MAC_LEN: usize = 32;
/// The most rows in a block after the head.
pub(crate) const BLOCK_ROWS: usize = 24;
/// The paper gives widths; a standard deviation is a width over this.
pub(crate) const SQRT_2_PI: f64 = 2.506_628_274_631_000_2;

pub(crate) static RING_512: Ring = Ring::new(512, 8_383_489, 42_205);
static RING_1024: Ring = Ring::new(1024, 8_380_417, 1306);

/// A choice of ring, trapdoor and error distribution. Only this crate can add one.
pub trait ParameterSet: Sealed + 'static {
    /// Its name and estimated security.
    const INFO: Info;

    /// The longest message, in bytes, that the shortest ciphertext holds.
    const HEAD_CAPACITY: usize = Self::PARAMS.head_rows() * Self::PARAMS.message_row_len() - 1;

    /// The length of the ciphertext of a message of that many bytes.
    fn ciphertext_len(message_len: usize) -> usize {
        let params = Self::PARAMS;
        // The end mark takes a byte, so a message that fills its rows needs one more.
        let rows = (message_len / params.message_row_len() + 1).max(params.head_rows());
        let blocks = 1 + (rows - params.head_rows()).div_ceil(BLOCK_ROWS);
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
    pub(crate) log_p: u32,
    pub(crate) trapdoor: Trapdoor,
    pub(crate) errors: Errors,
}

/// The two instantiations of section 3.4.
#[expect(clippy::large_enum_variant, reason = "only ever a constant")]
pub(crate) enum Trapdoor {
    /// b_i = a r_i + r'_i with Gaussian r_i and r'_i; s is Gaussian.
    Computational(TableGaussian),
    /// b_i = <a, r_i> over `m` polynomials, with r_i uniform in [-bound, bound]; s is uniform.
    Statistical { m: usize, bound: u32 },
}

/// The two embeddings of section 3.2.
pub(crate) enum Errors {
    /// Gaussian of width 4.7 p, and congruent to the message modulo p.
    Gaussian,
    /// Uniform in [-4p, 4p).
    Uniform,
}

impl Params {
    pub(crate) fn modulus(&self) -> &Modulus {
        self.ring.modulus()
    }

    /// The number of polynomials in a.
    pub(crate) const fn m(&self) -> usize {
        match self.trapdoor {
            Trapdoor::Computational(_) => 1,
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

    /// The bits of message in a coefficient.
    pub(crate) const fn message_bits(&self) -> u32 {
        match self.errors {
            Errors::Gaussian => self.log_p,
            Errors::Uniform => self.log_p + 3,
        }
    }

    /// The bytes of message in a row.
    pub(crate) const fn message_row_len(&self) -> usize {
        self.n * self.message_bits() as usize / 8
    }

    /// The largest coefficient of an error that decryption accepts.
    pub(crate) const fn error_bound(&self) -> i32 {
        32 << self.log_p
    }

    /// The largest squared norm of e_a, with s if that is short, that decryption accepts.
    pub(crate) const fn norm_bound(&self) -> i64 {
        let polynomials = match self.trapdoor {
            Trapdoor::Computational(_) => 2,
            Trapdoor::Statistical { m, .. } => m,
        };
        ((6 * polynomials * self.n) as i64) << (2 * self.log_p)
    }
}

macro_rules! parameter_set {
    (
        $(#[$doc:meta])* $set:ident = $name:literal,
        $ring:ident, n = $n:literal, p = $p:literal, $trapdoor:expr, $errors:expr,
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
                log_p: u32::ilog2($p),
                trapdoor: $trapdoor,
                errors: $errors,
            };
        }

        impl ParameterSet for $set {
            const INFO: Info = Info {
                name: $name,
                assumption: $assumption,
                security_bits: $bits,
                claimed_bits: $claimed,
                leakage: "the length of the message, rounded up to a row",
                insecure: $insecure,
            };
        }
    };
}
pub(crate) use parameter_set;

pub(crate) const fn computational(r_sec: f64) -> Trapdoor {
    Trapdoor::Computational(TableGaussian::new(r_sec / SQRT_2_PI))
}

parameter_set! {
    /// The default: an estimated 142 bits, and 2.88 bytes of ciphertext for a byte of message.
    Alwe1024 = "alwe-1024", RING_1024, n = 1024, p = 256, computational(8.0), Errors::Gaussian,
    "ring-LWE", bits = 142, claimed = None, None
}

parameter_set! {
    /// [`Alwe1024`] with uniform errors: faster, and 2.09 bytes of ciphertext for a byte of
    /// message, but it assumes that ring-LWE is as hard with such errors. Keys convert with `From`.
    Alwe1024Uniform = "alwe-1024-uniform",
    RING_1024, n = 1024, p = 256, computational(8.0), Errors::Uniform,
    "ring-LWE with uniform errors", bits = 142, claimed = None, None
}
