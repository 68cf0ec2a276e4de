//! Every index in `holders` must lead somewhere.

use anyhow::{Context, Result, bail, ensure};

use super::{Holders, OwnedRegion, Place};

impl Holders {
    pub(in crate::capture) fn validate(&self) -> Result<()> {
        for (index, place) in self.places.iter().enumerate() {
            (self.validate_place(place)).with_context(|| format!("place {index}"))?;
        }
        let places = self.paths.nodes.iter().skip(1).map(|node| node.place);
        all_listed("place", places, self.places.len()).context("a path")?;
        for region in &self.regions {
            (self.validate_region(region)).with_context(|| format!("region `{}`", region.name))?;
        }
        Ok(())
    }

    fn validate_place(&self, place: &Place) -> Result<()> {
        all_listed("module", place.module, self.modules.len())?;
        let names = (place.frames.iter()).flat_map(|it| [it.function, it.file, it.package]);
        all_listed("name", names.flatten(), self.names.len())
    }

    fn validate_region(&self, region: &OwnedRegion) -> Result<()> {
        let (owners, moments) = (region.owners.iter(), self.moments.len());
        let paths = owners.clone().map(|it| it.path);
        all_listed("path", paths, self.paths.ends.len()).context("an owner")?;
        let tags = owners.clone().filter_map(|it| it.tag);
        all_listed("name", tags, self.names.len()).context("an owner's tag")?;
        let last_moments = owners.filter_map(|it| it.moments_before.checked_sub(1));
        all_listed("moment", last_moments, moments).context("an owner")?;
        ensure!(
            region.moments.len() <= moments,
            "it has a census for a moment that is not listed"
        );
        let samples = region.history.as_ref().map_or(&[][..], |it| &it.samples);
        ensure!(
            samples.is_sorted_by_key(|it| it.frame),
            "its history is out of order"
        );
        let censuses = ([&region.peak, &region.end].into_iter())
            .chain(&region.moments)
            .chain(&region.faults)
            .chain(&region.lost)
            .chain(region.tags().iter().map(|tag| &tag.peak))
            .chain(samples);
        let last_owners = censuses.filter_map(|it| Some(it.held.last()?.owner));
        all_listed("owner", last_owners, region.owners.len()).context("a census")
    }
}

fn all_listed<I>(noun: &str, indices: impl IntoIterator<Item = I>, length: usize) -> Result<()>
where
    I: Copy + Ord + TryInto<usize> + std::fmt::Display,
{
    if let Some(last) = indices.into_iter().max()
        && !last.try_into().is_ok_and(|last| last < length)
    {
        bail!("it refers to {noun} {last}, which is not listed");
    }
    Ok(())
}
