//! The physical maps, side by side, each drawn to a scale of its own.
//!
//! Each stretch of the bar is as tall as its share of the map. Its label has a row of a fixed
//! height, and a band joins the two, so labels cannot collide however small the stretches are.

use html_escape::encode_text;
use memplan::{KIB, MIB};
use unicode_width::UnicodeWidthStr;

use crate::capture::{Capture, Map, Region};
use crate::text::{clip, count, number, plain};

const MARGIN: f64 = 24.0;
const TOP: f64 = 76.0;
const BAR_WIDTH: f64 = 120.0;
const BAND_WIDTH: f64 = 90.0;
const LEAST_BAR_HEIGHT: f64 = 360.0;
const LEAST_ROW_HEIGHT: f64 = 44.0;
const LABELS_LEFT: f64 = MARGIN + BAR_WIDTH + BAND_WIDTH;
const PADDING: f64 = 14.0;
/// A little more than a character's width in the largest font, which is monospaced.
const CHARACTER_WIDTH: f64 = 8.6;
const LONGEST_NAME: usize = 40;
/// A gap smaller than this is padding, and gets no label.
const LEAST_GAP: u64 = 16;

const INK: &str = "#1c2430";
const FAINT_INK: &str = "#566070";
const GAP_COLOUR: &str = "#c5cad3";
const COLOURS: [&str; 6] = [
    "#2f74d0", "#d98a12", "#12958a", "#c8477a", "#5f8a34", "#7a68c4",
];
const LEGEND: &str = "To scale. The solid part of a region is its peak.";

/// A region, or a gap between two.
struct Stretch<'a> {
    start: u64,
    end: u64,
    region: Option<&'a Region>,
}

/// The measurements that all stretches share.
struct Sheet<'a> {
    map: &'a Map,
    bar_height: f64,
    row_height: f64,
    right: f64,
}

/// The picture of one map, with its corner at the origin.
struct Panel {
    title: String,
    width: f64,
    height: f64,
    lines: Vec<String>,
}

pub fn render(capture: &Capture) -> String {
    let panels: Vec<_> = (capture.maps().enumerate())
        .map(|(index, map)| panel(capture, index, map))
        .collect();
    let width: f64 = panels.iter().map(|it| it.width).sum();
    let height = panels.iter().map(|it| it.height).fold(0.0, f64::max);
    let titles: Vec<_> = panels.iter().map(|it| it.title.as_str()).collect();
    let mut lines = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="Menlo, Consolas, 'DejaVu Sans Mono', monospace">"#
        ),
        format!("<title>{}</title>", encode_text(&titles.join(", "))),
        rectangle([0.0, 0.0, width, height], r##"fill="#fff""##),
    ];
    let mut left = 0.0;
    for panel in panels {
        lines.push(format!(r#"<g transform="translate({left})">"#));
        lines.extend(panel.lines);
        lines.push("</g>".to_owned());
        left += panel.width;
    }
    lines.join("\n") + "\n</svg>\n"
}

fn panel(capture: &Capture, index: usize, map: &Map) -> Panel {
    let stretches = stretches(capture, index, map);
    let labels: Vec<_> = stretches.iter().map(|it| it.label(map)).collect();
    let title = format!("{}: {}", name(&map.name), size(map.total));
    let subtitle = format!(
        "{}, {}",
        name(&capture.program),
        count(capture.frames, "frame")
    );

    let widest_label = (labels.iter().flatten())
        .map(|[left, right]| width(left) + width(right) + 4.0 * PADDING)
        .fold(0.0, f64::max);
    let widest_line = width(&title).max(width(&subtitle)).max(width(LEGEND));
    let rows = stretches.len().max(1) as f64;
    let bar_height = LEAST_BAR_HEIGHT.max(rows * LEAST_ROW_HEIGHT);
    let sheet = Sheet {
        map,
        bar_height,
        row_height: bar_height / rows,
        right: (LABELS_LEFT + widest_label)
            .max(MARGIN + widest_line)
            .ceil(),
    };

    let (width, height) = (sheet.right + MARGIN, TOP + bar_height + 2.0 * MARGIN);
    let mut lines = vec![
        text([MARGIN, 36.0], "start", true, &title),
        text([MARGIN, 56.0], "start", false, &subtitle),
    ];
    for (row, (stretch, label)) in stretches.iter().zip(&labels).enumerate() {
        lines.extend(sheet.draw(row, stretch, label));
    }
    let outline = format!(r#"fill="none" stroke="{FAINT_INK}" stroke-width="0.5""#);
    lines.push(rectangle([MARGIN, TOP, BAR_WIDTH, bar_height], &outline));
    lines.push(text(
        [MARGIN, height - MARGIN + 2.0],
        "start",
        false,
        LEGEND,
    ));
    Panel {
        title,
        width,
        height,
        lines,
    }
}

fn stretches<'a>(capture: &'a Capture, index: usize, map: &Map) -> Vec<Stretch<'a>> {
    let gap = |start: u64, end: u64| {
        let region = None;
        (end.saturating_sub(start) >= LEAST_GAP).then_some(Stretch { start, end, region })
    };
    let (mut stretches, mut assigned_to) = (Vec::new(), map.origin);
    for (region, placement) in capture.placed_in(index) {
        stretches.extend(gap(assigned_to, placement.start));
        stretches.push(Stretch {
            start: placement.start,
            end: placement.end(),
            region: Some(region),
        });
        assigned_to = placement.end();
    }
    stretches.extend(gap(assigned_to, map.end()));
    stretches
}

