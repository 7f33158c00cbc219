//! PS-NTRUReEncrypt (section 4.3): modulo x^n + 1 and a prime q, with p = 2.
//!
//! Elements are held in the NTT domain, and encoded as coefficients. One element carries n bits,
//! so below n = 256 a ciphertext is several independent ones.

use alloc::vec::Vec;

use lattice_arith::ct::{Secret, declassify};
use lattice_arith::sample::{TableGaussian, WideGaussian};
use lattice_arith::{Coins, WideRing, pack};
use peks_core::{DecodeError, Lwe, Problem};
use zeroize::Zeroizing;

use super::Algebra;
use crate::{MESSAGE_BITS, Message, bits, decode_error, from_bits};

type Poly = Secret<u64>;

/// The spread of s and e.
const NOISE_SIGMA: f64 = 12.0;

pub struct Provable {
    pub(super) ring: &'static WideRing,
    /// The spread of F and g.
    pub(super) key_sigma: f64,
    /// Above every coefficient of f and of p g.
    pub(super) key_bound: i64,
}

impl Algebra for Provable {
    type Poly = Poly;

    fn key_candidates(&self, coins: &mut Coins) -> Option<[Poly; 2]> {
        // f = 2 F + 1, and p g = 2 g + 0.
        let [f, p_g] = [1, 0].map(|constant| {
            let mut signed = Secret::zeroed(self.ring.degree());
            WideGaussian::new(self.key_sigma).fill(coins, &mut signed);
            let mut signed = doubled(signed);
            signed[0] |= constant;
            self.transform(&signed)
        });
        // g must be a unit too. The caller checks f.
        self.invert(&p_g).map(|_| [f, p_g])
    }

    fn is_key(&self, f: &Poly, p_g: &Poly) -> bool {
        let mut p_f = self.coefficients(f.clone());
        let p_g = self.coefficients(p_g.clone());
        p_f[0] ^= 1;
        // The sign bit is set by a coefficient that is odd or out of bounds.
        let faults = p_f.iter().chain(p_g.iter()).fold(0, |faults, &x| {
            faults | x << 63 | self.key_bound.wrapping_sub(x) | self.key_bound.wrapping_add(x)
        });
        declassify(faults >= 0)
    }

    /// C = h s + p e + M.
    fn encrypt(&self, h: &Poly, message: &Message, coins: &mut Coins) -> Poly {
        let len = self.ring.degree().max(MESSAGE_BITS);
        let s = self.transform(&noise(coins, len));
        let mut rest = doubled(noise(coins, len));
        rest.iter_mut().zip(bits(message)).for_each(|(x, bit)| *x |= i64::from(bit));
        self.mul_add(self.transform(&rest), &s, h)
    }

    /// C rk + p e.
    fn reencrypt(&self, rk: &Poly, c: &Poly, coins: &mut Coins) -> Poly {
        self.mul_add(self.transform(&doubled(noise(coins, c.len()))), c, rk)
    }

    fn decrypt(&self, f: &Poly, c: &Poly) -> Zeroizing<Message> {
        from_bits(self.coefficients(self.mul(c, f)).iter().map(|&x| x as u8 & 1))
    }

    /// The time shows only which candidates were skipped, and nothing of those kept.
    fn uniform(&self, coins: &mut Coins) -> Poly {
        let mut r = Secret::zeroed(self.ring.degree());
        self.ring.modulus().uniform_vartime(coins, &mut r);
        r
    }

    fn mul(&self, a: &Poly, b: &Poly) -> Poly {
        self.mul_add(Secret::zeroed(a.len()), a, b)
    }

    fn invert(&self, a: &Poly) -> Option<Poly> {
        let mut inverse = a.clone();
        declassify(self.ring.modulus().invert(&mut inverse)).then_some(inverse)
    }

    fn pack(&self, a: &Poly, out: &mut Vec<u8>) {
        let mut a = a.clone();
        self.elements(&mut a).for_each(|element| self.ring.inverse(element));
        pack::pack_u64(&a, self.ring.modulus().bits(), out);
    }

