# A payment becomes a row, an invoice and an e-mail, and is booked once somebody approves.
#
# Put in your own SMTP server and ledger, and then:
#   stepwell secret set ledger-signing-key < key.txt
#   stepwell publish CUSTOM_PAYMENT_RECEIVED --message '{"id": 17, "email": "buyer@example.com", "amount": "250.00"}'
#   stepwell get approvals
kind: Database
name: payments
columns:
  paymentId: {type: integer, unique: true}
  email: {type: text}
  amount: {type: decimal}
  paidAt: {type: datetime}
---
kind: Project
name: invoices
---
kind: Connection
name: billing-mail
smtp: {host: mail.example.com, from: billing@example.com}
---
kind: Event
name: payment-received
type: CUSTOM_PAYMENT_RECEIVED
target: {automation: invoice-payment}
---
kind: Automation
name: invoice-payment
strictVariables: true
trigger:
  demoData:
    message: {id: 17, email: buyer@example.com, amount: "250.00"}
steps:
  - id: record
    type: database
    database: payments
    operation: upsert
    values:
      paymentId: "{{trigger.message.id}}"
      email: "{{trigger.message.email}}"
      amount: "{{trigger.message.amount}}"
      paidAt: "{{run.nominalTime}}"

  - id: invoice
    type: code
    source: |
      def main(api):
          [payment] = api.items
          number = payment["paymentId"]
          text = f"Invoice {number}\nPaid on {payment['paidAt'][:10]}: EUR {payment['amount']}\n"
          return api.files.create(f"invoice-{number}.txt", text)

  - id: save
    type: project
    project: invoices
    operation: save
    path: '{{run.nominalTime | date("%Y")}}/'

  - id: mail
    type: tool
    tool: smtp.send
    connection: billing-mail
    with:
      to: "{{steps.record.output.email}}"
      subject: "Invoice {{steps.record.output.paymentId}}"
      text: "Thank you for your payment of EUR {{steps.record.output.amount | round(2)}}."
      attachments: "{{steps.save.output}}"
    retry: {maxAttempts: 5, minBackoff: 30}

  - id: review
    type: approval
    approvers: [admin]
    message: "Book {{steps.save.output.name}}, for EUR {{steps.record.output.amount}}?"
    timeout: 604800

  - id: book
    type: tool
    tool: webhook.send
    with:
      url: https://ledger.example/invoices
      signingSecret: ledger-signing-key
      body:
        payment: "{{steps.record.output.paymentId}}"
        amount: "{{steps.record.output.amount}}"
        approvedBy: "{{steps.review.output.by}}"
