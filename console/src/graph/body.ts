/** A list of steps as a graph, with the ids and links that its author left out filled in. */
import {
  asList,
  asObject,
  asText,
  isSame,
  type Json,
  type JsonObject,
  type Path,
  without,
} from "@/json/value";

import { shapeOf } from "./types";

export const START = "trigger";

export interface Link {
  source: string;
  branch?: string;
}

export interface Placed {
  id: string;
  after: Link[];
  step: JsonObject;
}

export function isContainer(type: Json | undefined): boolean {
  return shapeOf(type) === "map" || shapeOf(type) === "repeat";
}

export function readLink(reference: Json): Link {
  const [source = "", ...branch] = asText(reference).split(".");
  return {
    source: source === "0" ? START : source,
    ...(branch.length > 0 && { branch: branch.join(".") }),
  };
}

export function writeLink({ source, branch }: Link): string {
  return branch === undefined ? source : `${source}.${branch}`;
}

function linksOf(step: JsonObject, above: string | undefined): Link[] {
  if (step.after == null) return [{ source: above ?? START }];
  const links = asList(step.after).map(readLink);
  return links.length ? links : [{ source: START }];
}

/** The steps of an automation, a `for_each` or a `loop`. */
export function readBody(holder: JsonObject): Placed[] {
  const body: Placed[] = [];
  for (const step of asList(holder.steps).map(asObject))
    body.push({
      id: asText(step.id ?? body.length + 1),
      after: linksOf(step, body.at(-1)?.id),
      step,
    });
  return body;
}

/** An id or a link is written out only where leaving it as it was would now mean something else. */
export function writeBody(body: Placed[]): JsonObject[] {
  return body.map(({ id, after, step }, index) => {
    const links = after.length ? after : [{ source: START }];
    let written = step;
    if (asText(step.id ?? index + 1) !== id)
      written = "id" in step ? { ...step, id } : { id, ...step };
    if (isSame(linksOf(step, body[index - 1]?.id).map(writeLink), links.map(writeLink)))
      return written;
    const references = links.length === 1 && links[0]?.source === START ? [] : links.map(writeLink);
    const first = Object.entries(written).filter(([key]) => key === "id" || key === "type");
    return { ...Object.fromEntries(first), after: references, ...without(written, ["after"]) };
  });
}

export function ancestorsOf(body: Placed[], id: string): Set<string> {
  const links = new Map(body.map((each) => [each.id, each.after]));
  const found = new Set(links.get(id)?.map(({ source }) => source));
  for (const each of found) for (const { source } of links.get(each) ?? []) found.add(source);
  return found;
}

/** An address is the ids from the outside in, as in `each/save`. That of the automation is "". */
export function addressIn(holder: string, id: string): string {
  return holder ? `${holder}/${id}` : id;
}

export function splitAddress(address: string): [holder: string, id: string] {
  const at = address.lastIndexOf("/");
  return [address.slice(0, Math.max(at, 0)), address.slice(at + 1)];
}

export interface Located extends Placed {
  address: string;
  /** Where it is in the definition, as problems give it. */
  path: Path;
  /** Itself and the steps beside it. */
  body: Placed[];
}

/** Every step at any depth, by its address. A holder comes before what it holds. */
export function locateAll(holder: JsonObject, at = "", under: Path = []): Map<string, Located> {
  const body = readBody(holder);
  return new Map(
    body.flatMap((placed, index) => {
      const [address, path] = [addressIn(at, placed.id), [...under, "steps", index]];
      const inside = isContainer(placed.step.type) ? locateAll(placed.step, address, path) : [];
      return [[address, { ...placed, address, path, body }] as const, ...inside];
    }),
  );
}

/** The definition, with the step at an address changed, or itself for "". */
export function changeAt(
  holder: JsonObject,
  address: string,
  change: (step: JsonObject) => JsonObject,
): JsonObject {
  if (!address) return change(holder);
  const [id, ...inside] = address.split("/");
  const steps = readBody(holder).map((each) =>
    each.id === id ? changeAt(each.step, inside.join("/"), change) : each.step,
  );
  return { ...holder, steps };
}
