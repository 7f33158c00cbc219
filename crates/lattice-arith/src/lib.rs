//! Arithmetic for lattice cryptography: residues, the negacyclic NTT, the FFT and Gaussian samplers.
//!
//! Each algorithm is written once and runs on the widest vectors that the processor has (see
//! [`backend`]). All back ends give the same bits, samplers included. Running time and memory
//! accesses do not depend on the values processed, unless a name says `vartime`.
//!
//! Slices of the wrong length are a bug in the caller, and panic.
//!
//! This crate is internal to lattice-peks, and its API may change in any release.
//!
//! ```
//! use lattice_arith::Ring;
//!
//! static RING: Ring = Ring::new(1024, 12289, 7);
//!
//! // x^1000 * x^25 = -x, modulo x^1024 + 1.
//! let mut a = vec![0; 1024];
//! let mut b = vec![0; 1024];
//! a[1000] = 1;
//! b[25] = 1;
//! RING.forward(&mut a);
//! RING.forward(&mut b);
//! RING.modulus().mul(&mut a, &b);
//! RING.inverse(&mut a);
//! assert_eq!(a[..3], [0, 12288, 0]);
//! ```

#![no_std]

#[cfg(target_endian = "big")]
compile_error!("lattice-arith reads bytes as words in place, so it needs a little-endian target");

// The x87 rounds to more bits than a double has, so its samplers would give other trapdoors.
#[cfg(all(target_arch = "x86", not(target_feature = "sse2")))]
compile_error!(
    "lattice-arith refuses x87 floating point, whose trapdoors could reveal a key; \
     build for a target with SSE2, such as i686-unknown-linux-gnu"
);

extern crate alloc;
#[cfg(feature = "stats")]
extern crate std;

pub mod backend;
mod coins;
pub mod ct;
pub mod fft;
mod fixed;
pub mod fixed_weight;
pub mod float;
pub mod hash;
mod lanes;
mod modulus;
mod ntt;
pub mod pack;
pub mod perturbation;
mod ring;
pub mod rlwe;
pub mod sample;
pub mod scan;
mod secret;
#[cfg(feature = "stats")]
pub mod stats;
mod transform;
pub mod wrapping;
mod zq;

pub use coins::Coins;
pub use modulus::{Modulus, WideModulus};
pub use ring::{Ring, WideRing};
