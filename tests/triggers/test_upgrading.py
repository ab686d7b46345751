"""What an upgrade means for inbound triggers."""

import asyncio
from importlib.resources import files

from stepwell.core.definitions.automation import Automation
from stepwell.core.triggers.pipeline import Dropped
from stepwell.db.database import Database
from stepwell.db.paging import Window
from stepwell.doctor.upgrade.triggers import callers_that_wait
from stepwell.resources.drops import store
from tests.support.installation import settings_of_another
from tests.support.steps import set_


def test_the_doctor_names_a_webhook_trigger_whose_callers_wait():
    def findings(**trigger):
        document = {"kind": "Automation", "name": "a", "steps": [set_("a")], "trigger": trigger}
        return list(callers_that_wait(Automation.model_validate(document)))

    assert "500" in findings(mode="webhook", response={"ok": True})[0]
    assert findings(mode="webhook") == findings(mode="manual") == []


def test_drops_from_before_the_shelves_are_listed_in_order_with_later_ones(stack):
    scripts = sorted((files("stepwell.db") / "migrations").iterdir(), key=lambda each: each.name)
    details = [
        {"stage": "filter", "reason": "It holds a \0.", "event": "push"},
        {"stage": "signature", "reason": "It is unsigned.", "event": None},
    ]

    async def upgrade(url):
        async with Database.open(url) as database, database.transaction() as sql:
            for script in scripts[:9]:
                await sql.execute(script.read_text())
            id_ = await sql.fetchval(
                "INSERT INTO hooks (definition_id, address, sealed, key_id) "
                "SELECT id, 'address', '', '' FROM definitions RETURNING definition_id"
            )
            await sql.executemany(
                "INSERT INTO dropped_deliveries (definition_id, slot, seq, detail) "
                "VALUES ($1, $2, $3, $4)",
                [(id_, 99, 199, details[0]), (id_, 0, 200, details[1])],
            )
            for script in scripts[9:]:
                await sql.execute(script.read_text())
            later = [store.Entry(Dropped("duplicate", "It came later."))]
            await store.shelve(sql, id_, store.Shelf.JUNK, [store.Lot(later, None)])
            return (await store.page(sql, id_, None, None, Window())).items

    rows = asyncio.run(upgrade(settings_of_another(stack)["STEPWELL_DATABASE_URL"]))
    assert [(row.stage, row.reason) for row in rows] == [
        ("duplicate", "It came later."),
        *((each["stage"], each["reason"]) for each in reversed(details)),
    ]
