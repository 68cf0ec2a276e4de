//! The inspector: one HTML file that shows a capture and needs no network.
//!
//! `data` is what Rust works out for it. Of its scripts, `base` knows nothing of captures, `model`
//! answers questions about the data, and `sections` draws the answers.

mod data;
mod sources;

use serde::Serialize;

use self::data::Data;
pub use self::data::{Changes, Table};
use crate::capture::Capture;
use crate::holders::Naming;

/// The page for a capture, to which `naming` has already added its symbols.
pub fn render(capture: &Capture, naming: &Naming) -> String {
    page(&data(capture, naming), "")
}

/// The page for the newer of two captures, with what changed since the older.
pub fn render_changes(new: &Capture, naming: &Naming, changes: &Changes<'_>) -> String {
    page(&json(&Data::of(new, naming, Some(changes))), "")
}

/// A page with no data, which asks for the relative URL `data` about once a second.
///
/// It sends the last `ETag` as `If-None-Match`. The answer is 200 with [`data`], 304 if nothing
/// has changed, or 204 while there is no capture.
pub fn live_page() -> String {
    page("null", " connect-src 'self';")
}

/// All that the page shows of a capture, as JSON. `naming` has already added its symbols.
pub fn data(capture: &Capture, naming: &Naming) -> String {
    json(&Data::of(capture, naming, None))
}

fn json(data: &impl Serialize) -> String {
    serde_json::to_string(data).expect("the page's data is plain JSON")
}

/// `allowed` is added to a content security policy that lets nothing be fetched.
fn page(json: &str, allowed: &str) -> String {
    // The data goes in last, so that nothing in it can be taken for a placeholder.
    (sources::PAGE.replacen(" /* allowed */", allowed, 1))
        .replacen("/* styles */", &sources::styles(), 1)
        .replacen("/* scripts */", &sources::scripts(), 1)
        .replacen("\"data goes here\"", &inert(json), 1)
}

/// The same JSON with no `<`, the only character that can end a script element or change how it ends.
///
/// JSON has a `<` only inside a string, where its escape means the same.
fn inert(json: &str) -> String {
    json.replace('<', "\\u003c")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The browser's tests make their live page from a saved one in this way.
    #[test]
    fn a_live_page_is_a_saved_one_with_no_data_that_may_ask_its_server() {
        let saved = page("null", "");
        assert!(!saved.contains("connect-src"));
        let live = saved.replacen("'none';", "'none'; connect-src 'self';", 1);
        assert!(live_page() == live);
    }
}
