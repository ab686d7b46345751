import pytest

from tests.support.processes import Sleeper
from tests.support.steps import main
from tests.support.waiting import until

FILLS_MEMORY_WITH_FILES = """
    import os, time
    for file in (os.memfd_create("a"), os.open("/tmp/a", os.O_CREAT | os.O_WRONLY)):
        for _ in range(70):
            os.write(file, bytes(1 << 20))
    time.sleep(60)
"""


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
        (FILLS_MEMORY_WITH_FILES, {"memory": 128}, "ERROR", "out_of_memory"),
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


def test_no_process_is_left_behind(api):
    sleeper = Sleeper()
    job = api.job(
        main(f"import subprocess\nsubprocess.Popen({sleeper.command}, start_new_session=True)")
    )
    assert (job["status"], sleeper.is_running()) == ("FINISHED", False)


def test_logs_and_progress_stream_while_a_job_runs_and_cancelling_ends_its_processes(api):
    sleeper = Sleeper()
    job = api.start_job(
        api.template(main(f"api.log('begun', n=1)\napi.progress(40, 'rows')\n{sleeper.code}"))
    )
    until(lambda: api.logs(job) == ["begun n=1"] and sleeper.is_running())
    assert until(lambda: api.finish(job, 0)["progress"]) == {"percent": 40, "message": "rows"}
    job = api.act(job, "cancel", wait=60)
    assert (job["status"], job["processingTime"]["basis"], sleeper.is_running()) == (
        "CANCELLED",
        "measured",
        False,
    )


def test_a_gigabyte_of_output_is_cut_with_a_notice(api):
    job = api.job(main("for _ in range(10_000):\n    print('x' * 100_000)\nreturn 'done'"))
    *kept, notice = api.logs(job)
    assert (job["result"], "cut here" in notice) == ("done", True)
    assert sum(map(len, kept)) <= 1 << 20
