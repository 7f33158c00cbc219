//! The parameter sets of the paper's Tables 3 and 4. All are estimated below 90 bits, far under
//! the paper's claims: use them to reproduce its figures, never to protect data.

use peks_core::Info;

use crate::params::{
    ParameterSet, Params, RING_512, Sealed, Trapdoor, computational, gaussian, parameter_set,
};

const WEAK_KEY: Option<&str> = Some("its secret key can be found in under 2^90 steps");
const WEAK_CIPHERTEXT: Option<&str> = Some("its ciphertexts can be opened in under 2^90 steps");

parameter_set! {
    /// Table 3 with r_sec = 46: an estimated 84 bits, where the paper claims 272.
    Paper46 = "paper-46", RING_512, n = 512, computational(46.0),
    head = gaussian(64), extra = gaussian(64),
    "ring-LWE", bits = 84, claimed = Some(272), WEAK_KEY
}

parameter_set! {
    /// Table 3 with r_sec = 20: an estimated 69 bits, where the paper claims 207.
    Paper20 = "paper-20", RING_512, n = 512, computational(20.0),
    head = gaussian(128), extra = gaussian(128),
    "ring-LWE", bits = 69, claimed = Some(207), WEAK_KEY
}

parameter_set! {
    /// Table 3 with r_sec = 8: an estimated 55 bits, where the paper claims 158.
    Paper8 = "paper-8", RING_512, n = 512, computational(8.0),
    head = gaussian(256), extra = gaussian(256),
    "ring-LWE", bits = 55, claimed = Some(158), WEAK_KEY
}

parameter_set! {
    /// Table 4 with 23 polynomials and a trapdoor in [-8, 8]: an estimated 87 bits, where the
    /// paper claims 202.
    Statistical23B8 = "statistical-23-8", RING_512, n = 512,
    Trapdoor::Statistical { m: 23, bound: 8 }, head = gaussian(16), extra = gaussian(16),
    "ring-LWE", bits = 87, claimed = Some(202), WEAK_CIPHERTEXT
}

parameter_set! {
    /// Table 4 with 23 polynomials and a trapdoor in [-16, 16]: an estimated 87 bits, where the
    /// paper claims 202.
    Statistical23B16 = "statistical-23-16", RING_512, n = 512,
    Trapdoor::Statistical { m: 23, bound: 16 }, head = gaussian(16), extra = gaussian(16),
    "ring-LWE", bits = 87, claimed = Some(202), WEAK_CIPHERTEXT
}

parameter_set! {
    /// Table 4 with 46 polynomials and a trapdoor in [-8, 8]: an estimated 87 bits, where the
    /// paper claims 202.
    Statistical46B8 = "statistical-46-8", RING_512, n = 512,
    Trapdoor::Statistical { m: 46, bound: 8 }, head = gaussian(16), extra = gaussian(16),
    "ring-LWE", bits = 87, claimed = Some(202), WEAK_CIPHERTEXT
}

parameter_set! {
    /// Table 4 with 46 polynomials and a trapdoor in [-16, 16]: an estimated 87 bits, where the
    /// paper claims 202.
    Statistical46B16 = "statistical-46-16", RING_512, n = 512,
    Trapdoor::Statistical { m: 46, bound: 16 }, head = gaussian(16), extra = gaussian(16),
    "ring-LWE", bits = 87, claimed = Some(202), WEAK_CIPHERTEXT
}
