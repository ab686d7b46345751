import psutil
import pytest

from tests.support.steps import main
from tests.support.waiting import until


def test_a_job_runs_its_component_and_keeps_its_result_and_logs(api):
    body = """
        import sys
        print("out")
        print("err", file=sys.stderr)
        inputs = [api.input(), api.input("day"), api.input("templateInputs")]
        return [*inputs, api.current_user().name, api.job.id]
    """
    job = api.job(main(body), {"day": "mon"}, options={"input": {"format": "csv"}})
    assert job["result"] == [{"day": "mon"}, "mon", {"format": "csv"}, "stepwell-jobs", job["id"]]
    assert (job["status"], job["initiator"], job["executor"]) == (
        "FINISHED",
        "admin",
        "stepwell-jobs",
    )
    lines = api.get(f"/v1/jobs/{job['id']}/logs")["items"]
    assert {line["stream"]: line["text"] for line in lines} == {"stdout": "out", "stderr": "err"}


def test_by_default_a_job_has_no_rights_even_on_an_administrators_template(api):
    job = api.job(main(f"return api.secret('{api.secret('value')}')"))
    assert job["error"]["message"].startswith("PermissionError: No access to")


@pytest.mark.parametrize(
    ("body", "limits", "status", "code"),
    [
        ("raise KeyError('k')", {}, "ERROR", "exception"),
        ("raise SystemExit(3)", {}, "ERROR", "exception"),
        ("import os; os._exit(0)", {}, "ERROR", "crashed"),
        ("return bytearray(300 << 20)", {}, "ERROR", "out_of_memory"),
        ("import time; time.sleep(60)", {"timeout": 1}, "EXPIRED", "timeout"),
    ],
)
def test_each_way_to_fail_has_its_own_code(api, body, limits, status, code):
    job = api.job(main(body), **limits)
    assert (job["status"], job["error"]["code"]) == (status, code)


def test_the_memory_limit_is_on_all_of_a_jobs_processes_together(api):
    body = """
        import os, time
        os.fork(), os.fork()
        held = b"x" * (60 << 20)
        time.sleep(60)
    """
    assert api.job(main(body), memory=128)["error"]["code"] == "out_of_memory"


def test_code_sees_none_of_the_workers_files_environment_or_network(stack, api, receiver):
    body = f"""
        import importlib.util, os, socket
        port = int({receiver.url!r}.rpartition(":")[2])
        return {{
            "data": os.path.exists({str(stack.folder / "state.json")!r}),
            "code": os.path.exists({__file__!r}) or bool(importlib.util.find_spec("stepwell")),
            "environment": any("STEPWELL" in name for name in os.environ),
            "network": socket.socket().connect_ex(("127.0.0.1", port)) == 0,
            "writes": any(os.access(path, os.W_OK) for path in ("/", "/usr/lib", os.__file__)),
            "root": os.getuid() == 0,
        }}
    """
    assert set(api.job(main(body))["result"].values()) == {False}


def sleepers(marker):
    return [
        each
        for each in psutil.process_iter(["cmdline"])
        if each.info["cmdline"] == ["sleep", marker]
    ]


def test_no_process_is_left_behind(api):
    job = api.job(
        main("import subprocess\nsubprocess.Popen(['sleep', '86401'], start_new_session=True)")
    )
    assert (job["status"], sleepers("86401")) == ("FINISHED", [])


def test_logs_stream_while_a_job_runs_and_cancelling_ends_its_processes(api):
    job = api.start_job(
        api.template(main("import subprocess\nprint('begun')\nsubprocess.run(['sleep', '86402'])"))
    )
    until(lambda: api.logs(job) == ["begun"] and sleepers("86402"))
    api.ok("POST", f"/v1/jobs/{job['id']}/cancel")
    assert api.finish(job)["status"] == "CANCELLED"
    until(lambda: not sleepers("86402"))


def test_a_gigabyte_of_output_is_cut_with_a_notice(api):
    job = api.job(main("for _ in range(10_000):\n    print('x' * 100_000)\nreturn 'done'"))
    *kept, notice = api.logs(job)
    assert (job["result"], "cut here" in notice) == ("done", True)
    assert sum(map(len, kept)) <= 1 << 20


def test_a_template_follows_the_latest_version_or_pins_one(api):
    name = api.template(main("return 1"))
    api.apply(
        {"kind": "Component", "name": name, "source": main("return 2")},
        {"kind": "JobTemplate", "name": f"{name}-pinned", "component": name, "componentVersion": 1},
    )
    jobs = [api.start_job(each, wait=60) for each in (name, f"{name}-pinned")]
    assert [(job["componentVersion"], job["result"]) for job in jobs] == [(2, 2), (1, 1)]
