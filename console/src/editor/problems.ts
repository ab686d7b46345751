import type { Problem } from "@/api/types";
import type { Marks } from "@/canvas/elements";
import { isUnder } from "@/forms/context";
import { type Located, START } from "@/graph/body";

/** The innermost step that a problem is in. */
export function addressOf({ location }: Problem, steps: Map<string, Located>): string | undefined {
  if (location[0] === "trigger") return START;
  return [...steps.values()].findLast(({ path }) => isUnder(location, path))?.address;
}

export function withProblems(
  marks: Marks,
  problems: Problem[],
  steps: Map<string, Located>,
): Marks {
  const marked = { ...marks };
  for (const problem of problems.toReversed()) {
    const address = addressOf(problem, steps);
    const key = problem.severity === "error" ? "mistake" : "warning";
    if (address) marked[address] = { ...marked[address], [key]: problem.message };
  }
  return marked;
}
