# The trigger's own `poll` says what to ask for.
kind: Provider
name: polling
event: [item.type]
