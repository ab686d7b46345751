import zipfile
from uuid import uuid4

import pytest

from tests.support.steps import main


def component(name, result):
    return {"kind": "Component", "name": name, "source": main(f"return {result}")}


def ran(api, name):
    job = api.start_job(name, wait=60)
    return job["componentVersion"], job["result"]


def test_a_template_follows_the_active_version_or_pins_one(api):
    name = api.template(main("return 'a'"))
    api.apply(
        component(name, "'b'"),
        {"kind": "JobTemplate", "name": f"{name}-pin", "component": name, "componentVersion": 1},
    )
    assert [ran(api, name), ran(api, f"{name}-pin")] == [(2, "b"), (1, "a")]


def test_a_version_is_staged_activated_and_rolled_back_and_never_changes(stack, api):
    name = api.template(main("return 'a'"))
    staged = [api.apply(component(name, "'b'"), activate=False)["changes"][0] for _ in range(2)]
    assert [(each["action"], each["componentVersion"]) for each in staged] == [
        ("staged", 2),
        ("unchanged", 2),
    ]
    assert ran(api, name) == (1, "a")
    api.apply(component(name, "'b'"))
    assert ran(api, name) == (2, "b")
    assert stack.cli("activate", f"component/{name}", 1).returncode == 0
    assert ran(api, name) == (1, "a")
    assert api.get(f"/v1/components/{name}")["source"] == main("return 'a'")
    versions = api.get(f"/v1/components/{name}/versions")["items"]
    assert [(v["number"], v["isActive"], v["source"]) for v in versions] == [
        (2, False, main("return 'b'")),
        (1, True, main("return 'a'")),
    ]


def publish(stack, name, version, requires=None):
    """Put a wheel on the stack's package index."""
    folder, info = stack.index / name, f"{name}-{version}.dist-info"
    folder.mkdir(exist_ok=True)
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}.py", f"VERSION = '{version}'")
        needs = f"Requires-Dist: {requires}\n" if requires else ""
        wheel.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}"
        )
        wheel.writestr(
            f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr(f"{info}/RECORD", "")
    list_files(folder)


def list_files(folder):
    links = (f'<a href="{file.name}">{file.name}</a>' for file in folder.glob("*-*"))
    (folder / "index.html").write_text("\n".join(links))


def needing(requirement, body):
    return f'# /// script\n# dependencies = ["{requirement}"]\n# ///\n{main(body)}'


def test_dependencies_are_locked_built_once_and_read_only(stack, api):
    top, below = f"top{uuid4().hex}", f"below{uuid4().hex}"
    publish(stack, top, "1.0", requires=below)
    publish(stack, below, "1.0")
    body = f"import os, {below}\nreturn [{below}.VERSION, os.access({below}.__file__, os.W_OK)]"
    assert api.job(needing(top, body))["result"] == ["1.0", False]

    publish(stack, below, "2.0")
    (stack.index / below / f"{below}-1.0-py3-none-any.whl").unlink()
    step = {"id": "c", "type": "code", "runtime": "cpython", "source": needing(top, body)}
    assert api.run(step).output("c") == ["1.0", False]
    assert api.job(needing(f"{top}>=1", body))["result"] == ["2.0", False]


def test_a_package_with_no_wheel_fails_the_job_and_is_not_built(stack, api):
    name = f"source{uuid4().hex}"
    (stack.index / name).mkdir()
    (stack.index / name / f"{name}-1.0.tar.gz").touch()
    list_files(stack.index / name)
    job = api.job(needing(name, "pass"))
    assert (job["error"]["code"], job["startedAt"]) == ("dependencies_failed", None)
    assert "wheel" in job["error"]["message"]


@pytest.mark.parametrize(
    ("block", "cause"),
    [
        ('dependencies = ["x @ https://h.example/x.whl"]', "URLs and paths"),
        ('dependencies = ["./x"]', "URLs and paths"),
        ('dependencies = ["x-1-py3-none-any.whl"]', "URLs and paths"),
        ('dependencies = ["--index-url=https://h.example"]', "URLs and paths"),
        ('[tool.uv]\n# index-url = "https://h.example"', "operator's index"),
        ('dependancies = ["x"]', "Did you mean"),
        ("dependencies = [x]", "not valid TOML"),
    ],
)
def test_a_block_that_would_reach_past_the_index_is_refused(api, block, cause):
    source = f"# /// script\n# {block}\n# ///\n{main('pass')}"
    assert (
        cause
        in api.try_apply({"kind": "Component", "name": "never", "source": source}).json()["detail"]
    )
