//! Every parameter set, by the page of the docs that describes it.

use alwe_pke::ParameterSet;
use ntru_reencrypt::Scheme as _;
use peks_core::{Info, Lwe, Problem, Scheme};
use scalar_product::Protocol;
use srnsg_ibe::Parameters;

pub(crate) fn by_page() -> [(&'static str, Vec<Info>); 8] {
    [
        ("estimates.md", ML_KEM.into()),
        ("schemes/ntru-peks.md", ntru_peks()),
        ("schemes/lwe-peks.md", vec![lwe_peks::LweRing::INFO, lwe_peks::insecure::LweStudy::INFO]),
        ("schemes/ntru-ese.md", vec![ntru_ese::insecure::Ese::INFO]),
        ("schemes/srnsg-ibe.md", srnsg()),
        ("schemes/alwe.md", alwe()),
        ("schemes/ntru-reencrypt.md", reencrypt()),
        ("schemes/scalar-product.md", scalar_product()),
    ]
}

/// The scale's calibration. The parameters are those of FIPS 203, and the claims those of Table 4 in
/// the third round's specification of Kyber.
pub(crate) const ML_KEM: [Info; 3] = [
    ml_kem("ML-KEM-512", 119, 118, || module_lwe(2, 3.0)),
    ml_kem("ML-KEM-768", 182, 183, || module_lwe(3, 2.0)),
    ml_kem("ML-KEM-1024", 255, 256, || module_lwe(4, 2.0)),
];

const fn ml_kem(name: &'static str, bits: u16, claim: u16, problems: fn() -> Vec<Problem>) -> Info {
    Info {
        name,
        assumption: "Module-LWE",
        security_bits: bits,
        claimed_bits: Some(claim),
        problems,
        leakage: "nothing",
        insecure: None,
    }
}

/// With k polynomials in the secret, from the centred binomial distribution of that eta.
fn module_lwe(k: usize, eta: f64) -> Vec<Problem> {
    let lwe = Lwe::new(256 * k, 3329.0, (eta / 2.0).sqrt(), 256 * (k + 1));
    vec![Problem::Lwe("the key, or a ciphertext", lwe)]
}

fn ntru_peks() -> Vec<Info> {
    use ntru_peks::{Bundle, Ntru1024, insecure::Ntru512};
    vec![Bundle::INFO, Ntru1024::INFO, Ntru512::INFO]
}

fn srnsg() -> Vec<Info> {
    use srnsg_ibe::{Nist1, Nist5, insecure::Toy};
    vec![Nist1::INFO, Nist5::INFO, Toy::INFO]
}

fn alwe() -> Vec<Info> {
    use alwe_pke::insecure::*;
    use alwe_pke::{Alwe1024, Alwe1024Uniform, Alwe1024Wide};
    vec![
        Alwe1024::INFO,
        Alwe1024Uniform::INFO,
        Alwe1024Wide::INFO,
        Paper46::INFO,
        Paper20::INFO,
        Paper8::INFO,
        Statistical23B8::INFO,
        Statistical23B16::INFO,
        Statistical46B8::INFO,
        Statistical46B16::INFO,
    ]
}

/// The paper's first scheme is broken at every size, with no lattice reduction.
fn reencrypt() -> Vec<Info> {
    use ntru_reencrypt::Rlwe;
    use ntru_reencrypt::insecure::*;
    vec![Rlwe::INFO, Ps1024::INFO, Ps512::INFO, Ps256::INFO, Ps128::INFO, Ps64::INFO, Ps32::INFO]
}

/// The literal forms are broken too.
fn scalar_product() -> Vec<Info> {
    use scalar_product::Ring;
    use scalar_product::insecure::*;
    vec![
        Ring::INFO,
        SetI::INFO,
        SetII::INFO,
        SetIII::INFO,
        SetIV::INFO,
        SetV::INFO,
        SetVI::INFO,
        Level80::INFO,
        Level112::INFO,
        Level128::INFO,
        Level192::INFO,
        Level256::INFO,
    ]
}
