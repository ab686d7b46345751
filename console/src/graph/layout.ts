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
const BRANCH_WIDTH = 80;
const GAP: Point = { x: 40, y: 60 };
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
        width: Math.max(size.width, branchesOf(step).length * BRANCH_WIDTH),
      });
    }
    const pinned = new Map<string, Box>();
    for (const [id, size] of sizes) {
      const [x, y] = asList(layout[addressIn(at, id)]);
      if (typeof x === "number" && typeof y === "number") pinned.set(id, { x, y, ...size });
    }
    const placed = pinned.size ? fillIn(body, sizes, pinned) : automatic(body, sizes);
    const all = [...placed.values()];
    const shift = {
      x: at ? INSET.side - Math.min(...all.map(({ x }) => x)) : 0,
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
  const shape = encode([[...sizes], edges]);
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

  const origin = centres.get(START)?.x ?? 0;
  const boxes = new Map(
    [...centres].map(([id, { x, y, width, height }]) => [
      id,
      { x: x - origin - width / 2, y: y - height / 2, width, height },
    ]),
  );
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

function overlap(a: Box, b: Box): boolean {
  return a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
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
