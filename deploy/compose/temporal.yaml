frontend.enableServerVersionCheck:
  - value: false
# At the stock rate, every task waits about 50 ms for its turn.
history.transferProcessorMaxPollRPS:
  - value: 10000
