"""examples/invoicing.yaml, from the payment to the ledger."""

import base64

from standardwebhooks import Webhook

from tests.support.mailbox import Mailbox
from tests.support.stack import ROOT

KEY = f"whsec_{base64.b64encode(b'the ledger knows this key').decode()}"


def test_a_payment_is_recorded_invoiced_mailed_approved_and_booked(stack, api, receiver, tmp_path):
    mailbox = Mailbox()
    here = f"host: 127.0.0.1, port: {mailbox.port}, security: none"
    text = (ROOT / "examples/invoicing.yaml").read_text()
    text = text.replace("host: mail.example.com", here).replace(
        "https://ledger.example", receiver.url
    )
    (tmp_path / "invoicing.yaml").write_text(text)
    assert stack.cli("apply", tmp_path).returncode == 0
    api.ok("PUT", "/v1/secrets/ledger-signing-key", {"value": KEY})

    payment = {"id": 8202522731445525542, "email": "buyer@example.com", "amount": "250.10"}
    [target] = api.publish("CUSTOM_PAYMENT_RECEIVED", payment)["targets"]
    run = api.waiting(target["started"])
    mailbox.close()

    [row] = api.get("/v1/databases/payments/rows")["items"]
    assert (row["paymentId"], row["amount"]) == (payment["id"], "250.10")
    name = f"invoice-{payment['id']}.txt"
    saved = api.send("GET", f"/v1/projects/invoices/files/{row['paidAt'][:4]}/{name}").content
    [attached] = mailbox.to("buyer@example.com")[0].iter_attachments()
    assert (attached.get_filename(), attached.get_payload(decode=True)) == (name, saved)
    assert (saved.endswith(b"EUR 250.10\n"), receiver.requests) == (True, [])

    assert stack.cli("approve", run.step("review")["detail"]["approvalId"]).returncode == 0
    assert api.finish(run)["status"] == "FINISHED"
    receiver.wait_for("/invoices")
    [booked] = receiver.requests
    assert Webhook(KEY).verify(booked.body, dict(booked.headers)) == {
        "payment": payment["id"],
        "amount": "250.10",
        "approvedBy": "admin",
    }
