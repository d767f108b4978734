"""What the config and the commands need to know about Acme, an invented router. A real one's is in `collector/`."""

from collector.base.vendor import Vendor
from tests.vendor_example.source import AcmeSource

ACME = Vendor(
    name="acme",
    source_class=lambda: AcmeSource,
    requests_per_minute=30,
    sign_in_methods=(("token",),),
    page_path_pattern=r"/ui(/.*)?$",
    address_advice="Use the address of the web UI.",
    rights_advice="Make a read-only token.",
    secret_without_username="token",
)
