//! A summary, laid out for a terminal.

use std::fmt::{self, Formatter};

use super::breakdown::{Breakdown, List, Named, Route, Row, Site, inside, percent};
use super::churn::{BusySite, Churn};
use super::frame::Frame;
use super::growth::Growth;
use super::summary::{RegionSummary, Summary, WholeRun};
use super::wording::{NO_PACKAGE, NO_TAG, estimates, remainder};
use crate::console::{CAUTION, HEADING};
use crate::text::{count, number, plain, write_columns, write_rest};

/// A chain of callers ends once it is this long.
const LONGEST_CHAIN: usize = 72;

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for region in &self.regions {
            write_region(f, region)?;
        }
        writeln!(f, "\n{}", self.cost())?;
        (self.notes.iter()).try_for_each(|note| writeln!(f, "note: {}", plain(note)))
    }
}

fn write_region(f: &mut Formatter<'_>, region: &RegionSummary<'_>) -> fmt::Result {
    let (census, is_estimated) = (&region.census, region.estimated);
    write_sites(f, census, is_estimated)?;
    if region.is_aside {
        let growth = region.run.as_ref().and_then(|it| it.growth.as_ref());
        return (growth.filter(|it| !it.sites.is_empty()))
            .map_or(Ok(()), |growth| write_growth(f, growth, is_estimated));
    }
    write_names(f, census, &census.packages, "crate or library", NO_PACKAGE)?;
    if region.kind != "tag" {
        write_names(f, census, &census.tags, "tag", NO_TAG)?;
    }
    (region.run.as_ref()).map_or(Ok(()), |run| write_run(f, run, is_estimated))
}

fn write_run(f: &mut Formatter<'_>, run: &WholeRun<'_>, is_estimated: bool) -> fmt::Result {
    match &run.growth {
        Some(growth) => write_growth(f, growth, is_estimated)?,
        None => writeln!(f, "\n{HEADING}Steady growth{HEADING:#}: not recorded")?,
    }
    write_churn(f, &run.churn, is_estimated)?;
    match &run.lost {
        Some(lost) => write_sites(f, lost, is_estimated)?,
        None if run.is_of_process => {
            writeln!(f, "\n{HEADING}Lost blocks{HEADING:#}: not recorded")?
        }
        None => {}
    }
    write_sites(f, &run.still_held, is_estimated)
}

fn write_sites(f: &mut Formatter<'_>, census: &Breakdown<'_>, is_estimated: bool) -> fmt::Result {
    let (title, total) = (&census.title, number(census.selection.total));
    let caveat = estimates(is_estimated);
    writeln!(f, "\n{HEADING}{title}{HEADING:#}: {total} B{caveat}")?;
    if census.sites.count() == 0 && census.unattributed == 0 {
        return Ok(());
    }
    let rows = census.sites.rows.iter().flat_map(|row| {
        let routes = routes(&row.subject).into_iter();
        let below = routes.map(|it| ["", "", "", &format!("  {it}")].map(str::to_owned));
        [cells(row, site(&row.subject))].into_iter().chain(below)
    });
    let rows = rows.chain(rest(census, &census.sites));
    write_columns(f, "  ", [">bytes", ">share", ">blocks", "site"], rows)
}

/// Writes nothing if no row has a name.
fn write_names(
    f: &mut Formatter<'_>,
    census: &Breakdown<'_>,
    list: &List<Named<'_>>,
    heading: &str,
    nameless: &str,
) -> fmt::Result {
    if list.count() < 2 && list.rows.iter().all(|it| it.subject.name.is_none()) {
        return Ok(());
    }
    let rows =
        (list.rows.iter()).map(|row| cells(row, plain(row.subject.name.unwrap_or(nameless))));
    writeln!(f)?;
    let headings = [">bytes", ">share", ">blocks", heading];
    write_columns(f, "  ", headings, rows.chain(rest(census, list)))
}

fn cells<T>(row: &Row<T>, label: String) -> [String; 4] {
    let share = format!("{:.1}%", row.percent);
    [number(row.bytes), share, number(row.blocks), label]
}

