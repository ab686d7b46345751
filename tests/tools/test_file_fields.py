"""What a file reference becomes in each kind of field."""

import base64
import email
import email.policy
import io
import json
from contextlib import closing

import httpx
import pytest
from PIL import Image

from tests.support.api import unique
from tests.support.data import Project
from tests.support.mailbox import Mailbox
from tests.support.receiver import Reply
from tests.support.tools import connect, error_of, tool

MIB = 1024 * 1024
FILES = "{{steps.get.output}}"
LETTER = {"to": "customer@example.com", "subject": "Invoice", "attachments": FILES}
CONTENT = bytes(range(256))


def getting(api, path, content):
    project = Project(api)
    project.upload(path, content)
    return project.step("get", "get")


def test_an_attachment_gets_the_bytes_and_text_gets_none(api, receiver):
    get, web = getting(api, "faktura żółta.pdf", CONTENT), connect(api, receiver.url)
    letter = {**LETTER, "subject": "{{steps.get.output.size}}", "text": "{{steps.get.output[0]}}"}
    with closing(Mailbox()) as mailbox:
        api.apply(mailbox.connection(smtp := unique("mail")))
        run = api.run(
            get,
            tool("smtp", "smtp.send", letter, smtp),
            tool("gmail", "gmail.send", {**letter, "attachments": [FILES]}, web),
            tool("outlook", "outlook.send", letter, web),
        )
    assert run["status"] == "FINISHED", run
    gmail, outlook = receiver.requests
    uploaded = email.message_from_bytes(gmail.body, policy=email.policy.default)
    for message in (*mailbox.messages, uploaded):
        [file] = message.iter_attachments()
        assert (file.get_filename(), file.get_content()) == ("faktura żółta.pdf", CONTENT)
        assert file.get_content_type() == "application/pdf"
        assert (message["Subject"], message.get_body().get_content()) == ("256", "")
    [attached] = outlook.json["message"]["attachments"]
    assert base64.b64decode(attached["contentBytes"]) == CONTENT
    assert [len(run.step(id_)["detail"]["files"]) for id_ in ("smtp", "gmail")] == [1, 1]


@pytest.mark.parametrize(("name", "megabytes"), [("outlook.send", 3), ("gmail.send", 25)])
def test_attachments_are_sent_up_to_the_providers_limit(api, receiver, name, megabytes):
    project = Project(api)
    project.upload("large.bin", bytes(megabytes * MIB))
    flow = api.automation(
        project.step("get", "get"), tool("send", name, LETTER, connect(api, receiver.url))
    )
    assert api.start(flow, wait=60)["status"] == "FINISHED"
    project.upload("small.bin", b"x")
    assert f"{megabytes} MB" in error_of(api.start(flow, wait=60), "send")
    [request] = receiver.requests
    assert megabytes * MIB < len(request.body) < 35 * MIB


def test_a_file_that_is_forged_or_anothers_is_not_sent(api, receiver):
    others = api.run(getting(api, "salaries.csv", b"1")).output("get")
    name = connect(api, receiver.url)
    user = api.account(grants=["automation:*:write", f"connection:{name}:run"])
    forged = {"name": "salaries.csv", "size": 1, "mime": "text/csv"}
    run = user.run(
        tool("others", "gmail.send", {**LETTER, "attachments": "{{trigger}}"}, name),
        tool("forged", "gmail.send", {**LETTER, "attachments": forged}, name, after=0),
        tool("link", "http", {"url": "{{trigger}}"}, after=0),
        input=others,
    )
    assert all("No access to 'salaries.csv'" in error_of(run, id_) for id_ in run.statuses)
    assert receiver.requests == []


def test_instagram_gets_a_public_link_to_a_jpeg(api, receiver):
    Image.new("RGBA", (8, 8)).save(png := io.BytesIO(), "PNG")
    receiver.routes["/me/media"] = receiver.routes["/me/media_publish"] = Reply({"id": "88"})
    receiver.routes["/88"] = lambda _: Reply({"status_code": "ERROR", "status": link()})

    def link():
        return receiver.requests[0].form["image_url"]

    arguments = {"accountId": "me", "imageUrl": FILES}
    step = tool("post", "instagram.publish", arguments, connect(api, receiver.url))
    run = api.run(getting(api, "logo.png", png.getvalue()), step)
    assert Image.open(io.BytesIO(httpx.get(link(), trust_env=False).content)).format == "JPEG"
    assert link() not in json.dumps(run)


def test_an_operation_uploads_a_file_or_links_to_it_as_its_schema_says(api, receiver):
    fields = {"scan": {"type": "string", "format": "binary"}, "copy": {"format": "uri"}}
    content = {"multipart/form-data": {"schema": {"properties": fields}}}
    paths = {
        "/forms": {"post": {"requestBody": {"content": content}}},
        "/blobs": {"put": {"requestBody": {"content": {"application/octet-stream": {}}}}},
    }
    openapi = {"document": {"openapi": "3.0.0", "paths": paths}, "baseUrl": receiver.url}
    api.apply({"kind": "Toolset", "name": (name := unique("set")), "openapi": openapi})
    file = "{{steps.get.output[0]}}"
    run = api.run(
        getting(api, "scan.pdf", CONTENT),
        tool("form", f"{name}.post_forms", {"body": {"scan": file, "copy": file}}),
        tool("blob", f"{name}.put_blobs", {"body": FILES}),
    )
    assert run["status"] == "FINISHED", run
    form, blob = receiver.requests
    head = f"Content-Type: {form.headers['Content-Type']}\r\n\r\n".encode()
    link, scan = email.message_from_bytes(head + form.body).get_payload()
    assert (scan.get_filename(), scan.get_payload(decode=True)) == ("scan.pdf", CONTENT)
    assert httpx.get(link.get_payload(), trust_env=False).content == blob.body == CONTENT


def test_a_file_is_uploaded_however_the_document_describes_it(api, receiver):
    def taking(scan, *media_types):
        schema = {"properties": {"scan": {"type": "string", **scan}}}
        content = {each: {"schema": schema} for each in media_types}
        return {"post": {"requestBody": {"content": content}}}

    paths = {
        "/either": taking({"format": "binary"}, "application/json", "multipart/form-data"),
        "/newer": taking({"contentMediaType": "application/octet-stream"}, "multipart/form-data"),
        "/image": {"post": {"requestBody": {"content": {"image/png": {}}}}},
        "/json": taking({"format": "binary"}, "application/json"),
    }
    openapi = {"document": {"openapi": "3.1.0", "paths": paths}, "baseUrl": receiver.url}
    api.apply({"kind": "Toolset", "name": (name := unique("set")), "openapi": openapi})
    run = api.run(
        getting(api, "scan.png", CONTENT),
        tool("either", f"{name}.post_either", {"body": {"scan": FILES}}),
        tool("newer", f"{name}.post_newer", {"body": {"scan": FILES}}),
        tool("image", f"{name}.post_image", {"body": FILES}),
        tool("fileless", f"{name}.post_either", {"body": {}}),
        tool("json", f"{name}.post_json", {"body": {"scan": FILES}}),
    )
    *uploads, fileless, only_json = receiver.requests
    assert [CONTENT in each.body for each in uploads] == [True] * 3
    assert (fileless.json, only_json.json) == ({}, {"scan": ""})
    assert "text takes only a file's .name" in run.step("json")["warnings"][0]
