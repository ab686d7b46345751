/** Changes to an automation's graph. Each takes the definition and gives a new one. */
import { asObject, asText, type JsonObject, withKey } from "@/json/value";

import {
  addressIn,
  ancestorsOf,
  changeAt,
  type Link,
  locateAll,
  type Placed,
  readBody,
  splitAddress,
  START,
  writeBody,
  writeLink,
} from "./body";
import { choicesOf, OK, spelt } from "./branches";

/** Where a new step goes: after a link, and perhaps before a step that followed it. */
export interface Slot {
  holder: string;
  after: Link;
  before?: string;
}

export function changeBody(
  document: JsonObject,
  holder: string,
  change: (body: Placed[]) => Placed[],
) {
  return changeAt(document, holder, (step) => ({
    ...step,
    steps: writeBody(change(readBody(step))),
  }));
}

function changeLinks(
  document: JsonObject,
  address: string,
  change: (links: Link[], body: Placed[]) => Link[],
) {
  const [holder, id] = splitAddress(address);
  return changeBody(document, holder, (body) =>
    body.map((each) =>
      each.id === id ? { ...each, after: distinct(change(each.after, body)) } : each,
    ),
  );
}

function distinct(links: Link[]): Link[] {
  return [...new Map(links.map((link) => [writeLink(link), link])).values()];
}

/** A plain link stays right if the step's `onError` is changed back. */
function plain(link: Link): Link {
  return link.branch === OK ? { source: link.source } : link;
}

function except(links: Link[], gone: Link, body: Placed[]): Link[] {
  const source = body.find(({ id }) => id === gone.source)?.step;
  return links
    .flatMap((link) => (link.source === gone.source ? spelt(link, source) : [link]))
    .filter((link) => writeLink(link) !== writeLink(gone));
}

export function freeId(document: JsonObject, wanted: string): string {
  const taken = new Set([START, ...Array.from(locateAll(document).values(), ({ id }) => id)]);
  const stem = wanted
    .replace(/[^\w-]+/g, "_")
    .replace(/_\d+$/, "")
    .slice(0, 56);
  let id = stem;
  for (let number = 2; taken.has(id); number++) id = `${stem}_${number}`;
  return id;
}

export function addStep(document: JsonObject, { holder, after, before }: Slot, step: JsonObject) {
  const id = asText(step.id);
  const added = changeBody(document, holder, (body) => {
    const index = body.findIndex((each) => each.id === after.source) + 1;
    return body.toSpliced(index, 0, { id, after: [plain(after)], step });
  });
  if (!before) return added;
  const [onward] = spelt({ source: id }, step);
  return changeLinks(added, addressIn(holder, before), (links, body) => {
    const at = links.findIndex(({ source }) => source === after.source);
    return except(links, after, body).toSpliced(at, 0, plain(onward ?? { source: id }));
  });
}

/** What followed it follows what it followed. */
export function removeStep(document: JsonObject, address: string): JsonObject {
  const [holder, id] = splitAddress(address);
  const removed = changeBody(document, holder, (body) => {
    const inherited = body.find((each) => each.id === id)?.after ?? [];
    return body
      .filter((each) => each.id !== id)
      .map((each) => ({
        ...each,
        after: distinct(each.after.flatMap((link) => (link.source === id ? inherited : [link]))),
      }));
  });
  return moveLayout(removed, address, undefined);
}

export function mayFollow(body: Placed[], id: string, source: string): boolean {
  return id !== source && !ancestorsOf(body, source).has(id);
}

/** A step that followed only the start was merely waiting to be connected. */
export function connect(document: JsonObject, address: string, link: Link): JsonObject {
  return changeLinks(document, address, (links) =>
    links.every(({ source }) => source === START) ? [plain(link)] : [...links, plain(link)],
  );
}

export function disconnect(document: JsonObject, address: string, link: Link): JsonObject {
  return changeLinks(document, address, (links, body) => except(links, link, body));
}

export function setLinks(document: JsonObject, address: string, links: Link[]): JsonObject {
  return changeLinks(document, address, () => links);
}

/** Makes its output that of the body. */
export function moveLast(document: JsonObject, address: string): JsonObject {
  const [holder, id] = splitAddress(address);
  return changeBody(document, holder, (body) =>
    body.toSorted((a, b) => Number(a.id === id) - Number(b.id === id)),
  );
}

/** A case or a route that is renamed takes its links along. */
export function updateStep(document: JsonObject, address: string, step: JsonObject): JsonObject {
  const [holder, id] = splitAddress(address);
  const [old, now] = [choicesOf(locateAll(document).get(address)?.step ?? {}), choicesOf(step)];
  const updated = changeAt(document, address, () => step);
  const [from, to] = [
    old.filter((name) => !now.includes(name)),
    now.filter((name) => !old.includes(name)),
  ];
  if (from.length !== 1 || to.length !== 1) return updated;
  const follow = (link: Link) =>
    link.source === id && link.branch === from[0] ? { source: id, branch: to[0] } : link;
  return changeBody(updated, holder, (body) =>
    body.map((each) => ({ ...each, after: each.after.map(follow) })),
  );
}

/** Gives the positions of a step, and of those inside it, to another address or to none. */
export function moveLayout(document: JsonObject, from: string, to: string | undefined): JsonObject {
  const entries = Object.entries(asObject(document.layout)).flatMap(([address, position]) => {
    if (!`${address}/`.startsWith(`${from}/`)) return [[address, position] as const];
    return to === undefined ? [] : [[to + address.slice(from.length), position] as const];
  });
  return withKey(document, "layout", entries.length ? Object.fromEntries(entries) : undefined);
}
