/** Where each step is drawn: where the user put it, or else where it best fits. */
import dagre from "@dagrejs/dagre";

import { asList, asObject, encode, type JsonObject } from "@/json/value";

import { addressIn, isContainer, type Placed, readBody, splitAddress, START } from "./body";
import { branchesOf } from "./branches";

export interface Point {
  x: number;
  y: number;
}
export interface Size {
  width: number;
  height: number;
}
/** Inside a container, it is measured from the container's corner. */
export type Box = Point & Size;

const CARD: Size = { width: 256, height: 56 };
const ENTRY: Size = { width: 112, height: 24 };
/** What a branch needs under its step, for its name and its button. */
const BRANCH: Size = { width: 80, height: 20 };
const GAP: Point = { x: 40, y: 52 };
/** The room around a container's body. Its own card is above. */
const INSET = { side: 24, top: 72, bottom: 52 };

/** The box of every step, of the trigger, and of the start of every body, by address. */
export function arrange(document: JsonObject): Map<string, Box> {
  const boxes = new Map<string, Box>();
  const layout = asObject(document.layout);

  function arrangeBody(holder: JsonObject, at: string): Size {
    const body = readBody(holder);
    const sizes = new Map<string, Size>([[START, at ? ENTRY : CARD]]);
    for (const { id, step } of body) {
      const size = isContainer(step.type) ? arrangeBody(step, addressIn(at, id)) : CARD;
      sizes.set(id, {
        ...size,
        width: Math.max(size.width, branchesOf(step).length * BRANCH.width),
      });
    }
    const pinned = new Map<string, Box>();
    for (const [id, size] of sizes) {
      const [x, y] = asList(layout[addressIn(at, id)]);
      if (typeof x === "number" && typeof y === "number") pinned.set(id, { x, y, ...size });
    }
    const placed = pinned.size ? fillIn(body, sizes, pinned) : automatic(body, sizes);
    const all = [...placed.values()];
    const side = body.length ? INSET.side : (CARD.width - ENTRY.width) / 2;
    const shift = {
      x: at ? side - Math.min(...all.map(({ x }) => x)) : 0,
      y: at ? INSET.top - Math.min(...all.map(({ y }) => y)) : 0,
    };
    for (const [id, box] of placed)
      boxes.set(addressIn(at, id), { ...box, x: box.x + shift.x, y: box.y + shift.y });
    return {
      width: Math.max(CARD.width, ...all.map((box) => box.x + box.width + shift.x + INSET.side)),
      height: Math.max(...all.map((box) => box.y + box.height + shift.y + INSET.bottom)),
    };
  }

  arrangeBody(document, "");
  return boxes;
}

/** Layouts by the shape of their graph, so that typing in a form does not work them out again. */
const remembered = new Map<string, Map<string, Box>>();
const MOST_REMEMBERED = 100;

function automatic(body: Placed[], sizes: Map<string, Size>): Map<string, Box> {
  const branches = new Map(body.map(({ id, step }) => [id, branchesOf(step)]));
  // Edges go in in the order of their branches, which keeps `true` to the left of `false`.
  const edges = body
    .flatMap(({ id, after }) =>
      after.map(({ source, branch = "" }) => ({
        source,
        id,
        order: branches.get(source)?.indexOf(branch) ?? 0,
      })),
    )
    .filter(({ source }) => sizes.has(source))
    .sort((a, b) => a.order - b.order);
  const shape = encode([[...sizes], [...branches.values()].map(({ length }) => length), edges]);
  const known = remembered.get(shape);
  if (known) return known;

  const graph = new dagre.graphlib.Graph().setGraph({
    nodesep: GAP.x,
    ranksep: GAP.y,
    rankalign: "top",
  });
  const centres = new Map([...sizes].map(([id, size]) => [id, { x: 0, y: 0, ...size }]));
  // The library orders ids that are numbers first, and takes some names for its own.
  for (const [id, centre] of centres) graph.setNode(`step ${id}`, centre);
  // A step with one parent stays right under it, and the long links are those into a join.
  const joins = new Set(body.filter(({ after }) => after.length > 1).map(({ id }) => id));
  for (const { source, id } of edges)
    graph.setEdge(`step ${source}`, `step ${id}`, { weight: joins.has(id) ? 1 : 2 });
  dagre.layout(graph, { disableOptimalOrderHeuristic: true });

  // The library's rows are as tall as their tallest container, so only its columns are kept.
  const origin = centres.get(START)?.x ?? 0;
  const parents = new Map(body.map(({ id, after }) => [id, after]));
  const boxes = new Map<string, Box>();
  for (const [id, { x, width, height }] of [...centres].sort(
    ([, a], [, b]) => a.y - a.height / 2 - (b.y - b.height / 2),
  )) {
    const box = { x: x - origin - width / 2, y: 0, width, height };
    for (const [other, above] of boxes)
      if (shareColumn(box, above) || parents.get(id)?.some(({ source }) => source === other))
        box.y = Math.max(
          box.y,
          above.y + above.height + GAP.y + (branches.get(other)?.length ? BRANCH.height : 0),
        );
    boxes.set(id, box);
  }
  if (remembered.size >= MOST_REMEMBERED) remembered.clear();
  remembered.set(shape, boxes);
  return boxes;
}

/** Among steps that were placed by hand, a new one goes under its parent, or to the right of that. */
function fillIn(body: Placed[], sizes: Map<string, Size>, boxes: Map<string, Box>) {
  for (const [id, size] of sizes) {
    if (boxes.has(id)) continue;
    const parent = boxes.get(body.find((each) => each.id === id)?.after[0]?.source ?? "");
    const box = parent
      ? {
          x: parent.x + (parent.width - size.width) / 2,
          y: parent.y + parent.height + GAP.y,
          ...size,
        }
      : {
          x: 0,
          y: Math.min(...[...boxes.values()].map(({ y }) => y)) - size.height - GAP.y,
          ...size,
        };
    while ([...boxes.values()].some((other) => overlap(box, other))) box.x += CARD.width + GAP.x;
    boxes.set(id, box);
  }
  return boxes;
}

function shareColumn(a: Box, b: Box): boolean {
  return a.x < b.x + b.width && b.x < a.x + a.width;
}

function overlap(a: Box, b: Box): boolean {
  return shareColumn(a, b) && a.y < b.y + b.height && b.y < a.y + a.height;
}

/** Moving one step pins those beside it too, or they would jump. */
export function place(document: JsonObject, moved: Map<string, Point>): JsonObject {
  const holders = new Set([...moved.keys()].map((address) => splitAddress(address)[0]));
  const layout = { ...asObject(document.layout) };
  for (const [address, box] of arrange(document)) {
    const { x, y } = moved.get(address) ?? box;
    if (holders.has(splitAddress(address)[0])) layout[address] = [Math.round(x), Math.round(y)];
  }
  return { ...document, layout };
}
