//! The rings Z_q\[x\]/(x^n + 1) in which x^n + 1 splits completely.

use alloc::boxed::Box;
use core::fmt;

use once_cell::race::OnceBox;

use crate::backend::dispatch;
use crate::transform::{Roots, max_vector_bytes};
use crate::zq::Zq;
use crate::{Modulus, WideModulus, ntt};

macro_rules! ring {
    ($(#[$doc:meta])* $name:ident, $modulus:ident, $word:ty) => {
        $(#[$doc])*
        ///
        /// An element is a slice of n residues: its coefficients, or its values, with entry k the
        /// value at psi^(2k+1). Multiply values with [`Self::modulus`]. Keep a ring in a `static`,
        /// as it builds its tables on first use.
        pub struct $name {
            modulus: $modulus,
            degree: usize,
            psi: $word,
            /// 1/n and its Shoup quotient.
            scale: [$word; 2],
            roots: OnceBox<Roots<$word>>,
            inverse_roots: OnceBox<Roots<$word>>,
        }

        impl $name {
            /// The ring of that degree modulo a prime `q`.
            ///
            /// # Panics
            ///
            /// Unless the degree n is a power of two, at least 2, and psi^n = -1.
            pub const fn new(degree: usize, q: $word, psi: $word) -> Self {
                let modulus = $modulus::new(q);
                let n = degree as $word;
                assert!(degree >= 2 && degree.is_power_of_two(), "n must be a power of two");
                assert!((q - 1).is_multiple_of(2 * n), "q must be 1 modulo 2n");
                assert!(psi < q && modulus.pow_vartime(psi, n) == q - 1, "psi^n must be -1");
                // n times (q - 1) / n is -1, so this is 1/n.
                let scale = q - (q - 1) / n;
                let scale = [scale, (((scale as u128) << <$word>::BITS) / q as u128) as $word];
                let roots = OnceBox::new();
                let inverse_roots = OnceBox::new();
                Self { modulus, degree, psi, scale, roots, inverse_roots }
            }

            /// Like [`Self::new`], with psi = g^((q-1)/2n) for the least non-square g.
            ///
            /// # Panics
            ///
            /// Unless the degree n is a power of two, at least 2, and q is 1 modulo 2n.
            pub const fn with_any_root(degree: usize, q: $word) -> Self {
                let modulus = $modulus::new(q);
                let mut g = 2;
                // By Euler's criterion, g is a square if g^((q-1)/2) is 1.
                while modulus.pow_vartime(g, q / 2) == 1 {
                    g += 1;
                }
                Self::new(degree, q, modulus.pow_vartime(g, q / 2 / degree as $word))
            }

            /// The number of coefficients.
            pub const fn degree(&self) -> usize {
                self.degree
            }

            /// The arithmetic of its coefficients and values.
            pub const fn modulus(&self) -> &$modulus {
                &self.modulus
            }

            /// The root of x^n + 1 that orders the values.
            pub const fn psi(&self) -> $word {
                self.psi
            }

            /// The NTT: turns coefficients into values.
            pub fn forward(&self, a: &mut [$word]) {
                assert_eq!(a.len(), self.degree, "the length is not the ring's degree");
                let roots = self.roots.get_or_init(|| self.table(1));
                dispatch!(max_vector_bytes::<$word>(a.len()), |lanes| {
                    ntt::forward(Zq::new(lanes, &self.modulus.0), roots, a)
                });
            }

            /// The inverse NTT: turns values into coefficients.
            pub fn inverse(&self, a: &mut [$word]) {
                assert_eq!(a.len(), self.degree, "the length is not the ring's degree");
                let roots = self.inverse_roots();
                dispatch!(max_vector_bytes::<$word>(a.len()), |lanes| {
                    let zq = Zq::new(lanes, &self.modulus.0);
                    ntt::inverse(zq, roots, Some(zq.factor(self.scale[0], self.scale[1])), a)
                });
            }

            pub(crate) fn inverse_roots(&self) -> &Roots<$word> {
                // psi has order 2n, so this power is its inverse.
                self.inverse_roots.get_or_init(|| self.table(2 * self.degree - 1))
            }

            fn table(&self, exponent: usize) -> Box<Roots<$word>> {
                let root = self.modulus.pow_vartime(self.psi, exponent as $word);
                Box::new(ntt::roots(&self.modulus.0, self.degree, root))
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "Z_{}[x]/(x^{} + 1)", self.modulus.q(), self.degree)
            }
        }
    };
}

ring! {
    /// Polynomials modulo x^n + 1 and a prime below 2^30.
    Ring, Modulus, u32
}

ring! {
    /// Polynomials modulo x^n + 1 and a prime below 2^62.
    WideRing, WideModulus, u64
}
