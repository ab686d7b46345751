"""An instance with something on every page."""

from pathlib import Path
from string import Template

from ruamel.yaml import YAML

from tests.support.model import Model, says
from tests.support.receiver import Reply

LISTS = (
    "automations runs approvals jobs job-templates components schedules events event-history "
    "webhooks providers databases projects storage agents credits connections toolsets secrets "
    "users service-accounts instance-policies audit messages preferences"
)


def populate(api, receiver, suffix=""):
    """Returns the address of each page, by a name for it."""
    text = Path(__file__).with_suffix(".yaml").read_text()
    filled = Template(text).substitute(suffix=suffix, receiver=receiver.url)
    api.apply(*YAML(typ="safe").load_all(filled))
    Model(receiver, says("It looks ordinary: a known buyer, at a known address."))
    receiver.routes["/shipments"] = Reply({"error": "The warehouse is closed."}, 503)

    flow, template = f"fulfil-order{suffix}", f"nightly-export{suffix}"
    small = {"id": 7204631852907716613, "total": 80, "lines": [{"sku": "LAMP-02", "price": "80"}]}
    failed = api.start(flow, small, wait=60)
    waiting = api.waiting(api.start(flow))
    job = api.lineage(api.start_job(template))[0]
    event = api.publish(f"CUSTOM_ORDER_PAID{suffix}", {"total": 20})
    webhook = {"url": f"{receiver.url}/shipments", "body": {"order": 17}, "maxRetries": 1}
    delivery = api.ok("POST", "/v1/webhooks", webhook, wait=60)
    entry = api.upload(f"settlements{suffix}/day.csv", b"id,total\n1,250\n")
    api.ok("PUT", f"/v1/secrets/ledger-token{suffix}", {"value": "not a real token"})
    api.ok("POST", f"/v1/automations/{flow}/versions", {"alias": "live", "note": "First release"})

    return {
        "overview": "/",
        **{name: f"/{name}" for name in LISTS.split()},
        "editor": f"/automations/{flow}",
        "editor-trigger": f"/automations/{flow}?step=trigger",
        "editor-condition": f"/automations/{flow}?step=is_large",
        "editor-tool": f"/automations/{flow}?step=ship",
        "editor-database": f"/automations/{flow}?step=each_line/store",
        "yaml": f"/automations/{flow}?tab=yaml",
        "versions": f"/automations/{flow}?tab=versions&version=1",
        "dropped": f"/automations/{flow}?tab=dropped",
        "run-failed": f"/runs/{failed['id']}?step=ship",
        "run-waiting": f"/runs/{waiting['id']}",
        "run-agent": f"/runs/{waiting['id']}?step=assess",
        "job": f"/jobs/{job['id']}",
        "template": f"/job-templates/{template}",
        "component": f"/components/export{suffix}",
        "schedule": f"/schedules/leap-day-export{suffix}",
        "subscription": f"/events/large-payments{suffix}",
        "event": f"/event-history/{event['id']}",
        "delivery": f"/webhooks/{delivery['id']}",
        "entry": f"/storage/{entry['id']}",
        "rows": f"/databases/orders{suffix}",
        "columns": f"/databases/orders{suffix}?tab=settings",
        "project": f"/projects/invoices{suffix}",
        "agent": f"/agents/triager{suffix}",
        "ledger": "/credits/admin",
        "connection": f"/connections/mail{suffix}",
        "user": f"/users/reviewer{suffix}",
        "missing": "/automations/no-such-one",
    }