/// The rows that make a list add up to the total.
fn rest<T>(census: &Breakdown<'_>, list: &List<T>) -> impl Iterator<Item = [String; 4]> {
    let others = list.more.subject.count as u64;
    let more = (others > 0).then(|| cells(&list.more, format!("{} more", number(others))));
    let bytes = census.unattributed.unsigned_abs() as u64;
    let share = percent(bytes, census.selection.total);
    let passes_total = census.unattributed < 0;
    let label = remainder(passes_total, census.selection.scope.region.estimated);
    let sign = if passes_total { "-" } else { "" };
    let unattributed = (bytes > 0).then(|| {
        let [bytes, share] =
            [number(bytes), format!("{share:.1}%")].map(|it| format!("{sign}{it}"));
        [bytes, share, String::new(), label.to_owned()]
    });
    more.into_iter().chain(unattributed)
}

fn labelled(frame: &Frame<'_>) -> String {
    match frame.function_at_location() {
        Some(function) => format!("{}  {function}", frame.location()),
        None => frame.location(),
    }
}

fn site(site: &Site<'_>) -> String {
    labelled(&site.site) + &site.remarks()
}

fn busy_site(site: &BusySite<'_>) -> String {
    labelled(&site.site) + &inside(site.through)
}

/// A line for each route that has anything to say.
fn routes(site: &Site<'_>) -> Vec<String> {
    let List { rows, more } = &site.routes;
    let way = |route: &Route<'_>| {
        let through = route.through.filter(|_| site.through.is_none());
        let through = through.map(|it| format!("in {}", plain(it)));
        let from = (!route.callers.is_empty()).then(|| format!("from {}", chain(&route.callers)));
        (through.into_iter().chain(from).collect::<Vec<_>>()).join(", ")
    };
    let mut lines: Vec<_> = (rows.iter().map(|row| (row.bytes, way(&row.subject))))
        .map(|(bytes, way)| match (site.routes.count(), way.is_empty()) {
            (1, _) => way,
            (_, false) => format!("{} B {way}", number(bytes)),
            (_, true) => format!("{} B with no known caller", number(bytes)),
        })
        .filter(|line| !line.is_empty())
        .collect();
    if more.subject.count > 0 && !rows.is_empty() {
        let others = count(more.subject.count as u64, "other way");
        lines.push(format!("{} B in {others}", number(more.bytes)));
    }
    lines
}

/// `update (game.rs:40) < main (main.rs:12)`: the nearest of `callers` that fit a line.
pub fn chain(callers: &[Frame<'_>]) -> String {
    let mut chain = String::new();
    for caller in callers {
        match chain.len() {
            0 => {}
            1..LONGEST_CHAIN => chain += " < ",
            _ => break,
        }
        chain += &caller.as_caller();
    }
    chain
}

fn write_growth(f: &mut Formatter<'_>, growth: &Growth<'_>, is_estimated: bool) -> fmt::Result {
    write!(
        f,
        "\n{HEADING}Steady growth{HEADING:#}{}",
        estimates(is_estimated)
    )?;
    if let Some(reason) = growth.why_none() {
        return writeln!(f, ": {reason}");
    }
    writeln!(f)?;
    for it in &growth.sites {
        let (summary, whereabouts) = (&it.summary, it.whereabouts());
        writeln!(f, "  {CAUTION}{summary}{CAUTION:#}{whereabouts}")?;
        writeln!(f, "    {}", growth.span(it))?;
        (routes(&it.site).iter()).try_for_each(|route| writeln!(f, "    {route}"))?;
    }
    write_rest(f, "  ", growth.more as u64, 0)
}

fn write_churn(f: &mut Formatter<'_>, churn: &Churn<'_>, is_estimated: bool) -> fmt::Result {
    if churn.sites.is_empty() {
        return Ok(());
    }
    let (all, caveat) = (churn.in_all(), estimates(is_estimated));
    writeln!(f, "\n{HEADING}Churn{HEADING:#}: {all}{caveat}")?;
    let sites = churn.sites.iter();
    if churn.mean_per_frame.is_some() {
        let rows = sites.map(|it| {
            let [allocations, mean, most] = it.figures();
            [allocations, mean, most, busy_site(it)]
        });
        let mean = format!(">{}", churn.clock.each());
        let headings = [">allocations", &mean, ">most in one", "site"];
        write_columns(f, "  ", headings, rows)?;
    } else {
        let rows = sites.map(|it| [number(it.allocations), busy_site(it)]);
        write_columns(f, "  ", [">allocations", "site"], rows)?;
    }
    write_rest(f, "  ", churn.more as u64, 0)
}
