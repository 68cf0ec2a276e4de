//! The verdict, for a comment on a pull request.
//!
//! The program's text is only ever inside code, where neither Markdown nor HTML acts, and a forge
//! makes no link or mention of it.

use std::fmt;

use anstream::adapter::strip_str;
use serde::Serialize;

use super::verdict::{Finding, Verdict, WOULD_FAIL};
use crate::text::{clip, number, plain};

// With these, the whole is under the 65,536 bytes that GitHub takes.
const MOST_ROWS: usize = 20;
const LONGEST_NAME: usize = 80;
const LONGEST_LINE: usize = 240;
const BLOCK_BYTES: usize = 8000;

#[derive(Serialize)]
pub struct Markdown<'v, 'a>(pub &'v Verdict<'a>);

struct Holders<'v, 'a>(&'v Verdict<'a>);

impl fmt::Display for Markdown<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = self.0;
        let outcome = if verdict.passed { "passed" } else { "failed" };
        writeln!(f, "### Memory check {outcome}\n\n{}", verdict.reasons())?;
        let (failed, lenient): (Vec<_>, Vec<_>) = verdict.findings.iter().partition(|it| it.fails);
        write_table(f, "What failed", &failed)?;
        write_table(f, "What `--strict` would fail", &lenient)?;
        write_block(f, "Faults", &verdict.faults.to_string())?;
        write_block(f, "Holders that grew", &Holders(verdict).to_string())?;
        let notes = verdict
            .notes
            .iter()
            .filter(|it| !it.starts_with(WOULD_FAIL));
        let not_recorded = verdict.not_recorded.iter().map(ToString::to_string);
        let lines: Vec<_> = not_recorded.chain(notes.map(|it| plain(it))).collect();
        write_block(f, "Notes", &lines.join("\n"))
    }
}

impl fmt::Display for Holders<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.write_holders(f)
    }
}

fn write_table(f: &mut fmt::Formatter<'_>, title: &str, findings: &[&Finding<'_>]) -> fmt::Result {
    if findings.is_empty() {
        return Ok(());
    }
    writeln!(
        f,
        "\n#### {title}\n\n| check | of | what happened | see |\n|---|---|---|---|"
    )?;
    for it in findings.iter().take(MOST_ROWS) {
        let [name, at] = [it.region, it.at.as_deref()].map(|it| it.map(cell).unwrap_or_default());
        let tag = if it.kind == Some("tag") { "tag " } else { "" };
        writeln!(
            f,
            "| {} | {tag}{name} | {} | {at} |",
            it.check.label(),
            it.message
        )?;
    }
    match findings.len().saturating_sub(MOST_ROWS) {
        0 => Ok(()),
        rest => writeln!(f, "\nand {} more", number(rest as u64)),
    }
}

/// `text` as code in a table.
fn cell(text: &str) -> String {
    // Some parsers would let a backslash of the text's own cancel the one that escapes a pipe.
    let text = clip(&plain(text), LONGEST_NAME).replace("\\|", "\\ |");
    let text = text.replace('|', "\\|");
    match longest_quotes(&text) {
        0 if !text.is_empty() => format!("`{text}`"),
        longest => format!("{0} {text} {0}", "`".repeat(longest + 1)),
    }
}

fn write_block(f: &mut fmt::Formatter<'_>, title: &str, styled: &str) -> fmt::Result {
    let mut block = String::new();
    for line in strip_str(styled).to_string().trim_end().lines() {
        if block.len() > BLOCK_BYTES {
            block += "...\n";
            break;
        }
        block += &clip(line, LONGEST_LINE);
        block.push('\n');
    }
    if block.is_empty() {
        return Ok(());
    }
    let fence = "`".repeat(longest_quotes(&block).max(2) + 1);
    writeln!(f, "\n#### {title}\n\n{fence}text\n{block}{fence}")
}

/// The longest run of backticks, which the one round the text must pass.
fn longest_quotes(text: &str) -> usize {
    text.split(|it| it != '`').map(str::len).max().unwrap_or(0)
}