impl Stretch<'_> {
    /// Two lines, each with a left and a right part.
    fn label(&self, map: &Map) -> [[String; 2]; 2] {
        let digits = format!("{:x}", map.end()).len();
        let range = format!("0x{:0digits$x}-0x{:0digits$x}", self.start, self.end);
        let size = size(self.end - self.start);
        let Some(region) = self.region else {
            return [["(unassigned)".to_owned(), size], [range, String::new()]];
        };
        let mut details = name(&region.kind);
        if region.placement.is_some_and(|it| it.pinned) {
            details += ", pinned";
        }
        if region.kind != "reserved" {
            details += &format!(", peak {:.0}%", (self.fullness() * 100.0).ceil());
        }
        [[name(&region.name), size], [range, details]]
    }

    /// The peak as a fraction of the budget.
    fn fullness(&self) -> f64 {
        (self.region).map_or(0.0, |it| {
            it.peak as f64 / it.budget.unwrap_or(it.peak).max(1) as f64
        })
    }

    /// Neighbours differ, so that the edge between them shows.
    fn colour(&self, row: usize) -> &'static str {
        (self.region).map_or(GAP_COLOUR, |_| COLOURS[row % COLOURS.len()])
    }
}

impl Sheet<'_> {
    fn y_of(&self, offset: u64) -> f64 {
        TOP + (offset - self.map.origin) as f64 / self.map.total.max(1) as f64 * self.bar_height
    }

    fn draw(&self, row: usize, stretch: &Stretch<'_>, label: &[[String; 2]; 2]) -> Vec<String> {
        let (top, bottom) = (self.y_of(stretch.start), self.y_of(stretch.end));
        let middle = TOP + (row as f64 + 0.5) * self.row_height;
        let [row_top, row_bottom] =
            [-1.0, 1.0].map(|side| middle + side * (self.row_height / 2.0 - 1.5));
        let (bar_right, right) = (MARGIN + BAR_WIDTH, self.right);
        let colour = stretch.colour(row);
        let bend = bar_right + BAND_WIDTH / 2.0;
        let fill = |opacity: f64| format!(r#"fill="{}" fill-opacity="{opacity}""#, colour);
        let solid_width = BAR_WIDTH * stretch.fullness().min(1.0);

        let mut lines = vec![
            rectangle([MARGIN, top, BAR_WIDTH, bottom - top], &fill(0.35)),
            rectangle([MARGIN, top, solid_width, bottom - top], &fill(1.0)),
            format!(
                r#"<path d="M{bar_right} {top:.2} C{bend} {top:.2} {bend} {row_top:.2} {LABELS_LEFT} {row_top:.2} H{right} V{row_bottom:.2} H{LABELS_LEFT} C{bend} {row_bottom:.2} {bend} {bottom:.2} {bar_right} {bottom:.2} Z" {}/>"#,
                fill(0.15),
            ),
        ];
        for ([start, end], (y, is_main)) in label
            .iter()
            .zip([(middle - 3.0, true), (middle + 13.0, false)])
        {
            lines.push(text([LABELS_LEFT + PADDING, y], "start", is_main, start));
            lines.push(text([right - PADDING, y], "end", is_main, end));
        }
        lines
    }
}

fn rectangle([x, y, width, height]: [f64; 4], paint: &str) -> String {
    format!(r#"<rect x="{x:.2}" y="{y:.2}" width="{width:.2}" height="{height:.3}" {paint}/>"#)
}

fn text([x, y]: [f64; 2], anchor: &str, is_main: bool, words: &str) -> String {
    let font = if is_main {
        format!(r#"font-size="14" font-weight="bold" fill="{INK}""#)
    } else {
        format!(r#"font-size="12" fill="{FAINT_INK}""#)
    };
    let words = encode_text(words);
    format!(r#"<text x="{x:.2}" y="{y:.2}" text-anchor="{anchor}" {font}>{words}</text>"#)
}

fn width(words: &str) -> f64 {
    words.width() as f64 * CHARACTER_WIDTH
}

fn name(name: &str) -> String {
    clip(&plain(name), LONGEST_NAME)
}

/// In the largest unit that is exact.
fn size(bytes: u64) -> String {
    let (unit, symbol) = [(MIB as u64, "MiB"), (KIB as u64, "KiB")]
        .into_iter()
        .find(|&(unit, _)| bytes > 0 && bytes.is_multiple_of(unit))
        .unwrap_or((1, "B"));
    format!("{} {symbol}", number(bytes / unit))
}