    fn unpack(&self, bytes: &[u8], elements: usize) -> Result<Poly, DecodeError> {
        let modulus = self.ring.modulus();
        let mut a = Secret::zeroed(elements * self.ring.degree());
        pack::unpack_u64(bytes, modulus.bits(), modulus.q().into(), &mut a)
            .map_err(decode_error)?;
        self.elements(&mut a).for_each(|element| self.ring.forward(element));
        Ok(a)
    }
}

impl Provable {
    pub(super) fn problems(&self) -> Vec<Problem> {
        let n = self.ring.degree();
        let q = self.ring.modulus().q() as f64;
        alloc::vec![
            Problem::Lwe("a ciphertext", Lwe::new(n, q, NOISE_SIGMA, n)),
            Problem::Lwe("the secret key", Lwe::new(n, q, self.key_sigma, n)),
        ]
    }

    fn elements<'a>(&self, a: &'a mut [u64]) -> core::slice::ChunksExactMut<'a, u64> {
        a.chunks_exact_mut(self.ring.degree())
    }

    /// Adds to each element of `sum` that of `a`, times the one element `b`.
    fn mul_add(&self, mut sum: Poly, a: &[u64], b: &[u64]) -> Poly {
        for (sum, a) in self.elements(&mut sum).zip(a.chunks_exact(b.len())) {
            self.ring.modulus().mul_add(sum, a, b);
        }
        sum
    }

    fn transform(&self, signed: &[i64]) -> Poly {
        let mut a = Secret::zeroed(signed.len());
        self.ring.modulus().lift(signed, &mut a);
        self.elements(&mut a).for_each(|element| self.ring.forward(element));
        a
    }

    fn coefficients(&self, mut a: Poly) -> Secret<i64> {
        self.elements(&mut a).for_each(|element| self.ring.inverse(element));
        let mut signed = Secret::zeroed(a.len());
        self.ring.modulus().centre(&a, &mut signed);
        signed
    }
}

/// Draws s or e.
fn noise(coins: &mut Coins, len: usize) -> Secret<i64> {
    static GAUSSIAN: TableGaussian = TableGaussian::new(NOISE_SIGMA);
    let mut small = Secret::zeroed(len);
    GAUSSIAN.fill(coins, &mut small);
    small.iter().map(|&x| x.into()).collect()
}

fn doubled(mut signed: Secret<i64>) -> Secret<i64> {
    signed.iter_mut().for_each(|x| *x <<= 1);
    signed
}

#[cfg(test)]
mod tests {
    use super::super::*;
    use super::*;
    use crate::testing::{assert_sigma, coins};

    #[test]
    fn noise_grows_with_the_root_of_the_hops() {
        fn check<S: NtruSet<Algebra = Provable>>(k: i32) {
            let ring = S::ALGEBRA;
            let n = S::ALGEBRA.ring.degree();
            let rng = &mut coins(1);
            let mut noise = [const { Vec::new() }; 6];
            for _ in 0..(4096 / n).max(8) {
                let mut key = S::keygen(rng);
                let mut c = ring.encrypt(&key.public.h, &[0x55; 32], rng);
                for noise in &mut noise {
                    noise.extend_from_slice(&ring.coefficients(ring.mul(&c, &key.f)));
                    let next = S::keygen(rng);
                    c = ring.reencrypt(&divide::<S>(&key.f, &next.f), &c, rng);
                    key = next;
                }
            }
            for (hops, noise) in noise.iter().enumerate() {
                let expected = 36.0 * 2f64.powi(k) * ((n * (4 * hops + 5)) as f64).sqrt();
                assert_sigma(noise, expected, 0.05);
            }
        }
        check::<Ps32>(2);
        check::<Ps64>(6);
        check::<Ps128>(10);
        check::<Ps256>(14);
        check::<Ps512>(18);
        check::<Ps1024>(22);
    }
}
