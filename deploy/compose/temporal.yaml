frontend.enableServerVersionCheck:
  - value: false
# At the stock rate, every task waits about 50 ms for its turn.
history.transferProcessorMaxPollRPS:
  - value: 10000
matching.enableFairness:
  - value: true
# At the stock rate, the last of 2,000 schedules that fire together is over a minute late.
worker.schedulerNamespaceStartWorkflowRPS:
  - value: 200
