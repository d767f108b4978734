"""The time and the controllers that a report is about."""

from dataclasses import dataclass, replace

from analysis.answers.context import Context
from analysis.query.selection import Selection, select
from analysis.text.times import Window


@dataclass(frozen=True)
class Scope:
    """What one report covers."""

    context: Context
    # Its end is None if the report runs up to now.
    window: Window
    # As the user gave them. Empty is all.
    controller: str
    site: str

    @property
    def selection(self) -> Selection:
        """All that is stored of the controllers and the site."""
        return select(self.context, self.controller, self.site)

    def parent_scopes(self) -> list[Scope]:
        """Return a scope for each site above its own, where sites inherit as an FMC's domains do.

        Such a site uses the rules and objects of those above it, so their edits and findings are its own too.
        """
        if not self.site:
            return []
        site_names = self.context.snapshot.site_names
        own_sites = {feed.site_key for feed in self.selection.feeds}
        parents = set()
        for own_site in own_sites:
            if not self.context.vendor(own_site.controller).sites_inherit:
                continue
            # These sites are named like paths, such as Global/Branches/North.
            own_path = site_names.get(own_site, "")
            for (controller, site), path in site_names.items():
                if controller == own_site.controller and own_path.startswith(f"{path}/"):
                    parents.add((controller, site))
        # Several sites may share a parent, and one may be the parent of another.
        return [replace(self, controller=controller, site=site) for controller, site in sorted(parents - own_sites)]
