# stepwell test examples
automation: invoice-payment
tests:
  - name: an approved invoice is booked
    standIns: &standIns
      record:
        output: {paymentId: 17, email: buyer@example.com, amount: "250.5", paidAt: "2027-01-31T09:30:00Z"}
      save: {output: {name: invoice-17.txt}}
      # A list gives one answer for each try.
      mail: [{error: {code: mail_failed, message: Try again later}}, {output: {}}]
      review: {branch: approved, output: {by: admin}}
      book: {output: {}}
    expect:
      path: [record, invoice, save, mail, review, book]
      requests:
        mail[-1].text: Thank you for your payment of EUR 250.50.
        book.body: {payment: 17, amount: "250.5", approvedBy: admin}

  - name: a rejected invoice is not booked
    standIns:
      <<: *standIns
      review: {branch: rejected}
    expect:
      path: [record, invoice, save, mail, review]
