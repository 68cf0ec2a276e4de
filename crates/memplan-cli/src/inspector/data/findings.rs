//! What the report says of a region's steady growth and churn.

use serde::Serialize;

use crate::holders::{Frame, RegionSummary};
use crate::text::plain;

#[derive(Serialize)]
pub struct Findings {
    /// Why nothing is `growing`.
    no_growth: Option<String>,
    growing: Vec<Growing>,
    more_growing: usize,
    churn: String,
    /// The heading of the mean, if there are frames to take it over.
    each: Option<&'static str>,
    busy: Vec<Busy>,
    more_busy: usize,
}

#[derive(Serialize)]
struct Growing {
    site: String,
    summary: String,
    whereabouts: String,
    span: String,
}

#[derive(Serialize)]
struct Busy {
    site: String,
    through: Option<String>,
    figures: [String; 3],
}

impl Findings {
    pub fn of(region: &RegionSummary<'_>) -> Option<Self> {
        let run = region.run.as_ref()?;
        let (growth, churn) = (run.growth.as_ref(), &run.churn);
        let growing = growth.iter().flat_map(|growth| {
            growth.sites.iter().map(|it| Growing {
                site: key(&it.site.site),
                summary: it.summary.clone(),
                whereabouts: it.whereabouts(),
                span: growth.span(it),
            })
        });
        let busy = churn.sites.iter().map(|it| Busy {
            site: key(&it.site),
            through: it.through.map(plain),
            figures: it.figures(),
        });
        Some(Self {
            no_growth: growth.map_or(Some("not recorded".to_owned()), |it| it.why_none()),
            growing: growing.collect(),
            more_growing: growth.map_or(0, |it| it.more),
            churn: churn.in_all(),
            each: churn.mean_per_frame.map(|_| churn.clock.each()),
            busy: busy.collect(),
            more_busy: churn.more,
        })
    }
}

/// What the page and its address know a site by.
pub fn key(site: &Frame<'_>) -> String {
    plain(&site.in_full())
}
