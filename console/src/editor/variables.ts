/** The variables that a step can name, with the values that they last had. */
import type { Variable } from "@/forms/context";
import {
  addressIn,
  ancestorsOf,
  isContainer,
  type Located,
  readBody,
  splitAddress,
  START,
} from "@/graph/body";
import { branchesOf } from "@/graph/branches";
import { shapeOf, stepType } from "@/graph/types";
import { asList, asText, encode, isObject, type Json } from "@/json/value";
import type { Recorded } from "@/runs/records";

const MOST_PATHS_OF_A_VALUE = 150;

export interface Samples {
  trigger: Json | undefined;
  recorded: Recorded | undefined;
  secrets: string[];
}

function segment(key: string): string {
  return /^[^\s.[\]{}()"'|]+$/.test(key) ? `.${key}` : `[${encode(key)}]`;
}

/** A value and the paths inside it, the shallow ones first. Of a list, only its first member. */
function within(path: string, value: Json | undefined): Variable[] {
  const found: Variable[] = [{ path, value }];
  for (const { path: at, value: each } of found) {
    const room = MOST_PATHS_OF_A_VALUE - found.length;
    if (room <= 0) break;
    if (Array.isArray(each) && each.length) found.push({ path: `${at}[0]`, value: each[0] });
    if (isObject(each))
      found.push(
        ...Object.keys(each)
          .slice(0, room)
          .map((key) => ({ path: at + segment(key), value: each[key] })),
      );
  }
  return found;
}

/** With exactly one item, its keys are read with no index. */
function withinItems(path: string, value: Json | undefined): Variable[] {
  if (value == null) return [{ path }];
  const items = asList(value);
  if (items.length !== 1 || !isObject(items[0])) return within(path, items);
  return [...within(path, items[0]).slice(1), { path, value: items }];
}

export function variablesAt(
  steps: Map<string, Located>,
  address: string,
  samples: Samples,
): Variable[] {
  const { trigger, recorded, secrets } = samples;
  const recordOf = (at: string) => recorded?.steps[at];

  function ofStep(at: string): Variable[] {
    const { id = "", step = {} } = steps.get(at) ?? {};
    const branch = branchesOf(step).length
      ? [{ path: `steps.${id}.branch`, value: recordOf(at)?.branch ?? undefined }]
      : [];
    const error =
      step.onError && step.onError !== "fail" ? [{ path: `steps.${id}.error.message` }] : [];
    return [...withinItems(`steps.${id}.output`, recordOf(at)?.output), ...branch, ...error];
  }

  /** Before it has run, a step's input is guessed from what it follows. */
  function inputOf(at: string): Json | undefined {
    const source = steps.get(at)?.after[0]?.source ?? START;
    const [holder] = splitAddress(at);
    if (recordOf(at)?.input) return recordOf(at)?.input;
    if (source !== START) return recordOf(addressIn(holder, source))?.output;
    if (!holder) return trigger;
    const { items } = steps.get(holder)?.step ?? {};
    if (typeof items !== "string") return items ?? inputOf(holder);
    return variablesAt(steps, holder, samples).find(({ path }) => `{{${path}}}` === items.trim())
      ?.value;
  }

  const found: Variable[] = [];
  // From the step outwards, so that what is nearest comes first, and hides what it shares a name with.
  for (
    let ids = address.split("/"), isOwn = true;
    ids.length;
    ids = ids.slice(0, -1), isOwn = false
  ) {
    const at = ids.join("/");
    const located = steps.get(at);
    if (!located) continue;
    const { step, id, body } = located;
    const inside = isContainer(step.type)
      ? readBody(step).map((each) => addressIn(at, each.id))
      : [];
    if (isOwn && (stepType(step.type)?.readsItem || step.perItem))
      found.push(...within("item", asList(inputOf(at))[0]));
    if (!isOwn && shapeOf(step.type) === "map")
      for (const name of new Set([asText(step.as) || "item", "item"]))
        found.push(...within(name, asList(inputOf(inside[0] ?? at))[0]));
    if (shapeOf(step.type) === "repeat") {
      if (isOwn) found.push(...inside.flatMap(ofStep));
      found.push(
        { path: "loop.index", value: 0 },
        ...withinItems("loop.previous", recordOf(inside.at(-1) ?? "")?.output),
      );
    }
    const [holder] = splitAddress(at);
    for (const ancestor of ancestorsOf(body, id))
      if (ancestor !== START) found.push(...ofStep(addressIn(holder, ancestor)));
  }
  if (address === START)
    found.push(...[...steps.keys()].filter((at) => !at.includes("/")).flatMap(ofStep));

  const run = recorded?.run;
  const all: Variable[] = [
    ...found,
    ...withinItems("trigger", trigger),
    { path: "run.id", value: run?.id },
    { path: "run.startedAt", value: run?.startedAt ?? undefined },
    { path: "run.nominalTime", value: run?.nominalTime ?? run?.createdAt },
    ...secrets.map((name) => ({ path: `secrets${segment(name)}` })),
  ];
  return [...Map.groupBy(all, ({ path }) => path).values()].flatMap((same) => same.slice(0, 1));
}
