//! NTRUReEncrypt (section 3.2): modulo x^n - 1 and q = 2048, with p = 3 and n prime.
//!
//! Coefficients wrap modulo 2^16, a multiple of q. Only their low 11 bits have meaning, and only
//! those are ever encoded.

use alloc::vec::Vec;

use lattice_arith::ct::{Secret, declassify};
use lattice_arith::wrapping::convolve_u16;
use lattice_arith::{Coins, fixed_weight, pack, sample};
use peks_core::DecodeError;
use zeroize::Zeroizing;

use super::Algebra;
use crate::{MESSAGE_BITS, Message, bits, decode_error, from_bits};

pub(super) const LOG_Q: u32 = 11;
const MASK: u16 = (1 << LOG_Q) - 1;

type Poly = Secret<u16>;

pub struct Classic {
    pub(super) n: usize,
    pub(super) form: Form,
}

/// The set from which F, s and e are drawn.
pub(super) enum Form {
    /// T(d).
    Plain(usize),
    /// T(d1) T(d2) + T(d3).
    Product([usize; 3]),
}

impl Algebra for Classic {
    type Poly = Poly;

    fn key_candidates(&self, coins: &mut Coins) -> Option<[Poly; 2]> {
        let mut f = self.one();
        let mut p_g = self.zero();
        let mut g = self.zero();
        add_multiple(&mut f, 3, &self.small(coins));
        fixed_weight::ternary(coins, self.n / 3, &mut g);
        add_multiple(&mut p_g, 3, &g);
        Some([f, p_g])
    }

    fn is_key(&self, f: &Poly, p_g: &Poly) -> bool {
        // f - 1 and p g must both be multiples of 3.
        let mut p_f = f.clone();
        p_f[0] = p_f[0].wrapping_sub(1);
        let remainders = p_f.iter().chain(p_g.iter()).fold(0, |any, &x| any | mod_3(x));
        declassify(remainders == 0)
    }

    /// C = h s + M. Random trits follow the message's bits.
    fn encrypt(&self, h: &Poly, message: &Message, coins: &mut Coins) -> Poly {
        let mut c = self.mul(h, &self.small(coins));
        let mut m = Secret::zeroed(self.n);
        m.iter_mut().zip(bits(message)).for_each(|(m, bit)| *m = bit.into());
        sample::ternary(coins, &mut m[MESSAGE_BITS..]);
        c.iter_mut().zip(m.iter()).for_each(|(c, &m)| *c = c.wrapping_add(m as u16));
        c
    }

    /// C rk + p e.
    fn reencrypt(&self, rk: &Poly, c: &Poly, coins: &mut Coins) -> Poly {
        let mut c = self.mul(c, rk);
        add_multiple(&mut c, 3, &self.small(coins));
        c
    }

    fn decrypt(&self, f: &Poly, c: &Poly) -> Zeroizing<Message> {
        from_bits(self.mul(c, f).iter().map(|&x| mod_3(x) as u8 & 1))
    }

    fn uniform(&self, coins: &mut Coins) -> Poly {
        let mut words = Secret::zeroed(self.n);
        coins.fill_u32(&mut words);
        narrow(&words)
    }

    fn mul(&self, a: &Poly, b: &Poly) -> Poly {
        let mut product = self.zero();
        convolve_u16(a, b, &mut product);
        product
    }

    /// Each of Newton's steps, v (2 - a v), doubles the bits to which v is right.
    fn invert(&self, a: &Poly) -> Option<Poly> {
        let mut v = self.invert_mod_2(a);
        for _ in 0..4 {
            let mut correction = self.zero();
            correction[0] = 2;
            // `u16::MAX` is -1.
            add_multiple(&mut correction, u16::MAX, &self.mul(a, &v));
            v = self.mul(&v, &correction);
        }
        // The steps run the same on a non-unit, so only the product tells.
        let product = self.mul(a, &v);
        let difference = product[1..].iter().fold(product[0] ^ 1, |any, x| any | x);
        declassify(difference & MASK == 0).then_some(v)
    }

