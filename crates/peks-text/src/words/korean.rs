//! Korean nouns, which are written in one word with the particle after them.

/// The case particles and the commonest auxiliary ones, alone and in their usual pairs, and then
/// the commonest forms of the copula.
#[rustfmt::skip]
const PARTICLES: &[&str] = &[
    "이", "가", "께서", "을", "를", "의", "은", "는", "도", "만", "에", "에서", "에게", "에게서", "께", "한테",
    "한테서", "로", "으로", "로서", "으로서", "로써", "으로써", "로부터", "으로부터", "와", "과", "랑", "이랑", "하고",
    "나", "이나", "부터", "까지", "보다", "처럼", "마다", "조차", "마저", "밖에", "만큼", "대로", "라도", "이라도",
    "에는", "에도", "에만", "에서는", "에서도", "에서의", "에게는", "에게도", "로는", "으로는", "로도", "으로도", "로의",
    "으로의", "와는", "과는", "와의", "과의", "부터는", "까지는", "보다는", "만을", "만이", "라는", "이라는", "라고",
    "이라고", "이다", "이며", "입니다", "예요", "이에요",
];
const PLURAL: char = '들';

/// Whether this is a syllable of Hangul, or a letter of one.
pub(crate) fn is_hangul(c: char) -> bool {
    matches!(u32::from(c), 0x1100..=0x11FF | 0xA960..=0xA97F | 0xAC00..=0xD7FF)
}

/// Each noun that `word` may be, with a particle after it. Only a dictionary could say which it is.
pub(crate) fn nouns_in(word: &str) -> impl Iterator<Item = &str> {
    let particles = if word.ends_with(is_hangul) { PARTICLES } else { &[] };
    let before_particle = particles.iter().filter_map(|particle| word.strip_suffix(particle));
    let singular = before_particle.clone().chain([word]).filter_map(|w| w.strip_suffix(PLURAL));
    before_particle.chain(singular).filter(|noun| !noun.is_empty())
}
