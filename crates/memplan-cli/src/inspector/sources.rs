//! The files that the page is made of.

pub const PAGE: &str = include_str!("page.html");

const STYLES: &[&str] = &[
    include_str!("styles/colours.css"),
    include_str!("styles/page.css"),
    include_str!("styles/parts.css"),
    include_str!("styles/controls.css"),
    include_str!("styles/charts.css"),
    include_str!("styles/tables.css"),
    include_str!("styles/faults.css"),
    include_str!("styles/summary.css"),
    include_str!("styles/map.css"),
    include_str!("styles/timeline.css"),
    include_str!("styles/holders.css"),
    include_str!("styles/blocks.css"),
    include_str!("styles/slots.css"),
];

/// Each module comes after those that it imports. They are joined into one, so their names must differ.
const MODULES: &[&str] = &[
    include_str!("base/numbers.js"),
    include_str!("base/state.js"),
    include_str!("base/format.js"),
    include_str!("base/patch.js"),
    include_str!("base/focus.js"),
    include_str!("base/readout.js"),
    include_str!("base/dom.js"),
    include_str!("base/controls.js"),
    include_str!("base/theme.js"),
    include_str!("base/chart.js"),
    include_str!("base/gestures.js"),
    include_str!("base/table.js"),
    include_str!("live.js"),
    include_str!("model/capture.js"),
    include_str!("model/data.js"),
    include_str!("model/scopes.js"),
    include_str!("model/axis.js"),
    include_str!("model/marks.js"),
    include_str!("model/selection.js"),
    include_str!("model/owners.js"),
    include_str!("model/history.js"),
    include_str!("model/flames.js"),
    include_str!("model/spans.js"),
    include_str!("model/view.js"),
    include_str!("model/tiles.js"),
    include_str!("sections/names.js"),
    include_str!("sections/banner.js"),
    include_str!("sections/summary.js"),
    include_str!("sections/changes.js"),
    include_str!("sections/map.js"),
    include_str!("sections/histogram.js"),
    include_str!("sections/ruler.js"),
    include_str!("sections/lanes.js"),
    include_str!("sections/stack.js"),
    include_str!("sections/timeline.js"),
    include_str!("sections/blocks.js"),
    include_str!("sections/flame.js"),
    include_str!("sections/owner.js"),
    include_str!("sections/holders.js"),
    include_str!("sections/findings.js"),
    include_str!("sections/slots.js"),
    include_str!("sections/sites.js"),
    include_str!("sections/faults.js"),
    include_str!("sections/resident.js"),
    include_str!("main.js"),
];

pub fn styles() -> String {
    STYLES.concat()
}

pub fn scripts() -> String {
    MODULES.iter().copied().map(after_imports).collect()
}

/// A module without its imports, which are there for the reader and the type checker.
fn after_imports(module: &str) -> &str {
    module
        .rsplit_once(".js\";")
        .map_or(module, |(_, body)| body)
}