    fn pack(&self, a: &Poly, out: &mut Vec<u8>) {
        let words: Secret<u32> = a.iter().map(|&x| (x & MASK).into()).collect();
        pack::pack_u32(&words, LOG_Q, out);
    }

    fn unpack(&self, bytes: &[u8], elements: usize) -> Result<Poly, DecodeError> {
        let mut words = Secret::zeroed(elements * self.n);
        pack::unpack_u32(bytes, LOG_Q, 1 << LOG_Q, &mut words).map_err(decode_error)?;
        Ok(narrow(&words))
    }
}

impl Classic {
    fn zero(&self) -> Poly {
        Secret::zeroed(self.n)
    }

    fn one(&self) -> Poly {
        let mut one = self.zero();
        one[0] = 1;
        one
    }

    fn small(&self, coins: &mut Coins) -> Poly {
        let mut small = self.zero();
        match self.form {
            Form::Plain(d) => fixed_weight::ternary(coins, d, &mut small),
            Form::Product(weights) => fixed_weight::product_form(coins, weights, &mut small),
        }
        small
    }

    /// a^(2^(n-1) - 2), which modulo 2 inverts every unit, by Itoh and Tsujii's chain.
    fn invert_mod_2(&self, a: &Poly) -> Poly {
        let goal = self.n - 2;
        // power = a^(2^k - 1), where k is the leading bits of the goal.
        let mut power = a.clone();
        for bit in (0..goal.ilog2()).rev() {
            power = self.mul(&self.square_mod_2(&power, goal >> (bit + 1)), &power);
            if goal >> bit & 1 == 1 {
                power = self.mul(&self.square_mod_2(&power, 1), a);
            }
        }
        self.square_mod_2(&power, 1)
    }

    /// Squares `times` times. Modulo 2, a squaring only moves coefficient i to 2i.
    fn square_mod_2(&self, a: &Poly, times: usize) -> Poly {
        let stride = (0..times).fold(1, |stride, _| 2 * stride % self.n);
        let mut moved = self.zero();
        a.iter().enumerate().for_each(|(i, &x)| moved[i * stride % self.n] = x);
        moved
    }
}

fn add_multiple(sum: &mut [u16], factor: u16, a: &[u16]) {
    sum.iter_mut().zip(a).for_each(|(sum, x)| *sum = sum.wrapping_add(x.wrapping_mul(factor)));
}

fn narrow(words: &[u32]) -> Poly {
    words.iter().map(|&x| x as u16).collect()
}

fn centred(x: u16) -> i16 {
    (x << (16 - LOG_Q)) as i16 >> (16 - LOG_Q)
}

/// The centred value modulo 3, without a division. 1026 is a multiple of 3.
fn mod_3(x: u16) -> u32 {
    let positive = centred(x).wrapping_add(1026) as u32;
    // 21,846 / 2^16 is near enough to 1/3 to give the exact quotient in this range.
    positive.wrapping_sub((positive.wrapping_mul(21_846) >> 16).wrapping_mul(3))
}

#[cfg(test)]
mod tests {
    use super::super::*;
    use super::*;
    use crate::testing::{assert_sigma, coins};

    fn signed(a: &[u16]) -> Vec<i64> {
        a.iter().map(|&x| centred(x).into()).collect()
    }

    #[track_caller]
    fn assert_three_times_t(d: usize, a: &[u16]) {
        let counts = [3, -3, 0].map(|value| a.iter().filter(|&&x| centred(x) == value).count());
        assert_eq!(counts, [d, d, a.len() - 2 * d]);
    }

    #[test]
    fn mod_3_agrees_with_division() {
        assert!((0..=u16::MAX).all(|x| mod_3(x) == centred(x).rem_euclid(3) as u32));
    }

