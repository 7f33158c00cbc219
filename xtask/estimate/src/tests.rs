use ntru_peks::{Bundle, Scheme};
use peks_core::{Info, Lwe, Problem};
use peks_record::Suite;

use super::*;
use crate::sets::ML_KEM;

#[test]
fn every_crate_and_page_states_what_is_estimated() -> Result<()> {
    for (page, sets) in sets::by_page() {
        let estimates: Vec<_> = sets.into_iter().map(Estimate::of).collect();
        check_crate(&estimates)?;
        check_page(&estimates, page)?;
    }
    Ok(())
}

/// `peks suites` prints these.
#[test]
fn every_suite_and_the_records_encapsulation_state_what_is_estimated() -> Result<()> {
    let suites: Vec<_> = Suite::all().iter().map(|suite| Estimate::of(suite.info())).collect();
    check_crate(&suites)?;
    assert_eq!(peks_record::KEM_BITS, [ML_KEM[1].security_bits, ML_KEM[1].quantum_bits()]);
    Ok(())
}

#[test]
fn the_pages_that_repeat_the_headline_figures_agree() -> Result<()> {
    for page in ["../README.md", "security.md"] {
        let text = read(page)?.replace('\n', " ").replace("   ", " ");
        for info in [Bundle::INFO, ML_KEM[1]] {
            let figures = format!("{} bits ({} quantum)", info.security_bits, info.quantum_bits());
            assert!(text.contains(&figures), "{page} does not say {figures}");
        }
    }
    Ok(())
}

#[test]
fn the_scale_gives_ml_kem_its_published_figures() {
    for info in ML_KEM {
        let published = f64::from(info.claimed_bits.unwrap());
        assert!((Estimate::of(info).classical() - published).abs() < 1.2, "{}", info.name);
    }
}

#[test]
fn a_narrower_noise_or_a_stale_page_is_noticed() {
    let problems = || vec![Problem::Lwe("a tag", Lwe::new(2048, 1_073_692_673.0, 1.67, 4096))];
    let weakened = [Estimate::of(Info { problems, ..Bundle::INFO })];
    assert!(check_crate(&weakened).is_err());
    assert!(check_page(&weakened, "schemes/ntru-peks.md").is_err());
}
