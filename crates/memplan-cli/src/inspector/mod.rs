//! The inspector: one HTML file that shows a capture and needs no network.

const PAGE: &str = include_str!("page.html");
const STYLES: &str = include_str!("styles.css");

/// Each module comes after those that it imports. They are joined into one, so their names must differ.
const MODULES: &[&str] = &[
    include_str!("capture.js"),
    include_str!("format.js"),
    include_str!("dom.js"),
    include_str!("theme.js"),
    include_str!("chart.js"),
    include_str!("table.js"),
    include_str!("summary.js"),
    include_str!("map.js"),
    include_str!("histogram.js"),
    include_str!("timeline.js"),
    include_str!("spans.js"),
    include_str!("blocks.js"),
    include_str!("tiles.js"),
    include_str!("slots.js"),
    include_str!("sites.js"),
    include_str!("faults.js"),
    include_str!("main.js"),
];

/// The page for `capture`, which must serialise to the capture format.
///
/// # Panics
///
/// If `capture` cannot be written as JSON.
pub fn render(capture: &impl serde::Serialize) -> String {
    let json = serde_json::to_string(capture).expect("a capture is plain JSON");
    let scripts: String = MODULES.iter().copied().map(after_imports).collect();
    // The data goes in last, so that nothing in it can be taken for a placeholder.
    PAGE.replacen("/* styles */", STYLES, 1)
        .replacen("/* scripts */", &scripts, 1)
        .replacen("\"capture goes here\"", &inert(&json), 1)
}

/// A module without its imports, which are there for the reader and the type checker.
fn after_imports(module: &str) -> &str {
    module
        .rsplit_once(".js\";")
        .map_or(module, |(_, body)| body)
}

/// The same JSON with no `<`, the only character that can end a script element or change how it ends.
///
/// JSON has a `<` only inside a string, where its escape means the same.
fn inert(json: &str) -> String {
    json.replace('<', "\\u003c")
}
