//! Takes what a page draws, and keeps the glyphs.

use hayro_interpret::font::{self, GlyphRun, PositionedGlyph};
use hayro_interpret::hayro_cmap::{BfString, WritingMode};
use hayro_interpret::hayro_syntax::object::Dict;
use hayro_interpret::kurbo::{Affine, BezPath, Point, Vec2};
use hayro_interpret::{
    BlendMode, ClipPath, Device, DrawMode, DrawProps, Image, ImageDrawProps, SoftMask,
};

use super::layout::Glyph;

/// The size of the font in a glyph's own coordinates.
const EM: f64 = 1000.0;
/// A scan may have been stamped with a date or a number.
const MAX_STAMP_LEN: usize = 80;
/// A page with this many shapes and no text has probably had its letters turned into outlines.
const MIN_OUTLINES: usize = 200;

#[derive(Default)]
pub(super) struct Canvas {
    pub(super) glyphs: Vec<Glyph>,
    /// Where the last run began, with its codes.
    last_run: Option<(Point, Vec<u32>)>,
    /// For each span of marked content that is open, where it began and what it says it means.
    spans: Vec<(usize, Option<String>)>,
    picture_area: f64,
    shapes: usize,
}

impl Canvas {
    /// Whether the page seems to show words that its glyphs do not give.
    pub(super) fn is_illegible(&self, page_area: f64) -> bool {
        let unknown = self.glyphs.iter().filter(|glyph| glyph.text == Glyph::UNKNOWN).count();
        let is_scan = self.picture_area > page_area / 2.0 && self.glyphs.len() <= MAX_STAMP_LEN;
        let is_drawn =
            self.glyphs.is_empty() && (self.shapes >= MIN_OUTLINES || self.picture_area > 0.0);
        // Formulas and ornaments have some glyphs that are no letters.
        is_scan || is_drawn || 4 * unknown > self.glyphs.len()
    }

    /// A run is drawn twice to fill it and stroke it, or a little to the side to make it bold.
    fn repeats(&mut self, first: &Glyph, run: &GlyphRun<'_, '_>) -> bool {
        let codes: Vec<_> = run.glyphs().iter().map(|glyph| glyph.char_code()).collect();
        let repeats = self.last_run.as_ref().is_some_and(|(origin, last)| {
            *last == codes && origin.distance(first.origin) < 0.08 * first.size
        });
        self.last_run = Some((first.origin, codes));
        repeats
    }
}

fn place(glyph: &PositionedGlyph<'_>, page: Affine, mode: WritingMode) -> Glyph {
    let transform = page * glyph.transform();
    let origin = transform * Point::ZERO;
    let step = |x, y| transform * Point::new(x, y) - origin;
    let width = match &**glyph {
        font::Glyph::Outline(glyph) => glyph.advance_width(),
        font::Glyph::Type3(glyph) => glyph.advance_width(),
    };
    let width = width.map_or(EM / 2.0, f64::from);
    let (direction, advance): (Vec2, _) = match mode {
        WritingMode::Horizontal => (step(EM, 0.0), step(width, 0.0)),
        WritingMode::Vertical => (step(0.0, -EM), step(0.0, -EM)),
    };
    let mut size = step(0.0, EM).length();
    if matches!(**glyph, font::Glyph::Type3(_)) && width > 0.0 {
        // Such a font has a scale of its own, so only the glyph's width tells how large it is.
        size = 2.0 * advance.length();
    }
    Glyph {
        text: text_of(glyph),
        origin,
        direction: direction.normalize(),
        width: advance.length(),
        size,
    }
}

fn text_of(glyph: &font::Glyph<'_>) -> String {
    match (glyph.as_unicode(), glyph) {
        (Some(BfString::Char(c)), _) if !c.is_control() || c.is_whitespace() => c.into(),
        (Some(BfString::String(text)), _) => text,
        (_, font::Glyph::Type3(_)) => tex_bitmap(glyph.char_code()),
        _ => Glyph::UNKNOWN.into(),
    }
}

/// TeX's bitmap fonts name no glyph, but keep to ASCII, with ligatures among its controls.
fn tex_bitmap(code: u32) -> String {
    const LIGATURES: [&str; 5] = ["ff", "fi", "fl", "ffi", "ffl"];
    match code as usize {
        code @ 0x0B..=0x0F => LIGATURES[code - 0x0B].into(),
        code @ 0x1B..=0x1F => LIGATURES[code - 0x1B].into(),
        code @ (0x20..=0x7E | 0xC0..=0xFE) => char::from(code as u8).into(),
        _ => Glyph::UNKNOWN.into(),
    }
}

impl<'a> Device<'a> for Canvas {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, _: &DrawMode) {
        let placed =
            run.glyphs().iter().map(|glyph| place(glyph, props.transform, run.writing_mode()));
        let mut placed = placed.peekable();
        if placed.peek().is_some_and(|first| !self.repeats(first, run)) {
            self.glyphs.extend(placed);
        }
    }

    fn draw_image(&mut self, image: Image<'a, '_>, props: ImageDrawProps<'a>) {
        let pixels = f64::from(image.width()) * f64::from(image.height());
        self.picture_area += pixels * props.transform.determinant().abs();
    }

    fn draw_path(&mut self, _: &BezPath, _: DrawProps<'a>, _: &DrawMode) {
        self.shapes += 1;
    }

    fn begin_marked_content(&mut self, _: &[u8], properties: Option<&Dict<'_>>) {
        let meaning = properties.and_then(|properties| super::string(properties, "ActualText"));
        self.spans.push((self.glyphs.len(), meaning));
    }

    /// Browsers and word processors say in this way what a ligature or a cluster stands for.
    fn end_marked_content(&mut self) {
        if let Some((start, Some(mut meaning))) = self.spans.pop() {
            for glyph in &mut self.glyphs[start..] {
                glyph.text = std::mem::take(&mut meaning);
            }
        }
    }

    fn push_clip_path(&mut self, _: &ClipPath) {}
    fn pop_clip(&mut self) {}
    fn push_transparency_group(
        &mut self,
        _: f32,
        _: Option<SoftMask<'a>>,
        _: BlendMode,
        _: bool,
        _: bool,
    ) {
    }
    fn pop_transparency_group(&mut self) {}
}