    #[test]
    fn keys_and_errors_have_their_weights() {
        fn check<S: NtruSet<Algebra = Classic>>(d: usize) {
            let ring = S::ALGEBRA;
            let key = S::keygen(&mut coins(1));
            let mut p_f = key.f.clone();
            p_f[0] = p_f[0].wrapping_sub(1);
            assert_three_times_t(d, &p_f);
            assert_three_times_t(ring.n / 3, &ring.mul(&key.public.h, &key.f));

            let c = ring.encrypt(&key.public.h, &[0; 32], &mut coins(2));
            let s = ring.small(&mut coins(2));
            let mut m = c.clone();
            let mut p_s = ring.zero();
            add_multiple(&mut p_s, 3, &s);
            assert_three_times_t(d, &p_s);
            add_multiple(&mut m, u16::MAX, &ring.mul(&key.public.h, &s));
            assert_sigma(&signed(&m[MESSAGE_BITS..]), (2.0f64 / 3.0).sqrt(), 0.1);

            let rk = ring.uniform(&mut coins(3));
            let mut p_e = ring.reencrypt(&rk, &c, &mut coins(4));
            add_multiple(&mut p_e, u16::MAX, &ring.mul(&c, &rk));
            assert_three_times_t(d, &p_e);
        }
        check::<Ntru439>(146);
        check::<Ntru1087>(120);
        check::<Ntru1171>(106);
        check::<Ntru1499>(79);
    }

    #[test]
    fn noise_after_one_hop_has_its_predicted_spread() {
        fn check<S: NtruSet<Algebra = Classic>>(expected: f64) {
            let rng = &mut coins(1);
            let mut noise = Vec::new();
            for _ in 0..12 {
                let a = S::keygen(rng);
                let b = S::keygen(rng);
                let c = S::ALGEBRA.encrypt(&a.public.h, &[0x55; 32], rng);
                let c = S::ALGEBRA.reencrypt(&divide::<S>(&a.f, &b.f), &c, rng);
                noise.extend(signed(&S::ALGEBRA.mul(&c, &b.f)));
            }
            assert_sigma(&noise, expected, 0.04);
        }
        check::<Ntru1171>(75.0);
        check::<Ntru1171Product>(82.0);
    }

    /// 256 Gaussians all stay within 7.2 sigmas, but for a chance of 2^-32.
    #[test]
    fn the_last_hop_leaves_the_noise_its_margin() {
        fn check<S: NtruSet<Algebra = Classic>>() {
            let ring = S::ALGEBRA;
            let rng = &mut coins(2);
            let mut noise = Vec::new();
            let keys = [S::keygen(rng), S::keygen(rng)];
            let rekeys = [0, 1].map(|i| divide::<S>(&keys[i].f, &keys[1 - i].f));
            let hops = usize::from(S::MAX_HOPS);
            for _ in 0..16_000 / ring.n {
                let fresh = ring.encrypt(&keys[0].public.h, &[0xff; 32], rng);
                let c = (0..hops).fold(fresh, |c, hop| ring.reencrypt(&rekeys[hop % 2], &c, rng));
                noise.extend(signed(&ring.mul(&c, &keys[hops % 2].f)));
            }
            let margin = 1024.0 / lattice_arith::stats::sigma(noise.iter().map(|&x| x as f64));
            assert!(margin > 7.2, "{}: q/2 is {margin} sigmas", S::INFO.name);
        }
        check::<Ntru439>();
        check::<Ntru1087>();
        check::<Ntru1087Product>();
        check::<Ntru1171>();
        check::<Ntru1171Product>();
        check::<Ntru1499>();
        check::<Ntru1499Product>();
    }

    #[test]
    fn a_multiple_of_x_minus_1_has_no_inverse() {
        let ring = <Ntru439 as Set>::ALGEBRA;
        assert!(ring.invert(&ring.small(&mut coins(1))).is_none());
    }
}
