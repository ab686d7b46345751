"""The stated limits. docs/limits.md lists them for users."""

MIB = 1024 * 1024

REQUEST_BYTES = 25 * MIB
DEFINITION_FILE_BYTES = 5 * MIB
OUTPUT_BYTES = 64 * MIB
LOG_BYTES = 1 * MIB
LOG_LINES = 20_000
SECRET_CHARACTERS = 64 * 1024

NESTING = 200
# Steps wrap what they are given, so the deepest input still needs room around it.
OUTPUT_NESTING = NESTING + 50

STEPS = 500
# The graph travels in one Temporal payload, which must stay well under 2 MiB.
CONNECTIONS = 5000
BODY_NESTING = 16
CONDITION_NESTING = 50
LOOP_PASSES = 100
ITEM_CONCURRENCY = 100

SELECTION = 500
CAUSE_DEPTH = 32
SCHEDULE_SECONDS = 30 * 24 * 3600

CODE_SECONDS = 59 * 60
CODE_MEMORY_MIB = 4096
CODE_PROCESSES = 128
