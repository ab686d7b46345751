"""Nothing of one account's stays for the next, nor anything that the API has since refused."""

from playwright.sync_api import expect

from tests.console.driver import Console
from tests.support.api import unique
from tests.support.browser import PASSWORD, user_with_password
from tests.support.data import Database
from tests.support.steps import set_


def sign_in(console, user):
    console.field("Name").last.fill(user.name)
    console.field("Password").fill(PASSWORD)
    console.press("Sign in")
    expect(console.button(f"Account: {user.name}")).to_be_visible()


def end_sessions(api, user):
    assert api.send("PUT", f"/v1/accounts/{user.name}/password", {"password": PASSWORD}).is_success


def second_tab(console):
    tab = Console(console.page.context.new_page(), console.url)
    tab.faults = console.faults
    return tab


def test_a_reader_who_signs_in_on_an_administrator_s_page_sees_nothing_of_theirs(visitor, api):
    admin = user_with_password(api, roles=["INSTANCE_ADMIN"])
    reader = user_with_password(api, roles=["AUTOMATION_READ"])
    api.apply(
        {"kind": "User", "name": reader.name, "grants": [grant := f"secret:{unique('s')}:read"]}
    )
    page = visitor.sign_in(admin).open(f"/audit?target=user/{reader.name}").page
    change = page.get_by_text(f"grants: added {grant}")
    expect(change).to_be_visible()
    page.evaluate("window.isTheSamePage = true")

    end_sessions(api, admin)
    expect(visitor.button("Sign in")).to_be_visible()
    expect(change).to_be_hidden()
    sign_in(visitor, reader)
    expect(visitor.main).to_contain_text("Your role does not allow this")
    assert grant not in page.content()
    assert page.evaluate("[window.isTheSamePage, sessionStorage.length]") == [None, 0]
    assert set(page.evaluate("Object.keys(localStorage)")) <= {"mantine-color-scheme-value"}


def test_a_draft_waits_for_its_author_and_is_gone_for_anyone_else(visitor, api):
    author, other = (user_with_password(api, roles=["AUTOMATION_ADMIN"]) for _ in range(2))
    sign_in(visitor.open("/new/projects"), author)
    visitor.field("Description").fill("Half a thought")
    for user, description in ((author, "Half a thought"), (other, "")):
        end_sessions(api, author)
        expect(visitor.button("Sign in")).to_be_visible()
        sign_in(visitor, user)
        expect(visitor.field("Description")).to_have_value(description)


def test_other_tabs_follow_a_sign_out_and_a_sign_in(visitor, api):
    admin, reader = user_with_password(api, roles=["INSTANCE_ADMIN"]), user_with_password(api)
    secret = admin.secret("a value that is long")
    visitor.sign_in(admin).open(f"/audit?target=secret/{secret}")
    expect(visitor.main).to_contain_text("secret.created")
    tab = second_tab(visitor).open(
        api.ok("POST", f"/v1/accounts/{reader.name}/sign-in-links")["url"].removeprefix(api.url)
    )
    expect(visitor.button(f"Account: {reader.name}")).to_be_visible()
    assert "secret.created" not in visitor.page.content()

    tab.press(f"Account: {reader.name}")
    tab.page.get_by_role("menuitem", name="Sign out").click()
    expect(visitor.button("Sign in")).to_be_visible()
    assert reader.name not in visitor.page.content()


def test_data_leaves_the_page_when_it_is_refused_or_gone(visitor, api):
    table = Database(api, {"note": "text"}, [{"note": "For few eyes"}])
    reader = user_with_password(api, grants=[f"database:{table.name}:read", "project:*:read"])
    sign_in(visitor.open(f"/databases/{table.name}"), reader)
    expect(visitor.main).to_contain_text("For few eyes")
    api.apply({"kind": "User", "name": reader.name, "grants": ["project:*:read"]})
    expect(visitor.main).to_contain_text("Your role does not allow this")
    assert "For few eyes" not in visitor.page.content()

    api.apply({"kind": "Project", "name": (name := unique("project"))})
    visitor.open(f"/projects/{name}")
    expect(visitor.page.get_by_role("heading", name=name)).to_be_visible()
    api.ok("DELETE", f"/v1/projects/{name}")
    expect(visitor.main).to_contain_text("Not found")
    expect(visitor.page.get_by_role("heading", name=name)).to_have_count(0)


def test_a_paused_schedule_stays_paused_when_its_description_is_edited(console, api):
    name, target = unique("nightly"), {"automation": api.automation(set_("a"))}
    api.apply(
        {"kind": "Schedule", "name": name, "cron": "0 0 1 7 *", "paused": False, "target": target}
    )
    api.ok("POST", f"/v1/schedules/{name}/pause")
    console.open(f"/schedules/{name}?tab=settings").field("Description").fill("Once a year")
    console.save()
    saved = api.get(f"/v1/schedules/{name}")
    assert (saved["description"], saved["schedule"]["paused"]) == ("Once a year", True)
